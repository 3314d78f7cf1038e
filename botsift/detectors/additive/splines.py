"""A generalized additive model of linear splines, optionally monotone."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from botsift.detectors.additive.fitting import Matrix, Targets, fit_signed_coefficients
from botsift.features.table import Floats

SEGMENT_COUNT = 8  # per spline
MIN_TAIL_FRACTION = 0.01


@dataclass(frozen=True)
class SplineModel:
    """The sum of one linear spline per input. A missing input adds 0, the spline's mean."""

    ARRAY_NAMES: ClassVar = ("knots", "heights")  # in bundles

    knots: Floats  # [inputs, SEGMENT_COUNT + 1]
    heights: Floats  # the value at each knot; a spline is constant beyond its outer knots

    @classmethod
    def fit(cls, inputs: Matrix, signs: list[int], targets: Targets, penalty: float) -> Self:
        """Return splines that are monotone as `signs` (1, -1, 0) says, under an L2 `penalty`."""
        account_count, input_count = inputs.shape
        knots = np.zeros((input_count, SEGMENT_COUNT + 1))
        basis = np.zeros((account_count, input_count, SEGMENT_COUNT), np.float32)
        basis_means = np.zeros((input_count, SEGMENT_COUNT))
        for index, column in enumerate(inputs.T):
            is_observed = ~np.isnan(column)
            values = column[is_observed]
            if len(values) < 2 * targets.min_support:
                continue
            # At least `min_support` accounts lie beyond each outer knot.
            tail = max(MIN_TAIL_FRACTION, targets.min_support / len(values))
            knots[index] = np.quantile(values, np.linspace(tail, 1 - tail, SEGMENT_COUNT + 1))
            ramps = _evaluate_ramps(values, knots[index])
            weights = targets.sample_weights[is_observed]
            basis_means[index] = np.average(ramps, axis=0, weights=weights)
            basis[is_observed, index] = ramps - basis_means[index]
        design = basis.reshape(account_count, input_count * SEGMENT_COUNT)
        increments = fit_signed_coefficients(
            design, np.repeat(signs, SEGMENT_COUNT), targets, penalty
        ).reshape(input_count, SEGMENT_COUNT)
        heights = np.cumulative_sum(increments, axis=1, include_initial=True)
        return cls(knots, heights - (increments * basis_means).sum(axis=1, keepdims=True))

    def predict(self, inputs: Matrix) -> Floats:
        """Return the log-odds of each row of `inputs`."""
        log_odds = np.zeros(len(inputs))
        for column, knots, heights in zip(inputs.T, self.knots, self.heights, strict=True):
            log_odds += np.nan_to_num(np.interp(column, knots, heights), copy=False)
        return log_odds


def _evaluate_ramps(values: Matrix, knots: Floats) -> Floats:
    """Return [values, segments]: basis functions that rise from 0 to 1 over each segment."""
    widths = np.diff(knots)
    ramps = (values[:, None] - knots[:-1]) / np.where(widths > 0, widths, np.inf)
    return np.asarray(ramps.clip(0, 1))
