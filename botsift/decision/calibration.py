"""Stack the log-odds of a detector's members into one calibrated probability."""

from collections.abc import Collection

import numpy as np

from botsift.detectors.base import Detector
from botsift.detectors.logistic import fit_constrained_logistic
from botsift.evaluation.held_out import HeldOutPredictions
from botsift.features.strata import STRATA, list_possible_strata
from botsift.features.table import Floats, Rows

# L2 penalties toward the prior, in units of one account's log loss. A few dozen calibration
# accounts move the weights a little, and thousands determine them.
WEIGHT_PENALTY = 20.0
INTERCEPT_PENALTY = 4.0
MIN_WEIGHT = 0.01


def to_probability(log_odds: Floats) -> Floats:
    """Return the logistic function of `log_odds`, without importing SciPy."""
    return np.exp(-np.logaddexp(0, -log_odds))


def stack_log_odds(member_log_odds: Floats, weights: Floats) -> Floats:
    """Return the weighted sum of `member_log_odds` ([accounts, members]) plus an intercept.

    `weights` is [members + 1] or [accounts, members + 1], with the intercept last.
    """
    return np.asarray((member_log_odds * weights[..., :-1]).sum(axis=-1) + weights[..., -1])


def fit_stacking_weights(
    member_log_odds: Floats, labels: Rows, prior: Floats, *, fit_intercept: bool
) -> Floats:
    """Return positive weights for the members, regularised toward `prior`, then the intercept.

    With one member and `fit_intercept=False` this is temperature scaling, which changes no
    predicted class.
    """
    member_count = len(prior)
    max_intercept = np.inf if fit_intercept else 0.0
    return fit_constrained_logistic(
        member_log_odds.astype(np.float64),
        labels,
        np.ones(len(labels)),
        penalty=[WEIGHT_PENALTY] * member_count + [INTERCEPT_PENALTY],
        prior=[*prior, 0.0],
        lower=[MIN_WEIGHT] * member_count + [-max_intercept],
        upper=[np.inf] * member_count + [max_intercept],
    )


def fit_stratum_weights(
    detector: Detector, held_out: HeldOutPredictions, feature_names: Collection[str]
) -> Floats:
    """Return the stacking weights of each of STRATA, as [strata, members + 1]."""
    prior = np.array(list(detector.member_weights.values()) or [1.0])
    weights = np.tile([*prior, 0.0], (len(STRATA), 1))
    if detector.calibrated:
        return weights
    if not detector.member_weights:
        # A published model keeps its predicted classes: one temperature, and no intercept.
        weights[:] = fit_stacking_weights(
            held_out.log_odds, held_out.labels, prior, fit_intercept=False
        )
        return weights
    for stratum in list_possible_strata(feature_names):
        base_stratum = stratum._replace(missing_counts=0, has_all_posts=False)
        if stratum != base_stratum:  # STRATA lists the base stratum first, so it is fitted
            weights[STRATA.index(stratum)] = weights[STRATA.index(base_stratum)]
            continue
        patterns = stratum.list_masking_patterns(feature_names)
        log_odds_by_pattern = np.stack([held_out.masked_log_odds[pattern] for pattern in patterns])
        # Each account counts once, so the accounts alternate between the masking patterns.
        rows = np.arange(len(held_out.masked_labels))
        member_log_odds = log_odds_by_pattern[rows % len(patterns), rows]
        weights[STRATA.index(stratum)] = fit_stacking_weights(
            member_log_odds, held_out.masked_labels, prior, fit_intercept=True
        )
    return weights
