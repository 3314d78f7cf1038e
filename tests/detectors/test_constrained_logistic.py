import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from botsift.detectors.logistic import fit_constrained_logistic

PENALTIES = [3.0, 3.0, 3.0, 0.0]  # scikit-learn does not penalize the intercept


@pytest.fixture
def samples():
    """A design matrix, labels and weights. The true coefficients are 1, -1 and 0.5."""
    rng = np.random.default_rng(0)
    design = rng.normal(size=(300, 3))
    labels = (rng.random(300) < expit(design @ [1, -1, 0.5] + 0.7)).astype(np.int64)
    return design, labels, rng.uniform(0.5, 2, 300)


def fit_reference(design, labels, weights):
    regression = LogisticRegression(alpha=3.0, tol=1e-10).fit(design, labels, weights)
    return np.hstack([regression.coef_[0], regression.intercept_])


@pytest.mark.parametrize("matrix_type", [np.asarray, sparse.csc_array])
def test_unconstrained_fit_matches_scikit_learn(samples, matrix_type):
    design, labels, weights = samples
    coefficients = fit_constrained_logistic(
        matrix_type(design), labels, weights, penalty=PENALTIES, tolerance=1e-12
    )
    assert coefficients == pytest.approx(fit_reference(*samples), abs=1e-5)


def test_active_zero_bound_matches_fit_without_feature(samples):
    design, labels, weights = samples
    coefficients = fit_constrained_logistic(
        *samples, penalty=PENALTIES, lower=[0, 0, 0, -np.inf], tolerance=1e-12
    )
    expected = np.insert(fit_reference(design[:, [0, 2]], labels, weights), 1, 0)
    assert coefficients == pytest.approx(expected, abs=1e-5)


def test_large_penalty_returns_prior_clipped_to_bounds(samples):
    coefficients = fit_constrained_logistic(*samples, penalty=1e7, prior=[2, 1, -1, 0], upper=1.5)
    assert coefficients == pytest.approx([1.5, 1, -1, 0], abs=1e-3)
