"""The worksheets of an Excel workbook, as tables of text."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO, TYPE_CHECKING

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.io.files import InputFile
from botsift.io.header import HEADER_SEARCH_ROWS, NumberedRow, batch_rows, build_table
from botsift.io.raw_table import RawTable, SourceLocation, Vocabulary

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_EMPTY_CELLS = 5_000_000  # calamine allocates the whole bounding box of a sheet's cells
WORKSHEET_PATH = re.compile(r"xl/worksheets/[^/]+\.xml")
NON_EMPTY_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def read_workbook(file: InputFile, vocabulary: Vocabulary) -> list[RawTable]:
    """Return a table for each worksheet of `file` that has a header from `vocabulary`."""
    from python_calamine import CalamineError, CalamineWorkbook

    tables = []
    with file.open() as stream:
        _check_bounding_boxes(file, stream)
        stream.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(stream)
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                location = SourceLocation(f"{file.name}, sheet {name!r}", "row")
                first_rows = list(_iter_rows(sheet, HEADER_SEARCH_ROWS))
                read_body = partial(_iter_batches, sheet, location)
                if table := build_table(location, first_rows, read_body, vocabulary):
                    tables.append(table)
        except CalamineError as error:
            raise BotsiftError(f"{file.name} is not a readable workbook: {error}") from error
    return tables


def _iter_rows(sheet: CalamineSheet, max_rows: int | None = None) -> Iterator[NumberedRow]:
    rows = sheet.to_python(skip_empty_area=False, nrows=max_rows)
    for row_number, cells in enumerate(rows, start=1):
        yield row_number, list(map(_format_cell, cells))


def _iter_batches(
    sheet: CalamineSheet, location: SourceLocation, column_count: int, skip_count: int
) -> Iterator[pl.DataFrame]:
    return batch_rows(islice(_iter_rows(sheet), skip_count, None), location, column_count)


def _format_cell(cell: object) -> str:
    # Excel keeps 15 significant digits. An exponent shows the caller that the rest were lost.
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return f"{cell:.15g}"
    return str(cell)


def _check_bounding_boxes(file: InputFile, stream: IO[bytes]) -> None:
    """Reject a sheet with a few cells so far out that loading it would exhaust the memory."""
    # An .xls file is no zip archive, and its sheets are small.
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(stream) as archive:
        for path in filter(WORKSHEET_PATH.fullmatch, archive.namelist()):
            with archive.open(path) as sheet_xml:
                cell_count, last_row, last_column = _measure_sheet(sheet_xml)
            if last_row * _parse_column_letters(last_column) > MAX_EMPTY_CELLS + 10 * cell_count:
                raise BotsiftError(
                    f"{file.name}: a sheet with only {cell_count:,} cells extends to row "
                    f"{last_row} and column {last_column.decode()}. Delete the cells there, or "
                    "save the sheet as CSV."
                )


def _measure_sheet(sheet_xml: IO[bytes]) -> tuple[int, int, bytes]:
    """Return the cell count, the last row's number and the last column's letters."""
    cell_count, last_row, columns = 0, 0, {b"A"}
    while block := sheet_xml.read(2**24):
        if cells := NON_EMPTY_CELL.findall(block):
            cell_count += len(cells)
            last_row = int(cells[-1][1])
            columns.update(letters for letters, _ in cells)
    return cell_count, last_row, max(columns, key=_parse_column_letters)


def _parse_column_letters(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
