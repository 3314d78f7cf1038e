"""Adapt a model's scores to a few labels, with a Gaussian-process classifier.

    log-odds(x) = PRIOR_SLOPE · s(x) + f(x)
    cov(f(x), f(x')) = l + v · s(x) s(x') + a · numeric(x, x') + b · words(x, x')

s is the model's standardised log-odds, and the last two terms are the SimilarityKernel's. The fit
is the Laplace approximation (Rasmussen and Williams, ch. 3). The fits for several (a, b) are
weighted by their marginal likelihood, so labels without a pattern leave the ranking unchanged.
scikit-learn's classifier has neither a prior mean nor leave-one-out predictions.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, softmax

from botsift.decision.similarity import SimilarityKernel
from botsift.features.table import Floats, Rows

PRIOR_SLOPE = 0.8
VARIANCE_GRID = np.array(list(product([4], [0.15], [0.3, 2, 8, 30], [0.3, 3])))  # l, v, a, b
MAX_NEWTON_STEPS = 30
NEWTON_TOLERANCE = 0.01  # log-odds
PAIR_BATCH_SIZE = 200_000


class LaplaceFit(NamedTuple):
    dual_coefficients: Floats
    leave_one_out: Floats  # each account's log-odds without its label
    leave_pair_out: Floats  # the same, also without its partner's label
    log_marginal_likelihood: float


@dataclass(frozen=True)
class GaussianProcessAdapter:
    kernel: SimilarityKernel
    model_log_odds: Floats  # of all accounts
    labelled_rows: Rows
    leave_one_out: Floats  # the log-odds of `labelled_rows`, each without its label
    # The same, also without one label of the other class. Leaving out one label shifts the class
    # balance against that account, which with few labels biases the AUC strongly downward.
    leave_pair_out: Floats
    intercept: float
    slope: float  # of `model_log_odds`
    numeric_coefficients: Floats  # of the similarity to each labelled account
    word_coefficients: Floats

    @classmethod
    def fit(
        cls, kernel: SimilarityKernel, model_log_odds: Floats, labelled_rows: Rows, labels: Rows
    ) -> Self:
        """Return the adapter for the `labels` (1 bot, 0 human) of `labelled_rows`."""
        mean, deviation = model_log_odds.mean(), model_log_odds.std() or 1
        standardized = (model_log_odds[labelled_rows] - mean) / deviation
        components = np.stack(
            [
                np.ones((len(labels), len(labels))),
                np.outer(standardized, standardized),
                kernel.compute_numeric_similarity(labelled_rows, labelled_rows),
                kernel.compute_word_similarity(labelled_rows),
            ]
        )
        fits = [
            fit_laplace(np.tensordot(variances, components, 1), PRIOR_SLOPE * standardized, labels)
            for variances in VARIANCE_GRID
        ]
        fit_weights = softmax([fit.log_marginal_likelihood for fit in fits])
        dual_coefficients = np.array([fit.dual_coefficients for fit in fits])
        constant, linear, numeric, words = (VARIANCE_GRID.T * fit_weights) @ dual_coefficients
        slope = (PRIOR_SLOPE + linear @ standardized) / deviation
        return cls(
            kernel=kernel,
            model_log_odds=model_log_odds,
            labelled_rows=labelled_rows,
            leave_one_out=fit_weights @ [fit.leave_one_out for fit in fits],
            leave_pair_out=fit_weights @ [fit.leave_pair_out for fit in fits],
            intercept=constant.sum() - slope * mean,
            slope=slope,
            numeric_coefficients=numeric,
            word_coefficients=words,
        )

    def predict_log_odds(self) -> Floats:
        """Return each account's log-odds, conditioned on the labels of all other accounts."""
        numeric_terms = [
            self.kernel.compute_numeric_similarity(rows, self.labelled_rows)
            @ self.numeric_coefficients
            for rows in self._split_rows()
        ]
        word_term = sum(self._compute_word_terms().values())
        log_odds = np.concatenate(numeric_terms)
        log_odds += self.intercept + self.slope * self.model_log_odds + word_term
        log_odds[self.labelled_rows] = self.leave_one_out
        return log_odds

    def compute_attributions(self, model_attributions: pl.DataFrame) -> pl.DataFrame:
        """Return `model_attributions` times the slope, plus each feature group's kernel term.

        That term is the change in log-odds if the group's similarity is replaced by its mean.
        """
        similarity, labelled_rows = self.kernel.compute_numeric_similarity, self.labelled_rows
        mean_similarities = {
            group: similarity(labelled_rows, labelled_rows, group).mean(axis=0)
            for group in self.kernel.ranks
        }
        groups = [*model_attributions.columns, *mean_similarities, *self.kernel.word_vectors]
        attributions = {group: np.zeros(len(self.model_log_odds)) for group in groups}
        for rows in self._split_rows():
            terms = similarity(rows, labelled_rows) * self.numeric_coefficients
            for group, mean_similarity in mean_similarities.items():
                baseline = terms / similarity(rows, labelled_rows, group) @ mean_similarity
                attributions[group][rows] = terms.sum(axis=1) - baseline
        for group, word_term in self._compute_word_terms().items():
            attributions[group] += word_term - word_term.mean()
        for column in model_attributions:
            attributions[column.name] += self.slope * column.to_numpy()
        return pl.DataFrame(attributions)

    def _compute_word_terms(self) -> dict[str, Floats]:
        terms = {}
        for group, vectors in self.kernel.word_vectors.items():
            coefficients = self.word_coefficients.astype(vectors.dtype)
            terms[group] = vectors @ (coefficients @ vectors[self.labelled_rows])
        return terms

    def _split_rows(self) -> list[Rows]:
        account_count = len(self.model_log_odds)
        batch_count = 1 + account_count * len(self.labelled_rows) // PAIR_BATCH_SIZE
        return np.array_split(np.arange(account_count), batch_count)


def fit_laplace(covariance: Floats, prior_mean: Floats, labels: Rows) -> LaplaceFit:
    """Return the Laplace approximation to the posterior of a GP classifier, given `labels`."""
    latent = np.zeros(len(labels))  # Newton's method can overshoot from a distant `prior_mean`
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = expit(latent)
        noise_variances = 1 / np.maximum(probabilities * (1 - probabilities), 1e-9)
        targets = latent + (labels - probabilities) * noise_variances
        cholesky = cho_factor(covariance + np.diag(noise_variances), check_finite=False)
        duals = cho_solve(cholesky, targets - prior_mean, check_finite=False)
        previous_latent, latent = latent, prior_mean + covariance @ duals
        if np.abs(latent - previous_latent).max(initial=0) < NEWTON_TOLERANCE:
            break

    # Leaving out a pair inverts its 2 x 2 block of the precision matrix.
    precision = cho_solve(cholesky, np.eye(len(labels)))
    partners = assign_partners(labels)
    diagonal = np.diag(precision)
    off_diagonal = precision[np.arange(len(labels)), partners] * (labels != labels[partners])
    determinants = diagonal * diagonal[partners] - off_diagonal**2
    pair_residuals = (diagonal[partners] * duals - off_diagonal * duals[partners]) / determinants

    log_likelihood = (labels * latent - np.logaddexp(0, latent)).sum()
    log_prior = -duals @ (latent - prior_mean) / 2
    half_log_determinant = np.log(np.diag(cholesky[0]) / np.sqrt(noise_variances)).sum()
    return LaplaceFit(
        dual_coefficients=duals,
        leave_one_out=targets - duals / diagonal,
        leave_pair_out=targets - pair_residuals,
        log_marginal_likelihood=log_likelihood + log_prior - half_log_determinant,
    )


def assign_partners(labels: Rows) -> Rows:
    """Return for each of `labels` the index of one of the other class, in round-robin order.

    With a single class, every index is 0.
    """
    partners = np.arange(len(labels))
    for is_in_class in (labels == 0, labels == 1):
        partners[is_in_class] = np.resize(np.flatnonzero(~is_in_class), is_in_class.sum())
    return partners
