"""Two vectors per account: its bio's and the mean of its newest posts' (ESA-BotRGCN, eq. 16-18)."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl
from tqdm import tqdm

from botsift.core.tables import iter_timelines
from botsift.runtime.engine import LOCAL_ENGINE, Engine
from botsift.runtime.progress import TimeEstimator, create_progress_counter
from botsift.text.emojis import EmojiMode, convert_emojis
from botsift.text.encoder.embedder import Embedder

logger = logging.getLogger(__name__)

# Large enough to fill encoder batches with equal lengths, small enough to spread over a cluster.
TEXT_BATCH_SIZE = {"cpu": 10_000, "cuda": 50_000}
# A mean is cached under its texts, so it is still a hit after their own entries are evicted.
CACHE_KEY = pl.col("texts").list.join("\0")
VECTOR_COLUMNS = ("bio_vector", "post_vector")


def compute_account_vectors(
    accounts: pl.DataFrame,
    posts: pl.LazyFrame,
    changes: pl.LazyFrame,
    embedder: Embedder,
    emoji_mode: EmojiMode,
    engine: Engine = LOCAL_ENGINE,
) -> pl.DataFrame:
    """Return `id`, `bio_vector` and `post_vector` for `accounts`; null where there is no text.

    Args:
        accounts: The accounts, with `id` and `bio`.
        posts: The posts to average. Those of other accounts are ignored.
        changes: Texts from the emoji and rewrite steps, which replace those in `posts`.
        embedder: Computes and caches the vectors.
        emoji_mode: `strip` also removes the emojis from bios.
        engine: Runs the batches that are not cached.
    """
    # The paper converts emojis only in posts, but the ablation without emojis must see none.
    bio_texts = convert_emojis(accounts["bio"], "strip" if emoji_mode == "strip" else "raw")
    bios = accounts.lazy().select(account_id="id", text=bio_texts)
    posts = posts.filter(pl.col("account_id").is_in(accounts["id"].implode()))
    batch_size = TEXT_BATCH_SIZE["cuda" if engine.has_gpu(embedder.device) else "cpu"]
    batches = chain(
        _group_texts(iter_timelines(bios, None, size=batch_size), "bio_vector"),
        _group_texts(iter_timelines(posts, changes, size=batch_size), "post_vector"),
    )
    text_count = _count_non_empty_texts(bios) + _count_non_empty_texts(posts)
    means = _compute_mean_vectors(batches, text_count, embedder, engine)

    table = accounts.select("id")
    for column in VECTOR_COLUMNS:
        vectors = means.filter(column=column).select("id", pl.col("vector").alias(column))
        table = table.join(vectors, on="id", how="left", maintain_order="left")
    return table


def _group_texts(timelines: Iterable[pl.DataFrame], column: str) -> Iterator[pl.DataFrame]:
    """Yield rows of `id`, its non-empty `texts`, and the output `column` for their mean."""
    for posts in timelines:
        by_account = posts.filter(pl.col("text") != "").group_by(id="account_id")
        yield by_account.agg(texts="text").with_columns(column=pl.lit(column))


def _count_non_empty_texts(posts: pl.LazyFrame) -> int:
    return int(posts.select((pl.col("text") != "").sum()).collect(engine="streaming").item())


def _count_grouped_texts(rows: pl.DataFrame) -> int:
    return int(rows["texts"].list.len().sum())


def _compute_mean_vectors(
    batches: Iterable[pl.DataFrame], text_count: int, embedder: Embedder, engine: Engine
) -> pl.DataFrame:
    """Return `id`, `column` and `vector` for each row. `text_count` is the total in `batches`."""
    cached_batches: list[pl.DataFrame] = []
    computed_batches: list[pl.DataFrame] = []

    def iter_cache_misses() -> Iterator[pl.DataFrame]:
        for batch in batches:
            keys = batch.select(CACHE_KEY).to_series().to_list()
            vector_by_key = cache.get_many(keys)
            vectors = pl.Series("vector", [vector_by_key.get(key) for key in keys], pl.Binary)
            hits = batch.with_columns(vectors).drop_nulls("vector")
            cached_batches.append(_deserialize_rows(hits, embedder))
            progress.skip(_count_grouped_texts(hits))
            if vectors.has_nulls():
                yield batch.filter(vectors.is_null())

    with (
        embedder.open_cache("accounts", engine) as cache,
        create_progress_counter("Embedding", "texts", text_count) as progress_bar,
    ):
        progress = _Progress(progress_bar, text_count)
        embedder.on_progress = progress.advance
        for rows in engine.map(embedder.add_mean_vectors, iter_cache_misses(), embedder.device):
            cache.put_many(dict(rows.select(CACHE_KEY, "vector").rows()))
            computed_batches.append(_deserialize_rows(rows, embedder))
            progress.complete_batch(_count_grouped_texts(rows))

    means = pl.concat(cached_batches + computed_batches)
    if means.height:
        hit_count = sum(batch.height for batch in cached_batches)
        logger.info("Embedded %d bios and timelines; %d were cached.", means.height, hit_count)
    return means


def _deserialize_rows(rows: pl.DataFrame, embedder: Embedder) -> pl.DataFrame:
    vectors = embedder.deserialize_vectors(rows["vector"].to_list())
    dtype = pl.Array(pl.Float16, embedder.pinned.width)
    return rows.select("id", "column").with_columns(pl.Series("vector", vectors, dtype))


class _Progress:
    """Counts texts on a progress bar, and logs an estimate of the remaining time."""

    def __init__(self, progress_bar: tqdm[None], text_count: int) -> None:
        self._progress_bar = progress_bar
        self._total_count = text_count
        self._completed_count = 0
        self._time_estimator = TimeEstimator("Embedding")

    def skip(self, text_count: int) -> None:
        self._total_count -= text_count
        self._progress_bar.total = self._total_count

    def advance(self, text_count: float) -> None:
        self._progress_bar.update(text_count)
        self._time_estimator.update(self._progress_bar.n, self._total_count)

    def complete_batch(self, text_count: int) -> None:
        """Catch up on texts that were duplicates, cached singly or embedded on another machine."""
        self._completed_count += text_count
        self.advance(max(0, self._completed_count - self._progress_bar.n))
