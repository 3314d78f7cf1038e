"""Read the subdirectories and archives of a directory as one data set, with one source each.

All sources share one id space. So an account in two sources is never both trained and tested on,
and one subdirectory can hold the posts of another's accounts.
"""

import re
from collections.abc import Sequence
from os.path import commonpath
from pathlib import PurePath

import polars as pl

from botsift.core.tables import PLATFORM
from botsift.ingest.collector import DIRECTORY, Collector
from botsift.io.files import InputFile

ARCHIVE_SUFFIXES = re.compile(r"(\.(csv|zip|tar|t?gz|t?bz2|t?xz))+$", re.IGNORECASE)
PLATFORM_ID = r"^(u?\d{6,}|did:.+)$"  # any other id may be a row number or a pseudonym
# Data sets differ in time zone, and some drop the time of day.
CREATION_DATE_TOLERANCE = pl.duration(days=2)
SYNTHETIC_MARKER = "(?i)synthetic"


def group_by_directory(files: Sequence[InputFile]) -> dict[str, list[InputFile]]:
    """Return `files` by the first subdirectory or archive below their common parent, else by ""."""
    depth = len(PurePath(commonpath([file.name.parent for file in files])).parts)
    groups: dict[str, list[InputFile]] = {}
    for file in files:
        subdirectories = file.name.parent.parts[depth:]
        directory = ARCHIVE_SUFFIXES.sub("", subdirectories[0]) if subdirectories else ""
        groups.setdefault(directory, []).append(file)
    return groups


def assign_sources(records: pl.DataFrame, collector: Collector) -> pl.DataFrame:
    """Return the account `records` with their directory as the source, if there are several.

    Ids that mean different accounts in two directories are qualified, and stored in `collector`.
    """
    if records[DIRECTORY].n_unique() < 2:
        return records
    directory, stated_source = pl.col(DIRECTORY).cast(pl.String), pl.col("source")
    is_synthetic = stated_source.str.contains(SYNTHETIC_MARKER)
    source = (
        pl.when((directory == "") | (stated_source == directory.str.to_lowercase()))
        .then(stated_source)
        .when(is_synthetic & ~directory.str.contains(SYNTHETIC_MARKER))
        .then("synthetic-" + directory)
        .otherwise(directory)
    )
    collisions = _find_id_collisions(records)
    reason = "ids of different accounts in two sources, renamed SOURCE:ID"
    collector.skip_collected_rows(reason, collisions)
    qualified_id = pl.format("{}:{}", DIRECTORY, "id")
    collector.id_replacements.append(collisions.select(DIRECTORY, "id", replacement=qualified_id))
    return collector.replace_ids(records.with_columns(source=source), "id")


def _find_id_collisions(records: pl.DataFrame) -> pl.DataFrame:
    """Return a row per id and directory, where another directory has that id for someone else."""
    shared = records.filter(pl.col(DIRECTORY).n_unique().over("id") > 1)
    shared = shared.group_by("id", DIRECTORY).agg(pl.all().first(ignore_nulls=True))
    created_at, platform = pl.col("created_at"), pl.col("platform")
    handle = pl.col("screen_name").str.to_lowercase()
    date_spread = created_at.max() - created_at.min()
    has_same_date = pl.when(created_at.count() > 1).then(date_spread <= CREATION_DATE_TOLERANCE)
    has_same_handle = pl.when(handle.count() > 1).then(handle.drop_nulls().n_unique() == 1)
    # Twitter's handles change and its ids do not. Mastodon's ids are unique per server only.
    is_global_id = pl.col("id").str.contains(PLATFORM_ID) & (platform != "mastodon")
    is_same_account = pl.coalesce(
        has_same_date, pl.when(~is_global_id).then(has_same_handle), is_global_id | (pl.len() == 1)
    )
    # Of an id on several platforms, Twitter's account keeps the unqualified one.
    is_other_platform = (platform.n_unique().over("id") > 1) & (platform != "twitter")
    shared = shared.with_columns(platform=PLATFORM)
    return shared.filter(is_other_platform | ~is_same_account.over("id", "platform"))
