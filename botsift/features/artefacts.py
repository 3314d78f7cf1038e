"""Mask the feature values that reflect how an input was exported, not its accounts."""

import polars as pl

from botsift.core.tables import COUNT_COLUMNS
from botsift.features.table import Features
from botsift.features.timeline import GAP_COLUMNS

MIN_ACCOUNTS = 3  # fewer may all have a true count of zero, or few posts, by chance
MAX_SEARCH_MEDIAN_POSTS = 2


def mask_export_artefacts(features: Features, platforms: pl.Series) -> Features:
    """Return `features` with nulls for two artefacts, detected within each of `platforms`.

    A count that is zero for every account is a placeholder. If most accounts have one or two
    posts, the posts are search hits, and their gaps are not those of a timeline.
    """
    platform = pl.lit(platforms)

    def mask_column(name: str, evidence: pl.Expr, is_artefact: pl.Expr) -> pl.Expr:
        is_masked = ((evidence.count() >= MIN_ACCOUNTS) & is_artefact).over(platform)
        return pl.when(~is_masked).then(name)

    post_count = pl.col("posts_seen")
    is_search = post_count.median() <= MAX_SEARCH_MEDIAN_POSTS
    table = features.table.with_columns(
        *(mask_column(name, pl.col(name), pl.col(name).max() == 0) for name in COUNT_COLUMNS),
        *(mask_column(name, post_count, is_search) for name in GAP_COLUMNS),
    )
    return Features(table, features.follows)
