"""Platform-neutral features of a timeline: its timing, templates, style and posting app.

Each model input is a mean, a spread or a rate over pairs of posts, so it does not grow with the
number of posts collected. None depends on an absolute date or on the time zone.
"""

import math

import numpy as np
import polars as pl

from botsift.features.apps import build_app_flags
from botsift.features.base import NUMBER_TYPE
from botsift.features.coincidence import compute_coincidence, compute_text_overlap

# Fewer posts may be unrelated search hits, which show no repetition or rhythm.
MIN_TIMELINE_POSTS = 4
MAX_TEXT_POSTS = 20  # the newest posts, reposts excluded, whose text is read
MAX_TEXT_LENGTH = 1000  # characters
MAX_OVERLAP_LENGTH = 160  # characters
AFFIX_LENGTH = 8  # characters of an opening or an ending
SKELETON_LENGTH = 12  # punctuation marks
MINUTE, HOUR, DAY = 60, 3600, 86_400  # seconds
# Times that an export cut to the hour or the day are multiples of this in every time zone.
COARSE_PRECISION = 15 * MINUTE
MIN_SCHEDULE_GAPS = 8
MIN_REPEATED_GAP = 5 * MINUTE  # shorter gaps often round to the same minute by chance
MIN_ACTIVE_HOURS = 8

CLOCK_COLUMNS = ("second_coincidence", "minute_coincidence", "gap_coincidence")
# These assume consecutive posts, which search hits are not.
GAP_COLUMNS = ("median_log_gap", "long_log_gap", "session_gap_spread", "hour_concentration")
TEMPLATE_COLUMNS = (
    "opening_coincidence",
    "ending_coincidence",
    "skeleton_coincidence",
    "text_overlap",
)
VARIETY_COLUMNS = ("log_length_spread", "punctuation_spread", "last_character_coincidence")
STYLE_COLUMNS = (
    "link_fraction",
    "hashtag_fraction",
    "mention_fraction",
    "question_fraction",
    "multiline_fraction",
)
APP_COLUMNS = tuple(build_app_flags())
MODEL_COLUMNS = (
    *CLOCK_COLUMNS,
    *GAP_COLUMNS,
    *TEMPLATE_COLUMNS,
    *VARIETY_COLUMNS,
    *STYLE_COLUMNS,
    *APP_COLUMNS,
)
# What reasons quote. No model reads these, since they depend on the post count.
MODE_COLUMNS = tuple(
    f"{name}_mode_fraction" for name in ("second", "minute", "gap", "opening", "ending")
)
COLUMNS = (*MODEL_COLUMNS, *MODE_COLUMNS)
POST_FIELDS = ("text", "created_at", "kind", "links", "hashtags", "app")


def compute_timeline_features(posts: pl.DataFrame) -> pl.DataFrame:
    """Return `id` and COLUMNS for each account in `posts`, which are sorted like POSTS_SCHEMA."""
    posts = posts.with_columns(account=pl.col("account_id").rle_id().cast(pl.Int64))
    table = (
        posts.select("account", id="account_id", **build_app_flags())
        .group_by("account", maintain_order=True)
        .agg(pl.col("id").first(), pl.col(APP_COLUMNS).mean())
    )
    for part in (
        _compute_timing_features(posts, table.height),
        _compute_text_features(posts, table.height),
    ):
        table = table.join(part, on="account", how="left", maintain_order="left")
    return table.select("id", pl.col(COLUMNS).cast(NUMBER_TYPE).fill_nan(None))


def _select_timed_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """Return `account`, `time`, `gap` and `has_seconds` for the timelines with usable times.

    A timeline whose times all fall on COARSE_PRECISION was truncated by the export, unless its
    gaps are all equal and under a day: truncating a person's times does not give that.
    """
    time, gap = pl.col("time"), pl.col("gap")
    is_same_account = pl.col("account") == pl.col("account").shift()
    timed = (
        posts.select("account", time=pl.col("created_at").dt.epoch("s"))
        .drop_nulls()
        .with_columns(gap=pl.when(is_same_account).then((time.shift() - time).abs()))
    )
    is_schedule = (gap.count() >= MIN_SCHEDULE_GAPS) & (gap.min() == gap.max()) & (gap.max() < DAY)
    precisions = (
        timed.group_by("account")
        .agg(
            has_seconds=(time % MINUTE).max() > 0,
            has_minutes=((time % COARSE_PRECISION).max() > 0) | is_schedule,
            has_gaps=(pl.len() >= MIN_TIMELINE_POSTS) & (gap.max() > 0),
        )
        .filter("has_minutes", "has_gaps")
        .select("account", "has_seconds")
    )
    return timed.join(precisions, on="account", maintain_order="left")


def _compute_timing_features(posts: pl.DataFrame, account_count: int) -> pl.DataFrame:
    timed = _select_timed_posts(posts)
    time, gap = pl.col("time"), pl.col("gap")
    # A thread or a batch is published at one instant, so only its first post counts.
    separate_posts = timed.filter((gap >= MINUTE).fill_null(True))
    long_gaps = timed.filter(gap >= MIN_REPEATED_GAP)
    coincidences = _compute_coincidences(
        account_count,
        second=separate_posts.filter("has_seconds").select("account", time % MINUTE),
        minute=separate_posts.select("account", time // MINUTE % 60),
        gap=long_gaps.select("account", (gap + MINUTE // 2) // MINUTE),
    )
    # The squared mean resultant length of the times of day, without its small-sample bias. Each
    # active hour counts once, so that one busy session is no daily rhythm.
    starts_hour = (time // HOUR != time.shift() // HOUR) | gap.is_null()
    angle = pl.when(starts_hour).then(time % DAY * (2 * math.pi / DAY))
    hour_count = pl.col("cosine").count().cast(pl.Float64)
    resultant = pl.col("cosine").sum() ** 2 + pl.col("sine").sum() ** 2
    statistics = (
        timed.select(
            "account",
            log_gap=gap.clip(MINUTE).log(),
            session_log_gap=pl.when(gap < HOUR, "has_seconds").then(gap.log1p()),
            cosine=angle.cos(),
            sine=angle.sin(),
        )
        .group_by("account")
        .agg(
            median_log_gap=pl.col("log_gap").median(),
            long_log_gap=pl.col("log_gap").quantile(0.9, "linear"),
            session_gap_spread=pl.col("session_log_gap").std(),
            hour_concentration=pl.when(hour_count >= MIN_ACTIVE_HOURS).then(
                (resultant - hour_count) / (hour_count * (hour_count - 1))
            ),
        )
    )
    return coincidences.join(statistics, on="account", how="left")


def _select_texts(posts: pl.DataFrame) -> pl.DataFrame:
    """Return each account's newest MAX_TEXT_POSTS posts of its own, with their `rank`."""
    row, account = pl.int_range(pl.len()), pl.col("account")
    first_row = pl.when(account.ne_missing(account.shift())).then(row).forward_fill()
    has_content = (pl.col("text") != "") | (pl.col("links").list.len() > 0)
    return (
        posts.select("account", "text", "kind", "links", "hashtags")
        .filter(pl.col("kind") != "repost", has_content)
        .with_columns(rank=row - first_row)
        .filter(pl.col("rank") < MAX_TEXT_POSTS)
    )


def _compute_text_features(posts: pl.DataFrame, account_count: int) -> pl.DataFrame:
    text, template, skeleton = pl.col("text"), pl.col("template"), pl.col("skeleton")
    # Search hits share their query's hashtags and mentions, so those are no part of a template.
    without_entities = text.str.head(MAX_TEXT_LENGTH).str.replace_all(r"https?://\S+|[@#]\w+", "")
    measured = (
        _select_texts(posts)
        .with_columns(template=without_entities.str.strip_chars().str.replace_all("[0-9]+", "0"))
        .with_columns(
            skeleton=template.str.replace_all(r"[\w\s]+", ""),
            link_fraction=pl.col("links").list.len() > 0,
            hashtag_fraction=pl.col("hashtags").list.len() > 0,
            mention_fraction=text.str.contains(r"@\w"),
            multiline_fraction=template.str.contains("\n", literal=True),
        )
        .with_columns(question_fraction=skeleton.str.contains("[?？؟]"))
    )
    statistics = (
        measured.with_columns(
            log_length_spread=template.str.len_bytes().log1p(),
            punctuation_spread=skeleton.str.len_chars().log1p(),
        )
        .group_by("account")
        .agg(
            pl.col(STYLE_COLUMNS).mean(),
            pl.col("log_length_spread", "punctuation_spread").std(),
            has_timeline=pl.len() >= MIN_TIMELINE_POSTS,
        )
        .with_columns(pl.when("has_timeline").then(pl.col("^.*_spread$")))
    )
    timelines = measured.join(
        statistics.filter("has_timeline"), on="account", how="semi", maintain_order="left"
    )
    words = template.replace("", None)
    coincidences = _compute_coincidences(
        account_count,
        opening=timelines.select("account", words.str.head(AFFIX_LENGTH)),
        ending=timelines.select("account", words.str.tail(AFFIX_LENGTH)),
        skeleton=timelines.select("account", skeleton.str.head(SKELETON_LENGTH).replace("", None)),
        last_character=timelines.select("account", text.str.tail(1).str.replace(r"\w", "a")),
    )
    overlap = compute_text_overlap(
        timelines["account"].to_numpy(),
        timelines["rank"].to_numpy(),
        timelines["template"].str.head(MAX_OVERLAP_LENGTH),
        account_count,
    )
    return coincidences.with_columns(text_overlap=overlap).join(
        statistics, on="account", how="left"
    )


def _compute_coincidences(account_count: int, **value_tables: pl.DataFrame) -> pl.DataFrame:
    """Return `account`, and the coincidence and mode fraction of each (account, value) table.

    An account with fewer values than a timeline of MIN_TIMELINE_POSTS has gaps gets NaN.
    """
    columns = {}
    for name, table in value_tables.items():
        accounts = table["account"].to_numpy()
        is_short = np.bincount(accounts, minlength=account_count) < MIN_TIMELINE_POSTS - 1
        rates = compute_coincidence(accounts, table.to_series(1), account_count)
        for suffix, values in zip(("coincidence", "mode_fraction"), rates, strict=True):
            columns[f"{name}_{suffix}"] = np.where(is_short, np.nan, values)
    return pl.DataFrame({"account": np.arange(account_count), **columns})
