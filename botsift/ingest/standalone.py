"""Tables that belong to no published data set."""

from collections.abc import Sequence

from botsift.core.errors import BotsiftError
from botsift.ingest.aliases import LABEL_FIELDS, STANDARD_ALIASES, TableName
from botsift.ingest.collector import Collector
from botsift.ingest.export_profile import (
    GENERIC_PROFILE,
    ExportProfile,
    detect_profile,
    get_profile,
    load_profile,
)
from botsift.ingest.headers import match_best_headers
from botsift.ingest.inference import classify_headers
from botsift.ingest.loader import TableLoader
from botsift.ingest.options import MappingOptions
from botsift.io.raw_table import RawTable


def classify_table(table: RawTable, options: MappingOptions) -> TableName | None:
    """Return what the headers of `table` suggest that it holds, or None if they name no ids."""
    return classify_headers(table.headers, _select_profile(table, options), options)


def load_table(table: RawTable, collector: Collector) -> None:
    """Add `table` to `collector`, or raise a MappingError that proposes its mapping."""
    profile = _select_profile(table, collector.options)
    author_table: TableName = "accounts" if profile.is_complete else "authors"
    TableLoader(table, profile, collector, author_table=author_table).load()


def load_tables(tables: Sequence[RawTable], collector: Collector) -> None:
    """Add those of `tables` that have ids to `collector`, and count the others."""
    for table in tables:
        if classify_table(table, collector.options):
            load_table(table, collector)
        else:
            collector.record_skip("sheets with no id column", table.location.name)


def load_labels(table: RawTable, collector: Collector) -> None:
    """Add the labels and splits in `table` to `collector`."""
    fields = match_best_headers(table.headers, STANDARD_ALIASES["labels"]).keys()
    if not (fields & {"id", "screen_name"} and fields & LABEL_FIELDS):
        raise BotsiftError(
            f"{table.location.name} needs an id column and a label or split column; "
            f"it has {', '.join(table.headers)}."
        )
    TableLoader(table, get_profile(GENERIC_PROFILE), collector, "labels").load()


def _select_profile(table: RawTable, options: MappingOptions) -> ExportProfile:
    return load_profile(options.profile) if options.profile else detect_profile(table.headers)
