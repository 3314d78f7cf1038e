import numpy as np
import pytest
from scipy import stats

from botsift.evaluation.metrics import (
    compute_auc_interval,
    compute_calibration_error,
    compute_classification_metrics,
    compute_wilson_interval,
)

LABELS = np.array([1, 1, 1, 0, 0])
PROBABILITIES = np.array([0.95, 0.75, 0.25, 0.65, 0.25])


def test_classification_metrics_match_manual_values():
    expected = {
        "accuracy": 0.6,
        "f1": 2 / 3,
        "mcc": 1 / 6,
        "precision": 2 / 3,
        "recall": 2 / 3,
        "roc_auc": 0.75,
    }
    assert compute_classification_metrics(LABELS, PROBABILITIES) == pytest.approx(expected)


def test_calibration_error_matches_manual_value():
    expected = (0.05 + 0.25 + 0.65 + 2 * 0.25) / 5
    assert compute_calibration_error(LABELS, PROBABILITIES) == pytest.approx(expected)


def test_wilson_interval_matches_scipy():
    expected = stats.binomtest(7, 20).proportion_ci(method="wilson")
    assert compute_wilson_interval(0.35, 20) == pytest.approx(tuple(expected), abs=1e-4)


def test_auc_interval_covers_true_auc():
    rng = np.random.default_rng(0)
    true_auc = stats.norm.cdf(2 / 2**0.5)  # of two unit normals with means 2 apart
    covered_count = 0
    for _ in range(200):
        bot_scores, human_scores = rng.normal(2, size=(5, 1)), rng.normal(size=55)
        low, high = compute_auc_interval((bot_scores > human_scores).mean(), 5, 55)
        covered_count += low <= true_auc <= high
    assert covered_count >= 186


def test_auc_interval_stays_wide_for_single_bot():
    low, _ = compute_auc_interval(1, bot_count=1, human_count=14)
    assert low < 0.7
