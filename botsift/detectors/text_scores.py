"""Ridge regression that reduces a text column (vectors or hashed n-grams) to one tree input."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from botsift.features.ngrams import NGRAM_BUCKET_COUNT
from botsift.features.table import Floats, Rows

# [2, width + 1]: the input scale factors, then the coefficients with the intercept last.
type RidgeWeights = NDArray[np.float32]
type DesignMatrix = Any  # dense for vectors, CSR for n-grams

# The inputs have a norm of about 1.
VECTOR_PENALTY = 10.0
NGRAM_PENALTY = 3.0


def fit_text_scores(texts: pl.Series, labels: Rows, folds: Rows) -> tuple[RidgeWeights, pl.Series]:
    """Return the weights that regress `labels` on `texts`, and each text's out-of-fold score.

    `folds` holds each text's fold index. If the non-null texts span fewer than two folds, the
    weights are zero and the scores null.
    """
    from sklearn.linear_model import Ridge  # slow to import; only fitting needs it

    is_observed = texts.is_not_null().to_numpy()
    labels, folds, design = labels[is_observed], folds[is_observed], _build_design(texts)
    width = design.shape[1]
    weights = np.zeros((2, width + 1), np.float32)
    fold_ids = np.unique(folds)
    if len(fold_ids) < 2:
        return weights, compute_text_scores(texts, weights)
    if sparse.issparse(design):
        document_counts = np.bincount(design.indices, minlength=width)
        weights[0, :-1] = np.log((1 + len(labels)) / (1 + document_counts)) + 1  # smoothed IDF
        ridge = Ridge(NGRAM_PENALTY, solver="sparse_cg", tol=1e-2)
    else:
        weights[0, :-1] = 1 / (design.std(axis=0) * width**0.5 + 1e-6)
        ridge = Ridge(VECTOR_PENALTY, solver="cholesky")
    design = _scale_design(design, weights)
    scores = np.zeros(len(labels))
    for fold_id in fold_ids:
        is_held_out = folds == fold_id
        ridge.fit(design[~is_held_out], labels[~is_held_out].astype(np.float32))
        scores[is_held_out] = ridge.predict(design[is_held_out])
        # The mean of the fold models scores new texts on the scale of the out-of-fold scores.
        weights[1] += np.hstack([ridge.coef_, ridge.intercept_]) / len(fold_ids)
    return weights, _to_score_column(texts, scores)


def compute_text_scores(texts: pl.Series, weights: RidgeWeights) -> pl.Series:
    """Return the score of each of `texts`: null for a null text, or if `weights` are all zero."""
    if not weights.any() or not texts.count():
        return pl.Series(texts.name, dtype=pl.Float32).clear(len(texts))
    design = _scale_design(_build_design(texts), weights)
    return _to_score_column(texts, design @ weights[1, :-1] + weights[1, -1])


def _build_design(texts: pl.Series) -> DesignMatrix:
    """Return one row per non-null text."""
    observed = texts.drop_nulls()
    if isinstance(texts.dtype, pl.Array):
        return observed.cast(pl.Array(pl.Float32, texts.dtype.size)).to_numpy()
    buckets = observed.explode().drop_nulls().to_numpy().astype(np.int32)
    lengths = observed.list.len().to_numpy()
    offsets = np.cumulative_sum(lengths, dtype=np.int32, include_initial=True)
    values = np.ones(len(buckets), np.float32)
    return sparse.csr_array((values, buckets, offsets), (len(observed), NGRAM_BUCKET_COUNT))


def _scale_design(design: DesignMatrix, weights: RidgeWeights) -> DesignMatrix:
    """Scale vectors to equal variance per dimension, and n-grams (in place) to unit-norm IDF."""
    if not sparse.issparse(design):
        return design * weights[0, :-1]
    design.data = weights[0, design.indices]
    row_norms = np.sqrt(np.add.reduceat(design.data**2, design.indptr[:-1]))
    design.data /= np.repeat(row_norms, np.diff(design.indptr))
    return design


def _to_score_column(texts: pl.Series, scores: Floats) -> pl.Series:
    """Return `scores` at the non-null rows of `texts`, and null at the others."""
    column = np.full(len(texts), np.nan, np.float32)
    column[texts.is_not_null().to_numpy()] = scores
    return pl.Series(texts.name, column, nan_to_null=True)
