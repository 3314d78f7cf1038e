"""Estimate the prevalence of bots, by account or by post, from labels on a probability sample.

The sampled accounts count as labelled. The others count as the model predicts, plus the model's
mean error on the sample (prediction-powered inference), so a bad model adds no bias. The
predictions are scaled by their regression slope on the sample, so it adds no variance either.
"""

import math
from dataclasses import dataclass

import numpy as np

from botsift.decision.prevalence import REPLICATE_COUNT, PrevalenceEstimate
from botsift.features.table import Floats, Rows

TAIL_PROBABILITY = 0.025  # at each end of the interval
MAX_INTERVAL_WIDTH = 0.5
MIN_SAMPLE_LABELS = 20  # bot or human
# The fraction of the sample that may be neither bot nor human. The lower limit applies if a class
# has no label, as when a coder marks only the bots.
MAX_UNDECIDED_FRACTION = 1 / 3
MAX_UNDECIDED_FRACTION_WITH_ONE_CLASS = 0.1
MAX_UNLABELLED_FRACTION = 0.2  # for an estimate without a probability sample
MIN_PREDICTION_VARIANCE = 1e-12  # below it, the predictions are constant
SAMPLE_BATCH_SIZE = 500  # each further multiple of it adds one batch of replicates


@dataclass(frozen=True)
class LabelledSample:
    """A user's labels on a collection, and the probability sample among them."""

    labels: Floats  # of all accounts, sampled or not: 1 bot, 0 human, NaN missing
    rows: Rows  # the sampled accounts; for these, NaN means "cannot tell"
    inclusion_probabilities: Floats  # of `rows`

    def estimate_prevalence(
        self, probabilities: Floats, sizes: Floats
    ) -> PrevalenceEstimate | None:
        """Return the bots' fraction of the sum of `sizes`, or None if it would be uninformative.

        No account's value in `probabilities` may depend on that account's label.
        """
        total_size = sizes.sum()
        if not total_size:
            return None
        # Labels outside the sample only bound the result; they represent no other account.
        min_bot_size = sizes @ (self.labels == 1)
        max_bot_size = total_size - sizes @ (self.labels == 0)
        unlabelled_size = max_bot_size - min_bot_size
        is_near_census = unlabelled_size <= MAX_UNLABELLED_FRACTION * total_size
        if not is_near_census and (self.is_too_small() or self.is_too_undecided()):
            return None

        # The three columns give the estimate, the lower end and the upper end.
        labels, predictions = self.labels[self.rows], probabilities[self.rows]
        imputed_labels = np.column_stack(
            [np.where(np.isnan(labels), imputed, labels) for imputed in (predictions, 0, 1)]
        )
        probabilities = probabilities * self._fit_slope(predictions, sizes[self.rows])
        mean_errors = _estimate_mean_error(
            imputed_labels - probabilities[self.rows, None],
            np.array([-probabilities.max(), 1 - probabilities.min()]),
            sizes[self.rows],
            self.inclusion_probabilities,
        )
        other_sizes = np.delete(sizes, self.rows)
        predicted_size = other_sizes @ np.delete(probabilities, self.rows)
        corrected_sizes = predicted_size + mean_errors * other_sizes.sum()
        bot_sizes = sizes[self.rows] @ imputed_labels + corrected_sizes.clip(0, other_sizes.sum())
        fractions = bot_sizes.round(6).clip(min_bot_size, max_bot_size) / total_size
        estimate, low, high = fractions.tolist()
        return PrevalenceEstimate(estimate, low, high) if high - low <= MAX_INTERVAL_WIDTH else None

    def is_too_small(self) -> bool:
        """Return whether the sample has fewer than MIN_SAMPLE_LABELS labels of bot or human."""
        return bool((~np.isnan(self.labels[self.rows])).sum() < MIN_SAMPLE_LABELS)

    def is_too_undecided(self) -> bool:
        """Return whether so many sampled labels are NaN that an estimate would be the model's."""
        labels = self.labels[self.rows]
        has_both_classes = 0 in labels and 1 in labels
        limit = (
            MAX_UNDECIDED_FRACTION if has_both_classes else MAX_UNDECIDED_FRACTION_WITH_ONE_CLASS
        )
        return bool(np.isnan(labels).sum() > limit * len(labels))

    def _fit_slope(self, predictions: Floats, sizes: Floats) -> float:
        """Return the factor on `predictions`, from 0 to 1, that minimizes the variance."""
        labels, inclusion = self.labels[self.rows], self.inclusion_probabilities
        weights = (1 - inclusion) * (sizes / inclusion) ** 2 * ~np.isnan(labels)
        if not weights.any():
            return 1.0
        deviations = predictions - np.average(predictions, weights=weights)
        variance = weights @ deviations**2
        if variance < MIN_PREDICTION_VARIANCE * weights.sum():
            return 0.0
        return float(np.clip(weights @ (deviations * np.nan_to_num(labels)) / variance, 0, 1))

    def count_labels_to_halve(self, prevalence: PrevalenceEstimate, sizes: Floats) -> int | None:
        """Return how many more labels would halve the interval of `prevalence`.

        Return None if "cannot tell" causes half of its width, which more labels do not reduce.
        """
        weights = sizes[self.rows] / self.inclusion_probabilities
        unsure_fraction = float(np.isnan(self.labels[self.rows]) @ weights / (weights.sum() or 1))
        width = prevalence.high - prevalence.low
        if unsure_fraction >= width / 2:
            return None
        # The sampling variance is proportional to 1 / sample size - 1 / population size.
        sample_size, population_size = len(self.rows), len(sizes)
        variance = 1 / sample_size - 1 / population_size
        width_ratio = (width / 2 - unsure_fraction) / (width - unsure_fraction)
        return math.ceil(1 / (width_ratio**2 * variance + 1 / population_size)) - sample_size


def _estimate_mean_error(
    errors: Floats, extreme_errors: Floats, sizes: Floats, inclusion_probabilities: Floats
) -> Floats:
    """Return the mean error on the accounts outside the sample, and its 95% interval.

    This is a Bayesian bootstrap, in which an account with inclusion probability p represents
    (1 - p) / p others, with the variance that the sampling design gives that number. A sample may
    contain no error by chance, so half of the replicates get one more account, of the largest
    weight. With equal probabilities and no model, the result is the binomial mid-p interval.

    Args:
        errors: [sampled accounts, 3], for the estimate, the lower end and the upper end.
        extreme_errors: The error of the added account, for the lower and for the upper end.
    """
    gamma_shapes, gamma_scales = 1 - inclusion_probabilities, sizes / inclusion_probabilities
    weights = gamma_shapes * gamma_scales
    if not weights.any():
        return np.array([0.0, -1.0, 1.0])
    rng = np.random.default_rng(0)
    summands = np.column_stack([np.ones(len(errors)), errors[:, 1:]])
    totals = np.zeros((REPLICATE_COUNT, 3))
    for batch in np.array_split(totals, 1 + len(errors) // SAMPLE_BATCH_SIZE):
        batch[:] = rng.gamma(gamma_shapes, gamma_scales, (len(batch), len(errors))) @ summands
    added_weights = rng.exponential(weights.max(), (REPLICATE_COUNT, 1))
    added_weights[::2] = 0
    error_totals = totals[:, 1:] + added_weights * extreme_errors
    weight_totals = totals[:, :1] + added_weights + 1e-300
    low_replicates, high_replicates = (error_totals / weight_totals).T

    estimate = weights @ errors[:, 0] / weights.sum()
    low = np.quantile(low_replicates, TAIL_PROBABILITY)
    high = np.quantile(high_replicates, 1 - TAIL_PROBABILITY)
    return np.array([estimate, min(low, estimate), max(high, estimate)])
