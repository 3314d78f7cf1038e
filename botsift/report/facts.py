"""The wording of each Fact, as an expression on an account's features."""

import polars as pl

from botsift.decision.facts import (
    FACT_CONDITIONS,
    FOLLOWS_PER_DAY,
    MEDIAN_GAP_MINUTES,
    POSTS_PER_DAY,
    Fact,
    find_fact,
)


def format_count(count: pl.Expr, noun: str = "") -> pl.Expr:
    """Return `count` rounded, with thousands separators and the singular or plural of `noun`."""
    rounded = count.round().cast(pl.Int64)
    reversed_digits = rounded.cast(pl.String).str.reverse()
    digits = reversed_digits.str.replace_all(r"([0-9]{3})\B", "${1},").str.reverse()
    if not noun:
        return digits
    return digits + pl.when(rounded == 1).then(pl.lit(f" {noun}")).otherwise(pl.lit(f" {noun}s"))


def format_percent(column: str, template: str) -> pl.Expr:
    """Return `template` with the fraction in `column` as a percentage."""
    return pl.format(template, format_count(100 * pl.col(column)) + "%")


def _format_estimate(count: pl.Expr, noun: str) -> pl.Expr:
    return "about " + format_count(count.cast(pl.Float64).round_sig_figs(2), noun)


_FOLLOWERS = format_count(pl.col("followers_count"), "follower")
_FRIENDS = format_count(pl.col("friends_count"), "account")
_POSTS = format_count(pl.col("statuses_count"), "post")
_LIKES = format_count(pl.col("favourites_count"), "like")
FACT_PHRASES = {
    Fact.FEW_FOLLOWERS: "has " + _FOLLOWERS,
    Fact.FOLLOWS_FEW: "follows " + _FRIENDS,
    Fact.FOLLOWS_MANY: pl.format("follows {} but has {}", _FRIENDS, _FOLLOWERS),
    Fact.FOLLOWS_FAST: pl.format(
        "has followed {} a day", _format_estimate(FOLLOWS_PER_DAY, "account")
    ),
    Fact.POSTS_OFTEN: pl.format("posts {} a day", _format_estimate(POSTS_PER_DAY, "time")),
    Fact.FEW_POSTS: pl.format("has {} in all", _POSTS),
    Fact.POSTS_WITHOUT_FOLLOWERS: pl.format("has {} but {}", _POSTS, _FOLLOWERS),
    Fact.FEW_LIKES: pl.concat_str("has given " + _LIKES, " against " + _POSTS, ignore_nulls=True),
    Fact.NEW_ACCOUNT: pl.format("is {} old", format_count(pl.col("age_days"), "day")),
    Fact.NAME_KEYWORD: pl.format("its name says '{}'", "name_quote"),
    Fact.HANDLE_DIGITS: "its handle has " + format_count(pl.col("screen_name_digits"), "digit"),
    Fact.BIO_KEYWORD: pl.format("its bio says '{}'", "bio_quote"),
    Fact.DEFAULT_PICTURE: pl.lit("has the default profile picture"),
    Fact.LINKS: format_percent("link_fraction", "{} of its recent posts have a link"),
    Fact.HASHTAGS: format_percent("hashtag_fraction", "{} of its recent posts have a hashtag"),
    Fact.SAME_OPENING: format_percent(
        "opening_mode_fraction", "{} of its recent posts begin alike"
    ),
    Fact.SAME_ENDING: format_percent("ending_mode_fraction", "{} of its recent posts end alike"),
    Fact.TEXT_OVERLAP: format_percent(
        "text_overlap", "two of its recent posts typically share {} of their text"
    ),
    Fact.SAME_LENGTH: pl.lit("its recent posts have nearly the same length"),
    Fact.SAME_SECOND: format_percent(
        "second_mode_fraction", "{} of its posts fall in the same second of a minute"
    ),
    Fact.SAME_GAP: format_percent(
        "gap_mode_fraction", "{} of the pauses between its posts are equally long"
    ),
    Fact.SAME_MINUTE: format_percent(
        "minute_mode_fraction", "{} of its posts fall in the same minute of an hour"
    ),
    Fact.NO_DAILY_RHYTHM: pl.lit("its posts show no daily rhythm"),
    Fact.SHORT_GAPS: pl.format(
        "its posts are typically {} apart", _format_estimate(MEDIAN_GAP_MINUTES, "minute")
    ),
    Fact.SCHEDULER: format_percent("scheduler_fraction", "{} of its posts come from a scheduler"),
}


def describe_fact(group: str) -> pl.Expr:
    """Return the phrase of each account's Fact in the feature `group`, or null without one."""
    phrases = [
        pl.when(find_fact(group) == fact.value).then(FACT_PHRASES[fact])
        for fact in FACT_CONDITIONS.get(group, {})
    ]
    return pl.coalesce(*phrases, pl.lit(None, pl.String))
