"""A mapping from a table's headers to fields, and its application. `inference` decides it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto

import polars as pl

from botsift.ingest.aliases import TableName, get_account_id_field, get_account_prefix
from botsift.ingest.values import accepts_dtype, get_column_or_null
from botsift.io.raw_table import ROW_NUMBER, cast_to_text

LIST_FIELDS = ("links", "hashtags", "attachments")
IDENTITY_FIELDS = ("account_id", "id", "author.screen_name", "screen_name", "post_url")
POST_URL_AUTHOR = (
    r"(?:(?:twitter|x)\.com/(?:#!/)?(\w\w+)/status(?:es)?|bsky\.app/profile/([^/]+)/post"
    r"|^at://([^/]+)|tiktok\.com/@([^/]+)/video)/"
)


class Origin(StrEnum):
    """What decided a field's column."""

    USER = auto()
    PROFILE = auto()
    ALIAS = auto()
    PATTERN = auto()
    VALUES = auto()


class IdSource(Enum):
    """What identifies the account in a table that has no account ids."""

    HANDLE = auto()
    POST_URL = auto()
    NAME_AND_CREATION_DATE = auto()


@dataclass(frozen=True)
class ColumnMapping:
    """The source headers of each field. Of several, the first with a value counts, row by row."""

    field_headers: Mapping[str, Sequence[str]]
    table_name: TableName = "posts"
    id_source: IdSource | None = None
    origins: Mapping[str, Origin] = field(default_factory=dict)
    platform: str | None = None

    def can_read(self, headers: Collection[str]) -> bool:
        """Return whether `headers` include a source of the account and, if it has one, the text."""
        fields = ["text"] if "text" in self.field_headers else []
        fields += [name for name in IDENTITY_FIELDS if name in self.field_headers][:1]
        return all(any(header in headers for header in self.field_headers[name]) for name in fields)

    def extend(self, other: ColumnMapping, new_headers: set[str]) -> ColumnMapping:
        """Return this mapping, with those of `new_headers` that `other` maps."""
        field_headers = dict(self.field_headers)
        for name, headers in other.field_headers.items():
            if new_headers.intersection(headers):
                known = field_headers.get(name, ())
                added = [header for header in headers if header in new_headers or header in known]
                field_headers[name] = list(dict.fromkeys([*added, *known]))
        return replace(self, field_headers=field_headers, origins={**other.origins, **self.origins})


def apply_mapping(rows: pl.DataFrame, mapping: ColumnMapping) -> pl.DataFrame:
    """Return `rows` with a column per field of `mapping`, and the row numbers.

    A column keeps its type if its field can be converted from that type, and is text otherwise.
    """
    columns = [
        _merge_columns(field, sources).alias(field)
        for field, headers in mapping.field_headers.items()
        if (sources := [rows[header] for header in headers if header in rows])
    ]
    return rows.select(ROW_NUMBER, *columns)


def apply_id_source(rows: pl.DataFrame, source: IdSource, table_name: TableName) -> pl.DataFrame:
    """Return the mapped `rows` with account ids that are derived from `source`."""
    prefix, id_field = get_account_prefix(table_name), get_account_id_field(table_name)
    handle_field = f"{prefix}screen_name"
    match source:
        case IdSource.HANDLE:
            handles = pl.col(handle_field if handle_field in rows else id_field)
            return rows.with_columns(handles.alias(handle_field), handles.alias(id_field))
        case IdSource.POST_URL:
            groups = rows["post_url"].str.extract_groups(POST_URL_AUTHOR).struct.unnest()
            ids = pl.lit(groups.select(pl.coalesce(pl.all())).to_series())
            handles = pl.coalesce(
                get_column_or_null(rows, handle_field),
                pl.when(~ids.str.starts_with("did:")).then(ids),
            )
            return rows.with_columns(ids.alias(id_field), handles.alias(handle_field))
        case IdSource.NAME_AND_CREATION_DATE:
            created_at = pl.col(f"{prefix}created_at").cast(pl.String).replace("", None)
            ids = pl.format("{} ({})", f"{prefix}name", created_at)
            return rows.with_columns(ids.alias(id_field))


def _merge_columns(field: str, columns: list[pl.Series]) -> pl.Expr:
    dtype = columns[0].dtype
    if accepts_dtype(field, dtype) and all(column.dtype == dtype for column in columns):
        return pl.coalesce(map(pl.lit, columns))
    texts = [_convert_to_text(field, column) for column in columns]
    if field in ("links", "attachments"):
        joined = pl.concat_str(texts, separator="  ", ignore_nulls=True).str.strip_chars()
        # An empty cell states that there are no links, so they must not be taken from the text.
        return pl.when(pl.coalesce(texts).is_not_null()).then(joined.replace("", "[]"))
    if len(texts) == 1:
        return texts[0]
    non_empty = [pl.when(text != "").then(text) for text in texts]
    return pl.coalesce(*non_empty, *texts)


def _convert_to_text(field: str, column: pl.Series) -> pl.Expr:
    if field in LIST_FIELDS and column.dtype == pl.List(pl.String):
        return pl.format("[{}]", pl.lit(column).list.join(" "))  # as `io.flatten` joins a list
    return pl.lit(cast_to_text(column))
