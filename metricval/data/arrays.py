"""Array type aliases, and array operations that tolerate rounding error."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Codes = NDArray[np.intp]
type Mask = NDArray[np.bool_]

type Weights = NDArray[np.int32]
"""Resampling counts, of shape (data rows, resamples)."""

type Statistic = Callable[[Weights], Floats]
"""A function of weights. The last axis of its result runs over the resamples."""

_SIGNIFICANT_DIGITS = 12


def round_significant_digits(values: NDArray[Any]) -> Floats:
    """Round in relative terms, so that 0.1 + 0.2 ties with 0.3 and 1e-9 does not tie with 2e-7."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values))))
        result = np.round(values * scale) / scale
    return np.where(np.isfinite(result), result, values)


def merge_near_ties(values: Floats) -> Floats:
    """Replace values that differ only by rounding error with the smallest of them."""
    sorted_values = np.sort(values)
    rounded = round_significant_digits(sorted_values)
    return sorted_values[rounded.searchsorted(round_significant_digits(values))]


def compute_dense_ranks(values: NDArray[Any]) -> Codes:
    """Return each value's index among the sorted distinct values. As in scipy, ties are exact."""
    return np.unique(values, return_inverse=True)[1]


def is_constant(values: Floats) -> bool:
    if len(values) == 0:
        return True
    return bool(np.ptp(round_significant_digits(np.array([values.min(), values.max()]))) == 0)


def standardize_columns(values: Floats) -> Floats:
    """Scale each column to mean 0 and sample SD 1. A constant column becomes 0."""
    if values.ndim == 2:
        return np.column_stack([standardize_columns(column.copy()) for column in values.T])
    if is_constant(values):
        return np.zeros_like(values)
    centred = values - values.mean()
    centred /= np.abs(centred).max()
    return centred / centred.std(ddof=1)


def find_complete_rows(columns: Any) -> Mask:
    """Mask the rows in which none of `columns` is NaN."""
    return np.asarray(~np.isnan(columns).any(axis=0))


def sum_by_group(values: Floats, codes: Codes, size: int = 0) -> Floats:
    """Sum the rows of a matrix that share a code."""
    return np.column_stack([np.bincount(codes, column, size) for column in values.T])


def average_by_group(values: Floats, codes: Codes) -> Floats:
    """Return the mean of each code's non-NaN values, or NaN if it has none."""
    is_observed = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        sums = np.bincount(codes, np.where(is_observed, values, 0))
        return sums / np.bincount(codes, is_observed)
