"""Search texts regardless of time, since unrelated accounts seldom write the same ones."""

import polars as pl

from botsift.coordination.activity import Activity
from botsift.coordination.baseline import compute_baseline
from botsift.coordination.cooccurrence import find_cooccurrence_clusters
from botsift.coordination.share_events import ShareEvents

MIN_LINKED_COVERAGE = 0.8  # see _drop_headlines


def find_untimed_text_clusters(activity: Activity, burst_posts: pl.DataFrame) -> pl.DataFrame:
    """Return the text events in significant clusters, as `find_cooccurrence_clusters` does."""
    events = activity.share_events["text"].with_columns(time=pl.lit(0, pl.Int64))
    clusters = []
    # With templates alone, five variants of one template would count as a single item.
    for item_column in ("template", "variant"):
        is_first_use = pl.struct("account", item_column).is_first_distinct()
        first_uses = events.with_columns(item=item_column).filter(is_first_use)
        baseline = compute_baseline(first_uses, activity.post_counts, burst_posts)
        shared = ShareEvents.from_table(first_uses, window_ms=0)
        rows = find_cooccurrence_clusters(shared, baseline, windows_ms=[0])
        clusters.append(_drop_headlines(rows, shared.table))
    return pl.concat(clusters).with_columns(item="template")


def _drop_headlines(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Drop the clusters in `rows` whose texts a share button could have written.

    Readers with common interests share overlapping sets of headlines, each with its link. So a
    cluster of mostly linked texts stays only if its members posted nearly all of its texts, and
    hardly anyone else posted them, both by MIN_LINKED_COVERAGE.
    """
    item_counts = events.group_by("item").agg(event_count=pl.len())
    post_count, item_count = pl.col("post").n_unique(), pl.col("item").n_unique()
    density = post_count / item_count / pl.col("account").n_unique()
    exclusivity = (
        post_count / pl.col("event_count").filter(pl.col("item").is_first_distinct()).sum()
    )
    is_exclusive = pl.min_horizontal(density, exclusivity) >= MIN_LINKED_COVERAGE
    clusters = (
        rows.join(item_counts, on="item")
        .group_by("cluster_id")
        .agg(is_kept=(pl.mean("has_link") < 0.5) | is_exclusive)
    )
    return rows.join(clusters.filter("is_kept"), on="cluster_id", how="semi")
