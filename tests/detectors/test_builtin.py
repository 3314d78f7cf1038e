import json
import sys

import polars as pl
import pytest
from conftest import DEMO, run
from safetensors.numpy import load_file

import botsift
from botsift.bundle.store import BUILT_IN, CARD, MANIFEST
from botsift.cli.project.builtin import render_credits
from botsift.core.errors import BotsiftError

SLOW_IMPORTS = {"torch", "transformers", "lightgbm", "scipy", "sklearn", "matplotlib", "dvc"}


def test_builtin_bundle_is_small_numeric_and_credits_sources():
    paths = list(BUILT_IN.iterdir())
    assert sum(path.stat().st_size for path in paths) < 2e6
    sources = list(json.loads((BUILT_IN / MANIFEST).read_bytes())["data"]["sources"])
    for path in paths:
        if path.suffix == ".parquet":
            strings = pl.read_parquet(path).select(~pl.selectors.numeric() - pl.selectors.boolean())
            assert set(strings.unpivot()["value"]) <= {"", *sources}
        elif path.name not in (MANIFEST, CARD):
            assert {array.dtype.kind for array in load_file(path).values()} <= {"b", "i", "f"}
    assert (BUILT_IN / CARD).read_text(encoding="utf-8").endswith(render_credits(sources))


def test_credits_link_known_sources_and_reject_unknown_sources():
    assert "| fox8-23 | Yang and Menczer | https://zenodo.org/" in render_credits(["fox8-23"])
    assert "| gilani-2017 | Gilani et al. | https://botometer." in render_credits(["gilani-2017"])
    with pytest.raises(BotsiftError, match="Add mine to CREDITS"):
        render_credits(["gilani-2017", "mine"])


def test_builtin_model_ranks_all_platforms_and_abstains_on_unsupported_platform():
    profiles = pl.DataFrame(
        {
            "screen_name": ["tidebot", "annlee"],
            "bio": ["Automated tide tables, every hour", "Teacher and mum. Views my own"],
            "followers_count": [300, 300],
            "friends_count": [1, 280],
            "statuses_count": [40_000, 900],
        }
    )
    platforms = pl.DataFrame({"platform": ["twitter", "mastodon", "bluesky"]})
    accounts = platforms.join(profiles, how="cross").with_columns(
        id=pl.format("{} {}", "platform", "screen_name")
    )
    scores = botsift.score(accounts).accounts
    assert scores.filter(verdict="bot")["id"].to_list() == ["twitter tidebot", "mastodon tidebot"]
    assert (scores["bot_probability"] > 0.5).to_list() == [True, False] * 3


def test_builtin_scoring_avoids_slow_imports(tmp_path):
    arguments = ["score", DEMO, "-o", tmp_path / "scores.csv"]
    process = run(sys.executable, "-X", "importtime", "-m", "botsift", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & SLOW_IMPORTS
