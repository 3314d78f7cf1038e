"""The test metrics that a bundle stores."""

import polars as pl

from botsift.bundle.manifest import SAME_SOURCE
from botsift.evaluation.summary import (
    DIGITS,
    compute_decision_metrics,
    compute_intervals,
    compute_mean_metrics,
    compute_run_metrics,
    pool_folds,
)
from botsift.training.splits import make_unique_name

type MetricsRow = dict[str, float | None]


def compute_test_metrics(predictions: pl.DataFrame) -> dict[str, MetricsRow]:
    """Return the metrics of the test `predictions`, by held-out source or under `SAME_SOURCE`."""
    test_predictions = predictions.filter(split="test")
    if test_predictions["scheme"][0] != "source":
        return {SAME_SOURCE: _compute_metrics_row(test_predictions)}
    sources = set(test_predictions["fold"].unique())
    metrics = {}
    for (source,), source_predictions in test_predictions.group_by("fold", maintain_order=True):
        # Readers of a bundle take the key `SAME_SOURCE` to mean that no source was held out.
        key = make_unique_name(source, " (source)", sources) if source == SAME_SOURCE else source
        metrics[key] = _compute_metrics_row(source_predictions)
    return metrics


def _compute_metrics_row(predictions: pl.DataFrame) -> MetricsRow:
    means = compute_mean_metrics(compute_run_metrics(pool_folds(predictions)), "test")
    intervals = compute_intervals(means, predictions)
    verdict_rates = compute_decision_metrics(predictions)
    del verdict_rates["calibration_error"]
    auc_low, auc_high = intervals["roc_auc"]
    return {
        "bots": intervals["bots"],
        "humans": intervals["humans"],
        "roc_auc": means["roc_auc"],
        "accuracy": means["accuracy"],
        **verdict_rates,
        **_compute_prevalence_metrics(predictions),
        "roc_auc_low": auc_low,
        "roc_auc_high": auc_high,
    }


def _compute_prevalence_metrics(predictions: pl.DataFrame) -> MetricsRow:
    """Return the estimates' mean absolute error, and the fraction of fits without an estimate."""
    fits = predictions.group_by("run", "fold", maintain_order=True).agg(
        estimated=pl.col("share").mean(), actual=pl.col("label").mean()
    )
    return fits.select(
        share_error=(pl.col("estimated") - pl.col("actual")).abs().mean().round(DIGITS),
        share_withheld=pl.col("estimated").is_null().mean().round(DIGITS),
    ).row(0, named=True)
