"""A logistic regression on a text's hashed words and keyword counts."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from botsift.detectors.additive.fitting import Matrix, Targets, fit_signed_coefficients
from botsift.features.description import WORD_BUCKET_COUNT
from botsift.features.table import Floats, Rows

KEYWORD_SCALE = 2  # so that the penalty shrinks a keyword's weight less than a single word's


@dataclass(frozen=True)
class BagOfWordsModel:
    """A linear model of the unit-norm bag of word hashes, and of log keyword counts."""

    ARRAY_NAMES: ClassVar = ("buckets", "of_buckets", "of_cues")  # in bundles

    buckets: NDArray[np.int64]  # the hash buckets with a nonzero weight
    bucket_weights: Floats
    keyword_weights: Floats

    @classmethod
    def fit(
        cls,
        words: pl.Series,
        keyword_counts: Matrix,
        keyword_signs: list[int],
        targets: Targets,
        penalty: float,
    ) -> Self:
        """Return the model of `words` (lists of buckets) and `keyword_counts` with L2 `penalty`.

        A word or keyword that fewer than `targets.min_support` accounts use gets no weight.
        """
        from scipy import sparse  # takes longer to import than most exports take to score

        rows, buckets, values = _to_sparse_entries(words)
        bags = sparse.csr_array((values, (rows, buckets)), (len(words), WORD_BUCKET_COUNT))
        design = sparse.hstack([_scale_keyword_counts(keyword_counts), bags], format="csc")
        signs = np.pad(keyword_signs, (0, WORD_BUCKET_COUNT))
        supported = np.flatnonzero(np.diff(design.indptr) >= targets.min_support)
        weights = np.zeros(design.shape[1])
        weights[supported] = fit_signed_coefficients(
            design[:, supported], signs[supported], targets, penalty
        )
        keyword_weights, bucket_weights = np.split(weights, [len(keyword_signs)])
        nonzero_buckets = np.flatnonzero(bucket_weights)
        return cls(nonzero_buckets, bucket_weights[nonzero_buckets], keyword_weights)

    def predict(self, words: pl.Series, keyword_counts: Matrix) -> Floats:
        """Return the log-odds of each text, from its `words` and its row of `keyword_counts`."""
        rows, buckets, values = _to_sparse_entries(words)
        dense_weights = np.bincount(self.buckets, self.bucket_weights, WORD_BUCKET_COUNT)
        word_log_odds = np.bincount(rows, dense_weights[buckets] * values, len(words))
        return np.asarray(word_log_odds + self.predict_keywords(keyword_counts))

    def predict_keywords(self, keyword_counts: Matrix) -> Floats:
        """Return the part of each text's log-odds that is due to its row of `keyword_counts`."""
        keyword_terms = _scale_keyword_counts(keyword_counts) * self.keyword_weights
        # Adding column by column fixes the summation order, for any number of rows.
        return np.asarray(sum(keyword_terms.T), np.float64)


def _to_sparse_entries(words: pl.Series) -> tuple[Rows, NDArray[np.uint16], Floats]:
    """Return the row, column and value of each entry of the unit-norm bag-of-words matrix."""
    word_counts = words.list.len().fill_null(0).to_numpy().astype(np.int64)
    rows = np.repeat(np.arange(len(words)), word_counts)
    buckets = words.explode().drop_nulls().to_numpy()
    return rows, buckets, (word_counts.clip(1) ** -0.5)[rows]


def _scale_keyword_counts(keyword_counts: Matrix) -> Matrix:
    return np.asarray(KEYWORD_SCALE * np.log1p(np.nan_to_num(keyword_counts)))
