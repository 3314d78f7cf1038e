"""The follow graph that the models receive."""

from typing import Literal

import polars as pl

from botsift.core.settings import Settings


class GraphSettings(Settings):
    nodes: Literal["all", "labelled"] = "all"


def build_follow_graph(
    accounts: pl.DataFrame, edges: pl.DataFrame, settings: GraphSettings
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the ids of the `accounts` that `settings` selects, and the `edges` among them.

    Self-loops are dropped, since every layer has a separate term for the node itself.
    """
    if settings.nodes == "labelled":
        accounts = accounts.drop_nulls("label")
    ids = accounts["id"].implode()
    source, target = pl.col("source_id"), pl.col("target_id")
    return accounts.select("id"), edges.filter(
        source != target, source.is_in(ids), target.is_in(ids)
    )
