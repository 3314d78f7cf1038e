"""Seven sentiment statistics per account (ESA-BotRGCN, eq. 4-15)."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from botsift.runtime.engine import LOCAL_ENGINE, Engine
from botsift.text import vader

POLARITY_COLUMNS = ("positive", "negative", "neutral")
BASIC_SENTIMENT_COLUMNS = (*POLARITY_COLUMNS, "complexity")
SENTIMENT_COLUMNS = (*BASIC_SENTIMENT_COLUMNS, "span", "volatility", "consistency")
TEXT_BATCH_SIZE = 5000
MAX_SERIAL_TEXTS = 50_000  # up to this count, starting worker processes costs more than it saves


def compute_polarities(texts: pl.Series) -> pl.DataFrame:
    """Return VADER's positive, negative and neutral proportions, one row for each of `texts`."""
    from joblib import Parallel, delayed  # slow to import, and most importers need only the columns

    distinct_texts = texts.unique()
    batches = (
        distinct_texts.slice(offset, TEXT_BATCH_SIZE).to_list()
        for offset in range(0, len(distinct_texts), TEXT_BATCH_SIZE)
    )
    parallel = Parallel(n_jobs=-1 if len(distinct_texts) > MAX_SERIAL_TEXTS else 1, batch_size=1)
    buffers = parallel(map(delayed(vader.score_texts), batches))
    scores = np.frombuffer(b"".join(buffers)).reshape(-1, len(POLARITY_COLUMNS))
    lookup = pl.DataFrame(scores, POLARITY_COLUMNS, orient="row").with_columns(text=distinct_texts)
    return texts.to_frame("text").join(lookup, "text", "left", maintain_order="left").drop("text")


def compute_sentiment_statistics(
    timelines: Iterable[pl.DataFrame], engine: Engine = LOCAL_ENGINE
) -> pl.DataFrame:
    """Return `id` and SENTIMENT_COLUMNS for each account in `timelines` with a non-empty post."""
    batches = (
        posts.select("account_id", "text").filter(pl.col("text") != "") for posts in timelines
    )
    return pl.concat(engine.map(_aggregate_by_account, batches), rechunk=True)


def _aggregate_by_account(posts: pl.DataFrame) -> pl.DataFrame:
    has_previous_post = pl.col("id") == pl.col("id").shift()
    return (
        compute_polarities(posts["text"])
        .with_columns(id=posts["account_id"], complexity=_compute_entropy())
        .with_columns(cosine=pl.when(has_previous_post).then(_compute_cosine_to_previous_row()))
        .group_by("id", maintain_order=True)
        .agg(
            pl.col(BASIC_SENTIMENT_COLUMNS).mean(),
            span=pl.col("positive").max() + pl.col("negative").max(),
            volatility=pl.col("complexity").std(),
            consistency=pl.col("cosine").mean(),
        )
        .with_columns(pl.col(SENTIMENT_COLUMNS).cast(pl.Float32))
    )


def _compute_entropy() -> pl.Expr:
    # VADER rounds its proportions, so they do not sum to exactly 1.
    fractions = [pl.col(name) / pl.sum_horizontal(POLARITY_COLUMNS) for name in POLARITY_COLUMNS]
    terms = [(fraction * fraction.log()).fill_nan(0) for fraction in fractions]
    return pl.sum_horizontal(terms).abs()


def _compute_cosine_to_previous_row() -> pl.Expr:
    components = [pl.col(name) for name in ("positive", "negative", "complexity")]
    norm = pl.sum_horizontal(component**2 for component in components).sqrt()
    dot_product = pl.sum_horizontal(component * component.shift() for component in components)
    return (
        pl.when((norm == 0) | (norm.shift() == 0))  # an entirely neutral post is the zero vector
        .then((norm == norm.shift()).cast(pl.Float64))
        .otherwise(dot_product / (norm * norm.shift()))
    )
