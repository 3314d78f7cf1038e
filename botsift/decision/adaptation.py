"""Adapt a model's scores and thresholds to a user's labels, and estimate the prevalence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from botsift.decision.adapted_thresholds import compute_adapted_thresholds
from botsift.decision.calibration import to_probability
from botsift.decision.gaussian_process import GaussianProcessAdapter
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.decision.sampled_prevalence import LabelledSample
from botsift.decision.similarity import SimilarityKernel
from botsift.decision.thresholds import Thresholds
from botsift.decision.verdicts import (
    AbstentionReason,
    Guards,
    Verdict,
    decide_verdicts,
    has_insufficient_data,
)
from botsift.evaluation.metrics import (
    compute_auc_interval,
    compute_classification_metrics,
    compute_wilson_interval,
)
from botsift.features.table import Features, Floats, Rows

MIN_HUMAN_LABELS = 5
MIN_BOT_LABELS = 3
# The fit takes cubic time. Further labels still count toward the thresholds and the prevalence.
MAX_FITTED_LABELS = 1000


@dataclass(frozen=True)
class Adaptation:
    sample: LabelledSample
    adapter: GaussianProcessAdapter
    log_odds: Floats  # no account's value depends on its label
    thresholds: Thresholds | None  # None with too few labels: the model's scores then apply
    prevalence: PrevalenceEstimate | None  # None without a probability sample
    post_prevalence: PrevalenceEstimate | None  # also None without posts


def has_enough_labels(labels: Floats) -> bool:
    """Return whether `labels` (1 bot, 0 human, NaN missing) meets both class minimums."""
    human_count, bot_count = (labels == 0).sum(), (labels == 1).sum()
    return bool(human_count >= MIN_HUMAN_LABELS and bot_count >= MIN_BOT_LABELS)


def adapt_to_labels(
    kernel: SimilarityKernel,
    model_log_odds: Floats,
    sample: LabelledSample,
    post_counts: Floats,
    false_positive_rate: float,
) -> Adaptation:
    """Return `model_log_odds` adapted to `sample`, with thresholds and prevalence estimates."""
    rows = _subsample_labelled_rows(sample.labels)
    labels = sample.labels[rows].astype(np.int64)
    adapter = GaussianProcessAdapter.fit(kernel, model_log_odds, rows, labels)
    log_odds = adapter.predict_log_odds()
    thresholds = None
    if has_enough_labels(sample.labels):
        thresholds = compute_adapted_thresholds(
            log_odds, sample.labels, sample.rows, false_positive_rate
        )
    probabilities = to_probability(log_odds)
    return Adaptation(
        sample=sample,
        adapter=adapter,
        log_odds=log_odds,
        thresholds=thresholds,
        prevalence=sample.estimate_prevalence(probabilities, np.ones(len(log_odds))),
        post_prevalence=sample.estimate_prevalence(probabilities, post_counts),
    )


def build_adapted_guards(features: Features) -> Guards:
    """Return the guards that apply to adapted scores of the accounts of `features`.

    Labels on the collection measure its error rates, which replaces the platform, error-rate and
    outlier guards. They add no evidence about an account with insufficient data. `features` is not
    masked, because the kernel also reads counts and posts that the detector does not.
    """
    return {AbstentionReason.INSUFFICIENT_DATA: has_insufficient_data(features)}


def cross_validate_adaptation(adaptation: Adaptation, guards: Guards) -> dict[str, Any] | None:
    """Return the leave-pair-out metrics of `adaptation`, or None if it has no thresholds.

    They use only the sampled accounts if there are enough, since others are seldom representative.
    The keys are those of `cross_validated` in `botsift score --json`.
    """
    if adaptation.thresholds is None:
        return None
    adapter, sample = adaptation.adapter, adaptation.sample
    is_sampled = np.isin(adapter.labelled_rows, sample.rows)
    uses_sample = has_enough_labels(sample.labels[adapter.labelled_rows[is_sampled]])
    is_evaluated = is_sampled if uses_sample else np.ones_like(is_sampled)
    rows = adapter.labelled_rows[is_evaluated]
    labels = sample.labels[rows].astype(np.int64)
    bot_count, human_count = int(labels.sum()), int((labels == 0).sum())

    # Identical accounts must have equal ranks despite floating-point errors.
    log_odds = adapter.leave_pair_out[is_evaluated].round(6)
    row_guards = {reason: mask[rows] for reason, mask in guards.items()}
    decisions = decide_verdicts(log_odds, *adaptation.thresholds, row_guards)
    has_bot_verdict = (decisions.verdicts == Verdict.BOT.value).to_numpy()
    true_positive_rate = float(has_bot_verdict[labels == 1].mean())
    metrics: dict[str, Any] = compute_classification_metrics(labels, decisions.probabilities)
    unadapted = compute_classification_metrics(labels, to_probability(adapter.model_log_odds[rows]))
    return metrics | {
        "bots_found": true_positive_rate,
        "drawn": uses_sample,
        "bots": bot_count,
        "humans": human_count,
        "intervals": {
            "roc_auc": compute_auc_interval(metrics["roc_auc"], bot_count, human_count),
            "accuracy": compute_wilson_interval(metrics["accuracy"], len(labels)),
            "bots_found": compute_wilson_interval(true_positive_rate, bot_count),
        },
        "unadapted_roc_auc": unadapted["roc_auc"],
    }


def _subsample_labelled_rows(labels: Floats) -> Rows:
    """Return about MAX_FITTED_LABELS labelled rows at most, in the classes' proportions."""
    rng = np.random.default_rng(0)
    label_count = int((~np.isnan(labels)).sum())
    fraction = min(1, MAX_FITTED_LABELS / max(1, label_count))
    selected_rows = []
    for label in (0, 1):
        class_rows = np.flatnonzero(labels == label)
        count = max(MIN_HUMAN_LABELS, round(fraction * len(class_rows)))
        selected_rows.append(rng.permutation(class_rows)[:count])
    return np.concatenate(selected_rows)
