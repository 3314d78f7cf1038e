"""Parquet files and data frames. Their numbers, dates, booleans and structs keep their types."""

from collections.abc import Iterable, Iterator

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.io.files import InputFile
from botsift.io.raw_table import (
    ROW_BATCH_SIZE,
    ROW_NUMBER,
    SAMPLE_ROW_COUNT,
    RawTable,
    SourceLocation,
    Vocabulary,
)

PARQUET_MAGIC = b"PAR1"
PRESERVED_DTYPES = (pl.String, pl.Boolean, pl.Date, pl.Datetime)
UNSUPPORTED_DTYPES = (pl.Binary, pl.Object, pl.Duration)


def read_parquet(file: InputFile, vocabulary: Vocabulary) -> RawTable:
    """Return the table in `file`. Nested columns outside `vocabulary` are null."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def iter_batches(batch_size: int = ROW_BATCH_SIZE) -> Iterator[pl.DataFrame]:
        with file.open() as stream:
            try:
                record_batches = pq.ParquetFile(stream).iter_batches(batch_size)
                yield from _prepare_batches(map(pl.DataFrame, record_batches), vocabulary)
            except pa.ArrowException as error:
                raise BotsiftError(f"{file.name} is truncated or corrupt: {error}") from error

    sample = next(iter_batches(SAMPLE_ROW_COUNT), pl.DataFrame({ROW_NUMBER: []}))
    location = SourceLocation(str(file.name), "row")
    return RawTable(location, sample.drop(ROW_NUMBER).columns, iter_batches, sample)


def read_frame(name: str, frame: pl.DataFrame, vocabulary: Vocabulary) -> RawTable:
    """Return `frame` as a table called `name`, exactly as if it were read from Parquet."""

    def iter_batches() -> Iterator[pl.DataFrame]:
        return _prepare_batches(frame.iter_slices(ROW_BATCH_SIZE), vocabulary)

    sample = next(_prepare_batches([frame.head(SAMPLE_ROW_COUNT)], vocabulary))
    return RawTable(SourceLocation(name, "row"), frame.columns, iter_batches, sample)


def _prepare_batches(
    batches: Iterable[pl.DataFrame], vocabulary: Vocabulary
) -> Iterator[pl.DataFrame]:
    start = 1
    for batch in batches:
        columns = [_simplify_dtype(column, vocabulary) for column in batch]
        row_numbers = pl.int_range(start, start + batch.height, eager=True)
        yield pl.DataFrame([*columns, row_numbers.alias(ROW_NUMBER)])
        start += batch.height


def _simplify_dtype(column: pl.Series, vocabulary: Vocabulary) -> pl.Series:
    """Return `column` with one of the few types that callers have to handle."""
    dtype = column.dtype
    if dtype in UNSUPPORTED_DTYPES or (
        dtype.is_nested() and not vocabulary.has_prefix(column.name)
    ):
        return pl.repeat(None, len(column), dtype=pl.String, eager=True).alias(column.name)
    if dtype in PRESERVED_DTYPES or dtype.is_integer() or dtype.is_float() or dtype.is_nested():
        return column
    return column.cast(pl.String)  # categories, decimals, times of day and all-null columns
