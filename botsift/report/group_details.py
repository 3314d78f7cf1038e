"""The tables that the scoring report's list of groups is rendered from."""

import polars as pl

from botsift.report.excerpts import truncate_text
from botsift.report.groups import Groups
from botsift.report.timeline import TimeAxis

# Limits on the size of the page. The largest groups have priority.
MAX_DETAILED_GROUPS = 1000  # with shared items and a timeline
MAX_CLAIM_POSTS = 60_000
MAX_ITEMS_PER_CLAIM = 5
MAX_CLAIM_TEXT_BYTES = 8_000_000  # beyond this, long texts are truncated
MAX_BURSTS = 1000
CLAIM_KEYS = ("group", "signal")
POST_KEYS = ("account_id", "position")
IS_DETAILED = pl.col("group") <= MAX_DETAILED_GROUPS
TIME_RANGE = (
    pl.min("created_at").dt.to_string("%F %T").alias("first_time"),
    pl.max("created_at").dt.to_string("%F %T").alias("last_time"),
)
POST_COUNT = pl.struct(POST_KEYS).n_unique().alias("post_count")


def build_group_tables(
    groups: Groups, posts: pl.LazyFrame, axis: TimeAxis | None
) -> dict[str, pl.DataFrame]:
    """Return the tables that templates/groups.js reads, by the id of their script element.

    A claim is one signal of one group. `posts` is the posts table with each author's `group`.
    """
    claims = _list_claims(groups)
    embedded_claims = claims.filter("is_embedded").select(CLAIM_KEYS)
    claim_posts = groups.posts.join(embedded_claims, CLAIM_KEYS, "semi", maintain_order="left")
    tables = {
        "groups-json": _summarize_groups(groups, posts),
        "claims-json": claims,
        "items-json": _list_shared_items(groups.posts.filter(IS_DETAILED)),
        "bursts-json": _list_bursts(groups.bursts),
        **_encode_claim_posts(claim_posts),
    }
    if axis:
        tables["group-bins-json"] = _count_posts_by_bin(groups, posts, axis)
    return tables


def _summarize_groups(groups: Groups, posts: pl.LazyFrame) -> pl.DataFrame:
    """Return each group's number of posts, and the number and dates of those behind its claims."""
    volumes = posts.drop_nulls("group").group_by("group").len("post_count").collect()
    evidence = groups.posts.group_by("group").agg(POST_COUNT.alias("claim_post_count"), *TIME_RANGE)
    return (
        groups.accounts.group_by("group")
        .len("account_count")
        .join(volumes, "group", "left")
        .join(evidence, "group", "left")
        .with_columns(pl.col("post_count", "claim_post_count").fill_null(0))
        .sort("group")
    )


def _list_claims(groups: Groups) -> pl.DataFrame:
    """Return `groups.evidence` with counts. The page has all of a claim's posts, or none."""
    counts = groups.posts.group_by(CLAIM_KEYS).agg(
        POST_COUNT, row_count=pl.len(), item_count=pl.col("item").n_unique()
    )
    row_count = pl.col("row_count")
    can_fit = row_count <= MAX_CLAIM_POSTS
    return (
        groups.evidence.select(*CLAIM_KEYS, "sentence", "examples")
        .join(counts, CLAIM_KEYS, "left", maintain_order="left")
        .with_columns(pl.col("post_count", "row_count", "item_count").fill_null(0))
        .with_columns(
            examples=pl.when(IS_DETAILED).then("examples"),
            is_embedded=can_fit & ((row_count * can_fit).cum_sum() <= MAX_CLAIM_POSTS),
        )
        .drop("row_count")
    )


def _list_shared_items(claim_posts: pl.DataFrame) -> pl.DataFrame:
    """Return the items that most members shared, for each claim."""
    return (
        claim_posts.group_by(*CLAIM_KEYS, "item")
        .agg(pl.n_unique("account_id").alias("account_count"), pl.min("text"), *TIME_RANGE)
        .sort("account_count", "first_time", "item", descending=[True, False, False])
        .group_by(CLAIM_KEYS, maintain_order=True)
        .head(MAX_ITEMS_PER_CLAIM)
        .with_columns(truncate_text(pl.col("item", "text")))
    )


def _list_bursts(bursts: pl.DataFrame) -> pl.DataFrame:
    return (
        bursts.sort("account_count", descending=True, maintain_order=True)
        .head(MAX_BURSTS)
        .select(
            *("group", "account_count"),
            start_seconds=pl.col("start").dt.epoch("s"),
        )
    )


def _encode_claim_posts(claim_posts: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Return `claim_posts` with `item` and `text` as indices into a table of distinct strings."""
    strings = pl.concat([claim_posts["item"], claim_posts["text"]]).drop_nulls().unique().sort()
    indices = pl.int_range(len(strings), eager=True)
    encoded = claim_posts.select(
        *(*CLAIM_KEYS, "account_id", "post_id"),
        pl.col("created_at").dt.to_string("%FT%T%.fZ"),
        pl.col("item", "text").replace_strict(strings, indices, default=None),
        # A post with several shared items has a row for each.
        is_first_row=pl.struct(*CLAIM_KEYS, *POST_KEYS).is_first_distinct(),
    )
    texts = strings.to_frame("text")
    if strings.str.len_bytes().cast(pl.Int64).sum() > MAX_CLAIM_TEXT_BYTES:
        texts = texts.select(truncate_text(pl.col("text")))
    return {"claim-posts-json": encoded, "claim-strings-json": texts}


def _count_posts_by_bin(groups: Groups, posts: pl.LazyFrame, axis: TimeAxis) -> pl.DataFrame:
    """Return by `group` and `bin` the members' `post_count`, and its part `claim_post_count`."""
    claim_posts = groups.posts.lazy().filter(IS_DETAILED).unique(POST_KEYS)
    claim_counts = axis.count_posts(claim_posts, "group").rename({"post_count": "claim_post_count"})
    return (
        axis.count_posts(posts.filter(IS_DETAILED), "group")
        .join(claim_counts, ["group", "bin"], "left", maintain_order="left")
        .with_columns(pl.col("claim_post_count").fill_null(0))
    )
