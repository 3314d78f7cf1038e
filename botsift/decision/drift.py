"""Test whether an input could be a mixture of the training data's humans and bots.

Error rates that were measured on held-out training accounts apply only if it could.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

import numpy as np

from botsift.core.tables import COUNT_COLUMNS
from botsift.decision.scaling import (
    NUMERIC_BLOCK,
    NUMERIC_COLUMNS,
    BlockScaler,
    Matrix,
    compute_observed_means,
)
from botsift.features import profile
from botsift.features.groups import PROFILE_COLUMNS
from botsift.features.strata import MAJOR_COUNTS
from botsift.features.table import Features, Floats, Mask, Rows

MIN_ACCOUNTS = 50  # a smaller input would pass the tests whatever its origin
DECILES = np.linspace(0.1, 0.9, 9)
PREVALENCES = np.linspace(0, 1, 51)  # the mixtures that are tried
MAX_Z_SCORE = 3.5  # held-out accounts exceed it in about 1% of inputs
# Added in quadrature to the standard error, so a negligible shift in a large input is no drift.
DECILE_TOLERANCE = 0.02
MAX_MEAN_SHIFT = 0.2  # standard deviations, beyond the sampling error
MEAN_STANDARD_ERRORS = 3  # the allowance for that sampling error
MAX_OUTLIER_FRACTION = 0.2


class DriftReason(StrEnum):
    """How an input differs from the training data, or why the two cannot be compared."""

    UNSUPPORTED_PLATFORM = auto()
    TOO_FEW_ACCOUNTS = auto()
    MISSING_IN_INPUT = auto()
    MISSING_IN_TRAINING = auto()
    TOO_FEW_VALUES = auto()
    DECILE_SHIFT = auto()
    MEAN_SHIFT = auto()
    TOO_MANY_OUTLIERS = auto()
    LOW_TEST_POWER = auto()
    TIMELINES_ONLY = auto()


@dataclass(frozen=True)
class Drift:
    reason: DriftReason
    column: str | None = None  # the feature that differs
    value: float | None = None  # the required number of accounts, or the fraction of outliers


@dataclass(frozen=True)
class DriftDetector:
    """Summary statistics of the training accounts, with the class (human, bot) on axis 0."""

    columns: list[str]  # those of the decile test
    bin_edges: Floats  # [columns, edges]; empty in a bundle of format 1
    cumulative_counts: Floats  # [2, columns, edges]: the accounts at or below each edge
    observed_counts: Floats  # [2, columns]: the accounts that have a value
    class_sizes: Floats  # [2]
    scaler: BlockScaler  # of NUMERIC_COLUMNS, for the mean test
    class_means: Matrix  # [2, NUMERIC_COLUMNS], standardised

    @classmethod
    def fit(cls, features: Features, labels: Rows, feature_names: Collection[str]) -> Self:
        """Return the detector of the training accounts of a model that reads `feature_names`."""
        columns = [name for name in profile.COLUMNS if features.table[name].count()]
        # Post features vary with the timeline length, so they are used only if there is no count.
        if not set(columns).isdisjoint(COUNT_COLUMNS):
            columns = [name for name in columns if name in PROFILE_COLUMNS]
        class_masks = [labels == 0, labels == 1]
        values = features.matrix(columns)
        class_values = [values[mask] for mask in class_masks]
        bin_edges = np.hstack([_compute_deciles(part) for part in class_values])

        model_features = features.mask_except(feature_names)
        scaler = BlockScaler.fit(model_features, NUMERIC_BLOCK)
        standardized = scaler.transform(model_features)
        class_means = [compute_observed_means(standardized[mask]) for mask in class_masks]
        return cls(
            columns=columns,
            bin_edges=bin_edges,
            cumulative_counts=np.stack([_count_up_to(part, bin_edges) for part in class_values]),
            observed_counts=np.stack([_count_observed(part) for part in class_values]),
            class_sizes=np.bincount(labels).astype(float),
            scaler=scaler,
            class_means=np.stack(class_means),
        )

    def detect(
        self, features: Features, feature_names: Collection[str], is_outlier: Mask
    ) -> Drift | None:
        """Return the first test that the accounts of `features` fail, or None if they pass all.

        `features` has the whole profile, also the columns that are not in `feature_names`.
        """
        if len(features) < MIN_ACCOUNTS:
            return Drift(DriftReason.TOO_FEW_ACCOUNTS, value=MIN_ACCOUNTS)
        return (
            self._compare_missing_counts(features)
            or self._compare_deciles(features)
            or self._compare_means(features.mask_except(feature_names))
            or _check_outlier_fraction(is_outlier)
        )

    def _compare_missing_counts(self, features: Features) -> Drift | None:
        for column in MAJOR_COUNTS:
            input_fraction = features.table[column].count() / len(features)
            class_fractions = np.zeros(2)
            if column in self.columns:
                observed_counts = self.observed_counts[:, self.columns.index(column)]
                class_fractions = observed_counts / self.class_sizes
            if input_fraction < 0.5 < class_fractions.min():
                return Drift(DriftReason.MISSING_IN_INPUT, column)
            if input_fraction > 0.5 and not class_fractions.any():
                return Drift(DriftReason.MISSING_IN_TRAINING, column)
        return None

    def _compare_deciles(self, features: Features) -> Drift | None:
        if not self.bin_edges.size:
            return None
        values = features.matrix(self.columns)
        observed_counts = _count_observed(values)
        if observed_counts.max() < MIN_ACCOUNTS / 2:
            return Drift(DriftReason.TOO_FEW_VALUES)
        cumulative_counts = _count_up_to(values, self.bin_edges)
        z_scores = self._compute_z_scores(cumulative_counts, observed_counts[:, None])
        index = _find_shifted_column(z_scores.max(axis=2), MAX_Z_SCORE)
        return None if index is None else Drift(DriftReason.DECILE_SHIFT, self.columns[index])

    def _compare_means(self, features: Features) -> Drift | None:
        standardized = self.scaler.transform(features)
        expected_means = np.column_stack([1 - PREVALENCES, PREVALENCES]) @ self.class_means
        shifts = np.abs(compute_observed_means(standardized) - expected_means)
        sampling_error = MEAN_STANDARD_ERRORS / np.sqrt(_count_observed(standardized).clip(1))
        excess_shifts = np.nan_to_num(shifts - MAX_MEAN_SHIFT - sampling_error)
        index = _find_shifted_column(excess_shifts, 0)
        return None if index is None else Drift(DriftReason.MEAN_SHIFT, NUMERIC_COLUMNS[index])

    def _compute_z_scores(self, cumulative_counts: Floats, observed_counts: Floats) -> Floats:
        """Return how far the input's CDF is from each mixture's, as [mixtures, columns, edges]."""
        training_counts = self.observed_counts[:, :, None]
        human_cdf, bot_cdf = (self.cumulative_counts + 0.5) / (training_counts + 1)
        # Among the accounts with a value, the class that has one more often is over-represented.
        human_coverage, bot_coverage = training_counts / self.class_sizes[:, None, None]
        prevalences = PREVALENCES[:, None, None]
        coverage = prevalences * bot_coverage + (1 - prevalences) * human_coverage
        bot_weight = prevalences * bot_coverage / np.maximum(coverage, 1e-9)
        expected_cdf = bot_weight * bot_cdf + (1 - bot_weight) * human_cdf
        input_cdf = (cumulative_counts + 0.375) / (observed_counts + 0.75)
        # After the arcsine transform, a proportion of n accounts has the variance 1 / 4n.
        distances = np.abs(np.arcsin(np.sqrt(input_cdf)) - np.arcsin(np.sqrt(expected_cdf)))
        human_variance, bot_variance = 1 / (4 * training_counts.clip(1))
        variance = (
            1 / (4 * observed_counts.clip(1))
            + (1 - bot_weight) ** 2 * human_variance
            + bot_weight**2 * bot_variance
        )
        z_scores: Floats = distances / np.sqrt(variance + DECILE_TOLERANCE**2)
        return np.where(observed_counts > 0, z_scores, 0.0)


def _check_outlier_fraction(is_outlier: Mask) -> Drift | None:
    outlier_fraction = float(is_outlier.mean())
    if outlier_fraction > MAX_OUTLIER_FRACTION:
        return Drift(DriftReason.TOO_MANY_OUTLIERS, value=outlier_fraction)
    return None


def _find_shifted_column(deviations: Floats, max_deviation: float) -> int | None:
    """Return the worst column of the nearest mixture, or None if a mixture fits every column.

    `deviations` is [mixtures, columns].
    """
    if deviations.max(axis=1).min() <= max_deviation:
        return None
    nearest_mixture = deviations.sum(axis=1).argmin()
    return int(deviations[nearest_mixture].argmax())


def _compute_deciles(values: Matrix) -> Floats:
    """Return [columns, deciles] of the observed `values`, with zeros for an empty column."""
    deciles = np.zeros((values.shape[1], len(DECILES)))
    for index, column in enumerate(values.T):
        observed = column[~np.isnan(column)]
        if len(observed):
            deciles[index] = np.quantile(observed, DECILES)
    return deciles


def _count_up_to(values: Matrix, bin_edges: Floats) -> Floats:
    """Return [columns, edges]: the number of `values` at or below each of `bin_edges`."""
    counts = np.zeros(bin_edges.shape)
    for index, sorted_column in enumerate(np.sort(values.T, axis=1)):  # NaN sorts last
        counts[index] = sorted_column.searchsorted(bin_edges[index], "right")
    return counts


def _count_observed(values: Matrix) -> Floats:
    return np.asarray((~np.isnan(values)).sum(axis=0), np.float64)
