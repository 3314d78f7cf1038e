"""Metrics per run, and their summaries, from the held-out predictions of every fit.

A split may have no predictions: k-fold on a few labels leaves no validation accounts. Its
metrics are then None.
"""

from collections.abc import Mapping
from typing import Any

import polars as pl
from sklearn.metrics import log_loss

from botsift.evaluation.metrics import (
    METRICS,
    compute_auc_interval,
    compute_calibration_error,
    compute_classification_metrics,
    compute_wilson_interval,
)

MODEL = "model"  # the `member` value of the whole detector
MEMBER_PREFIX = "member_"  # of the columns that hold the ensemble members' probabilities
POOLED_FOLD = "all"
HEADLINE_METRICS = {"accuracy": "accuracy", "f1": "F1", "mcc": "MCC", "roc_auc": "ROC AUC"}
DIGITS = 6


def pool_folds(predictions: pl.DataFrame) -> pl.DataFrame:
    """Return `predictions` with each k-fold run's folds merged, as one may hold a single bot."""
    fold = pl.when(scheme="kfold").then(pl.lit(POOLED_FOLD)).otherwise("fold")
    return predictions.with_columns(fold=fold)


def compute_run_metrics(predictions: pl.DataFrame) -> pl.DataFrame:
    """Return one row of `METRICS` per run, fold, split and member of `predictions`."""
    probability_columns = {MODEL: "probability"} | {
        column.removeprefix(MEMBER_PREFIX): column
        for column in predictions.columns
        if column.startswith(MEMBER_PREFIX)
    }
    rows = []
    groups = predictions.group_by("run", "fold", "split", maintain_order=True)
    for (run, fold, split), group in groups:
        labels = group["label"].to_numpy()
        for member, column in probability_columns.items():
            keys = {"run": run, "fold": fold, "split": split, "member": member}
            metrics = compute_classification_metrics(labels, group[column].to_numpy())
            rows.append(keys | {"accounts": group.height} | metrics)
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.with_columns(pl.col(METRICS).cast(float).round(DIGITS))


def compute_mean_metrics(
    run_metrics: pl.DataFrame, split: str, member: str = MODEL
) -> dict[str, float]:
    """Return each metric's mean over the rows of `run_metrics` for `split` and `member`."""
    rows = run_metrics.filter(split=split, member=member)
    return rows.select(pl.col(METRICS).mean().round(DIGITS)).row(0, named=True)


def compute_standard_deviations(run_metrics: pl.DataFrame, split: str) -> dict[str, float | None]:
    """Return each metric's sample standard deviation on `split`, or None for a single row."""
    rows = run_metrics.filter(split=split, member=MODEL)
    return rows.select(pl.col(METRICS).std().round(DIGITS)).row(0, named=True)


def compute_intervals(metrics: Mapping[str, Any], predictions: pl.DataFrame) -> dict[str, Any]:
    """Return the class counts, and 95% intervals of the accuracy and ROC AUC in `metrics`.

    The runs share their accounts, so the sample size is that of the first run in `predictions`.
    The ROC AUC's interval is omitted if that run has one class only.
    """
    labels = predictions.filter(pl.col("run") == pl.col("run").min())["label"]
    bot_count, human_count = int(labels.sum()), int((labels == 0).sum())
    intervals = {"accuracy": compute_wilson_interval(metrics["accuracy"], bot_count + human_count)}
    if bot_count and human_count:
        intervals["roc_auc"] = compute_auc_interval(metrics["roc_auc"], bot_count, human_count)
    rounded = {
        name: [round(low, DIGITS), round(high, DIGITS)] for name, (low, high) in intervals.items()
    }
    return {"bots": bot_count, "humans": human_count, **rounded}


def compute_decision_metrics(predictions: pl.DataFrame) -> dict[str, Any]:
    """Return the calibration error and the verdict rates of `predictions`, all runs pooled.

    A value is None if `predictions` has no account to compute it from.
    """
    label, verdict = pl.col("label"), pl.col("verdict")
    rates = predictions.select(
        false_positive_rate=(verdict == "bot").filter(label == 0).mean(),
        bots_found=(verdict == "bot").filter(label == 1).mean(),
        bots_called_human=(verdict == "human").filter(label == 1).mean(),
        unsure=(verdict == "unsure").mean(),
    ).row(0, named=True)
    calibration_error = None
    if not predictions.is_empty():
        calibration_error = compute_calibration_error(
            predictions["label"].to_numpy(), predictions["probability"].to_numpy()
        )
    metrics = {"calibration_error": calibration_error, **rates}
    return {
        name: None if value is None else round(value, DIGITS) for name, value in metrics.items()
    }


def append_final_loss(learning_curves: pl.DataFrame, predictions: pl.DataFrame) -> pl.DataFrame:
    """Return `learning_curves` plus the log loss of the validation `predictions`, if any.

    That gives a point to plot to detectors that do not train in epochs.
    """
    validation = predictions.filter(split="validation")
    if validation.is_empty():
        return learning_curves
    loss = log_loss(validation["label"], validation["probability"], labels=[0, 1])
    row = ("finished model, validation", learning_curves["epoch"].max() or 0, loss)
    return pl.concat([learning_curves, pl.DataFrame([row], learning_curves.schema, orient="row")])
