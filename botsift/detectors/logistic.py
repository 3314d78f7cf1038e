"""Logistic regression with bounds on its coefficients, which scikit-learn does not offer."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from botsift.features.table import Floats, Rows


def fit_constrained_logistic(
    design: Any,
    labels: Rows,
    sample_weights: Floats,
    *,
    penalty: ArrayLike,
    prior: ArrayLike = 0.0,
    lower: ArrayLike = -np.inf,
    upper: ArrayLike = np.inf,
    tolerance: float | None = None,
) -> Floats:
    """Return the coefficients w, with the intercept last, that minimise the penalised loss.

    The loss is sum(`sample_weights` * log loss) + sum(`penalty` * (w - `prior`)²) / 2, subject to
    `lower` <= w <= `upper`. Each of those four is a scalar or has one value per coefficient.

    Args:
        design: A dense or sparse [samples, features] matrix, without an intercept column.
        labels: 1 or 0 for each sample.
        tolerance: The stopping tolerance of L-BFGS-B, or None for SciPy's default.
    """
    from scipy.optimize import Bounds, minimize  # slow to import, and scoring does not need it
    from scipy.special import expit

    start = np.zeros(design.shape[1] + 1) + prior

    def compute_loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = design @ coefficients[:-1].astype(design.dtype) + coefficients[-1]
        residuals = sample_weights * (expit(log_odds) - labels)
        gradient = np.hstack([residuals.astype(design.dtype) @ design, residuals.sum()])
        penalty_gradient = np.multiply(penalty, coefficients - start)
        log_loss = sample_weights @ (np.logaddexp(0, log_odds) - labels * log_odds)
        return log_loss + penalty_gradient @ (coefficients - start) / 2, gradient + penalty_gradient

    bounds = Bounds(lower, upper)
    result = minimize(compute_loss_and_gradient, start, jac=True, bounds=bounds, tol=tolerance)
    return np.asarray(result.x)
