"""Near-duplicate texts: MinHash proposes candidate pairs, and their word overlap decides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from botsift.coordination.arrays import (
    Booleans,
    Integers,
    expand_ranges,
    find_components,
    find_runs,
    mark_run_starts,
    pack_keys,
    sort_unique,
    unpack_keys,
)

# Links, mentions, numbers, punctuation and emojis.
IGNORED_PATTERN = r"https?://\S+|@\w+|[^\p{L}\p{M} ]+"
# Zero-width and other format characters, variation selectors, and the strokes of styled letters.
INVISIBLE_PATTERN = r"[\p{Cf}\p{Default_Ignorable_Code_Point}\x{0332}-\x{0338}]"
# The blocks with combining marks and with letters that NFKC changes, which is slow on other texts.
STYLED_PATTERN = (
    r"[\p{M}\x{02B0}-\x{02FF}\x{1D00}-\x{1DBF}\x{2070}-\x{218F}\x{2460}-\x{24FF}"
    r"\x{FB00}-\x{FFEF}\x{1D400}-\x{1D7FF}\x{1F100}-\x{1F1AA}]"
)
UNSPACED_PATTERN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
UNSPACED_CHARACTER_BYTES = 3
MIN_WORD_BYTES = 3
MIN_TEXT_BYTES = 20  # over all words, since unrelated accounts post identical short greetings
MIN_OVERLAP = 0.75  # the fraction of the longer text's words that the other text must contain
HASH_COUNT = 16
HASH_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=HASH_COUNT).astype(np.uint32) | 1
BAND_WIDTH, BAND_STRIDE = 4, 2  # in hashes; four 16-bit hashes form one 64-bit sort key
MIN_EQUAL_HASHES = 7  # for a pair to be a candidate
PAIR_BATCH_SIZE = 100_000


class TextSketches(NamedTuple):
    """Hashes of a batch of texts. All arrays but `is_informative` omit texts that are too short."""

    is_informative: Booleans
    word_hashes: NDArray[np.uint32]  # the distinct words of each text, concatenated
    word_counts: Integers
    minhashes: NDArray[np.uint16]  # [text, HASH_COUNT]
    bloom_filters: NDArray[np.uint64]  # each word sets one bit


def sketch_texts(texts: pl.Series) -> TextSketches:
    """Return the sketches of `texts`, ignoring letter case, styling and IGNORED_PATTERN."""
    texts, repeated_bytes = _normalize_texts(texts)
    token_lists = texts.str.split(" ")
    text_index = np.repeat(np.arange(len(texts)), token_lists.list.len().to_numpy())
    tokens = token_lists.explode(empty_as_null=False)
    byte_counts = tokens.str.len_bytes().to_numpy()
    is_word = byte_counts >= MIN_WORD_BYTES
    text_bytes = np.bincount(text_index, byte_counts * is_word, len(texts)) - repeated_bytes
    is_informative = text_bytes >= MIN_TEXT_BYTES

    keys = pack_keys(text_index, tokens.hash().to_numpy().astype(np.uint32))
    keys = sort_unique(keys[is_word & is_informative[text_index]])
    word_hashes = keys.astype(np.uint32)
    starts, word_counts = find_runs(keys >> 32)
    minhashes = [
        np.minimum.reduceat(word_hashes * multiplier, starts) >> 8
        for multiplier in HASH_MULTIPLIERS
    ]
    return TextSketches(
        is_informative,
        word_hashes,
        word_counts,
        np.column_stack(minhashes).astype(np.uint16),
        np.bitwise_or.reduceat(np.uint64(1) << (word_hashes & 63), starts),
    )


def cluster_texts(batches: Sequence[TextSketches]) -> pl.DataFrame:
    """Return the `row`, `template` and `variant` of each informative text in `batches`.

    A template is a connected component of near-duplicate texts. A variant is the texts of one
    template that have exactly the same words.
    """
    sketches = TextSketches._make(map(np.concatenate, zip(*batches, strict=True)))
    word_starts = sketches.word_counts.cumsum() - sketches.word_counts
    candidates = _propose_pairs(sketches.minhashes)
    near_duplicates = [
        _filter_by_overlap(pairs, sketches, word_starts)
        for pairs in np.array_split(candidates, len(candidates) // PAIR_BATCH_SIZE + 1)
    ]
    sources, targets = np.concatenate(near_duplicates).T
    templates = find_components(sources, targets, len(word_starts))
    checksums = np.add.reduceat(sketches.word_hashes, word_starts, dtype=np.uint32)
    return pl.DataFrame(
        {
            "row": np.flatnonzero(sketches.is_informative),
            "template": templates.astype(np.uint64),  # the type of the other signals' items
            "variant": pack_keys(templates, checksums).astype(np.uint64),
        }
    )


def _normalize_texts(texts: pl.Series) -> tuple[pl.Series, Integers]:
    """Return `texts` as words between spaces, and the number of bytes that each now has twice.

    In a script without spaces, each two adjacent characters count as a word.
    """
    non_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    unstyled = texts.gather(non_ascii).str.replace_all(INVISIBLE_PATTERN, "")
    styled = unstyled.str.contains(STYLED_PATTERN).arg_true()
    unstyled.scatter(styled, unstyled.gather(styled).str.normalize("NFKC"))
    texts = texts.clone().scatter(non_ascii, unstyled)
    texts = texts.str.to_lowercase().str.replace_all(IGNORED_PATTERN, " ")

    unspaced = non_ascii.filter(unstyled.str.contains(UNSPACED_PATTERN))
    unspaced_texts = texts.gather(unspaced)
    character_counts = np.zeros(len(texts), np.int64)
    character_counts[unspaced.to_numpy()] = unspaced_texts.str.count_matches(UNSPACED_PATTERN)
    bigrams = unspaced_texts.str.replace_all(UNSPACED_PATTERN, "${0} ${0}")  # abc: a ab bc c
    return texts.scatter(unspaced, bigrams), UNSPACED_CHARACTER_BYTES * character_counts


def _propose_pairs(minhashes: NDArray[np.uint16]) -> Integers:
    """Return [pair, 2] texts that are adjacent when sorted by a band, so their number is linear."""
    pair_keys = []
    for start in range(0, HASH_COUNT, BAND_STRIDE):
        band = minhashes.take(range(start, start + BAND_WIDTH), axis=1, mode="wrap")
        order = band.view(np.uint64).ravel().argsort()
        sorted_hashes = minhashes.take(order, axis=0)
        equality_bits = np.packbits(sorted_hashes[1:] == sorted_hashes[:-1]).view(np.uint16)
        similar = np.flatnonzero(np.bitwise_count(equality_bits) >= MIN_EQUAL_HASHES)
        pair_keys.append(pack_keys(order[similar], order[similar + 1]))
    return np.column_stack(unpack_keys(sort_unique(np.concatenate(pair_keys))))


def _filter_by_overlap(pairs: Integers, sketches: TextSketches, word_starts: Integers) -> Integers:
    """Return the `pairs` of texts that share at least MIN_OVERLAP of the longer one's words."""
    word_counts, filters = sketches.word_counts[pairs], sketches.bloom_filters[pairs]
    required_counts = MIN_OVERLAP * np.maximum(*word_counts.T)
    # Each bit that only one text sets stands for a word that the other text lacks.
    upper_bounds = word_counts - np.bitwise_count(filters & ~filters[:, ::-1])
    is_possible = np.minimum(*upper_bounds.T) >= required_counts
    pairs, required_counts = pairs[is_possible], required_counts[is_possible]

    starts = word_starts[pairs].ravel()
    text_index, word_index = expand_ranges(starts, starts + word_counts[is_possible].ravel())
    keys = np.sort(pack_keys(text_index // 2, sketches.word_hashes[word_index]))
    pair_index, _ = unpack_keys(keys[~mark_run_starts(keys)])
    shared_counts = np.bincount(pair_index, minlength=len(pairs))
    return np.asarray(pairs[shared_counts >= required_counts])
