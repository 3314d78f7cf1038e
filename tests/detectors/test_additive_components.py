from dataclasses import astuple

import lightgbm
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from botsift.detectors.additive.bag_of_words import BagOfWordsModel
from botsift.detectors.additive.fitting import Targets
from botsift.detectors.additive.splines import SplineModel
from botsift.detectors.additive.trees import TreeModel

ACCOUNT_COUNT = 600


@pytest.fixture
def samples():
    """Three inputs, each a tenth missing. The label rises with input 0 and falls with input 1."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(ACCOUNT_COUNT, 3)).astype(np.float32)
    labels = (inputs[:, 0] - inputs[:, 1] + rng.normal(size=ACCOUNT_COUNT) > 0).astype(int)
    inputs[rng.random(inputs.shape) < 0.1] = np.nan
    return inputs, Targets(labels, np.ones(ACCOUNT_COUNT))


def test_tree_model_matches_lightgbm(samples):
    inputs, targets = samples
    inputs[targets.labels == 1, 2] = np.nan  # forces a split between missing and observed
    params = {"objective": "binary", "num_leaves": 4, "verbosity": -1}
    booster = lightgbm.train(params, lightgbm.Dataset(inputs, targets.labels), 30)
    model = TreeModel.from_dump(booster.dump_model(), min_leaf_size=1)
    assert model.predict(inputs) == pytest.approx(booster.predict(inputs, raw_score=True))


def test_tree_leaves_have_min_support_under_skewed_weights(samples):
    inputs, targets = samples
    skewed_targets = Targets(targets.labels, np.where(np.arange(ACCOUNT_COUNT) < 12, 40.0, 0.2))
    model = TreeModel.fit(inputs, [0, 0, 0], skewed_targets, tree_count=100, seed=0)
    assert len(model.leaf_values)
    for tree_arrays in zip(*astuple(model), strict=True):
        single_tree = TreeModel(*(array[None] for array in tree_arrays))
        _, leaf_sizes = np.unique(single_tree.predict(inputs), return_counts=True)
        assert leaf_sizes.min() >= 20


def test_splines_are_monotone_centred_and_constant_in_tails(samples):
    inputs, targets = samples
    model = SplineModel.fit(inputs, [1, 1, 0], targets, penalty=0.001)
    assert np.all(np.diff(model.heights[0]) >= 0)
    assert np.ptp(model.heights[0]) > 2
    assert np.ptp(model.heights[1]) == 0  # the constraint forbids its true, negative slope
    assert (inputs <= model.knots[:, 0]).sum(axis=0).min() >= 20
    assert (inputs >= model.knots[:, -1]).sum(axis=0).min() >= 20
    assert model.predict(inputs).mean() == pytest.approx(0, abs=1e-5)
    assert model.predict(np.full((1, 3), np.nan, np.float32)) == 0


def test_bag_of_words_matches_scikit_learn_on_supported_words():
    labels = np.arange(400) % 2
    word_rates = 0.2 + 0.3 * np.outer(labels, [1, 0, 1, 0])
    has_word = np.random.default_rng(0).random((400, 4)) < word_rates
    has_word[:, 3] = np.isin(np.arange(400), range(1, 39, 2))  # 19 bots: below the minimum support
    words = pl.Series([np.flatnonzero(row).tolist() for row in has_word], dtype=pl.List(pl.UInt16))
    keyword_counts = has_word[:, 3:].astype(np.float32)

    model = BagOfWordsModel.fit(words, keyword_counts, [1], Targets(labels, np.ones(400)), 0)

    design = (has_word / has_word.sum(axis=1, keepdims=True).clip(1) ** 0.5)[:, :3]
    expected_weights = LogisticRegression(tol=1e-8).fit(design, labels).coef_[0]
    assert (model.buckets.tolist(), model.keyword_weights.tolist()) == ([0, 1, 2], [0])
    assert model.predict(words, keyword_counts) == pytest.approx(
        design @ expected_weights, abs=0.02
    )
