"""The result of scoring in a few sentences, with its caveats."""

from collections.abc import Iterator

import polars as pl

from botsift.decision.drift import Drift, DriftReason
from botsift.decision.policy import ErrorRateBasis, WithheldReason
from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE
from botsift.decision.verdicts import AbstentionReason, Verdict
from botsift.features.strata import MAJOR_COUNTS
from botsift.features.table import NETWORK
from botsift.features.timeline import MIN_TIMELINE_POSTS
from botsift.pipeline.scoring import ScoringResult, compute_reason_codes
from botsift.report.card import SYNTHETIC_WARNING
from botsift.report.drift import describe_drift, describe_withheld_prevalence
from botsift.report.reasons import ABSTENTION_PHRASES, describe_reasons, join_reasons

MAX_LISTED_ACCOUNTS = 10
RANKING_ADVICE = (
    'Most accounts are "unsure", so read the scores as a ranking: check the highest first.'
)
LABELLING_STEPS = "botsift label INPUT -o sample.html, then score again with --labels."
LABELLING_ADVICE = f"For verdicts and a share that hold here, label a sample: {LABELLING_STEPS}"
PREVALENCE_ADVICE = f"For a share that holds here, label a sample: {LABELLING_STEPS}"
COLLECTION_ADVICE = (
    "They have too little data for a verdict, with or without labels: collect their "
    f"profile counts, or at least {MIN_TIMELINE_POSTS} posts each."
)


def summarize_scores(result: ScoringResult) -> list[str]:
    """Return the summary of `result`, as paragraphs of one to three sentences."""
    return list(_iter_paragraphs(result))


def _iter_paragraphs(result: ScoringResult) -> Iterator[str]:
    manifest, decisions = result.bundle.manifest, result.decisions
    account_count, verdict_counts = len(decisions.verdicts), decisions.count_verdicts()
    is_mostly_unsure = verdict_counts[Verdict.UNSURE] > account_count / 2
    if manifest.data.synthetic:
        yield SYNTHETIC_WARNING
    if is_mostly_unsure:
        yield " ".join(_iter_advice(result))
    listed_counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdict_counts.items())
    yield f"{account_count:,} accounts: {listed_counts}."
    yield from _describe_declared_bots(result)
    if account_count <= MAX_LISTED_ACCOUNTS:
        yield from _describe_accounts(result)
    yield from _describe_abstention_counts(result)

    if result.user_labels and result.adaptation:
        # It imports SciPy and scikit-learn, which scoring without labels does not need.
        from botsift.report.adaptation import summarize_adaptation

        yield from summarize_adaptation(
            result.user_labels,
            result.adaptation,
            result.cross_validated,
            result.options.false_positive_rate,
        )
    elif isinstance(result.prevalence, WithheldReason):
        yield describe_withheld_prevalence(result.prevalence, result.model_result.drift)
        if not is_mostly_unsure:
            yield LABELLING_ADVICE
    else:
        yield f"Estimated share of bots: {result.prevalence}."

    if not result.cross_validated:
        yield from _describe_model_error_rates(result)
    if not result.user_labels:
        yield from _compare_with_input_labels(result)
    if NETWORK in manifest.known and not result.used_edge_counts.any():
        yield "The model reads the follow graph, but the input has no edges."
    yield from _describe_rewrite_mismatch(result)


def _iter_advice(result: ScoringResult) -> Iterator[str]:
    """Yield the next steps for a `result` in which most verdicts are "unsure"."""
    yield RANKING_ADVICE
    needs_more_data = _needs_more_data(result)
    if needs_more_data:
        yield COLLECTION_ADVICE
    if not result.user_labels:
        yield PREVALENCE_ADVICE if needs_more_data else LABELLING_ADVICE


def _describe_declared_bots(result: ScoringResult) -> Iterator[str]:
    verdicts = result.decisions.verdicts.filter(result.accounts["self_declared"].fill_null(False))
    if len(verdicts):
        yield (
            f"Declared as bots by their own flag: {len(verdicts):,}. The model does not read that "
            f'flag; {(verdicts == Verdict.BOT.value).sum():,} of them have the verdict "bot".'
        )


def _describe_accounts(result: ScoringResult) -> Iterator[str]:
    """Yield each account's verdict, probability and reasons, highest probability first."""
    reasons = describe_reasons(compute_reason_codes(result), result.features)
    rows = result.accounts.select(
        # A terminal would interpret the control characters of a handle.
        name=pl.coalesce("screen_name", "id").str.replace_all(
            r"\p{C}", "\N{REPLACEMENT CHARACTER}"
        ),
        verdict=result.decisions.verdicts,
        probability=result.decisions.probabilities,
        declared=pl.col("self_declared").fill_null(False),
        reasons=join_reasons(pl.lit(reasons)),
    ).sort("probability", descending=True, maintain_order=True)
    for name, verdict, probability, is_declared, reason_text in rows.iter_rows():
        declaration = ", declared as a bot" if is_declared else ""
        yield f"{name}: {verdict} (score {probability:.2f}{declaration}): {reason_text}."


def _describe_abstention_counts(result: ScoringResult) -> Iterator[str]:
    reasons = result.decisions.abstention_reasons
    counts = dict(reasons.drop_nulls().value_counts().rows())
    if not counts:
        return
    clauses = []
    for reason in sorted(counts, key=lambda reason: (-counts[reason], reason)):
        clause = ABSTENTION_PHRASES[reason]
        if reason == AbstentionReason.UNSUPPORTED_PLATFORM:
            clause += f", only from {', '.join(result.bundle.manifest.data.platforms)}"
        elif reason == AbstentionReason.UNKNOWN_ERROR_RATES and result.model_result.drift:
            clause += f": {describe_drift(result.model_result.drift)}"
        clauses.append(f"{clause} ({counts[reason]:,})")
    yield f"Why an account is unsure: {'; '.join(clauses)}."


def _needs_more_data(result: ScoringResult) -> bool:
    """Return whether most accounts have insufficient data, and labels would not change that."""
    # If the model ignores the counts or the posts, adaptation may still find enough data in them.
    reads_all_data = {"posts_seen", *MAJOR_COUNTS}.issubset(result.bundle.manifest.known)
    if not (reads_all_data or result.cross_validated):
        return False
    reasons = result.decisions.abstention_reasons
    return (reasons == AbstentionReason.INSUFFICIENT_DATA.value).sum() > len(reasons) / 2


def _describe_model_error_rates(result: ScoringResult) -> Iterator[str]:
    model_result = result.model_result
    if model_result.guards[AbstentionReason.UNSUPPORTED_PLATFORM].all():
        return
    rate = f"{100 * result.options.false_positive_rate:g}%"
    if model_result.basis is ErrorRateBasis.IN_DISTRIBUTION:
        yield (
            "The input looks like the training data. The bot threshold is set so that at most "
            f"{rate} of humans like those in it exceed it."
        )
    elif model_result.basis is ErrorRateBasis.UNSEEN_SOURCES:
        source_rates = result.bundle.manifest.get_unseen_source_metrics("false_positive_rate")
        yield (
            f"The bot threshold is set so that, over {len(source_rates)} sources that the model "
            f"had not seen, on average at most {rate} of the humans exceed it. With a "
            f"{DEFAULT_FALSE_POSITIVE_RATE:.0%} threshold set on the other sources, the worst "
            f'source had {max(source_rates):.1%} of its humans called "bot".'
        )
        if model_result.drift == Drift(DriftReason.UNSUPPORTED_PLATFORM):
            platform_rates = result.bundle.manifest.get_unseen_platform_metrics(
                "false_positive_rate"
            )
            yield (
                "On a platform without labels, an account gets only the verdict that its timeline "
                f"alone supports. Of {len(platform_rates)} platforms that were held out in turn, "
                f'the worst had {max(platform_rates):.1%} of its humans called "bot".'
            )


def _compare_with_input_labels(result: ScoringResult) -> Iterator[str]:
    human_verdicts = result.decisions.verdicts.filter(result.labels == 0)
    bot_verdicts = result.decisions.verdicts.filter(result.labels == 1)
    human_count, bot_count = len(human_verdicts), len(bot_verdicts)
    if not (label_count := human_count + bot_count):
        return
    false_positive_count = (human_verdicts == Verdict.BOT.value).sum()
    false_negative_count = (bot_verdicts == Verdict.HUMAN.value).sum()
    yield (
        f"The input has labels for {label_count:,} accounts, {bot_count / label_count:.0%} of them "
        f'bots. Of its {human_count:,} humans, {false_positive_count:,} are called "bot", and of '
        f'its {bot_count:,} bots, {false_negative_count:,} "human".'
    )


def _describe_rewrite_mismatch(result: ScoringResult) -> Iterator[str]:
    config, options = result.bundle.manifest.recipe.rewrite, result.options
    if config.backend == "none":
        return
    prefix = f"The model was trained on {config.model}'s rewrites, and new posts were"
    if options.rewrite == "skip":
        yield f"{prefix} not rewritten."
    elif options.rewrite_model and options.rewrite_model != config.model:
        yield f"{prefix} rewritten by {options.rewrite_model}."
