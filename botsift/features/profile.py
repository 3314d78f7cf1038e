"""Feature step: numeric and categorical features (ESA-BotRGCN, tables 2 and 3, and a few more)."""

from collections.abc import Iterable, Iterator

import polars as pl

from botsift.core.tables import COUNT_COLUMNS, FLAG_COLUMNS
from botsift.features.base import NUMBER_TYPE, FeatureStep, StepInputs
from botsift.features.names import HANDLE
from botsift.text.emojis import find_emojis

EMOJI_COLUMNS = ("emojis_per_post", "emoji_variety", "top_emoji_share")
URL_PATTERN = r"(?i)https?://|\bwww\."
SECONDS_PER_DAY = 86_400

_AGE = pl.coalesce("collected_at", "newest_post") - pl.col("created_at")
_AGE_DAYS = _AGE.dt.total_seconds() / SECONDS_PER_DAY
COLUMNS = {
    **{name: pl.col(name) for name in (*COUNT_COLUMNS, *EMOJI_COLUMNS, "url_share", *FLAG_COLUMNS)},
    **{name: pl.col(name) for name in ("has_location", "has_url", "posts_seen")},
    "age_days": pl.when(_AGE_DAYS >= 0).then(_AGE_DAYS),
    "screen_name_length": HANDLE.str.len_chars(),
    "screen_name_digits": HANDLE.str.count_matches(r"\d"),
    "name_length": pl.col("name").str.len_chars(),
    "name_digits": pl.col("name").str.count_matches(r"\d"),
    "bio_length": pl.when(~pl.col("has_bio")).then(0).otherwise(pl.col("bio").str.len_chars()),
}


def compute_profile_features(
    accounts: pl.DataFrame, timelines: Iterable[pl.DataFrame]
) -> pl.DataFrame:
    """Return `id` and COLUMNS for each of the `accounts`. `timelines` have the original text."""
    post_statistics = pl.concat(map(_compute_post_statistics, timelines))
    return (
        accounts.join(post_statistics, on="id", how="left", maintain_order="left")
        .select("id", **COLUMNS)
        .with_columns(pl.exclude("id").cast(NUMBER_TYPE))
    )


def _compute_post_statistics(posts: pl.DataFrame) -> pl.DataFrame:
    return (
        posts.with_columns(has_url=pl.col("text").str.contains(URL_PATTERN))
        .group_by("account_id")
        .agg(
            posts_seen=pl.len(),
            url_share=pl.col("has_url").mean(),
            newest_post=pl.col("created_at").max(),
        )
        .join(_count_emojis(posts), on="account_id", how="left")
        .select(
            "posts_seen",
            "url_share",
            "newest_post",
            id="account_id",
            emojis_per_post=pl.col("total_count").fill_null(0) / pl.col("posts_seen"),
            emoji_variety=pl.col("distinct_count").fill_null(0) / pl.col("posts_seen"),
            top_emoji_share=(pl.col("top_count") / pl.col("total_count")).fill_null(0),
        )
    )


def _count_emojis(posts: pl.DataFrame) -> pl.DataFrame:
    """Return per account: all emojis, the most frequent one's, and the sum of distinct per post."""
    text, emojis = pl.col("text"), pl.col("emojis")
    emoji_posts = (
        posts.filter(text.str.len_bytes() > text.str.len_chars())  # ASCII has no emoji
        .select("account_id", emojis=find_emojis(text))
        .filter(emojis.list.len() > 0)
    )
    distinct_counts = emoji_posts.group_by("account_id").agg(
        distinct_count=emojis.list.n_unique().sum()
    )
    return (
        emoji_posts.explode("emojis")
        .group_by("account_id", "emojis")
        .len()
        .group_by("account_id")
        .agg(total_count=pl.col("len").sum(), top_count=pl.col("len").max())
        .join(distinct_counts, on="account_id")
    )


def _compute_step(inputs: StepInputs) -> Iterator[pl.DataFrame]:
    timelines = inputs.iter_timelines("Profile", "text", "created_at")
    yield compute_profile_features(inputs.tables.accounts, timelines)


STEP = FeatureStep("profile", dict.fromkeys(COLUMNS, NUMBER_TYPE), _compute_step)
