"""Further evidence for a small burst: a common app, similar profiles, or a second burst."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from botsift.coordination.activity import Activity
from botsift.coordination.arrays import Booleans, Floats, Integers, compute_binomial_score
from botsift.coordination.baseline import compute_activity_levels
from botsift.coordination.signals import ShareSignal
from botsift.core.tables import Tables

MIN_SIMILAR_FRACTION = 0.75  # of a burst's accounts
MAX_ITEMS_PER_BURST = 2
FOLLOWER_BIN_BASE = 4  # the bins are 0 to 11 followers, 12 to 59, 60 to 251, and so on
MISSING = 0  # the category of a post without a value


@dataclass(frozen=True)
class BurstCandidate:
    """The share events (`rows`) of one item, one per account, and the `score` of their timing."""

    item_type: ShareSignal
    rows: pl.DataFrame
    score: float


@dataclass(frozen=True)
class _Attribute:
    """The category of each post, and each category's frequency among equally active accounts."""

    categories: Integers
    frequencies: Floats  # [activity level, category]


class SimilarityModel:
    """Score what a candidate's accounts have in common, against the authors of random posts."""

    def __init__(
        self, candidates: Sequence[BurstCandidate], activity: Activity, tables: Tables
    ) -> None:
        self._candidates = candidates
        self._activity = activity
        self._tables = tables

    def score_candidate(self, candidate: BurstCandidate) -> tuple[float, Booleans]:
        """Return the score of the strongest similarity, and a mask of the rows that have it."""
        results = list(self._iter_similarities(candidate))
        score, is_similar = max(
            results, key=lambda result: result[0] * (result[1].mean() >= MIN_SIMILAR_FRACTION)
        )
        if is_similar.mean() < MIN_SIMILAR_FRACTION:
            return 0, is_similar
        return score - np.log(len(results)), is_similar

    def _iter_similarities(self, candidate: BurstCandidate) -> Iterator[tuple[float, Booleans]]:
        posts = candidate.rows["post"].to_numpy()
        yield self._score_recurrence(candidate)
        yield self._score_attribute(self._follower_bins, posts)
        # Unrelated readers post a link or its headline with one share button or feed app.
        if candidate.item_type == "repost":
            yield self._score_attribute(self._apps, posts)

    def _score_attribute(self, attribute: _Attribute, posts: Integers) -> tuple[float, Booleans]:
        """Score the most frequent category among `posts`."""
        categories = attribute.categories[posts]
        category = np.bincount(categories).argmax()
        is_common = (categories == category) & (category != MISSING)
        if not is_common.any():
            return 0, is_common
        post_counts = self._activity.post_counts[self._activity.post_authors[posts]]
        probability = attribute.frequencies[compute_activity_levels(post_counts), category].mean()
        # The first post only selects the category.
        score = compute_binomial_score(is_common.sum() - 1, len(posts) - 1, probability)
        return float(score), is_common

    def _score_recurrence(self, candidate: BurstCandidate) -> tuple[float, Booleans]:
        """Score the candidate at another time that has the most accounts of `candidate`."""
        accounts, times = candidate.rows["account"].to_numpy(), candidate.rows["time"]
        indices, all_accounts, start_times, end_times = self._memberships
        is_disjoint = (start_times > times[-1]) | (end_times < times[0])
        overlaps = np.bincount(indices, np.isin(all_accounts, accounts) & is_disjoint)
        other_accounts = all_accounts[indices == overlaps.argmax()]
        is_common = np.isin(accounts, other_accounts) & overlaps.any()
        if is_common.mean() < MIN_SIMILAR_FRACTION:
            return 0, is_common
        # Fans share many items, and a few of those end abruptly by chance.
        burst_count = 1 + (overlaps >= len(accounts) / 2).sum()
        if self._count_common_items(candidate) > MAX_ITEMS_PER_BURST * burst_count:
            return 0, is_common
        weights = self._activity.post_counts[accounts] / len(self._activity.post_authors)
        probability = (1 - (1 - weights) ** len(other_accounts)).mean()
        score = compute_binomial_score(is_common.sum(), len(accounts), probability)
        return float(score - np.log(len(self._candidates))), is_common

    def _count_common_items(self, candidate: BurstCandidate) -> int:
        """Return the number of items that half the accounts of `candidate` shared, at any time."""
        accounts = candidate.rows["account"]
        events = self._activity.share_events[candidate.item_type]
        events = events.filter(pl.col("account").is_in(accounts.implode()))
        account_counts = events.group_by("item").agg(pl.col("account").n_unique())["account"]
        return int((account_counts >= len(accounts) / 2).sum())

    @cached_property
    def _memberships(self) -> tuple[Integers, ...]:
        """The candidate's index, the account, and the candidate's first and last time, per row."""
        frames = [candidate.rows.select("account", "time") for candidate in self._candidates]
        sizes = [frame.height for frame in frames]
        accounts, times = pl.concat(frames).to_numpy().T
        indices, ends = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes)
        return indices, accounts, times[ends - sizes][indices], times[ends - 1][indices]

    @cached_property
    def _follower_bins(self) -> _Attribute:
        followers = self._tables.accounts["followers_count"].clip(0) + FOLLOWER_BIN_BASE
        bins = followers.log(FOLLOWER_BIN_BASE).cast(pl.UInt8).fill_null(MISSING).to_numpy()
        return self._build_attribute(bins[self._activity.post_authors])

    @cached_property
    def _apps(self) -> _Attribute:
        app_index = pl.col("app").rank("dense").fill_null(MISSING)
        categories = self._tables.posts.select(app_index).collect().to_series().to_numpy()
        return self._build_attribute(categories)

    def _build_attribute(self, categories: Integers) -> _Attribute:
        levels = compute_activity_levels(self._activity.post_counts)[self._activity.post_authors]
        shape = (levels.max() + 1, int(categories.max()) + 1)
        counts = np.bincount(levels * shape[1] + categories, minlength=shape[0] * shape[1])
        counts = counts.reshape(shape)
        counts[:, MISSING] = 0
        return _Attribute(categories, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
