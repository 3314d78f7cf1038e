"""The result of `botsift evaluate` as text."""

from collections.abc import Mapping
from typing import Any

from botsift.evaluation.summary import HEADLINE_METRICS
from botsift.report.card import METRIC_LABELS, format_metric

VERDICT_METRICS = ("false_positive_rate", "bots_found", "bots_called_human", "unsure")


def describe_evaluation(metrics: Mapping[str, Any]) -> str:
    """Return the lines that present `metrics`, the result of `Model.evaluate`."""
    lines = []
    if metrics["synthetic"]:
        lines.append(
            "The model or the data is synthetic, so this says nothing about real accounts."
        )
    lines.append(f"On {metrics['bots']:,} bots and {metrics['humans']:,} humans:")
    lines += [_format_line(metrics, key, label) for key, label in HEADLINE_METRICS.items()]
    lines.append("Verdicts:")
    lines += [_format_line(metrics, key, METRIC_LABELS[key]) for key in VERDICT_METRICS]
    if metrics["difference"]:
        lines.append(f"The training data's error rates do not apply: {metrics['difference']}.")
    lines.append("The metrics are optimistic for any accounts that the model was trained on.")
    return "\n".join(lines)


def _format_line(metrics: Mapping[str, Any], key: str, label: str) -> str:
    line = f"  {label}: {format_metric(key, metrics[key])}"
    if interval := metrics["intervals"].get(key):
        low, high = interval
        line += f" (95% interval {format_metric(key, low)} to {format_metric(key, high)})"
    return line
