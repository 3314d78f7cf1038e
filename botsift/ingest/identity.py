"""Which ids and handles mean the same account, and which mean nobody."""

import polars as pl

from botsift.ingest.values import get_column_or_null

NOBODY = (
    r"(?i)^(\[(deleted|removed|unavailable|unknown)[ \w]*\]|<?redacted>?"
    r"|deleted([ _](account|user))?|unknown|(.*@)?handle\.invalid)$"
)
HANDLE_PREFIX = r"^(https?://(www\.)?(twitter|x)\.com/|/?@|/?u/)"
# A Mastodon id is unique only with its handle, so the two are joined until accounts are merged.
SERVER_ID_SEPARATOR = "\x1f"
SERVER_ID = f"^(.+){SERVER_ID_SEPARATOR}(.+)$"


def clean_identities(
    rows: pl.DataFrame, id_field: str, handle_field: str, is_handle_id: bool, platform: str | None
) -> pl.DataFrame:
    """Return `rows` with bare handles, and null where an id or a handle stands for nobody.

    An id keeps its spelling, because users' tables and stored labels files refer to it.
    "None" is a valid handle, except where Python's null is meant: on Reddit, or if another column
    has it too.
    """
    for name in {id_field, handle_field}.intersection(rows.columns):
        is_handle = name == handle_field or is_handle_id
        distinct = rows[name].drop_nulls().unique()
        cleaned = (
            distinct.str.strip_chars().str.replace(HANDLE_PREFIX, "") if is_handle else distinct
        )
        is_nobody = cleaned.str.contains(NOBODY)
        if "None" in distinct:
            others = rows.drop(id_field, handle_field, strict=False).select(pl.selectors.string())
            if not is_handle or platform == "reddit" or any("None" in other for other in others):
                is_nobody |= cleaned == "None"
        cleaned = (distinct if name == id_field else cleaned).set(is_nobody, None)
        if not cleaned.equals(distinct):
            rows = rows.with_columns(pl.col(name).replace_strict(distinct, cleaned, default=None))
    return rows


def find_canonical_ids(records: pl.DataFrame, group_column: str) -> pl.DataFrame:
    """Return `group_column`, `id` and `replacement` for each of `records` that needs another id.

    Ids that are handles match in any letter case, with or without a prefix such as "@". A Mastodon
    account is its handle with its server: it keeps its lowest id, unless another account in its
    group has that too.
    """
    account_id, replacement = pl.col("id"), pl.col("replacement")
    server_handle = account_id.str.extract(SERVER_ID, 2)
    bare_id = account_id.str.strip_chars().str.replace(HANDLE_PREFIX, "")
    is_handle = (bare_id == pl.col("screen_name")).fill_null(False)
    ids = records.select(
        group_column,
        "id",
        key=pl.when(is_handle).then(bare_id).otherwise(server_handle).str.to_lowercase(),
        server_id=account_id.str.extract(SERVER_ID, 1),
    )
    ids = ids.drop_nulls("key").unique([group_column, "id"])
    preferred_id = account_id.filter(account_id == bare_id).max()
    ids = ids.with_columns(
        replacement=pl.coalesce(pl.min("server_id"), preferred_id, account_id.max()).over("key")
    )
    ids = ids.with_columns(is_shared=pl.col("key").n_unique().over(group_column, replacement) > 1)
    ids = ids.with_columns(
        replacement=pl.when(pl.col("is_shared").any().over("key"))
        .then("key")
        .otherwise(replacement)
    )
    return ids.filter(account_id != replacement).select(group_column, "id", replacement)


def resolve_account_ids(rows: pl.DataFrame, column: str, accounts: pl.DataFrame) -> pl.Expr:
    """Return the id in `accounts` that each of `rows` refers to, or null.

    `column` may hold an id, an id with or without rtweet's prefix, or a handle. Where it is null,
    the row's `screen_name` is used.
    """
    reference, account_ids = pl.col(column), accounts["id"].implode()
    if rows[column].is_in(account_ids).all(ignore_nulls=False):
        return reference
    handle = _normalize_handle(
        pl.when(reference.is_null())
        .then(get_column_or_null(rows, "screen_name"))
        .when(reference.str.contains(r"\D"))  # a number is an id, even if it is also a handle
        .then(reference)
    )
    account_handle = _normalize_handle(pl.col("screen_name"))

    def lookup_id(key: pl.Expr, account_key: pl.Expr) -> pl.Expr:
        index = accounts.select("id", key=account_key).drop_nulls().unique("key", keep="none")
        return key.replace_strict(index["key"], index["id"], default=None)

    return pl.coalesce(
        pl.when(reference.is_in(account_ids)).then(reference),
        lookup_id(_strip_rtweet_prefix(reference), _strip_rtweet_prefix(pl.col("id"))),
        lookup_id(handle, account_handle),
        lookup_id(handle, account_handle.str.extract("^(.+)@")),  # Mastodon's, without the server
    )


def _normalize_handle(handle: pl.Expr) -> pl.Expr:
    return handle.str.to_lowercase().str.strip_prefix("@")


def _strip_rtweet_prefix(account_id: pl.Expr) -> pl.Expr:
    return account_id.str.replace(r"^x(\d+)$", "$1")
