"""Overlap the production of batches with their use. Polars and pyarrow release the GIL."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import polars as pl


def prefetch_batches(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield `batches`, each of which is computed in a worker thread while the last is in use."""
    with ThreadPoolExecutor(1) as executor:
        for batch in executor.map(next, repeat(batches), repeat(None), buffersize=1):
            if batch is None:
                return
            yield batch
