"""Derive the fields that an export only implies. These rules apply to every profile."""

import polars as pl

from botsift.core.tables import PRESENCE_FLAGS
from botsift.ingest.aliases import TableName, get_account_id_field, get_account_prefix
from botsift.ingest.text_cleanup import TWITTER_ENTITIES
from botsift.ingest.values import POST_ID_FIELDS, get_column_or_null

AUTOMATED_BADGE = r"(?i)automated|(^|[\[ ])bot($|[\] ])"
FALSY_VALUE = r"^(?i:0|0\.0|-1|false|f|no|n|root|\[\])$"
ROUNDED_ID = r"^\d[.,]?\d*[eE]\+?\d\d$|^\d+[.,]\d+$"
# The words by which platforms and tools name each of ATTACHMENT_TYPES.
ATTACHMENT_PATTERNS = {
    "quote": r"(?i)quote|embed\.record",
    "image": "(?i)image|photo",
    "video": "(?i)video|gif",
    "card": r"(?i)card|external|webpage|\blink\b",
}
REPOST_PREFIX = r"^RT @(\w+):? "
# The brackets, quotes and separators of a list in a cell, as Python, R, JSON and tools write it.
LIST_SYNTAX = r"""(?:^|\s)(?:c\(|\[)["']?|["']\)$|["']?\](?:\s|$)|["']?,\s+["']?|\||[,;](http)"""
SELF_LINK = r"\S*//(twitter|x)\.com/(i/web/status/|\w+/status/\d+/(photo|video)/)\S*"


def combine_date_and_time(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with the `time` column appended to each `created_at` that is only a date."""
    if "time" not in rows or "created_at" not in rows or rows["created_at"].dtype == pl.Datetime:
        return rows
    date, time = pl.col("created_at").cast(pl.String), pl.col("time")
    is_split = ~date.str.contains(r":|\d{9}") & time.str.contains(r"^\d\d?:")
    combined = pl.when(is_split).then(pl.format("{} {}", date, time))
    return rows.with_columns(created_at=pl.coalesce(combined, date))


def derive_self_declared(rows: pl.DataFrame, table_name: TableName) -> pl.DataFrame:
    """Return `rows` with `self_declared` from the platform's badge, if they have one."""
    prefix = get_account_prefix(table_name)
    if f"{prefix}badge" not in rows:
        return rows
    badge = pl.col(f"{prefix}badge")
    if f"{prefix}badge_source" in rows:  # on Bluesky, anyone can label an account
        account_id = pl.col(get_account_id_field(table_name))
        cells = rows.select(account_id, badge, f"{prefix}badge_source").rows()
        badge = pl.lit(pl.Series([_select_self_labels(*row) for row in cells], dtype=pl.String))
    return rows.with_columns(badge.str.contains(AUTOMATED_BADGE).alias(f"{prefix}self_declared"))


def _select_self_labels(account_id: str, labels: str | None, sources: str | None) -> str | None:
    if not (labels and sources):
        return labels
    pairs = zip(labels.strip("[]").split(), sources.strip("[]").split(), strict=False)
    return " ".join(label for label, source in pairs if source == account_id)


def mark_observed_fields(rows: pl.DataFrame, table_name: TableName) -> pl.DataFrame:
    """Return `rows` with a presence flag wherever a platform's record has the optional field.

    The flag says that the field was observed, blank or not. `merge_accounts` sets its final value.
    """
    prefix = get_account_prefix(table_name)
    has_handle = get_column_or_null(rows, f"{prefix}screen_name").ne_missing("")
    return rows.with_columns(
        pl.when(has_handle & pl.col(prefix + field).is_not_null()).then(True).alias(prefix + flag)
        for flag, field in PRESENCE_FLAGS.items()
        if prefix + field in rows
    )


def complete_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """Return the converted `posts` with their types, full repost texts, and clean ids and lists."""
    posts = posts.with_columns(text=get_column_or_null(posts, "text").fill_null(""))
    post_type = pl.coalesce(get_column_or_null(posts, "kind"), _infer_post_type(posts))
    posts = _restore_repost_texts(posts.with_columns(kind=post_type))
    posts = _derive_attachments(posts)
    ids = pl.col(name for name in POST_ID_FIELDS if name in posts)
    return posts.with_columns(
        # A rounded id would merge different posts.
        pl.when(~ids.str.contains(rf"{FALSY_VALUE}|{ROUNDED_ID}|^[\[{{]")).then(ids),
        pl.col("^links$").str.replace_all(LIST_SYNTAX, " $1").str.replace_all(SELF_LINK, ""),
        pl.col("^app$").str.replace_all("<[^>]*>", "").str.replace_many(TWITTER_ENTITIES),
    )


def _derive_attachments(posts: pl.DataFrame) -> pl.DataFrame:
    """Return `posts` with the names of each one's attachment types in `attachments`."""
    markers = [
        pl.when(_is_truthy(posts[field])).then(pl.lit(name))
        for field, name in (("quote_of", "quote"), ("card", "card"))
        if field in posts
    ]
    if not markers and "attachments" not in posts:
        return posts
    types = pl.concat_str(
        get_column_or_null(posts, "attachments"), *markers, separator=" ", ignore_nulls=True
    )
    names = [
        pl.when(types.str.contains(pattern)).then(pl.lit(name))
        for name, pattern in ATTACHMENT_PATTERNS.items()
    ]
    return posts.with_columns(attachments=pl.concat_str(names, separator=" ", ignore_nulls=True))


def _infer_post_type(posts: pl.DataFrame) -> pl.Expr:
    """Use the export's indicator columns if it has any, and otherwise the prefix of the text."""

    def build_indicator(fields: tuple[str, ...], default: pl.Expr) -> pl.Expr:
        indicators = [_is_truthy(posts[field]) for field in fields if field in posts]
        return pl.any_horizontal(indicators) if indicators else default

    text = pl.col("text")
    is_repost = build_indicator(
        ("is_repost", "repost_of", "repost_text"), text.str.starts_with("RT @")
    )
    addresses_account = build_indicator(("reply_to_account",), text.str.starts_with("@"))
    is_reply = build_indicator(("is_reply", "reply_to"), addresses_account)
    return (
        pl.when(is_repost)
        .then(pl.lit("repost"))
        .when(is_reply)
        .then(pl.lit("reply"))
        .otherwise(pl.lit("original"))
    )


def _is_truthy(column: pl.Series) -> pl.Expr:
    value = pl.col(column.name)
    is_truthy = value if column.dtype == pl.Boolean else ~value.str.contains(FALSY_VALUE)
    return is_truthy.fill_null(False)


def _restore_repost_texts(posts: pl.DataFrame) -> pl.DataFrame:
    """Twitter truncates a repost's text, and some tools drop its prefix."""
    if "repost_text" not in posts and "repost_handle" not in posts:
        return posts
    text = pl.col("text")
    handle = pl.coalesce(
        get_column_or_null(posts, "repost_handle"), text.str.extract(REPOST_PREFIX)
    )
    original_text = pl.coalesce(
        get_column_or_null(posts, "repost_text"), text.str.replace(REPOST_PREFIX, "")
    )
    restored = pl.format("RT @{}: {}", handle, original_text)
    return posts.with_columns(
        text=pl.coalesce(pl.when(pl.col("kind") == "repost").then(restored), text)
    )
