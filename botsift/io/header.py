"""Find the header row of a CSV file or a worksheet, and batch the rows below it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.io.raw_table import ROW_BATCH_SIZE, ROW_NUMBER, RawTable, SourceLocation, Vocabulary

HEADER_SEARCH_ROWS = 30  # a title and export details may precede the header
MAX_COLUMNS = 16_384  # as in a spreadsheet
MAX_BATCH_CELLS = 2_000_000
DATA_VALUE = re.compile(r"\d{4}-\d\d-\d\d[T ]|\d{6,}$|https?://")
TOTAL_LABELS = ("total", "totals", "total:", "grand total", "sum")

type NumberedRow = tuple[int, list[str]]
# (column count, lines or rows to skip) -> batches of the rest
type BodyReader = Callable[[int, int], Iterator[pl.DataFrame]]


class HeaderCandidate(NamedTuple):
    """The greatest candidate is the best: the highest score, then the earliest row."""

    score: float
    negated_row_number: int


def find_header(first_rows: Sequence[NumberedRow], vocabulary: Vocabulary) -> HeaderCandidate:
    """Return the most likely header among `first_rows`. Its score is 0 if there is none.

    A header has no data values, is followed by rows of its width, and preferably has names from
    `vocabulary`.
    """
    widths = [(_count_used_cells(cells), len(cells)) for _, cells in first_rows]
    candidates = [HeaderCandidate(0, 0)]
    for index, (row_number, cells) in enumerate(first_rows):
        header_width = widths[index][0]
        fitting_count = sum(0 < used <= header_width <= size for used, size in widths[index + 1 :])
        name_count = vocabulary.count_matches(cells[:MAX_COLUMNS])
        score = name_count**2 * (min(fitting_count, 3) + 0.05)
        if any(map(DATA_VALUE.match, cells)) and name_count < 3:
            score = 0
        elif not name_count and header_width > 1 and fitting_count and all(cells[1:header_width]):
            score = 0.04 * (1 - 1 / header_width) * min(fitting_count, 3) / 3
        candidates.append(HeaderCandidate(score, -row_number))
    return max(candidates)


def build_table(
    location: SourceLocation,
    first_rows: Sequence[NumberedRow],
    read_body: BodyReader,
    vocabulary: Vocabulary,
) -> RawTable | None:
    """Return the table below the header in `first_rows`, or None if they have no header."""
    header = find_header(first_rows, vocabulary)
    if not header.score:
        return None
    header_row_number = -header.negated_row_number
    header_cells = dict(first_rows)[header_row_number]
    skip_count = header_row_number
    if location.unit == "line":
        # In text, a value beyond the last header indicates a missing quote. In a worksheet it is
        # a column without a name.
        column_count = _count_used_cells(header_cells)
        skip_count += sum(len(re.findall(r"\r\n?|\n", cell)) for cell in header_cells)
    else:
        column_count = len(header_cells)
    headers = _build_headers(
        header_cells[:column_count], location.describe_row(header_row_number), vocabulary
    )

    def rename_columns(batch: pl.DataFrame) -> pl.DataFrame:
        return batch.rename(dict(zip(batch.columns, headers, strict=False)))

    def iter_batches() -> Iterator[pl.DataFrame]:
        body = read_body(column_count, skip_count)
        return map(rename_columns, _drop_non_data_rows(body, location, header_cells))

    sample_rows = [
        (row_number, cells)
        for row_number, cells in first_rows
        if row_number > header_row_number and len(cells) >= column_count
    ]
    sample = rename_columns(_build_batch(sample_rows, column_count))
    return RawTable(location, headers, iter_batches, sample)


def batch_rows(
    rows: Iterable[NumberedRow], location: SourceLocation, column_count: int
) -> Iterator[pl.DataFrame]:
    """Yield `rows` in batches. A row without `column_count` values is reported to `location`."""
    batch_size = min(ROW_BATCH_SIZE, MAX_BATCH_CELLS // column_count)
    batch: list[NumberedRow] = []
    for row in rows:
        row_number, cells = row
        if len(cells) == column_count or (
            len(cells) > column_count and _is_blank(cells[column_count:])
        ):
            batch.append(row)
        elif not _is_blank(cells):
            location.report_malformed(
                row_number,
                f"{len(cells)} fields under a header of {column_count}. "
                "The file is truncated, or a value that contains the delimiter is not quoted.",
            )
        if len(batch) == batch_size:
            yield _build_batch(batch, column_count)
            batch = []
    yield _build_batch(batch, column_count)


def _is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def _count_used_cells(cells: Sequence[str]) -> int:
    """Return the length of `cells` without trailing blanks."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _build_headers(cells: Sequence[str], row_location: str, vocabulary: Vocabulary) -> list[str]:
    """Return a unique name for each of `cells`. A repeated name from `vocabulary` is an error."""
    if len(cells) > MAX_COLUMNS:
        raise BotsiftError(f"{row_location}: more than the limit of {MAX_COLUMNS:,} columns.")
    names = [cell.strip() for cell in cells]
    name_counts = Counter(names)
    for name, count in name_counts.items():
        if count > 1 and name in vocabulary:
            raise BotsiftError(f"{row_location}: the column {name!r} appears twice.")
    return [
        name if name not in ("", ROW_NUMBER) and name_counts[name] == 1 else f"column {number}"
        for number, name in enumerate(names, start=1)
    ]


def _drop_non_data_rows(
    batches: Iterator[pl.DataFrame], location: SourceLocation, header_cells: list[str]
) -> Iterator[pl.DataFrame]:
    """Drop blank rows, and the repeated headers of concatenated files. Reject a totals row."""
    last_rows = None
    for batch in batches:
        candidates = batch.filter(pl.first().str.strip_chars().is_in(["", header_cells[0].strip()]))
        non_data_rows = [
            row_number
            for *cells, row_number in candidates.iter_rows()
            if cells == header_cells[: len(cells)] or _is_blank(cells)
        ]
        data_rows = batch.filter(~pl.col(ROW_NUMBER).is_in(non_data_rows))
        if data_rows.height:
            location.row_count += data_rows.height
            last_rows = data_rows
            yield data_rows
    if last_rows is None or last_rows.item(-1, 0).strip().lower() not in TOTAL_LABELS:
        return
    # "Total" is also a valid handle, so a number must be the sum of those above it.
    numbers = pl.exclude(ROW_NUMBER).str.replace_all(r"[,. ]", "").cast(pl.Float64, strict=False)
    is_sum = (numbers.last() > 0) & (2 * numbers.last() == numbers.sum())
    if location.row_count > last_rows.height:
        is_sum = 2 * numbers.last() > numbers.sum()
    if any(last_rows.select(is_sum).row(0)):
        raise BotsiftError(
            f"{location.describe_row(last_rows[ROW_NUMBER][-1])}: this looks like a row of "
            "totals. Remove it."
        )


def _build_batch(rows: Sequence[NumberedRow], column_count: int) -> pl.DataFrame:
    transposed = zip(*[cells for _, cells in rows], strict=False)
    columns = islice(transposed, column_count) if rows else [()] * column_count
    series = [
        pl.Series(f"column_{index}", values, pl.String) for index, values in enumerate(columns)
    ]
    return pl.DataFrame([*series, pl.Series(ROW_NUMBER, [number for number, _ in rows], pl.Int64)])
