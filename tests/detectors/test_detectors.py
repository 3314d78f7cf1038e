"""The detector contract, checked for every detector, and each one's specific behaviour."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from demo_task import build_demo_task, create_small_detector
from sklearn.metrics import roc_auc_score

from botsift.core.errors import BotsiftError
from botsift.core.settings import Settings
from botsift.detectors.base import Detector
from botsift.detectors.registry import DETECTORS, make_detector
from botsift.detectors.specialists import SpecialistsDetector
from botsift.features.groups import FEATURE_GROUPS, POST_COLUMNS
from botsift.features.table import NETWORK, Features
from botsift.training.trainer import select_feature_names

ACCOUNT_GROUPS = {name: columns for name, columns in FEATURE_GROUPS.items() if name != NETWORK}


@pytest.fixture
def task():
    return build_demo_task()


def fit_detector(name, task):
    detector = create_small_detector(name)
    detector.fit(task)
    return detector


@cache
def get_fitted_detector(name):
    return fit_detector(name, build_demo_task())


def predict_validation(detector, task):
    return detector.log_odds(task.features, task.validation.rows)


# The demo's timelines are too short for dna_lcs.
@pytest.mark.parametrize("name", [name for name in DETECTORS if name != "dna_lcs"])
def test_detector_separates_validation_classes(task, name):
    log_odds = predict_validation(get_fitted_detector(name), task)
    member_sum = log_odds.reshape(len(log_odds), -1).sum(axis=1)
    assert roc_auc_score(task.validation.labels, member_sum) > 0.7


@pytest.mark.parametrize("name", DETECTORS)
def test_fit_is_deterministic(task, name):
    expected = predict_validation(get_fitted_detector(name), task)
    assert np.array_equal(predict_validation(fit_detector(name, task), task), expected)


@pytest.mark.parametrize("name", DETECTORS)
def test_save_and_load_preserve_log_odds(task, name, tmp_path):
    detector = get_fitted_detector(name)
    directory = tmp_path / "modèle"  # LightGBM cannot open a non-ASCII path on Windows
    directory.mkdir()
    detector.save(directory)
    loaded = make_detector(name, detector.get_params(), "cpu")
    loaded.load(directory)
    assert np.array_equal(predict_validation(loaded, task), predict_validation(detector, task))


@pytest.mark.parametrize("name", DETECTORS)
def test_log_odds_depend_only_on_accounts_within_hops(task, name):
    detector = get_fitted_detector(name)
    subgraph, rows = task.features.extract_subgraph(task.validation.rows[:3], detector.hops)
    expected = predict_validation(detector, task)[:3]
    np.testing.assert_allclose(detector.log_odds(subgraph, rows), expected, atol=1e-4)


@pytest.mark.parametrize("name", DETECTORS)
def test_attributions_match_rescoring_with_null_columns(task, name):
    detector = get_fitted_detector(name)
    features = task.features.take(task.validation.rows)
    if name == "general":  # its attributions omit the change of weights that a full profile causes
        features = features.mask(["age_days"])
    rows, table = np.arange(len(features)), features.table
    log_odds = detector.log_odds(features, rows)
    differences = []
    for columns in ACCOUNT_GROUPS.values():
        with_nulls = table.with_columns(table[column].clear(table.height) for column in columns)
        differences.append(log_odds - detector.log_odds(replace(features, table=with_nulls), rows))
    expected = np.stack(differences, axis=1)

    attributions = detector.compute_attributions(features, rows, ACCOUNT_GROUPS)

    assert attributions.shape == expected.shape
    if detector.curves:  # a network's attributions are first-order approximations
        assert np.corrcoef(attributions.ravel(), expected.ravel())[0, 1] > 0.8
    else:
        np.testing.assert_allclose(attributions, expected, atol=1e-4)
    if name == "ensemble":  # its last two members are exact
        np.testing.assert_allclose(attributions[..., 2:], expected[..., 2:], atol=1e-4)


class ProductDetector(Detector[Settings]):
    """log-odds = a * b + 3 * c, where a missing value counts as 1."""

    block = "product"
    settings_class = Settings
    columns = ("a", "b", "c")
    fit = save = load = None

    def log_odds(self, features, rows):
        a, b, c = np.nan_to_num(features.matrix(self.columns)[rows], nan=1).T
        return a * b + 3 * c


def test_default_attributions_match_manual_calculation():
    table = pl.DataFrame({"a": [2.0, 4.0], "b": [5.0, None], "c": [0.0, 2.0], "d": [7.0, 7.0]})
    features = Features(table, np.empty((2, 0), np.int64))
    groups = {"a": ["a"], "b and c": ["b", "c"], "unread": ["d"]}
    attributions = ProductDetector({}, "cpu").compute_attributions(features, np.arange(2), groups)
    assert attributions.tolist() == [[10 - 5, 10 - 5, 0], [10 - 7, 10 - 7, 0]]


def test_feature_selection_reports_missing_edges_and_features(task, caplog):
    splits = task.features.table.select("id", split=pl.lit("train"))[task.train.rows]
    without_edges = task.features.mask([NETWORK])
    feature_names = select_feature_names(create_small_detector("botrgcn"), without_edges, splits)
    assert NETWORK not in feature_names
    assert "no training account has an edge" in caplog.text
    with pytest.raises(BotsiftError, match="none of the features that dna_lcs reads"):
        select_feature_names(create_small_detector("dna_lcs"), task.features.mask(["dna"]), splits)


def test_dna_lcs_detects_shared_substring(task):
    rng = np.random.default_rng(0)
    shared_suffix = "".join(rng.choice([*"ACT"], 40))
    sequences = ["".join(rng.choice([*"ACT"], 60)) for _ in range(len(task.features))]
    for accounts in (task.train, task.validation):
        for row in accounts.rows[accounts.labels == 1]:
            sequences[row] = sequences[row][:10] + shared_suffix
    table = task.features.table.with_columns(dna=pl.Series(sequences))
    task = replace(task, features=replace(task.features, table=table))
    log_odds = predict_validation(fit_detector("dna_lcs", task), task)
    assert np.array_equal(log_odds > 0, task.validation.labels)


def test_ensemble_ignores_missingness_correlated_with_label(task):
    columns = [*FEATURE_GROUPS["likes"], *FEATURE_GROUPS["bio"], *POST_COLUMNS]
    bot_rows = np.hstack([part.rows[part.labels == 1] for part in (task.train, task.validation)])
    masked_ids = task.features.table["id"][np.hstack([bot_rows[::4], bot_rows[1::2]])].implode()
    table = task.features.table.with_columns(
        pl.when(~pl.col("id").is_in(masked_ids)).then(pl.col(columns))
    )
    ensemble = fit_detector("ensemble", replace(task, features=replace(task.features, table=table)))

    def predict_humans(features):
        human_rows = task.validation.rows[task.validation.labels == 0]
        return ensemble.log_odds(features, human_rows) @ list(ensemble.member_weights.values())

    assert predict_humans(task.features.mask([*columns, NETWORK])).mean() < -0.5
    assert predict_humans(task.features.mask_except([])) == pytest.approx(0, abs=0.9)


def test_ensemble_configures_network_members_from_params():
    params = {"ensemble": {"patience": 7, "epoch_size": 64}, "esa_botrgcn": {"counts": "linear"}}
    ensemble = make_detector("ensemble", params, "cpu")
    assert ensemble.get_params()["ensemble"] == {"patience": 7, "epoch_size": 64}
    assert params["esa_botrgcn"] == {"counts": "linear"}
    for member in ensemble.network_members:
        assert (member.early_stopping_rounds, member.epoch_size) == (7, 64)
        assert member.settings.counts == "log"


def test_forest_distinguishes_missing_from_zero(task):
    forest, rows = get_fitted_detector("forest"), task.validation.rows
    zero_likes = task.features.table.with_columns(favourites_count=0.0)
    observed = forest.log_odds(task.features, rows)
    with_missing = forest.log_odds(task.features.mask(["favourites_count"]), rows)
    with_zero = forest.log_odds(replace(task.features, table=zero_likes), rows)
    assert abs((with_missing - observed).mean()) < (with_zero - observed).mean() / 2


def test_specialists_fit_one_model_per_source(task):
    sources = pl.Series(np.resize(["a", "b", "b"], len(task.train.rows)))
    specialists = SpecialistsDetector({}, "cpu")
    specialists.fit(replace(task, train=replace(task.train, sources=sources)))
    assert len(specialists.boosters) == 2
