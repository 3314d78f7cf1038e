"""Vectorised operations on index arrays, used by all signals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Booleans = NDArray[np.bool_]
type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

LOW_32_BITS = 0xFFFFFFFF
EPSILON = 1e-12


def pack_keys(major: Integers, minor: NDArray[np.integer]) -> Integers:
    """Return one key per pair of 32-bit values, which sorts by `major` and then by `minor`."""
    return major << 32 | minor


def unpack_keys(keys: Integers) -> tuple[Integers, Integers]:
    """Return the major and minor values that `pack_keys` combined into `keys`."""
    return keys >> 32, keys & LOW_32_BITS


def expand_ranges(starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """Return the range index and the value of each integer in the ranges [`starts`, `ends`)."""
    sizes = ends - starts
    range_index = np.repeat(np.arange(len(sizes)), sizes)
    return range_index, np.arange(len(range_index)) + (ends - sizes.cumsum())[range_index]


def mark_run_starts(values: NDArray[Any]) -> Booleans:
    """Return a mask of the first element of each run of equal `values`."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start


def find_runs(values: NDArray[Any]) -> tuple[Integers, Integers]:
    """Return the start index and the length of each run of equal `values`."""
    starts = np.flatnonzero(mark_run_starts(values))
    return starts, np.diff(starts, append=len(values))


def sort_unique(values: Integers) -> Integers:
    """Return `np.unique(values)` by sorting, which is many times faster than its hash table."""
    values = np.sort(values)
    return values[mark_run_starts(values)]


def sort_indices(keys: Integers, mask: Booleans | slice = slice(None)) -> Integers:
    """Return the indices that `mask` selects, stably sorted by the 32-bit `keys`.

    Sorting packed keys is faster than a stable argsort.
    """
    return np.sort(pack_keys(keys, np.arange(len(keys)))[mask]) & LOW_32_BITS


def compute_binomial_score(
    successes: Integers | int, trials: Integers | int, probability: float
) -> Floats:
    """Return the binomial log-likelihood ratio, or 0 if `successes` do not exceed expectation.

    By the Chernoff bound, it is at most the negative logarithm of the one-sided p-value.
    """
    probability = min(probability, 1 - EPSILON)
    fraction = np.clip(successes / np.maximum(trials, 1), probability, 1 - EPSILON)
    divergence = fraction * np.log(fraction / probability)
    divergence += (1 - fraction) * np.log((1 - fraction) / (1 - probability))
    return np.asarray(trials * divergence)


def find_components(sources: Integers, targets: Integers, node_count: int) -> Integers:
    """Return the lowest node in each node's connected component, for undirected edges.

    `scipy.sparse.csgraph` is no faster up to a million edges, and importing it would add a fifth
    to the time that scoring a small export takes.
    """
    root = np.arange(node_count)
    while (joins_components := root[sources] != root[targets]).any():
        sources, targets = root[sources[joins_components]], root[targets[joins_components]]
        np.minimum.at(root, np.maximum(sources, targets), np.minimum(sources, targets))
        while (root != (grandparent := root[root])).any():
            root = grandparent
    return root
