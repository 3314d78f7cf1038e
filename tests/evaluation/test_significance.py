import pytest
from scipy import stats

from botsift.evaluation.significance import compute_paired_p_value, compute_welch_p_value

SCORES = [0.9, 0.92, 0.95, 0.91]
REFERENCE_SCORES = [0.89, 0.9, 0.9, 0.9]


def test_welch_p_value_matches_scipy():
    expected = stats.ttest_ind(SCORES, REFERENCE_SCORES, equal_var=False).pvalue
    assert compute_welch_p_value(SCORES, REFERENCE_SCORES) == pytest.approx(expected)


def test_correction_raises_paired_p_value():
    uncorrected = stats.ttest_rel(SCORES, REFERENCE_SCORES).pvalue
    assert compute_paired_p_value(SCORES, REFERENCE_SCORES, 0) == pytest.approx(uncorrected)
    assert compute_paired_p_value(SCORES, REFERENCE_SCORES, 0.125) > 1.1 * uncorrected


def test_p_values_undefined_without_variance():
    assert compute_paired_p_value(SCORES, SCORES, 0.125) is None
    assert compute_welch_p_value([1], [2]) is None
