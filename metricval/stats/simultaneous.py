"""Simultaneous inference on several statistics that share their bootstrap draws.

Tables show pointwise intervals. A finding selects among many of them, so it is tested with bounds
that hold for the whole family: see `add_claim_signs`.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, stdtrit

from metricval.data.arrays import Codes, Floats
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import BootstrapDistribution

CLAIM_SIGN = "claim_sign"
"""A working column: 1 or -1 if a row is significantly above or below the null value, else 0."""
IS_ABOVE_NULL = pl.col(CLAIM_SIGN) > 0
IS_BELOW_NULL = pl.col(CLAIM_SIGN) < 0

_FISHER_SCALE = 0.9999  # keeps Fisher's z of a correlation of 1 finite
_TOLERANCE = 1e-12


def compute_simultaneous_bounds[Key: Hashable](
    distributions: Mapping[Key, BootstrapDistribution],
    bootstrap: Bootstrap,
    *,
    use_fisher_z: bool = False,
    is_one_tailed: bool = False,
) -> dict[Key, tuple[float, float]]:
    """Compute single-step max-|t| bounds [1]_, which cover all the statistics at once.

    The critical value is a quantile of the maximum of the centered, standardized draws. As in the
    pointwise intervals, it is expanded to Student's t for the number of clusters.

    Parameters
    ----------
    distributions
        One family of statistics, by any key.
    bootstrap
        The bootstrap that produced the values.
    use_fisher_z
        Whether the statistics are correlations, to be standardized on Fisher's z scale.
    is_one_tailed
        Whether to take the maximum of t instead of |t|. Each upper bound is then infinite.

    Returns
    -------
    dict
        The lower and upper bound, by key. A statistic that has no pointwise interval is absent.

    References
    ----------
    .. [1] Westfall, P. H., and Young, S. S. (1993). Resampling-Based Multiple Testing. Wiley.
    """
    family = {
        key: distribution
        for key, distribution in distributions.items()
        if "ci_low" in distribution.summarize(bootstrap, null=None)
    }
    if not family:
        return {}
    values = np.array([distribution.values for distribution in family.values()])
    values[~np.isfinite(values)] = np.nan
    if use_fisher_z:
        values = np.arctanh(values * _FISHER_SCALE)
    cluster_counts = np.array([distribution.n_clusters for distribution in family.values()])
    margins = _compute_margins(values[:, 1:], cluster_counts, bootstrap.confidence, is_one_tailed)
    bounds = np.array([values[:, 0] - margins, values[:, 0] + margins])
    if use_fisher_z:
        bounds = np.clip(np.tanh(bounds) / _FISHER_SCALE, -1, 1)
    if is_one_tailed:
        bounds[1] = np.inf
    return dict(zip(family, map(tuple, bounds.T.tolist()), strict=True))


def _compute_margins(
    draws: Floats, cluster_counts: Codes, confidence: float, is_one_tailed: bool
) -> Floats:
    standard_errors = np.nanstd(draws, axis=1, ddof=1)
    centered = np.nan_to_num(draws - np.nanmean(draws, axis=1, keepdims=True))
    t = centered / np.where(standard_errors > _TOLERANCE, standard_errors, np.inf)[:, None]
    maxima = (t if is_one_tailed else np.abs(t)).max(axis=0)
    tail = ndtr(-np.quantile(maxima, confidence, method="higher"))
    expansions = np.sqrt(cluster_counts / (cluster_counts - 1))
    return np.asarray(-stdtrit(cluster_counts - 1, tail) * expansions * standard_errors)


def add_claim_signs(
    table: pl.DataFrame,
    distributions: Mapping[Any, BootstrapDistribution],
    bootstrap: Bootstrap,
    *,
    keys: Sequence[str] = ("metric",),
    null: float = 0.0,
    use_fisher_z: bool = False,
) -> pl.DataFrame:
    """Add the column `CLAIM_SIGN`, which says what a finding may claim about each row.

    A section's `compute` adds the column. Its `describe` filters on `IS_ABOVE_NULL` or
    `IS_BELOW_NULL`, and passes `table.drop(CLAIM_SIGN)` to `Section`.

    Parameters
    ----------
    table
        A tidy table with pointwise intervals.
    distributions
        The family, by the value of the key column, or by a tuple if there are several `keys`.
    bootstrap
        The bootstrap that produced the values.
    keys
        The columns that identify a row's distribution. A row without one has the sign 0.
    null
        Value under the null hypothesis.
    use_fisher_z
        Whether the statistics are correlations.

    Returns
    -------
    polars.DataFrame
        The sign is not 0 only if both the simultaneous and the pointwise interval exclude `null`.
    """
    widened = widen_to_simultaneous(
        table, distributions, bootstrap, keys=keys, use_fisher_z=use_fisher_z
    )
    is_above = (widened["ci_low"] > null + _TOLERANCE).cast(pl.Int64)
    is_below = (widened["ci_high"] < null - _TOLERANCE).cast(pl.Int64)
    return table.with_columns((is_above - is_below).fill_null(0).alias(CLAIM_SIGN))


def widen_to_simultaneous(
    table: pl.DataFrame,
    distributions: Mapping[Any, BootstrapDistribution],
    bootstrap: Bootstrap,
    *,
    keys: Sequence[str] = ("metric",),
    use_fisher_z: bool = False,
) -> pl.DataFrame:
    """Widen each row's interval to contain its simultaneous bounds, for a finding to quote.

    The parameters are those of `add_claim_signs`. A row outside the family gets a null interval.
    """
    bounds = compute_simultaneous_bounds(distributions, bootstrap, use_fisher_z=use_fisher_z)
    intervals: list[tuple[float | None, float | None]] = []
    for row in table.iter_rows(named=True):
        key = row[keys[0]] if len(keys) == 1 else tuple(row[name] for name in keys)
        if key not in bounds or row["ci_low"] is None:
            intervals.append((None, None))
            continue
        low, high = bounds[key] if len(bounds) > 1 else (row["ci_low"], row["ci_high"])
        intervals.append((min(low, row["ci_low"]), max(high, row["ci_high"])))
    schema = dict.fromkeys(("ci_low", "ci_high"), pl.Float64)
    return table.with_columns(pl.DataFrame(intervals, schema, orient="row").get_columns())
