"""Fit a cumulative logit model by Newton's method, with a one-step cluster jackknife."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from metricval.data.arrays import Codes, Floats, sum_by_group
from metricval.stats.kernels.leave_one_out import sum_outer_products

_MAX_ITERATIONS = 60
_CONVERGENCE_TOLERANCE = 1e-9
# Under perfect separation, the information matrix's smallest eigenvalue tends to 0.
_MIN_EIGENVALUE = 1e-6
# Without a cluster, the information is singular if only that cluster has some level or indicator.
_RIDGE = 1e-9


class ModelFitError(Exception):
    """The model has no usable estimate. The arguments are the code and the text of a `Note`."""


@dataclass(frozen=True, eq=False)
class ModelFit:
    """The estimates of logit P(level <= k) = thresholds[k] - terms @ slopes."""

    slopes: Floats
    thresholds: Floats
    log_likelihood: float
    gradients: Floats
    """Each row's gradient of the log-likelihood, for the slopes and then the thresholds."""
    curvatures: tuple[tuple[Floats, Floats], ...]
    """Pairs of matrices with one row per data row, whose cross products sum to the information."""
    groups: Codes
    group_count: int

    @cached_property
    def _group_information(self) -> Floats:
        left, right = map(np.vstack, zip(*self.curvatures, strict=True))
        groups = np.tile(self.groups, len(self.curvatures))
        return sum_outer_products(left, right, groups, self.group_count)

    @cached_property
    def jackknife_steps(self) -> Floats:
        """The change of each parameter in one Newton step without each group."""
        information = self._group_information.sum(axis=0) * (1 + _RIDGE) - self._group_information
        gradients = sum_by_group(self.gradients, self.groups, self.group_count)
        return -np.linalg.solve(information, gradients[..., None])[..., 0]

    @cached_property
    def group_weights(self) -> Floats:
        """Each group's contribution to each parameter's variance, if rows are independent."""
        inverse = np.linalg.inv(self._group_information.sum(axis=0))
        return ((self._group_information @ inverse) * inverse).sum(axis=1)

    def predict_probabilities(self, terms: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return each level's weighted mean probability over `terms`, and its gradient."""
        cumulative = expit(self.thresholds - (terms @ self.slopes)[:, None])
        density = cumulative * (1 - cumulative) * weights[:, None]
        gradient = np.hstack([-density.T @ terms, np.diag(density.sum(axis=0))])
        gradient = np.diff(gradient, axis=0, prepend=0, append=0)
        return np.diff(weights @ cumulative, prepend=0, append=1), gradient


def fit_cumulative_logit(terms: Floats, levels: Codes, groups: Codes, group_count: int) -> ModelFit:
    """Maximize the likelihood. Every integer from 0 to `levels.max()` must occur in `levels`."""
    n, term_count = terms.shape
    if term_count and np.linalg.matrix_rank(np.column_stack([np.ones(n), terms])) <= term_count:
        raise ModelFitError("collinear_terms", "a term is constant or collinear with the others")
    cut_count = levels.max()
    # A row's probability is F(upper @ parameters) - F(lower @ parameters).
    upper = np.hstack([-terms, np.eye(cut_count + 1, cut_count)[levels]])
    lower = np.hstack([-terms, np.eye(cut_count + 1, cut_count, k=-1)[levels]])

    def evaluate_model(parameters: Floats) -> tuple[Floats, Floats, Floats]:
        high = np.where(levels == cut_count, np.inf, upper @ parameters)
        low = np.where(levels == 0, -np.inf, lower @ parameters)
        # This product equals F(high) - F(low), and avoids the cancellation error.
        return high, low, expit(high) * expit(-low) * -np.expm1(low - high)

    def compute_log_likelihood(parameters: Floats) -> float:
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(np.log(evaluate_model(parameters)[2]).sum(), nan=-np.inf))

    initial_thresholds = logit(np.cumsum(np.bincount(levels))[:-1] / n)
    parameters = np.concatenate([np.zeros(term_count), initial_thresholds])
    log_likelihood = compute_log_likelihood(parameters)
    for _ in range(_MAX_ITERATIONS):
        high, low, probability = evaluate_model(parameters)
        slope_high, slope_low = (expit(end) * expit(-end) / probability for end in (high, low))
        gradients = upper * slope_high[:, None] - lower * slope_low[:, None]
        curvatures = (
            (gradients, gradients),
            (upper * (slope_high * np.tanh(high / 2))[:, None], upper),
            (lower * (-slope_low * np.tanh(low / 2))[:, None], lower),
        )
        information = np.sum([left.T @ right for left, right in curvatures], axis=0)
        is_finite = np.isfinite(information).all()
        if not is_finite or np.linalg.eigvalsh(information)[0] < _MIN_EIGENVALUE:
            raise ModelFitError("separation", "perfect separation: the estimate is infinite")
        step = np.linalg.solve(information, gradients.sum(axis=0))
        if np.abs(step).max() < _CONVERGENCE_TOLERANCE:
            slopes, thresholds = np.split(parameters, [term_count])
            return ModelFit(
                slopes, thresholds, log_likelihood, gradients, curvatures, groups, group_count
            )
        min_log_likelihood = log_likelihood - 1e-10 * (1 + abs(log_likelihood))
        while (log_likelihood := compute_log_likelihood(parameters + step)) < min_log_likelihood:
            step /= 2
        parameters = parameters + step
    raise ModelFitError("no_convergence", "the fit did not converge")
