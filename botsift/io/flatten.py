"""Flatten nested records into text columns that are named by path, such as `user.name`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from types import NoneType
from typing import Any

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.io.json_records import NumberedRecord, Record
from botsift.io.raw_table import (
    ROW_BATCH_SIZE,
    ROW_NUMBER,
    SAMPLE_ROW_COUNT,
    SourceLocation,
    Vocabulary,
)

type Row = Mapping[str, object]
type Item = tuple[str, Row]  # a batch key and a row; rows with different keys never share a batch
type RecordParser = Callable[[Record], Iterable[Item]]

MAX_DEPTH = 12
MAX_COLUMNS = 500
MAX_BUFFERED_ITEMS = ROW_BATCH_SIZE // 4
MAX_SAMPLE_RECORDS = 2000
MAX_SAMPLE_PATHS = 2000
SAMPLE_LIST_LENGTH = 3
# What a RecordParser raises on a record of an unexpected shape.
SHAPE_ERRORS = (KeyError, TypeError, AttributeError, IndexError, OverflowError, ValueError, OSError)


class ColumnChunk(dict[str, Sequence[object]]):
    """Many flat rows from one record, as equally long columns: much faster than a dict per row."""

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(next(iter(self.values())))


class _PathNode(dict[str, "_PathNode | None"]):
    """A lazily built trie of paths. A child that leads to no name in the vocabulary is None."""

    def __init__(
        self, vocabulary: Vocabulary, all_columns: set[str], path: str = "", depth: int = 0
    ) -> None:
        self.vocabulary, self.all_columns = vocabulary, all_columns
        self.path, self.depth = path, depth
        self.is_column = path in vocabulary
        self.column = vocabulary.simplify_path(path)
        if self.is_column:
            all_columns.add(self.column)

    def __missing__(self, key: str) -> _PathNode | None:
        path = _drop_surrogates(f"{self.path}.{key}".lstrip("."))
        child = None
        if self.depth < MAX_DEPTH and self.vocabulary.has_prefix(path):
            child = _PathNode(self.vocabulary, self.all_columns, path, self.depth + 1)
        self[key] = child
        return child

    def flatten_record(self, record: Row) -> dict[str, object]:
        """Return `record` as one row. A null becomes "", so that it differs from an absent key."""
        row: dict[str, object] = {}
        lists: dict[str, list[object]] = {}
        self._visit_object(record, row, lists)
        for column, values in lists.items():
            joined = " ".join(str(value) for value in values if value != "")
            row[column] = f"[{joined}]"
        return row

    def _visit_object(
        self, record: Row, row: dict[str, object], lists: dict[str, list[object]]
    ) -> None:
        for key, value in record.items():
            if (child := self[key]) is None:
                continue
            if isinstance(value, list):
                child._visit_list(value, lists)
            elif value and isinstance(value, dict):
                child._visit_object(value, row, lists)
            elif not child.is_column:
                continue
            elif value or value == 0:
                row[child.column] = value
            else:
                row.setdefault(child.column, "")

    def _visit_list(self, elements: list[object], lists: dict[str, list[object]]) -> None:
        if self.is_column:
            scalars = (value for value in elements if not isinstance(value, dict | list | None))
            lists.setdefault(self.column, []).extend(scalars)
        for element in elements:
            if isinstance(element, dict):
                row: dict[str, object] = {}
                self._visit_object(element, row, lists)
                for column, value in row.items():
                    lists.setdefault(column, []).append(value)


def flatten_records(
    records: Iterable[NumberedRecord],
    parse_record: RecordParser,
    location: SourceLocation,
    vocabulary: Vocabulary,
) -> Iterator[pl.DataFrame]:
    """Yield batches of the items that `parse_record` extracts, with the paths in `vocabulary`."""
    root = _PathNode(vocabulary, set())
    buffers: dict[str, tuple[list[int], list[Row]]] = {}
    for record_number, record in records:
        location.row_count += 1
        items = _try_parse(parse_record, record)
        if items is None:
            reason = "truncated, or not a JSON object like the others."
            location.report_malformed(record_number, reason)
            continue
        if not items:
            location.empty_rows.append(record_number)
        for batch_key, item in items:
            row_numbers, rows = buffers.setdefault(batch_key, ([], []))
            if isinstance(item, ColumnChunk):
                row_numbers += [record_number] * item.height
                rows.append(item)
            else:
                row_numbers.append(record_number)
                rows.append(root.flatten_record(item))
            if len(root.all_columns) > MAX_COLUMNS:
                raise BotsiftError(
                    f"{location.describe_row(record_number)}: more than the limit of "
                    f"{MAX_COLUMNS} distinct field names."
                )
            if len(row_numbers) >= ROW_BATCH_SIZE or len(rows) >= MAX_BUFFERED_ITEMS:
                yield build_text_frame(*buffers.pop(batch_key))
    for row_numbers, rows in buffers.values():
        yield build_text_frame(row_numbers, rows)


def sample_paths(
    records: Iterable[NumberedRecord], parse_record: RecordParser, vocabulary: Vocabulary
) -> list[str]:
    """Return all paths in the first items of `records`, those in `vocabulary` first."""
    items = chain.from_iterable(
        _try_parse(parse_record, record) or () for _, record in islice(records, MAX_SAMPLE_RECORDS)
    )
    paths: dict[str, None] = {}
    for _, item in islice(items, SAMPLE_ROW_COUNT):
        paths |= dict.fromkeys(islice(_iter_paths(item, "", MAX_DEPTH), MAX_SAMPLE_PATHS))
    return sorted(paths, key=lambda path: path not in vocabulary)[:MAX_SAMPLE_PATHS]


def build_text_frame(row_numbers: Sequence[int], rows: Sequence[Row]) -> pl.DataFrame:
    """Return `rows` as text columns. A ColumnChunk has one of `row_numbers` for each row in it."""
    names = dict.fromkeys(chain.from_iterable(rows))
    columns = [_build_text_series(name, _gather_values(name, rows)) for name in names]
    return pl.DataFrame([*columns, pl.Series(ROW_NUMBER, row_numbers, pl.Int64)])


def _try_parse(parse_record: RecordParser, record: Record | None) -> list[Item] | None:
    try:
        return None if record is None else list(parse_record(record))
    except SHAPE_ERRORS:
        return None


def _iter_paths(value: object, path: str, max_depth: int) -> Iterator[str]:
    if value and max_depth and isinstance(value, dict):
        for key, child in value.items():
            yield from _iter_paths(child, f"{path}.{key}" if path else key, max_depth - 1)
    elif value and max_depth and isinstance(value, list):
        for element in value[:SAMPLE_LIST_LENGTH]:
            yield from _iter_paths(element, path, max_depth - 1)
    else:
        yield path


def _gather_values(name: str, rows: Sequence[Any]) -> list[object]:
    if isinstance(rows[0], ColumnChunk):
        return list(chain.from_iterable(chunk[name] for chunk in rows))
    return [row.get(name) for row in rows]


def _build_text_series(name: str, values: list[object]) -> pl.Series:
    if set(map(type, values)) <= {str, NoneType}:
        with suppress(TypeError, UnicodeEncodeError):  # a lone surrogate
            return pl.Series(name, values, pl.String)
    texts = [None if value is None else _drop_surrogates(str(value)) for value in values]
    return pl.Series(name, texts, pl.String)


def _drop_surrogates(text: str) -> str:
    """JSON can hold half of a surrogate pair, where a text was truncated inside an emoji."""
    return text if text.isascii() else text.encode(errors="ignore").decode()
