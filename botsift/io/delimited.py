"""CSV and TSV files.

The `csv` module defines the dialect, since it reports the line of a quoting error and handles
ragged rows. Polars parses the leading blocks on which both must agree: without that, ingesting a
large file takes a quarter more CPU time.
"""

import csv
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from threading import Lock
from typing import IO

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.io.files import MAX_RECORD_LENGTH, InputFile
from botsift.io.header import HEADER_SEARCH_ROWS, NumberedRow, batch_rows, build_table, find_header
from botsift.io.raw_table import ROW_NUMBER, RawTable, SourceLocation, Vocabulary

DELIMITERS = ",;\t|"
HEADER_SAMPLE_LENGTH = 2**19  # characters
BLOCK_BYTES = 7_000_000
MAX_BLOCK_COLUMNS = 200  # bounds the size of the regex that validates a block
MAX_BLOCK_EXTENSION_LINES = 100
QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')

_FIELD_SIZE_LOCK = Lock()


@dataclass(frozen=True)
class DelimitedFile:
    """A file with the options that it is parsed with."""

    file: InputFile
    encoding: str
    errors: str = "strict"
    delimiter: str = ","

    def iter_rows(self, skip_count: int = 0) -> Iterator[NumberedRow]:
        """Yield the rows after the first `skip_count` lines, each with its first line's number."""
        lines = islice(self.file.iter_lines(self.encoding, self.errors), skip_count, None)
        line_number = skip_count + 1
        if self.delimiter == "\t" and self._has_constant_tab_count(skip_count):
            # Many programs write TSV without quoting, so a quote must not join lines.
            for number, line in enumerate(lines, start=line_number):
                cells = line.rstrip("\r\n").split("\t")
                yield number, list(map(_strip_quotes, cells)) if '"' in line else cells
            return
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            while (row := _read_row(reader)) is not None:
                yield line_number, row
                line_number = skip_count + reader.line_num + 1
        except csv.Error as error:
            raise BotsiftError(
                f"{self.file.name}, line {line_number}: truncated or badly quoted ({error})."
            ) from error

    def iter_batches(
        self, location: SourceLocation, column_count: int, skip_count: int
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows after the first `skip_count` lines as `column_count` text columns."""
        if self.encoding.lower().startswith("utf-8") and 1 < column_count <= MAX_BLOCK_COLUMNS:
            parsed_line_count = yield from self._parse_regular_blocks(column_count, skip_count)
            if parsed_line_count is None:
                return
            skip_count = parsed_line_count
        yield from batch_rows(self.iter_rows(skip_count), location, column_count)

    def _parse_regular_blocks(
        self, column_count: int, line_count: int
    ) -> Generator[pl.DataFrame, None, int | None]:
        """Yield the blocks after `line_count` lines, up to the first that is not regular CSV.

        Return the number of lines before that block, or None at the end of the file.
        """
        pattern = _build_block_pattern(self.delimiter, column_count)
        schema = {f"column_{index}": pl.String for index in range(column_count)}
        with self.file.open() as stream:
            preamble = b"".join(stream.readline(BLOCK_BYTES) for _ in range(line_count))
            if preamble.count(b"\n") != line_count or re.search(rb"\r(?!\n)", preamble):
                return line_count
            while block := _read_block(stream):
                if len(block) >= MAX_RECORD_LENGTH or not _matches_pattern(block, pattern):
                    return line_count
                rows = pl.read_csv(block, has_header=False, separator=self.delimiter, schema=schema)
                rows = rows.select(pl.all().fill_null("").str.strip_chars_start(" "))
                break_counts = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
                line_spans = rows.select((break_counts + 1).cast(pl.Int64)).to_series()
                line_numbers = line_count + 1 + line_spans.cum_sum() - line_spans
                yield rows.with_columns(line_numbers.alias(ROW_NUMBER))
                line_count += int(line_spans.sum())
        return None

    def _has_constant_tab_count(self, skip_count: int) -> bool:
        lines = islice(self.file.iter_lines(self.encoding, "replace"), skip_count, None)
        tab_counts = (line.count("\t") for line in lines if line.strip())
        first_count = next(tab_counts, 0)
        return all(count == first_count for count in tab_counts)


def read_delimited(source: DelimitedFile, vocabulary: Vocabulary) -> RawTable | None:
    """Return the table in `source`, split at the delimiter that gives the best header, if any."""
    with source.file.open_text(source.encoding, "replace") as text:
        first_lines = re.split(r"\r\n?|\n", text.read(HEADER_SAMPLE_LENGTH))
    first_rows = {delimiter: _parse_first_rows(first_lines, delimiter) for delimiter in DELIMITERS}
    delimiter = max(DELIMITERS, key=lambda option: find_header(first_rows[option], vocabulary))
    location = SourceLocation(str(source.file.name), "line", source.encoding)
    read_body = partial(replace(source, delimiter=delimiter).iter_batches, location)
    return build_table(location, first_rows[delimiter], read_body, vocabulary)


def _read_row(reader: Iterator[list[str]]) -> list[str] | None:
    """Return the next row, or None. The field size limit is process-wide, so it is restored."""
    with _FIELD_SIZE_LOCK:
        previous_limit = csv.field_size_limit(MAX_RECORD_LENGTH)
        try:
            return next(reader, None)
        finally:
            csv.field_size_limit(previous_limit)


def _parse_first_rows(lines: list[str], delimiter: str) -> list[NumberedRow]:
    """Parse leniently, since `delimiter` is only a candidate and `lines` end anywhere."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [(reader.line_num + 1, _read_row(reader) or []) for _ in lines[:HEADER_SEARCH_ROWS]]


def _strip_quotes(cell: str) -> str:
    match = QUOTED_CELL.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell


def _build_block_pattern(delimiter: str, column_count: int) -> str:
    """Return a regex for complete RFC 4180 rows. In TSV, a quote may be text, so none matches."""
    if delimiter == "\t":
        cell = r'[^"\r\n\t]*'
    else:
        cell = rf"""(?:"(?:[^"\r]|\r\n|"")*"|[^"\r\n{delimiter}]*)"""
    return rf"^(?:{cell}(?:[{delimiter}]{cell}){{{column_count - 1}}}\r?\n)+$"


def _matches_pattern(block: bytes, pattern: str) -> bool:
    try:
        return bool(pl.Series([block]).cast(pl.String).str.contains(pattern).item())
    except pl.exceptions.ComputeError:  # invalid UTF-8
        return False


def _read_block(stream: IO[bytes]) -> bytes:
    """Return about BLOCK_BYTES, extended to a line ending outside quotes."""
    parts = [stream.read(BLOCK_BYTES), stream.readline(BLOCK_BYTES)]
    quote_count = sum(part.count(b'"') for part in parts)
    while quote_count % 2 and len(parts) < MAX_BLOCK_EXTENSION_LINES:
        parts.append(stream.readline(2**16))
        quote_count += parts[-1].count(b'"')
    return b"".join(parts)
