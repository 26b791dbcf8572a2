"""The difference between a metric's responses to significant and to insignificant errors."""

from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Floats, Mask, find_complete_rows, sum_by_group
from metricval.errors import InputError
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import HEAVY_TAILS, MIN_CLUSTERS, check_support
from metricval.stats.intervals import Row, append_note, build_interval_schema, prefix_interval, tidy
from metricval.stats.jackknife import JackknifeEstimate
from metricval.stats.kernels.leave_one_out import (
    compute_comoments,
    compute_leave_one_out_sums,
    sum_outer_products,
)
from metricval.stats.kernels.ranks import build_spearman
from metricval.stats.regression import ScoreRegression, build_curve_terms
from metricval.stats.sample import Sample

_SLOPE_COLUMNS = ("fall_significant", "fall_insignificant")
_SPEARMAN_COLUMNS = ("spearman_significant", "spearman_insignificant", "spearman_gap")
_COLLINEAR_COUNTS = "the significant count is a function of the total"
_NOT_CONFIRMED = Note(
    "rater_noise", "not significant after the correction for rater noise, which `p_value` includes"
)


def get_count_targets(sample: Sample) -> tuple[str, str]:
    """Return the names of the significant and the insignificant error count."""
    if not sample.has_both_counts:
        raise InputError("This statistic needs both counts. Set `errors=` and `insignificant=`.")
    return sample.targets[0], sample.targets[1]


def _estimate_rater_noise(sample: Sample, mask: Mask, regression: ScoreRegression) -> Floats | None:
    """Return the leave-one-out part of the mean counts' comoments that is due to rater noise.

    The result is None if too few clusters have a pair in `mask` with two or more raters.
    """
    ratings = sample.ratings
    counts = np.column_stack([ratings.human[target] for target in get_count_targets(sample)])
    is_used = find_complete_rows(counts.T) & mask[ratings.pairs]
    counts = counts[is_used]
    pairs = (np.cumsum(mask) - 1)[ratings.pairs[is_used]]
    rater_counts = np.maximum(np.bincount(pairs, minlength=mask.sum()), 1)
    if len(np.unique(regression.groups[rater_counts > 1])) < MIN_CLUSTERS:
        return None
    residuals = counts - sum_by_group(counts, pairs)[pairs] / rater_counts[pairs, None]
    groups = regression.groups
    products = sum_outer_products(residuals, residuals, groups[pairs], regression.group_count)
    size_terms = np.column_stack([rater_counts - 1, 1 / rater_counts])
    degrees_of_freedom, inverse_sum = compute_leave_one_out_sums(sum_by_group(size_terms, groups))
    return compute_leave_one_out_sums(products) / degrees_of_freedom * inverse_sum


def _compute_corrected_contrast(
    regression: ScoreRegression, counts: Floats, noise: Floats
) -> Floats:
    """Return a positive multiple of the difference between the noise-corrected linear slopes.

    The difference itself divides by the corrected determinant, which can be near 0. Dividing by
    the uncorrected one gives the same null hypothesis and a stable standard error.
    """
    columns = np.column_stack([counts, regression.scores])
    comoments = compute_comoments(columns, regression.groups, regression.group_count)
    with_total = (comoments[:2, :2] - noise).sum(axis=1)
    contrast = comoments[2, 0] * with_total[1] - comoments[2, 1] * with_total[0]
    determinant = comoments[0, 0] * comoments[1, 1] - comoments[0, 1] ** 2
    with np.errstate(all="ignore"):
        return contrast / determinant


def _fit_count_models(sample: Sample, metric: str, alpha: float) -> Row:
    """Return the columns of `separate` that come from regressions."""
    counts = np.column_stack([sample.human[target] for target in get_count_targets(sample)])
    mask = find_complete_rows([sample.scores[metric], *counts.T])
    counts = counts[mask]
    clusters = sample.clusters.codes[mask]
    support = check_support(clusters, *counts.T)
    regression = ScoreRegression(sample.scores[metric][mask], clusters)
    # The counts are oriented, so they are negative.
    curve_terms = build_curve_terms(-counts.sum(axis=1))
    effect = regression.estimate_coefficient(support, counts[:, 0], curve_terms)
    row = effect.summarize(alpha, undefined_reason=_COLLINEAR_COUNTS)
    for index, name in enumerate(_SLOPE_COLUMNS):
        slope = regression.estimate_coefficient(
            support.without_interval(HEAVY_TAILS), counts[:, index], counts[:, [1 - index]]
        )
        row |= prefix_interval(name, slope.summarize(alpha))
    if "p_value" not in row:
        return row
    noise = _estimate_rater_noise(sample, mask, regression)
    if noise is None:
        return row | {"noise_corrected": False}
    values = _compute_corrected_contrast(regression, counts, noise)
    corrected = JackknifeEstimate.from_values(support, values, effect.effective_clusters)
    has_same_sign = corrected.estimate * effect.estimate > 0
    p_value = corrected.summarize(alpha).get("p_value", 1.0) if has_same_sign else 1.0
    if row["p_value"] < alpha <= p_value:
        row = append_note(row, _NOT_CONFIRMED)
    if p_value > row["p_value"]:
        row |= {"p_value": p_value, "p_is_floor": False}
    return row | {"noise_corrected": True}


def separate(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Test whether a significant error decreases each score more than an insignificant one.

    The standardized score is regressed on the significant count and on three terms of the total
    count t: t, log(1 + t) and 1 / (1 + t). These absorb a response that saturates, which would
    otherwise appear as a difference. Standard errors are by the cluster jackknife.

    Rater noise attenuates the slope of the less reliable count. So if 10 or more clusters have a
    pair with several raters, the two linear slopes are also compared after the noise covariance
    is subtracted from the counts' covariance, and `p_value` is the larger of the two tests'.

    Parameters
    ----------
    sample
        Scores and error counts, with `insignificant`.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric. `estimate` is the further score decrease, in SDs, when a significant
        error replaces an insignificant one. It and its interval describe the recorded counts.
        `noise_corrected` is whether `p_value` includes the second test. `fall_significant` and
        `fall_insignificant` are the decreases per error in a linear fit on both counts.
        `spearman_gap` is `spearman_significant` minus `spearman_insignificant`. It also depends
        on the counts' variances, so it is not tested.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    targets = get_count_targets(sample)
    is_complete = ~np.isnan(sample.human["total"])
    significant, insignificant = (
        sample.estimates(bootstrap, build_spearman, target).select_rows(is_complete)
        for target in targets
    )
    rows = []
    for metric in sample.metrics:
        row = _fit_count_models(sample, metric, bootstrap.alpha)
        gap = significant[metric] - insignificant[metric]
        distributions = (significant[metric], insignificant[metric], gap)
        for name, distribution in zip(_SPEARMAN_COLUMNS, distributions, strict=True):
            row |= prefix_interval(name, distribution.summarize(bootstrap))
        rows.append(row | {"metric": metric})
    extras = build_interval_schema(*_SLOPE_COLUMNS, *_SPEARMAN_COLUMNS)
    return tidy(rows, ["metric"], extras | {"noise_corrected": pl.Boolean})
