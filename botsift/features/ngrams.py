"""Hashed byte 2-, 3- and 4-grams, for a whole column of texts at once."""

import numpy as np
import polars as pl

BUCKET_BITS = 16
NGRAM_BUCKET_COUNT = 1 << BUCKET_BITS
HASH_MULTIPLIER = np.uint32(0x9E3779B1)  # Fibonacci hashing
TEXT_BATCH_SIZE = 2048


def hash_ngrams(texts: pl.Series) -> pl.Series:
    """Return the sorted distinct buckets of each of the UTF-8 `texts`. Null stays null."""
    starts = range(0, len(texts), TEXT_BATCH_SIZE)
    batches = [_hash_batch(texts.slice(start, TEXT_BATCH_SIZE)) for start in starts]
    return pl.concat([pl.Series(dtype=pl.List(pl.UInt16)), *batches]).alias(texts.name)


def _hash_batch(texts: pl.Series) -> pl.Series:
    padded = (" " + texts + " ").fill_null("")
    text_bytes = np.frombuffer(padded.str.join().item().encode(), np.uint8).astype(np.uint32)
    rows = np.arange(len(texts), dtype=np.uint32)
    byte_rows = np.repeat(rows, padded.str.len_bytes().to_numpy())
    # A key has the text's row in its high bits and the bucket in its low bits.
    keys, ngrams = [], text_bytes
    for offset in (1, 2, 3):
        ngrams = ngrams[:-1] << np.uint32(8) | text_bytes[offset:]
        buckets = (ngrams * HASH_MULTIPLIER) >> (32 - BUCKET_BITS)
        is_within_text = byte_rows[:-offset] == byte_rows[offset:]
        keys.append((byte_rows[offset:] << BUCKET_BITS | buckets)[is_within_text])
    sorted_keys = np.sort(np.concatenate(keys))
    distinct_keys = sorted_keys[np.diff(sorted_keys, prepend=sorted_keys[:1] + 1) != 0]
    bucket_lists = (
        pl.DataFrame(
            {"row": distinct_keys >> BUCKET_BITS, "bucket": distinct_keys.astype(np.uint16)}
        )
        .set_sorted("row")
        .group_by("row")
        .agg("bucket")
    )
    return pl.DataFrame({"row": rows}).join(
        bucket_lists, on="row", how="left", maintain_order="left"
    )["bucket"]
