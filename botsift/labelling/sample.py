"""Select the next batch of accounts to label, with their profiles and posts."""

from dataclasses import dataclass

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.tables import COUNT_COLUMNS, PLATFORM, Tables
from botsift.labelling.draw_cell import encode_draw_cells
from botsift.labelling.labels import Labels
from botsift.labelling.sampling import count_collected_posts, draw_sample, hash_account_ids
from botsift.labelling.votes import VOTES_SCHEMA, encode_votes, resolve_votes

MAX_SEED = 2**32 - 1
PROFILE_COLUMNS = (
    *("screen_name", "name", "bio", "location", "url", "created_at", "verified", "self_declared"),
    *COUNT_COLUMNS,
)


@dataclass(frozen=True)
class Sample:
    """The accounts to label, together with those that have a label already.

    Attributes:
        accounts: `id`, `label` ("bot", "human", "unsure" or null), `profile` (a URL),
            PROFILE_COLUMNS, `posts_collected`, `is_conflict`, `earlier_labels` and `draw`. The
            conflicts are first, and the others are in sampling order.
        posts: The posts of those accounts.
        collection_hash: Identifies the collection that they were drawn from.
    """

    accounts: pl.DataFrame
    posts: pl.LazyFrame
    collection_hash: str


@dataclass(frozen=True)
class Part:
    """Part `index` (from 1) of a batch that is split `count` ways.

    The first `overlap` new accounts are in every part, and so are double-coded.
    """

    index: int = 1
    count: int = 1
    overlap: int = 0


def build_sample(
    tables: Tables,
    size: int,
    labels: Labels | None = None,
    seed: int | None = None,
    part: Part | None = None,
) -> Sample:
    """Return the conflicts in `labels`, `size` unlabelled accounts, and the labelled accounts.

    If `labels` were made on a sample, this continues it. Otherwise `seed` (0 if None) starts one.
    """
    ids = tables.accounts["id"]
    post_counts = labels.post_counts if labels else count_collected_posts(tables)
    ranking = _draw_ranking(ids, post_counts, _resolve_seed(seed, labels), labels)
    votes = labels.votes if labels else pl.DataFrame(schema=VOTES_SCHEMA)
    batch = _select_batch(ranking, size, votes, part or Part())
    # A version 1 cell states that all lower ranks were drawn.
    has_cell = (pl.col("version") > 1) | pl.col("is_sampled")
    batch = batch.with_columns(draw=pl.when(has_cell).then(encode_draw_cells(batch, ids)))
    accounts = tables.accounts[batch["row"]].select(
        "id",
        batch["label"],
        build_profile_url().alias("profile"),
        *PROFILE_COLUMNS,
        posts_collected=post_counts[batch["row"]],
        is_conflict=batch["is_conflict"],
        earlier_labels=batch["earlier_labels"],
        draw=batch["draw"],
    )
    posts = tables.posts.filter(pl.col("account_id").is_in(accounts["id"].implode()))
    return Sample(accounts, posts, hash_account_ids(ids))


def _resolve_seed(seed: int | None, labels: Labels | None) -> int:
    if seed is not None and not 0 <= seed <= MAX_SEED:
        raise BotsiftError(f"--seed must be between 0 and {MAX_SEED}, not {seed}.")
    if labels is None or labels.drawn.is_empty():
        return seed or 0
    labels_seed: int = labels.drawn["seed"][0]
    if seed not in (None, labels_seed):
        raise BotsiftError(
            f"--seed {seed} differs from seed {labels_seed} of the labels, whose sample a further "
            "batch continues. Omit --seed."
        )
    return labels_seed


def _draw_ranking(
    ids: pl.Series, post_counts: pl.Series, seed: int, labels: Labels | None
) -> pl.DataFrame:
    """Return the order that continues the sample of `labels`, or else the current version's."""
    if labels and 1 in labels.drawn["version"]:
        ranking = draw_sample(ids, post_counts, seed, version=1)
        if ranking["row"].head(labels.drawn.height).equals(labels.drawn["row"]):
            return ranking
    return draw_sample(ids, post_counts, seed)


def _select_batch(
    ranking: pl.DataFrame, size: int, votes: pl.DataFrame, part: Part
) -> pl.DataFrame:
    """Return the rows of `ranking` with `votes`, and `part` of the first `size` unlabelled ones."""
    ranking = (
        ranking.join(resolve_votes(votes), "row", "left", maintain_order="left")
        .join(encode_votes(votes), "row", "left", maintain_order="left")
        .with_columns(pl.col("is_conflict").fill_null(False))
    )
    min_size = 0 if ranking["is_conflict"].any() else 1
    if size < min_size:
        raise BotsiftError(f"-n must be at least {min_size}, not {size}.")
    if not ranking["label"].has_nulls():
        raise BotsiftError("Every account of this collection has a label already.")
    is_new = pl.col("label").is_null() & ~pl.col("is_conflict")
    new_count = is_new.cum_sum().cast(pl.Int64)
    is_in_part = (new_count <= part.overlap) | ((new_count - part.index) % part.count == 0)
    is_selected = is_new & (new_count <= size) & is_in_part
    ranking = ranking.with_columns(is_sampled=new_count - is_new < size)
    batch = ranking.filter(is_selected | ~is_new)
    if not batch["label"].has_nulls():
        raise BotsiftError(f"--part {part.index}/{part.count} has no account. Raise -n {size}.")
    return batch.sort("is_conflict", descending=True, maintain_order=True)


def build_profile_url() -> pl.Expr:
    """Return the URL of the account on its platform, or null if no name is safe in a URL."""
    handle, account_id = pl.col("screen_name").str.strip_prefix("@"), pl.col("id")
    mastodon_address = r"^@?([\w.-]+)@([\w-]+(?:\.[\w-]+)+)$"
    rules = (  # the first match applies
        ("twitter", handle, r"^(\w{1,15})$", "https://x.com/${1}"),
        ("twitter", account_id, r"^u?(\d+)$", "https://x.com/i/user/${1}"),
        ("bluesky", account_id, r"^(did:[\w:.-]+)$", "https://bsky.app/profile/${1}"),
        ("bluesky", handle, r"^([\w-]+(?:\.[\w-]+)+)$", "https://bsky.app/profile/${1}"),
        ("mastodon", handle, mastodon_address, "https://${2}/@${1}"),
        ("mastodon", account_id, mastodon_address, "https://${2}/@${1}"),
    )
    urls = []
    for platform, name, pattern, url_template in rules:
        matches = PLATFORM.eq(platform) & name.str.contains(pattern)
        urls.append(pl.when(matches).then(name.str.replace(pattern, url_template)))
    return pl.coalesce(urls)
