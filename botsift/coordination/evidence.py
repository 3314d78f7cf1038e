"""What the members of each group have in common, as counts and examples."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from botsift.coordination.activity import Activity
from botsift.coordination.creation_bursts import PROFILE_COUNTS
from botsift.coordination.signals import SHARE_SIGNALS, SIGNALS, ShareSignal, Signal
from botsift.core.tables import POST_TYPES, Tables
from botsift.features.dna import DNA_LETTERS

MAX_EXAMPLES = 3
ACCOUNT_COUNT = pl.col("account").n_unique().alias("account_count")


@dataclass(frozen=True)
class SharedItem:
    """An example of what a group shared."""

    content: str | None  # the link, hashtag sequence or text; None for a repost without text
    repost_of: str | None


@dataclass(frozen=True)
class ShareEvidence:
    """`account_count` members of `group` shared `item_count` distinct items."""

    group: int
    signal: ShareSignal
    account_count: int
    item_count: int
    window_ms: int  # the longest at which they co-occur, including the timestamps' resolution
    min_posts_per_account: int
    max_posts_per_account: int
    examples: list[SharedItem]  # the items that most members shared


@dataclass(frozen=True)
class BurstEvidence:
    """`account_count` members of `group` took part in `burst_count` bursts."""

    group: int
    account_count: int
    burst_count: int
    largest: dict[str, Any]  # a row of `summarize_bursts`
    resolution_ms: int
    examples: list[SharedItem]  # the items of the largest bursts
    signal: Signal = "burst"


@dataclass(frozen=True)
class DnaEvidence:
    """`account_count` members of `group` have common substrings of digital DNA."""

    group: int
    account_count: int
    longest_substring: str  # in DNA_LETTERS
    signal: Signal = "dna"


@dataclass(frozen=True)
class CreationEvidence:
    """`account_count` members of `group` have similar profiles and were created in a burst."""

    group: int
    account_count: int
    first_created_at: datetime
    last_created_at: datetime
    median_counts: dict[str, int | None]  # by column of PROFILE_COUNTS
    signal: Signal = "created"


type Evidence = ShareEvidence | BurstEvidence | DnaEvidence | CreationEvidence


def collect_evidence(
    rows: pl.DataFrame,
    posts: pl.DataFrame,
    bursts: pl.DataFrame,
    tables: Tables,
    activity: Activity,
) -> list[Evidence]:
    """Return one record per group and signal, sorted by group and descending account count.

    `rows` is the result of `merge_clusters`, and `posts` and `bursts` are derived from it.
    """
    evidence: list[Evidence] = [
        *_summarize_shares(posts.filter(pl.col("signal").is_in(SHARE_SIGNALS)), activity),
        *_summarize_bursts(posts.filter(signal="burst"), bursts, activity),
        *_summarize_dna(rows.filter(signal="dna"), activity),
        *_summarize_creation(rows.filter(signal="created"), tables.accounts),
    ]
    return sorted(
        evidence,
        key=lambda record: (record.group, -record.account_count, SIGNALS.index(record.signal)),
    )


def _summarize_shares(events: pl.DataFrame, activity: Activity) -> list[ShareEvidence]:
    counts = (
        events.with_columns(post_count=pl.col("post").n_unique().over("group", "signal", "account"))
        .group_by("group", "signal")
        .agg(
            ACCOUNT_COUNT,
            item_count=pl.col("item").n_unique(),
            window_ms=pl.max("window_ms") + activity.resolution_ms,
            min_posts_per_account=pl.min("post_count"),
            max_posts_per_account=pl.max("post_count"),
        )
    )
    evidence = []
    for row in counts.join(_select_examples(events), ["group", "signal"]).to_dicts():
        examples = [SharedItem(**example) for example in row.pop("examples")]
        evidence.append(ShareEvidence(**row, examples=examples))
    return evidence


def _select_examples(events: pl.DataFrame) -> pl.DataFrame:
    """Return `group`, `signal` and `examples`, a list of structs with SharedItem's fields."""
    return (
        events.group_by("group", "signal", "item")
        .agg(ACCOUNT_COUNT, pl.min("post"), pl.first("content", "repost_of"))
        .sort("account_count", "post", "item", descending=[True, False, False])
        .group_by("group", "signal")
        .agg(examples=pl.struct("content", "repost_of").head(MAX_EXAMPLES))
    )


def _summarize_bursts(
    events: pl.DataFrame, bursts: pl.DataFrame, activity: Activity
) -> list[BurstEvidence]:
    account_counts = dict(events.group_by("group").agg(ACCOUNT_COUNT).rows())
    by_size = bursts.sort("account_count", descending=True, maintain_order=True)
    return [
        BurstEvidence(
            group=group,
            account_count=account_counts[group],
            burst_count=len(rows),
            largest=rows[0],
            resolution_ms=activity.resolution_ms,
            examples=[SharedItem(row["content"], row["repost_of"]) for row in rows[:MAX_EXAMPLES]],
        )
        for group, rows in by_size.rows_by_key("group", named=True).items()
    ]


def _summarize_dna(substrings: pl.DataFrame, activity: Activity) -> list[DnaEvidence]:
    longest = pl.col("length", "post").sort_by("length", -pl.col("post")).last()
    groups = substrings.group_by("group").agg(ACCOUNT_COUNT, longest)
    evidence = []
    for group, account_count, length, start in groups.rows():
        post_types = activity.post_types[start : start + length]
        letters = "".join(DNA_LETTERS[POST_TYPES[index]] for index in post_types)
        evidence.append(DnaEvidence(group, account_count, letters))
    return evidence


def _summarize_creation(bursts: pl.DataFrame, accounts: pl.DataFrame) -> list[CreationEvidence]:
    members = bursts.select("group", "account").unique()
    groups = (
        accounts.select("created_at", *PROFILE_COUNTS)[members["account"]]
        .group_by(members["group"])
        .agg(
            account_count=pl.len(),
            first_created_at=pl.min("created_at"),
            last_created_at=pl.max("created_at"),
            median_counts=pl.struct(pl.col(PROFILE_COUNTS).median().cast(pl.Int64)),
        )
    )
    return [CreationEvidence(**row) for row in groups.to_dicts()]
