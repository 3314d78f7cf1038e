"""Estimate the prevalence of bots, corrected for the model's error rates (Rogan and Gladen)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from botsift.decision.score_histograms import CalibrationScores
from botsift.features.table import Floats

REPLICATE_COUNT = 4000
# The true- minus the false-positive rate below which a stratum is uninformative.
MIN_YOUDEN_INDEX = 0.1
# A stratum may hold this multiple of its fraction of all accounts, as a fraction of one class.
MAX_CLASS_CONCENTRATION = 4

type RateReplicates = Sequence[Sequence[Floats]]  # [strata][masking patterns][replicates]


@dataclass(frozen=True)
class PrevalenceEstimate:
    """A fraction of bots, with its 95% interval from `low` to `high`."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.estimate:.0%} (95% interval {self.low:.0%} to {self.high:.0%})"


class StratumScores(NamedTuple):
    log_odds: Floats  # of the input's accounts in this stratum
    calibration: Sequence[CalibrationScores]  # per masking pattern


def estimate_prevalence(
    strata: Sequence[StratumScores], unscored_count: int = 0, max_width: float = np.inf
) -> PrevalenceEstimate | None:
    """Return the prevalence among the accounts of `strata` and `unscored_count` others.

    Those others, and the accounts of an uninformative stratum, may be of either class. Return None
    if they are half of all accounts, or if the interval is wider than `max_width` before clipping.

    An account's stratum can depend on its class, so no weighting of the strata's error rates is
    safe: each end of the interval uses the rates that move it furthest.
    """
    informative_strata = list(filter(_is_informative, strata))
    sizes = np.array([len(stratum.log_odds) for stratum in informative_strata])
    account_count = sum(len(stratum.log_odds) for stratum in strata) + unscored_count
    informative_fraction = sizes.sum() / max(1, account_count)
    if informative_fraction <= 0.5:
        return None
    weights = sizes / sizes.sum()
    calibrations = [stratum.calibration for stratum in informative_strata]
    midpoints = [np.mean(list(map(_compute_midpoint, patterns))) for patterns in calibrations]
    threshold = weights @ midpoints
    rng = np.random.default_rng(0)

    def sample_positive_rate(log_odds: Floats) -> Floats:
        """Return replicates from the Jeffreys posterior of the fraction above the threshold."""
        positive_count = (log_odds > threshold).sum()
        negative_count = len(log_odds) - positive_count
        return rng.beta(positive_count + 0.5, negative_count + 0.5, REPLICATE_COUNT)

    input_log_odds = np.concatenate([stratum.log_odds for stratum in informative_strata])
    apparent_prevalence = sample_positive_rate(input_log_odds)
    true_positive_rates = [
        [sample_positive_rate(scores.bots) for scores in patterns] for patterns in calibrations
    ]
    false_positive_rates = [
        [sample_positive_rate(scores.humans) for scores in patterns] for patterns in calibrations
    ]

    def compute_quantile(quantile: float, direction: Literal[-1, 0, 1]) -> float:
        true_positive_rate = _pool_rates(true_positive_rates, weights, direction)
        false_positive_rate = _pool_rates(false_positive_rates, weights, direction)
        youden_index = np.maximum(true_positive_rate - false_positive_rate, 0.01)
        prevalence = (apparent_prevalence - false_positive_rate) / youden_index
        return float(np.quantile(prevalence, quantile))

    low, high = compute_quantile(0.025, 1), compute_quantile(0.975, -1)
    if high - low > max_width:
        return None
    # Clipping to [0, 1] can collapse the interval, so the rule of three sets a minimum width.
    min_width = min(1, 3 / sizes.sum())
    low = informative_fraction * np.clip(low, 0, 1 - min_width)
    high = 1 - informative_fraction * (1 - np.clip(high, min_width, 1))
    estimate = np.clip(compute_quantile(0.5, 0), low, high)
    return PrevalenceEstimate(float(estimate), float(low), float(high))


def _pool_rates(rates: RateReplicates, weights: Floats, direction: Literal[-1, 0, 1]) -> Floats:
    """Return replicates of one class's positive rate over strata with these `weights`.

    With `direction` 0 it is the weighted mean. With 1 or -1, the class is concentrated in the
    strata and masking patterns with the highest or the lowest rate.
    """
    if direction == 0:
        return np.asarray(weights @ [np.mean(patterns, axis=0) for patterns in rates])
    extreme_rates = np.array(
        [max(patterns, key=lambda rate: direction * rate.mean()) for patterns in rates]
    )
    order = np.argsort(-direction * extreme_rates.mean(axis=1))
    cumulative_weights = np.minimum(1, MAX_CLASS_CONCENTRATION * weights[order].cumsum())
    class_weights = np.diff(np.hstack([0.0, cumulative_weights]))
    # Every stratum's rate is measured on the same accounts, so the replicates are comonotonic.
    ranks = extreme_rates[0].argsort().argsort()
    return np.asarray((class_weights @ np.sort(extreme_rates[order]))[ranks])


def _compute_midpoint(scores: CalibrationScores) -> float:
    return float(np.median(scores.humans) + np.median(scores.bots)) / 2


def _compute_youden_index(scores: CalibrationScores) -> float:
    threshold = _compute_midpoint(scores)
    return float((scores.bots > threshold).mean() - (scores.humans > threshold).mean())


def _is_informative(stratum: StratumScores) -> bool:
    youden_indices = list(map(_compute_youden_index, stratum.calibration))
    return bool(np.mean(youden_indices) >= MIN_YOUDEN_INDEX)
