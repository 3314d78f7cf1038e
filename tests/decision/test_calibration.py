import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from botsift.decision.calibration import fit_stacking_weights
from botsift.features.steps import COLUMN_TYPES
from botsift.features.strata import (
    POST_COUNT_BANDS,
    STRATA,
    Stratum,
    assign_strata,
    list_possible_strata,
)
from botsift.features.table import NETWORK, Features


def test_stacking_recovers_true_weights():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=(20_000, 3))
    labels = rng.random(20_000) < expit(log_odds @ [2, 0.5, 0] - 1)
    weights = fit_stacking_weights(log_odds, labels, np.ones(3), fit_intercept=True)
    assert weights == pytest.approx([2, 0.5, 0, -1], abs=0.08)
    assert fit_stacking_weights(log_odds, labels, np.ones(3), fit_intercept=False)[-1] == 0


def test_assigned_strata_are_all_calibrated():
    rng = np.random.default_rng(0)
    columns = [name for name, dtype in COLUMN_TYPES.items() if dtype == pl.Float32]
    shape = (50, len(columns))
    for _ in range(20):
        values = np.where(rng.random(shape) < 0.5, np.nan, rng.integers(90, size=shape))
        table = pl.DataFrame(values, columns, orient="row")
        features = Features(table, rng.integers(50, size=(2, 20)))
        feature_names = [name for name in (*columns, NETWORK) if rng.random() < 0.4]
        assigned_strata = {STRATA[index] for index in assign_strata(features, feature_names)}
        assert assigned_strata <= set(list_possible_strata(feature_names))


def test_masking_patterns_span_each_post_count_band():
    post_limits = []
    for min_posts in POST_COUNT_BANDS:
        patterns = Stratum(min_posts, True, True, 0, False).list_masking_patterns([])
        post_limits.append([pattern.post_limit for pattern in patterns])
    assert post_limits == [[0], [1, 4], [4, 16], [16, 64], [64, None]]
