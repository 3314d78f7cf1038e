"""One-off bursts: many accounts share one item within a short time, and then almost none does.

Attention to a viral post decays slowly, so the tail after its densest window holds at least as many
accounts as the window. A binomial likelihood-ratio test compares the two counts. If the timing is
significant only before the correction for the number of items, the accounts must also have
something improbable in common (`burst_similarity.py`).
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, starmap

import numpy as np
import polars as pl

from botsift.coordination.activity import Activity
from botsift.coordination.arrays import Floats, Integers, compute_binomial_score, pack_keys
from botsift.coordination.burst_similarity import BurstCandidate, SimilarityModel
from botsift.coordination.share_events import ShareEvents
from botsift.coordination.signals import MIN_CLUSTER_SCORE, MIN_MEMBER_SCORE, ShareSignal
from botsift.coordination.timestamps import MINUTE_MS, SECOND_MS
from botsift.core.tables import Tables

logger = logging.getLogger(__name__)

# Hashtags are left out: a live event makes unrelated people use one at the same moment.
BURST_ITEM_TYPES: tuple[ShareSignal, ...] = ("repost", "link", "text")
BURST_WINDOWS_MS = tuple(seconds * SECOND_MS for seconds in (20, 60, 120, 300, 600))
MIN_BURST_ACCOUNTS = 8
MAX_CANDIDATES = 1000  # of each item type; each costs about a millisecond
TAIL_WINDOWS = 10  # the tail's length, in windows of at least REFERENCE_WINDOW_MS
REFERENCE_WINDOW_MS = 120 * SECOND_MS  # from this length on, the null odds of window to tail are 1
MIN_ODDS_RATIO = 3  # at REFERENCE_WINDOW_MS, since a large count makes any excess significant
MIN_PROLIFIC_POSTS = 16
MIN_ROUTINE_GAP_MS = 3 * SECOND_MS  # between the posts of one account in a long series
MAX_GAP_RATIO = 10  # of a gap within a burst to the burst's mean gap
MAX_TAIL_EVENTS_PER_GAP = 0.1  # a longer gap is allowed while the tail's rate predicts under this


@dataclass(frozen=True)
class _Window:
    """The events [start, start + count) of one item, and the count in the tail after or before."""

    start: int
    count: int
    tail_count: int
    length_ms: int
    score: float


def find_share_bursts(
    events_by_signal: Mapping[ShareSignal, ShareEvents],
    windows_ms: Sequence[int],
    activity: Activity,
    tables: Tables,
) -> pl.DataFrame:
    """Return the events of significant bursts, with their `item_type` and the `burst`'s number.

    Args:
        events_by_signal: The dated share events.
        windows_ms: The window lengths to try, each at most the longest of BURST_WINDOWS_MS.
        activity: The times and authors of all posts.
        tables: The source of the apps and follower counts.
    """
    candidates: list[BurstCandidate] = []
    item_count = 0
    for item_type in BURST_ITEM_TYPES:
        events = _select_first_shares(events_by_signal[item_type], activity.coarse_unit_ms)
        item_count += int((np.bincount(events.item) >= MIN_BURST_ACCOUNTS).sum())
        strongest_first = _iter_candidates(events, item_type, windows_ms, activity)
        candidates += islice(strongest_first, MAX_CANDIDATES)
        if next(strongest_first, None):
            logger.warning(
                "Only the %s strongest %s bursts are tested. An account that is only in a weaker "
                "one can be missed.",
                f"{MAX_CANDIDATES:,}",
                item_type,
            )

    min_score = MIN_CLUSTER_SCORE + float(np.log(max(item_count, 1) * len(windows_ms)))
    similarity = SimilarityModel(candidates, activity, tables)
    is_in_burst = np.zeros(len(activity.post_authors), bool)
    empty = events_by_signal["repost"].table.clear()
    bursts = [empty.with_columns(item_type=pl.lit(""), burst=pl.lit(0, pl.Int64))]
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        rows = candidate.rows
        missing_score = min_score - candidate.score
        if _is_routine_activity(rows, activity):
            missing_score = max(missing_score, MIN_CLUSTER_SCORE)
        if missing_score > 0:
            score, is_similar = similarity.score_candidate(candidate)
            if score < missing_score:
                continue
            rows = rows.filter(is_similar)
        # Posts with both a common text and a common link are one burst.
        posts = rows["post"].to_numpy()
        if is_in_burst[posts].mean() < 0.5:
            is_in_burst[posts] = True
            labels = {"item_type": pl.lit(candidate.item_type), "burst": pl.lit(len(bursts))}
            bursts.append(rows.select(empty.columns).with_columns(**labels))
    return pl.concat(bursts, how="vertical_relaxed").with_columns(cluster_id="burst")


def _is_routine_activity(rows: pl.DataFrame, activity: Activity) -> bool:
    """Return whether `rows` are few and slow enough for any one of their accounts to have posted.

    Prolific accounts emit such series alone, so permuting authors turns them into bursts. Timing
    is then no evidence about which accounts took part.
    """
    post_count = np.quantile(activity.post_counts[rows["account"]], 0.25)
    mean_gap_ms = (rows["time"][-1] - rows["time"][0]) / (rows.height - 1)
    is_fast = rows.height >= MIN_PROLIFIC_POSTS and mean_gap_ms < MIN_ROUTINE_GAP_MS
    return bool(post_count >= max(MIN_PROLIFIC_POSTS, rows.height / 2) and not is_fast)


def _select_first_shares(events: ShareEvents, coarse_unit_ms: int | None) -> ShareEvents:
    """Return each account's first event of each item that has MIN_BURST_ACCOUNTS events."""
    is_selected = (np.bincount(events.item) >= MIN_BURST_ACCOUNTS)[events.item]
    if coarse_unit_ms:  # such events remain if the co-occurrence window is longer than the unit
        is_selected &= events.time % coarse_unit_ms != 0
    events = events.select(is_selected)
    keys = pl.Series(pack_keys(events.item, events.account))
    return events.select(keys.is_first_distinct().to_numpy())


def _iter_candidates(
    events: ShareEvents, item_type: ShareSignal, windows_ms: Sequence[int], activity: Activity
) -> Iterator[BurstCandidate]:
    """Yield the disjoint bursts whose timing is significant before any correction."""
    windows = pl.concat(_find_windows(events, length, activity) for length in windows_ms)
    windows = windows.sort("score", descending=True, maintain_order=True)
    is_used = np.zeros(len(events.time), bool)
    for window in starmap(_Window, windows.iter_rows()):
        if is_used[window.start : window.start + window.count].any():
            continue
        start, end = _find_extent(events, window, activity.resolution_ms)
        overlaps = is_used[start:end].any()
        is_used[start:end] = is_used[window.start : window.start + window.count] = True
        if overlaps or end - start < MIN_BURST_ACCOUNTS:
            continue
        coverage = _estimate_tail_coverage(events, window, activity)
        length_ms = window.length_ms + activity.resolution_ms
        score = float(_score_windows(window.count, window.tail_count, length_ms, coverage))
        if score >= MIN_MEMBER_SCORE:
            yield BurstCandidate(item_type, events.table[start:end], score)


def _find_windows(events: ShareEvents, length_ms: int, activity: Activity) -> pl.DataFrame:
    """Return each _Window of `length_ms` that would be significant with a fully observed tail."""
    tail_ms = _compute_tail_length(length_ms)
    clock = events.compute_clock(length_ms + tail_ms)
    last = MIN_BURST_ACCOUNTS - 1
    starts = np.flatnonzero(clock[last:] - clock[:-last] <= length_ms)
    ends = clock.searchsorted(clock[starts] + length_ms, "right")
    after_counts = clock.searchsorted(clock[starts] + length_ms + tail_ms, "right") - ends
    before_counts = starts - clock.searchsorted(clock[starts] - tail_ms)
    counts, tail_counts = ends - starts, np.maximum(before_counts, after_counts)
    scores = _score_windows(counts, tail_counts, length_ms + activity.resolution_ms)
    windows = pl.DataFrame({"start": starts, "count": counts, "tail_count": tail_counts})
    windows = windows.with_columns(length_ms=length_ms, score=pl.Series(scores, dtype=pl.Float64))
    return windows.filter(pl.col("score") >= MIN_MEMBER_SCORE)


def _compute_tail_length(window_ms: int) -> int:
    return TAIL_WINDOWS * max(window_ms, REFERENCE_WINDOW_MS)


def _score_windows(
    counts: Integers | int, tail_counts: Integers | int, length_ms: int, tail_coverage: float = 1
) -> Floats:
    """Return the log-likelihood ratio of each window, or 0 if it is below MIN_ODDS_RATIO."""
    scale = np.sqrt(max(length_ms, BURST_WINDOWS_MS[0]) / REFERENCE_WINDOW_MS)
    null_odds = min(scale, 1) / tail_coverage  # of the window to its tail, for a viral item
    successes = counts - 1  # the first event only selects the window
    scores = compute_binomial_score(successes, successes + tail_counts, null_odds / (1 + null_odds))
    return np.where(counts * tail_coverage >= MIN_ODDS_RATIO * scale * tail_counts, scores, 0)


def _estimate_tail_coverage(events: ShareEvents, window: _Window, activity: Activity) -> float:
    """Return the fraction of the tail in which the input could have recorded further events.

    It is under 1 if the collection ends or pauses there, or if unrelated accounts also post more in
    the window than after it, as they do at the round times of scheduling tools.
    """
    times, authors = activity.chronology
    tail_ms = _compute_tail_length(window.length_ms)
    start_time = events.time[window.start]
    end_time = start_time + window.length_ms
    start = times.searchsorted(start_time)
    end, tail_end = times.searchsorted([end_time, end_time + tail_ms], "right")
    members = events.account[window.start : window.start + window.count]
    other_count = (~np.isin(authors[start:end], members)).sum()
    # (√n ± 1)² are confidence bounds on the mean of a Poisson count n.
    window_rate = max(np.sqrt(other_count) - 1, 0) ** 2 / (window.length_ms + SECOND_MS)
    tail_rate = (np.sqrt(tail_end - end) + 1) ** 2 / tail_ms
    time_fraction = max(times[-1] - end_time, 1) / tail_ms
    return float(min(time_fraction, tail_rate / max(window_rate, tail_rate)))


def _find_extent(events: ShareEvents, window: _Window, resolution_ms: int) -> tuple[int, int]:
    """Return the row range of the run of events around the middle of `window`.

    The window's fixed length can cut off late members, or include unrelated accounts at its ends.
    """
    item = events.item[window.start]
    item_start, item_end = events.item.searchsorted([item, item + 1])
    first_time, last_time = events.time[[window.start, window.start + window.count - 1]]
    margin = max(window.length_ms, MINUTE_MS)
    start, end = item_start + events.time[item_start:item_end].searchsorted(
        [first_time - margin, last_time + margin + 1]
    )
    # The middle half gives the mean gap, so that unrelated accounts at the ends cannot widen it.
    quartiles = np.quantile(events.time[window.start : window.start + window.count], [0.25, 0.75])
    mean_gap = 2 * (quartiles[1] - quartiles[0]) / (window.count - 1)
    tail_gap = _compute_tail_length(window.length_ms) / (window.tail_count + 0.5)
    max_gap = max(MAX_GAP_RATIO * mean_gap, min(MAX_TAIL_EVENTS_PER_GAP * tail_gap, MINUTE_MS))
    is_gap = np.diff(events.time[start:end]) > max_gap + max(resolution_ms, SECOND_MS)
    boundaries = np.array([start, *(start + 1 + np.flatnonzero(is_gap)), end])
    index = boundaries.searchsorted(window.start + window.count // 2, "right")
    return int(boundaries[index - 1]), int(boundaries[index])
