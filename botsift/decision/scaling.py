"""Standardise the blocks of features by which accounts are compared with the training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from botsift.core.tables import COUNT_COLUMNS
from botsift.features.table import Features

type Matrix = NDArray[np.float32]

NUMERIC_BLOCK = "numbers"  # every other block is named after its vector column
NUMERIC_COLUMNS = (*COUNT_COLUMNS, "age_days", "screen_name_length", "bio_length")
MIN_STANDARD_DEVIATION = 1e-3


@dataclass(frozen=True)
class BlockScaler:
    """The training mean and standard deviation of each column of one block."""

    block: str
    mean: Matrix  # NaN for a column without training values
    standard_deviation: Matrix

    @classmethod
    def fit(cls, features: Features, block: str) -> Self:
        """Return the scaler of `block`, fitted on the observed values of `features`."""
        values = _extract_block(features, block)
        deviation = np.ma.masked_invalid(values).std(axis=0).filled(1)
        deviation = np.maximum(deviation, MIN_STANDARD_DEVIATION)
        mean = compute_observed_means(values)
        return cls(block, mean.astype(np.float32), deviation.astype(np.float32))

    def transform(self, features: Features) -> Matrix:
        """Return the standardised block as [accounts, columns], with NaN for missing values."""
        return (_extract_block(features, self.block) - self.mean) / self.standard_deviation


def compute_observed_means(values: Matrix) -> Matrix:
    """Return each column's mean without its NaNs. Unlike np.nanmean, do not warn if all are."""
    return np.asarray(np.ma.masked_invalid(values).mean(axis=0).filled(np.nan))


def _extract_block(features: Features, block: str) -> Matrix:
    if block == NUMERIC_BLOCK:
        return np.log1p(features.matrix(NUMERIC_COLUMNS))
    if not features.table[block].count():
        return np.full((len(features), 1), np.nan, np.float32)
    return features.to_vectors(block).astype(np.float32)
