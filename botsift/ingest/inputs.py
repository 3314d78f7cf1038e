"""Load a path, named frames or labels into a collector, each file by the loader of its format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.ingest import standalone
from botsift.ingest.collector import Collector
from botsift.ingest.datasets import academictwitter, bot_repository, cresci, twibot20, twibot22
from botsift.ingest.sources import group_by_directory
from botsift.ingest.table_reader import get_table_reader
from botsift.io.archives import is_workbook, list_files
from botsift.io.files import InputFile


class FileFormat(Protocol):
    """A module under `datasets`."""

    def select_files(self, files: Sequence[InputFile]) -> list[InputFile]:
        """Return those of `files` that are in this format."""

    def load_files(self, files: Sequence[InputFile], collector: Collector) -> None:
        """Add the rows of the selected `files` to `collector`."""


# Each selects from the files that those before it left, so the most specific come first.
FILE_FORMATS: tuple[FileFormat, ...] = (
    cresci,
    bot_repository,
    twibot20,
    twibot22,
    academictwitter,
)
# An unrecognized file with one of these suffixes is an error, since skipping it would lose data.
DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".jsonl", ".ndjson", ".zst")
X_ARCHIVE_MAGIC = b"window.YTD."


def load_path(path: Path, collector: Collector) -> None:
    """Add every file under `path` to `collector`."""
    unrecognized = list_files(path, collector.temporary_directory)
    collector.source_name = str(path)
    _reject_personal_archive(unrecognized)
    file_formats: dict[InputFile, FileFormat] = {}
    for file_format in FILE_FORMATS:
        file_formats |= dict.fromkeys(file_format.select_files(unrecognized), file_format)
        unrecognized = [file for file in unrecognized if file not in file_formats]
    options, reader = collector.options, get_table_reader(collector.options)
    tables = {file: reader.read_file(file) for file in unrecognized}
    tables = {
        file: file_tables
        for file, file_tables in tables.items()
        if any(standalone.classify_table(table, options) for table in file_tables)
    }
    unrecognized = [file for file in unrecognized if file not in tables]

    is_only_file = len(unrecognized) == 1 and not file_formats and not tables
    allows_other_tables = cresci in file_formats.values()  # its archives include unrelated tables
    for file in unrecognized:
        is_data_file = file.name.suffix.lower() in DATA_SUFFIXES
        if is_only_file or (is_data_file and not allows_other_tables):
            for table in reader.read_file(file):  # refused, with a proposal
                standalone.load_table(table, collector)
            raise BotsiftError(_explain_unrecognized_file(file))
        collector.record_skip("files in no known format", str(file.name))
    if not file_formats and not tables:
        raise BotsiftError(f"{path} holds no file in a known format. See docs/formats.md.")

    for directory, files in group_by_directory([*file_formats, *tables]).items():
        collector.current_directory = directory
        for file_format in FILE_FORMATS:
            selected = [file for file in files if file_formats.get(file) is file_format]
            file_format.load_files(selected, collector)
        standalone.load_tables([t for file in files for t in tables.get(file, ())], collector)


def load_frames(frames: Mapping[str, pl.DataFrame], collector: Collector) -> None:
    """Add `frames` to `collector`. Their keys only name them in messages."""
    reader = get_table_reader(collector.options)
    for name, frame in frames.items():
        standalone.load_table(reader.read_frame(f"the {name} frame", frame), collector)


def load_labels(source: Path | pl.DataFrame, collector: Collector) -> None:
    """Add the labels and splits in `source` to `collector`."""
    reader = get_table_reader()
    if isinstance(source, pl.DataFrame):
        standalone.load_labels(reader.read_frame("the labels frame", source), collector)
        return
    for file in list_files(source, collector.temporary_directory):
        tables = reader.read_file(file)
        if not tables and file.read_head().strip():
            raise BotsiftError(_explain_unrecognized_file(file))
        for table in tables:
            standalone.load_labels(table, collector)


def _reject_personal_archive(files: Sequence[InputFile]) -> None:
    for file in files:
        if file.read_head().startswith(X_ARCHIVE_MAGIC):
            raise BotsiftError(
                f"{file.name} is part of X's personal archive, which botsift does not read: it "
                "holds one account, and none of its counts. See docs/formats.md."
            )


def _explain_unrecognized_file(file: InputFile) -> str:
    requirement = "A table needs a header with an id column, or source_id and target_id."
    for table in get_table_reader().read_file(file):
        if table.headers:
            headers = ", ".join(table.headers[:20])
            return f"{table.location.name} has no id column; it has {headers!r}. {requirement}"
    if is_workbook(file):
        return f"{file.name}: no sheet has an id column. {requirement}"
    with file.open_text(file.encoding, "replace") as text:
        first_line = text.readline(100).strip()
    detail = f" ({first_line!r})" if first_line else ": it is empty"
    return f"{file.name}, line 1: unknown format{detail}. {requirement} See docs/formats.md."
