"""Figures of a trained model: its test curves, learning curves and attention weights."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from botsift.evaluation.metrics import (
    Array,
    compute_calibration_curve,
    compute_calibration_error,
    compute_precision_recall_curve,
    compute_roc_curve,
)
from botsift.report.names import get_detector_label, get_feature_label
from botsift.report.style import COLOURS, FOREGROUND_COLOUR, Chart, create_figure, render_chart


def plot_roc_curve(labels: Array, probabilities: Array) -> Chart:
    """Return the ROC curve of `probabilities` against `labels`."""
    figure, axes = create_figure("ROC", "false-positive rate", "true-positive rate")
    axes.plot(*compute_roc_curve(labels, probabilities), color=FOREGROUND_COLOUR)
    _draw_diagonal(axes)
    return render_chart(
        figure,
        "Each point is one threshold, with the fractions of humans and of bots above it. The "
        "nearer the top left corner, the better; the dotted line is random guessing.",
    )


def plot_precision_recall_curve(labels: Array, probabilities: Array) -> Chart:
    """Return the precision-recall curve of `probabilities` against `labels`."""
    figure, axes = create_figure("Precision and recall", "recall", "precision")
    axes.plot(*compute_precision_recall_curve(labels, probabilities), color=FOREGROUND_COLOUR)
    axes.set_ylim(-0.02, 1.02)
    return render_chart(
        figure,
        "The fraction of bots among the accounts above a threshold (precision), as it is lowered "
        "to find more of the bots (recall). Where bots are rarer than in this data, the curve is "
        "lower.",
    )


def plot_calibration_curve(labels: Array, probabilities: Array) -> Chart:
    """Return the reliability diagram of `probabilities` against `labels`."""
    figure, axes = create_figure("Calibration", "predicted probability", "fraction of bots")
    curve = compute_calibration_curve(labels, probabilities)
    marker_sizes = 10 + 150 * (curve["accounts"] / curve["accounts"].max()).sqrt()
    axes.scatter(curve["predicted"], curve["observed"], marker_sizes, FOREGROUND_COLOUR)
    _draw_diagonal(axes)
    error = compute_calibration_error(labels, probabilities)
    return render_chart(
        figure,
        "Of the accounts that get 80%, about 80% should be bots, which puts the dots on the line. "
        f"The mean error is {100 * error:.1f} percentage points. A larger dot has more accounts.",
    )


def plot_learning_curves(losses: pl.DataFrame) -> Chart:
    """Return the loss by epoch. Each `curve` in `losses` is named "NETWORK SPLIT"."""
    figure, axes = create_figure("Loss, mean over the runs", "epoch", "loss")
    for index, ((name,), curve) in enumerate(losses.group_by("curve", maintain_order=True)):
        network, split = name.rsplit(" ", 1)
        # A network's two curves are adjacent. C0 and C1 resemble the classes' colours.
        network_index = index // 2
        axes.plot(
            curve["epoch"],
            curve["loss"],
            linestyle="-" if split == "validation" else ":",
            color=f"C{2 + 2 * network_index}",
            label=f"{get_detector_label(network)}, {split}",
        )
    axes.set_ylim(0, None)
    figure.legend(loc="outside lower center", ncols=2, fontsize=7)
    return render_chart(
        figure,
        "Lower is better. Where the validation loss (solid) rises while the training loss "
        "(dotted) falls, the network is overfitting.",
    )


def plot_attention(weights: Mapping[str, Array], labels: pl.Series) -> Chart:
    """Return the mean of each feature group's `weights` by class. `labels` are "bot" or "human"."""
    figure, axes = create_figure("ESA-BotRGCN's attention", "mean weight")
    positions = np.arange(len(weights))
    for label, offset in (("human", -0.2), ("bot", 0.2)):
        has_label = (labels == label).to_numpy()
        if has_label.any():
            means = [values[has_label].mean() for values in weights.values()]
            axes.barh(positions + offset, means, 0.4, color=COLOURS[label], label=label)
    axes.set_yticks(positions, [get_feature_label(group) for group in weights])
    figure.legend(loc="outside lower center", ncols=2)
    return render_chart(
        figure, "How much weight the network gives each group of features, by label."
    )


def _draw_diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=COLOURS["unsure"], linestyle=":")
