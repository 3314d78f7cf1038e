"""Load one raw table: decide its mapping, apply it, convert the values, and collect the rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.ingest import derived_fields
from botsift.ingest.aliases import (
    AUTHOR_PREFIX,
    LABEL_FIELDS,
    TableName,
    get_account_id_field,
    get_account_prefix,
)
from botsift.ingest.candidates import list_candidates
from botsift.ingest.collector import MAX_MALFORMED_FRACTION, Collector
from botsift.ingest.columns import Column
from botsift.ingest.edges import select_follows
from botsift.ingest.export_profile import ExportProfile
from botsift.ingest.headers import match_best_headers, normalize_header, normalize_headers
from botsift.ingest.identity import clean_identities
from botsift.ingest.inference import MappingInference, classify_headers
from botsift.ingest.mapping import ColumnMapping, IdSource, apply_id_source, apply_mapping
from botsift.ingest.normalizers import NORMALIZERS
from botsift.ingest.options import get_option_name
from botsift.ingest.platforms import infer_platform
from botsift.ingest.prefetch import prefetch_batches
from botsift.ingest.summary import MappedColumn
from botsift.ingest.text_cleanup import unescape_texts
from botsift.ingest.values import POST_ID_FIELDS, ValueConverter, get_column_or_null
from botsift.io.raw_table import ROW_NUMBER, RawTable

UNQUALIFIED_HANDLE = {"screen_name": ("screen_name", "acct", "handle", "username")}
MAX_INFERRED_PATHS = 300  # of nested records that no profile describes completely
MAX_AUTHORLESS_FRACTION = 0.9
EXAMPLE_COUNT, EXAMPLE_LENGTH = 2, 40


@dataclass
class TableLoader:
    """Adds the rows of `table`, which is in the format of `profile`, to `collector`."""

    table: RawTable
    profile: ExportProfile
    collector: Collector
    table_name: TableName | None = None  # None: inferred
    # The destination of the authors of posts. "authors" become accounts only without a record of
    # their own, and "labels" never do: they contribute only labels and splits.
    author_table: TableName = "accounts"
    constants: Mapping[str, str] = field(default_factory=dict)  # fields with one value in all rows

    def __post_init__(self) -> None:
        self._location = self.table.location
        self._converter = ValueConverter(self._location)
        # Nested records may be of several types. Each has a mapping, with the headers it has seen.
        self._mappings: dict[object, tuple[ColumnMapping, set[str]]] = {}
        self._post_count = self._authorless_count = 0

    def load(self) -> None:
        """Collect every row, then the counts of skipped rows and the unused columns."""
        table, location, collector = self.table, self._location, self.collector
        # A collecting tool can be killed in the middle of a line.
        location.skip_malformed = not self.profile.is_generic
        if table.iter_with_paths and not self.profile.is_complete:
            batches = table.iter_with_paths(table.headers[:MAX_INFERRED_PATHS])
        else:
            batches = table.iter_batches()
        for batch in prefetch_batches(batches):
            for rows in self._split_batch(batch):
                if mapping := self._get_mapping(rows):
                    self._load_rows(rows, mapping)
                else:
                    collector.skip_table_rows("rows with no id", rows, location)
        if self._authorless_count > MAX_AUTHORLESS_FRACTION * self._post_count:
            raise BotsiftError(
                f"{location.name}: {self._authorless_count:,} of {self._post_count:,} posts have "
                "no author. If another column names it, pass --column account_id=HEADER."
            )
        collector.record_unreadable_rows(location)
        if not location.encoding.lower().startswith("utf"):
            collector.warnings.append(
                f"{location.name} is not UTF-8, and was read as {location.encoding}, "
                "as Excel saves it."
            )
        collector.unused_columns[location.name] = self._list_unused_columns()

    def _split_batch(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Separate the account records that an API's client mixes with its posts."""
        candidates = list_candidates(batch.columns, "posts", self.profile, self.collector.options)
        text_headers = list(candidates.get("text", ()))
        handle = match_best_headers(batch.columns, UNQUALIFIED_HANDLE).get("screen_name")
        if self.table_name or not (self.profile.is_complete and text_headers and handle):
            yield batch
            return
        is_account = (
            pl.all_horizontal(pl.col(text_headers).is_null()) & pl.col(handle).is_not_null()
        )
        for rows in filter(len, (batch.filter(~is_account), batch.filter(is_account))):
            yield pl.DataFrame([column for column in rows if column.count()])

    def _get_mapping(self, rows: pl.DataFrame) -> ColumnMapping | None:
        """The first batch decides. A later one can only add paths that the first did not have."""
        collector, options = self.collector, self.collector.options
        columns = {column.name: Column(column) for column in rows.drop(ROW_NUMBER)}
        record_type = self.table_name or classify_headers(columns, self.profile, options)
        if record_type is None and (self._mappings or self.profile.is_complete):
            return None
        inference = MappingInference(
            self._location.name, columns, self.profile, options, collector.source_name
        )
        mapping, seen_headers = self._mappings.get(record_type, (None, set()))
        new_headers = columns.keys() - seen_headers
        if mapping is None or not mapping.can_read(columns):
            mapping = inference.infer_mapping(self.table_name)
            platform = options.platform or self.profile.platform or infer_platform(columns, mapping)
            mapping = replace(mapping, platform=platform and platform.lower())
        elif new_headers:
            mapping = mapping.extend(
                inference.assign_columns(mapping.table_name).build_mapping(), new_headers
            )
        self._mappings[record_type] = mapping, seen_headers | new_headers
        if new_headers:
            self._record_mapping(mapping, columns)
        return mapping

    def _record_mapping(self, mapping: ColumnMapping, columns: Mapping[str, Column]) -> None:
        collector = self.collector
        if mapping.table_name != "labels":
            collector.record_format(self.profile.name)
        if mapping.platform:
            collector.platforms.setdefault(collector.current_directory, set()).add(mapping.platform)
        records = collector.mappings.setdefault(self._location.name, {})
        for name, headers in mapping.field_headers.items():
            if sources := [columns[header] for header in headers if header in columns]:
                source = next((column for column in sources if column.values), sources[0])
                examples = [value[:EXAMPLE_LENGTH] for value in dict.fromkeys(source.values)]
                record = MappedColumn(
                    source.header, mapping.origins[name], examples[:EXAMPLE_COUNT]
                )
                records.setdefault(get_option_name(name, mapping.table_name), record)

    def _list_unused_columns(self) -> list[str]:
        """An object that is entirely unused is named once."""
        used_keys = normalize_headers(
            header
            for mapping, _ in self._mappings.values()
            for headers in mapping.field_headers.values()
            for header in headers
        )
        roots = {
            header: header.partition(".")[0]
            for header in self.table.headers
            if normalize_header(header) not in used_keys
        }
        used_roots = {
            root
            for root in set(roots.values())
            if any(key.startswith(normalize_header(root)) for key in used_keys)
        }
        return list(
            dict.fromkeys(header if root in used_roots else root for header, root in roots.items())
        )

    def _load_rows(self, raw_rows: pl.DataFrame, mapping: ColumnMapping) -> None:
        table_name, location = mapping.table_name, self._location
        rows = apply_mapping(raw_rows, mapping)
        location.source_headers = {
            name: headers[0] for name, headers in mapping.field_headers.items()
        }
        rows = rows.with_columns(**{name: pl.lit(value) for name, value in self.constants.items()})
        if table_name in ("accounts", "posts"):
            rows = self._normalize_rows(rows, mapping)
        elif "relation" in rows:
            rows = select_follows(rows, location, self.collector)
        if table_name == "posts":
            self._collect_posts(rows)
            return
        if table_name == "accounts":
            has_no_id = rows["id"].fill_null("") == ""
            if has_no_id.sum() <= MAX_MALFORMED_FRACTION * rows.height:
                self.collector.skip_table_rows("rows with no id", rows.filter(has_no_id), location)
                rows = rows.filter(~has_no_id)
        self.collector.add_rows(table_name, self._converter.convert_batch(rows), location)

    def _normalize_rows(self, rows: pl.DataFrame, mapping: ColumnMapping) -> pl.DataFrame:
        table_name, platform = mapping.table_name, mapping.platform
        prefix, id_field = get_account_prefix(table_name), get_account_id_field(table_name)
        normalizer = "reddit" if platform == "reddit" else self.profile.normalizer
        if platform == "mastodon" and "text" in rows and rows["text"].str.starts_with("<p").any():
            normalizer = "mastodon"
        if normalizer:
            rows = NORMALIZERS[normalizer](rows)
        if mapping.id_source:
            rows = apply_id_source(rows, mapping.id_source, table_name)
        is_handle_id = mapping.id_source is IdSource.HANDLE
        rows = clean_identities(rows, id_field, f"{prefix}screen_name", is_handle_id, platform)
        rows = derived_fields.combine_date_and_time(rows)
        rows = derived_fields.derive_self_declared(rows, table_name)
        platforms = pl.lit(platform, pl.String)
        if f"{prefix}platform" in rows and not self.collector.options.platform:
            platforms = pl.coalesce(
                pl.col(f"{prefix}platform").replace("", None).str.strip_suffix(".com"), platforms
            )
        rows = rows.with_columns(
            platforms.alias(f"{prefix}platform"),
            pl.col(f"^{prefix}url$").str.replace(r"^\[(.*)\]$", "$1"),
        )
        rows = unescape_texts(rows)
        # In an arbitrary table, an empty cell may be blank or unknown.
        return (
            derived_fields.mark_observed_fields(rows, table_name)
            if self.profile.is_complete
            else rows
        )

    def _collect_posts(self, rows: pl.DataFrame) -> None:
        location, collector = self._location, self.collector
        author_columns = {
            name.removeprefix(AUTHOR_PREFIX): name
            for name in rows.columns
            if name.startswith(AUTHOR_PREFIX)
        }
        if self.author_table == "labels":
            unused_fields = author_columns.keys() - LABEL_FIELDS.keys()
            rows = rows.drop([author_columns.pop(name) for name in unused_fields])
        rows = self._converter.convert_batch(rows)

        authorless_rows = rows.filter(pl.col("account_id").is_null())
        collector.skip_table_rows("posts without an author", authorless_rows, location)
        self._post_count += rows.height
        self._authorless_count += authorless_rows.height
        rows = rows.drop_nulls("account_id")
        post_ids = pl.col(name for name in POST_ID_FIELDS if name in rows)
        has_rounded_id = pl.any_horizontal(False, post_ids.str.contains(derived_fields.ROUNDED_ID))
        reason = "posts' ids that a spreadsheet or a decimal number had rounded"
        collector.skip_table_rows(reason, rows.filter(has_rounded_id), location)
        collector.add_rows(
            "posts", derived_fields.complete_posts(_drop_empty_posts(rows)), location
        )

        if self.author_table != "labels" or author_columns:
            seen_at = get_column_or_null(rows, "created_at")
            authors = rows.select(ROW_NUMBER, id="account_id", seen_at=seen_at, **author_columns)
            collector.add_rows(self.author_table, authors, location)


def _drop_empty_posts(rows: pl.DataFrame) -> pl.DataFrame:
    """A table of accounts with their latest posts has empty post columns for silent accounts."""
    if "post_id" not in rows or "created_at" not in rows:
        return rows
    has_no_text = get_column_or_null(rows, "text").fill_null("").is_in(["", "NA"])
    return rows.filter(
        ~(pl.col("post_id").is_null() & pl.col("created_at").is_null() & has_no_text)
    )
