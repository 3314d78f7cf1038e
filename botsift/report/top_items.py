"""What was posted most, and how much of it came from groups and from bots."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from botsift.report.excerpts import truncate_text
from botsift.report.findings import format_count

MAX_ITEMS = 10  # per list
MIN_COPIED_LENGTH = 20  # characters; unrelated accounts write the same shorter texts
NON_WORDS = r"https?://\S+|@\w+|[\s\p{Cf}]+"
REPOSTED_HANDLE = r"^RT @([\w.@-]*\w)"
REPOSTED_DID = r"^at://(did:[^/]+)/"
DOMAIN = r"^(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#@]*@)?(?:www\.)?([^/?#:\s]+\.[^/?#:\s]+)"
WRAPPER_DOMAIN = "t.co"  # it wraps every link and image on Twitter, so it names no site
IS_REPOST = pl.col("kind") == "repost"
AUTHOR_COLUMNS = ("account_id", "group", "category")


@dataclass(frozen=True)
class TopItems:
    """One ranking of items.

    Each of `rows` has the `item`, its `account_count` and `post_count`, and of those posts the
    `group_post_count`, `bot_post_count`, `unsure_post_count` and `labelled_bot_post_count`.
    `note` says what the ranking omits, if anything.
    """

    name: str
    title: str
    rows: list[dict[str, Any]]
    note: str = ""


def rank_top_items(posts: pl.LazyFrame, accounts: pl.DataFrame) -> list[TopItems]:
    """Return the rankings that are not empty.

    Args:
        posts: The posts table, with each author's `group` and `category`.
        accounts: The accounts table.
    """
    reposts = posts.filter(IS_REPOST)
    hashtags = pl.col("hashtags").list.eval(pl.element().str.to_lowercase())
    repost_uses, text_uses = _select_reposts(reposts), _select_texts(posts)
    rankings = [
        TopItems("reposts", "Most reposted posts", _rank_items(repost_uses, by_accounts=True)),
        TopItems("texts", "Most copied texts", _rank_items(text_uses, by_accounts=True)),
        TopItems("hashtags", "Hashtags", _rank_items(_select_list_items(posts, hashtags, "#"))),
        _rank_domains(posts),
        _rank_reposted_accounts(_select_reposted_accounts(reposts, posts, accounts)),
    ]
    return [ranking for ranking in rankings if ranking.rows]


def _rank_domains(posts: pl.LazyFrame) -> TopItems:
    domains = pl.col("links").list.eval(pl.element().str.to_lowercase().str.extract(DOMAIN))
    uses, is_wrapped = _select_list_items(posts, domains), pl.col("key") == WRAPPER_DOMAIN
    wrapped_count = uses.select(is_wrapped.sum()).collect(engine="streaming").item()
    note = f"Not counted: {format_count(wrapped_count, 'post')} with an unexpanded t.co link."
    rows = _rank_items(uses.filter(~is_wrapped))
    return TopItems("domains", "Linked domains", rows, note if wrapped_count else "")


def _rank_reposted_accounts(uses: pl.LazyFrame) -> TopItems:
    counts = uses.select(pl.count("key"), pl.len()).collect(engine="streaming")
    known_count, total = counts.row(0)
    note = f"The original author is known for {known_count:,} of {total:,} reposts."
    rows = _rank_items(uses)
    return TopItems(
        "amplified", "Most reposted accounts", rows, note if known_count < total else ""
    )


def _select_reposts(reposts: pl.LazyFrame) -> pl.LazyFrame:
    text = pl.col("text").replace("", None)
    # An export without post ids still repeats the original's text in each repost.
    return reposts.select(
        *AUTHOR_COLUMNS,
        key=pl.coalesce("repost_of", text),
        item=pl.coalesce(text, "post " + pl.col("repost_of")),
    )


def _select_texts(posts: pl.LazyFrame) -> pl.LazyFrame:
    """Return the accounts' own texts, keyed without links, mentions, letter case and spacing."""
    words = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.replace_all(NON_WORDS, "")
    return (
        posts.filter(~IS_REPOST)
        .select(*AUTHOR_COLUMNS, key=words, item="text")
        .filter(pl.col("key").str.len_chars() >= MIN_COPIED_LENGTH)
    )


def _select_list_items(posts: pl.LazyFrame, items: pl.Expr, prefix: str = "") -> pl.LazyFrame:
    """Return one row for each distinct value in a post's list `items`."""
    return (
        posts.select(*AUTHOR_COLUMNS, key=items.list.unique())
        .explode("key", empty_as_null=False)
        .with_columns(item=prefix + pl.col("key"))
    )


def _select_reposted_accounts(
    reposts: pl.LazyFrame, posts: pl.LazyFrame, accounts: pl.DataFrame
) -> pl.LazyFrame:
    """Return `reposts` keyed by the original author, if it is named in them or is in `posts`."""
    handle = "@" + pl.col("screen_name").str.strip_prefix("@")
    names = accounts.lazy().select(author_id="id", author_name=handle)
    originals = (
        posts.filter(~IS_REPOST)
        .drop_nulls("post_id")
        .group_by(repost_of="post_id")
        .agg(author_id=pl.min("account_id"))
    )
    author_id = pl.coalesce("author_id", pl.col("repost_of").str.extract(REPOSTED_DID))
    name = pl.coalesce(
        "author_name", "@" + pl.col("text").str.extract(REPOSTED_HANDLE), "author_id"
    )
    return (
        reposts.join(originals, on="repost_of", how="left")
        .with_columns(author_id=author_id)
        .join(names, on="author_id", how="left")
        .select(*AUTHOR_COLUMNS, key=name.str.to_lowercase(), item=name)
    )


def _rank_items(uses: pl.LazyFrame, *, by_accounts: bool = False) -> list[dict[str, Any]]:
    """Return the rows of TopItems for the most frequent values of `key` in `uses`.

    `by_accounts` ranks by distinct accounts, so that one account cannot lead by repeating itself.
    Only the hashes of the keys are counted, so that the texts of all posts are never in memory.
    """
    order = ["account_count", "post_count"] if by_accounts else ["post_count", "account_count"]
    uses = uses.drop_nulls("key").with_columns(pl.col("key").hash())
    top_keys = (
        uses.group_by("key")
        .agg(post_count=pl.len(), account_count=pl.col("account_id").hash().n_unique())
        .filter(pl.col(order[0]) > 1)
        .top_k(MAX_ITEMS, by=[*order, "key"])
        .collect(engine="streaming")
    )
    if top_keys.is_empty():
        return []
    return (
        uses.filter(pl.col("key").is_in(top_keys["key"].implode()))
        .group_by("key")
        .agg(
            item=pl.min("item"),
            group_post_count=pl.count("group"),
            bot_post_count=(pl.col("category") == "bot").sum(),
            unsure_post_count=(pl.col("category") == "unsure").sum(),
            labelled_bot_post_count=(pl.col("category") == "labelled-bot").sum(),
        )
        .collect(engine="streaming")
        .join(top_keys, on="key")
        .sort(*order, "item", descending=[True, True, False])
        .with_columns(item=truncate_text(pl.col("item")))
        .drop("key")
        .to_dicts()
    )
