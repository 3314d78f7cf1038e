"""Write the collected posts in timeline order, with an external sort partitioned by account."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.tables import ATTACHMENT_TYPES, POST_BATCH_SIZE, POSTS_SCHEMA, write_batches
from botsift.ingest.collector import (
    DIRECTORY,
    LOCATION_INDEX,
    MAX_POSTS_IN_MEMORY,
    SCHEMAS,
    Collector,
    PostChunk,
    load_post_chunk,
)
from botsift.ingest.identity import resolve_account_ids
from botsift.ingest.prefetch import prefetch_batches
from botsift.io.raw_table import ROW_NUMBER
from botsift.runtime.progress import track_progress

MAX_UNMATCHED_FRACTION = 0.1
UNMATCHED_REASON = "posts that match no account"
MIN_SERIAL_ID_DIGITS = 10  # longer ids increase with time; shorter ones may be row numbers
# Both come from the export's list where it has one, and otherwise from the text.
LINKS = pl.coalesce(
    pl.col("links").str.extract_all(r"\S+").list.unique(maintain_order=True),
    pl.col("text")
    .str.extract_all(r"https?://[^\s…]*[\w/=…]")
    .list.filter(~pl.element().str.ends_with("…")),
)
HASHTAGS = pl.coalesce(
    pl.col("hashtags").replace("[]", None).str.extract_all(r"""[^\s#,;|'"\[\]]+"""),
    pl.col("text").str.extract_all(r"\B#\d*[\w&&\D]\w*").list.eval(pl.element().str.slice(1)),
)
ATTACHMENTS = pl.col("attachments").fill_null("").str.extract_all("|".join(ATTACHMENT_TYPES))


def write_posts(
    accounts: pl.DataFrame, collector: Collector, max_posts: int | None, path: Path
) -> int:
    """Write the newest `max_posts` posts of each of `accounts` to `path`. Return their number."""
    return write_batches(prefetch_batches(_iter_batches(accounts, collector, max_posts)), path)


def _iter_batches(
    accounts: pl.DataFrame, collector: Collector, max_posts: int | None
) -> Iterator[pl.DataFrame]:
    yield POSTS_SCHEMA.to_frame()  # gives the writer its schema, even without posts
    for posts in _iter_partitions(accounts, collector):
        missing_columns = [
            pl.lit(None, dtype).alias(name)
            for name, dtype in SCHEMAS["posts"].items()
            if name not in posts
        ]
        posts = posts.with_columns(missing_columns)
        order = _compute_timeline_order(posts, collector)
        if max_posts is not None:
            is_kept = pl.col("position") < max_posts
            reason = f"posts older than an account's newest {max_posts}"
            collector.skip_collected_rows(reason, order.filter(~is_kept))
            order = order.filter(is_kept)
        for batch_order in order.iter_slices(POST_BATCH_SIZE):
            batch = posts[batch_order["index"]]
            batch = batch.with_columns(
                batch_order["position"], links=LINKS, hashtags=HASHTAGS, attachments=ATTACHMENTS
            )
            yield batch.select(POSTS_SCHEMA.names())


def _iter_partitions(accounts: pl.DataFrame, collector: Collector) -> Iterator[pl.DataFrame]:
    """Yield the posts of consecutive accounts, about MAX_POSTS_IN_MEMORY at a time."""
    if not collector.post_chunks:
        return
    post_counts = pl.concat(collector.post_counts).group_by(DIRECTORY, "account_id").sum()
    assignments = _assign_partitions(post_counts, accounts, collector)
    partitions: dict[int, list[PostChunk]] = defaultdict(list)
    while collector.post_chunks:
        chunk = collector.post_chunks.pop(0)
        posts = load_post_chunk(chunk)
        matches = posts.select(DIRECTORY, "account_id").join(
            assignments, on=[DIRECTORY, "account_id"], how="left", maintain_order="left"
        )
        posts = posts.with_columns(
            matches["partition"], matches["account_rank"], account_id=matches["resolved_id"]
        )
        collector.skip_collected_rows(UNMATCHED_REASON, posts.filter(pl.col("partition").is_null()))
        for (partition,), subset in posts.drop_nulls("partition").group_by("partition"):
            # A subset in memory keeps alive the string buffers of its whole chunk.
            should_spill = partition > 0 or isinstance(chunk, Path)
            partitions[partition].append(collector.spill_posts(subset) if should_spill else subset)
    _check_unmatched_posts(int(post_counts["len"].sum()), accounts, collector)
    for partition in track_progress(sorted(partitions), "Sorting posts", "partitions"):
        yield pl.concat(map(load_post_chunk, partitions.pop(partition)), how="diagonal")


def _assign_partitions(
    post_counts: pl.DataFrame, accounts: pl.DataFrame, collector: Collector
) -> pl.DataFrame:
    """Return the account, its rank by id and its partition for each author in `post_counts`."""
    authors = post_counts.with_columns(resolved_id="account_id")
    authors = collector.replace_ids(authors, "resolved_id")
    return (
        authors.with_columns(resolved_id=resolve_account_ids(authors, "resolved_id", accounts))
        .drop_nulls("resolved_id")
        .sort("resolved_id")
        .with_columns(partition=pl.col("len").cast(pl.Int64).cum_sum() // MAX_POSTS_IN_MEMORY)
        .select(
            DIRECTORY,
            "account_id",
            "resolved_id",
            pl.col("partition").max().over("resolved_id"),
            account_rank=pl.col("resolved_id").rle_id(),
        )
    )


def _check_unmatched_posts(post_count: int, accounts: pl.DataFrame, collector: Collector) -> None:
    unmatched = collector.skipped.get(UNMATCHED_REASON)
    if unmatched and unmatched.count > MAX_UNMATCHED_FRACTION * post_count:
        raise BotsiftError(
            f"{unmatched.first}: the first of {unmatched.count:,} {UNMATCHED_REASON}, among "
            f"{post_count:,}. The accounts' ids look like {accounts['id'][0]!r}."
        )


def _compute_timeline_order(posts: pl.DataFrame, collector: Collector) -> pl.DataFrame:
    """Return the `index` in `posts` and the `position` of each distinct post, in output order.

    Newest is first: by the export's position, then date, serial id and text. Posts with none of
    these stay in input order.
    """
    post_id = pl.col("post_id")
    is_long_id = post_id.str.len_bytes() >= MIN_SERIAL_ID_DIGITS
    serial_id = pl.when(is_long_id).then(post_id.cast(pl.UInt64, strict=False))
    keys = posts.with_row_index("index").with_columns(
        serial_id=serial_id, identity_hash=_hash_post_identity(posts, serial_id)
    )
    directions = {"account_rank": False, "position": False, "created_at": True, "serial_id": True}
    is_descending = {name: value for name, value in directions.items() if keys[name].count()}
    if "created_at" in is_descending:
        keys = keys.with_columns(text_rank=_rank_equal_keys(keys, list(is_descending)))
        is_descending["text_rank"] = False
    keys = keys.select(*is_descending, "index", "identity_hash", LOCATION_INDEX, ROW_NUMBER)
    # Without nulls and with a unique last key, Polars takes a faster sort.
    sort_keys = [
        ~pl.col(name).to_physical().fill_null(0)
        if descending
        else pl.col(name).fill_null(2**31 - 1)
        for name, descending in is_descending.items()
    ]
    keys = keys.sort(*sort_keys, "index")
    if keys["identity_hash"].count():
        identity = pl.col("identity_hash") ^ pl.col("account_rank").hash()
        is_duplicate = identity.is_not_null() & ~identity.is_first_distinct()
        collector.skip_collected_rows("posts collected twice", keys.filter(is_duplicate))
        keys = keys.filter(~is_duplicate)
    return keys.with_columns(position=pl.int_range(pl.len(), dtype=pl.Int32).over("account_rank"))


def _hash_post_identity(posts: pl.DataFrame, serial_id: pl.Expr) -> pl.Expr:
    """Return a hash that is equal for two copies of an account's post, or null if nothing tells."""
    post_id, repost_of, date = pl.col("post_id"), pl.col("repost_of"), pl.col("created_at")
    cases = {
        "global_id": pl.when(pl.col("global_id").is_not_null()).then(pl.col("global_id").hash()),
        "post_id": pl.when(serial_id.is_not_null() | post_id.str.starts_with("at://"))
        .then(post_id.hash())
        .when(post_id.is_not_null())  # two files may use the same row numbers as ids
        .then(post_id.hash() ^ pl.col("text").hash(1)),
        "repost_of": pl.when(repost_of.is_not_null()).then(repost_of.hash() ^ date.hash(1)),
        "created_at": pl.when(date.is_not_null()).then(date.hash() ^ pl.col("text").hash(1)),
    }
    hashes = [value for name, value in cases.items() if posts[name].count()]
    return pl.coalesce(*hashes, pl.lit(None, pl.UInt64))


def _rank_equal_keys(keys: pl.DataFrame, sort_columns: list[str]) -> pl.Series:
    """Rank by text the dated posts with equal `sort_columns`. Sorting all texts would be slow."""
    has_equal_key = pl.struct(sort_columns).hash().is_duplicated()
    ambiguous = keys.filter(pl.col("created_at").is_not_null() & has_equal_key)
    ranked = ambiguous.sort("text", "kind", "index").select("index").with_row_index("rank")
    return pl.zeros(keys.height, pl.UInt32, eager=True).scatter(ranked["index"], ranked["rank"])
