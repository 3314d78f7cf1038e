"""Score a collection with a bundle: features, log-odds, verdicts, and adaptation to labels."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt

from botsift.bundle.store import Bundle
from botsift.core.choices import Device
from botsift.core.settings import Settings
from botsift.core.tables import PLATFORM, Tables
from botsift.decision.attributions import compute_attributions, select_reasons
from botsift.decision.facts import FACT_COLUMNS, filter_attributions_by_facts
from botsift.decision.platforms import is_valid_on_other_platforms
from botsift.decision.policy import DecisionResult, WithheldReason, check_prevalence
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.decision.sampled_prevalence import LabelledSample
from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE
from botsift.decision.verdicts import AbstentionReason, Decisions, Verdict, decide_verdicts
from botsift.evaluation.held_out import predict_member_log_odds
from botsift.features.artefacts import mask_export_artefacts
from botsift.features.strata import MASKED_WITHOUT_PROFILE, assign_strata, is_timeline_only
from botsift.features.table import Features, Floats, Mask, Rows
from botsift.labelling.labels import Labels
from botsift.pipeline.scoring_features import compute_scoring_features
from botsift.text.encoder.embedder import Embedder
from botsift.text.llm.settings import RewriteSettings

if TYPE_CHECKING:
    from botsift.decision.adaptation import Adaptation


class ScoringOptions(Settings):
    """The options of `score` and `evaluate`."""

    false_positive_rate: float = Field(DEFAULT_FALSE_POSITIVE_RATE, gt=0, lt=1)
    # For a model trained on LLM rewrites: stop if a post has no stored rewrite ("stored"), request
    # it ("send"), or use no rewrites ("skip").
    rewrite: Literal["stored", "send", "skip"] = "stored"
    rewrite_model: str | None = None  # the successor of a retired LLM
    token_budget: NonNegativeInt = RewriteSettings().token_budget


@dataclass(frozen=True)
class ScoringResult:
    """The scores and verdicts of a collection. All arrays follow the order of its accounts."""

    bundle: Bundle
    options: ScoringOptions
    accounts: pl.DataFrame  # the accounts table
    features: Features  # without edges
    member_log_odds: Floats  # the detector's uncalibrated output
    used_post_counts: Rows
    used_edge_counts: Rows
    model_result: DecisionResult  # without the user's labels
    # The remaining fields include the effect of the user's labels.
    decisions: Decisions
    labels: pl.Series  # the user's label, else the input's: 1 bot, 0 human or null
    prevalence: PrevalenceEstimate | WithheldReason
    user_labels: Labels | None = None
    adaptation: Adaptation | None = None
    cross_validated: dict[str, Any] | None = None  # None unless the scores are adapted

    @property
    def is_user_labelled(self) -> Mask:
        """Which accounts' verdicts are the user's labels."""
        if self.adaptation is None:
            return np.zeros(self.accounts.height, bool)
        return ~np.isnan(self.adaptation.sample.labels)


def score_tables(
    bundle: Bundle,
    tables: Tables,
    options: ScoringOptions,
    embedder: Embedder | None,
    device: Device,
    user_labels: Labels | None = None,
) -> ScoringResult:
    """Return the scores and verdicts of `bundle` for `tables`, adapted to any `user_labels`."""
    if user_labels is None:
        return _apply_model(bundle, tables, options, embedder, device)
    # Adaptation needs SciPy and scikit-learn, which are slow to import.
    from botsift.decision.similarity import KERNEL_COLUMNS

    result = _apply_model(bundle, tables, options, embedder, device, KERNEL_COLUMNS)
    return _apply_user_labels(result, user_labels)


def compute_reason_codes(result: ScoringResult) -> pl.DataFrame:
    """Return the reasons for the scores of `result`, in the form of `select_reasons`."""
    attributions = compute_attributions(
        result.bundle.detector,
        result.bundle.policy,
        result.features,
        result.member_log_odds,
        result.model_result.strata,
    )
    adaptation = result.adaptation
    if adaptation and adaptation.thresholds:
        attributions = adaptation.adapter.compute_attributions(attributions)
    elif result.bundle.detector.is_general_purpose:
        attributions = filter_attributions_by_facts(attributions, result.features)
    labels = adaptation.sample.labels if adaptation else None
    return select_reasons(attributions, result.decisions.log_odds, labels)


def to_labelled_sample(user_labels: Labels) -> LabelledSample:
    """Return `user_labels` as arrays over the collection's accounts."""
    labels = np.full(len(user_labels.post_counts), np.nan)
    labels[user_labels.answers["row"].to_numpy()] = _to_floats(user_labels.answers["label"])
    sample = user_labels.select_completed_sample()
    return LabelledSample(
        labels, sample["row"].to_numpy(), sample["inclusion_probability"].to_numpy()
    )


def merge_labels(input_labels: pl.Series, user_labels: Labels) -> pl.Series:
    """Return `input_labels` with the user's answers in their rows; "cannot tell" is null."""
    answers = user_labels.answers
    return input_labels.clone().scatter(answers["row"], answers["label"].cast(input_labels.dtype))


def _apply_model(
    bundle: Bundle,
    tables: Tables,
    options: ScoringOptions,
    embedder: Embedder | None,
    device: Device,
    extra_columns: Collection[str] = (),
) -> ScoringResult:
    manifest, feature_names = bundle.manifest, bundle.policy.feature_names
    rewrite_settings = None
    if options.rewrite != "skip":
        rewrite_settings = RewriteSettings(
            **manifest.recipe.rewrite.model_dump(),
            dry_run=options.rewrite == "stored",
            token_budget=options.token_budget,
        )
    graph_features, rows = compute_scoring_features(
        tables,
        manifest.recipe,
        [*feature_names, *FACT_COLUMNS, *extra_columns],
        embedder,
        rewrite_settings,
        options.rewrite_model,
        device,
    )
    platforms = tables.accounts.select(PLATFORM).to_series()
    if bundle.detector.is_general_purpose:
        ids = graph_features.table["id"]
        node_platforms = ids.replace_strict(tables.accounts["id"], platforms, default=None)
        graph_features = mask_export_artefacts(graph_features, node_platforms)
    model_features = graph_features.mask_except(feature_names)
    member_log_odds = predict_member_log_odds(bundle.detector, model_features, rows)
    features = graph_features.take(rows)
    strata = assign_strata(graph_features, feature_names)[rows]
    has_no_labels = ~platforms.is_in(manifest.data.platforms).to_numpy()
    model_result = _decide(bundle, features, member_log_odds, strata, has_no_labels, options)
    labels = tables.accounts["label"]
    post_counts = model_features.table["posts_seen"].fill_null(0).cast(pl.Int64).to_numpy()
    return ScoringResult(
        bundle=bundle,
        options=options,
        accounts=tables.accounts,
        features=features,
        member_log_odds=member_log_odds,
        used_post_counts=post_counts[rows],
        used_edge_counts=model_features.compute_degrees()[rows],
        model_result=model_result,
        decisions=model_result.decisions,
        labels=labels,
        prevalence=check_prevalence(model_result.prevalence, _to_floats(labels)),
    )


def _decide(
    bundle: Bundle,
    features: Features,
    member_log_odds: Floats,
    strata: Rows,
    has_no_labels: Mask,
    options: ScoringOptions,
) -> DecisionResult:
    """Return the model's verdicts. `has_no_labels` marks the accounts of other platforms.

    Counts mean different things on different platforms, so such an account gets only a verdict
    that its timeline alone gets too, and only if held-out platforms kept the error rate.
    """
    decide = partial(
        bundle.policy.decide,
        false_positive_rate=options.false_positive_rate,
        min_bot_threshold=bundle.detector.min_bot_threshold,
    )
    platform_rates = bundle.manifest.get_unseen_platform_metrics("false_positive_rate")
    if not has_no_labels.any() or not is_valid_on_other_platforms(platform_rates):
        return decide(features, member_log_odds, strata, has_no_labels)

    def decide_with(is_allowed: Mask) -> DecisionResult:
        is_unsupported = has_no_labels & ~is_allowed
        return decide(
            features, member_log_odds, strata, is_unsupported, is_other_platform=is_allowed
        )

    feature_names = bundle.policy.feature_names
    timelines = features.mask_except(feature_names).mask(MASKED_WITHOUT_PROFILE)
    timeline_strata = assign_strata(timelines, feature_names)
    has_timeline = has_no_labels & is_timeline_only(timeline_strata)
    result = decide_with(has_timeline)
    if is_timeline_only(strata[has_timeline]).all():
        return result
    log_odds = predict_member_log_odds(bundle.detector, timelines, np.arange(len(timelines)))
    timeline_result = decide(
        timelines, log_odds, timeline_strata, ~has_timeline, is_other_platform=has_timeline
    )
    verdicts = result.decisions.verdicts
    is_confirmed = (verdicts == timeline_result.decisions.verdicts) | (
        verdicts == Verdict.UNSURE.value
    )
    return decide_with(has_timeline & is_confirmed.to_numpy())


def _apply_user_labels(result: ScoringResult, user_labels: Labels) -> ScoringResult:
    from botsift.decision.adaptation import (
        adapt_to_labels,
        build_adapted_guards,
        cross_validate_adaptation,
    )
    from botsift.decision.similarity import SimilarityKernel

    sample, model_decisions = to_labelled_sample(user_labels), result.model_result.decisions
    adaptation = adapt_to_labels(
        SimilarityKernel.fit(result.features),
        model_decisions.log_odds,
        sample,
        user_labels.post_counts.to_numpy(),
        result.options.false_positive_rate,
    )
    human_threshold: float | Floats
    bot_threshold: float | Floats
    if adaptation.thresholds:
        log_odds, guards = adaptation.log_odds, build_adapted_guards(result.features)
        human_threshold, bot_threshold = adaptation.thresholds
    else:  # too few labels to measure an error rate, so all of the model's guards remain
        log_odds, guards = model_decisions.log_odds, result.model_result.guards
        human_threshold = model_decisions.human_thresholds
        bot_threshold = model_decisions.bot_thresholds

    rows = np.arange(len(log_odds))
    unsure_rows = user_labels.answers.filter(pl.col("label").is_null())["row"]
    guards = {
        **guards,
        AbstentionReason.LABEL_CONFLICT: np.isin(rows, user_labels.conflict_rows),
        AbstentionReason.LABELLED_UNSURE: np.isin(rows, unsure_rows),
    }
    return replace(
        result,
        decisions=decide_verdicts(log_odds, human_threshold, bot_threshold, guards, sample.labels),
        labels=merge_labels(result.labels, user_labels),
        prevalence=adaptation.prevalence or WithheldReason.NO_RANDOM_SAMPLE,
        user_labels=user_labels,
        adaptation=adaptation,
        cross_validated=cross_validate_adaptation(adaptation, guards),
    )


def _to_floats(labels: pl.Series) -> Floats:
    return labels.cast(pl.Float64).to_numpy()
