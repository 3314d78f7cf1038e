"""Common substrings of many DNA strings, from one suffix array over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydivsufsort import divsufsort, kasai

type Integers = NDArray[np.int64]


@dataclass(frozen=True)
class SuffixArray:
    """The suffixes of several strings, in sorted order."""

    letters: NDArray[np.uint8]  # the strings, each followed by a separator
    start: Integers  # each suffix's offset in `letters`
    string_index: Integers  # the string that it is a suffix of
    common_prefix_length: Integers  # with the next suffix, not crossing a separator

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        """Return the suffix array of the ASCII `strings`."""
        joined = "".join(f"{string}$" for string in strings)
        letters = np.frombuffer(joined.encode(), np.uint8).copy()
        lengths = np.array([len(string) + 1 for string in strings])
        order = divsufsort(letters)
        start = order.astype(np.int64)
        string_index = np.repeat(np.arange(len(strings)), lengths)[start]
        suffix_lengths = lengths.cumsum()[string_index] - 1 - start
        return cls(letters, start, string_index, np.minimum(kasai(letters, order), suffix_lengths))


def compute_longest_common_substrings(
    queries: Sequence[str], references: Sequence[str]
) -> Integers:
    """Return for each of the `queries` the length of its longest substring in any `references`."""
    suffixes = SuffixArray.from_strings([*queries, *references])
    is_reference = suffixes.string_index >= len(queries)
    prefix_lengths = suffixes.common_prefix_length[:-1]
    with_previous = _match_previous_reference(prefix_lengths, is_reference)
    with_next = _match_previous_reference(prefix_lengths[::-1], is_reference[::-1])[::-1]
    longest = np.zeros(len(queries) + len(references), np.int64)
    np.maximum.at(longest, suffixes.string_index, np.maximum(with_previous, with_next))
    return longest[: len(queries)]


def _match_previous_reference(
    prefix_lengths: Integers, is_reference: NDArray[np.bool_]
) -> Integers:
    """Return each suffix's common prefix length with the nearest reference suffix before it."""
    # That is a running minimum. Subtracting an offset that grows at each reference restarts it.
    offsets = np.pad(is_reference[:-1].cumsum(), (1, 0)) * (prefix_lengths.max(initial=0) + 1)
    return np.asarray(np.minimum.accumulate(np.pad(prefix_lengths, (1, 0)) - offsets) + offsets)
