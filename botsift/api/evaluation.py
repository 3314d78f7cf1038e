"""Compare a model's scores, verdicts and prevalence estimate with labels."""

from dataclasses import asdict
from typing import Any

from botsift.api.dataset import Dataset
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.evaluation.metrics import compute_classification_metrics
from botsift.evaluation.summary import compute_decision_metrics, compute_intervals
from botsift.pipeline.scoring import ScoringResult
from botsift.report.drift import describe_drift


def compute_evaluation(result: ScoringResult, dataset: Dataset) -> dict[str, Any]:
    """Return the object that `botsift evaluate --json` prints for the `result` on `dataset`."""
    predictions = result.decisions.to_frame().with_columns(label=result.labels, run=0)
    predictions = predictions.drop_nulls("label")
    metrics = compute_classification_metrics(
        predictions["label"].to_numpy(), predictions["probability"].to_numpy()
    )
    intervals = compute_intervals(metrics, predictions)
    class_counts = {name: intervals.pop(name) for name in ("bots", "humans")}
    # The estimate is the model's, even if the labels contradict it: that is what is measured.
    prevalence, drift = result.model_result.prevalence, result.model_result.drift
    is_synthetic_input = "synthetic" in " ".join(dataset.summary.sources).lower()
    return {
        **metrics,
        **class_counts,
        "intervals": intervals,
        **compute_decision_metrics(predictions),
        "bot_share": asdict(prevalence) if isinstance(prevalence, PrevalenceEstimate) else None,
        "difference": describe_drift(drift) if drift else None,
        "synthetic": result.bundle.manifest.data.synthetic or is_synthetic_input,
    }
