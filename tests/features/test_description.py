import zlib

import polars as pl
import pytest

from botsift.features.description import compute_description_features
from botsift.features.keywords import KEYWORD_PATTERNS


def compute_features(name=None, screen_name=None, bio=None):
    fields = {"id": "1", "name": name, "screen_name": screen_name, "bio": bio}
    accounts = pl.DataFrame([fields], dict.fromkeys(fields, pl.String))
    return pl.concat(compute_description_features(accounts)).row(0, named=True)


def compute_buckets(words):
    return sorted(zlib.crc32(word.encode()) % 65536 for word in words.split())


def test_words_are_split_hashed_and_counted_once():
    features = compute_features(
        "Tide Watch", "@TideWatch_24@sea.example", "Tides, tides! https://t.co/x1"
    )
    assert sorted(features["name_tokens"]) == compute_buckets("tide watch")  # without the server
    assert sorted(features["bio_tokens"]) == compute_buckets("tides , ! http")


@pytest.mark.parametrize(
    ("bio", "expected"),
    [
        ("A bot. Posts every 3 hours", {"bot": 1, "automation": 1}),
        ("Inoffizieller RSS-Feed", {"automation": 2, "operator": 1}),
        ("非公式ボットです", {"bot": 1, "operator": 1}),
        ("天気を自動投稿するbotです", {"bot": 1, "automation": 1}),
        ("ロボットアニメと自動車が好きです", {}),
        ("로봇 공학, 机器人, botón, robot", {}),
        ("Breaking news, free", {"feed": 2, "promotion": 1}),
        ("Teacher, she/her. Views my own", {"private_life": 3, "first_person": 1}),
        ("Both botanist and abbot; newsagent; работа", {}),
        ("Not a bot", {}),
    ],
)
def test_keywords_match_whole_words(bio, expected):
    features = compute_features(bio=bio)
    assert {
        topic: count for topic in KEYWORD_PATTERNS if (count := features[f"bio_{topic}_keywords"])
    } == expected


@pytest.mark.parametrize(
    ("handle", "expected"),
    [("TideBot2", 1), ("bot_tide", 1), ("bottle", 0), ("JTalbot7", 0), ("m_lambot", 0)],
)
def test_handle_is_split_at_capitals_digits_and_underscores(handle, expected):
    assert compute_features(screen_name=handle)["name_bot_keywords"] == expected


def test_missing_text_gives_null_and_empty_input_keeps_schema():
    assert {value for name, value in compute_features().items() if name != "id"} == {None}
    assert compute_features(bio="123")["bio_tokens"] == []
    no_accounts = pl.DataFrame(
        schema=dict.fromkeys(["id", "name", "screen_name", "bio"], pl.String)
    )
    assert pl.concat(compute_description_features(no_accounts)).schema["bio_tokens"] == pl.List(
        pl.UInt16
    )
