"""Accounts with similar profiles that were created in a burst.

Profiles are similar if they fall in one cell of a grid over their log counts. The grid is shifted
GRID_COUNT times, so that profiles within a factor of two of each other share a cell at least once.
"""

import numpy as np
import polars as pl

from botsift.coordination.arrays import Booleans, Floats, Integers, mark_run_starts, sort_indices
from botsift.coordination.signals import MIN_CLUSTER_SCORE

PROFILE_COUNTS = ("followers_count", "friends_count", "statuses_count")
PROFILE_FLAGS = ("has_bio", "default_profile_image")
COUNT_OFFSET = 10  # added before the logarithm, so that 1 follower is similar to 3
MAX_COUNT = 10**9  # keeps each cell index within CELL_BITS
CELL_WIDTH = 4  # in log2 units
CELL_BITS, TIME_BITS = 4, 40  # of a sort key: per profile field, and for the creation time
GRID_COUNT = 8

SECONDS_PER_DAY = 86_400
BURST_DURATIONS = (600, 3600, 6 * 3600, SECONDS_PER_DAY)  # seconds
# Accounts are counted in three nested intervals: the burst, its neighbourhood and the baseline.
# Each extends the burst by this many durations on both sides.
INTERVAL_MARGINS = np.array([[0], [5], [100]])
BURST, BASELINE = 0, -1  # indices into INTERVAL_MARGINS
MIN_BURST_SIZE = 5
MIN_RATE_RATIO = 10  # of burst to baseline, since sign-up rates vary with the hour and the news


def find_creation_clusters(accounts: pl.DataFrame) -> pl.DataFrame:
    """Return a `cluster_id` and an `account` (a row of `accounts`) for each member of a burst."""
    account_rows, all_times, coordinates = _compute_coordinates(accounts)
    clusters = []
    for grid_index in range(GRID_COUNT):
        cells = _compute_cells(coordinates, shift=grid_index / GRID_COUNT)
        order = sort_indices(cells)
        times = all_times[order]
        keys = (cells[order] << TIME_BITS) + times

        # Overlapping bursts form one cluster.
        depth_changes = np.zeros(len(keys), np.int64)
        for duration in BURST_DURATIONS:
            first, last = _find_bursts(keys, times, all_times, duration)
            np.add.at(depth_changes, first, 1)
            np.add.at(depth_changes, last, -1)
        joins_next = depth_changes.cumsum() > 0
        joins_previous = np.roll(joins_next, 1)
        is_member = joins_next | joins_previous
        cluster_ids = (joins_next & ~joins_previous).cumsum() * GRID_COUNT + grid_index
        members = {"cluster_id": cluster_ids[is_member], "account": account_rows[order[is_member]]}
        clusters.append(pl.DataFrame(members))
    return pl.concat(clusters)


def _compute_coordinates(accounts: pl.DataFrame) -> tuple[Integers, Integers, list[Floats]]:
    """Return the rows, creation times in seconds, and grid coordinates, in order of creation."""
    has_counts = pl.any_horizontal(pl.col(PROFILE_COUNTS).is_not_null())
    profiles = (
        accounts.select("created_at", *PROFILE_COUNTS, *PROFILE_FLAGS)
        .with_row_index()
        .filter(pl.col("created_at").is_not_null(), has_counts)
        .sort("created_at", maintain_order=True)
    )
    # Each value of a flag has a cell to itself, and so has a missing value, at coordinate 0.
    coordinates = profiles.select(
        (pl.col(PROFILE_COUNTS).clip(0, MAX_COUNT) + COUNT_OFFSET).log(2),
        (pl.col(PROFILE_FLAGS) + 1.0) * CELL_WIDTH,
    ).fill_null(-CELL_WIDTH)
    return (
        profiles["index"].cast(pl.Int64).to_numpy(),
        profiles["created_at"].dt.epoch("s").to_numpy(),
        [column.to_numpy() + CELL_WIDTH for column in coordinates],
    )


def _compute_cells(coordinates: list[Floats], shift: float) -> Integers:
    """Return each profile's cell in the grid that is offset by `shift` cell widths."""
    cells = np.zeros(len(coordinates[0]), np.int64)
    for coordinate in coordinates:
        cells = cells << CELL_BITS | (coordinate / CELL_WIDTH + shift).astype(np.int64)
    return cells


def _find_bursts(
    keys: Integers, times: Integers, all_times: Integers, duration: int
) -> tuple[Integers, Integers]:
    """Return the first and last index into `keys` of each significant burst of `duration`.

    Args:
        keys: Each account's cell and creation time, combined and sorted.
        times: The creation times in the order of `keys`.
        all_times: The creation times in ascending order.
        duration: The longest time between a burst's first and last account, in seconds.
    """
    first = np.flatnonzero(keys[MIN_BURST_SIZE - 1 :] - keys[: 1 - MIN_BURST_SIZE] < duration)
    first = first[mark_run_starts(keys[first] // (duration // 4))]
    if duration < SECONDS_PER_DAY:
        # Some platforms give only the date, which makes every midnight look like a burst.
        first = first[times[first] % SECONDS_PER_DAY > 0]
    if not len(first):
        return first, first

    similar_counts = _count_in_intervals(keys, keys[first], duration)
    other_counts = _count_in_intervals(all_times, times[first], duration) - similar_counts
    null_probability = _estimate_null_probability(times[first], other_counts, all_times, duration)
    # The first account only selects the interval, and the 0.5 keeps the ratios finite.
    inside_counts = similar_counts[BURST] - 1
    outside_counts = similar_counts[BASELINE] - similar_counts[BURST] + 0.5
    is_burst = _is_significant(inside_counts, outside_counts, null_probability, len(keys))
    first = first[is_burst]
    last = first + inside_counts[is_burst]

    # An account at either end that is far from all the others is an outlier.
    max_gap = 3 * (times[last - 1] - times[first + 1]) + BURST_DURATIONS[0]
    first_is_outlier = times[first + 1] - times[first] > max_gap
    last_is_outlier = times[last] - times[last - 1] > max_gap
    return first + first_is_outlier, last - last_is_outlier


def _count_in_intervals(sorted_values: Integers, starts: Integers, duration: int) -> Integers:
    """Return [interval, burst] counts of `sorted_values` around the bursts at `starts`."""
    margins = INTERVAL_MARGINS * duration
    end_indices = sorted_values.searchsorted(starts + duration + margins)
    return end_indices - sorted_values.searchsorted(starts - margins)


def _estimate_null_probability(
    starts: Integers, other_counts: Integers, all_times: Integers, duration: int
) -> Floats:
    """Return the probability that an account of the baseline interval falls in each burst.

    It is the burst's fraction of the time, or of the dissimilar accounts if those surged too.
    """
    margin = INTERVAL_MARGINS[BASELINE] * duration
    baseline_start = np.maximum(starts - margin, all_times[0])
    baseline_end = np.minimum(starts + duration + margin, all_times[-1])
    time_fraction = duration / np.maximum(baseline_end - baseline_start, duration + 1)
    # (√n − 1)² is a lower confidence bound on the mean of a Poisson count n.
    lower_bounds = np.maximum(np.sqrt(other_counts) - 1, 0) ** 2
    peak_rate = (lower_bounds / (2 * INTERVAL_MARGINS + 1)).max(axis=0)
    account_fraction = peak_rate / np.maximum(other_counts[BASELINE], 1)
    return np.asarray(np.maximum(time_fraction, account_fraction))


def _is_significant(
    inside_counts: Integers, outside_counts: Floats, null_probability: Floats, test_count: int
) -> Booleans:
    """Apply MIN_RATE_RATIO, and a binomial likelihood-ratio test corrected for `test_count`."""
    rate_ratio = inside_counts / outside_counts * (1 - null_probability) / null_probability
    inside_fraction = inside_counts / (inside_counts + outside_counts)
    scores = inside_counts * np.log(inside_fraction / null_probability)
    scores += outside_counts * np.log((1 - inside_fraction) / (1 - null_probability))
    min_score = MIN_CLUSTER_SCORE + np.log(test_count)
    return np.asarray((rate_ratio >= MIN_RATE_RATIO) & (scores >= min_score))
