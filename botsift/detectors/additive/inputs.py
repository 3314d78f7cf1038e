"""The additive model's inputs, with the monotone constraint on each.

Stored bundles depend on the order and the formulas of these inputs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from botsift.detectors.additive.fitting import Matrix
from botsift.features.description import KEYWORD_COLUMNS, WORD_COLUMNS
from botsift.features.keywords import DECLARATION_TOPICS, KEYWORD_PATTERNS
from botsift.features.ratios import compute_log_count, compute_log_ratio
from botsift.features.table import Floats
from botsift.features.timeline import (
    CLOCK_COLUMNS,
    MAX_TEXT_POSTS,
    MIN_TIMELINE_POSTS,
    TEMPLATE_COLUMNS,
)

# The class toward which a larger input may move the score.
BOT, HUMAN, EITHER = 1, -1, 0

FOLLOWERS = "followers_count"
FRIENDS = "friends_count"
POSTS = "statuses_count"
LIKES = "favourites_count"
AGE = "age_days"
# Derived: follows plus likes. A person follows or likes others, and a feed does neither.
OUTGOING = "outgoing_count"
MASS_FOLLOWING_THRESHOLD = 400

COUNT_COLUMNS = (FOLLOWERS, FRIENDS, POSTS, LIKES, AGE)
FULL_PROFILE_COLUMNS = (FOLLOWERS, FRIENDS, POSTS, AGE)
HIGH_LOG_POST_RATE = 2  # about seven posts a day
FLAG_SIGNS = {
    "default_profile": BOT,
    "default_profile_image": BOT,
    "geo_enabled": HUMAN,
    "screen_name_digits": BOT,
}
PROFILE_COLUMNS = (*COUNT_COLUMNS, *FLAG_SIGNS)
PROFILE_INPUTS = {  # name: (expression, sign)
    "log_followers": (compute_log_count(FOLLOWERS), EITHER),
    "log_posts": (compute_log_count(POSTS), EITHER),
    "log_likes": (compute_log_count(LIKES), HUMAN),
    "log_age": (compute_log_count(AGE), HUMAN),
    "log_outgoing": (compute_log_count(OUTGOING), HUMAN),
    "log_mass_following": (
        compute_log_count(FRIENDS).clip(math.log(MASS_FOLLOWING_THRESHOLD)),
        BOT,
    ),
    "log_posts_per_day": (compute_log_ratio(POSTS, AGE), EITHER),
    "log_friends_per_day": (compute_log_ratio(FRIENDS, AGE), BOT),
    "log_friends_per_follower": (compute_log_ratio(FRIENDS, FOLLOWERS), BOT),
    "log_friends_per_post": (compute_log_ratio(FRIENDS, POSTS).clip(0), BOT),
    "log_friends_per_like": (compute_log_ratio(FRIENDS, LIKES), BOT),
    "log_posts_per_outgoing": (compute_log_ratio(POSTS, OUTGOING), BOT),
    "log_followers_per_outgoing": (compute_log_ratio(FOLLOWERS, OUTGOING), BOT),
    "log_likes_per_post": (compute_log_ratio(LIKES, POSTS), HUMAN),
    "log_posts_per_follower": (compute_log_ratio(POSTS, FOLLOWERS), EITHER),
    **{name: (pl.col(name), sign) for name, sign in FLAG_SIGNS.items()},
}
PROFILE_SIGNS = [sign for _, sign in PROFILE_INPUTS.values()]

HALF_RELIABILITY_POST_COUNT = 6

PERSONAL_KEYWORDS = ("first_person", "private_life")
KEYWORD_SIGNS = [HUMAN if name in PERSONAL_KEYWORDS else BOT for name in KEYWORD_PATTERNS]


def compute_profile_inputs(profiles: pl.DataFrame) -> Matrix:
    """Return PROFILE_INPUTS for each row of `profiles`, which has the PROFILE_COLUMNS."""
    outgoing_count = (pl.col(FRIENDS) + pl.col(LIKES).fill_null(0)).alias(OUTGOING)
    inputs = {name: expression.cast(pl.Float32) for name, (expression, _) in PROFILE_INPUTS.items()}
    return profiles.lazy().with_columns(outgoing_count).select(**inputs).collect().to_numpy()


def select_declarations(table: pl.DataFrame) -> Matrix:
    """Return the bio's keyword counts, with 0 for the topics that are not DECLARATION_TOPICS."""
    is_declaration = np.isin(list(KEYWORD_PATTERNS), DECLARATION_TOPICS)
    return np.asarray(table.select(KEYWORD_COLUMNS["bio"]).to_numpy() * is_declaration)


def select_text_inputs(table: pl.DataFrame, text_field: str) -> tuple[pl.Series, Matrix]:
    """Return the hashed words and the keyword counts of `text_field` ("name" or "bio")."""
    return table[WORD_COLUMNS[text_field]], table.select(KEYWORD_COLUMNS[text_field]).to_numpy()


def _compute_pair_reliability(table: pl.DataFrame) -> Floats:
    """Return the weight of rates over pairs of posts, which are noisy on a short timeline."""
    counts = table["posts_seen"].fill_null(0).to_numpy().clip(max=MAX_TEXT_POSTS).astype(float)
    full_reliability = MAX_TEXT_POSTS / (MAX_TEXT_POSTS + HALF_RELIABILITY_POST_COUNT)
    return np.asarray(counts / (counts + HALF_RELIABILITY_POST_COUNT) / full_reliability)


def _compute_style_reliability(table: pl.DataFrame) -> Floats:
    counts = table["posts_seen"].fill_null(0).to_numpy().astype(float)
    return np.asarray((counts / MIN_TIMELINE_POSTS).clip(max=1))


@dataclass(frozen=True)
class LinearTerm:
    """The inputs of a LinearModel, each oriented so that a larger value points to a bot."""

    expressions: tuple[pl.Expr, ...]
    prior_weight: float  # log-odds per standard deviation
    penalty: float
    # For a term that reads posts: each account's weight. It scales both directions alike, so the
    # number of posts is evidence for neither class.
    post_weight: Callable[[pl.DataFrame], Floats] | None = None

    @property
    def has_inputs(self) -> pl.Expr:
        return pl.any_horizontal(expression.is_not_null() for expression in self.expressions)

    def list_columns(self) -> tuple[str, ...]:
        """Return the feature columns that the term reads."""
        columns = tuple(name for item in self.expressions for name in item.meta.root_names())
        return (*columns, "posts_seen") if self.post_weight else columns

    def compute_inputs(self, table: pl.DataFrame) -> Matrix:
        """Return the [accounts, inputs] matrix of `table`."""
        return table.select(
            item.cast(pl.Float32).alias(str(index)) for index, item in enumerate(self.expressions)
        ).to_numpy()


STYLE_INPUTS = (
    -(pl.col("log_length_spread").clip(0.05, 1.2) + 0.1).log(),
    -pl.col("punctuation_spread").clip(0, 1),
    pl.col("last_character_coincidence"),
    pl.col("link_fraction"),
    pl.col("hashtag_fraction"),
    -pl.col("mention_fraction"),
    -pl.col("question_fraction").sqrt(),
    -pl.col("multiline_fraction").sqrt(),
    -pl.col("reply_share"),
    -pl.col("kind_switch_share"),
    -pl.col("median_log_gap").clip(4, 14),
    -pl.col("long_log_gap").clip(6, 17),
    -pl.col("session_gap_spread"),
    -pl.col("hour_concentration"),
)
DETAIL_INPUTS = (
    pl.col("bio_length") == 0,
    pl.col("screen_name_digits").clip(0, 4),
    pl.col("name_digits") > 0,
    compute_log_ratio(POSTS, LIKES),
)
LINEAR_TERMS = {
    "templates": LinearTerm(
        tuple(map(pl.col, TEMPLATE_COLUMNS)), 0.3, 1, _compute_pair_reliability
    ),
    "regularity": LinearTerm(tuple(map(pl.col, CLOCK_COLUMNS)), 0.2, 1, _compute_pair_reliability),
    "volume": LinearTerm(((compute_log_ratio(POSTS, AGE) - HIGH_LOG_POST_RATE).clip(0),), 0.3, 1),
    "style": LinearTerm(STYLE_INPUTS, 0.25, 3, _compute_style_reliability),
    "details": LinearTerm(DETAIL_INPUTS, 0.28, 1),
}
