"""Validate mapped columns and convert them to the tables' types. An invalid value is an error."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import polars as pl

from botsift.core.tables import COUNT_COLUMNS, FLAG_COLUMNS, PRESENCE_FLAGS, TEXT_COLUMNS
from botsift.ingest.dates import DateParser
from botsift.io.raw_table import ROW_NUMBER, SourceLocation

MAX_TEXT_LENGTH = 30_000  # characters. X allows 25,000, and VADER takes quadratic time.
MAX_COUNT = 10**15
QUOTE_CHARACTERS = "\"'="  # that tools put around an id or a date, to protect it from a spreadsheet
HIDDEN_COUNT = -1  # as servers send it

NULL_KEYWORDS = ("", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", "\\n", "-")
# Every letter case is listed, since `is_in` is faster than lowercasing each column.
NULL_SPELLINGS = sorted(
    {
        "".join(letters)
        for keyword in NULL_KEYWORDS
        for letters in product(*zip(keyword, keyword.upper(), strict=True))
    }
)
# "Nan" can be a person's name, so in free text only the spellings of programs are null.
FREE_TEXT_NULL_SPELLINGS = ["", "NULL", "null", "None", "NaN", "nan", "NA", "N/A", "<NA>", "\\N"]
TRUE_KEYWORDS = ("1", "1.0", "1,0", "true", "t", "yes", "y")
FALSE_KEYWORDS = ("0", "0.0", "0,0", "false", "f", "no", "n")
BOOLEAN_VALUES = {**dict.fromkeys(TRUE_KEYWORDS, True), **dict.fromkeys(FALSE_KEYWORDS, False)}
LABEL_VALUES: dict[str, object] = {
    **dict.fromkeys(("bot", *TRUE_KEYWORDS), 1),
    **dict.fromkeys(("human", *FALSE_KEYWORDS), 0),
    **dict.fromkeys(("unknown", "unsure", "unlabelled", "unlabeled", "?")),
    **dict.fromkeys(("cannot tell", "can't tell", "can’t tell", "not sure")),
}
SPLIT_VALUES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
    "support": None,
}
POST_TYPE_VALUES = {
    **dict.fromkeys(("original", "post", "tweet", "status", "quote", "quoted"), "original"),
    **dict.fromkeys(("repost", "retweet", "retweeted", "reblog", "boost", "rt"), "repost"),
    **dict.fromkeys(("reply", "replied_to", "mention", "comment"), "reply"),
}

ACCOUNT_ID_FIELDS = ("id", "account_id", "source_id", "target_id")
POST_ID_FIELDS = ("post_id", "repost_of", "reply_to")
COUNT_FIELDS = (*COUNT_COLUMNS, "position")
DATE_FIELDS = ("created_at", "collected_at")
BOOLEAN_FIELDS = (*FLAG_COLUMNS, *PRESENCE_FLAGS, "self_declared")
FREE_TEXT_FIELDS = (*TEXT_COLUMNS, "repost_handle", "hashtags")

# NFC cannot change a text of only these: Latin, Cyrillic, Arabic, Japanese, Chinese and Korean
# letters without combining marks, punctuation and emojis.
MAYBE_NOT_NFC = (
    r"[^\x00-\u02FF\u0400-\u0482\u0621-\u064A\u3041-\u3096\u30A1-\u30FF\u4E00-\u9FFF\uAC00-\uD7A3"
    r"\u2002-\u20CF\u2600-\u27BF\uFE0F\U0001F000-\U0001FAFF]"
)
NEEDS_CLEANING = rf"^\s|\s$|\x00|{MAYBE_NOT_NFC}"
SERIALIZED_OBJECT_ID = r"^(\[[\s'\"{\d]|\{['\"])"
FLOAT_ID = r"^(\d[.,]\d+[eE]\+?\d+|\d[eE]\+\d+|\d{16,}[.,]0+)$"
# A count is an integer, so a separator before exactly three digits groups thousands.
GROUPED_COUNT = r"^([1-9]\d{0,2}(?:(?:[ ,.'’_]\d{2})*[ ,.'’_]\d{3})+)(?:[.,]0{1,2})?$"
COUNT_MULTIPLIERS = {"k": 1e3, "m": 1e6}


@dataclass(frozen=True)
class _Enumeration:
    values: Mapping[str, object]  # by keyword
    dtype: pl.DataType
    expected: str  # for the error message


ENUMERATIONS = {
    **dict.fromkeys(BOOLEAN_FIELDS, _Enumeration(BOOLEAN_VALUES, pl.Boolean(), "true or false")),
    "label": _Enumeration(LABEL_VALUES, pl.Int8(), "bot or human, 1 or 0, true or false"),
    "split": _Enumeration(SPLIT_VALUES, pl.String(), "train, validation or test"),
    "kind": _Enumeration(POST_TYPE_VALUES, pl.String(), "original, repost or reply"),
}


def get_column_or_null(rows: pl.DataFrame, name: str) -> pl.Expr:
    """Return the column `name`, or a null string if `rows` lack it."""
    return pl.col(name) if name in rows else pl.lit(None, pl.String)


def normalize_keyword(text: pl.Expr) -> pl.Expr:
    """Return `text` in lowercase NFKC, without surrounding spaces or a final full stop."""
    return text.str.normalize("NFKC").str.to_lowercase().str.strip_chars().str.strip_suffix(".")


def accepts_dtype(name: str, dtype: pl.DataType) -> bool:
    """Return whether the field `name` is converted from `dtype` directly, and not from text."""
    field = _strip_prefix(name)
    if field in DATE_FIELDS:
        return dtype.is_numeric() or dtype in (pl.Date, pl.Datetime)
    if field in (*BOOLEAN_FIELDS, "label"):
        return dtype.is_numeric() or dtype == pl.Boolean
    if field in ("is_repost", "is_reply"):
        return dtype == pl.Boolean
    return field in COUNT_FIELDS and dtype.is_numeric()


class ValueConverter:
    """Converts the batches of one table. Errors cite `location`."""

    def __init__(self, location: SourceLocation) -> None:
        self._location = location
        self._date_parser = DateParser(location)

    def convert_batch(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` with each column converted to the type of its field."""
        text_columns = [column for column in rows if column.dtype == pl.String]
        for column in text_columns:
            self._check_length(rows, column)
        rows = rows.with_columns(map(_clean_text, text_columns))
        rows = rows.with_columns(
            *(_replace_nulls(column.name) for column in text_columns if column.name != "text"),
            pl.selectors.float().fill_nan(None),
        )
        return rows.with_columns(
            [self._convert_column(rows, name).alias(name) for name in rows.columns]
        )

    def _check_length(self, rows: pl.DataFrame, texts: pl.Series) -> None:
        if (texts.str.len_bytes() > MAX_TEXT_LENGTH).any():  # faster than counting characters
            is_too_long = texts.str.len_chars() > MAX_TEXT_LENGTH
            reason = f"is longer than the limit of {MAX_TEXT_LENGTH:,} characters."
            self._location.reject_rows(rows, texts.name, is_too_long, reason)

    def _convert_column(self, rows: pl.DataFrame, name: str) -> pl.Series:
        field = _strip_prefix(name)
        is_quotable = field in (*ACCOUNT_ID_FIELDS, *POST_ID_FIELDS, *DATE_FIELDS)
        first_value = rows[name].first(ignore_nulls=True) if is_quotable else None
        if isinstance(first_value, str) and first_value[0] in QUOTE_CHARACTERS:
            rows = rows.with_columns(pl.col(name).str.strip_chars(QUOTE_CHARACTERS))
        if name in ACCOUNT_ID_FIELDS:
            return self._convert_account_ids(rows, name)
        if name in POST_ID_FIELDS:
            return rows[name].str.replace(r"^(\d{1,15})[.,]0$", "${1}")
        if field in COUNT_FIELDS:
            return self._convert_counts(rows, name)
        if field in DATE_FIELDS:
            return self._date_parser.parse_column(rows, name)
        if field in ENUMERATIONS:
            return self._convert_enumeration(rows, name, ENUMERATIONS[field])
        return rows[name]

    def _convert_enumeration(
        self, rows: pl.DataFrame, name: str, enumeration: _Enumeration
    ) -> pl.Series:
        column = rows[name]
        if column.dtype == enumeration.dtype == pl.Boolean:
            return column
        distinct = column.drop_nulls().unique()
        keywords = pl.select(normalize_keyword(pl.lit(distinct).cast(pl.String))).to_series()
        is_valid = keywords.is_in(list(enumeration.values))
        is_invalid_row = column.is_in(distinct.filter(~is_valid).implode())
        reason = f"is not a valid value. Write {enumeration.expected}."
        self._location.reject_rows(rows, name, is_invalid_row, reason)
        values = pl.Series([enumeration.values[key] for key in keywords], dtype=enumeration.dtype)
        converted = column.replace_strict(distinct, values, default=None)
        return converted.cast(enumeration.dtype)

    def _convert_account_ids(self, rows: pl.DataFrame, name: str) -> pl.Series:
        distinct_rows = rows.select(name, ROW_NUMBER).filter(pl.col(name).is_first_distinct())
        ids = distinct_rows[name]

        def reject_ids(is_invalid: pl.Series, reason: str) -> None:
            self._location.reject_rows(distinct_rows, name, is_invalid, reason)

        if name != "account_id":  # a post without an author is skipped later
            reject_ids(ids.is_null(), "is not an id. Every row needs one.")
        reject_ids(ids.str.contains(SERIALIZED_OBJECT_ID), "is a nested object, not an id.")
        rounding_reason = (
            "was rounded by a spreadsheet or stored as a decimal number. Export the ids as text."
        )
        reject_ids(ids.str.contains(FLOAT_ID), rounding_reason)
        # A spreadsheet keeps 15 digits. One real id can end in zeros, but not every long id.
        is_long, is_padded = ids.str.contains(r"^\d{17,}$"), ids.str.contains(r"^\d{15}00+$")
        if is_padded.sum() == is_long.sum() >= 3:
            reject_ids(is_padded, rounding_reason)
        if ids.str.contains("[.,]").any():
            return rows[name].str.replace(r"^(\d+)[.,]0$", "${1}")
        return rows[name]

    def _convert_counts(self, rows: pl.DataFrame, name: str) -> pl.Series:
        column = pl.col(name)
        if rows[name].dtype == pl.String:
            rows = rows.with_columns(column.replace(str(HIDDEN_COUNT), None))
            counts = rows[name].cast(pl.Int64, strict=False)
            if counts.count() == rows[name].count() and counts.is_between(0, MAX_COUNT).all():
                return counts
            text = normalize_keyword(column)
            if rows.select(text.drop_nulls().str.contains(r"^\d+[.,]000$").all()).item():
                reason = "is ambiguous: thousands, or three decimals? Write counts as plain digits."
                self._location.reject_rows(rows, name, column.is_not_null(), reason)
            number = _parse_formatted_count(text)
        else:
            number = column.cast(pl.Float64)  # exact up to MAX_COUNT
            rows = rows.with_columns(pl.when(number != HIDDEN_COUNT).then(column))
        is_valid = number.is_between(0, MAX_COUNT) & (number == number.floor())
        is_invalid = column.is_not_null() & ~is_valid.fill_null(False)
        reason = f"is not a whole number from 0 to {MAX_COUNT:,}."
        self._location.reject_rows(rows, name, is_invalid, reason)
        return rows.select(number.cast(pl.Int64)).to_series()


def _strip_prefix(name: str) -> str:
    """Return `name` without a prefix such as "author."."""
    return name.rpartition(".")[2]


def _clean_text(texts: pl.Series) -> pl.Series:
    """Trim, remove NULs and normalize to NFC. That is slow, so skip texts that cannot change."""
    indices = texts.str.contains(NEEDS_CLEANING).arg_true()
    if indices.is_empty():
        return texts
    cleaned = texts[indices].str.replace_all("\x00", "", literal=True).str.strip_chars()
    nfc_indices = cleaned.str.contains(MAYBE_NOT_NFC).arg_true()
    cleaned = cleaned.scatter(nfc_indices, cleaned[nfc_indices].str.normalize("NFC"))
    return texts.clone().scatter(indices, cleaned)


def _replace_nulls(name: str) -> pl.Expr:
    is_free_text = _strip_prefix(name) in FREE_TEXT_FIELDS
    spellings = FREE_TEXT_NULL_SPELLINGS if is_free_text else NULL_SPELLINGS
    if _strip_prefix(name) in ("id", "account_id", "screen_name"):  # `identity` decides on "None"
        spellings = [spelling for spelling in spellings if spelling != "None"]
    return pl.when(~pl.col(name).is_in(spellings)).then(pl.col(name))


def _parse_formatted_count(text: pl.Expr) -> pl.Expr:
    """Parse counts such as "1,234", "1.2k" and "1.234e+03" as floats."""
    grouped = text.str.extract(GROUPED_COUNT).str.replace_all(r"\D", "")
    mantissa = text.str.replace(r" ?[km]$", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    multiplier = text.str.tail(1).replace_strict(COUNT_MULTIPLIERS, default=1.0)
    return pl.coalesce(grouped.cast(pl.Float64, strict=False), (mantissa * multiplier).round(3))
