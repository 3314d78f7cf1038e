"""How often an account's posts share a value, as rates that do not depend on the post count."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from botsift.features.table import Floats, Rows

type Keys = NDArray[np.uint64]

# A sort key holds an account index, a value and a post's rank, from its high bits to its low bits.
VALUE_BITS = 40
RANK_BITS = 5
SHINGLE_BYTES = VALUE_BITS // 8
SHINGLE_SAMPLING_STRIDE = 4  # one shingle in this many is used, selected by its hash
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


def compute_coincidence(
    accounts: Rows, values: pl.Series, account_count: int
) -> tuple[Floats, Floats]:
    """Return per account the probability that two `values` are equal, and the mode's fraction.

    `accounts` has the account index of each value. A null equals no other value. The probability
    is an unbiased estimate for any number of values, and NaN for fewer than two.
    """
    is_observed = values.is_not_null().to_numpy()
    hashes = values.drop_nulls().hash().to_numpy() >> np.uint64(64 - VALUE_BITS)
    keys = np.sort(accounts[is_observed].astype(np.uint64) << np.uint64(VALUE_BITS) | hashes)
    run_accounts, run_lengths = _count_runs(keys)
    totals = np.bincount(accounts, minlength=account_count)
    equal_pairs = np.bincount(run_accounts, run_lengths * (run_lengths - 1), account_count)
    mode_counts = np.zeros(account_count, np.int64)
    np.maximum.at(mode_counts, run_accounts, run_lengths)
    return _compute_ratios(equal_pairs, totals * (totals - 1)), _compute_ratios(mode_counts, totals)


def compute_text_overlap(
    accounts: Rows, ranks: Rows, texts: pl.Series, account_count: int
) -> Floats:
    """Return per account the expected fraction of one post's shingles that another post has.

    A shingle is SHINGLE_BYTES consecutive bytes of UTF-8, so no script needs word boundaries.
    `ranks` number each account's `texts`, and are below 2 ** RANK_BITS.
    """
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64)
    ends = lengths.cumsum()
    buffer = texts.str.join().item().encode() + bytes(8)
    windows = np.ndarray(int(lengths.sum()), "<u8", buffer, strides=(1,))
    # The product's low VALUE_BITS depend only on the shingle, and the shift drops the others.
    hashes = windows * (HASH_MULTIPLIER << np.uint64(64 - VALUE_BITS))
    offsets = np.flatnonzero(hashes < np.uint64(2**64 // SHINGLE_SAMPLING_STRIDE))
    posts = np.repeat(np.arange(len(texts)), np.diff(offsets.searchsorted(ends), prepend=0))
    is_within_text = offsets + SHINGLE_BYTES <= ends[posts]
    offsets, posts = offsets[is_within_text], posts[is_within_text]

    post_keys = accounts.astype(np.uint64) << np.uint64(VALUE_BITS + RANK_BITS)
    post_keys |= ranks.astype(np.uint64)
    shingles = hashes[offsets] >> np.uint64(64 - VALUE_BITS - RANK_BITS)
    keys = np.sort(post_keys[posts] | shingles)
    run_accounts, post_counts = _count_runs(keys[_find_run_starts(keys)] >> np.uint64(RANK_BITS))
    shared_counts = np.bincount(run_accounts, post_counts * (post_counts - 1), account_count)
    shingle_counts = np.bincount(run_accounts, post_counts, account_count)
    other_post_counts = np.bincount(accounts, minlength=account_count) - 1
    return _compute_ratios(shared_counts, shingle_counts * other_post_counts)


def _find_run_starts(sorted_keys: Keys) -> Rows:
    is_start = np.ones(len(sorted_keys), bool)
    is_start[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return np.flatnonzero(is_start)


def _count_runs(sorted_keys: Keys) -> tuple[Rows, Rows]:
    """Return the account index and the length of each run of equal `sorted_keys`."""
    starts = _find_run_starts(sorted_keys)
    run_accounts = (sorted_keys[starts] >> np.uint64(VALUE_BITS)).astype(np.int64)
    return run_accounts, np.diff(starts, append=len(sorted_keys))


def _compute_ratios(numerators: Floats | Rows, denominators: Floats | Rows) -> Floats:
    return np.asarray(numerators / np.where(denominators > 0, denominators, np.nan))
