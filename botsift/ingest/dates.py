"""Convert dates, as platforms, programs and spreadsheets write them, to naive UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from functools import partial

import polars as pl
from dateutil import parser

from botsift.io.raw_table import ROW_NUMBER, SourceLocation

DATETIME = pl.Datetime("us")
# Polars parses these on whole columns. dateutil parses the rest, one distinct value at a time.
VECTORIZED_FORMATS = (
    "%a %b %d %H:%M:%S %z %Y",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%dT%H:%M:%S%.f",
)
DAY_AND_MONTH = r"^(?<first>\d{1,2})(?<separator>[./-]) ?(?<second>\d{1,2})[./-] ?\d{2}"
SPREADSHEET_UNIX_EPOCH = 25569  # 1970-01-01 as a spreadsheet's serial day number
SECONDS_PER_DAY = 86400
MIN_DATE, MAX_DATE = datetime(1970, 1, 1), datetime(2200, 1, 1)
MAX_DATE_LENGTH = 80
MAX_UNREADABLE_FRACTION = 0.05
ALLOWED_UNREADABLE_COUNT = 2  # in a table of any size
# Hours from UTC. Names with several meanings, such as IST and CST, are unreadable.
ZONE_OFFSETS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2},
    **{"EEST": 3, "MSK": 3, "WIB": 7, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "BRT": -3},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
# Separators, a zone's description, and a name before an offset, whose sign dateutil would invert.
DATE_NOISE = re.compile(r"[·@]|\(.*\)$|(GMT|UTC)(?=\s?[+-]\d)")


class DateParser:
    """Parses the dates of one table, which all have the same order of day and month."""

    def __init__(self, location: SourceLocation) -> None:
        self._location = location
        self._date_count = 0
        self._is_day_first: bool | None = None  # set by the first batch that shows the order

    def parse_column(self, rows: pl.DataFrame, name: str) -> pl.Series:
        """Return the column `name` of `rows` as datetimes. A few unreadable ones become null."""
        self._date_count += rows[name].count()
        if rows[name].dtype != pl.String:
            dates = _mask_out_of_range(_convert_typed(rows[name]))
            if dates.count() == rows[name].count():
                return dates
            rows = rows.with_columns(pl.col(name).cast(pl.String))  # such as the integer 20240131
        texts = rows[name]
        dates = pl.repeat(None, rows.height, dtype=DATETIME, eager=True)
        # A failing format is slow, so the one that parses the first value goes first.
        first_text = texts.drop_nulls().head(1)
        formats = sorted(
            VECTORIZED_FORMATS, key=lambda name: _parse_format(name, first_text).has_nulls()
        )
        parsers: list[Callable[[pl.Series], pl.Series]] = [
            _parse_numbers,
            *(partial(_parse_format, date_format) for date_format in formats),
            lambda remaining: _parse_distinct(remaining, self._infer_day_first(rows, name)),
        ]
        for parse in parsers:
            indices = (dates.is_null() & texts.is_not_null()).arg_true()
            if indices.is_empty():
                break
            dates.scatter(indices, _mask_out_of_range(parse(texts.gather(indices))))
        is_unreadable, unreadable_rows = (
            dates.is_null() & texts.is_not_null(),
            self._location.undated_rows,
        )
        unreadable_rows.extend(rows[ROW_NUMBER].filter(is_unreadable))
        if len(unreadable_rows) > max(
            ALLOWED_UNREADABLE_COUNT, MAX_UNREADABLE_FRACTION * self._date_count
        ):
            reason = (
                "is not a date. Write it as 2024-01-31 or 2024-01-31 13:45, or choose another "
                "column with --column created_at=HEADER, or none with --column created_at=."
            )
            self._location.reject_rows(rows, name, is_unreadable, reason)
        return dates

    def _infer_day_first(self, rows: pl.DataFrame, name: str) -> bool:
        """Return whether 01/02/2024 is in February. Reject the values that leave it unclear."""
        if self._is_day_first is None:
            date_columns = rows.select(pl.selectors.ends_with("_at") & pl.selectors.string())
            self._is_day_first = _detect_day_first(pl.concat(date_columns.get_columns()))
        first, _, second = _extract_day_and_month(rows[name])
        if self._is_day_first is None:
            reason = "is an ambiguous date: day first or month first? Write dates as 2024-01-31."
            self._location.reject_rows(rows, name, first != second, reason)
            return False
        month = second if self._is_day_first else first
        reason = "is not a date in the day and month order of the file's other dates."
        self._location.reject_rows(rows, name, month > 12, reason)
        return self._is_day_first


def _mask_out_of_range(dates: pl.Series) -> pl.Series:
    return dates.set(~dates.is_between(MIN_DATE, MAX_DATE), None)


def _convert_typed(values: pl.Series) -> pl.Series:
    if values.dtype.is_numeric():
        return _convert_timestamps(values.cast(pl.Float64))
    if isinstance(values.dtype, pl.Datetime):
        values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values.cast(DATETIME)


def _parse_numbers(texts: pl.Series) -> pl.Series:
    digits = texts.str.strip_suffix("L").str.replace(",", ".", literal=True)  # L: Python 2's long
    return _convert_timestamps(digits.cast(pl.Float64, strict=False))


def _convert_timestamps(numbers: pl.Series) -> pl.Series:
    """Convert serial day numbers, Unix seconds and Unix milliseconds, told apart by magnitude."""
    number = pl.first()
    milliseconds = (
        pl.when(number.is_between(2e4, 1e5))
        .then(((number - SPREADSHEET_UNIX_EPOCH) * SECONDS_PER_DAY).round() * 1000)
        .when(number.is_between(1e8, 1e10))
        .then(number * 1000)
        .when(number.is_between(1e11, 1e13))
        .then(number)
    )
    microseconds = milliseconds.cast(pl.Int64) * 1000
    return numbers.to_frame().select(microseconds.cast(DATETIME)).to_series()


def _parse_format(date_format: str, texts: pl.Series) -> pl.Series:
    dates = texts.str.to_datetime(date_format, time_unit="us", time_zone="UTC", strict=False)
    return dates.dt.replace_time_zone(None)


def _detect_day_first(texts: pl.Series) -> bool | None:
    first, separator, second = _extract_day_and_month(texts)
    day_first_count, month_first_count = (first > 12).sum(), (second > 12).sum()
    if day_first_count or month_first_count:
        return day_first_count >= month_first_count
    return True if (separator == ".").any() else None  # no locale has month.day.year


def _extract_day_and_month(texts: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Return the first number, the separator and the second number of dates like 01/02/2024."""
    first, separator, second = texts.str.extract_groups(DAY_AND_MONTH).struct.unnest()
    return first.cast(pl.Int32, strict=False), separator, second.cast(pl.Int32, strict=False)


def _parse_distinct(texts: pl.Series, is_day_first: bool) -> pl.Series:
    dates = {text: _parse_date(text, is_day_first) for text in texts.unique()}
    return pl.Series([dates[text] for text in texts], dtype=DATETIME)


def _parse_date(text: str, is_day_first: bool) -> datetime | None:
    if re.search(r"[^\D0-9]", text):  # other digits would escape the check of day and month order
        return None
    text, is_day_first = (
        DATE_NOISE.sub(" ", text[:MAX_DATE_LENGTH]),
        is_day_first and not text[:4].isdigit(),
    )
    parse = partial(parser.parse, text, dayfirst=is_day_first, tzinfos=_get_zone)
    try:
        date = parse(default=datetime(2000, 1, 1))
        # The result depends on the default only if `text` lacks its year, month or day.
        if date != parse(default=datetime(2004, 3, 3)):
            return None
        return date.astimezone(UTC).replace(tzinfo=None)
    except ValueError, OverflowError, KeyError:
        return None


def _get_zone(name: str | None, offset_seconds: int | None) -> timezone:
    if offset_seconds is None:
        offset_seconds = ZONE_OFFSETS[name or "UTC"] * 3600
    return timezone(timedelta(seconds=offset_seconds))
