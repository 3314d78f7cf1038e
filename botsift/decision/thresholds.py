"""Decision thresholds that bound the error rates on calibration accounts."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from botsift.decision.score_histograms import CalibrationScores
from botsift.features.table import Floats

DEFAULT_FALSE_POSITIVE_RATE = 0.01
FALSE_NEGATIVE_RATE = 0.05  # the fraction of bots that may get the verdict "human"
# The worst unseen source may have this multiple of the requested false-positive rate.
MAX_SOURCE_RATE_FACTOR = 3
# Smaller sources count only toward the mean rate: one outlier would determine the threshold.
MIN_SOURCE_SIZE = 100


class Thresholds(NamedTuple):
    """In log-odds: the verdict is "human" below `human`, and "bot" above `bot`."""

    human: float
    bot: float


def compute_conformal_threshold(calibration_scores: Floats, error_rate: float) -> float:
    """Return the split-conformal (1 - `error_rate`) quantile of `calibration_scores`.

    Extrapolate an exponential tail if there are fewer than 1 / `error_rate` - 1 scores.
    """
    count = len(calibration_scores)
    if not count:
        return math.inf
    sorted_scores = np.sort(calibration_scores)
    rank = math.ceil(round((count + 1) * (1 - error_rate), 9))
    if rank <= count:
        return float(sorted_scores[rank - 1])
    # A new score exceeds the maximum with probability 1 / (count + 1). Calibrated log-odds
    # cannot have a tail that is lighter than an exponential of scale 1.
    top_quartile = sorted_scores[3 * count // 4 :]
    tail_scale = max(1.0, float((top_quartile - top_quartile[0]).mean()))
    return float(sorted_scores[-1]) - tail_scale * math.log((count + 1) * error_rate)


def compute_thresholds(
    pattern_scores: Sequence[CalibrationScores], false_positive_rate: float
) -> Thresholds:
    """Return thresholds that bound both error rates under every pattern of `pattern_scores`."""
    human_threshold = bot_threshold = 0.0
    for scores in pattern_scores:
        lower = -compute_conformal_threshold(-scores.bots, FALSE_NEGATIVE_RATE)
        upper = compute_conformal_threshold(scores.humans, false_positive_rate)
        human_threshold, bot_threshold = min(human_threshold, lower), max(bot_threshold, upper)
    return Thresholds(human_threshold, bot_threshold)


def compute_cross_source_thresholds(
    sources: Collection[Sequence[CalibrationScores]], false_positive_rate: float
) -> Thresholds:
    """Return thresholds that bound the error rates over `sources`, which are weighted equally.

    Each source has its scores in ascending order, per masking pattern.
    """
    human_scores, negated_bot_scores = [], []
    for pattern_scores in sources:
        human_scores.append([scores.humans for scores in pattern_scores])
        negated_bot_scores.append([-scores.bots[::-1] for scores in pattern_scores])
    return Thresholds(
        human=-_find_lowest_threshold(negated_bot_scores, FALSE_NEGATIVE_RATE, 1),
        bot=_find_lowest_threshold(human_scores, false_positive_rate, MAX_SOURCE_RATE_FACTOR),
    )


def _find_lowest_threshold(
    sources: Sequence[Sequence[Floats]], error_rate: float, max_rate_factor: float
) -> float:
    """Return the lowest non-negative threshold whose mean rate over `sources` is `error_rate`.

    No source of at least MIN_SOURCE_SIZE may exceed `max_rate_factor` * `error_rate`.
    """
    all_scores = [scores for pattern_scores in sources for scores in pattern_scores]
    candidates = np.unique(np.concatenate([np.zeros(1), *all_scores]))
    candidates = candidates[candidates >= 0]
    rates = np.array([_compute_exceedance_rates(source, candidates) for source in sources])
    is_large = [len(pattern_scores[0]) >= MIN_SOURCE_SIZE for pattern_scores in sources]
    worst_rates = rates[is_large].max(axis=0, initial=0)
    bounded_rates = np.maximum(rates.mean(axis=0), worst_rates / max_rate_factor)
    return float(candidates[bounded_rates.round(9) <= error_rate][0])


def _compute_exceedance_rates(pattern_scores: Sequence[Floats], thresholds: Floats) -> Floats:
    """Return the fraction of scores above each of `thresholds`, under the worst pattern."""
    rates = [
        1 - scores.searchsorted(thresholds, "right") / len(scores) for scores in pattern_scores
    ]
    return np.asarray(np.max(rates, axis=0))
