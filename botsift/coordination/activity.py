"""Reduce the posts table to the numbers that the signals need."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from botsift.coordination.arrays import Integers
from botsift.coordination.items import HASHTAG_SEQUENCE, hash_link
from botsift.coordination.near_duplicates import TextSketches, cluster_texts, sketch_texts
from botsift.coordination.signals import SHARE_SIGNALS, ShareSignal
from botsift.coordination.timestamps import estimate_resolution, find_coarse_unit
from botsift.core.tables import POST_BATCH_SIZE, POST_TYPES, Tables

MAX_THREADS = 4  # each holds a batch of posts in memory
EVENT_COLUMNS = ("account", "post", "time")


@dataclass(frozen=True)
class Activity:
    """Who posted what, and when. Accounts and posts are row indices into their tables.

    Attributes:
        account_names: The `id` and `screen_name` of each account.
        post_counts: The number of posts of each account.
        post_authors: The account of each post.
        post_types: The type of each post, as an index into POST_TYPES.
        post_times: The time of each post in milliseconds, or null.
        resolution_ms: The unit that the times are truncated to, or 0 if it is under a minute.
        coarse_unit_ms: The hour or day whose multiples are no times of posting, if there is one.
        share_events: By signal, one row per share event: `account`, `post`, `time` (milliseconds
            or null) and `item` (a hash). Texts also have `template`, `variant` and `has_link`,
            and hashtags `is_single`.
    """

    account_names: pl.DataFrame
    post_counts: Integers
    post_authors: Integers
    post_types: NDArray[np.uint8]
    post_times: pl.Series
    resolution_ms: int
    coarse_unit_ms: int | None
    share_events: Mapping[ShareSignal, pl.DataFrame]

    @cached_property
    def chronology(self) -> tuple[Integers, Integers]:
        """The times of the dated posts in ascending order, and their authors."""
        order = self.post_times.arg_sort()[self.post_times.null_count() :]
        return self.post_times.gather(order).to_numpy(), self.post_authors[order.to_numpy()]


@dataclass(frozen=True)
class _Batch:
    posts: pl.DataFrame  # account, post_type, time
    share_events: Mapping[ShareSignal, pl.DataFrame]  # texts have no `item` yet
    text_sketches: TextSketches


def extract_activity(tables: Tables) -> Activity:
    """Return the activity of the accounts in `tables`, reading the posts in batches."""
    post_count = tables.posts.select(pl.len()).collect().item()
    # An input without posts yields one empty batch, so it needs no special case.
    offsets = range(0, max(post_count, 1), POST_BATCH_SIZE)
    with ThreadPoolExecutor(min(pl.thread_pool_size(), MAX_THREADS)) as executor:
        batches = list(executor.map(partial(_extract_batch, tables), offsets))

    share_events = {
        signal: pl.concat(batch.share_events[signal] for batch in batches)
        for signal in SHARE_SIGNALS
    }
    text_rows, template, variant = cluster_texts([batch.text_sketches for batch in batches])
    text_events = share_events["text"][text_rows]
    share_events["text"] = text_events.with_columns(template, variant, item=template)

    authors, post_types, times = pl.concat(batch.posts for batch in batches)
    known_times = times.drop_nulls().to_numpy()
    resolution_ms = estimate_resolution(known_times)
    return Activity(
        account_names=tables.accounts.select("id", "screen_name"),
        post_counts=np.bincount(authors, minlength=tables.accounts.height),
        post_authors=authors.to_numpy(),
        post_types=post_types.to_numpy(),
        post_times=times,
        resolution_ms=resolution_ms,
        coarse_unit_ms=find_coarse_unit(known_times, resolution_ms),
        share_events=share_events,
    )


def _extract_batch(tables: Tables, offset: int) -> _Batch:
    columns = ("account_id", "kind", "repost_of", "links", "hashtags", "text")
    posts = (
        tables.posts.slice(offset, POST_BATCH_SIZE)
        .select(*columns, time=pl.col("created_at").dt.epoch("ms"))
        .collect()
        .with_row_index("post", offset)
    )
    # Posts are sorted by account, so each id is looked up once.
    timelines = posts["account_id"].rle().struct.unnest()
    account_rows = tables.accounts["id"].search_sorted(timelines["value"]).cast(pl.Int64)
    posts = posts.with_columns(account=np.repeat(account_rows, timelines["len"].to_numpy()))

    reposts = posts.lazy().filter(pl.col("kind") == "repost")
    authored = posts.lazy().filter(pl.col("kind") != "repost")
    # An export without post ids still repeats the original's text in each repost.
    original = pl.coalesce("repost_of", "text")
    link, hashtag_count = pl.col("links"), pl.col("hashtags").list.len()
    queries: dict[ShareSignal, pl.LazyFrame] = {
        "repost": reposts.filter(original != "").select(*EVENT_COLUMNS, item=original.hash()),
        "link": authored.explode("links", empty_as_null=False)
        .filter(link != "")
        .select(*EVENT_COLUMNS, item=hash_link(link)),
        "hashtags": authored.filter(hashtag_count > 0).select(
            *EVENT_COLUMNS, item=HASHTAG_SEQUENCE.hash(), is_single=hashtag_count == 1
        ),
        "text": authored.select(*EVENT_COLUMNS, has_link=link.list.len().fill_null(0) > 0),
    }
    share_events = {signal: query.collect() for signal, query in queries.items()}
    post_type = pl.col("kind").cast(pl.Enum(POST_TYPES)).to_physical()
    encoded_posts = posts.select("account", post_type, "time")
    texts = authored.select("text").collect().to_series()
    return _Batch(encoded_posts, share_events, sketch_texts(texts))
