"""Statistics of weighted sums: means, ratios and Pearson's correlation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metricval.data.arrays import Floats, Weights, standardize_columns

# A variance under this fraction of the mean square is the rounding error of a constant.
_VARIANCE_TOLERANCE = 1e-13


@dataclass(frozen=True, eq=False)
class SumStatistic:
    """A statistic that `finalize` computes from the weighted column sums of `terms`.

    The terms can be summed by cluster first, so the cost of a resample is proportional to the
    cluster count instead of the row count.
    """

    terms: Floats
    finalize: Callable[[Floats], Floats]

    def __call__(self, weights: Weights) -> Floats:
        return self.finalize(self.terms.T @ weights)


def build_mean(columns: Floats) -> SumStatistic:
    terms = np.column_stack([np.ones(len(columns)), columns])
    return SumStatistic(terms, lambda sums: sums[1:] / sums[0])


def build_ratio(numerators: Floats, denominators: Floats) -> SumStatistic:
    return SumStatistic(np.column_stack([numerators, denominators]), lambda sums: sums[0] / sums[1])


def _compute_covariance(n: Floats, x: Floats, y: Floats, xy: Floats) -> Floats:
    """Return the sample covariance from the sums of the weights, x, y and x * y."""
    return (xy - x * y / n) / (n - 1)


def _compute_variance(n: Floats, x: Floats, xx: Floats) -> Floats:
    """Return the sample variance, or NaN for a resample in which x is constant."""
    variance = _compute_covariance(n, x, x, xx)
    return np.where(variance * n > _VARIANCE_TOLERANCE * xx, variance, np.nan)


def build_pearson(scores: Floats, human: Floats) -> SumStatistic:
    x = standardize_columns(scores)
    y = standardize_columns(human)[:, None]

    def finalize_sums(sums: Floats) -> Floats:
        n, y, yy = sums[:3]
        x, xx, xy = np.split(sums[3:], 3)
        scale = np.sqrt(_compute_variance(n, x, xx) * _compute_variance(n, y, yy))
        return np.clip(_compute_covariance(n, x, y, xy) / scale, -1, 1)

    return SumStatistic(np.hstack([np.ones_like(y), y, y * y, x, x * x, x * y]), finalize_sums)
