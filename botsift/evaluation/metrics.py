"""Metrics, confidence intervals and curves of bot probabilities. Bot is the positive class."""

import math
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import metrics

type Array = NDArray[Any]

METRICS = ("accuracy", "f1", "mcc", "precision", "recall", "roc_auc")
CLASSIFICATION_THRESHOLD = 0.5
Z_95 = 1.96  # the standard normal quantile of a two-sided 95% interval
CALIBRATION_BIN_COUNT = 10
# Curves are sampled on a fixed grid, so that a committed curve reveals no account's score.
CURVE_GRID = np.linspace(0, 1, 101)


def compute_classification_metrics(labels: Array, probabilities: Array) -> dict[str, float | None]:
    """Return each of `METRICS`. If `labels` has one class only, all but accuracy are None."""
    predicted = probabilities > CLASSIFICATION_THRESHOLD
    accuracy = float((predicted == labels).mean())
    if not 0 < labels.sum() < len(labels):
        return dict.fromkeys(METRICS) | {"accuracy": accuracy}
    return {
        "accuracy": accuracy,
        "f1": float(metrics.f1_score(labels, predicted, zero_division=0)),
        "mcc": float(metrics.matthews_corrcoef(labels, predicted)),
        "precision": float(metrics.precision_score(labels, predicted, zero_division=0)),
        "recall": float(metrics.recall_score(labels, predicted, zero_division=0)),
        "roc_auc": float(metrics.roc_auc_score(labels, probabilities)),
    }


def compute_wilson_interval(proportion: float, sample_size: float) -> tuple[float, float]:
    """Return the 95% Wilson score interval of a `proportion` of `sample_size` trials."""
    center = proportion + Z_95**2 / (2 * sample_size)
    variance = proportion * (1 - proportion) / sample_size + Z_95**2 / (4 * sample_size**2)
    margin = Z_95 * math.sqrt(variance)
    denominator = 1 + Z_95**2 / sample_size
    return max(0, (center - margin) / denominator), min(1, (center + margin) / denominator)


def compute_auc_interval(auc: float, bot_count: float, human_count: float) -> tuple[float, float]:
    """Return Newcombe's 95% score interval of `auc`.

    Unlike a Wald or bootstrap interval, it stays wide when a few accounts are ranked perfectly.
    """
    candidates = np.union1d(np.linspace(0, 1, 10_001), [auc])
    mean_class_size = (bot_count + human_count) / 2
    covariance_term = (1 - candidates) / (2 - candidates) + candidates / (1 + candidates)
    inflation = 1 + (mean_class_size - 1) * covariance_term
    variances = candidates * (1 - candidates) * inflation / (bot_count * human_count)
    accepted = candidates[(auc - candidates) ** 2 <= Z_95**2 * variances]
    return float(accepted[0]), float(accepted[-1])


def compute_calibration_curve(labels: Array, probabilities: Array) -> pl.DataFrame:
    """Return the mean probability, bot fraction and size of each occupied equal-width bin."""
    bins = (probabilities * CALIBRATION_BIN_COUNT).astype(int).clip(max=CALIBRATION_BIN_COUNT - 1)
    return (
        pl.DataFrame({"bin": bins, "predicted": probabilities, "observed": labels})
        .group_by("bin")
        .agg(pl.col("predicted", "observed").mean(), accounts=pl.len())
        .sort("bin")
        .drop("bin")
    )


def compute_calibration_error(labels: Array, probabilities: Array) -> float:
    """Return the expected calibration error of one or more `probabilities`."""
    curve = compute_calibration_curve(labels, probabilities)
    errors = (curve["predicted"] - curve["observed"]).abs()
    return float(np.average(errors, weights=curve["accounts"]))


def compute_roc_curve(labels: Array, probabilities: Array) -> pl.DataFrame:
    """Return the true-positive rate at each false-positive rate in `CURVE_GRID`."""
    false_positive_rates, true_positive_rates, _ = metrics.roc_curve(labels, probabilities)
    interpolated = np.interp(CURVE_GRID, false_positive_rates, true_positive_rates)
    return pl.DataFrame({"false_positive_rate": CURVE_GRID, "true_positive_rate": interpolated})


def compute_precision_recall_curve(labels: Array, probabilities: Array) -> pl.DataFrame:
    """Return the highest precision at or above each recall in `CURVE_GRID`."""
    precisions, recalls, _ = metrics.precision_recall_curve(labels, probabilities)
    # scikit-learn appends the point (recall 0, precision 1), which no threshold attains.
    precisions, recalls = precisions[:-1], recalls[:-1]
    interpolated = [precisions[recalls >= min_recall].max() for min_recall in CURVE_GRID]
    return pl.DataFrame({"recall": CURVE_GRID, "precision": interpolated})


def compute_confusion_matrix(labels: Array, probabilities: Array) -> pl.DataFrame:
    """Return the number of accounts for each pair of actual and predicted class."""
    predicted = probabilities > CLASSIFICATION_THRESHOLD
    counts = metrics.confusion_matrix(labels, predicted, labels=[0, 1])
    return pl.DataFrame(
        {
            "actual": ["human", "human", "bot", "bot"],
            "predicted": ["human", "bot", "human", "bot"],
            "accounts": counts.ravel(),
        }
    )
