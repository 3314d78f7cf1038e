import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import DEMO, run
from synthetic_source import FOREST_PARAMS, make_source

import botsift
from benchmarks.chat_server import build_completion, serve_chat_completions
from botsift.bundle.store import Bundle
from botsift.core.errors import BotsiftError
from botsift.text.llm.settings import RewriteConfig

TABLE_NAMES = ("accounts", "posts", "edges")


@pytest.fixture(scope="module")
def scores(bundle):
    return botsift.score(DEMO, bundle, false_positive_rate=0.05)


@pytest.fixture(scope="module")
def demo():
    return {name: pl.read_csv(DEMO / f"{name}.csv") for name in TABLE_NAMES}


def test_scoring_training_data_reproduces_test_predictions(project, scores):
    predictions = pl.read_parquet(project / "data/train/predictions.parquet")
    expected = predictions.filter(run=0, split="test")
    joined = expected.join(scores.accounts, on="id")
    assert joined.height == expected.height
    np.testing.assert_allclose(joined["bot_probability"], joined["probability"], atol=1e-5)


def test_summary_warns_of_synthetic_model_and_interval_covers_prevalence(scores, demo):
    assert "synthetic" in scores.summary[0]
    true_prevalence = (demo["accounts"]["label"] == "bot").mean()
    assert scores.bot_share.low < true_prevalence < scores.bot_share.high
    assert set(scores.accounts["verdict"]) == {"bot", "human", "unsure"}
    assert scores.accounts["reasons"].str.contains("points to").mean() > 0.9


def test_row_order_labels_and_unconnected_accounts_change_no_score(bundle, scores, demo):
    shuffled = {
        name: table.sample(fraction=1, shuffle=True, seed=0) for name, table in demo.items()
    }
    accounts = shuffled.pop("accounts").drop("label")
    unconnected = accounts.with_columns(pl.col("id") + "x", pl.col("followers_count") * 1000)
    rescored = botsift.score(
        pl.concat([accounts, unconnected]), bundle, **shuffled, false_positive_rate=0.05
    )
    joined = scores.accounts.join(rescored.accounts, on="id")
    np.testing.assert_allclose(
        joined["bot_probability"], joined["bot_probability_right"], atol=1e-5
    )


def test_pandas_frames_give_same_scores(bundle, scores):
    frames = {name: pd.read_csv(DEMO / f"{name}.csv") for name in TABLE_NAMES}
    rescored = botsift.score(frames.pop("accounts").set_index("id"), bundle, **frames)
    np.testing.assert_allclose(
        rescored.accounts["bot_probability"], scores.accounts["bot_probability"]
    )


def test_outliers_are_unsure_and_prevalence_is_withheld(bundle, demo):
    outliers = demo["accounts"].with_columns(pl.col("followers_count", "friends_count") * 10**5)
    scores = botsift.score(outliers, bundle)
    assert set(scores.accounts["verdict"]) == {"unsure"}
    assert scores.accounts["unfamiliar"].all()
    assert scores.bot_share is None
    assert any("withheld" in line for line in scores.summary)


def test_unsupported_platform_is_unsure(bundle, demo):
    scores = botsift.score(demo["accounts"].with_columns(platform=pl.lit("Bluesky")), bundle)
    assert (set(scores.accounts["verdict"]), scores.bot_share) == ({"unsure"}, None)


def test_drift_without_outliers_withholds_verdicts_and_prevalence(bundle, demo):
    scores = botsift.score(demo["accounts"].with_columns(pl.col("statuses_count") * 2), bundle)
    assert scores.accounts["unfamiliar"].mean() < 0.1
    assert (set(scores.accounts["verdict"]), scores.bot_share) == ({"unsure"}, None)
    assert any("statuses_count is unlike" in line for line in scores.summary)


@pytest.mark.parametrize(
    ("key", "value"), [("graph.nodes", "labelled"), ("embed.support_posts", 0)]
)
def test_scoring_treats_support_accounts_as_training_did(encoder, demo, key, value):
    accounts, posts, edges = (demo[name] for name in TABLE_NAMES)
    params = {
        "botrgcn.epochs": 3,
        "embed.model": str(encoder),
        "embed.precision": "fp32",
        "split.folds": 2,
        key: value,
    }
    fitted = botsift.fit(accounts, "botrgcn", posts=posts, edges=edges, params=params)
    labelled_accounts = accounts.drop_nulls("label")
    labelled_posts = posts.filter(pl.col("account_id").is_in(labelled_accounts["id"].implode()))
    training_accounts = labelled_accounts if key == "graph.nodes" else accounts

    scores = fitted.score(accounts, posts=posts, edges=edges).accounts
    expected = fitted.score(training_accounts, posts=labelled_posts, edges=edges).accounts
    np.testing.assert_allclose(
        scores.drop_nulls("label")["bot_probability"],
        expected.drop_nulls("label")["bot_probability"],
        atol=1e-5,
    )
    without_labels = fitted.score(accounts.drop("label"), posts=posts, edges=edges).accounts
    differences = (scores["bot_probability"] - without_labels["bot_probability"]).abs()
    assert differences.filter(scores["label"].is_null()).max() < 1e-5 < differences.max()


def test_redundant_features_still_give_reason_for_predicted_class():
    accounts = make_source(0, 400).with_columns(pl.col("^.*_count$") * 0 + 1000 * pl.col("label"))
    scores = botsift.fit(accounts, params=FOREST_PARAMS).score(accounts)
    reasons = scores.accounts.filter(label="bot")["reasons"]
    directions = reasons.str.extract(r"^[^;]*(?:count|follow|post)[^;]* points to (\w+)")
    assert directions.to_list() == ["bot"] * accounts["label"].sum()


@pytest.mark.parametrize(
    ("model_expression", "unused_modules"),
    [
        ("botsift.load()", {"torch", "sklearn", "scipy"}),
        ("botsift.fit(sys.argv[1], params={'forest.trees': 2})", {"torch"}),
    ],
)
def test_light_model_avoids_slow_imports(model_expression, unused_modules):
    script = f"import botsift, sys; {model_expression}.score(sys.argv[1]); print(*sys.modules)"
    imported_modules = set(run(sys.executable, "-c", script, DEMO).stdout.split())
    assert "polars" in imported_modules
    assert not imported_modules & unused_modules


def patch_manifest(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("name", "corrupt", "message"),
    [
        ("trees.txt", lambda content: content[:-500], r"trees\.txt is damaged"),
        (
            "esa_botrgcn.safetensors",
            lambda content: content[:-1] + b"\1",
            r"esa_botrgcn\.safetensors is damaged",
        ),
        ("bundle.json", lambda content: content[:50], r"bundle\.json.*damaged"),
        ("bundle.json", patch_manifest(known=[]), r"bundle\.json is damaged"),
        ("bundle.json", patch_manifest(format_version=99), "format_version 99"),
        ("bundle.json", patch_manifest(features_version=99), "features_version 99"),
    ],
)
def test_corrupt_or_newer_bundle_is_refused(bundle, tmp_path, name, corrupt, message):
    copy = shutil.copytree(bundle, tmp_path / "copy", copy_function=shutil.copyfile)
    (copy / name).write_bytes(corrupt((copy / name).read_bytes()))
    with pytest.raises(BotsiftError, match=message):
        botsift.score(DEMO, copy)


def test_rewrite_server_is_called_only_on_request(bundle, tmp_path, cold_cache):
    requests = []

    def handle_request(request, _):
        requests.append(request)
        return build_completion("awful")

    posts = pl.DataFrame({"account_id": ["1"], "text": ["so good 🔥"]})
    directory = tmp_path / "model"
    with serve_chat_completions(handle_request) as url:
        loaded = Bundle.load(bundle)
        rewrite = RewriteConfig(backend="openai", base_url=url)
        recipe = loaded.manifest.recipe.model_copy(update={"rewrite": rewrite})
        manifest = loaded.manifest.model_copy(update={"recipe": recipe})
        replace(loaded, manifest=manifest).save(directory)
        with pytest.raises(BotsiftError, match="--rewrite send"):
            botsift.score(posts, directory)
        skipped = botsift.score(posts, directory, rewrite="skip")
        assert not requests
        sent = botsift.score(posts, directory, rewrite="send")
        assert botsift.score(posts, directory).accounts.equals(sent.accounts)
    assert len(requests) == 1
    assert skipped.accounts["bot_probability"][0] != sent.accounts["bot_probability"][0]
    assert "not rewritten" in skipped.summary[-1]


@pytest.mark.parametrize("id_column", ["id", "user_id", "screen_name"])
@pytest.mark.parametrize("is_pandas", [False, True])
def test_scores_keep_row_order_of_frame(id_column, is_pandas):
    ids = [30, 4, 100, 2] if id_column != "screen_name" else ["zed", "Al", "mo", "bo"]
    frame = pl.DataFrame({id_column: ids, "followers_count": [1, 2, 3, 4], "statuses_count": 9})
    scores = botsift.score(frame.to_pandas() if is_pandas else frame)
    assert scores.accounts["id"].to_list() == list(map(str, ids))


def test_edge_type_selects_follows():
    accounts = pl.DataFrame({"id": ["1", "2", "3"], "followers_count": [1, 2, 3]})
    edges = pl.DataFrame(
        {"source": ["1", "1"], "target": ["2", "3"], "edge_type": ["follow", "mention"]}
    )
    assert botsift.read(accounts, edges=edges).edges.rows() == [("1", "2")]
