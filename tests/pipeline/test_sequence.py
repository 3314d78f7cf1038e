"""`fit` and the dry run behave like the stages, since they run the same steps."""

import json

import polars as pl
import pytest
from conftest import DEMO, QUICK
from imports import ROOT

import botsift
from botsift.core.settings import read_yaml
from botsift.pipeline.dry_run import describe_pending_rewrites

FOREST_PARAMS = {"forest.trees": 5, "split.folds": 2}


def build_params(**blocks):
    params = read_yaml(ROOT / "params.yaml")
    params["data"] |= {"path": str(DEMO), "labels": str(ROOT / "data/no-labels.csv")}
    params["rewrite"]["backend"] = "openai"
    return params | {name: params[name] | values for name, values in blocks.items()}


def test_fit_equals_train_stage(project, encoder):
    unused_blocks = ("forest.", "botrgcn.")
    params = {key: value for key, value in QUICK.items() if not key.startswith(unused_blocks)}
    model = botsift.fit(DEMO, "ensemble", params=params | {"embed.model": str(encoder)})
    expected = json.loads((project / "metrics/record.json").read_bytes())["tested"]
    for name, metrics in model.bundle.manifest.tested.items():
        assert metrics == pytest.approx(expected[name], abs=0.01)


@pytest.mark.parametrize("route", ["params", "file", "frame", "pandas", "dataset"])
def test_fit_uses_labels_from_any_source(tmp_path, route):
    accounts = pl.read_csv(DEMO / "accounts.csv")
    labels = accounts.select("id", label=pl.int_range(pl.len()) % 2).head(60)
    labels.write_csv(path := tmp_path / "labels.csv")
    data = accounts.drop("label")
    arguments = {
        "params": {"params": FOREST_PARAMS | {"data.labels": str(path)}},
        "file": {"labels": path},
        "frame": {"labels": labels},
        "pandas": {"labels": labels.to_pandas()},
        "dataset": {"labels": labels, "data": botsift.read(data)},
    }
    model = botsift.fit(**{"data": data, "params": FOREST_PARAMS} | arguments[route])
    assert (model.bundle.manifest.data.bots, model.bundle.manifest.data.humans) == (30, 30)


@pytest.mark.parametrize("key", ["data.path", "model.name", "device"])
def test_fit_rejects_params_duplicating_arguments(key):
    with pytest.raises(botsift.BotsiftError, match=f"cannot set {key}"):
        botsift.fit(DEMO, params={key: "forest"})


def test_dry_run_counts_pending_posts(cold_cache):
    assert "posts to send" in describe_pending_rewrites(build_params())


def test_dry_run_rejects_raw_emoji_mode():
    with pytest.raises(botsift.BotsiftError, match=r"needs emoji\.mode=text"):
        describe_pending_rewrites(build_params(emoji={"mode": "raw"}))


def test_dry_run_sends_nothing_for_forest(cold_cache):
    assert "sends nothing" in describe_pending_rewrites(build_params(model={"name": "forest"}))
