"""Facts about an account that are unusual for humans, which reasons for "bot" state.

Each condition holds for at most a sixth of the labelled humans, on average over the built-in
model's sources that have its columns, and most hold for under a tenth.
"""

from enum import StrEnum, auto

import polars as pl

from botsift.features.ratios import compute_ratio
from botsift.features.table import Features
from botsift.features.timeline import MODE_COLUMNS


class Fact(StrEnum):
    FEW_FOLLOWERS = auto()
    FOLLOWS_FEW = auto()
    FOLLOWS_MANY = auto()
    FOLLOWS_FAST = auto()
    POSTS_OFTEN = auto()
    FEW_POSTS = auto()
    POSTS_WITHOUT_FOLLOWERS = auto()
    FEW_LIKES = auto()
    NEW_ACCOUNT = auto()
    NAME_KEYWORD = auto()
    HANDLE_DIGITS = auto()
    BIO_KEYWORD = auto()
    DEFAULT_PICTURE = auto()
    LINKS = auto()
    HASHTAGS = auto()
    SAME_OPENING = auto()
    SAME_ENDING = auto()
    TEXT_OVERLAP = auto()
    SAME_LENGTH = auto()
    SAME_SECOND = auto()
    SAME_GAP = auto()
    SAME_MINUTE = auto()
    NO_DAILY_RHYTHM = auto()
    SHORT_GAPS = auto()
    SCHEDULER = auto()


POSTS_PER_DAY = compute_ratio("statuses_count", "age_days")
FOLLOWS_PER_DAY = compute_ratio("friends_count", "age_days")
MEDIAN_GAP_MINUTES = pl.col("median_log_gap").exp() / 60

_FOLLOWERS, _FRIENDS = pl.col("followers_count"), pl.col("friends_count")
_POSTS, _LIKES = pl.col("statuses_count"), pl.col("favourites_count")
_HAS_TIMELINE = pl.col("text_overlap").is_not_null()


def _has_keyword(field: str) -> pl.Expr:
    return pl.col(f"{field}_quote").is_not_null()


# By feature group. The first fact that holds is stated.
FACT_CONDITIONS: dict[str, dict[Fact, pl.Expr]] = {
    "followers": {Fact.FEW_FOLLOWERS: _FOLLOWERS < 10},
    "following": {
        Fact.FOLLOWS_FEW: _FRIENDS < 10,
        Fact.FOLLOWS_MANY: (_FRIENDS >= 100) & (_FRIENDS > 10 * _FOLLOWERS),
        Fact.FOLLOWS_FAST: (_FRIENDS >= 400) & (FOLLOWS_PER_DAY >= 5),
    },
    "post_count": {
        Fact.POSTS_OFTEN: POSTS_PER_DAY >= 30,
        Fact.FEW_POSTS: _POSTS < 30,
        Fact.POSTS_WITHOUT_FOLLOWERS: (_POSTS >= 1000) & (_POSTS > 100 * _FOLLOWERS),
    },
    "likes": {Fact.FEW_LIKES: (_LIKES < 3) | (_POSTS > 500 * _LIKES)},
    "age": {Fact.NEW_ACCOUNT: pl.col("age_days") < 60},
    "names": {
        Fact.NAME_KEYWORD: _has_keyword("name"),
        Fact.HANDLE_DIGITS: pl.col("screen_name_digits") >= 5,
    },
    "bio": {Fact.BIO_KEYWORD: _has_keyword("bio")},
    "settings": {Fact.DEFAULT_PICTURE: pl.col("default_profile_image") == 1},
    "style": {
        Fact.LINKS: pl.col("link_fraction") >= 0.9,
        Fact.HASHTAGS: _HAS_TIMELINE & (pl.col("hashtag_fraction") >= 0.9),
    },
    "kinds": {},  # many people never reply, and many exports do not mark replies
    "repetition": {
        Fact.SAME_OPENING: pl.col("opening_coincidence") >= 0.3,
        Fact.SAME_ENDING: pl.col("ending_coincidence") >= 0.3,
        Fact.TEXT_OVERLAP: pl.col("text_overlap") >= 0.25,
        Fact.SAME_LENGTH: pl.col("log_length_spread") <= 0.2,
    },
    "rhythm": {
        Fact.SAME_SECOND: pl.col("second_coincidence") >= 0.2,
        Fact.SAME_GAP: pl.col("gap_coincidence") >= 0.2,
        Fact.SAME_MINUTE: pl.col("minute_coincidence") >= 0.2,
        Fact.NO_DAILY_RHYTHM: (pl.col("hour_concentration") <= 0) & (pl.col("posts_seen") >= 50),
        Fact.SHORT_GAPS: MEDIAN_GAP_MINUTES.is_between(1.5, 5),
    },
    "app": {Fact.SCHEDULER: pl.col("scheduler_fraction") >= 0.5},
}
_CONDITIONS = [condition for facts in FACT_CONDITIONS.values() for condition in facts.values()]
# What the conditions and their wording read.
FACT_COLUMNS = sorted(
    {*MODE_COLUMNS, *(name for item in _CONDITIONS for name in item.meta.root_names())}
)


def find_fact(group: str) -> pl.Expr:
    """Return each account's first Fact of the feature `group` that holds, or null."""
    facts = FACT_CONDITIONS.get(group, {})
    codes = [pl.when(condition).then(pl.lit(fact.value)) for fact, condition in facts.items()]
    return pl.coalesce(*codes, pl.lit(None, pl.String))


def filter_attributions_by_facts(attributions: pl.DataFrame, features: Features) -> pl.DataFrame:
    """Return `attributions` without those toward "bot" whose feature group has no Fact."""
    kept_columns = []
    for effects in attributions:
        if effects.name in FACT_CONDITIONS:
            facts = features.table.with_columns(fact=find_fact(effects.name))["fact"]
            is_kept = facts.is_not_null() | (effects < 0)
            kept_columns.append(effects * is_kept)
    return attributions.with_columns(kept_columns)
