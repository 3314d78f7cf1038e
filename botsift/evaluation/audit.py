"""Shallow decision trees as baselines, to detect a data set whose labels are trivially easy."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl
from sklearn.tree import DecisionTreeClassifier

from botsift.evaluation.metrics import CLASSIFICATION_THRESHOLD
from botsift.evaluation.summary import (
    DIGITS,
    compute_intervals,
    compute_mean_metrics,
    compute_run_metrics,
    pool_folds,
)

BASELINE_DEPTHS = {"depth_2_tree": 2, "single_feature": 1}
# A data set is easy if a baseline meets both minimums. Class imbalance cannot inflate the first,
# and a small test set cannot reach the second.
MIN_EASY_BALANCED_ACCURACY = 0.95
MIN_EASY_AUC_LOWER_BOUND = 0.9


def audit_shortcuts(
    splits: pl.DataFrame, features: pl.DataFrame, model_auc: float
) -> dict[str, Any]:
    """Return the test metrics of each baseline, with the flags `easy` and `beats_model`.

    Args:
        splits: The model's splits, on which the baselines are fitted and tested too.
        features: The account `id` and the numeric columns that the baselines read.
        model_auc: The model's mean test ROC AUC.
    """
    feature_names = features.drop("id").columns
    accounts = splits.join(features, on="id", maintain_order="left")
    folds = accounts.partition_by("run", "fold", maintain_order=True)
    folds = [fold for fold in folds if "test" in fold["split"]]
    audit: dict[str, Any] = {}
    is_easy = False
    for baseline, max_depth in BASELINE_DEPTHS.items():
        predictions, top_feature = _predict_with_trees(folds, feature_names, max_depth)
        metrics = compute_mean_metrics(compute_run_metrics(predictions), "test")
        balanced_accuracy = _compute_balanced_accuracy(predictions)
        audit[baseline] = {
            "accuracy": metrics["accuracy"],
            "roc_auc": metrics["roc_auc"],
            "balanced_accuracy": balanced_accuracy,
        }
        if max_depth == 1:
            audit[baseline]["name"] = top_feature
        if balanced_accuracy >= MIN_EASY_BALANCED_ACCURACY:
            auc_lower_bound, _ = compute_intervals(metrics, predictions)["roc_auc"]
            is_easy |= auc_lower_bound >= MIN_EASY_AUC_LOWER_BOUND
    best_auc = max(result["roc_auc"] for result in audit.values())
    return audit | {"easy": is_easy, "beats_model": best_auc > model_auc}


def _predict_with_trees(
    folds: Sequence[pl.DataFrame], feature_names: list[str], max_depth: int
) -> tuple[pl.DataFrame, str]:
    """Fit one tree per fold. Return the test predictions, and the most frequent top feature."""
    predictions = []
    top_feature_counts = Counter[str]()
    for fold in folds:
        train, test = fold.filter(split="train"), fold.filter(split="test")
        tree = DecisionTreeClassifier(max_depth=max_depth, class_weight="balanced", random_state=0)
        tree.fit(train[feature_names].to_numpy(), train["label"])
        probabilities = tree.predict_proba(test[feature_names].to_numpy())[:, 1]
        predictions.append(test.drop(feature_names).with_columns(probability=probabilities))
        top_feature_counts[feature_names[tree.feature_importances_.argmax()]] += 1
    [(top_feature, _)] = top_feature_counts.most_common(1)
    return pool_folds(pl.concat(predictions)), top_feature


def _compute_balanced_accuracy(predictions: pl.DataFrame) -> float:
    is_correct = (pl.col("probability") > CLASSIFICATION_THRESHOLD) == pl.col("label").cast(bool)
    recalls = predictions.group_by("label").agg(recall=is_correct.mean())["recall"]
    return round(float(recalls.sum()) / 2, DIGITS)
