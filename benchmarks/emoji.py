"""Emoji conversion compared with `emoji.demojize` called per post."""

import emoji
import polars as pl

from benchmarks.measure import (
    Options,
    Result,
    format_thread_count,
    measure_seconds,
    run_in_subprocess,
)
from benchmarks.posts import sample_posts
from botsift.text.emojis import convert_emojis

POST_COUNT = 200_000


def time_conversion(texts: list[str]) -> float:
    """Return the seconds that `convert_emojis` takes for `texts`."""
    column = pl.Series(texts)
    return measure_seconds(lambda: convert_emojis(column, "text"), 3)[0]


def run(options: Options) -> Result:
    """Return the speed-up over the reference as `ratio`, with throughput and peak memory."""
    texts, source = sample_posts(options.data, int(POST_COUNT * options.scale))
    seconds, peak_gb = run_in_subprocess(time_conversion, texts)
    reference_seconds, _ = measure_seconds(lambda: [emoji.demojize(text) for text in texts])
    return {
        "ratio": reference_seconds / seconds,
        "peak_gb": peak_gb,
        "posts_per_second": len(texts) / seconds,
        "ours": format_thread_count(pl.thread_pool_size()),
        "reference": f"emoji.demojize per post, {format_thread_count(1)}",
        "posts": source,
    }
