"""The built-in model's verdicts and reasons on synthetic accounts."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

import botsift
from botsift.decision.facts import FACT_COLUMNS, Fact
from botsift.decision.platforms import is_valid_on_other_platforms
from botsift.report.facts import FACT_PHRASES

SURNAMES = ["Charlet", "Rabot", "Lambot", "Bot", "DeBot", "Feed", "News", "田中", "Работ", "로봇"]
BIOS = [
    "Teacher and mum. Views my own",
    "ロボットアニメと自動車が好きです",
    "로봇 공학을 공부하는 학생",
    "我喜欢机器人和自动化",
    "Coso botones; aquí hablo del botón",
    "Работаю в суботу",
    "Unofficial parody, not affiliated. Daily crypto news",
    None,
]
PROFILE_DATES = {"created_at": datetime(2020, 5, 1), "collected_at": datetime(2024, 3, 1)}


def generate_timelines():
    """Return the posts of `tides`, which follows a template and a schedule, and of `walker`."""
    rng, start = np.random.default_rng(0), datetime(2024, 1, 1)
    rows = []
    for index, seconds in enumerate(rng.lognormal(9, 2, 40).cumsum().tolist()):
        created_at = start + timedelta(hours=index, seconds=2)
        rows.append(("tides", created_at, f"High tide at {index}:10, height {index % 5} m."))
        letters = rng.choice(list("abcdefghijklmnop     ,?"), int(rng.lognormal(4, 0.9)) + 2)
        rows.append(("walker", start + timedelta(seconds=int(seconds)), "".join(letters)))
    return pl.DataFrame(rows, ["account_id", "created_at", "text"], orient="row")


def test_bot_verdict_is_invariant_to_ordinary_names_and_bios():
    rng = np.random.default_rng(0)
    counts = ["followers_count", "friends_count", "statuses_count", "favourites_count"]
    profiles = pl.DataFrame(rng.lognormal(5, 3, (80, 4)).astype(int), counts, orient="row")
    texts = pl.DataFrame({"surname": SURNAMES}).join(pl.DataFrame({"bio": BIOS}), how="cross")
    accounts = profiles.join(texts, how="cross", maintain_order="left").with_columns(
        id=pl.int_range(pl.len()).cast(pl.String).str.zfill(5),
        name="Marie " + pl.col("surname"),
        screen_name="marie_" + pl.col("surname"),
        platform=pl.lit("twitter"),
        **PROFILE_DATES,
    )
    verdicts = botsift.score(accounts.drop("surname")).accounts["verdict"]
    is_bot = (verdicts == "bot").to_numpy().reshape(profiles.height, texts.height)
    assert 0 < is_bot.mean() < 0.5
    assert (is_bot == is_bot[:, :1]).all()


def test_declaration_alone_makes_no_bot_and_flag_is_counted_apart():
    account = {
        "id": "1",
        "name": "Weather Bot",
        "bio": "Automated bot, posts every hour",
        "platform": "twitter",
        "self_declared": True,
        "followers_count": 300,
        "friends_count": 280,
        "statuses_count": 900,
        "favourites_count": 2500,
    }
    scores = botsift.score(pl.DataFrame([account | PROFILE_DATES]))
    assert scores.accounts["verdict"].item() != "bot"
    assert "its bio says 'bot', which points to bot" in scores.accounts["reasons"].item()
    assert any(line.startswith("Declared as bots by their own flag: 1.") for line in scores.summary)


def test_timeline_gives_verdict_and_facts_on_platform_without_labels():
    accounts = pl.DataFrame({"id": ["tides", "walker", "silent"], "platform": "telegram"})
    scores = botsift.score(accounts, posts=generate_timelines())
    assert scores.accounts.filter(verdict="bot")["id"].to_list() == ["tides"]
    assert "too little data" in scores.accounts.filter(id="silent")["why_unsure"].item()
    (line,) = (line for line in scores.summary if line.startswith("tides: bot"))
    assert "100% of its posts fall in the same second of a minute" in line
    assert "100% of its recent posts begin alike" in line
    assert scores.accounts["bot_probability"].max() < 0.98


def test_counts_alone_make_no_bot_on_platform_without_labels():
    counts = {"followers_count": 300, "friends_count": 1, "statuses_count": 900_000}
    accounts = pl.DataFrame([{"id": "walker", "bio": "Automated bot", **counts, **PROFILE_DATES}])
    posts = generate_timelines().filter(account_id="walker")
    verdicts = [
        botsift.score(accounts.with_columns(platform=pl.lit(name)), posts=posts).accounts["verdict"]
        for name in ("twitter", "telegram")
    ]
    assert pl.concat(verdicts).to_list() == ["bot", "unsure"]


def test_other_platforms_need_three_held_out_platforms_within_bounds():
    assert is_valid_on_other_platforms([0, 0.005, 0.02])
    assert not is_valid_on_other_platforms([0, 0])
    assert not is_valid_on_other_platforms([0.011] * 3)
    assert not is_valid_on_other_platforms([0, 0, 0, 0.031])


def test_fact_phrases_use_computed_columns():
    assert set(FACT_PHRASES) == set(Fact)
    columns = {name for phrase in FACT_PHRASES.values() for name in phrase.meta.root_names()}
    assert columns <= set(FACT_COLUMNS)
