"""The HTML report on a training run: its metrics, figures and acceptance check."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from botsift.bundle.manifest import Manifest
from botsift.bundle.store import Bundle
from botsift.core.tables import Tables
from botsift.evaluation.summary import HEADLINE_METRICS, MODEL
from botsift.features.table import Features
from botsift.report import data_figures, model_figures
from botsift.report.acceptance import check_acceptance
from botsift.report.card import format_metric
from botsift.report.names import get_detector_label, get_feature_label
from botsift.report.page import AccountList, write_model_report
from botsift.report.style import Chart, use_figure_style

MAX_ATTENTION_ACCOUNTS = 5000
METRIC_DESCRIPTIONS = {
    "accuracy": "The fraction of accounts classified correctly at a threshold of 50%. Class "
    "imbalance inflates it.",
    "f1": "The harmonic mean of precision and recall for bots, at the same threshold.",
    "mcc": "The correlation of predicted and true classes: 0% is guessing, however rare bots are.",
    "roc_auc": "The probability that a random bot scores above a random human: 0.5 is guessing.",
}
CLASS_NAME = pl.col("label").replace_strict({0: "human", 1: "bot"}, default=None)

type TableRow = tuple[str, str, str]


def write_training_report(
    path: Path,
    bundle: Bundle,
    tables: Tables,
    features: Features,
    held_out: pl.DataFrame,
    predictions: pl.DataFrame,
    losses: pl.DataFrame,
    metrics: Mapping[str, Any],
) -> None:
    """Write the report on a training run to `path`.

    Args:
        path: The HTML file to write.
        bundle: The trained bundle.
        tables: The training data.
        features: The features of `tables`.
        held_out: The predictions for the bundle's held-out accounts, with their reasons.
        predictions: The validation and test predictions of all runs.
        losses: The mean losses by curve and epoch; empty for a detector without epochs.
        metrics: The contents of metrics/*.json by file stem.
    """
    manifest = bundle.manifest
    test_predictions = predictions.filter(split="test")
    held_out = held_out.with_columns(label=CLASS_NAME, group=pl.lit(None, pl.Int32))
    non_test_accounts = _select_non_test_accounts(tables, features, held_out)
    with use_figure_style():
        test_charts = _plot_test_curves(test_predictions)
        learning_charts = _plot_learning(bundle, features, held_out, losses)
        data_sections = data_figures.plot_data_sections(non_test_accounts)
    write_model_report(
        path,
        "training.html",
        manifest,
        title=f"Training {get_detector_label(manifest.detector)} on {manifest.data.name}",
        acceptance=check_acceptance(manifest, metrics),
        data_description=_describe_data(manifest),
        metric_rows=_build_metric_rows(metrics),
        metrics_note=_describe_fits(metrics, test_predictions.select("run", "fold").n_unique()),
        test_charts=test_charts,
        baseline_rows=_build_baseline_rows(metrics),
        learning_charts=learning_charts,
        accounts=AccountList.from_predictions(
            held_out.with_columns(is_user_labelled=False), tables
        ),
        data_sections=data_sections,
        words_by_class=data_figures.find_distinctive_words(non_test_accounts, tables.posts),
    )


def _select_non_test_accounts(
    tables: Tables, features: Features, held_out: pl.DataFrame
) -> pl.DataFrame:
    """Return the features and `class` of the labelled accounts outside the bundle's test set.

    A researcher may choose features from the figures, which must not leak the test labels.
    """
    classes = tables.accounts.select("id", CLASS_NAME.alias("class")).drop_nulls()
    classes = classes.join(held_out.filter(split="test"), on="id", how="anti")
    return features.table.join(classes, on="id").sort("id")


def _plot_test_curves(predictions: pl.DataFrame) -> list[Chart]:
    labels, probabilities = predictions["label"].to_numpy(), predictions["probability"].to_numpy()
    return [
        model_figures.plot_roc_curve(labels, probabilities),
        model_figures.plot_precision_recall_curve(labels, probabilities),
        model_figures.plot_calibration_curve(labels, probabilities),
    ]


def _plot_learning(
    bundle: Bundle, features: Features, held_out: pl.DataFrame, losses: pl.DataFrame
) -> list[Chart]:
    charts = []
    if not losses.is_empty():
        charts.append(model_figures.plot_learning_curves(losses))
    sample = held_out.gather_every(math.ceil(held_out.height / MAX_ATTENTION_ACCOUNTS))
    weights = bundle.detector.compute_attention(
        features.mask_except(bundle.manifest.known), features.find_rows(sample["id"])
    )
    if weights:
        charts.append(model_figures.plot_attention(weights, sample["label"]))
    return charts


def _describe_data(manifest: Manifest) -> str:
    data = manifest.data
    return (
        f"The data has {data.accounts:,} accounts ({data.bots:,} bots, {data.humans:,} humans), "
        f"{data.posts:,} posts and {data.edges:,} follows. The results are from accounts that the "
        f"model was not trained on. LLM rewrite: {manifest.recipe.rewrite.describe()}."
    )


def _describe_fits(metrics: Mapping[str, Any], fit_count: int) -> str:
    text = f"From {fit_count} fits." if fit_count > 1 else "From one fit."
    if any(metrics["spread"]["test"].values()):
        text += (
            " After ± comes the standard deviation between the tests: how much a metric varies "
            "with the split and the seed. It is not a confidence interval."
        )
    return text


def _build_metric_rows(metrics: Mapping[str, Any]) -> list[TableRow]:
    rows = []
    for key, label in HEADLINE_METRICS.items():
        value = format_metric(key, metrics["test"][key])
        if standard_deviation := metrics["spread"]["test"][key]:
            value += f" ± {format_metric(key, standard_deviation)}"
        rows.append((label, value, METRIC_DESCRIPTIONS[key]))
    return rows


def _build_baseline_rows(metrics: Mapping[str, Any]) -> list[TableRow]:
    """Return the accuracy and ROC AUC of the model, its members and the audit's baselines."""
    results = {}
    for member, result in metrics["members"].items():
        suffix = "" if member.startswith(MODEL) else " (a member of it)"
        results[get_detector_label(member) + suffix] = result
    tree, stump = metrics["audit"]["depth_2_tree"], metrics["audit"]["single_feature"]
    results["a rule with two questions about the profile (depth-2 tree)"] = tree
    results[f"a threshold on one feature, {get_feature_label(stump['name'])}"] = stump
    return [
        (
            label,
            format_metric("accuracy", result["accuracy"]),
            format_metric("roc_auc", result["roc_auc"]),
        )
        for label, result in results.items()
    ]
