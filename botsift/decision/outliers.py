"""Detect single accounts that lie far from the training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from botsift.decision.scaling import NUMERIC_BLOCK, BlockScaler, Matrix
from botsift.features.embed import VECTOR_COLUMNS
from botsift.features.table import Features, Floats, Mask

BLOCKS = (NUMERIC_BLOCK, *VECTOR_COLUMNS)
INLIER_FRACTION = 0.995  # of the training accounts, in each block
CORRELATION_RIDGE = 0.05  # added to the diagonal, so that every submatrix is invertible


@dataclass(frozen=True)
class OutlierDetector:
    """Holds summary statistics only, from which no training account can be recovered."""

    scalers: dict[str, BlockScaler]
    correlation: Floats  # of the numeric block
    max_distances: dict[str, Floats]  # one value per block

    @classmethod
    def fit(cls, features: Features) -> Self:
        """Return the detector of the training `features`.

        They should be truncated to one post, since a mean of more posts lies nearer the centre.
        """
        scalers = {block: BlockScaler.fit(features, block) for block in BLOCKS}
        imputed = np.nan_to_num(scalers[NUMERIC_BLOCK].transform(features))
        correlation = (imputed.T @ imputed / len(imputed)).astype(np.float64)
        np.fill_diagonal(correlation, 1 + CORRELATION_RIDGE)
        max_distances = {}
        for block, scaler in scalers.items():
            distances = _compute_distances(features, scaler, correlation)
            observed = distances[~np.isnan(distances)]
            max_distance = np.quantile(observed, INLIER_FRACTION) if len(observed) else np.inf
            max_distances[block] = np.array([max_distance])
        return cls(scalers, correlation, max_distances)

    def detect(self, features: Features) -> Mask:
        """Return which accounts of `features` exceed the maximum distance in any block."""
        is_outlier = np.zeros(len(features), bool)
        for block, scaler in self.scalers.items():
            distances = _compute_distances(features, scaler, self.correlation)
            is_outlier |= distances > self.max_distances[block]
        return is_outlier


def _compute_distances(features: Features, scaler: BlockScaler, correlation: Floats) -> Floats:
    """Return each account's distance from the training mean, or NaN if its block is missing."""
    standardized = scaler.transform(features)
    if scaler.block == NUMERIC_BLOCK:
        return _compute_mahalanobis_scores(standardized, correlation)
    return np.asarray(np.square(standardized).mean(axis=1))


def _compute_mahalanobis_scores(standardized: Matrix, correlation: Floats) -> Floats:
    """Return the Mahalanobis distance over each row's observed columns, as a normal deviate."""
    scores = np.full(len(standardized), np.nan)
    column_bits = 1 << np.arange(standardized.shape[1])
    patterns = ~np.isnan(standardized) @ column_bits
    for pattern in np.unique(patterns[patterns > 0]):
        is_observed = (pattern & column_bits) > 0
        has_pattern = patterns == pattern
        values = standardized[np.ix_(has_pattern, is_observed)]
        precision = np.linalg.inv(correlation[np.ix_(is_observed, is_observed)])
        chi_squared = ((values @ precision) * values).sum(axis=1)
        # The Wilson-Hilferty transform puts any number of degrees of freedom on one scale.
        column_count = is_observed.sum()
        variance = 2 / (9 * column_count)
        cube_root = np.cbrt(chi_squared / column_count)
        scores[has_pattern] = (cube_root - 1 + variance) / np.sqrt(variance)
    return scores
