"""List every pair of accounts whose share events co-occur, significant or not."""

import numpy as np
import polars as pl

from botsift.coordination.activity import Activity
from botsift.coordination.arrays import (
    Integers,
    expand_ranges,
    find_runs,
    mark_run_starts,
    pack_keys,
    unpack_keys,
)
from botsift.coordination.share_events import ShareEvents
from botsift.core.errors import BotsiftError

MAX_COOCCURRENCES = 20_000_000  # pairs of events, which are all held in memory


def list_pairs(activity: Activity, window_seconds: float) -> pl.DataFrame:
    """Return `a`, `b`, `signal` and `shared` for the accounts that co-occur in `window_seconds`.

    The id `a` sorts before `b`, and `shared` counts distinct items.
    """
    tables = dict(activity.share_events)
    # In a collection by hashtag, a single hashtag would pair almost all accounts.
    tables["hashtags"] = tables["hashtags"].filter(is_single=False)
    events_by_signal = {
        signal: ShareEvents.from_table(table, round(1000 * window_seconds))
        for signal, table in tables.items()
    }
    cooccurrence_count = sum(
        events.count_cooccurrences().sum() // 2 for events in events_by_signal.values()
    )
    if cooccurrence_count > MAX_COOCCURRENCES:
        raise BotsiftError(
            f"{cooccurrence_count:,} pairs of posts share an item within {window_seconds:g} s, and "
            f"at most {MAX_COOCCURRENCES:,} can be listed. Use a shorter window, or omit the "
            "pairs: the groups have no such limit."
        )
    ids = activity.account_names["id"]
    frames = []
    for signal, events in events_by_signal.items():
        pair_keys, shared_counts = _count_shared_items(events)
        lower_accounts, higher_accounts = unpack_keys(pair_keys)
        pairs = pl.DataFrame({"a": ids[lower_accounts], "b": ids[higher_accounts]})
        frames.append(pairs.with_columns(signal=pl.lit(signal), shared=shared_counts))
    return pl.concat(frames)


def _count_shared_items(events: ShareEvents) -> tuple[Integers, Integers]:
    """Return the sorted keys of the co-occurring account pairs, and their distinct item counts."""
    pair_keys, items = _list_cooccurrences(events)
    order = pair_keys.argsort(stable=True)  # stable, so that each pair's items stay sorted
    pair_keys = pair_keys[order]
    pair_keys = pair_keys[mark_run_starts(pair_keys) | mark_run_starts(items[order])]
    starts, item_counts = find_runs(pair_keys)
    return pair_keys[starts], item_counts


def _list_cooccurrences(events: ShareEvents) -> tuple[Integers, Integers]:
    """Return the account pair's key and the item of each co-occurrence of two accounts."""
    next_rows = np.arange(1, events.table.height + 1)
    earlier_rows, later_rows = expand_ranges(next_rows, events.window_end)
    earlier, later = events.account[earlier_rows], events.account[later_rows]
    is_pair = earlier != later
    pair_keys = pack_keys(np.minimum(earlier, later), np.maximum(earlier, later))[is_pair]
    return pair_keys, events.item[earlier_rows[is_pair]]
