"""python -m benchmarks.rings PATH [--recall]: the recall and false positives of group detection.

Recall is measured on synthetic coordinated groups (rings) that are planted in the data set at PATH,
and false positives on random permutations of its posts' authors. With --recall, rings of several
sizes, item counts and spreads are planted instead.
"""

import string
import sys
from datetime import datetime, timedelta
from itertools import product
from typing import Any

import numpy as np
import polars as pl

import botsift
from botsift.coordination.detection import detect_groups
from botsift.coordination.signals import SIGNALS, ShareSignal, Signal
from botsift.core.tables import ACCOUNTS_SCHEMA, POST_TYPES, POSTS_SCHEMA, Tables
from botsift.runtime.process import run_as_program

type Record = dict[str, Any]

GROUP_SIZE = 8
BURST_SIZE = 20
SHARED_ITEM_COUNT = 5
RING_ITEM_COUNTS = (1, 2, 5)
RING_SPREADS_SECONDS = (20, 120, 600)
MAX_RING_FRACTION = 0.3  # of the accounts
DNA_LENGTH = 60
PERMUTATION_COUNT = 5
POST_DEFAULTS: Record = {"text": "", "kind": "original", "links": [], "hashtags": []}


def build_tables(accounts: pl.DataFrame, posts: pl.DataFrame) -> Tables:
    """Return `accounts` and `posts` as Tables, sorted as ingestion sorts them."""
    posts = posts.sort("account_id", "created_at", descending=[False, True], maintain_order=True)
    posts = posts.with_columns(position=pl.int_range(pl.len(), dtype=pl.Int32).over("account_id"))
    return Tables(accounts.sort("id"), posts.lazy(), pl.DataFrame())


def plant_group(
    tables: Tables, signal: Signal, rng: np.random.Generator, member_ids: list[str] | None = None
) -> tuple[Tables, list[str]]:
    """Return `tables` with a group that shows `signal`, and the ids of its members.

    `member_ids` may name new or existing accounts. The default is GROUP_SIZE new ones, or
    BURST_SIZE for a burst.
    """
    size = BURST_SIZE if signal == "burst" else GROUP_SIZE
    member_ids = member_ids or [f"ring-{signal}-{index}" for index in range(size)]
    posts = tables.posts.collect()
    new_profiles: list[Record] = [{"id": member_id} for member_id in member_ids]
    new_posts: list[Record] = []
    if signal == "created":
        new_profiles = _generate_creation_burst(member_ids, tables.accounts["created_at"], rng)
    elif signal == "dna":
        new_posts = _generate_dna_posts(member_ids, posts["created_at"], rng)
    elif signal == "burst":
        new_posts = _generate_share_posts("repost", member_ids, posts["created_at"], rng, 15)
    else:
        for _ in range(SHARED_ITEM_COUNT):
            new_posts += _generate_share_posts(signal, member_ids, posts["created_at"], rng)
    return _add_records(tables, new_profiles, new_posts), member_ids


def plant_ring(
    tables: Tables,
    member_ids: list[str],
    item_count: int,
    spread_seconds: float,
    rng: np.random.Generator,
) -> Tables:
    """Return `tables` in which `member_ids` repost `item_count` posts, each in `spread_seconds`."""
    times = tables.posts.select("created_at").collect().to_series()
    new_posts = []
    for _ in range(item_count):
        new_posts += _generate_share_posts("repost", member_ids, times, rng, spread_seconds)
    return _add_records(tables, [{"id": member_id} for member_id in member_ids], new_posts)


def _add_records(tables: Tables, new_profiles: list[Record], new_posts: list[Record]) -> Tables:
    posts = tables.posts.collect()
    accounts = pl.concat([tables.accounts, pl.DataFrame(new_profiles, ACCOUNTS_SCHEMA)])
    posts = posts.vstack(pl.DataFrame([POST_DEFAULTS | post for post in new_posts], POSTS_SCHEMA))
    return build_tables(accounts.unique("id", keep="first"), posts)


def permute_authors(tables: Tables, rng: np.random.Generator) -> Tables:
    """Return `tables` with creation times permuted, and authors permuted within activity levels."""
    posts, accounts = tables.posts.collect(), tables.accounts
    posts = posts.with_columns(
        activity_level=pl.len().over("account_id").log(2).floor(), sort_key=rng.random(posts.height)
    )
    posts = posts.with_columns(pl.col("account_id").sort_by("sort_key").over("activity_level"))
    creation_times = accounts["created_at"][rng.permutation(accounts.height)]
    return build_tables(accounts.with_columns(creation_times), posts.select(POSTS_SCHEMA.names()))


def is_recovered(tables: Tables, member_ids: list[str]) -> bool:
    """Return whether detection puts all `member_ids` in one group."""
    groups = detect_groups(tables).members.filter(pl.col("id").is_in(member_ids))["group"]
    return len(groups) == len(member_ids) and groups.n_unique() == 1


def _sample_time(times: pl.Series, rng: np.random.Generator) -> datetime:
    times = times.drop_nulls()
    return times[int(rng.integers(len(times)))] if len(times) else datetime(2020, 1, 1)


def _generate_word(rng: np.random.Generator) -> str:
    return "".join(rng.choice([*string.ascii_lowercase], 6))


def _generate_creation_burst(
    member_ids: list[str], creation_times: pl.Series, rng: np.random.Generator
) -> list[Record]:
    start = _sample_time(creation_times, rng)
    profiles = []
    for member_id in member_ids:
        profile: Record = {"id": member_id}
        profile["created_at"] = start + timedelta(seconds=rng.uniform(0, 3600))
        profile["followers_count"], profile["statuses_count"] = rng.integers(0, 20, 2)
        profile["friends_count"] = rng.integers(100, 300)
        profiles.append(profile)
    return profiles


def _generate_dna_posts(
    member_ids: list[str], post_times: pl.Series, rng: np.random.Generator
) -> list[Record]:
    post_types = rng.choice(POST_TYPES, DNA_LENGTH)
    posts = []
    for member_id in member_ids:
        start = _sample_time(post_times, rng)
        for index, post_type in enumerate(post_types):
            created_at = start + timedelta(seconds=index)
            posts.append({"account_id": member_id, "kind": post_type, "created_at": created_at})
    return posts


def _generate_share_posts(
    signal: ShareSignal,
    member_ids: list[str],
    post_times: pl.Series,
    rng: np.random.Generator,
    spread_seconds: float = 50,
) -> list[Record]:
    """Return one post per member, all of which share one new item."""
    start = _sample_time(post_times, rng)
    words = [_generate_word(rng) for _ in range(12)]
    # Near-duplicate texts count at any time, so they are spread over a week.
    max_delay_seconds = 7 * 86_400 if signal == "text" else spread_seconds
    posts = []
    for member_id in member_ids:
        variant = words.copy()
        variant[rng.integers(len(variant))] = _generate_word(rng)
        fields_by_signal: dict[ShareSignal, Record] = {
            "repost": {"kind": "repost", "repost_of": words[0]},
            "link": {"links": [f"https://example.org/{words[0]}"]},
            "hashtags": {"hashtags": words[:3]},
            "text": {"text": f"@{_generate_word(rng)} {' '.join(variant)} {rng.integers(99)}!"},
        }
        created_at = start + timedelta(seconds=rng.uniform(0, max_delay_seconds))
        posts.append({"account_id": member_id, "created_at": created_at} | fields_by_signal[signal])
    return posts


def _select_member_ids(tables: Tables, signal: Signal) -> list[list[str] | None]:
    """Return the members for each trial of `signal`. None stands for new accounts."""
    if signal == "burst":
        return []  # see print_recall_table
    if signal == "created":
        return [None] * 3 if tables.accounts["created_at"].count() else []
    post_counts = tables.posts.group_by("account_id").len().collect()
    ids_by_activity = post_counts.sort("len", "account_id")["account_id"]
    if ids_by_activity.is_empty():
        return []
    random_ids = ids_by_activity.sample(GROUP_SIZE, seed=0)
    return [None, random_ids.to_list(), ids_by_activity.tail(GROUP_SIZE).to_list()]


def print_recall_table(tables: Tables, rng: np.random.Generator) -> None:
    """Print the fraction of each ring's members, who are random existing accounts, in one group."""
    ids = tables.accounts["id"]
    print("| accounts | items |", *(f"{seconds} s |" for seconds in RING_SPREADS_SECONDS))
    for size, item_count in product(
        (GROUP_SIZE, BURST_SIZE, 50, int(MAX_RING_FRACTION * len(ids))), RING_ITEM_COUNTS
    ):
        recalls = []
        for spread_seconds in RING_SPREADS_SECONDS:
            member_ids = ids.sample(size, seed=int(rng.integers(2**32))).to_list()
            planted = plant_ring(tables, member_ids, item_count, spread_seconds, rng)
            groups = detect_groups(planted).members.filter(pl.col("id").is_in(member_ids))["group"]
            recalls.append(groups.unique_counts().to_numpy().max(initial=0) / size)
        print(f"| {size:,} | {item_count} |", *(f"{recall:.0%} |" for recall in recalls))


@run_as_program()
def main() -> None:
    rng = np.random.default_rng(0)
    dataset = botsift.read(sys.argv[1])
    tables = dataset.tables
    if "--recall" in sys.argv[2:]:
        print_recall_table(tables, rng)
        return
    for signal in SIGNALS:
        outcomes = [
            is_recovered(*plant_group(tables, signal, rng, member_ids))
            for member_ids in _select_member_ids(tables, signal)
        ]
        print(f"{signal}: {sum(outcomes)} of {len(outcomes)} planted groups recovered")
    member_counts = [
        detect_groups(permute_authors(tables, rng)).members.height for _ in range(PERMUTATION_COUNT)
    ]
    print(f"permuted: {member_counts} of {tables.accounts.height:,} accounts in a group")


if __name__ == "__main__":
    main()
