"""Feature step: an account's posting style, repetition, rhythm and character n-grams.

No feature holds an absolute date or an interval to the collection date: in published data sets
those leak the label.
"""

from collections.abc import Collection, Iterable, Iterator

import polars as pl

from botsift.features import timeline
from botsift.features.base import BUCKETS_TYPE, NUMBER_TYPE, FeatureStep, StepInputs
from botsift.features.names import join_names
from botsift.features.ngrams import hash_ngrams
from botsift.features.timeline import MIN_TIMELINE_POSTS

POST_TYPE_COLUMNS = ("repost_share", "reply_share")
STYLE_COLUMNS = (
    "post_length",
    "hashtags_per_post",
    "mentions_per_post",
    "capital_share",
    "digit_share",
)
REPETITION_COLUMNS = ("repeat_share", "opening_repeat_share", "length_spread", "kind_switch_share")
RHYTHM_COLUMNS = ("median_gap", "gap_spread", "burst_share", "hour_entropy", "same_minute_share")
NUMERIC_COLUMNS = (*POST_TYPE_COLUMNS, *STYLE_COLUMNS, *REPETITION_COLUMNS, *RHYTHM_COLUMNS)
NGRAM_COLUMNS = ("name_ngrams", "bio_ngrams", "post_ngrams")
MAX_NGRAM_POSTS = 20
OPENING_LENGTH = 12  # characters
BURST_SECONDS = 60


def compute_activity_features(
    accounts: pl.DataFrame,
    timelines: Iterable[pl.DataFrame],
    columns: Collection[str] = (*NUMERIC_COLUMNS, *NGRAM_COLUMNS),
) -> Iterator[pl.DataFrame]:
    """Yield `id` and `columns` for the `accounts`, in batches: n-grams take 10 kB per account.

    `timelines` have the original text, and are sorted by account like `accounts`.
    """
    texts = {"name_ngrams": join_names("\n"), "bio_ngrams": _strip_url_paths(pl.col("bio"))}
    pending = accounts.select("id", **{name: texts[name] for name in texts if name in columns})
    for posts in timelines:
        statistics = _compute_post_statistics(posts, columns)
        if timeline_columns := [name for name in timeline.COLUMNS if name in columns]:
            timeline_features = timeline.compute_timeline_features(posts)
            statistics = statistics.hstack(timeline_features.select(timeline_columns))
        last_id = statistics["id"][-1] if statistics.height else ""
        account_count = int((pending["id"] <= last_id).sum())
        yield _join_statistics(pending[:account_count], statistics)
        pending = pending[account_count:]
    yield _join_statistics(pending, statistics)


def _join_statistics(profile_texts: pl.DataFrame, statistics: pl.DataFrame) -> pl.DataFrame:
    ngrams = profile_texts.with_columns(map(hash_ngrams, profile_texts.drop("id")))
    return ngrams.join(statistics, on="id", how="left", maintain_order="left")


def _strip_url_paths(text: pl.Expr) -> pl.Expr:
    """Shortened links differ in every post, so only their host is kept."""
    return text.str.replace_all(r"https?://([^/\s]*)\S*", "//${1}")


def _measure_posts(posts: pl.DataFrame) -> pl.LazyFrame:
    text, created_at, post_type = pl.col("text"), pl.col("created_at"), pl.col("kind")
    is_same_account = pl.col("account_id") == pl.col("account_id").shift()
    template = text.str.replace_all(r"@\w+|[0-9]+", "")
    gap_seconds = (created_at.shift() - created_at).dt.total_seconds().abs()
    return (
        posts.lazy()
        .with_columns(_strip_url_paths(text))
        .with_columns(
            length=text.str.len_chars(),
            hashtag_count=text.str.count_matches(r"#\w"),
            mention_count=text.str.count_matches(r"@\w"),
            capital_count=text.str.count_matches("[A-Z]"),
            digit_count=text.str.count_matches("[0-9]"),
            template=template,
            opening=template.str.head(OPENING_LENGTH),
            is_repost=post_type == "repost",
            is_reply=post_type == "reply",
            is_type_switch=pl.when(is_same_account).then(post_type != post_type.shift()),
            log_gap=pl.when(is_same_account).then(gap_seconds.log1p()),
            hour=created_at.dt.hour(),
            minute=created_at.dt.minute(),
        )
    )


def _compute_repeat_rate(column: str) -> pl.Expr:
    return 1 - pl.col(column).n_unique() / pl.len()


def _compute_post_statistics(posts: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    character_count, log_gap = pl.col("length").sum().clip(1), pl.col("log_gap")
    newest_texts = pl.col("text").head(MAX_NGRAM_POSTS).str.join("\n")
    statistics = (
        _measure_posts(posts)
        .group_by(id="account_id", maintain_order=True)
        .agg(
            repost_share=pl.col("is_repost").mean(),
            reply_share=pl.col("is_reply").mean(),
            post_length=pl.col("length").mean(),
            hashtags_per_post=pl.col("hashtag_count").mean(),
            mentions_per_post=pl.col("mention_count").mean(),
            capital_share=pl.col("capital_count").sum() / character_count,
            digit_share=pl.col("digit_count").sum() / character_count,
            repeat_share=_compute_repeat_rate("template"),
            opening_repeat_share=_compute_repeat_rate("opening"),
            same_minute_share=_compute_repeat_rate("minute"),
            length_spread=pl.col("length").std(),
            kind_switch_share=pl.col("is_type_switch").mean(),
            median_gap=log_gap.median(),
            gap_spread=log_gap.std(),
            burst_share=(log_gap < pl.lit(BURST_SECONDS).log1p()).mean(),
            hour_entropy=pl.col("hour").drop_nulls().unique_counts().entropy(),
            post_ngrams=newest_texts.str.strip_chars().replace("", None),
            has_enough_posts=pl.len() >= MIN_TIMELINE_POSTS,
            has_enough_dates=pl.col("created_at").count() >= MIN_TIMELINE_POSTS,
        )
        .with_columns(
            pl.when("has_enough_posts").then(pl.col(REPETITION_COLUMNS)),
            pl.when("has_enough_dates").then(pl.col(RHYTHM_COLUMNS)),
        )
        .with_columns(pl.col(NUMERIC_COLUMNS).cast(NUMBER_TYPE))
        .select("id", *(name for name in (*NUMERIC_COLUMNS, "post_ngrams") if name in columns))
        .collect()
    )
    if "post_ngrams" in columns:
        return statistics.with_columns(hash_ngrams(statistics["post_ngrams"]))
    return statistics


def _compute_step(inputs: StepInputs) -> Iterator[pl.DataFrame]:
    timelines = inputs.iter_timelines("Activity", *timeline.POST_FIELDS)
    return compute_activity_features(inputs.tables.accounts, timelines, inputs.columns)


STEP = FeatureStep(
    "activity",
    dict.fromkeys((*NUMERIC_COLUMNS, *timeline.COLUMNS), NUMBER_TYPE)
    | dict.fromkeys(NGRAM_COLUMNS, BUCKETS_TYPE),
    _compute_step,
)
