"""Search one signal's share events for significant clusters, within a work budget."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from botsift.coordination.arrays import Booleans, Integers, mark_run_starts
from botsift.coordination.baseline import Baseline
from botsift.coordination.null_model import MIN_SHARED_ITEMS, NullModel
from botsift.coordination.share_events import ShareEvents

logger = logging.getLogger(__name__)

# The search visits at most BASE_BUDGET + BUDGET_PER_EVENT × the event count co-occurrences.
BASE_BUDGET = 30_000_000
BUDGET_PER_EVENT = 10
COOCCURRENCE_BATCH_SIZE = 1_000_000


def find_cooccurrence_clusters(
    events: ShareEvents, baseline: Baseline, windows_ms: Sequence[int]
) -> pl.DataFrame:
    """Return the `events` in significant clusters, with `window_ms` and the anchor's `cluster_id`.

    Args:
        events: One signal's share events.
        baseline: The accounts' activity.
        windows_ms: The longest times between two events that co-occur, each tried in turn.
    """
    frames = []
    for window_ms in windows_ms:
        windowed = replace(events, window_ms=window_ms).split_recurring_items()
        model = NullModel(windowed, baseline, len(windows_ms))
        clusters = list(_search_clusters(windowed, model, len(baseline.weights)))
        rows = np.concatenate([np.empty(0, np.int64), *clusters])
        anchors = events.account[[cluster[0] for cluster in clusters]]
        cluster_ids = np.repeat(anchors, [len(cluster) for cluster in clusters])
        window = pl.lit(window_ms, pl.Int64)
        frames.append(events.table[rows].with_columns(cluster_id=cluster_ids, window_ms=window))
    return pl.concat(frames)


def _search_clusters(
    events: ShareEvents, model: NullModel, account_count: int
) -> Iterator[Integers]:
    """Yield the rows of each significant cluster, the anchor's first."""
    costs = model.count_candidates(model.anchor_rows)
    anchors = events.account[model.anchor_rows]
    budget = BASE_BUDGET + BUDGET_PER_EVENT * events.table.height
    is_sampled = _sample_anchor_events(anchors, costs, budget, account_count)
    rows = model.anchor_rows[is_sampled]

    # An event in a cluster anchors no further one, so that a large group is searched only once.
    is_clustered = np.zeros(events.table.height, bool)
    for start, end in _split_into_batches(anchors[is_sampled], costs[is_sampled]):
        batch = rows[start:end]
        for core in model.propose_cores(batch[~is_clustered[batch]]):
            if (~is_clustered[core]).sum() < MIN_SHARED_ITEMS:
                continue
            if (cluster := model.find_cluster(core)) is not None:
                is_clustered[cluster] = True
                yield cluster

    if skipped_count := (~is_clustered[model.anchor_rows[~is_sampled]]).sum():
        logger.warning(
            "%s share events have so many co-occurrences that only a sample of their accounts was "
            "searched. A small group that co-occurs only in those windows can be missed.",
            f"{skipped_count:,}",
        )


def _sample_anchor_events(
    anchors: Integers, costs: Integers, budget: int, account_count: int
) -> Booleans:
    """Return a mask of events whose `costs` fit `budget`, dropping costly events more often."""
    max_cost = costs.max(initial=0)
    while np.minimum(costs, max_cost).sum() > budget:
        max_cost = max_cost * 3 // 4
    # One random number per account, so that a sampled account keeps enough events for a core.
    random_numbers = np.random.default_rng(0).random(account_count)
    return np.asarray(random_numbers[anchors] * costs <= max_cost)


def _split_into_batches(anchors: Integers, costs: Integers) -> Iterator[tuple[int, int]]:
    """Return index ranges that cost about COOCCURRENCE_BATCH_SIZE each, and split no anchor."""
    anchor_starts = np.flatnonzero(mark_run_starts(anchors))
    batch_index = costs.cumsum()[anchor_starts] // COOCCURRENCE_BATCH_SIZE
    return pairwise([*anchor_starts[mark_run_starts(batch_index)], len(anchors)])
