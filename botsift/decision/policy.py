"""Choose a model's thresholds and guards for an input, and estimate its prevalence of bots."""

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np
import polars as pl

from botsift.decision.calibration import stack_log_odds
from botsift.decision.drift import Drift, DriftDetector, DriftReason
from botsift.decision.outliers import OutlierDetector
from botsift.decision.prevalence import PrevalenceEstimate, StratumScores, estimate_prevalence
from botsift.decision.score_histograms import (
    IN_DISTRIBUTION,
    CalibrationScores,
    expand_histograms,
)
from botsift.decision.thresholds import (
    DEFAULT_FALSE_POSITIVE_RATE,
    Thresholds,
    compute_cross_source_thresholds,
    compute_thresholds,
)
from botsift.decision.verdicts import (
    AbstentionReason,
    Decisions,
    Guards,
    decide_verdicts,
    has_insufficient_data,
)
from botsift.features.strata import STRATA, is_timeline_only
from botsift.features.table import Features, Floats, Mask, Rows

# In log-odds. An account that equals a calibration account must not pass by a rounding error.
THRESHOLD_TOLERANCE = 1e-3
# A smaller input uses the rates of unseen sources, if there are any, even without drift.
MIN_IN_DISTRIBUTION_ACCOUNTS = 300
MIN_UNSEEN_SOURCES = 5
MAX_UNSEEN_INTERVAL_WIDTH = 0.3

type ScoresBySource = dict[str, list[CalibrationScores]]


class ErrorRateBasis(StrEnum):
    """The calibration accounts whose error rates apply to an input."""

    IN_DISTRIBUTION = auto()
    UNSEEN_SOURCES = auto()
    NONE = auto()


class WithheldReason(StrEnum):
    """Why there is no estimate of the prevalence."""

    UNSUPPORTED_PLATFORM = auto()
    DRIFT = auto()
    TOO_FEW_SOURCES = auto()
    SOURCE_VARIANCE = auto()
    UNINFORMATIVE_SCORES = auto()
    CONTRADICTED_BY_LABELS = auto()
    NO_RANDOM_SAMPLE = auto()


@dataclass(frozen=True)
class DecisionResult:
    """What a model concludes about an input without the user's labels."""

    decisions: Decisions
    guards: Guards
    strata: Rows  # each account's index into STRATA
    is_outlier: Mask  # also true on an unsupported platform
    basis: ErrorRateBasis
    drift: Drift | None  # None if the basis is IN_DISTRIBUTION
    prevalence: PrevalenceEstimate | WithheldReason

    @property
    def stratum_names(self) -> pl.Series:
        return pl.Series([stratum.name for stratum in STRATA]).gather(self.strata)


@dataclass(frozen=True)
class DecisionPolicy:
    """Everything that is fitted after the detector: calibration, error rates and guards."""

    feature_names: list[str]
    stacking_weights: Floats  # [strata, members + 1]
    score_histograms: pl.DataFrame  # of IN_DISTRIBUTION and of any unseen sources
    outlier_detector: OutlierDetector
    drift_detector: DriftDetector

    @property
    def unseen_source_count(self) -> int:
        return len(set(self.score_histograms["source"].unique()) - {IN_DISTRIBUTION})

    def calibrate(self, member_log_odds: Floats, strata: Rows) -> Floats:
        """Return the calibrated log-odds of accounts with these `member_log_odds` and `strata`."""
        return stack_log_odds(member_log_odds, self.stacking_weights[strata])

    def decide(
        self,
        features: Features,
        member_log_odds: Floats,
        strata: Rows,
        is_unsupported: Mask,
        false_positive_rate: float,
        *,
        check_drift: bool = True,
        min_bot_threshold: float = 0,
        is_other_platform: Mask | None = None,
    ) -> DecisionResult:
        """Return the verdicts and the prevalence for the accounts of `features`.

        Args:
            is_unsupported: Which accounts are from a platform without training labels.
            check_drift: False for accounts that were held out from the training sources.
            min_bot_threshold: See `Detector.min_bot_threshold`.
            is_other_platform: Which accounts get verdicts although their platform has no labels.
        """
        if is_other_platform is None:
            is_other_platform = np.zeros_like(is_unsupported)
        log_odds = self.calibrate(member_log_odds, strata)
        model_features = features.mask_except(self.feature_names)
        is_outlier = self.outlier_detector.detect(model_features)
        is_insufficient = has_insufficient_data(model_features)
        drift = None
        if is_other_platform.any():
            drift = Drift(DriftReason.UNSUPPORTED_PLATFORM)
        elif check_drift:
            drift = self._detect_drift(features, strata, is_outlier, is_unsupported)
        basis = self._choose_basis(drift)
        lacks_error_rates = ~np.isin(strata, self._list_calibrated_strata(basis))
        guards = {
            AbstentionReason.UNSUPPORTED_PLATFORM: is_unsupported,
            AbstentionReason.INSUFFICIENT_DATA: is_insufficient,
            AbstentionReason.UNKNOWN_ERROR_RATES: lacks_error_rates,
            # The error rates of unseen sources were measured with their outliers included.
            AbstentionReason.OUTLIER: is_outlier & (basis is ErrorRateBasis.IN_DISTRIBUTION),
        }

        has_error_rates = ~is_unsupported & ~is_insufficient & ~lacks_error_rates
        thresholds = np.tile([-np.inf, np.inf], (len(STRATA), 1))
        stratum_scores = []
        for index in np.unique(strata[has_error_rates]).tolist():
            sources = expand_histograms(self.score_histograms, index)
            thresholds[index] = _compute_stratum_thresholds(sources, basis, false_positive_rate)
            stratum_log_odds = log_odds[has_error_rates & (strata == index)]
            stratum_scores.append(StratumScores(stratum_log_odds, _select_scores(sources, basis)))
        human_thresholds = thresholds[strata, 0] - THRESHOLD_TOLERANCE
        if false_positive_rate <= DEFAULT_FALSE_POSITIVE_RATE:
            thresholds[:, 1] = thresholds[:, 1].clip(min_bot_threshold)
        bot_thresholds = thresholds[strata, 1] + THRESHOLD_TOLERANCE

        unscored_count = int((~has_error_rates).sum())
        return DecisionResult(
            decisions=decide_verdicts(log_odds, human_thresholds, bot_thresholds, guards),
            guards=guards,
            strata=strata,
            is_outlier=is_outlier | is_unsupported | is_other_platform,
            basis=basis,
            drift=drift,
            prevalence=self._estimate_prevalence(
                stratum_scores, unscored_count, basis, is_unsupported | is_other_platform
            ),
        )

    def _list_calibrated_strata(self, basis: ErrorRateBasis) -> Rows:
        if basis is ErrorRateBasis.IN_DISTRIBUTION:
            return np.arange(len(STRATA))
        unseen = self.score_histograms.filter(pl.col("source") != IN_DISTRIBUTION)
        return unseen["level"].unique().to_numpy()

    def _detect_drift(
        self, features: Features, strata: Rows, is_outlier: Mask, is_unsupported: Mask
    ) -> Drift | None:
        rows = np.flatnonzero(~is_unsupported)
        if not len(rows):
            return Drift(DriftReason.UNSUPPORTED_PLATFORM)
        drift = self.drift_detector.detect(
            features.take(rows), self.feature_names, is_outlier[rows]
        )
        if not drift and self.unseen_source_count and len(rows) < MIN_IN_DISTRIBUTION_ACCOUNTS:
            return Drift(DriftReason.LOW_TEST_POWER, value=MIN_IN_DISTRIBUTION_ACCOUNTS)
        if not drift and self.unseen_source_count and is_timeline_only(strata[rows]).mean() > 0.5:
            return Drift(DriftReason.TIMELINES_ONLY)  # the drift tests read only profiles
        return drift

    def _choose_basis(self, drift: Drift | None) -> ErrorRateBasis:
        if drift is None:
            return ErrorRateBasis.IN_DISTRIBUTION
        return ErrorRateBasis.UNSEEN_SOURCES if self.unseen_source_count else ErrorRateBasis.NONE

    def _estimate_prevalence(
        self,
        stratum_scores: list[StratumScores],
        unscored_count: int,
        basis: ErrorRateBasis,
        is_unsupported: Mask,
    ) -> PrevalenceEstimate | WithheldReason:
        if is_unsupported.mean() >= 0.5:
            return WithheldReason.UNSUPPORTED_PLATFORM
        if basis is ErrorRateBasis.NONE:
            return WithheldReason.DRIFT
        if basis is ErrorRateBasis.IN_DISTRIBUTION:
            estimate = estimate_prevalence(stratum_scores, unscored_count)
            return estimate or WithheldReason.UNINFORMATIVE_SCORES
        if self.unseen_source_count < MIN_UNSEEN_SOURCES:
            return WithheldReason.TOO_FEW_SOURCES
        estimate = estimate_prevalence(stratum_scores, unscored_count, MAX_UNSEEN_INTERVAL_WIDTH)
        return estimate or WithheldReason.SOURCE_VARIANCE


def check_prevalence(
    prevalence: PrevalenceEstimate | WithheldReason, labels: Floats
) -> PrevalenceEstimate | WithheldReason:
    """Return `prevalence`, unless `labels` (1 bot, 0 human, NaN) exclude its whole interval."""
    if isinstance(prevalence, WithheldReason):
        return prevalence
    min_prevalence, max_prevalence = (labels == 1).mean(), 1 - (labels == 0).mean()
    if prevalence.high < min_prevalence or prevalence.low > max_prevalence:
        return WithheldReason.CONTRADICTED_BY_LABELS
    return prevalence


def _list_unseen_sources(sources: ScoresBySource) -> list[list[CalibrationScores]]:
    return [pattern_scores for name, pattern_scores in sources.items() if name != IN_DISTRIBUTION]


def _select_scores(sources: ScoresBySource, basis: ErrorRateBasis) -> list[CalibrationScores]:
    if basis is ErrorRateBasis.IN_DISTRIBUTION:
        return sources[IN_DISTRIBUTION]
    return [scores for source in _list_unseen_sources(sources) for scores in source]


def _compute_stratum_thresholds(
    sources: ScoresBySource, basis: ErrorRateBasis, false_positive_rate: float
) -> Thresholds:
    in_distribution = compute_thresholds(sources[IN_DISTRIBUTION], false_positive_rate)
    if basis is ErrorRateBasis.IN_DISTRIBUTION:
        return in_distribution
    unseen_sources = _list_unseen_sources(sources)
    cross_source = compute_cross_source_thresholds(unseen_sources, false_positive_rate)
    if len(unseen_sources) >= MIN_UNSEEN_SOURCES:
        return cross_source
    # A few sources may all be easy by chance, so the stricter thresholds apply.
    return Thresholds(
        min(cross_source.human, in_distribution.human), max(cross_source.bot, in_distribution.bot)
    )
