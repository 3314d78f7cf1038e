"""A logistic regression that is shrunk toward equal weights on its standardized inputs.

Few labelled sources have timelines, and freely fitted weights follow their peculiarities.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from botsift.detectors.additive.fitting import Matrix, Targets
from botsift.detectors.logistic import fit_constrained_logistic
from botsift.features.table import Floats

MIN_STANDARD_DEVIATION = 0.05


@dataclass(frozen=True)
class LinearModel:
    """A weighted sum of centred inputs, with no negative weight. A missing input adds 0."""

    ARRAY_NAMES: ClassVar = ("means", "weights")  # in bundles

    means: Floats
    weights: Floats

    @classmethod
    def fit(cls, inputs: Matrix, targets: Targets, prior_weight: float, penalty: float) -> Self:
        """Return the model of `inputs`, with an L2 `penalty` on each weight minus `prior_weight`.

        An input that either class has fewer than `targets.min_support` values of gets no weight.
        """
        is_observed = ~np.isnan(inputs)
        class_counts = [is_observed[targets.labels == label].sum(axis=0) for label in (0, 1)]
        is_supported = np.minimum(*class_counts) >= targets.min_support
        means, weights = np.zeros((2, inputs.shape[1]))
        if not is_supported.any():
            return cls(means, weights)
        values = inputs[:, is_supported].astype(np.float64)
        value_weights = is_observed[:, is_supported] * targets.sample_weights[:, None]
        means[is_supported] = np.average(np.nan_to_num(values), 0, value_weights)
        centred = np.nan_to_num(values - means[is_supported])
        deviations = np.sqrt(np.average(centred**2, 0, value_weights)).clip(MIN_STANDARD_DEVIATION)
        input_count = len(deviations)
        coefficients = fit_constrained_logistic(
            centred / deviations,
            targets.labels,
            targets.sample_weights / targets.sample_weights.sum(),
            penalty=[penalty] * input_count + [0],  # the intercept is last, and is dropped
            prior=[prior_weight] * input_count + [0],
            lower=[0] * input_count + [-np.inf],
            upper=[np.inf] * (input_count + 1),
        )
        weights[is_supported] = coefficients[:-1] / deviations
        return cls(means, weights)

    def predict(self, inputs: Matrix) -> Floats:
        """Return the log-odds of each row of `inputs`."""
        terms = np.nan_to_num((inputs - self.means) * self.weights)
        # Adding column by column fixes the summation order, for any number of rows.
        return np.asarray(sum(terms.T), np.float64)
