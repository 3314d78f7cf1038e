"""The embedding cache's throughput as it fills and then evicts."""

from functools import partial

from benchmarks.measure import (
    Options,
    Result,
    format_thread_count,
    measure_seconds,
    run_in_subprocess,
)
from botsift.text.cache import TextCache, get_size_limit_gb

TEXT_COUNT = 20_000_000
TEXT_BATCH_SIZE = 50_000
VECTOR = bytes(range(256)) * 6  # the size of a roberta-base vector


def store_missing(cache: TextCache, texts: list[str]) -> None:
    """Look up `texts` and store the misses, as the embedder does."""
    hits = cache.get_many(texts)
    cache.put_many({text: VECTOR for text in texts if text not in hits})


def fill_cache(batch_count: int) -> tuple[list[float], float]:
    """Return the seconds for each of `batch_count` batches of new texts, and the file's GB."""
    batch_seconds = []
    with TextCache("embeddings", {"model": "synthetic"}) as cache:
        for batch_index in range(batch_count):
            texts = [f"{batch_index} {index}" for index in range(TEXT_BATCH_SIZE)]
            seconds, _ = measure_seconds(partial(store_missing, cache, texts))
            batch_seconds.append(seconds)
    return batch_seconds, cache.path.stat().st_size / 1e9


def run(options: Options) -> Result:
    """Return as `ratio` the time for the first tenth of the batches over that for the last."""
    batch_count = max(10, int(TEXT_COUNT * options.scale) // TEXT_BATCH_SIZE)
    (batch_seconds, file_gb), peak_gb = run_in_subprocess(fill_cache, batch_count)
    decile_size = batch_count // 10
    first_seconds = sum(batch_seconds[:decile_size])
    last_seconds = sum(batch_seconds[-decile_size:])
    return {
        "ratio": first_seconds / last_seconds,
        "peak_gb": peak_gb,
        "ours": format_thread_count(1),
        "texts": f"{batch_count * TEXT_BATCH_SIZE:,} synthetic",
        "texts_per_second_when_full": decile_size * TEXT_BATCH_SIZE / last_seconds,
        "file_gb": file_gb,
        "limit_gb": get_size_limit_gb(),
    }
