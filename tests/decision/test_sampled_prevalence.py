"""Prevalence estimates from a labelled sample, against the truth of synthetic collections."""

from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from botsift.decision.sampled_prevalence import LabelledSample
from botsift.labelling.labels import Labels
from botsift.labelling.sampling import draw_sample
from botsift.pipeline.scoring import to_labelled_sample

ACCOUNT_COUNT = 2000
IDS = pl.Series(np.arange(ACCOUNT_COUNT)).cast(pl.String)
ONES = np.ones(ACCOUNT_COUNT)
UNINFORMATIVE = np.full(ACCOUNT_COUNT, 0.5)
POST_COUNTS = np.ceil(np.random.default_rng(0).pareto(1.1, ACCOUNT_COUNT))
TRUE_LABELS = (np.arange(ACCOUNT_COUNT) % 5 < 2).astype(float)


def label_sample(labels, seed, size=100, post_counts=ONES):
    sample = draw_sample(IDS, pl.Series(post_counts), seed).head(size)
    answers = sample.select("row", label=labels[sample["row"]])
    return to_labelled_sample(Labels(answers, sample, 0, pl.Series(post_counts)))


def get_width(prevalence):
    return prevalence.high - prevalence.low


def test_inclusion_probabilities_give_unbiased_totals_and_include_most_active_account():
    samples = [label_sample(ONES, seed, 50, POST_COUNTS) for seed in range(100)]
    for sizes in (ONES, POST_COUNTS):
        totals = [(sizes[sample.rows] / sample.inclusion_probabilities).sum() for sample in samples]
        assert np.mean(totals) == pytest.approx(sizes.sum(), rel=0.04)
    assert all(POST_COUNTS.argmax() in sample.rows for sample in samples)


@pytest.mark.parametrize("bot_count", [0, 3, 40])
def test_constant_model_gives_binomial_mid_p_interval(bot_count):
    labels = np.full(10**5, np.nan)
    labels[:100] = np.arange(100) < bot_count
    sample = LabelledSample(labels, np.arange(100), np.full(100, 1e-3))
    prevalence = sample.estimate_prevalence(np.full(10**5, 0.3), np.ones(10**5))

    def find_mid_p_limit(tail):
        return brentq(lambda p: binom.cdf([bot_count - 1, bot_count], 100, p).mean() - tail, 0, 1)

    expected = (find_mid_p_limit(0.975) if bot_count else 0, find_mid_p_limit(0.025))
    assert prevalence.estimate == pytest.approx(bot_count / 100)
    assert (prevalence.low, prevalence.high) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("model_error", ["inverted", "misses rare bots"])
def test_intervals_cover_with_wrong_model(model_error):
    uniform = np.random.default_rng(1).random(ACCOUNT_COUNT)
    if model_error == "inverted":
        is_bot, probabilities = uniform < 0.3 + 0.4 * (POST_COUNTS > 5), uniform
    else:
        is_bot, probabilities = uniform < 0.02, np.full(ACCOUNT_COUNT, 0.001)
    samples = [label_sample(is_bot.astype(float), seed, 60, POST_COUNTS) for seed in range(50)]
    for sizes in (ONES, POST_COUNTS):
        results = [sample.estimate_prevalence(probabilities, sizes) for sample in samples]
        expected = np.average(is_bot, weights=sizes)
        assert np.mean([result.low <= expected <= result.high for result in results]) >= 0.9
        assert np.mean([result.estimate for result in results]) == pytest.approx(expected, abs=0.03)


def test_accurate_model_narrows_interval_and_suggested_labels_halve_width():
    sample = label_sample(TRUE_LABELS, 0)
    baseline = sample.estimate_prevalence(UNINFORMATIVE, ONES)
    with_model = sample.estimate_prevalence(0.1 + 0.8 * TRUE_LABELS, ONES)
    assert get_width(with_model) < get_width(baseline) / 2
    larger_sample = label_sample(TRUE_LABELS, 0, 100 + sample.count_labels_to_halve(baseline, ONES))
    halved = larger_sample.estimate_prevalence(UNINFORMATIVE, ONES)
    assert get_width(halved) == pytest.approx(get_width(baseline) / 2, rel=0.1)


def test_cannot_tell_counts_as_either_class():
    is_undecided = np.arange(ACCOUNT_COUNT) % 5 == 0  # half of the bots
    sample = label_sample(np.where(is_undecided, np.nan, TRUE_LABELS), 0, 400)
    prevalence = sample.estimate_prevalence(ONES / 100, ONES)
    assert 0.1 < prevalence.low < 0.2 < 0.4 < prevalence.high < 0.5
    assert sample.count_labels_to_halve(prevalence, ONES) is None


@pytest.mark.parametrize(
    ("labels", "size"),
    [
        pytest.param(ONES * np.nan, 10, id="all cannot tell"),
        pytest.param(TRUE_LABELS, 10, id="ten labels"),
        pytest.param(np.where(TRUE_LABELS, 1, np.nan), 100, id="only bots"),
        pytest.param(np.where(np.arange(ACCOUNT_COUNT) % 5, 0, np.nan), 100, id="only humans"),
    ],
)
def test_uninformative_labels_give_no_estimate(labels, size):
    assert label_sample(labels, 0, size).estimate_prevalence(UNINFORMATIVE, ONES) is None


def test_random_model_does_not_widen_interval():
    sample = label_sample(TRUE_LABELS, 0)
    baseline = sample.estimate_prevalence(UNINFORMATIVE, ONES)
    probabilities = np.random.default_rng(0).random(ACCOUNT_COUNT).round()
    assert get_width(sample.estimate_prevalence(probabilities, ONES)) < 1.05 * get_width(baseline)


def test_labels_outside_sample_only_bound_estimate():
    sample = label_sample(TRUE_LABELS, 0)
    baseline = sample.estimate_prevalence(UNINFORMATIVE, ONES)
    sample.labels[np.flatnonzero(TRUE_LABELS)[:300]] = 1
    assert sample.estimate_prevalence(UNINFORMATIVE, ONES) == baseline
    sample.labels[TRUE_LABELS == 1] = 1
    assert sample.estimate_prevalence(UNINFORMATIVE, ONES).low == pytest.approx(0.4)

    unsampled = LabelledSample(sample.labels, sample.rows[:0], sample.inclusion_probabilities[:0])
    assert unsampled.estimate_prevalence(UNINFORMATIVE, ONES) is None
    unsampled.labels[:] = TRUE_LABELS
    for census in (unsampled, label_sample(TRUE_LABELS, 0, ACCOUNT_COUNT)):
        assert astuple(census.estimate_prevalence(UNINFORMATIVE, ONES)) == pytest.approx([0.4] * 3)
