"""What a column's values look like, and whether they can be those of a field."""

import re
from collections import Counter
from functools import cached_property

import polars as pl

from botsift.core.tables import COUNT_COLUMNS
from botsift.ingest.values import (
    BOOLEAN_FIELDS,
    LABEL_VALUES,
    NULL_SPELLINGS,
    POST_TYPE_VALUES,
    QUOTE_CHARACTERS,
)
from botsift.io.raw_table import cast_to_text

MAX_SAMPLE_ROWS = 10_000
MAX_SAMPLE_VALUES = 100
MAX_VALUE_LENGTH = 300
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# A value has the first shape that matches at its start.
SHAPE_PATTERNS = {
    "flag": r"(true|false|yes|no)$",
    "timestamp": r"1\d{9}(\d{3})?(\.\d+)?L?$",
    "date": r"(?=.{,70}$)(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(\d{4}|\d\d)\b"
    rf"|(\w+,? )?(\d\d?[ -]{_MONTH}|{_MONTH}\.? \d\d?)\b[-\d:+,. ]*(utc )?\d\d)",
    "time": r"\d\d?:\d\d[\d:.]* ?([ap]m)?\S*$",
    "number": r"-?\d[\d.,'’\s]*(e\+?\d+|[km])?$",
    "url": r"(\w+://|t\.me/|/r/)\S+$",
    "object": r"""\[?\{['"}]|\[(['"\d]|\]$)|\w+\(\w+=|<\w+[ .].* at 0x""",
    "prose": r"(\S+\s+){3}\S|.*[\u0e00-\u0e7f\u3040-\u9fff]{8}",
    "phrase": r"\S+\s",
    "token": "",
}
SHAPE = re.compile("|".join(f"(?P<{k}>{v})" for k, v in SHAPE_PATTERNS.items()), re.I | re.S)
NUMERIC = ("number", "timestamp")
# Field -> the shapes that most of its values cannot have.
EXCLUDED_SHAPES = {
    **dict.fromkeys(("id", "account_id", "page"), ("flag", "date", "time", "prose")),
    **dict.fromkeys(("post_id", "repost_of", "reply_to"), ("flag", "date", "prose", "phrase")),
    **dict.fromkeys(("text", "title", "description", "bio"), ("flag", "date", *NUMERIC)),
    **dict.fromkeys(("links", "hashtags", "url", "post_url", "app"), ("flag", *NUMERIC)),
    **dict.fromkeys(COUNT_COLUMNS, ("flag", "date", "url", "object", "prose")),
    **dict.fromkeys((*BOOLEAN_FIELDS, "is_repost", "is_reply"), ("date", "url", "prose")),
    "screen_name": ("flag", "date", "time", "object"),
    "name": ("flag", "date", "object"),
    "created_at": ("flag", "time", "url", "object"),
}


class Column:
    """The first rows of one column, as text with null for every spelling of a missing value."""

    def __init__(self, series: pl.Series) -> None:
        self.header, self._series = series.name, series

    @cached_property
    def texts(self) -> pl.Series:
        """The first MAX_SAMPLE_ROWS values."""
        texts = cast_to_text(self._series.head(MAX_SAMPLE_ROWS)).str.strip_chars()
        return texts.set(texts.is_in(NULL_SPELLINGS).fill_null(False), None)

    @cached_property
    def values(self) -> list[str]:
        """Up to MAX_SAMPLE_VALUES of `texts`, evenly spaced and not null."""
        texts = self.texts.drop_nulls()
        texts = texts.gather_every(len(texts) // MAX_SAMPLE_VALUES + 1)
        return [text[:MAX_VALUE_LENGTH].strip(QUOTE_CHARACTERS) for text in texts]

    @cached_property
    def distinct_count(self) -> int:
        """The number of distinct `texts`, without null."""
        return self.texts.drop_nulls().n_unique()

    @property
    def distinct_fraction(self) -> float:
        """`distinct_count` over the number of values."""
        return self.distinct_count / max(self.texts.count(), 1)

    @property
    def is_dense(self) -> bool:
        """Whether at least half of the rows have a value."""
        return self.texts.count() >= len(self.texts) / 2

    @cached_property
    def _shape_counts(self) -> Counter[str | None]:
        return Counter(match.lastgroup for match in map(SHAPE.match, self.values) if match)

    def compute_shape_fraction(self, *shapes: str) -> float:
        """Return the fraction of `values` with one of `shapes`, the keys of SHAPE_PATTERNS."""
        return sum(self._shape_counts[shape] for shape in shapes) / max(len(self.values), 1)

    def has_shape(self, *shapes: str) -> bool:
        """Return whether most `values` have one of `shapes`."""
        return self.compute_shape_fraction(*shapes) > 0.5

    def compute_match_fraction(self, pattern: str) -> float:
        """Return the fraction of `values` that contain `pattern`."""
        matches = filter(re.compile(pattern).search, self.values)
        return len(list(matches)) / max(len(self.values), 1)

    def compute_variation(self, *others: Column) -> float | None:
        """Return the fraction of this column's repeats in which `others` change.

        It is 0 if this column determines them, and None if no value repeats.
        """
        rows = pl.DataFrame({str(i): column.texts for i, column in enumerate((self, *others))})
        repeat_count = self.texts.count() - self.distinct_count
        change_count = rows.drop_nulls("0").n_unique() - self.distinct_count
        return change_count / repeat_count if repeat_count else None

    def _is_row_counter(self) -> bool:
        texts = self.texts.head(MAX_SAMPLE_VALUES)
        offsets = texts.cast(pl.Int64, strict=False) - pl.int_range(len(texts), eager=True)
        return len(texts) > 3 and max((offsets == start).sum() for start in (0, 1)) > 0.8 * len(
            texts
        )

    def fits_field(self, field: str) -> bool:
        """Return whether the values allow this column to be `field`. An empty column does."""
        if not self.values:
            return True
        if self.has_shape(*EXCLUDED_SHAPES.get(field, ())):
            return False
        header = self.header.lower()
        if field in COUNT_COLUMNS:
            is_count = self.compute_shape_fraction(*NUMERIC) or re.search("count|follower", header)
            return bool(is_count) and not self._is_row_counter()
        if field == "created_at" and self.has_shape("number"):
            return self.compute_match_fraction(r"^(\d{5}([.,]|$)|\d{8}|\d\.\d+[eE])") > 0.5
        if field == "time":
            return self.has_shape("time")
        if field == "kind" or (field == "label" and "label" not in header and "bot" not in header):
            keywords = POST_TYPE_VALUES if field == "kind" else LABEL_VALUES
            matches = [value.lower() in keywords for value in self.values]
            return all(matches) if field == "kind" and header != "kind" else any(matches)
        return True
