"""Weighted ranks and Spearman's correlation. Rows are sorted once, not once per resample."""

from typing import Any, Self

import numpy as np

from metricval.data.arrays import Codes, Floats, Statistic, Weights, compute_dense_ranks

# A residual under this fraction of a column's sum of squares is rounding error.
_RESIDUAL_TOLERANCE = 1e-10


class WeightedRanks:
    """For each key, the weight of the peer rows with a lower key minus that of those with a higher.

    With every row as a peer, this is twice the centered mid-rank. With `span`, a key is compared
    only with the peers that have the same `key // span`.
    """

    def __init__(self, peers: Codes, peer_keys: Codes, keys: Codes, span: int | None = None):
        order = np.argsort(peer_keys, kind="stable")
        sorted_keys = peer_keys[order]
        self._order = peers[order]
        self._tie_starts = sorted_keys.searchsorted(keys)
        self._tie_ends = sorted_keys.searchsorted(keys, "right")
        self._group_bounds = None
        if span is not None:
            start = keys // span * span
            self._group_bounds = sorted_keys.searchsorted([start, start + span])

    @classmethod
    def from_values(cls, values: Floats) -> Self:
        levels = compute_dense_ranks(values)
        return cls(np.arange(len(levels)), levels, levels)

    def __call__(self, weights: Weights) -> Floats:
        cumulative = accumulate_weights(weights, self._order)
        ranks = cumulative.take(self._tie_starts, axis=0)
        ranks += cumulative.take(self._tie_ends, axis=0)
        if self._group_bounds is None:
            ranks -= cumulative[-1]
        else:
            ranks -= cumulative.take(self._group_bounds[0], axis=0)
            ranks -= cumulative.take(self._group_bounds[1], axis=0)
        return ranks.astype(np.float64)


def accumulate_weights(weights: Weights, order: Codes) -> Weights:
    """Return the cumulative weights of the rows in `order`, after a first row of zeros."""
    cumulative = np.empty((len(order) + 1, weights.shape[1]), np.int32)
    cumulative[0] = 0
    weights.take(order, axis=0, out=cumulative[1:], mode="clip")
    # Weights are never negative, so two resamples can share one 64-bit addition.
    packed = cumulative.view(np.int64) if weights.shape[1] % 2 == 0 else cumulative
    np.cumsum(packed, axis=0, out=packed)
    return cumulative


def sum_products(left: Floats, right: Floats) -> Floats:
    """Return the dot product over rows, for each resample."""
    return np.einsum("ij,ij->j", left, right)


def _sum_weighted_squares(counts: Floats, values: Floats) -> Floats:
    return np.einsum("ij,ij,ij->j", counts, values, values)


def build_spearman(scores: Floats, human: Floats) -> Statistic:
    """Build Pearson's correlation of the mid-ranks."""
    human_ranks = WeightedRanks.from_values(human)
    orders = [np.argsort(column, kind="stable") for column in scores.T]
    tied_ranks = [
        WeightedRanks.from_values(column) if len(np.unique(column)) < len(column) else None
        for column in scores.T
    ]

    def compute_statistic(weights: Weights) -> Floats:
        counts = weights.astype(np.float64)
        y = human_ranks(weights)
        weighted_y = counts * y
        # Without ties, a rank is a cumulative weight minus half the row's weight, and the ranks'
        # variance is independent of their order. That saves most of the computation.
        total = counts.sum(axis=0)
        offset = sum_products(weighted_y, counts)
        untied_variance = (total**3 - _sum_weighted_squares(counts, counts)) / 3
        # No sum below exceeds total**3, so int32 suffices for a small total.
        terms: Any = weighted_y.astype(np.int32) if total.max() ** 3 < 2**31 else weighted_y
        moments = []
        for order, ranks in zip(orders, tied_ranks, strict=True):
            if ranks is None:
                x = accumulate_weights(weights, order)[1:].astype(terms.dtype, copy=False)
                products = sum_products(terms.take(order, axis=0), x)
                moments.append((2.0 * products - offset, untied_variance))
            else:
                x = ranks(weights)
                moments.append((sum_products(weighted_y, x), _sum_weighted_squares(counts, x)))
        covariance, variance = np.swapaxes(moments, 0, 1)
        return covariance / np.sqrt(variance * sum_products(weighted_y, y))

    return compute_statistic


def build_partial_spearman(scores: Floats, human: Floats, *controls: Floats) -> Statistic:
    """Build the correlation of the ranks' residuals from a regression on the controls' ranks."""
    control_ranks = [WeightedRanks.from_values(column) for column in controls]
    human_ranks, *score_ranks = map(WeightedRanks.from_values, (human, *scores.T))

    def compute_statistic(weights: Weights) -> Floats:
        root_weights = np.sqrt(weights, dtype=np.float64)
        basis: list[Floats] = []

        def compute_residual(ranks: WeightedRanks) -> tuple[Floats, Floats]:
            """Return the part orthogonal to `basis`, and its sum of squares (NaN if it is 0)."""
            residual = ranks(weights) * root_weights
            tolerance = _RESIDUAL_TOLERANCE * sum_products(residual, residual)
            for vector in basis:
                residual -= vector * sum_products(vector, residual)
            squares = sum_products(residual, residual)
            return residual, np.where(squares > tolerance, squares, np.nan)

        for residual, squares in map(compute_residual, control_ranks):
            basis.append(residual * np.nan_to_num(squares**-0.5))
        y, yy = compute_residual(human_ranks)
        residuals = map(compute_residual, score_ranks)
        return np.array([sum_products(x, y) / np.sqrt(xx * yy) for x, xx in residuals])

    return compute_statistic
