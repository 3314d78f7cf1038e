"""Accounts whose digital DNA (the sequence of post types) has a long, unlikely common substring."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from botsift.coordination.arrays import Floats, Integers, mark_run_starts
from botsift.coordination.signals import MIN_CLUSTER_SCORE, MIN_MEMBER_SCORE
from botsift.core.tables import POST_TYPES

SUBSTRING_LENGTHS = (24, 48, 96)  # each is 3 × a power of two; see _iter_substring_hashes
MIN_TYPE_CHANGES = 8  # per substring, since long runs of one post type are common


def find_dna_clusters(post_types: NDArray[np.uint8], post_authors: Integers) -> pl.DataFrame:
    """Return the `cluster_id`, `account`, first `post` and `length` of significant substrings.

    The null model is one Markov chain per account, fitted to its timeline: the probability of
    repeating each post type, and the frequency of each type after a change.

    Args:
        post_types: The type of each post, as an index into POST_TYPES.
        post_authors: The account of each post, in ascending order.
    """
    is_varied = np.bincount(post_authors, mark_run_starts(post_types)) > MIN_TYPE_CHANGES
    is_long = np.bincount(post_authors) >= SUBSTRING_LENGTHS[0]
    posts = np.flatnonzero((is_varied & is_long)[post_authors])
    post_types, authors = post_types[posts], post_authors[posts]
    cumulative_scores = np.cumulative_sum(
        _compute_negative_log_likelihoods(post_types, authors), include_initial=True
    )
    change_counts = mark_run_starts(post_types).cumsum()
    selection_penalty = np.log(max(len(posts), 1))  # a substring could start at any post

    # The first account with a substring only defines it, so the highest score does not count.
    cluster_score = (pl.col("score").sum() - pl.col("score").max()).over("cluster_id")
    clusters = []
    for length, hashes in _iter_substring_hashes(post_types):
        scores = cumulative_scores[length:] - cumulative_scores[:-length] - selection_penalty
        starts = np.flatnonzero(scores >= MIN_MEMBER_SCORE)
        lasts = starts + length - 1
        is_irregular = change_counts[lasts] - change_counts[starts] >= MIN_TYPE_CHANGES
        starts = starts[is_irregular & (authors[starts] == authors[lasts])]
        substrings = pl.DataFrame(
            {
                "cluster_id": hashes[starts],
                "account": authors[starts],
                "post": posts[starts],
                "score": scores[starts],
            }
        )
        clusters.append(
            substrings.filter(pl.col("cluster_id").is_duplicated())
            .unique(["cluster_id", "account"], keep="first", maintain_order=True)
            .filter(cluster_score >= selection_penalty + MIN_CLUSTER_SCORE)
            .select("cluster_id", "account", "post", length=pl.lit(length))
        )
    return pl.concat(clusters)


def _iter_substring_hashes(
    post_types: NDArray[np.uint8],
) -> Iterator[tuple[int, NDArray[np.uint64]]]:
    """Yield each of SUBSTRING_LENGTHS with the hash of the substring that starts at each post.

    The hash is the substring as a base-3 number modulo 2⁶⁴, computed from those of its halves.
    """
    hashes = (post_types[:-2] * 9 + post_types[1:-1] * 3 + post_types[2:]).astype(np.uint64)
    length = 3
    while length < SUBSTRING_LENGTHS[-1]:
        hashes = hashes[:-length] * pow(3, length, 2**64) + hashes[length:]
        length *= 2
        if length in SUBSTRING_LENGTHS:
            yield length, hashes


def _compute_negative_log_likelihoods(post_types: NDArray[np.uint8], authors: Integers) -> Floats:
    """Return −log P(type | previous type) of each post, under its author's Markov chain."""
    # Each (timeline, post type) is a state, so that one bincount serves all timelines.
    timeline_offset = mark_run_starts(authors).cumsum() * len(POST_TYPES)
    state = timeline_offset + post_types
    previous_state = timeline_offset + np.roll(post_types, 1)
    has_changed = state != previous_state

    transition = 2 * previous_state + has_changed
    previous_counts = np.bincount(previous_state)[previous_state]
    transition_probability = np.bincount(transition)[transition] / previous_counts

    state_counts = np.bincount(state, minlength=previous_state.max(initial=0) + 1)
    timeline_lengths = np.bincount(timeline_offset)[timeline_offset]
    type_probability = state_counts[state] / (timeline_lengths - state_counts[previous_state])
    return np.asarray(-np.log(transition_probability * np.where(has_changed, type_probability, 1)))
