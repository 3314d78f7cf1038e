"""Parquet files and frames, whose columns have types."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from ingest.export_builders import to_parquet

from botsift.core.errors import BotsiftError
from botsift.ingest import dates, values

NOON = datetime(2024, 1, 31, 12)


def test_typed_columns_bypass_text_parsers(read, monkeypatch):
    monkeypatch.delattr(dates, "_parse_numbers")
    monkeypatch.delattr(values, "_parse_formatted_count")
    columns = {
        "id": [1, 2, 3],
        "created_at": [NOON, None, NOON],
        "followers": [5.0, float("nan"), -1.0],
        "verified": [True, False, None],
        "protected": [0, 1, None],
        "label": [1.0, float("nan"), 0.0],
    }
    accounts = read({"a.parquet": to_parquet(columns)}).accounts
    fields = ("id", "created_at", "followers_count", "verified", "protected", "label")
    assert accounts.select(fields).rows() == [
        ("1", NOON, 5, True, False, 1),
        ("2", None, None, False, True, None),
        ("3", NOON, None, None, None, 0),
    ]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"date": [datetime(2024, 1, 31, 21, tzinfo=ZoneInfo("Asia/Tokyo"))]}, NOON),
        ({"date": pl.Series([NOON], dtype=pl.Datetime("ns"))}, NOON),
        ({"date": [1706702400]}, NOON),
        ({"date": [1706702400000.0]}, NOON),
        ({"date": [NOON.date()], "time": [NOON.time()]}, NOON),
        ({"date": [date(2024, 1, 31)]}, datetime(2024, 1, 31)),
        ({"date": [20240131]}, datetime(2024, 1, 31)),
    ],
)
def test_typed_dates_are_converted_to_utc(read, columns, expected):
    content = to_parquet({"user_id": [1], "text": ["hi"], **columns})
    assert read({"a.parquet": content}).posts["created_at"].to_list() == [expected]


def test_typed_flags_categories_and_lists_describe_posts(read):
    columns = {
        "user_id": [1, 1],
        "text": pl.Series(["#a http://x.test", "b"], dtype=pl.Categorical),
        "is_retweet": [False, True],
        "links": [[], ["http://b.test", "http://c.test"]],
        "hashtags": [None, ["x", "y"]],
    }
    posts = read({"a.parquet": to_parquet(columns)}).posts
    assert posts.select("kind", "links", "hashtags").rows() == [
        ("original", [], ["a"]),
        ("repost", ["http://b.test", "http://c.test"], ["x", "y"]),
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"followers": [3.0, 12.345]}, "row 2, column 'followers': '12.345' is not a whole number"),
        ({"followers": [3, -5]}, "row 2, column 'followers': '-5' is not a whole number"),
        ({"label": [1, 2]}, "row 2, column 'label': '2' is not a valid value"),
        ({"id": [1.0, 1.2e17]}, "row 2, column 'id'.* rounded"),
    ],
)
def test_invalid_typed_value_error_names_row_and_column(read, columns, message):
    with pytest.raises(BotsiftError, match=message):
        read({"a.parquet": to_parquet({"id": [1, 2], "name": ["A", "B"]} | columns)})
