"""Bursts, evasions and false groups, each in a synthetic export of independent accounts."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

import botsift
from botsift.cli.main import main
from botsift.coordination.items import remove_tracking

START = 1_700_000_000
DAY = 86_400
RING = [f"ring{index:03}" for index in range(8)]
BURST = [f"burst{index:03}" for index in range(40)]
SCHEMA = {
    "account_id": pl.String,
    "timestamp": pl.Int64,
    "text": pl.String,
    "repost_of": pl.String,
    "app": pl.String,
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def generate_text(rng):
    return " ".join(map("".join, rng.choice([*"abcdefghijklmnop"], (8, 6))))


def build_post(account_id, seconds, text="", repost_of=None, app="web"):
    return account_id, START + int(seconds), text, repost_of, app


def build_posts(rows, account_count=200):
    """Return `rows` and two unrelated posts of each of `account_count` accounts, over five days."""
    rng = np.random.default_rng(1)
    background = [
        build_post(f"user{index // 2}", rng.uniform(0, 5 * DAY), generate_text(rng))
        for index in range(2 * account_count)
    ]
    return pl.DataFrame([*background, *rows], SCHEMA, orient="row")


def find_groups(posts, **options):
    return botsift.groups(posts.select(id="account_id").unique(), posts=posts, **options)


def find_member_ids(rows, **options):
    return find_groups(build_posts(rows), **options).accounts["id"].to_list()


def build_reposts(account_ids, start, spread, item="target", app="web"):
    times = start + np.linspace(0, spread, len(account_ids))
    return [
        build_post(account_id, time, repost_of=item, app=app)
        for account_id, time in zip(account_ids, times, strict=True)
    ]


def test_burst_omits_earlier_and_later_reposters():
    bystanders = [
        build_post(f"user{index}", DAY + offset, repost_of="target")
        for index, offset in enumerate([-900, -200, 300, 700])
    ]
    groups = find_groups(build_posts([*build_reposts(BURST, DAY, 78, app="tool"), *bystanders]))
    assert groups.accounts["id", "signals"].rows() == [(name, "burst") for name in BURST]
    burst = groups.bursts.row(0, named=True)
    assert (burst["end"] - burst["start"]).total_seconds() == 78
    assert (burst["item"], burst["account_count"], burst["app"]) == ("post target", 40, "tool")
    assert groups.evidence["sentence"].item() == (
        "40 accounts reposted one post within 78 s, from 2023-11-15 22:13:20 UTC. "
        "100% of them used tool."
    )


@pytest.mark.parametrize("median_delay", [300, 1800])
def test_viral_post_is_no_burst(rng, median_delay):
    delays = rng.lognormal(np.log(median_delay), 1.3, 1000)
    rows = [build_post(f"fan{i}", DAY + delay, repost_of="x") for i, delay in enumerate(delays)]
    assert find_member_ids(rows) == []


@pytest.mark.parametrize("start", [2 * DAY, 5 * DAY])
def test_end_or_pause_of_collection_is_no_burst(rng, start):
    others = [build_post(f"live{i}", start + i / 5, generate_text(rng)) for i in range(500)]
    assert find_member_ids([*build_reposts(BURST, start, 100), *others]) == []


@pytest.mark.parametrize(("app", "expected"), [("web", []), ("tool", RING)])
def test_small_burst_needs_uncommon_app(app, expected):
    others = [build_post(f"single{index}", 999 * index, "hello") for index in range(200)]
    assert find_member_ids([*build_reposts(RING, DAY, 100, app=app), *others]) == expected


def test_two_small_bursts_of_same_accounts_form_group():
    rows = [*build_reposts(RING, DAY, 590, "first"), *build_reposts(RING, 2 * DAY, 590, "second")]
    assert find_member_ids(rows) == RING
    assert find_member_ids(rows, window=60) == []


def test_large_ring_does_not_dilute_null_model():
    member_ids = [f"ring{index:03}" for index in range(80)]
    rows = [row for i in range(5) for row in build_reposts(member_ids, 50_000 * i, 20, f"p{i}")]
    accounts = find_groups(build_posts(rows)).accounts
    assert accounts["id", "signals"].rows() == [(name, "repost burst") for name in member_ids]


def test_default_windows_detect_five_minute_ring():
    rows = [row for i in range(5) for row in build_reposts(RING[:4], 50_000 * i, 300, f"p{i}")]
    assert find_groups(build_posts(rows)).evidence["sentence"].to_list() == [
        "4 accounts reposted the same 5 posts within 600 s of each other."
    ]
    assert find_member_ids(rows, window=60) == []


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("https://a.example/p?utm_source=x&utm_content=Yz", "https://a.example/p"),
        ("https://a.example/p?fbclid=1&id=7&UTM_TERM=2#top", "https://a.example/p?id=7"),
        ("https://x.com/name/status/12?s=20&t=abc", "https://x.com/name/status/12"),
        ("https://a.example/?s=query&href=1#/page", "https://a.example/?s=query&href=1#/page"),
    ],
)
def test_remove_tracking_keeps_identifying_parts(link, expected):
    assert pl.select(remove_tracking(pl.lit(link))).item() == expected


def generate_variant(evasion, text, item, member, rng):
    """Return the version of `text` that the account with index `member` posts."""
    match evasion:
        case "invisible":
            return "".join(letter + "\u200b" * int(rng.random() < 0.3) for letter in text)
        case "styled":  # mathematical bold letters
            bold = [
                chr(0x1D41A + ord(letter) - ord("a")) if letter != " " else " " for letter in text
            ]
            return "".join(rng.choice(pair) for pair in zip(text, bold, strict=True))
        case "unspaced":
            code_points = 0x4E00 + 100 * item + np.arange(44)
            code_points[5 * member] = 0x6000 + member
            return "".join(map(chr, code_points))
        case "tracking":
            return f"{generate_text(rng)} https://a.example/{item}?utm_content={member}"
    return f"{generate_text(rng)} #OneTag"


@pytest.mark.parametrize("evasion", ["invisible", "styled", "unspaced", "tracking", "hashtag"])
def test_evasive_ring_is_detected(rng, evasion):
    rows = []
    for item in range(5):
        text = generate_text(rng)
        for member, name in enumerate(RING[:6]):
            variant = generate_variant(evasion, text, item, member, rng)
            rows.append(build_post(name, 50_000 * item + member, variant))
    assert find_member_ids(rows) == RING[:6]


def test_scheduled_posts_with_common_hashtags_form_no_group(rng):
    rows = [
        build_post(
            f"shop{index}",
            DAY * day + 3600 * (index % 4) - START % 3600 + rng.integers(10),
            f"{generate_text(rng)} #marketing #business",
        )
        for index in range(40)
        for day in range(5)
    ]
    assert find_member_ids(rows) == []


def test_share_buttons_form_no_group(rng):
    headlines = [f"{generate_text(rng)} https://news.example/{index}" for index in range(100)]
    rows = [
        build_post(f"reader{index}", rng.uniform(0, 5 * DAY), headlines[index % 10 * 10 + story])
        for index in range(200)
        for story in rng.choice(10, 5, replace=False)
    ]
    assert find_member_ids(rows) == []


def test_exclusive_linked_texts_form_group_at_any_time(rng):
    texts = [f"{generate_text(rng)} https://shop.example/{index}" for index in range(5)]
    rows = [build_post(name, rng.uniform(0, 5 * DAY), text) for name in RING for text in texts]
    assert find_member_ids(rows) == RING


@pytest.mark.parametrize(("unit", "claims"), [(60, ["120"]), (3600, []), (DAY, [])])
def test_claimed_window_allows_for_time_resolution(unit, claims):
    rows = [row for i in range(5) for row in build_reposts(RING[:6], DAY * i, 10, f"p{i}")]
    posts = build_posts(rows).with_columns(pl.col("timestamp") // unit * unit)
    sentences = find_groups(posts).evidence["sentence"]
    assert sentences.str.extract(r"within (\d+) s").to_list() == claims


def test_command_exports_evidence_of_each_member(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [row for i in range(5) for row in build_reposts(RING[:6], 50_000 * i, 10, f"p{i}")]
    for item in range(8):
        link = f"https://a.example/{item}"
        rows += [build_post(name, 7000 * item + 99, link) for name in RING[:3]]
    build_posts(rows).rename({"account_id": "column_a"}).write_csv("posts.csv")
    outputs = ["-o", "groups.csv", "--evidence", "evidence.csv", "--pairs", "pairs.graphml"]
    main(["groups", "posts.csv", "--column", "account_id=column_a", *outputs])

    members = pl.read_csv("groups.csv")
    assert members["signals"].to_list() == 3 * ["repost link"] + 3 * ["repost"]
    assert members["evidence"].str.contains("8 links").to_list() == 3 * [True] + 3 * [False]
    evidence = pl.read_csv("evidence.csv", try_parse_dates=True)
    actual = evidence.select("account_id", pl.col("created_at").dt.epoch("s"), "item").rows()
    expected = [(name, time, text or f"post {item}") for name, time, text, item, _ in rows]
    assert sorted(actual) == sorted(expected)
    graph = nx.read_graphml("pairs.graphml")
    assert graph.number_of_edges() == 15
    assert graph.edges[RING[:2]] == {
        "signal": "repost link",
        "shared": 13,
        "weight": 13,
        "repost": 5,
        "link": 8,
    }
