"""Polarity scoring compared with VADER called per post, on distinct posts."""

import polars as pl
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.measure import (
    Options,
    Result,
    format_thread_count,
    measure_seconds,
    run_in_subprocess,
)
from benchmarks.posts import sample_posts
from botsift.text.emojis import convert_emojis
from botsift.text.sentiment import MAX_SERIAL_TEXTS, compute_polarities

POST_COUNT = 200_000


def time_scoring(texts: pl.Series) -> tuple[float, pl.DataFrame]:
    """Return the seconds to score `texts`, including worker start-up, and the polarities."""
    measurement = measure_seconds(lambda: compute_polarities(texts))
    get_reusable_executor().shutdown()
    return measurement


def run(options: Options) -> Result:
    """Return the speed-up over the reference as `ratio`, and whether the scores are `exact`."""
    posts, source = sample_posts(options.data, int(POST_COUNT * options.scale))
    texts = convert_emojis(pl.Series(posts), "text")
    (seconds, polarities), peak_gb = run_in_subprocess(time_scoring, texts)
    analyzer = SentimentIntensityAnalyzer()
    reference_seconds, scores = measure_seconds(
        lambda: [analyzer.polarity_scores(text) for text in texts.to_list()]
    )
    expected = [(score["pos"], score["neg"], score["neu"]) for score in scores]
    return {
        "ratio": reference_seconds / seconds,
        "peak_gb": peak_gb,
        "posts_per_second": len(texts) / seconds,
        "exact": polarities.rows() == expected,
        "ours": format_thread_count(cpu_count() if len(texts) > MAX_SERIAL_TEXTS else 1),
        "reference": f"VADER per post, {format_thread_count(1)}",
        "posts": source,
    }
