"""Build the table of follow edges."""

from collections.abc import Sequence

import polars as pl

from botsift.core.tables import EDGES_SCHEMA
from botsift.ingest.collector import Collector
from botsift.ingest.values import normalize_keyword
from botsift.io.raw_table import ROW_NUMBER, SourceLocation

FORWARD_RELATIONS = ("following", "follows", "follow", "friend")
REVERSE_RELATIONS = ("followers", "follower", "followed_by")


def select_follows(
    edges: pl.DataFrame,
    location: SourceLocation,
    collector: Collector,
    forward_relations: Sequence[str] = FORWARD_RELATIONS,
    reverse_relations: Sequence[str] = REVERSE_RELATIONS,
) -> pl.DataFrame:
    """Return the `edges` that are follows, directed from the follower. Count the rest as skipped.

    In `forward_relations` the source follows the target, and in `reverse_relations` it is followed.
    """
    relation = normalize_keyword(pl.col("relation")).fill_null("")
    is_reversed = relation.is_in(reverse_relations)
    is_follow = relation.is_in(forward_relations) | is_reversed
    collector.skip_table_rows("edges that are not follows", edges.filter(~is_follow), location)
    return edges.filter(is_follow).select(
        ROW_NUMBER,
        source_id=pl.when(is_reversed).then("target_id").otherwise("source_id"),
        target_id=pl.when(is_reversed).then("source_id").otherwise("target_id"),
    )


def merge_edges(accounts: pl.DataFrame, collector: Collector) -> pl.DataFrame:
    """Return the distinct edges in `collector` that have both endpoints in `accounts`, sorted."""
    endpoints = EDGES_SCHEMA.names()
    edges = collector.replace_ids(collector.pop_rows("edges"), *endpoints)
    edges = edges.unique(endpoints, keep="first")
    is_internal = pl.all_horizontal(pl.col(endpoints).is_in(accounts["id"].implode()))
    collector.skip_collected_rows("edges to accounts without a profile", edges.filter(~is_internal))
    return edges.filter(is_internal).select(endpoints).sort(endpoints)
