"""Score drops and detection rates by class of injected error."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from metricval.data.arrays import Codes, Floats, Mask, Statistic, Weights
from metricval.stats.kernels.ranks import accumulate_weights

_THRESHOLD_QUANTILE = 0.95


def _build_threshold(values: Floats, rows: Codes) -> Statistic:
    """Build the quantile of `values[rows]`, interpolated as numpy does on the expanded rows."""
    order = rows[np.argsort(values[rows], kind="stable")]
    sorted_values = np.append(values[order], np.nan)

    def compute_statistic(weights: Weights) -> Floats:
        cumulative = accumulate_weights(weights, order)
        position = (cumulative[-1] - 1) * _THRESHOLD_QUANTILE
        neighbors = np.column_stack([np.floor(position), np.ceil(position)]).astype(np.int32)
        resamples = zip(cumulative.T, neighbors, strict=True)
        indices = np.array([column.searchsorted(ranks, "right") - 1 for column, ranks in resamples])
        low, high = sorted_values[indices.T]
        return np.where(cumulative[-1] > 0, low + (high - low) * (position % 1), np.nan)

    return compute_statistic


def build_detection(members: Floats, drops: Floats, classes: Codes, is_harmless: Mask) -> Statistic:
    """Build each metric's mean drop, relative drop and detection rate in each set of classes.

    `members` is an indicator matrix of sets by classes. The unrelated reports have the class
    code `members.shape[1]`.
    """
    class_count = members.shape[1]
    rows = np.arange(len(classes))

    def build_metric_statistic(drop: Floats) -> Statistic:
        class_drops = csr_array((drop, (classes, rows)), (class_count + 1, len(rows)))
        order = np.lexsort([drop, classes])
        sorted_drops = drop[order]
        bounds = classes[order].searchsorted(np.arange(class_count + 2))
        compute_threshold = _build_threshold(drop, np.flatnonzero(is_harmless))

        def compute_statistic(weights: Weights) -> Floats:
            cumulative = accumulate_weights(weights, order)
            sums = class_drops @ weights
            sizes = np.diff(cumulative[bounds], axis=0)
            threshold = compute_threshold(weights)
            cuts = [
                start + sorted_drops[start:end].searchsorted(threshold, "right")
                for start, end in pairwise(bounds[:-1])
            ]
            detected = cumulative[bounds[1:-1]] - np.take_along_axis(cumulative, np.array(cuts), 0)
            set_sizes = members @ sizes[:-1]
            mean_drop = np.einsum("ij,jk->ik", members, sums[:-1]) / set_sizes
            unrelated_drop = sums[-1] / sizes[-1]
            relative_drop = mean_drop / np.where(unrelated_drop > 0, unrelated_drop, np.nan)
            detection_rate = np.where(np.isnan(threshold), np.nan, members @ detected / set_sizes)
            return np.stack([mean_drop, relative_drop, detection_rate], axis=1)

        return compute_statistic

    statistics = [build_metric_statistic(drop) for drop in drops.T]
    return lambda weights: np.array([statistic(weights) for statistic in statistics])
