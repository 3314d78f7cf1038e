"""Significance tests for the difference between two variants' per-fit scores."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

CONSTANT_TOLERANCE = 1e-12  # differences that vary by less are equal up to rounding


def compute_welch_p_value(
    scores: Sequence[float], reference_scores: Sequence[float]
) -> float | None:
    """Return the two-sided p-value of Welch's t-test, which the ESA-BotRGCN paper uses.

    Return None if either sample has fewer than two values, or if both are constant.
    """
    if min(len(scores), len(reference_scores)) < 2:
        return None
    if np.ptp(scores) == 0 and np.ptp(reference_scores) == 0:
        return None
    # `ttest_ind` warns of precision loss when one sample is constant.
    result = stats.ttest_ind_from_stats(
        *_summarize_sample(scores), *_summarize_sample(reference_scores), equal_var=False
    )
    return float(result.pvalue)


def compute_paired_p_value(
    scores: Sequence[float], reference_scores: Sequence[float], test_to_train_ratio: float
) -> float | None:
    """Return the two-sided p-value of the paired t-test with Nadeau and Bengio's correction.

    Resampled splits overlap, so the uncorrected test underestimates the variance.
    Return None for fewer than two pairs, or if all pairs differ by the same amount.

    Args:
        scores: One variant's score on each split.
        reference_scores: The other variant's scores on the same splits.
        test_to_train_ratio: The size of a test set divided by that of a training set.
    """
    differences = np.subtract(scores, reference_scores)
    pair_count = len(differences)
    if pair_count < 2 or np.ptp(differences) < CONSTANT_TOLERANCE:
        return None
    standard_error = math.sqrt((1 / pair_count + test_to_train_ratio) * differences.var(ddof=1))
    return float(2 * stats.t.sf(abs(differences.mean()) / standard_error, pair_count - 1))


def _summarize_sample(values: Sequence[float]) -> tuple[float, float, int]:
    return float(np.mean(values)), float(np.std(values, ddof=1)), len(values)
