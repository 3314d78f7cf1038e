"""The effect of the user's labels, in a few sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from botsift.decision.adaptation import MIN_BOT_LABELS, MIN_HUMAN_LABELS, Adaptation
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.decision.sampled_prevalence import (
    MAX_INTERVAL_WIDTH,
    MIN_SAMPLE_LABELS,
    LabelledSample,
)
from botsift.features.table import Floats
from botsift.labelling.labels import Labels
from botsift.labelling.votes import Agreement

NEXT_BATCH_COMMAND = "botsift label INPUT --labels FILE -o more.html"
MIN_ADVISED_WIDTH = 0.01  # for a narrower interval, no further labels are suggested


def summarize_adaptation(
    labels: Labels,
    adaptation: Adaptation,
    cross_validated: Mapping[str, Any] | None,
    false_positive_rate: float,
) -> Iterator[str]:
    """Yield paragraphs on the counts of `labels`, the adapted model and the prevalence."""
    yield " ".join(_describe_label_counts(labels))
    agreement = labels.agreement
    if agreement and agreement.double_coded:
        yield _describe_agreement(agreement)
    if cross_validated:
        yield from _describe_cross_validation(cross_validated, false_positive_rate)
    else:
        yield (
            f"There are too few labels to adapt to (it takes {MIN_BOT_LABELS} bots and "
            f"{MIN_HUMAN_LABELS} humans), so the model is kept as it is. "
            f"Label more: {NEXT_BATCH_COMMAND}"
        )
    yield from _describe_shares(labels, adaptation)


def _describe_label_counts(labels: Labels) -> Iterator[str]:
    answers, sample = labels.answers["label"], labels.select_completed_sample()
    conflict_count = len(labels.conflict_rows)
    conflicts = f", {conflict_count:,} in conflict" if conflict_count else ""
    yield (
        f"Your labels: {(answers == 1).sum():,} bot, {(answers == 0).sum():,} human, "
        f"{answers.null_count() - conflict_count:,} cannot tell{conflicts}."
    )
    skipped_count = int(sample["skipped"].sum())
    if skipped_count:
        yield (
            f"Accounts of the sample without a label ({skipped_count:,}: skipped, another coder's, "
            "or new to the collection) may be of either class, which widens the intervals."
        )
    unsampled_count = len(answers) - (sample.height - skipped_count)
    if sample.height and unsampled_count:
        yield (
            f"Labels outside the completed part of the sample ({unsampled_count:,}) count toward "
            "the shares only for themselves."
        )
    if labels.unmatched_count:
        yield (
            f"Labels of accounts that are not in the input ({labels.unmatched_count:,}) are left "
            "out."
        )


def _describe_agreement(agreement: Agreement) -> str:
    kappa = "undefined" if agreement.kappa is None else f"{agreement.kappa:.2f}"
    return (
        f"Double-coded accounts: {agreement.double_coded:,}. Cohen's kappa: {kappa}. "
        f"Conflicts: {agreement.conflicts:,} open, {agreement.settled:,} settled."
    )


def _describe_cross_validation(
    metrics: Mapping[str, Any], false_positive_rate: float
) -> Iterator[str]:
    def format_metric(name: str, format_spec: str) -> str:
        low, high = metrics["intervals"][name]
        return f"{metrics[name]:{format_spec}} ({low:{format_spec}} to {high:{format_spec}})"

    accounts = f"{metrics['bots']:,} bots and {metrics['humans']:,} humans"
    if metrics["drawn"]:
        accounts += " of the sample"
    yield (
        f"The model is adapted. Cross-validated on {accounts}, with 95% intervals: "
        f"AUC {format_metric('roc_auc', '.2f')}, against {metrics['unadapted_roc_auc']:.2f} "
        f"before; accuracy {format_metric('accuracy', '.0%')}; "
        f"bots found {format_metric('bots_found', '.0%')}."
    )
    attainable_rate = max(false_positive_rate, 1 / (metrics["humans"] + 1))
    guarantee = f'On average at most {attainable_rate:.1%} of humans like these are called "bot".'
    if not metrics["drawn"]:
        guarantee += " If you selected them by hand, these figures are optimistic."
    yield guarantee


def _describe_shares(labels: Labels, adaptation: Adaptation) -> Iterator[str]:
    sample, post_counts = adaptation.sample, labels.post_counts.to_numpy()
    next_step = _describe_open_accounts(labels)
    if not adaptation.prevalence:
        yield _describe_withheld_share(sample, next_step)
    for prevalence, sizes, unit in (
        (adaptation.prevalence, np.ones(len(post_counts)), "accounts"),
        (adaptation.post_prevalence, post_counts, "collected posts"),
    ):
        if prevalence:
            advice = next_step or _describe_needed_labels(prevalence, sample, sizes)
            yield f"Bots' share of the {sizes.sum():,.0f} {unit}: {prevalence}. {advice}".strip()
    if adaptation.prevalence and not adaptation.post_prevalence and post_counts.any():
        yield (
            "The bots' share of the posts is withheld: too many posts are by accounts without a "
            f"label of bot or human. Label more: {NEXT_BATCH_COMMAND}"
        )


def _describe_open_accounts(labels: Labels) -> str:
    """Return the advice to settle conflicts and fill gaps in the sample, or "" if it has none."""
    steps = []
    if conflict_count := len(labels.conflict_rows):
        steps.append(f"settle the conflicts ({conflict_count:,})")
    answered_ranks = labels.drawn.join(labels.answers, "row", "semi")["rank"].to_numpy()
    completed = labels.select_completed_sample()
    gap_count = answered_ranks.max(initial=0) - len(answered_ranks)
    if completed["skipped"].any() or (gap_count and completed.height < MIN_SAMPLE_LABELS):
        steps.append(f"label the accounts that the sample lacks ({gap_count:,}), humans and bots")
    return f"Next, {' and '.join(steps)}: {NEXT_BATCH_COMMAND}" if steps else ""


def _describe_withheld_share(sample: LabelledSample, next_step: str) -> str:
    advice = f"Label more: {NEXT_BATCH_COMMAND}"
    if not len(sample.rows):
        cause = "it requires labels on a random sample of this collection"
    elif sample.is_too_undecided():
        cause = "too much of the sample is labelled neither bot nor human"
        advice = (
            'Decide the "cannot tell" accounts from their profiles, or collect more of their posts.'
        )
    elif sample.is_too_small():
        cause = f"it takes {MIN_SAMPLE_LABELS} labels of bot or human from the top of the sample"
    else:
        cause = f"its interval is over {100 * MAX_INTERVAL_WIDTH:.0f} points wide"
    return f"The share of bots is withheld: {cause}. {next_step or advice}"


def _describe_needed_labels(
    prevalence: PrevalenceEstimate, sample: LabelledSample, sizes: Floats
) -> str:
    if not len(sample.rows) or prevalence.high - prevalence.low <= MIN_ADVISED_WIDTH:
        return ""
    if label_count := sample.count_labels_to_halve(prevalence, sizes):
        return f"About {label_count:,} more labels would halve the interval."
    return 'More labels cannot halve the interval: half of it is "cannot tell".'
