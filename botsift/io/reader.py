"""Detect a file's format from its content, and read it as raw tables."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl

from botsift.io.archives import is_workbook
from botsift.io.delimited import DelimitedFile, read_delimited
from botsift.io.excel import read_workbook
from botsift.io.files import InputFile
from botsift.io.flatten import RecordParser, flatten_records, sample_paths
from botsift.io.frames import PARQUET_MAGIC, read_frame, read_parquet
from botsift.io.json_records import detect_json_unit, iter_records
from botsift.io.object_columns import find_object_columns, iter_row_records
from botsift.io.raw_table import RawTable, SourceLocation, Vocabulary


@dataclass(frozen=True)
class TableReader:
    """Reads any supported format. Its fields are all that this package knows of the data."""

    vocabulary: Vocabulary
    parse_record: RecordParser  # extracts the rows from one nested record
    parse_unknown_record: RecordParser  # for a file in which `parse_record` finds none

    def read_file(self, file: InputFile) -> list[RawTable]:
        """Return the tables in `file`: several for a workbook, and none without a known header."""
        if file.read_head().startswith(PARQUET_MAGIC):
            return [self._expand_objects(read_parquet(file, self.vocabulary))]
        if detect_json_unit(file):
            records = self.read_json(file, self.parse_record)
            return [records if records.headers else self.read_json(file, self.parse_unknown_record)]
        if is_workbook(file):
            return list(map(self._expand_objects, read_workbook(file, self.vocabulary)))
        table = read_delimited(DelimitedFile(file, file.encoding), self.vocabulary)
        return [self._expand_objects(table)] if table else []

    def read_json(self, file: InputFile, parse_record: RecordParser) -> RawTable:
        """Return the rows that `parse_record` extracts from the records of `file`."""
        location = SourceLocation(str(file.name), detect_json_unit(file) or "line")

        def iter_batches(paths: Collection[str] = ()) -> Iterator[pl.DataFrame]:
            vocabulary = self.vocabulary.extend(paths)
            return flatten_records(iter_records(file), parse_record, location, vocabulary)

        headers = sample_paths(iter_records(file), parse_record, self.vocabulary)
        return RawTable(location, headers, iter_batches, iter_with_paths=iter_batches)

    def read_frame(self, name: str, frame: pl.DataFrame) -> RawTable:
        """Return `frame` as a table that messages call `name`."""
        return self._expand_objects(read_frame(name, frame, self.vocabulary))

    def _expand_objects(self, table: RawTable) -> RawTable:
        """Treat the rows of `table` as nested records, if its sample has columns of objects."""
        vocabulary = self.vocabulary
        if table.sample is None or not find_object_columns(table.sample, vocabulary):
            return table

        def iter_batches(paths: Collection[str] = ()) -> Iterator[pl.DataFrame]:
            records = chain.from_iterable(
                iter_row_records(batch, vocabulary) for batch in table.iter_batches()
            )
            return flatten_records(
                records, self.parse_record, table.location, vocabulary.extend(paths)
            )

        sample_records = iter_row_records(table.sample, vocabulary)
        headers = sample_paths(sample_records, self.parse_record, vocabulary)
        return RawTable(table.location, headers, iter_batches, iter_with_paths=iter_batches)
