"""How active each account is, which sets its probability under the null model."""

from typing import NamedTuple

import numpy as np
import polars as pl

from botsift.coordination.arrays import Floats, Integers

# An account's activity is its event count plus this weight per post. Without the posts, a group
# that is alone in sharing links would be its own baseline.
POST_WEIGHT = 0.1


class Baseline(NamedTuple):
    """The activity of all accounts outside bursts, for one signal."""

    weights: Floats  # w, each account's fraction of all activity
    levels: Integers  # each account's activity level: post counts within a factor of two
    level_weights: Floats  # the sum of w by level


def compute_activity_levels(post_counts: Integers) -> Integers:
    """Return the binary logarithm of each of the `post_counts`, rounded down."""
    return np.log2(np.maximum(post_counts, 1)).astype(np.int64)


def compute_baseline(
    events: pl.DataFrame, post_counts: Integers, burst_posts: pl.DataFrame
) -> Baseline:
    """Return the baseline of `events`, given each account's number of posts.

    The `burst_posts` (`account` and `post`) are left out, since they would make a large campaign
    its own baseline.
    """
    events = events.select("account", "post").join(burst_posts, on="post", how="anti")
    event_counts = np.bincount(events["account"], minlength=len(post_counts))
    burst_counts = np.bincount(burst_posts["account"], minlength=len(post_counts))
    post_counts = np.maximum(post_counts - burst_counts, post_counts > 0)
    activity = event_counts + POST_WEIGHT * post_counts
    weights = activity / (activity.sum() or 1)
    levels = compute_activity_levels(post_counts)
    return Baseline(weights, levels, np.bincount(levels, weights).astype(np.float64))
