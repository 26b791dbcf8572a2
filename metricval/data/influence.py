"""Each row's influence on a headline statistic, up to a constant factor."""

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask, standardize_columns


def compute_correlation_influence(scores: Floats, human: Floats) -> Floats:
    """Return each row's influence on Pearson's correlation of the ranks, or 0 if it is incomplete.

    The influence function is that of Devlin, Gnanadesikan and Kettenring (Biometrika, 1975).
    """
    is_complete = ~np.isnan(scores) & ~np.isnan(human)
    influence = np.zeros(len(scores))
    x, y = (
        standardize_columns(pl.Series(values[is_complete]).rank().to_numpy())
        for values in (scores, human)
    )
    if is_complete.any():
        influence[is_complete] = x * y - np.mean(x * y) * (x**2 + y**2) / 2
    return influence


def compute_mean_influence(values: Floats, groups: Codes | None = None) -> Floats:
    """Return each row's deviation from its group's mean, or 0 if its value is missing."""
    column = pl.Series(values).fill_nan(None)
    frame = pl.DataFrame({"value": column, "group": 0 if groups is None else groups})
    deviation = pl.col("value") - pl.col("value").mean().over("group")
    return frame.select(deviation.fill_null(0)).to_series().to_numpy()


def compute_auc_influence(values: Floats, is_positive: Mask) -> Floats:
    """Return each row's centred placement value (DeLong et al., Biometrics, 1988)."""
    influence = np.zeros(len(values))
    is_observed = ~np.isnan(values)
    for sign, class_mask in ((1, is_positive), (-1, ~is_positive)):
        row_mask = class_mask & is_observed
        others = np.sort(values[~class_mask & is_observed])
        if row_mask.any() and len(others):
            counts = others.searchsorted(values[row_mask], "left")
            counts += others.searchsorted(values[row_mask], "right")
            placements = counts / (2 * len(others))
            influence[row_mask] = sign * (placements - placements.mean()) / row_mask.sum()
    return influence
