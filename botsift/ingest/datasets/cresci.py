"""Cresci-2015 and Cresci-2017: a directory or zip of CSV files per group, which gives the label."""

from collections.abc import Sequence

from botsift.core.errors import BotsiftError
from botsift.ingest.aliases import TableName
from botsift.ingest.collector import Collector
from botsift.ingest.export_profile import get_profile
from botsift.ingest.inference import classify_headers
from botsift.ingest.loader import TableLoader
from botsift.ingest.table_reader import get_table_reader
from botsift.io.delimited import DelimitedFile, read_delimited
from botsift.io.files import InputFile

GROUP_LABELS = {
    **dict.fromkeys(("e13", "tfp", "genuine_accounts"), "human"),
    **dict.fromkeys(("fsf", "int", "twt", "fake_followers"), "bot"),
    **{f"social_spambots_{number}": "bot" for number in (1, 2, 3)},
    **{f"traditional_spambots_{number}": "bot" for number in (1, 2, 3, 4)},
}
SURVEY_DIRECTORY = "crowdflower_results"  # crowd workers' guesses, which are not ground truth
TABLE_NAMES: dict[str, TableName] = {
    "users.csv": "accounts",
    "tweets.csv": "posts",
    "friends.csv": "edges",
    "followers.csv": "edges",
}


def select_files(files: Sequence[InputFile]) -> list[InputFile]:
    """Return the groups' tables among `files` and, if there are any, the survey's files."""
    tables = [file for file in files if _get_group(file) and file.name.name.lower() in TABLE_NAMES]
    survey_files = [file for file in files if SURVEY_DIRECTORY in str(file.name)]
    return tables + survey_files if tables else []


def load_files(files: Sequence[InputFile], collector: Collector) -> None:
    """Add the selected `files` to `collector`. A zip and its unpacked copy count once."""
    loaded = set()
    for file in files:
        group, file_name = _get_group(file), file.name.name.lower()
        if group is None:
            collector.record_skip("files of Cresci's survey", str(file.name))
        elif (group, file_name) in loaded:
            collector.record_skip("second copies of a file", str(file.name))
        else:
            loaded.add((group, file_name))
            _load_file(file, group, collector)


def _get_group(file: InputFile) -> str | None:
    directories = (part.split(".")[0].lower() for part in reversed(file.name.parent.parts))
    return next((name for name in directories if name in GROUP_LABELS), None)


def _load_file(file: InputFile, group: str, collector: Collector) -> None:
    file_name = file.name.name.lower()
    profile, table_name = get_profile("cresci"), TABLE_NAMES[file_name]
    # The published files have a few bytes that are not UTF-8.
    source = DelimitedFile(file, "utf-8-sig", errors="replace")
    table = read_delimited(source, get_table_reader().vocabulary)
    if table is None or classify_headers(table.headers, profile, collector.options) != table_name:
        raise BotsiftError(f"{file.name}, line 1: not the header of Cresci's {file_name}.")
    constants = {"label": GROUP_LABELS[group], "source": group} if table_name == "accounts" else {}
    TableLoader(
        table, profile, collector, table_name, author_table="labels", constants=constants
    ).load()
