"""Merge the clusters of all signals into disjoint groups."""

from collections.abc import Mapping

import polars as pl

from botsift.coordination.arrays import Integers, find_components
from botsift.coordination.signals import Signal

# Components of two signals merge if their overlap reaches either fraction. A few common accounts
# must not merge a small component into a large one.
MIN_OVERLAP_OF_SMALLER = 1 / 2
MIN_OVERLAP_OF_LARGER = 1 / 20


def merge_clusters(clusters: Mapping[Signal, pl.DataFrame]) -> pl.DataFrame:
    """Return the rows of `clusters` that support each account's group, with `signal` and `group`.

    Each frame has `account` and `cluster_id`; its other columns are kept. Groups are numbered from
    1, the largest first. An account that is in several groups stays in the smallest.
    """
    rows = pl.concat(
        (_merge_within_signal(frame, signal) for signal, frame in clusters.items()),
        how="diagonal_relaxed",
    )
    group_size = pl.col("account").n_unique().over("group").cast(pl.Int64)
    smallest_group = pl.col("group").sort_by("size", "group").first().over("account")
    return (
        _merge_across_signals(rows)
        .with_columns(size=group_size)
        .filter(pl.col("group") == smallest_group)
        .filter(pl.col("account").n_unique().over("group", "signal") > 1)
        .with_columns(size=group_size)
        .with_columns(group=pl.struct(-pl.col("size"), "group").rank("dense").cast(pl.Int32))
        .drop("size")
    )


def _merge_within_signal(rows: pl.DataFrame, signal: Signal) -> pl.DataFrame:
    """Replace `cluster_id` by `component`, which joins clusters that have a common account."""
    if signal == "burst":
        components = _link_bursts(rows)[rows["cluster_id"].to_numpy()]
    else:
        edges = rows.select("account", target=pl.col("account").min().over("cluster_id"))
        accounts, targets = edges.to_numpy().T
        components = find_components(accounts, targets, accounts.max(initial=0) + 1)[accounts]
    return rows.drop("cluster_id").with_columns(signal=pl.lit(signal), component=components)


def _link_bursts(rows: pl.DataFrame) -> Integers:
    """Return each burst's component. One account in two large bursts must not join them."""
    largest = pl.col("cluster_id").sort_by("size", "cluster_id").last().over("account")
    edges = (
        rows.with_columns(size=pl.len().over("cluster_id"))
        .with_columns(target=largest)
        .filter(pl.len().over("cluster_id", "target") >= MIN_OVERLAP_OF_SMALLER * pl.col("size"))
    )
    sources, targets = edges["cluster_id"].to_numpy(), edges["target"].to_numpy()
    return find_components(sources, targets, rows["cluster_id"].to_numpy().max(initial=0) + 1)


def _merge_across_signals(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace `component` by `group`, which joins components that overlap enough."""
    rows = rows.with_columns(
        component=pl.struct("component", "signal").rank("dense").cast(pl.Int64)
    )
    members = rows.select("account", "component").unique()
    members = members.with_columns(size=pl.len().over("component"))
    edges = (
        members.join(members, on="account", suffix="_larger")
        .group_by("component", "component_larger", "size", "size_larger")
        .agg(overlap=pl.len())
        .filter(
            pl.col("size") <= pl.col("size_larger"),
            (pl.col("overlap") / pl.col("size") >= MIN_OVERLAP_OF_SMALLER)
            | (pl.col("overlap") / pl.col("size_larger") >= MIN_OVERLAP_OF_LARGER),
        )
    )
    # Each component overlaps itself, so every node is among the sources.
    sources, targets = edges["component"].to_numpy(), edges["component_larger"].to_numpy()
    groups = find_components(sources, targets, sources.max(initial=0) + 1)
    return rows.with_columns(group=groups[rows["component"].to_numpy()]).drop("component")
