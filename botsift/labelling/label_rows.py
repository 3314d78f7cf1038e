"""Read the rows of one labels table, and match them to the accounts of a collection."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.files import create_private_directory
from botsift.ingest.aliases import STANDARD_ALIASES
from botsift.ingest.headers import match_best_headers
from botsift.ingest.identity import resolve_account_ids
from botsift.ingest.table_reader import get_table_reader
from botsift.ingest.values import NULL_KEYWORDS, ValueConverter, normalize_keyword
from botsift.io.archives import list_files
from botsift.io.raw_table import ROW_NUMBER, RawTable, SourceLocation, cast_to_text
from botsift.labelling.draw_cell import decode_draw_cells
from botsift.labelling.labels import LABEL_NAME
from botsift.labelling.sampling import DRAW_FIELDS
from botsift.labelling.votes import decode_votes

FIELD_ALIASES = {
    **{field: STANDARD_ALIASES["labels"][field] for field in ("id", "screen_name", "label")},
    "draw": ("draw",),
    "coder": ("coder", "annotator", "rater"),
    "labelled_at": ("labelled_at",),
    "earlier_labels": ("earlier_labels",),
}
FRAME_NAME = "The labels frame"
MIN_MATCHED_FRACTION = 0.1  # with fewer matching rows, the ids are equal by coincidence
ALLOWED_HANDLE_MISMATCHES = 2  # accounts can be renamed
ROUNDING_TOLERANCE = 0.05  # a spreadsheet may show an id with two significant digits
# A leading apostrophe is how a spreadsheet marks a cell as text.
HANDLE = normalize_keyword(pl.col("screen_name")).str.strip_chars_start("'@")


def read_label_tables(
    source: Path | pl.DataFrame, accounts: pl.DataFrame
) -> list[tuple[str, pl.DataFrame]]:
    """Return the name and the rows of each table of labels in `source`.

    The rows have the columns of FIELD_ALIASES and DRAW_FIELDS. `label` is "bot", "human", "unsure"
    or null, and `row` is null if the account is not in `accounts`.
    """
    name = str(source) if isinstance(source, Path) else FRAME_NAME
    tables = []
    for table in _iter_tables(source):
        batches = [_match_rows(rows, table.location, accounts) for rows in _iter_batches(table)]
        if any(batch.height for batch in batches):
            tables.append((table.location.name, pl.concat(batches)))
    if not tables:
        raise BotsiftError(f"{name} holds no labels. It needs an id column and a label column.")
    _check_same_collection(pl.concat(rows for _, rows in tables), accounts, name)
    return tables


def _iter_tables(source: Path | pl.DataFrame) -> Iterator[RawTable]:
    reader = get_table_reader()
    if isinstance(source, pl.DataFrame):
        yield reader.read_frame(FRAME_NAME, source)
        return
    with create_private_directory() as temporary_directory:
        for file in list_files(source, temporary_directory):
            yield from reader.read_file(file)


def _iter_batches(table: RawTable) -> Iterator[pl.DataFrame]:
    """Yield the FIELD_ALIASES columns of `table` as text, if it has labels."""
    headers = match_best_headers(table.headers, FIELD_ALIASES)
    if "label" not in headers or headers.keys().isdisjoint(("id", "screen_name", "draw")):
        return
    table.location.source_headers = headers
    missing_columns = dict.fromkeys(FIELD_ALIASES.keys() - headers, pl.lit(None, pl.String))
    for batch in table.iter_batches():
        columns = {field: cast_to_text(batch[header]) for field, header in headers.items()}
        rows = batch.select(ROW_NUMBER, **columns, **missing_columns)
        yield rows.filter(pl.col("label").ne_missing(headers["label"]))  # concatenated files


def _match_rows(
    rows: pl.DataFrame, location: SourceLocation, accounts: pl.DataFrame
) -> pl.DataFrame:
    """Return `rows` with the `row` of their account: by draw cell, else by id, else by handle."""
    converter, cells = ValueConverter(location), pl.exclude(ROW_NUMBER, "coder")
    has_value = ~normalize_keyword(cells).is_in(NULL_KEYWORDS)
    rows = rows.with_columns(
        pl.when(has_value).then(cells.str.strip_chars()),
        pl.col("coder").str.strip_chars().str.to_lowercase().replace("", None),
    )
    rows = rows.filter(pl.any_horizontal(pl.col("label", "draw", "earlier_labels").is_not_null()))
    labels = converter.convert_batch(rows.select(ROW_NUMBER, "label"))["label"]
    rows = rows.with_columns(labels, is_answered=pl.col("label").is_not_null())
    rows = rows.with_columns(label=pl.when("is_answered").then(LABEL_NAME.fill_null("unsure")))
    is_invalid = [cell is not None and not decode_votes(cell) for cell in rows["earlier_labels"]]
    reason = "is not as botsift writes it. Restore it, or clear it."
    location.reject_rows(rows, "earlier_labels", pl.Series(is_invalid, dtype=pl.Boolean), reason)

    rows = decode_draw_cells(rows, location, accounts["id"])
    sampled_rows = rows.drop_nulls("version")
    _check_sampled_ids(sampled_rows, location, accounts["id"])

    plain_rows = rows.filter(pl.col("version").is_null()).drop("row")
    references = plain_rows.select(ROW_NUMBER, id=pl.coalesce("id", HANDLE).str.strip_prefix("'"))
    plain_rows = plain_rows.with_columns(converter.convert_batch(references))
    plain_rows = plain_rows.with_columns(id=resolve_account_ids(plain_rows, "id", accounts))
    plain_rows = plain_rows.join(accounts.select("id", row=pl.int_range(pl.len())), "id", "left")

    rows = pl.concat([sampled_rows, plain_rows], how="diagonal").sort(ROW_NUMBER)
    return rows.select(*FIELD_ALIASES, *DRAW_FIELDS)


def _check_sampled_ids(
    rows: pl.DataFrame, location: SourceLocation, account_ids: pl.Series
) -> None:
    """Raise BotsiftError if the `id` of one of `rows` contradicts its draw cell."""
    # A spreadsheet turns 1234567890123456789 into 1.23E+18, and 007 into 7.
    actual_id = pl.col("id").str.strip_prefix("'")
    expected_id = pl.lit(account_ids.gather(rows["row"]))
    is_known_id = actual_id.is_in(account_ids.implode())
    difference = (_parse_number(actual_id) - _parse_number(expected_id)).abs()
    is_rounded = (difference <= ROUNDING_TOLERANCE * _parse_number(expected_id)) & ~is_known_id
    is_equal = normalize_keyword(actual_id) == normalize_keyword(expected_id).str.strip_prefix("'")
    is_mismatch = (
        pl.when(pl.col("row").is_null())
        .then(is_known_id)
        .otherwise(~(is_equal | is_rounded.fill_null(False)))
    )
    reason = (
        "is not the account that this row's draw cell refers to. Sort all columns together, do "
        "not edit that cell, and leave it empty in a row that you add."
    )
    location.reject_rows(rows, "id", is_mismatch, reason)


def _parse_number(text: pl.Expr) -> pl.Expr:
    return text.str.replace(",", ".").cast(pl.Float64, strict=False)


def _check_same_collection(rows: pl.DataFrame, accounts: pl.DataFrame, name: str) -> None:
    matched_count = rows["row"].count()
    if matched_count < MIN_MATCHED_FRACTION * rows.height:
        raise BotsiftError(
            f"{name} is from another collection: {matched_count:,} of its {rows.height:,} "
            f"rows name an account of this one, whose ids look like {accounts['id'][0]!r}."
        )
    local_handle = HANDLE.str.replace("@.*", "")  # a Mastodon handle may lack its server
    expected_handles = accounts.select(local_handle).to_series().gather(rows["row"])
    is_same_handle = rows.select(local_handle).to_series() == expected_handles
    if (~is_same_handle).sum() > max(is_same_handle.sum(), ALLOWED_HANDLE_MISMATCHES):
        raise BotsiftError(f"{name} is from another collection: its ids have other handles here.")
