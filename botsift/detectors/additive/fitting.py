"""The training targets and the logistic regression that the additive model's components share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from botsift.detectors.logistic import fit_constrained_logistic
from botsift.features.table import Floats, Rows

type Matrix = NDArray[np.float32]  # [accounts, inputs], NaN where missing

MIN_SUPPORT = 20


@dataclass(frozen=True)
class Targets:
    labels: Rows  # 1 for a bot, 0 for a human
    sample_weights: Floats  # with a mean of 1

    @property
    def min_support(self) -> int:
        """The minimum number of accounts per parameter: MIN_SUPPORT, or a tenth of a small set."""
        return int(np.clip(len(self.labels) // 10, 2, MIN_SUPPORT))


def fit_signed_coefficients(design: Any, signs: Rows, targets: Targets, penalty: float) -> Floats:
    """Return the coefficients of an L2-penalized logistic regression of `targets` on `design`.

    Each coefficient has the sign of its entry in `signs` (1 or -1), or any sign for 0. The
    intercept is dropped: the classes are balanced, so it would only separate observed inputs from
    missing ones.
    """
    if len(np.unique(targets.labels)) < 2:
        return np.zeros(len(signs))
    # The intercept is last, with no penalty and no constraint.
    penalties = np.pad(np.full(len(signs), penalty + 1 / len(targets.labels)), (0, 1))
    signs = np.pad(signs, (0, 1))
    coefficients = fit_constrained_logistic(
        design,
        targets.labels,
        targets.sample_weights / targets.sample_weights.sum(),
        penalty=penalties,
        lower=np.where(signs > 0, 0, -np.inf),
        upper=np.where(signs < 0, 0, np.inf),
        tolerance=1e-6,
    )
    return coefficients[:-1]
