"""Step: metrics and plot data from every run's predictions. None of them names an account."""

from typing import Any

import polars as pl

from botsift.core.files import write_atomically
from botsift.evaluation import metrics, summary
from botsift.evaluation.audit import audit_shortcuts
from botsift.features.ratios import RATES
from botsift.pipeline import paths
from botsift.pipeline.workspace import ProjectWorkspace

EVALUATED_SPLITS = ("validation", "test")
CURVES = {
    "roc": metrics.compute_roc_curve,
    "precision_recall": metrics.compute_precision_recall_curve,
    "confusion": metrics.compute_confusion_matrix,
    "calibration": metrics.compute_calibration_curve,
}


def run_evaluate(workspace: ProjectWorkspace) -> dict[str, Any]:
    """Write the files under metrics/, and return the content of the JSON files by name."""
    predictions = workspace.read_table(paths.PREDICTIONS)
    results = _compute_metrics(workspace, predictions)
    for name, content in results.items():
        workspace.write_json(content, paths.METRICS / f"{name}.json")
    for name, table in _compute_tables(workspace, predictions).items():
        with write_atomically(workspace.directory / paths.METRICS / f"{name}.csv") as path:
            table.write_csv(path, float_precision=summary.DIGITS)
    return results


def _compute_metrics(workspace: ProjectWorkspace, predictions: pl.DataFrame) -> dict[str, Any]:
    run_metrics = summary.compute_run_metrics(summary.pool_folds(predictions))
    by_split = {split: predictions.filter(split=split) for split in EVALUATED_SPLITS}
    means = {split: summary.compute_mean_metrics(run_metrics, split) for split in by_split}
    profiles = workspace.read_table(paths.FEATURES / "profile.parquet").drop("posts_seen")
    members = run_metrics["member"].unique(maintain_order=True)
    return {
        **means,
        "spread": {
            split: summary.compute_standard_deviations(run_metrics, split) for split in by_split
        },
        "intervals": summary.compute_intervals(means["test"], by_split["test"]),
        "trust": {split: summary.compute_decision_metrics(by_split[split]) for split in by_split},
        "members": {
            name: summary.compute_mean_metrics(run_metrics, "test", name) for name in members
        },
        "audit": audit_shortcuts(
            workspace.read_table(paths.SPLITS),
            profiles.with_columns(**RATES),
            means["test"]["roc_auc"],
        ),
        "record": workspace.read_json(paths.TRAINING_RECORD),
    }


def _compute_tables(
    workspace: ProjectWorkspace, predictions: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    test_predictions = predictions.filter(split="test")
    labels = test_predictions["label"].to_numpy()
    probabilities = test_predictions["probability"].to_numpy()
    learning_curves = workspace.read_table(paths.LEARNING_CURVES)
    return {
        **{f"plots/{name}": compute(labels, probabilities) for name, compute in CURVES.items()},
        "plots/learning": summary.append_final_loss(learning_curves, predictions),
        "runs": summary.compute_run_metrics(predictions),
    }
