"""The log lines that summarize a training run."""

from collections.abc import Mapping
from typing import Any


def describe_training_run(metrics: Mapping[str, Any]) -> list[str]:
    """Return two lines: the mean test metrics, then the test set's size and 95% intervals.

    Args:
        metrics: The contents of metrics/*.json by file stem: "record", "test" and "intervals".
    """
    record, intervals = metrics["record"], metrics["intervals"]
    test_means = ", ".join(f"{name} {value:.4f}" for name, value in metrics["test"].items())
    method = "Cross-validated" if record["split"]["scheme"] == "kfold" else "Tested"
    bounds = ", ".join(
        f"{name} {intervals[name][0]:.3f} to {intervals[name][1]:.3f}"
        for name in ("accuracy", "roc_auc")
    )
    return [
        f"{record['model']} on {describe_training_data(record)}, test: {test_means}.",
        f"{method} on {intervals['bots']} bots and {intervals['humans']} humans. "
        f"95% intervals: {bounds}.",
    ]


def describe_training_data(record: Mapping[str, Any]) -> str:
    """Return the name of the data set in `record` (metrics/record.json), marked if synthetic."""
    name: str = record["data"]["name"]
    return f"synthetic data {name}" if record["data"]["synthetic"] else name


def describe_audit_warnings(audit: Mapping[str, Any]) -> list[str]:
    """Return one warning for each flag that is set in `audit`, the result of `audit_shortcuts`."""
    tree, single_feature = audit["depth_2_tree"], audit["single_feature"]
    baselines = (
        f"a depth-2 tree has a ROC AUC of {tree['roc_auc']:.3f}, "
        f"and {single_feature['name']} alone {single_feature['roc_auc']:.3f}"
    )
    warnings = []
    if audit["easy"]:
        warnings.append(
            f"This data set is easy: {baselines}. A high score on it says little about other bots."
        )
    if audit["beats_model"]:
        warnings.append(
            f"A shortcut beats the model: {baselines}. Try more labels, or model.name=forest."
        )
    return warnings
