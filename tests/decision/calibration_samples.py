"""Gaussian scores for the tests of thresholds and prevalence."""

import numpy as np

from botsift.decision.score_histograms import CalibrationScores


def sample_log_odds(rng, count, *, is_bot, separation=1):
    """Return `count` sorted log-odds of one class, calibrated for a prevalence of 0.5."""
    mean = separation if is_bot else -separation
    return np.sort(2 * separation * rng.normal(mean, size=count))


def sample_calibration_scores(rng, count, separation=1):
    return CalibrationScores(
        humans=sample_log_odds(rng, count, is_bot=False, separation=separation),
        bots=sample_log_odds(rng, count, is_bot=True, separation=separation),
    )
