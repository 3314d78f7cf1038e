from datetime import datetime, timedelta
from itertools import permutations

import numpy as np
import polars as pl
import pytest

from botsift.core.tables import POSTS_SCHEMA
from botsift.features import coincidence
from botsift.features.artefacts import mask_export_artefacts
from botsift.features.steps import COLUMN_TYPES
from botsift.features.table import Features
from botsift.features.timeline import CLOCK_COLUMNS, GAP_COLUMNS, compute_timeline_features

START = datetime(2024, 1, 1)


def compute_features(seconds=None, **columns):
    """Return the features of one synthetic account that posts `seconds` after START."""
    if seconds is not None:
        columns["created_at"] = [START + timedelta(seconds=int(value)) for value in seconds[::-1]]
    defaults = {"account_id": "1", "text": "", "kind": "original", "links": [], "hashtags": []}
    rows = [defaults | row for row in pl.DataFrame(columns).to_dicts()]
    return compute_timeline_features(pl.DataFrame(rows, POSTS_SCHEMA)).row(0, named=True)


def generate_irregular_times(count):
    return np.random.default_rng(0).integers(100, 40_000, count).cumsum()


def test_coincidence_matches_counted_pairs():
    values = pl.Series(["a", "a", "a", "b", None, None, "a", "c", "c"])
    accounts = np.array([0, 0, 0, 0, 0, 0, 1, 2, 2])
    rates, modes = coincidence.compute_coincidence(accounts, values, 4)
    np.testing.assert_allclose(rates, [6 / 30, np.nan, 1, np.nan])
    np.testing.assert_allclose(modes, [0.5, 1, 1, np.nan])


def test_overlap_matches_set_intersections(monkeypatch):
    monkeypatch.setattr(coincidence, "SHINGLE_SAMPLING_STRIDE", 1.000001)
    texts = [
        "今日の天気は晴れです",
        "今日の天気は雨です",
        "",
        "tea and maps and tea",
        "maps and more",
    ]
    shingles = [
        {data[start : start + 5] for start in range(len(data) - 4)}
        for data in map(str.encode, texts)
    ]
    shared_count = sum(len(first & second) for first, second in permutations(shingles, 2))
    overlap = coincidence.compute_text_overlap(np.zeros(5, int), np.arange(5), pl.Series(texts), 1)
    assert overlap == pytest.approx([shared_count / (4 * sum(map(len, shingles)))])


@pytest.mark.parametrize("count", [30, 200])
def test_irregular_times_coincide_at_chance_for_any_post_count(count):
    features = compute_features(generate_irregular_times(count))
    assert features["second_coincidence"] == pytest.approx(1 / 60, abs=0.015)
    assert features["hour_concentration"] == pytest.approx(0, abs=0.1)


def test_features_ignore_date_and_time_zone():
    times = generate_irregular_times(40)
    shifted = compute_features(times + 900 * 86_400 + 5 * 3600)
    assert shifted == pytest.approx(compute_features(times), abs=1e-5)


@pytest.mark.parametrize("offset", [0, 7])
def test_hourly_schedule_coincides(offset):
    features = compute_features(np.arange(30) * 3600 + offset)
    assert features["gap_coincidence"] == features["minute_coincidence"] == 1
    assert features["second_coincidence"] == (1 if offset else None)


@pytest.mark.parametrize(
    ("precision", "missing_columns"),
    [
        (60, {"second_coincidence", "session_gap_spread"}),
        (3600, {*CLOCK_COLUMNS, *GAP_COLUMNS}),
        (86_400, {*CLOCK_COLUMNS, *GAP_COLUMNS}),
    ],
)
def test_truncated_times_are_no_schedule(precision, missing_columns):
    features = compute_features(generate_irregular_times(60) // precision * precision)
    timing_columns = (*CLOCK_COLUMNS, *GAP_COLUMNS)
    assert {name for name in timing_columns if features[name] is None} == missing_columns


def test_templates_ignore_numbers_reposts_and_shared_hashtags():
    texts = [f"水位は現在{level}センチです" for level in (5, 120, 33, 7)]
    features = compute_features(text=[*texts, "other words"], kind=["original"] * 4 + ["repost"])
    assert features["opening_coincidence"] == features["text_overlap"] == 1
    words = ["what a goal", "never seen this", "referee please", "so tired now"]
    assert compute_features(text=[f"#cupfinal {text}" for text in words])["text_overlap"] == 0


def test_links_and_apps_come_from_their_columns():
    features = compute_features(
        text=["read this"] * 4,
        links=[["https://example.org/a"]] * 3 + [[]],
        app=["IFTTT", "Twitter for iPhone", "tide script", None],
    )
    assert features["link_fraction"] == 0.75
    assert (
        features["scheduler_fraction"] == features["first_party_fraction"] == pytest.approx(1 / 3)
    )


def test_zero_counts_and_search_gaps_are_masked_per_platform():
    table = pl.DataFrame(schema=COLUMN_TYPES).clear(6)
    table = table.with_columns(
        favourites_count=pl.Series([0, 0, 0, 0, 0, 4]),
        posts_seen=pl.Series([9, 9, 9, 1, 1, 9]),
        median_log_gap=5.0,
    )
    platforms = pl.Series(["a"] * 3 + ["b"] * 3)
    masked = mask_export_artefacts(Features(table, np.empty((2, 0), int)), platforms).table
    assert masked["favourites_count"].to_list() == [None, None, None, 0, 0, 4]
    assert masked["median_log_gap"].to_list() == [5, 5, 5, None, None, None]
