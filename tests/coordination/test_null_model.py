"""Among synthetic accounts, planted groups are detected and organic activity is not."""

import tracemalloc
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import botsift
from benchmarks.groups import generate_uncoordinated_posts
from benchmarks.rings import build_tables, permute_authors, plant_group
from botsift.coordination import cooccurrence
from botsift.coordination.detection import detect_groups
from botsift.coordination.signals import SHARE_SIGNALS, SIGNALS
from botsift.core.errors import BotsiftError
from botsift.core.tables import ACCOUNTS_SCHEMA, POSTS_SCHEMA
from botsift.report.groups import Groups

MEMBER_IDS = [f"r{index}" for index in range(8)]


@pytest.fixture(scope="module")
def background(tmp_path_factory):
    """Tables without coordination."""
    path = tmp_path_factory.mktemp("background") / "posts.csv"
    generate_uncoordinated_posts(5000).write_csv(path)
    dataset, rng = botsift.read(path), np.random.default_rng(0)
    account_count = dataset.accounts.height
    accounts = dataset.accounts.with_columns(
        created_at=pl.Series(rng.integers(10**15, 1.5e15, account_count), dtype=pl.Datetime),
        friends_count=rng.lognormal(5, 2, account_count).astype(int),
    )
    return build_tables(accounts, dataset.posts)


def add_reposts(tables, account_ids, items, seconds):
    """Return `tables` with one repost for each element of the broadcast arguments."""
    account_ids, items, seconds = map(np.ravel, np.broadcast_arrays(account_ids, items, seconds))
    reposts = pl.DataFrame({"account_id": account_ids, "repost_of": items}).with_columns(
        created_at=datetime(2020, 9, 20) + pl.duration(seconds=pl.lit(seconds.astype(int))),
        kind=pl.lit("repost"),
        text=pl.lit(""),
    )
    new_accounts = reposts.select(id="account_id").join(tables.accounts, "id", "anti").unique()
    return build_tables(
        pl.concat([tables.accounts, new_accounts], how="diagonal").cast(ACCOUNTS_SCHEMA),
        pl.concat([tables.posts.collect(), reposts], how="diagonal_relaxed").cast(POSTS_SCHEMA),
    )


def add_repost_group(tables, member_ids, item_count=5, item_prefix="item"):
    """Return `tables` in which `member_ids` repost one item per hour, within 50 s."""
    hours = np.arange(item_count)[:, None]
    seconds = 3600 * hours + np.arange(len(member_ids)) % 50
    return add_reposts(tables, member_ids, item_prefix + hours.astype(str), seconds)


def find_groups(tables):
    return Groups.from_detection(detect_groups(tables), input_paths=())


def find_member_sets(tables):
    groups = detect_groups(tables).members.group_by("group", maintain_order=True).agg("id")
    return [set(ids) for ids in groups["id"].to_list()]


def test_planted_group_of_each_signal_is_recovered_with_evidence(background):
    tables, rng, expected_ids = background, np.random.default_rng(0), {}
    for signal in SIGNALS:
        tables, expected_ids[signal] = plant_group(tables, signal, rng)
    groups = find_groups(tables)
    table = groups.to_table()
    assert {signal: sorted(ids) for signal, ids in expected_ids.items()} == {
        signals.split()[0]: ids for signals, ids in table.group_by("signals").agg("id").rows()
    }
    sentences = dict(groups.evidence["signal", "sentence"].rows())
    examples = dict(groups.evidence.select("signal", pl.col("examples").list.join(" ")).rows())
    assert sentences["repost"] == "8 accounts reposted the same 5 posts within 60 s of each other."
    assert sentences["text"] == "8 accounts posted the same 5 texts, or nearly."
    assert "were created in a burst" in sentences["created"]
    assert examples["repost"].count("post ") == 3
    assert examples["link"].count("https://example.org/") == 3
    assert examples["hashtags"].count("#") == 9
    assert set(examples["dna"]) == set("ACT")
    # A burst keeps its timing under any permutation, and its authors have the same activity.
    permuted = find_groups(permute_authors(tables, rng))
    assert set(permuted.evidence["signal"]) <= {"burst"}


@pytest.mark.parametrize("signal", [*SHARE_SIGNALS, "dna"])
def test_group_of_most_active_accounts_is_recovered(background, signal):
    post_counts = background.posts.collect()["account_id"].value_counts(sort=True)
    member_ids = post_counts["account_id"].head(8).to_list()
    tables, _ = plant_group(background, signal, np.random.default_rng(1), member_ids)
    assert find_member_sets(tables) == [set(member_ids)]


def test_two_accounts_with_five_cooccurrences_form_group(background):
    assert find_member_sets(add_repost_group(background, MEMBER_IDS[:2])) == [set(MEMBER_IDS[:2])]


def test_recurring_item_counts_once_per_burst(background):
    seconds = 3600 * np.arange(5)[:, None] + np.arange(8)
    tables = add_reposts(background, MEMBER_IDS, "item", seconds)
    assert find_groups(tables).evidence["sentence"].to_list() == [
        "8 accounts reposted the same post within 60 s of each other, 5 times each."
    ]


def test_template_variants_count_as_separate_items(background):
    tables = add_reposts(background, MEMBER_IDS, np.array([*"vwxyz"])[:, None], 1000 * np.arange(8))
    text = pl.format("Join the great march for {}{}{} in your town next week", *["repost_of"] * 3)
    variants = tables.posts.filter(pl.col("account_id").is_in(MEMBER_IDS)).with_columns(
        text=text, kind=pl.lit("original"), repost_of=None
    )
    posts = pl.concat([background.posts, variants], how="vertical_relaxed").collect()
    assert find_groups(build_tables(tables.accounts, posts)).evidence["sentence"].to_list() == [
        "8 accounts posted the same text, or nearly, 5 times each."
    ]


def test_large_group_does_not_absorb_overlapping_small_group(background):
    large_ids = [f"large{index}" for index in range(100)]
    small_ids = [large_ids[0], *MEMBER_IDS[1:]]
    tables = add_repost_group(background, large_ids, item_count=8)
    tables, _ = plant_group(tables, "link", np.random.default_rng(0), small_ids)
    assert find_member_sets(tables) == [set(large_ids[1:]), set(small_ids)]


def test_fans_of_one_author_form_no_group(background):
    rng = np.random.default_rng(0)
    author, fan, post = np.nonzero(rng.random((30, 20, 60)) < 0.4)
    post += 100 * author
    seconds = 900 * post + rng.lognormal(np.log(300), 1.3, len(post))
    tables = add_reposts(background, (20 * author + fan).astype(str), post.astype(str), seconds)
    assert find_groups(tables).pairs().filter(pl.col("shared") >= 4).height > 100
    assert find_member_sets(tables) == []


def test_readers_of_one_thread_form_no_group(background):
    reader_ids = np.arange(300).astype(str)[:, None]
    seconds = np.random.default_rng(0).exponential(3600, (300, 1)) + 5 * np.arange(5)
    assert find_member_sets(add_reposts(background, reader_ids, [*"vwxyz"], seconds)) == []


def test_viral_post_uses_bounded_memory_and_exceeds_pair_limit(background):
    indices = np.arange(100_000)
    tables = add_reposts(
        background,
        indices.astype(str),
        "viral",
        np.random.default_rng(0).exponential(1800, len(indices)),
    )
    tables = add_repost_group(tables, MEMBER_IDS)
    tracemalloc.start()
    groups = find_groups(tables)
    with pytest.raises(
        BotsiftError, match=r"\d{3},\d{3},\d{3} pairs of posts .* at most 20,000,000"
    ):
        groups.pairs()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 50e6
    assert groups.accounts["id"].to_list() == MEMBER_IDS


def test_search_over_budget_warns_and_recovers_groups(background, monkeypatch, caplog):
    monkeypatch.setattr(cooccurrence, "BASE_BUDGET", 0)
    rng = np.random.default_rng(0)
    large_ids = [f"large{index}" for index in range(200)]
    reader_ids = rng.integers(600, size=(6, 200)).astype(str)
    hours = np.arange(6)[:, None]
    seconds = 3600 * hours + rng.uniform(0, 200, 200)
    tables = add_reposts(background, reader_ids, hours.astype(str), seconds)
    tables = add_repost_group(tables, MEMBER_IDS)
    tables = add_repost_group(tables, large_ids, item_count=10, item_prefix="other")
    assert find_member_sets(tables) == [set(large_ids), set(MEMBER_IDS)]
    assert "only a sample of their accounts" in caplog.text
