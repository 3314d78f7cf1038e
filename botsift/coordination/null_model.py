"""Test whether accounts share the same items at the same times more often than expected.

The null model assigns each share event to an account with probability proportional to its activity,
w. An event of one account, the anchor, has n other events in its window, so account c is among them
with probability at most p = n·w_c·lift_c. The lift is the ratio of observed to expected events of c
on the anchor's items outside their windows: fans of one author co-occur more often than unrelated
accounts do. The lift is at least that of the other accounts of c's activity level in those windows.

A core is k of the anchor's E events, and a partner is an account that co-occurs with j of them.
With m partners, the score is

    Σ_c [log w_c − Σ log p − log C(k, j)]  +  log m!  +  log w_anchor − log C(E, k)

which is the negative log-likelihood of the co-occurrences, minus the log of the number of ways to
select such accounts and events post hoc. One threshold therefore serves inputs of any size.
"""

from collections.abc import Iterator

import numpy as np

from botsift.coordination.arrays import (
    Floats,
    Integers,
    expand_ranges,
    find_runs,
    mark_run_starts,
    pack_keys,
    sort_indices,
    sort_unique,
    unpack_keys,
)
from botsift.coordination.baseline import Baseline
from botsift.coordination.share_events import ShareEvents
from botsift.coordination.signals import MIN_CLUSTER_SCORE, MIN_MEMBER_SCORE

MIN_SHARED_ITEMS = 3
MAX_CORES_PER_ANCHOR = 5
MAX_SHORT_WINDOW_MS = 60_000
LIFT_PSEUDOCOUNT = 0.05  # added to the observed and the expected event count


class NullModel:
    """Propose and score cores among `events`. A `row` is an index into `events`.

    The threshold is corrected for `window_count`, the number of window lengths that are tried.

    Attributes:
        anchor_rows: The events that may be part of a core, sorted by account.
    """

    def __init__(self, events: ShareEvents, baseline: Baseline, window_count: int) -> None:
        self._min_score = MIN_CLUSTER_SCORE + np.log(window_count)
        self._events = events
        self._baseline = baseline
        self._weights = baseline.weights
        self._window_counts = events.count_cooccurrences()
        item_counts = np.bincount(events.item)[events.item]
        self._outside_window_counts = item_counts - 1 - self._window_counts

        # Only accounts with MIN_SHARED_ITEMS co-occurring events are eligible for a cluster.
        account_count = len(baseline.weights)
        has_cooccurrence = events.has_cooccurrence()
        cooccurring_counts = np.bincount(events.account[has_cooccurrence], minlength=account_count)
        is_eligible = (cooccurring_counts >= MIN_SHARED_ITEMS)[events.account]
        rows_by_account = sort_indices(events.account, is_eligible)
        self._rows_by_account = rows_by_account
        self._account_offsets = events.account[rows_by_account].searchsorted(
            np.arange(account_count + 1)
        )

        # Candidates are their co-occurring events. Each window is a range of the candidates.
        is_candidate = is_eligible & has_cooccurrence
        candidate_offsets = np.cumulative_sum(is_candidate, include_initial=True)
        self._candidate_rows = np.flatnonzero(is_candidate)
        self._candidate_start = candidate_offsets[events.window_start]
        self._candidate_end = candidate_offsets[events.window_end]

        candidates_by_account = rows_by_account[has_cooccurrence[rows_by_account]]
        self.anchor_rows = self._select_anchor_rows(candidates_by_account)
        self._anchor_counts = np.bincount(events.account[self.anchor_rows], minlength=account_count)

        max_count = max(
            cooccurring_counts.max(initial=0),
            self._window_counts.max(initial=0),
            np.count_nonzero(cooccurring_counts),
        )
        logarithms = np.log(np.arange(1, max_count + 1))
        self._log_factorials = np.cumulative_sum(logarithms, include_initial=True)

    def count_candidates(self, rows: Integers) -> Integers:
        """Return how many events the search must visit in the window of each of the `rows`."""
        return self._candidate_end[rows] - self._candidate_start[rows]

    def propose_cores(self, rows: Integers) -> Iterator[Integers]:
        """Yield the best cores of each anchor among `rows`, a subset of `anchor_rows`.

        A core is the set of an anchor's events that one other account co-occurs with. Cores are
        ranked by an approximate score that ignores the lift.
        """
        anchors = self._events.account[rows]
        event, cooccurring_rows = self._expand_windows(rows)
        keys = sort_unique(pack_keys(self._events.account[cooccurring_rows], event))
        partner, event = unpack_keys(keys)
        anchor = anchors[event]

        # Each run is one (partner, anchor) pair, and its events are one possible core.
        starts, core_sizes = find_runs(pack_keys(partner, anchor))
        is_frequent = (core_sizes >= MIN_SHARED_ITEMS) & (partner[starts] != anchor[starts])
        starts, core_sizes = starts[is_frequent], core_sizes[is_frequent]
        pair, indices = expand_ranges(starts, starts + core_sizes)
        partner, anchor, event = partner[starts], anchor[starts], event[indices]

        # Spreading each partner's score over its events shows which events have many partners.
        weights = self._weights[partner]
        probabilities = np.minimum(self._window_counts[rows[event]] * weights[pair], 1)
        pair_scores = np.log(weights) - np.bincount(pair, np.log(probabilities))
        scores = pair_scores[pair] + np.log(np.bincount(event)[event])
        scores = np.where(scores >= MIN_MEMBER_SCORE, scores, 0)
        event_scores = np.bincount(event, scores / core_sizes[pair])
        penalties = self._compute_selection_penalty(anchor, core_sizes)
        core_scores = np.bincount(pair, event_scores[event]) - penalties

        best = _select_best_cores(anchor, core_scores)
        for end, size in zip(core_sizes.cumsum()[best], core_sizes[best], strict=True):
            yield rows[event[end - size : end]]

    def find_cluster(self, core: Integers) -> Integers | None:
        """Return the rows of the anchor and then its partners, if `core` is significant."""
        anchor = self._events.account[core[0]]
        event, window_rows = self._expand_windows(core)
        event, rows = self._select_partner_events(anchor, event, window_rows)
        partners, partner_index, shared_counts = np.unique(
            self._events.account[rows], return_inverse=True, return_counts=True
        )
        weights = self._weights[partners]
        level_lift = self._compute_level_lift(core, window_rows, partners)
        lifted_weights = weights * np.maximum(self._compute_lift(anchor, partners), level_lift)
        probabilities = self._window_counts[core[event]] * lifted_weights[partner_index]
        log_likelihoods = np.bincount(partner_index, np.log(np.minimum(probabilities, 1)))
        scores = np.log(weights) - log_likelihoods
        scores -= self._compute_log_binomial(len(core), shared_counts)

        members = _select_members(scores)
        cluster_score = scores[members].sum() + self._log_factorials[len(members)]
        if cluster_score - self._compute_selection_penalty(anchor, len(core)) < self._min_score:
            return None
        is_member = np.isin(partner_index, members)
        return np.concatenate([core[sort_unique(event[is_member])], rows[is_member]])

    def _select_anchor_rows(self, rows: Integers) -> Integers:
        """Reduce `rows`, sorted by account, to at most one per account and item, and per post."""
        events = self._events
        rows = rows[mark_run_starts(pack_keys(events.account[rows], events.item[rows]))]
        # Post indices are sorted by account and then newest first, and so is the result.
        posts = events.table["post"].to_numpy()[rows]
        order = np.lexsort((self._window_counts[rows], posts))
        rows = rows[order[mark_run_starts(posts[order])]]
        # Reposting all of a popular thread in one session counts as one event.
        has_time_gap = abs(np.diff(events.time[rows], prepend=0)) > events.window_ms
        is_session_start = mark_run_starts(events.account[rows]) | has_time_gap
        is_popular = self._outside_window_counts[rows] > self._window_counts[rows]
        rows = rows[is_session_start | ~is_popular]
        accounts = events.account[rows]
        return rows[np.bincount(accounts)[accounts] >= MIN_SHARED_ITEMS]

    def _expand_windows(self, rows: Integers) -> tuple[Integers, Integers]:
        """Return an index into `rows` and a candidate's row, for each candidate in each window."""
        event, candidate = expand_ranges(self._candidate_start[rows], self._candidate_end[rows])
        return event, self._candidate_rows[candidate]

    def _select_partner_events(
        self, anchor: int, event: Integers, rows: Integers
    ) -> tuple[Integers, Integers]:
        """Reduce the result of `_expand_windows` to one row per partner and core event."""
        accounts = self._events.account[rows]
        _, selected = np.unique(pack_keys(accounts, event), return_index=True)
        selected = selected[accounts[selected] != anchor]
        _, shared_counts = find_runs(accounts[selected])
        selected = selected[np.repeat(shared_counts >= MIN_SHARED_ITEMS, shared_counts)]
        return event[selected], rows[selected]

    def _compute_lift(self, anchor: int, partners: Integers) -> Floats:
        """Return each partner's lift, at least 1, on the items of `anchor`."""
        events, offsets = self._events, self._account_offsets
        anchor_rows = self._rows_by_account[offsets[anchor] : offsets[anchor + 1]]
        partner_index, indices = expand_ranges(offsets[partners], offsets[partners + 1])
        partner_rows = self._rows_by_account[indices]
        # The anchor's windows are sorted, so only the last that starts by a row can contain it.
        window = events.window_start[anchor_rows].searchsorted(partner_rows, "right") - 1
        in_window = (window >= 0) & (partner_rows < events.window_end[anchor_rows[window]])
        anchor_items = events.item[anchor_rows]
        has_anchor_item = np.isin(events.item[partner_rows], anchor_items)
        observed = np.bincount(partner_index, has_anchor_item & ~in_window)
        first_rows = anchor_rows[mark_run_starts(anchor_items)]
        outside_count = self._outside_window_counts[first_rows].sum()
        expected = self._weights[partners] * outside_count
        if events.window_ms > MAX_SHORT_WINDOW_MS:
            # Most events of fans fall inside a long window, so the few outside understate the lift.
            observed = np.maximum(observed, observed.mean()) + min(1, outside_count / 10)
        lift = (observed + LIFT_PSEUDOCOUNT) / (expected + LIFT_PSEUDOCOUNT)
        return np.asarray(np.maximum(lift, 1))

    def _compute_level_lift(
        self, core: Integers, window_rows: Integers, partners: Integers
    ) -> Floats:
        """Return the lift in the windows of `core` of non-members at each partner's level."""
        _, levels, level_weights = self._baseline
        accounts = self._events.account[window_rows]
        is_member = np.isin(accounts, [*partners, self._events.account[core[0]]])
        observed = np.bincount(levels[accounts[~is_member]], minlength=len(level_weights))
        other_count = self._window_counts[core].sum() + len(core) - is_member.sum()
        return np.asarray((observed + 1) / (other_count * level_weights + 1))[levels[partners]]

    def _compute_selection_penalty(self, anchor: Integers | int, size: Integers | int) -> Floats:
        """Return log C(E, k) − log w_anchor, for a core of k = `size` events."""
        event_count = np.asarray(self._anchor_counts[anchor])
        log_core_count = self._compute_log_binomial(event_count, size)
        return np.asarray(log_core_count - np.log(self._weights[anchor]))

    def _compute_log_binomial(self, n: Integers | int, k: Integers | int) -> Floats:
        log_factorials = self._log_factorials
        return np.asarray(log_factorials[n] - log_factorials[k] - log_factorials[n - k])


def _select_best_cores(anchors: Integers, scores: Floats) -> Integers:
    """Return the indices of each anchor's highest significant `scores`."""
    best = np.flatnonzero(scores >= MIN_CLUSTER_SCORE)
    best = best[np.lexsort((-scores[best], anchors[best]))]
    # Identical cores have identical scores.
    best = best[mark_run_starts(anchors[best]) | mark_run_starts(scores[best])]
    rank = np.arange(len(best)) - anchors[best].searchsorted(anchors[best])
    return best[rank < MAX_CORES_PER_ANCHOR]


def _select_members(scores: Floats) -> Integers:
    """Return the indices of the `scores` that pass the Benjamini-Hochberg procedure."""
    order = np.argsort(-scores)
    passes = scores[order] + np.log(np.arange(1, len(order) + 1)) >= MIN_MEMBER_SCORE
    return order[: np.flatnonzero(passes).max(initial=-1) + 1]
