"""The tool-specific logic that a profile cannot express as aliases, and refers to by name.

A normalizer takes a batch after the column mapping and before the type conversion.
"""

from collections.abc import Callable

import polars as pl

from botsift.core.tables import FLAG_COLUMNS
from botsift.ingest.aliases import AUTHOR_PREFIX
from botsift.ingest.identity import NOBODY, SERVER_ID_SEPARATOR
from botsift.ingest.text_cleanup import strip_html
from botsift.ingest.values import POST_ID_FIELDS, get_column_or_null

REPOSTER_PREFIX = "reposter."
MAX_CLOCK_SKEW = pl.duration(hours=1)
# The fields that a profile may map for a normalizer or a derived field, and that are not stored.
AUXILIARY_FIELDS = {
    "accounts": ("badge", "badge_source", "profile_url", "hides_follows"),
    "posts": (
        *("date", "timezone", "conversation_id"),
        *("reference_type", "reference_id"),
        *("indexed_at", "reposted_at", "repost_id"),
        *("title", "global_id", "card"),
        *(
            REPOSTER_PREFIX + field
            for field in ("id", "screen_name", "name", "created_at", "badge", "badge_source")
        ),
    ),
}


def normalize_rtweet(rows: pl.DataFrame) -> pl.DataFrame:
    """Strip the "x" that rtweet puts before each id to keep spreadsheets from rounding it."""
    id_fields = [field for field in ("id", "account_id", *POST_ID_FIELDS) if field in rows]
    return rows.with_columns(pl.col(id_fields).str.strip_prefix("x"))


def normalize_twarc_csv(rows: pl.DataFrame) -> pl.DataFrame:
    """Unescape line breaks. Drop the hashtags, which are escaped too and are also in the text."""
    texts = pl.col("^text$", r"^(author\.)?(bio|name|location)$")
    rows = rows.with_columns(texts.str.replace_all("\\n", "\n", literal=True))
    return rows.drop("hashtags", strict=False)


def normalize_twint(rows: pl.DataFrame) -> pl.DataFrame:
    """Date a post by Unix time (early versions) or by the collector's local time and zone."""
    date, time, zone = (get_column_or_null(rows, name) for name in ("date", "time", "timezone"))
    # pandas rewrites the offset +0530 as 530.0.
    offset = zone.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    sign = pl.when(offset < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
    zone_suffix = pl.coalesce(sign + offset.abs().cast(pl.String).str.zfill(4), " " + zone)
    local_time = pl.when(date != "").then(pl.format("{} {}{}", date, time, zone_suffix))
    created_at = get_column_or_null(rows, "created_at").cast(pl.String)
    unix_time = created_at.str.extract(r"^([\d.]+(e\+\d+)?)$")
    rows = rows.with_columns(created_at=pl.coalesce(unix_time, local_time))
    if "conversation_id" in rows and "post_id" in rows:
        return rows.with_columns(is_reply=pl.col("conversation_id") != pl.col("post_id"))
    return rows


def normalize_referenced_post(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep a reference to another post only if its type is a repost, and not a quote."""
    if_repost = pl.when(get_column_or_null(rows, "reference_type") == "retweeted")
    return rows.with_columns(
        is_repost=if_repost.then(True),
        repost_of=if_repost.then(get_column_or_null(rows, "reference_id")),
        repost_text=if_repost.then(get_column_or_null(rows, "repost_text")),
    )


def normalize_mastodon(rows: pl.DataFrame) -> pl.DataFrame:
    """Strip HTML, and append the host that a server omits from its local accounts' handles."""
    prefix = AUTHOR_PREFIX if "text" in rows else ""
    handle = get_column_or_null(rows, f"{prefix}screen_name")
    host = get_column_or_null(rows, f"{prefix}profile_url").str.extract(r"^https?://([^/]+)")
    is_local = ~handle.str.contains("@", literal=True)
    full_handle = pl.coalesce(pl.when(is_local).then(pl.format("{}@{}", handle, host)), handle)
    plain_texts = [strip_html(rows[field]) for field in ("text", f"{prefix}bio") if field in rows]
    if f"{prefix}hides_follows" in rows:  # other servers report the hidden counts as 0
        counts = pl.col(f"^{prefix}(followers|friends)_count$").cast(pl.String)
        is_hidden = pl.col(f"{prefix}hides_follows").str.to_lowercase().eq_missing("true")
        rows = rows.with_columns(pl.when(~is_hidden | (counts != "0")).then(counts))
    id_field = "account_id" if prefix else "id"
    if id_field in rows and f"{prefix}screen_name" in rows:
        has_server = full_handle.str.contains(r"^\S+@\S+$") & ~full_handle.str.contains(NOBODY)
        server_id = pl.when(has_server & (pl.col(id_field) != "")).then(
            pl.col(id_field) + SERVER_ID_SEPARATOR + full_handle
        )
        rows = rows.with_columns(pl.coalesce(server_id, id_field).alias(id_field))
    return rows.with_columns(full_handle.alias(f"{prefix}screen_name"), *plain_texts)


def normalize_telegram(rows: pl.DataFrame) -> pl.DataFrame:
    """Unwrap a formatted text, which Telegram Desktop writes as a list of its parts."""
    return rows.with_columns(pl.col("^text$").str.replace(r"(?s)^\[(.*)\]$", "$1"))


def normalize_reddit(rows: pl.DataFrame) -> pl.DataFrame:
    """Put a submission's title before its text, and drop the marker of a removed text."""
    if "text" not in rows:
        return rows
    parts = [
        get_column_or_null(rows, name).replace(["", "[removed]", "[deleted]"], None)
        for name in ("title", "text")
    ]
    text = pl.when(parts[0] == parts[1]).then(parts[1])
    return rows.with_columns(
        text=pl.coalesce(text, pl.concat_str(parts, separator="\n\n", ignore_nulls=True))
    )


def normalize_bluesky(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace implausible dates, which clients are free to set, and attribute reposts."""
    dates = pl.col("^.*(created|indexed|reposted)_at$").cast(pl.String)
    is_plausible = ~dates.str.contains(r"^\d{4}-") | dates.is_between(
        pl.lit("2006"), pl.lit("2100")
    )
    rows = rows.with_columns(pl.when(is_plausible).then(dates.replace("", None)))
    if "text" not in rows:
        return rows
    created_at = get_column_or_null(rows, "created_at")
    indexed_at = get_column_or_null(rows, "indexed_at")
    is_in_future = _parse_rfc3339(created_at) > _parse_rfc3339(indexed_at) + MAX_CLOCK_SKEW
    rows = rows.with_columns(
        # With these columns present, a text that starts with "@" or "RT @" is not reclassified.
        repost_of=get_column_or_null(rows, "repost_of"),
        reply_to_account=get_column_or_null(rows, "reply_to_account"),
        created_at=pl.when(created_at.is_null() | is_in_future)
        .then(indexed_at)
        .otherwise(created_at),
    )
    return normalize_bluesky_reposts(rows)


def normalize_bluesky_reposts(rows: pl.DataFrame) -> pl.DataFrame:
    """Attribute a repost to the reposter. A feed lists it as the original post."""
    reposter_id = f"{REPOSTER_PREFIX}id"
    if reposter_id not in rows:
        return rows
    author_fields = [
        field
        for field in rows.columns
        if field.startswith(AUTHOR_PREFIX) and field != f"{AUTHOR_PREFIX}collected_at"
    ]
    replacements: dict[str, str | None] = {
        **{field: field.replace(AUTHOR_PREFIX, REPOSTER_PREFIX) for field in author_fields},
        "account_id": reposter_id,
        "created_at": "reposted_at",
        "post_id": "repost_id",
        "repost_of": "post_id",
        "reply_to": None,
        "reply_to_account": None,
        "app": None,
    }
    is_repost = pl.col(reposter_id) != ""
    return rows.with_columns(
        _replace_where(rows, is_repost, field, replacement)
        for field, replacement in replacements.items()
    )


def normalize_cresci(rows: pl.DataFrame) -> pl.DataFrame:
    """Read an empty flag as false, which is how Cresci's files store it."""
    flags = pl.col(field for field in FLAG_COLUMNS if field in rows)
    return rows.with_columns(flags.replace(["", "NULL"], "0"))


NORMALIZERS: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
    "bluesky": normalize_bluesky,
    "bluesky_reposts": normalize_bluesky_reposts,
    "cresci": normalize_cresci,
    "mastodon": normalize_mastodon,
    "referenced_post": normalize_referenced_post,
    "reddit": normalize_reddit,
    "telegram": normalize_telegram,
    "rtweet": normalize_rtweet,
    "twarc_csv": normalize_twarc_csv,
    "twint": normalize_twint,
}


def _parse_rfc3339(text: pl.Expr) -> pl.Expr:
    return text.str.to_datetime("%+", time_zone="UTC", strict=False)


def _replace_where(
    rows: pl.DataFrame, condition: pl.Expr, field: str, replacement: str | None
) -> pl.Expr:
    """Return `field`, with the column `replacement` or null in the rows that meet `condition`."""
    original = get_column_or_null(rows, field)
    if replacement is None or replacement not in rows:
        return pl.when(condition).then(None).otherwise(original).alias(field)
    new = pl.col(replacement)
    if rows.schema.get(field) != rows.schema[replacement]:
        original, new = original.cast(pl.String), new.cast(pl.String)
    return pl.when(condition).then(new).otherwise(original).alias(field)
