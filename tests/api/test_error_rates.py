"""The error rates that scoring states, on synthetic sources with known labels."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from conftest import QUICK
from synthetic_source import FOREST_PARAMS, make_source

import botsift
from botsift.decision.calibration import fit_stratum_weights
from botsift.detectors.registry import make_detector


@pytest.fixture(scope="module")
def model():
    return botsift.fit(make_source(0, 4000), params=FOREST_PARAMS)


@pytest.mark.parametrize("prevalence", [0.05, 0.4, 0.9])
def test_in_distribution_input_keeps_error_rates_at_any_prevalence(model, prevalence):
    accounts = make_source(1, 3000, prevalence)
    metrics = model.evaluate(accounts)
    assert metrics["false_positive_rate"] <= 0.02
    assert metrics["bots_called_human"] <= 0.1
    assert metrics["bots_found"] > 0.5
    assert metrics["bot_share"]["low"] <= accounts["label"].mean() <= metrics["bot_share"]["high"]


@pytest.mark.parametrize(
    ("accounts", "expected_cause"),
    [
        (make_source(1, inverted=True, scale=2), "unlike any mix"),
        (make_source(1, inverted=True).drop("statuses_count"), "most accounts lack statuses_count"),
        (make_source(1, 20), "under 50 accounts are too few to compare"),
        (make_source(1).with_columns(platform=pl.lit("bluesky")), "no labels from"),
    ],
)
def test_drifted_input_gets_ranking_and_advice_only(model, accounts, expected_cause):
    scores = model.score(accounts)
    assert (set(scores.accounts["verdict"]), scores.bot_share) == ({"unsure"}, None)
    summary = " ".join(scores.summary)
    assert expected_cause in summary
    assert "botsift label" in summary
    assert f"{accounts['label'].mean():.0%} of them bots" in summary


def test_labels_lift_unknown_error_rate_and_outlier_guards(model):
    accounts = make_source(1, inverted=True, scale=1000)
    before = model.score(accounts.drop("label")).accounts
    assert set(before["verdict"]) == {"unsure"}
    labels = accounts.select("id", "label").head(100)
    after = model.score(accounts.drop("label"), labels=labels).accounts.drop("label")
    outliers = after.filter("unfamiliar").join(accounts[100:], on="id")
    assert (outliers.filter(label=1)["verdict"] == "bot").mean() > 0.3
    assert (outliers.filter(label=0)["verdict"] == "bot").mean() < 0.03


def test_single_label_from_other_platform_keeps_platform_guard():
    bluesky_accounts = make_source(2, 2).with_columns(
        platform=pl.lit("bluesky"), label=pl.Series([None, 1])
    )
    accounts = pl.concat([make_source(0, 300), bluesky_accounts], how="diagonal")
    fitted = botsift.fit(accounts, params=FOREST_PARAMS)
    scores = fitted.score(make_source(1).with_columns(platform=pl.lit("bluesky")))
    assert set(scores.accounts["verdict"]) == {"unsure"}


def test_small_training_set_calibrates_on_all_labels():
    fitted = botsift.fit(make_source(0, 300, 0.1), params=FOREST_PARAMS)
    test_metrics = fitted.bundle.manifest.tested["test accounts"]
    assert test_metrics["bots"] + test_metrics["humans"] == 300
    metrics = fitted.evaluate(make_source(1, 3000, 0.1))
    assert metrics["bots_found"] > 0.5
    assert metrics["false_positive_rate"] < 0.03


@pytest.mark.parametrize("name", ["forest", "general", "ensemble"])
def test_training_succeeds_with_two_bots_in_forty_labels(name, encoder):
    class_size = pl.when(label=1).then(2).otherwise(38)
    accounts = make_source(0, 200).filter(pl.int_range(pl.len()).over("label") < class_size)
    params = {}
    if name == "ensemble":
        unused_blocks = ("botrgcn.", "forest.")
        params = {key: value for key, value in QUICK.items() if not key.startswith(unused_blocks)}
    params |= {"embed.model": str(encoder), "train.runs": 1}
    fitted = botsift.fit(accounts, name, params=params)
    assert fitted.bundle.manifest.tested["test accounts"]["roc_auc_low"] < 0.8
    assert fitted.evaluate(make_source(1, 500))["false_positive_rate"] < 0.03


def test_error_rates_of_held_out_sources_apply_to_unseen_source(tmp_path):
    names = [f"synthetic{seed}" for seed in range(5)]
    for seed, scale in enumerate((0.7, 0.85, 1, 1.2, 1.4)):
        (tmp_path / names[seed]).mkdir()
        make_source(seed, 800, scale=scale).write_csv(tmp_path / names[seed] / "accounts.csv")
    fitted = botsift.fit(tmp_path, params=FOREST_PARAMS | {"split.scheme": "source"})
    assert list(fitted.bundle.manifest.tested) == names

    accounts = make_source(9).with_columns(pl.col("statuses_count") * 2)
    metrics = fitted.evaluate(accounts)
    assert metrics["difference"]
    assert metrics["false_positive_rate"] < 0.02
    assert metrics["bots_found"] > 0.5
    assert metrics["bot_share"]["low"] <= accounts["label"].mean() <= metrics["bot_share"]["high"]
    assert "worst source" in " ".join(fitted.score(accounts).summary)


def test_split_scheme_does_not_change_stacking_weights(trainer, splits):
    params = {name: {"epochs": 1, "channels": 6} for name in ("esa_botrgcn", "resgat_film")}
    params["trees"] = {"trees": 5}
    feature_names = ["followers_count", "favourites_count"]
    ensemble_trainer = replace(
        trainer,
        create_detector=lambda: make_detector("ensemble", params, "cpu"),
        feature_names=feature_names,
    )
    weights = {}
    for scheme in ("random", "source"):
        fit = next(ensemble_trainer.iter_fits(splits.with_columns(scheme=pl.lit(scheme))))
        weights[scheme] = fit_stratum_weights(fit.detector, fit.calibration, feature_names)
    np.testing.assert_array_equal(weights["random"], weights["source"])


def test_truncated_timelines_keep_false_positive_rate():
    """Only a short timeline marks a bot here, as padded digital DNA does in Cresci-2015."""
    accounts = make_source(0, 2400).select(
        "id", "label", followers_count=pl.int_range(pl.len()) % 50
    )
    post_count = pl.when(label=1).then(6).otherwise(40)
    posts = accounts.select(account_id="id", position=pl.int_ranges(post_count)).explode("position")
    posts = posts.with_columns(text=pl.format("post {}", "position"))
    params = {
        "resgat_film.description": False,
        "resgat_film.text": False,
        "resgat_film.configuration": False,
        "resgat_film.epochs": 25,
        "resgat_film.channels": 12,
        "resgat_film.learning_rate": 0.02,
        "resgat_film.dna_length": 40,
        "split.ratios": [0.6, 0.3, 0.1],
    }
    is_training = pl.col("account_id").is_in(accounts[:2000]["id"].implode())
    training_posts = posts.filter(is_training).drop("position")
    fitted = botsift.fit(accounts[:2000], "resgat_film", posts=training_posts, params=params)
    for post_limit in (1, 2, 4, 10, 40):
        truncated = posts.filter(~is_training, pl.col("position") < post_limit).drop("position")
        humans = fitted.score(accounts[2000:], posts=truncated).accounts.filter(label="human")
        assert (humans["verdict"] == "bot").mean() <= 0.02
        assert (humans["bot_probability"].mean() > 0.5) == (post_limit < 40)
