"""Share events (an account posts a repost, link, hashtag sequence or text), indexed by window."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from botsift.coordination.arrays import Booleans, Integers, mark_run_starts, sort_indices

MIN_BURST_FRACTION = 0.8  # of an item's events, for each burst to count as a separate item


@dataclass(frozen=True)
class ShareEvents:
    """The dated events of items that were shared at least twice, sorted by item and time.

    Two events co-occur if they have the same item and are at most `window_ms` apart. The events
    that co-occur with row i are the rows [window_start[i], window_end[i]), so they can be counted
    without being paired.
    """

    table: pl.DataFrame
    window_ms: int
    account: Integers
    item: Integers  # numbered from 0
    time: Integers

    @classmethod
    def from_table(cls, table: pl.DataFrame, window_ms: int) -> Self:
        """Index the rows of `table`, which has `account`, `item` and `time` columns."""
        table = table.drop_nulls("time")
        time_order = table["time"].arg_sort().to_numpy()
        _, item, item_counts = np.unique(
            table["item"].to_numpy()[time_order], return_inverse=True, return_counts=True
        )
        table = table[time_order[sort_indices(item, item_counts[item] > 1)]]
        item = mark_run_starts(table["item"].to_numpy()).cumsum() - 1
        return cls(table, window_ms, table["account"].to_numpy(), item, table["time"].to_numpy())

    def select(self, mask: Booleans) -> Self:
        """Return the events that `mask` selects."""
        return replace(
            self,
            table=self.table.filter(mask),
            account=self.account[mask],
            item=self.item[mask],
            time=self.time[mask],
        )

    def compute_clock(self, horizon_ms: int) -> Integers:
        """Return one monotonic clock for all items, which keeps gaps of up to `horizon_ms`.

        A longer gap or a new item advances it by just over `horizon_ms`.
        """
        gaps = np.minimum(np.diff(self.time, prepend=0), horizon_ms + 1)
        return np.where(mark_run_starts(self.item), horizon_ms + 1, gaps).cumsum()

    @cached_property
    def window_end(self) -> Integers:
        """The row after the last one in each event's window."""
        clock = self.compute_clock(self.window_ms)
        return clock.searchsorted(clock + self.window_ms, "right")

    @cached_property
    def window_start(self) -> Integers:
        """The first row in each event's window: the number of windows that end by that event."""
        return np.bincount(self.window_end, minlength=len(self.time) + 1).cumsum()[:-1]

    def count_cooccurrences(self) -> Integers:
        """Return the number of other events in each event's window."""
        return self.window_end - self.window_start - 1

    def has_cooccurrence(self) -> Booleans:
        """Return whether each event's window holds an event of another account."""
        account_run = mark_run_starts(self.account).cumsum()
        return np.asarray(account_run[self.window_end - 1] > account_run[self.window_start])

    def split_recurring_items(self) -> Self:
        """Return a copy in which an item that recurs in short bursts is a new item in each."""
        max_gap = max_duration = 2 * self.window_ms
        is_new_item = mark_run_starts(self.item)
        is_burst_start = is_new_item | (np.diff(self.time, prepend=0) > max_gap)
        durations = self.time[np.roll(is_burst_start, -1)] - self.time[is_burst_start]
        burst = is_burst_start.cumsum() - 1
        in_short_burst = (durations <= max_duration)[burst] & self.has_cooccurrence()
        burst_event_counts = np.bincount(self.item, in_short_burst)
        is_recurring = burst_event_counts >= MIN_BURST_FRACTION * np.bincount(self.item)
        is_new_item |= is_burst_start & is_recurring[self.item]
        return replace(self, item=is_new_item.cumsum() - 1)
