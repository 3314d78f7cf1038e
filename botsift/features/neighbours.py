"""Aggregates over an account's neighbours, for models without message passing."""

import numpy as np
import polars as pl

from botsift.features.table import NETWORK, Features, Rows

AGGREGATED_COLUMNS = (
    "followers_count",
    "friends_count",
    "statuses_count",
    "age_days",
    "default_profile",
    "url_share",
)


def compute_neighbour_features(features: Features, rows: Rows) -> pl.Series:
    """Return a struct for each of `rows`, or null without edges.

    It has the number of followed accounts and of followers, and each side's mean log features.
    """
    log_values = features.table.select(pl.col(AGGREGATED_COLUMNS).cast(pl.Float32).log1p())
    table = pl.DataFrame({"row": rows})
    edges_by_side = {"following": features.follows, "follower": features.follows[::-1]}
    for side, (account_rows, neighbour_rows) in edges_by_side.items():
        is_requested = np.isin(account_rows, rows)
        aggregates = (
            log_values[neighbour_rows[is_requested]]
            .with_columns(row=pl.Series(account_rows[is_requested]))
            .group_by("row")
            .agg(
                pl.len().cast(pl.Float32).alias(side),
                pl.col(AGGREGATED_COLUMNS).mean().name.prefix(f"{side}_"),
            )
        )
        table = table.join(aggregates, on="row", how="left", maintain_order="left")
    degrees = pl.col(*edges_by_side)
    fields = pl.struct(degrees.fill_null(0), pl.exclude("row", *edges_by_side))
    has_edges = pl.any_horizontal(degrees.is_not_null())
    return table.select(pl.when(has_edges).then(fields).alias(NETWORK)).to_series()
