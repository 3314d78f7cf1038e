"""What an expanded account shows: its profile, its activity and its newest posts."""

from bisect import bisect_right

import polars as pl

from botsift.core.tables import COUNT_COLUMNS, Tables
from botsift.features.dna import compute_dna_sequences
from botsift.labelling.sample import build_profile_url
from botsift.report.excerpts import truncate_text

MAX_EMBEDDED_POSTS = 60_000  # bounds the size of the page
MIN_POSTS_PER_ACCOUNT = 3  # for an account whose posts are embedded at all
MAX_DNA_LENGTH = 200
MAX_APP_LENGTH = 80
HAS_TIME_OF_DAY = pl.col("created_at") != pl.col("created_at").dt.truncate("1d")


def add_account_details(rows: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Return `rows`, which have an `id`, with the profile and the activity of each account."""
    profiles = tables.accounts.select(
        *("id", "self_declared", *COUNT_COLUMNS),
        truncate_text(pl.col("name", "screen_name", "bio")),
        created_on=pl.col("created_at").dt.date(),
        profile_url=build_profile_url(),
    )
    posts = tables.posts.rename({"account_id": "id"})
    for details in (profiles, _count_posts(posts), _find_top_apps(posts), _count_hours(posts)):
        rows = rows.join(details, on="id", how="left", maintain_order="left")
    return rows.with_columns(pl.col("post_count").fill_null(0))


def allocate_post_quotas(post_counts: pl.Series) -> pl.Series:
    """Return how many of each account's newest posts to embed, at most MAX_EMBEDDED_POSTS in all.

    Every account has the same limit. If even MIN_POSTS_PER_ACCOUNT is too many, the accounts at
    the end of `post_counts` get none.
    """
    counts = post_counts.to_numpy()
    limits = range(MIN_POSTS_PER_ACCOUNT, MAX_EMBEDDED_POSTS + 1)
    index = bisect_right(limits, MAX_EMBEDDED_POSTS, key=lambda limit: counts.clip(0, limit).sum())
    quotas = counts.clip(0, limits[max(index - 1, 0)])
    return pl.Series("quota", quotas * (quotas.cumsum() <= MAX_EMBEDDED_POSTS))


def collect_newest_posts(rows: pl.DataFrame, posts: pl.LazyFrame) -> pl.DataFrame:
    """Return `rank`, `type`, `time` and `text` of the newest `quota` posts of each of `rows`."""
    quotas = rows.lazy().filter(pl.col("quota") > 0).select("rank", "quota", account_id="id")
    return (
        posts.join(quotas, on="account_id")
        .filter(pl.col("position") < pl.col("quota"))
        .sort("rank", "position")
        .select(
            "rank",
            type="kind",
            time=pl.col("created_at").dt.to_string("%F %T"),
            text=truncate_text(pl.col("text")),
        )
        .collect(engine="streaming")
    )


def collect_dna_sequences(rows: pl.DataFrame, posts: pl.LazyFrame) -> pl.DataFrame:
    """Return `id` and `dna` of the `rows` with a `quota`."""
    has_quota = pl.col("account_id").is_in(rows.filter(pl.col("quota") > 0)["id"].implode())
    post_types = posts.filter(has_quota, pl.col("position") < MAX_DNA_LENGTH)
    return compute_dna_sequences([post_types.select("account_id", "kind").collect()])


def _count_posts(posts: pl.LazyFrame) -> pl.DataFrame:
    date = pl.col("created_at").dt.date()
    counts = posts.group_by("id").agg(
        post_count=pl.len().cast(pl.Int64), first_post_on=date.min(), last_post_on=date.max()
    )
    return counts.collect(engine="streaming")


def _find_top_apps(posts: pl.LazyFrame) -> pl.DataFrame:
    return (
        posts.drop_nulls("app")
        .group_by("id", pl.col("app").str.head(MAX_APP_LENGTH))
        .len("app_post_count")
        .sort("app_post_count", "app", descending=[True, False])
        .unique("id", keep="first", maintain_order=True)
        .collect(engine="streaming")
    )


def _count_hours(posts: pl.LazyFrame) -> pl.DataFrame:
    """Return the parallel lists `hours` and `hour_counts`, for accounts with a time of day."""
    return (
        posts.drop_nulls("created_at")
        .group_by("id", hours=pl.col("created_at").dt.hour())
        .agg(hour_counts=pl.len(), has_time=HAS_TIME_OF_DAY.any())
        .collect(engine="streaming")
        .sort("hours")
        .group_by("id")
        .agg("hours", "hour_counts", pl.any("has_time"))
        .filter("has_time")
        .drop("has_time")
    )
