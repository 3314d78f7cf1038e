"""A seeded random order of a collection, in which every prefix is a probability sample.

This is priority sampling (Duffield, Lund and Thorup). An account's key is a uniform random number
divided by its weight, and accounts are ranked by key. The inclusion probability among the first k
is min(1, weight × the key at rank k + 1), so a sample can be left unfinished, or be continued in a
further batch. The order depends on no model.

The random number is a hash of the seed and the account's id (a permanent random number). When
accounts are added or removed, the others keep theirs, so a prefix of the new order consists of the
earlier sample and a sample of the added accounts at the same rate.
"""

import hashlib

import numpy as np
import polars as pl

from botsift.core.tables import Tables

# An account with more than this multiple of the mean post count is sampled in proportion to its
# posts. Such accounts then make up at most a third of the sample.
HIGH_ACTIVITY_FACTOR = 2
# The version of the order and of the `draw` cell, which are stored formats. In version 1 the random
# numbers depend on all ids of the collection.
DRAW_VERSION = 2
DRAW_FIELDS = {
    "version": pl.Int64,
    "seed": pl.Int64,
    "rank": pl.Int64,  # from 1
    "row": pl.Int64,  # the account's index among the collection's sorted ids
    "weight": pl.Float64,
    "threshold": pl.Float64,  # the key at the next rank
}


def count_collected_posts(tables: Tables) -> pl.Series:
    """Return the number of posts in `tables` of each account, in the accounts' order."""
    counts = tables.posts.group_by(id="account_id").len().collect()
    accounts = tables.accounts.select("id").join(counts, "id", "left", maintain_order="left")
    return accounts["len"].fill_null(0)


def hash_account_ids(ids: pl.Series) -> str:
    """Return eight hex digits that identify the collection with these sorted `ids`."""
    return hashlib.sha256(ids.str.join("\n").item().encode()).hexdigest()[:8]


def hash_each_id(ids: pl.Series, seed: int) -> pl.Series:
    """Return the first 15 hex digits of the SHA-256 of "`seed`:id", for each of `ids`."""
    digests = [hashlib.sha256(f"{seed}:{id_}".encode()).hexdigest()[:15] for id_ in ids.to_list()]
    return pl.Series("account_hash", digests, pl.String)


def draw_sample(
    ids: pl.Series, post_counts: pl.Series, seed: int, version: int = DRAW_VERSION
) -> pl.DataFrame:
    """Return the DRAW_FIELDS of all `ids` by rank, weighted by their `post_counts`."""
    counts = post_counts.to_numpy()
    weights = np.maximum(1, counts / (HIGH_ACTIVITY_FACTOR * (counts.mean() or 1)))
    if version == 1:
        uniforms = np.random.default_rng([seed, int(hash_account_ids(ids), 16)]).random(len(ids))
    else:
        uniforms = hash_each_id(ids, seed).str.to_integer(base=16).to_numpy() / 16.0**15
    keys = uniforms / weights
    order = keys.argsort()
    return pl.DataFrame({"row": order}).select(
        version=pl.lit(version, pl.Int64),
        seed=pl.lit(seed, pl.Int64),
        rank=pl.int_range(1, len(ids) + 1),
        row="row",
        weight=weights[order],
        threshold=np.concatenate([keys[order[1:]], [1.0]]),
    )
