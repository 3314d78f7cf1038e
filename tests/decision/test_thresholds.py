import numpy as np
import polars as pl
import pytest
from calibration_samples import sample_calibration_scores, sample_log_odds

from botsift.decision.score_histograms import (
    BIN_WIDTH,
    IN_DISTRIBUTION,
    CalibrationScores,
    build_histogram,
    expand_histograms,
)
from botsift.decision.thresholds import compute_cross_source_thresholds, compute_thresholds


@pytest.mark.parametrize(
    ("calibration_size", "max_rate", "min_rate"),
    [(400, 0.05, 0.04), (90, 0.01, 0.005), (20, 0.01, 0.002)],
)
def test_threshold_bounds_false_positive_rate(calibration_size, max_rate, min_rate):
    rng = np.random.default_rng(0)
    bot_thresholds = [
        compute_thresholds([sample_calibration_scores(rng, calibration_size)], max_rate).bot
        for _ in range(1000)
    ]
    new_humans = sample_log_odds(rng, 10_000, is_bot=False)
    assert min_rate < (new_humans[:, None] > bot_thresholds).mean() <= max_rate * 1.1


def test_worst_pattern_sets_thresholds_and_binning_never_narrows_them():
    separated = sample_calibration_scores(np.random.default_rng(0), 500)
    overlapping = CalibrationScores(separated.humans + 3, separated.bots - 3)
    exact = compute_thresholds([separated, overlapping], 0.01)
    assert exact == compute_thresholds([overlapping], 0.01)

    histograms = pl.concat(
        build_histogram(scores, IN_DISTRIBUTION, 7, index)
        for index, scores in enumerate([separated, overlapping])
    )
    binned = compute_thresholds(expand_histograms(histograms, 7)[IN_DISTRIBUTION], 0.01)
    assert 0 <= exact.human - binned.human <= BIN_WIDTH
    assert 0 <= binned.bot - exact.bot <= BIN_WIDTH


def test_unseen_sources_have_equal_weight_and_worst_rate_is_bounded():
    scores = np.arange(1, 1001.0)
    typical, large, shifted = (
        CalibrationScores(humans, -scores[::-1])
        for humans in (scores, scores.repeat(50), scores + 100)
    )
    assert compute_cross_source_thresholds([[typical], [large]], 0.01) == (-950, 990)
    assert compute_cross_source_thresholds([[shifted], *[[typical]] * 9], 0.01).bot == 1070
