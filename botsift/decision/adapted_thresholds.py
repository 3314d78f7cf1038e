"""Decision thresholds for a collection in which a few accounts are labelled."""

import numpy as np
from scipy.stats import ks_2samp

from botsift.decision.calibration import to_probability
from botsift.decision.thresholds import (
    FALSE_NEGATIVE_RATE,
    Thresholds,
    compute_conformal_threshold,
)
from botsift.features.table import Floats, Rows

# Adapted probabilities are underconfident: they predict about twice the number of humans that
# exceed the bot threshold. The factor applies from MIN_HUMANS_FOR_FACTOR labelled humans.
UNDERCONFIDENCE_FACTOR = 2
MIN_HUMANS_FOR_FACTOR = 20
SELECTION_BIAS_P_VALUE = 0.05


def compute_adapted_thresholds(
    log_odds: Floats, labels: Floats, sampled_rows: Rows, false_positive_rate: float
) -> Thresholds:
    """Return the thresholds for adapted `log_odds` and `labels` (1 bot, 0 human, NaN missing)."""
    max_predicted_rate = false_positive_rate
    if (labels == 0).sum() >= MIN_HUMANS_FOR_FACTOR:
        max_predicted_rate *= UNDERCONFIDENCE_FACTOR
    bot_threshold = _compute_upper_threshold(
        log_odds, labels, sampled_rows, false_positive_rate, max_predicted_rate
    )
    human_threshold = -_compute_upper_threshold(
        -log_odds, 1 - labels, sampled_rows, FALSE_NEGATIVE_RATE, FALSE_NEGATIVE_RATE
    )
    if _has_selection_bias(log_odds, labels, sampled_rows):
        # Users select clear cases, which understate the error rates. A verdict therefore also
        # requires the median score of the labelled accounts of its class.
        human_threshold = min(human_threshold, float(np.median(log_odds[labels == 0])))
        bot_threshold = max(bot_threshold, float(np.median(log_odds[labels == 1])))
    return Thresholds(human_threshold, bot_threshold)


def _has_selection_bias(log_odds: Floats, labels: Floats, sampled_rows: Rows) -> bool:
    labelled_rows = np.flatnonzero(~np.isnan(labels))
    if np.isin(labelled_rows, sampled_rows).all():
        return False
    return bool(ks_2samp(log_odds[labelled_rows], log_odds).pvalue <= SELECTION_BIAS_P_VALUE)


def _compute_upper_threshold(
    log_odds: Floats,
    labels: Floats,
    sampled_rows: Rows,
    error_rate: float,
    max_predicted_rate: float,
) -> float:
    """Return a threshold that at most `error_rate` of the negatives (label 0) exceed.

    That holds for all labelled negatives, and for the sampled ones. A few dozen labels give a
    threshold of high variance, so it must also bound the rate in the whole collection at
    `max_predicted_rate`, with each account weighted by its probability of being negative.
    """
    descending = np.sort(log_odds)[::-1]
    expected_negatives = to_probability(-descending).cumsum()
    max_false_positives = min(max_predicted_rate, 1) * expected_negatives[-1]
    threshold = max(0.0, float(descending[expected_negatives.searchsorted(max_false_positives)]))

    sampled_negative_rows = sampled_rows[labels[sampled_rows] == 0]
    for negatives in (log_odds[labels == 0], log_odds[sampled_negative_rows]):
        if len(negatives):
            attainable_rate = max(error_rate, 1 / (len(negatives) + 1))
            threshold = max(threshold, compute_conformal_threshold(negatives, attainable_rate))
    return threshold
