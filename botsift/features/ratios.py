"""Ratios of profile counts. Models derive them on demand, so masking a count masks its ratios.

Stored bundles refer to these names, so a changed formula takes a new name.
"""

import polars as pl

from botsift.core.tables import COUNT_COLUMNS


def compute_ratio(numerator: str, denominator: str) -> pl.Expr:
    """Return the column `numerator` over the column `denominator`, which is clipped at 1."""
    return pl.col(numerator) / pl.col(denominator).clip(1)


def compute_log_count(column: str) -> pl.Expr:
    """Return log(1 + `column`), with negative values clipped at 0."""
    return pl.col(column).clip(0).log1p()


def compute_log_ratio(numerator: str, denominator: str) -> pl.Expr:
    """Return log((1 + `numerator`) / (1 + `denominator`)), for two column names."""
    return compute_log_count(numerator) - compute_log_count(denominator)


# The derived features of Yang et al. (2020).
RATES = {
    **{f"{count}_per_day": compute_ratio(count, "age_days") for count in COUNT_COLUMNS},
    "followers_per_friend": compute_ratio("followers_count", "friends_count"),
}
RATIOS = {
    **RATES,
    "likes_per_post": compute_ratio("favourites_count", "statuses_count"),
    "posts_per_follower": compute_ratio("statuses_count", "followers_count"),
    "lists_per_follower": compute_ratio("listed_count", "followers_count"),
}
