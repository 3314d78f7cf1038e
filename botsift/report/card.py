"""The model card: a bundle's training data, and its metrics on held-out accounts."""

from collections.abc import Mapping
from dataclasses import replace

from botsift.bundle.manifest import SAME_SOURCE, Manifest
from botsift.bundle.store import Bundle
from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE
from botsift.detectors.base import Detector
from botsift.features.table import NETWORK
from botsift.report.markup import render_markdown_table

SYNTHETIC_WARNING = (
    "This model was trained on synthetic data. Its scores say nothing about real accounts."
)
METRIC_LABELS = {
    "bots": "bots",
    "humans": "humans",
    "roc_auc": "ROC AUC",
    "accuracy": "accuracy",
    "false_positive_rate": 'humans called "bot"',
    "bots_found": 'bots called "bot"',
    "bots_called_human": 'bots called "human"',
    "unsure": '"unsure"',
    "share_error": "error of the bot share",
    "share_withheld": "share withheld",
}
METRIC_FORMATS = {"roc_auc": ".3f", "bots": ",.0f", "humans": ",.0f"}  # the others are percentages


def attach_model_card(bundle: Bundle) -> Bundle:
    """Return `bundle` with its model card."""
    return replace(bundle, card=render_model_card(bundle.manifest, bundle.detector))


def render_model_card(manifest: Manifest, detector: Detector) -> str:
    """Return the Markdown model card of `detector`, which `manifest` describes."""
    paragraphs = [f"# {manifest.detector} trained on {manifest.data.name}"]
    if manifest.data.synthetic:
        paragraphs.append(f"**{SYNTHETIC_WARNING}**")
    paragraphs += [
        "A score is a lead to check, never proof. A wrong verdict hurts a real person.",
        "## Training data",
        *_describe_training_data(manifest, detector),
        "## Results",
        *_describe_results(manifest),
        "## Text",
        _describe_text_processing(manifest),
        "## Features that it learned from",
        ", ".join(manifest.known) + ".",
    ]
    return "\n\n".join(paragraphs) + "\n"


def format_metrics_row(row: Mapping[str, float | None]) -> list[str]:
    """Return a `row` of `Manifest.tested` as text, in the order of `METRIC_LABELS`."""
    cells = {key: format_metric(key, row.get(key)) for key in METRIC_LABELS}
    if "roc_auc_low" in row:
        cells["roc_auc"] += f" ({row['roc_auc_low']:.2f} to {row['roc_auc_high']:.2f})"
    return list(cells.values())


def format_metric(key: str, value: float | None) -> str:
    """Return `value` in the format of the metric `key`, or "n/a" if it is None."""
    return "n/a" if value is None else format(value, METRIC_FORMATS.get(key, ".1%"))


def _describe_training_data(manifest: Manifest, detector: Detector) -> list[str]:
    data = manifest.data
    paragraphs = [
        f"{data.accounts:,} accounts ({data.bots:,} bots, {data.humans:,} humans), "
        f"{data.posts:,} posts and {data.edges:,} edges, in the format {data.format}. "
        f"Platforms with labels: {', '.join(data.platforms)}."
    ]
    if data.sources:
        items = (f"- {source}: {count:,} accounts" for source, count in data.sources.items())
        paragraphs.append("\n".join(items))
    if NETWORK in detector.columns and NETWORK not in manifest.known:
        paragraphs.append("This is a graph model, but it was trained without any edges.")
    return paragraphs


def _describe_results(manifest: Manifest) -> list[str]:
    rows = [[name, *format_metrics_row(row)] for name, row in manifest.tested.items()]
    if SAME_SOURCE in manifest.tested:
        scope = (
            "The test accounts come from the same collection as the training accounts. Expect "
            "clearly worse results on any other, where scoring gives a ranking but no verdicts. "
            "split.scheme=source measures the error rates that those would need."
        )
    else:
        scope = (
            "Each row is a model whose weights and thresholds were fitted without that source. "
            "This bundle was trained on all of them, so the rows show what to expect on a new "
            "source."
        )
    return [
        render_markdown_table(["tested on", *METRIC_LABELS.values()], rows),
        "Means over the runs, with one run's counts and the AUC's 95% interval. The bot threshold "
        f"is set for a false-positive rate of {DEFAULT_FALSE_POSITIVE_RATE:.0%}. "
        f"The error of the bot share is in percentage points. {scope}",
    ]


def _describe_text_processing(manifest: Manifest) -> str:
    preprocessing = manifest.recipe
    encoder = preprocessing.encoder
    if not encoder:
        return "It uses no encoder."
    return (
        f"Encoder {encoder.model} at {encoder.revision} in {encoder.precision}, on up to "
        f"{preprocessing.embedded_posts} posts per account. "
        f"Emoji mode: {preprocessing.emoji_mode}. LLM rewrite: {preprocessing.rewrite.describe()}."
    )
