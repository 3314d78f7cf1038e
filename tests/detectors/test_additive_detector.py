from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from botsift.detectors.additive.combination import MAX_CONTEXT_LOG_ODDS, combine_terms
from botsift.detectors.additive.inputs import FLAG_SIGNS, PROFILE_INPUTS
from botsift.detectors.base import LabelledAccounts
from botsift.detectors.general import TERM_COLUMNS, AdditiveDetector
from botsift.features.description import compute_description_features
from botsift.features.groups import FEATURE_GROUPS, POST_COLUMNS
from botsift.features.ratios import RATIOS
from botsift.features.table import Features

LABELS = np.arange(600) % 2
BOT_LOG_SHIFTS = {"statuses_count": 2, "favourites_count": -2}


def generate_accounts(labels, seed=0):
    """Return synthetic features. Bots post more and like less, and some declare it in the bio."""
    rng = np.random.default_rng(seed)
    declares_automation = rng.random(len(labels)) < 0.05 + 0.4 * labels
    bios = np.where(declares_automation, "automated tides", "walks and tea")
    profiles = pl.DataFrame({"id": np.arange(len(labels)).astype(str), "bio": bios})
    profiles = profiles.with_columns(name=pl.lit("Ann"), screen_name=pl.lit("ann"))
    texts = pl.concat(compute_description_features(profiles))
    return texts.with_columns(
        pl.Series(name, rng.lognormal(5 + BOT_LOG_SHIFTS.get(name, 0) * labels), pl.Float32)
        for name in AdditiveDetector({}, "cpu").columns
        if name not in texts
    ).with_columns(pl.col("^.*_(coincidence|overlap|fraction|share|spread|concentration)$") / 1e4)


def to_features(table):
    return Features(table, np.empty((2, 0), int))


def mask_columns(table, columns):
    return to_features(table).mask(columns).table


def fit_detector(table, labels, sources=None):
    detector = AdditiveDetector({"general": {"trees": 30}}, "cpu")
    sources = pl.Series(sources or [""] * len(labels))
    train = LabelledAccounts(np.arange(table.height), labels, sources)
    detector.fit(SimpleNamespace(features=to_features(table), train=train, seed=0))
    return detector


def predict(detector, table):
    return detector.log_odds(to_features(table), np.arange(table.height))


@pytest.mark.parametrize("train_size", [24, 600])
def test_ranks_unseen_accounts_independently_with_and_without_likes(train_size):
    detector = fit_detector(generate_accounts(LABELS[:train_size]), LABELS[:train_size])
    unseen = generate_accounts(LABELS, seed=1)
    assert roc_auc_score(LABELS, predict(detector, unseen)) > 0.9

    mixed = pl.concat([unseen[:300], mask_columns(unseen[300:], ["favourites_count"])])
    log_odds = predict(detector, mixed)
    assert roc_auc_score(LABELS[300:], log_odds[300:]) > 0.8
    rows = [0, 7, 599]
    assert [predict(detector, mixed[row])[0] for row in rows] == log_odds[rows].tolist()
    assert predict(detector, unseen.clear()).shape == (0,)


def test_log_odds_never_increase_with_likes_despite_inverted_labels():
    detector = fit_detector(generate_accounts(LABELS), 1 - LABELS)
    unseen = generate_accounts(LABELS, seed=1)
    with_more_likes = unseen.with_columns(pl.col("favourites_count") * 5)
    assert np.all(predict(detector, with_more_likes) <= predict(detector, unseen) + 1e-9)


def test_attributions_match_rescoring_with_masked_groups():
    # Without an age, masking a count does not change the timeline's weight.
    table = mask_columns(generate_accounts(LABELS), ["age_days"])
    detector = fit_detector(table, LABELS)
    expected = [
        predict(detector, table) - predict(detector, mask_columns(table, columns))
        for columns in FEATURE_GROUPS.values()
    ]
    rows = np.arange(table.height)
    attributions = detector.compute_attributions(to_features(table), rows, FEATURE_GROUPS)
    assert attributions == pytest.approx(np.column_stack(expected))


def test_account_without_features_has_near_zero_log_odds():
    table = generate_accounts(LABELS)
    assert abs(predict(fit_detector(table, LABELS), table.clear(1))[0]) < 0.5


def test_column_observed_in_one_class_has_no_effect():
    # Both classes come from the same distribution.
    humans, bots = (generate_accounts(np.zeros_like(LABELS), seed) for seed in (0, 1))
    humans, bots = (mask_columns(table, POST_COLUMNS) for table in (humans, bots))
    columns = [*FLAG_SIGNS, "age_days", "bio_tokens"]
    table = pl.concat([humans, mask_columns(bots, columns)])
    detector = fit_detector(table, np.repeat([0, 1], len(LABELS)))
    expected = predict(detector, mask_columns(humans, columns))
    assert predict(detector, humans) == pytest.approx(expected)


def test_large_source_does_not_outweigh_two_small_sources():
    small_labels, large_labels = LABELS[:400], np.tile(LABELS, 4)
    table = pl.concat([generate_accounts(small_labels), generate_accounts(1 - large_labels, 1)])
    sources = ["a"] * 200 + ["b"] * 200 + ["inverted"] * len(large_labels)
    detector = fit_detector(table, np.hstack([small_labels, large_labels]), sources)
    assert roc_auc_score(LABELS, predict(detector, generate_accounts(LABELS, seed=2))) > 0.8


def test_log_ratio_names_differ_from_plain_ratio_names():
    assert PROFILE_INPUTS.keys().isdisjoint(RATIOS)


def test_context_terms_respect_context_limit():
    rng = np.random.default_rng(0)
    terms = {name: rng.normal(0, 2, 5000) for name in TERM_COLUMNS}
    terms["declaration"] = terms["declaration"].clip(0)
    replaced = terms | {
        name: rng.normal(0, 9, 5000) for name in ("name", "bio", "details", "style")
    }
    is_above = combine_terms(terms) > MAX_CONTEXT_LOG_ODDS + 1e-9
    assert 0.1 < is_above.mean() < 0.9
    assert np.array_equal(combine_terms(replaced) > MAX_CONTEXT_LOG_ODDS + 1e-9, is_above)
    assert abs(combine_terms(replaced)).max() < np.log(0.98 / 0.02)
