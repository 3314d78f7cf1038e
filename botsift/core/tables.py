"""The three tables that ingest produces and every feature is computed from.

A missing value is null, never 0, false or empty text. Dates are UTC, stored without a zone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, Self

import polars as pl

from botsift.core.files import write_atomically

TEXT_COLUMNS = ("name", "screen_name", "bio", "location", "url")
COUNT_COLUMNS = (
    "followers_count",
    "friends_count",
    "statuses_count",
    "favourites_count",
    "listed_count",
)
FLAG_COLUMNS = (
    "protected",
    "geo_enabled",
    "verified",
    "contributors_enabled",
    "is_translator",
    "is_translation_enabled",
    "profile_background_tile",
    "profile_use_background_image",
    "has_extended_profile",
    "default_profile",
    "default_profile_image",
)
# Flag -> text column. A platform's record tells a blank field from a missing one; a table does not.
PRESENCE_FLAGS = {"has_bio": "bio", "has_location": "location", "has_url": "url"}
SPLITS = ("train", "validation", "test")
POST_TYPES = ("original", "repost", "reply")
ATTACHMENT_TYPES = ("quote", "image", "video", "card")
UNKNOWN_PLATFORM = "unknown"  # the data has no evidence of its platform

# One row per account, sorted by id.
ACCOUNTS_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "label": pl.Int8(),  # 1 bot, 0 human
        "source": pl.String(),
        "platform": pl.String(),  # null means Twitter
        "split": pl.String(),  # one of SPLITS
        **dict.fromkeys(TEXT_COLUMNS, pl.String()),
        "created_at": pl.Datetime("us"),
        "collected_at": pl.Datetime("us"),
        **dict.fromkeys(COUNT_COLUMNS, pl.Int64()),
        **dict.fromkeys((*FLAG_COLUMNS, *PRESENCE_FLAGS), pl.Boolean()),
        # The platform's "bot" or "automated" flag. Never a feature: some data sets use it as label.
        "self_declared": pl.Boolean(),
    }
)
# Sorted by account and position. Position 0 is the account's newest post.
POSTS_SCHEMA = pl.Schema(
    {
        "account_id": pl.String(),
        "position": pl.Int32(),
        "text": pl.String(),  # never null
        "created_at": pl.Datetime("us"),
        "kind": pl.String(),  # one of POST_TYPES, never null
        "post_id": pl.String(),  # assigned by the platform
        "repost_of": pl.String(),  # the id of the post that was reposted
        "reply_to": pl.String(),  # the id of the post that was replied to
        # From the export's own column if it has one, else from the text. Never null.
        "links": pl.List(pl.String()),  # expanded where the export has that
        "hashtags": pl.List(pl.String()),  # without the #, in the author's letter case
        "app": pl.String(),  # the client that posted
        "attachments": pl.List(pl.String()),  # of ATTACHMENT_TYPES, never null
    }
)
# `source_id` follows `target_id`. Sorted, each pair once, both ends in the accounts table.
EDGES_SCHEMA = pl.Schema({"source_id": pl.String(), "target_id": pl.String()})
# The posts whose text the emoji or rewrite step changed, in the order of POSTS_SCHEMA.
TEXT_CHANGES_SCHEMA = pl.Schema(
    {name: POSTS_SCHEMA[name] for name in ("account_id", "position", "text")}
)

PLATFORM = pl.col("platform").str.to_lowercase().replace("x", "twitter").fill_null("twitter")

POST_BATCH_SIZE = 200_000


@dataclass(frozen=True)
class Tables:
    """A data set. The posts stay on disk, since they can exceed memory."""

    accounts: pl.DataFrame
    posts: pl.LazyFrame
    edges: pl.DataFrame

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Return the tables that ingest wrote to `directory`."""
        return cls(
            pl.read_parquet(directory / "accounts.parquet", glob=False),
            pl.scan_parquet(directory / "posts.parquet", glob=False),
            pl.read_parquet(directory / "edges.parquet", glob=False),
        )


def select_newest_posts(post_limit: int | Literal["all"]) -> pl.Expr:
    """Return a predicate for each account's newest `post_limit` posts."""
    return pl.lit(True) if post_limit == "all" else pl.col("position") < post_limit


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write `table` to the Parquet file `path`, atomically."""
    with write_atomically(path) as temporary_path:
        table.lazy().sink_parquet(temporary_path, row_group_size=POST_BATCH_SIZE)


def write_batches(batches: Iterable[pl.DataFrame], path: Path) -> int:
    """Stream one or more `batches` to the Parquet file `path`, and return the row count."""
    from pyarrow.parquet import ParquetWriter

    arrow_tables = (batch.rechunk().to_arrow() for batch in batches)
    first_table = next(arrow_tables)
    schema, row_count = first_table.schema, 0
    # Readers filter by the first column only, which is an id.
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": schema.names[:1]}
    with (
        write_atomically(path) as temporary_path,
        ParquetWriter(temporary_path, schema, **options) as writer,
    ):
        for table in filter(len, chain([first_table], arrow_tables)):
            writer.write_table(table, row_group_size=POST_BATCH_SIZE)
            row_count += len(table)
    return row_count


def iter_timelines(
    posts: pl.LazyFrame, changes: pl.LazyFrame | None = None, *, size: int = POST_BATCH_SIZE
) -> Iterator[pl.DataFrame]:
    """Yield `posts` in batches of about `size` rows that never split an account's timeline.

    The texts in `changes` replace the original ones. There is always at least one batch, so a data
    set without posts needs no special case.
    """
    pending = posts.clear().collect()
    in_last_timeline = pl.col("account_id") == pl.col("account_id").last()
    for chunk in posts.collect_batches(chunk_size=size):
        pending = pl.concat([pending, chunk])
        if pending.height >= size:
            complete, pending = pending.filter(~in_last_timeline), pending.filter(in_last_timeline)
            if complete.height:
                yield _apply_changes(complete, changes)
    yield _apply_changes(pending, changes)


def _apply_changes(batch: pl.DataFrame, changes: pl.LazyFrame | None) -> pl.DataFrame:
    if changes is None or batch.is_empty():
        return batch
    ids = batch["account_id"]
    in_batch = pl.col("account_id").is_between(pl.lit(ids[0]), pl.lit(ids[-1]))
    return batch.update(changes.filter(in_batch).collect(), on=["account_id", "position"])
