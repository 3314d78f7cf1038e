"""A table as its file has it: batches under the file's headers, with each row's location."""

import json
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from botsift.core.errors import BotsiftError

ROW_NUMBER = "__row_number__"  # the column of each batch that holds its line, row or record number
ROW_BATCH_SIZE = 100_000
SAMPLE_ROW_COUNT = 100

type LocationUnit = Literal["line", "row", "record"]


@dataclass
class SourceLocation:
    """Names a row of one table in messages, and tallies the rows that could not be read."""

    name: str
    unit: LocationUnit
    encoding: str = "utf-8"
    skip_malformed: bool = False  # record malformed rows instead of raising
    source_headers: Mapping[str, str] = field(default_factory=dict)  # of renamed columns
    row_count: int = 0
    malformed_rows: list[int] = field(default_factory=list)
    empty_rows: list[int] = field(default_factory=list)  # records that yielded no item
    undated_rows: list[int] = field(default_factory=list)  # rows with an unreadable date

    def describe_row(self, row_number: int) -> str:
        """Return the table's name with `row_number`, such as "a.csv, line 3"."""
        return f"{self.name}, {self.unit} {row_number}"

    def report_malformed(self, row_number: int, reason: str) -> None:
        """Raise a BotsiftError with `reason`, or record `row_number` if `skip_malformed` is set."""
        if not self.skip_malformed:
            raise BotsiftError(f"{self.describe_row(row_number)}: {reason}")
        self.malformed_rows.append(row_number)

    def reject_rows(
        self, rows: pl.DataFrame, column: str, is_invalid: pl.Expr | pl.Series, reason: str
    ) -> None:
        """Raise a BotsiftError that quotes `column` in the first of `rows` that `is_invalid`."""
        first_invalid = rows.filter(is_invalid).head(1)
        if first_invalid.height:
            value = cast_to_text(first_invalid[column]).item()
            quoted_value = repr(value[:60]) if value else "an empty value"
            location = self.describe_row(first_invalid[ROW_NUMBER].item())
            header = self.source_headers.get(column, column)
            raise BotsiftError(f"{location}, column {header!r}: {quoted_value} {reason}")


@dataclass(frozen=True)
class RawTable:
    """A table that is read lazily. Columns are text, unless the file stores their types."""

    location: SourceLocation
    headers: list[str]  # for nested records, the paths in the first records
    iter_batches: Callable[[], Iterator[pl.DataFrame]]
    sample: pl.DataFrame | None = None  # the first rows of a flat table
    # For nested records: reads `iter_batches` with these paths too, beside those of the vocabulary.
    iter_with_paths: Callable[[Collection[str]], Iterator[pl.DataFrame]] | None = None


class Vocabulary:
    """The column names that the caller can use. They locate a header row and prune nested data."""

    def __init__(
        self,
        names: Iterable[str],
        normalize: Callable[[str], str],
        simplify_path: Callable[[str], str],
    ) -> None:
        """Compare `names` after `normalize`. `simplify_path` names a nested value's column."""
        self.normalize, self.simplify_path = normalize, simplify_path
        self._names = set(names)
        self._keys = frozenset(map(normalize, self._names))
        self._sorted_keys = sorted(self._keys)

    def extend(self, names: Collection[str]) -> Vocabulary:
        """Return a vocabulary that also has `names`."""
        if not names:
            return self
        return Vocabulary([*self._names, *names], self.normalize, self.simplify_path)

    def __contains__(self, header: str) -> bool:
        return self.normalize(header) in self._keys

    def count_matches(self, headers: Iterable[str]) -> int:
        """Return the number of distinct names among `headers`."""
        return len(self._keys.intersection(map(self.normalize, headers)))

    def has_prefix(self, path: str) -> bool:
        """Return whether any name starts with `path`."""
        prefix = self.normalize(path)
        index = bisect_left(self._sorted_keys, prefix)
        return index < len(self._sorted_keys) and self._sorted_keys[index].startswith(prefix)


def cast_to_text(column: pl.Series) -> pl.Series:
    """Return `column` as a CSV file would hold it, with lists and structs as JSON."""
    if not column.dtype.is_nested():
        return column.cast(pl.String)
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    cells = [None if value is None else encode(value) for value in column.to_list()]
    return pl.Series(column.name, cells, pl.String)
