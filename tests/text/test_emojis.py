import random

import emoji
import polars as pl
import pytest

from botsift.text.emojis import convert_emojis, convert_post_emojis


@pytest.mark.parametrize(
    ("post", "named", "stripped"),
    [
        ("nice day 😭", "nice day loudly crying face", "nice day"),
        ("a👨‍👩‍👧b", "a family man woman girl b", "a b"),
        ("👍🏽👍", "thumbs up medium skin tone thumbs up", ""),
        ("🇮🇹 1️⃣ ❤️ ❤ 1", "Italy keycap 1 red heart red heart 1", "1"),
        ("new \U0001faff!", "new \U0001faff [UNK] !", "new !"),
        ("😭\ufe0f ok", "loudly crying face ok", "ok"),
        ("é  stays\u200d  as it is", "é  stays\u200d  as it is", "é  stays\u200d  as it is"),
    ],
)
def test_emoji_modes(post, named, stripped):
    converted = [
        convert_emojis(pl.Series([post]), mode).item() for mode in ("text", "strip", "raw")
    ]
    assert converted == [named, stripped, post]


def test_emoji_names_match_demojize():
    rng = random.Random(0)
    symbols = list(emoji.EMOJI_DATA)
    posts = [f"a{symbol}b {rng.choice(symbols)}" for symbol in symbols]
    expected = [
        emoji.demojize(post, delimiters=(" ", " ")).replace("_", " ").split() for post in posts
    ]
    assert convert_emojis(pl.Series(posts), "text").str.split(" ").to_list() == expected


def test_convert_post_emojis_returns_only_changed_posts():
    posts = pl.DataFrame({"account_id": "a", "position": [0, 1], "text": ["plain", "🔥"]})
    assert convert_post_emojis(posts, "text").rows() == [("a", 1, "fire")]
