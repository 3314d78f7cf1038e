"""Recognise timestamps that are no evidence of acting together: coarse ones and scheduled ones."""

import polars as pl

from botsift.coordination.arrays import Integers

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
MIN_TRUNCATED_FRACTION = 0.9  # of the timestamps, for a unit to be their resolution
MIN_MIDNIGHT_FRACTION = 0.05  # few precise timestamps fall on midnight, so these are dates
SCHEDULE_PERIOD_MS = 15 * MINUTE_MS
MIN_SCHEDULE_SLOTS = 3


def estimate_resolution(times: Integers) -> int:
    """Return the unit in milliseconds that `times` are truncated to, or 0 if under a minute."""
    resolution_ms = 0
    for unit in (MINUTE_MS, HOUR_MS, DAY_MS):
        if len(times) < 2 or (times % unit == 0).mean() < MIN_TRUNCATED_FRACTION:
            break
        resolution_ms = unit
    return resolution_ms


def find_coarse_unit(times: Integers, resolution_ms: int) -> int | None:
    """Return the hour or day whose multiples among `times` are too coarse to compare, if any."""
    if resolution_ms >= HOUR_MS:
        return resolution_ms
    # An input can mix dates with times.
    midnight_count = (times % DAY_MS == 0).sum()
    return DAY_MS if midnight_count > max(1, MIN_MIDNIGHT_FRACTION * len(times)) else None


def drop_scheduled_events(events: pl.DataFrame) -> pl.DataFrame:
    """Drop the `events` in the first minute of a quarter hour, if their item recurs at such times.

    Scheduling tools offer round times, so unrelated accounts with a common hashtag co-occur there.
    """
    is_round = pl.col("time") % SCHEDULE_PERIOD_MS < MINUTE_MS
    slot_count = (pl.col("time") // SCHEDULE_PERIOD_MS).n_unique()
    slots = events.filter(is_round).group_by("item").agg(slot_count=slot_count)
    items = slots.filter(pl.col("slot_count") >= MIN_SCHEDULE_SLOTS)["item"]
    return events.remove(is_round & pl.col("item").is_in(items.implode()))
