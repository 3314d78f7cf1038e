"""The posts behind each claim about a group, and the bursts that they form."""

import numpy as np
import polars as pl

from botsift.coordination.items import HASHTAG_SEQUENCE, hash_link, remove_tracking
from botsift.core.tables import Tables

POST_COLUMNS = ("account_id", "position", "post_id", "created_at", "text")
ITEM_KEY = ("item_type", "item")


def collect_supporting_posts(rows: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Return one row per signal, item and post in `rows`, the result of `merge_clusters`.

    Each has the POST_COLUMNS and `app` of its post, and `content`: the item as text, which for a
    repost without text is null. The item of a `dna` post is its type.
    """
    shares = (
        rows.drop_nulls("item")
        .sort("window_ms")
        .unique(["signal", "item", "post"], keep="first")  # with the shortest window
    )
    events = pl.concat([shares, _expand_substrings(rows.filter(signal="dna"))], how="diagonal")
    posts = (
        # Without events, the empty frame saves a scan of the posts.
        (tables.posts if events.height else tables.posts.clear())
        .with_row_index("post")
        .cast({"post": pl.Int64})
        .filter(pl.col("post").is_in(events["post"].implode()))
        .select("post", *POST_COLUMNS, "app", "kind", "links", "hashtags", "repost_of")
        .collect(engine="streaming")
    )
    events = events.join(posts, on="post").sort("group", "signal", "created_at", "post", "item")
    return (
        events.join(_describe_items(events), on=ITEM_KEY, how="left", maintain_order="left")
        .with_columns(content=pl.when(signal="dna").then("kind").otherwise("content"))
        .drop("kind", "links", "hashtags")
    )


def summarize_bursts(posts: pl.DataFrame, accounts: pl.DataFrame) -> pl.DataFrame:
    """Return one row per burst in `posts`, the result of `collect_supporting_posts`.

    `app` is the most used one, and `app_fraction` its fraction of the burst's posts.
    """
    posts = posts.filter(signal="burst")
    app = pl.col("app").drop_nulls().mode().sort().first()
    return (
        posts.with_columns(accounts["followers_count"].gather(posts["account"]))
        .group_by("group", "burst")
        .agg(
            pl.first("item_type", "content", "repost_of"),
            start=pl.min("created_at"),
            end=pl.max("created_at"),
            account_count=pl.col("account").n_unique(),
            post_count=pl.len(),
            app=app,
            app_fraction=pl.when(app.is_not_null()).then((pl.col("app") == app).sum() / pl.len()),
            median_followers=pl.median("followers_count"),
        )
        .sort("group", "start", "burst")
    )


def _expand_substrings(substrings: pl.DataFrame) -> pl.DataFrame:
    """Return `group`, `signal`, `account` and `post` for each post within the DNA `substrings`."""
    substrings = substrings.sort("post")
    starts = substrings["post"].to_numpy()
    ends = np.maximum.accumulate(starts + substrings["length"].to_numpy())
    # Substrings overlap, so each contributes only the posts that no earlier one covers.
    starts = np.maximum(starts, np.concatenate([starts[:1], ends[:-1]]))
    return (
        substrings.select("group", "signal", "account")
        .with_columns(post=pl.int_ranges(pl.Series(starts), pl.Series(ends)))
        .explode("post", empty_as_null=False)
    )


def _describe_items(events: pl.DataFrame) -> pl.DataFrame:
    """Return the `content` of each item, taken from its first post in `events`."""
    items = events.unique(ITEM_KEY, keep="first", maintain_order=True)
    # A post can have several links, and `item` is the hash of the one that was shared.
    links = (
        items.filter(item_type="link")
        .explode("links", empty_as_null=False)
        .filter(hash_link(pl.col("links")) == pl.col("item"))
        .unique("item", keep="first")
        .select(*ITEM_KEY, content=remove_tracking(pl.col("links")))
    )
    text = pl.when(pl.col("text") != "").then("text")
    others = items.filter(pl.col("item_type") != "link").select(
        *ITEM_KEY,
        content=pl.when(item_type="hashtags").then("#" + HASHTAG_SEQUENCE).otherwise(text),
    )
    return pl.concat([links, others])
