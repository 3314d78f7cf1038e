"""Synthetic posts with the lengths, emoji rate and duplicate rate of TwiBot-20's sample."""

import string

import numpy as np
import polars as pl

NEUTRAL_WORDS = (
    "the of to and a in is for on that with you this at we it be are from have our will your new "
    "today people time year game team news vote week show city world night work music story watch "
    "live season morning after about more out up now not but very just I my they all so what it’s"
)
SENTIMENT_WORDS = "great love happy thanks best win good amazing bad sad lost hate wrong fight no"
EMOJIS = "😂❤🔥🙏😭👏🎉👍😍🚀"
POOL_SIZE = 100_000  # of the phrases, handles and links that posts are assembled from
# The fraction of posts that have each optional part.
PREFIX_RATE = 0.39  # a repost or reply marker
EMOJI_RATE = 0.16
ELLIPSIS_RATE = 0.25
LINK_RATE = 0.56


class PostGenerator:
    """Generates post texts from `rng`. `handles` is a pool of synthetic screen names."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        letters = pl.Series(list(string.ascii_lowercase))
        rare_words = self._join_samples(letters, rng.integers(4, 11, 2000), "")
        vocabularies = (
            (pl.Series(NEUTRAL_WORDS.split()), 7400),
            (pl.Series(SENTIMENT_WORDS.split()), 600),
            (rare_words, 1200),
            (rare_words.str.to_titlecase() + ".", 500),
            ("#" + rare_words, 300),
        )
        words = pl.concat(self._sample(vocabulary, count) for vocabulary, count in vocabularies)
        self._phrases = self._join_samples(words, rng.integers(1, 9, POOL_SIZE), " ")
        handle_suffixes = pl.Series(["", "_", "7", "2020"])
        self.handles = self._sample(rare_words, POOL_SIZE) + self._sample(
            handle_suffixes, POOL_SIZE
        )
        self._prefixes = pl.concat(
            ["RT @" + self.handles.head(2600) + ": ", "@" + self.handles.tail(1300) + " "]
        )
        alphanumerics = pl.Series(list(string.ascii_letters + string.digits))
        link_paths = self._join_samples(alphanumerics, np.full(POOL_SIZE, 10), "")
        self._links = " https://t.co/" + link_paths
        emoji_runs = self._join_samples(pl.Series(list(EMOJIS)), rng.integers(1, 4, 1000), "")
        self._emojis = " " + emoji_runs

    def generate_posts(self, count: int) -> pl.Series:
        """Return `count` new post texts."""
        phrase_counts = np.clip(self._rng.gamma(2.8, 1.8, count).round(), 1, 12).astype(int)
        return (
            self._sample_optional(self._prefixes, PREFIX_RATE, count)
            + self._join_samples(self._phrases, phrase_counts, " ")
            + self._sample_optional(self._emojis, EMOJI_RATE, count)
            + self._sample_optional(pl.Series(["…"]), ELLIPSIS_RATE, count)
            + self._sample_optional(self._links, LINK_RATE, count)
        )

    def _sample(self, pool: pl.Series, count: int) -> pl.Series:
        return pool.gather(self._rng.integers(len(pool), size=count))

    def _sample_optional(self, pool: pl.Series, rate: float, count: int) -> pl.Series:
        """Return `count` strings, each from `pool` with probability `rate` and otherwise empty."""
        return self._sample(pool, count).set(pl.Series(self._rng.random(count) >= rate), "")

    def _join_samples(self, pool: pl.Series, lengths: np.ndarray, separator: str) -> pl.Series:
        """Return, for each of `lengths`, that many samples of `pool` joined by `separator`."""
        rows = pl.Series(np.repeat(np.arange(len(lengths)), lengths)).set_sorted()
        parts = pl.DataFrame({"row": rows, "part": self._sample(pool, len(rows))})
        return parts.group_by("row", maintain_order=True).agg("part")["part"].list.join(separator)
