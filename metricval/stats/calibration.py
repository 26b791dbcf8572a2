"""The expected human value at each score."""

import warnings
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtrit

from metricval.data.arrays import Codes, Floats, average_by_group, is_constant, merge_near_ties
from metricval.errors import InputError
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import CONSTANT_SCORES, check_support
from metricval.stats.intervals import Row, tidy
from metricval.stats.jackknife import count_effective_clusters
from metricval.stats.sample import Sample

_DECILES = np.arange(1, 10) / 10
_MIN_ROWS = 20
_MAX_JACKKNIFE_GROUPS = 2_000  # further clusters are pooled
_MIN_EFFECTIVE_CLUSTERS = 5
_MAX_MARGIN = 4.0  # on the scale of the link: a factor of 55
# Simulation chose these. With fewer knots, smoothing bias lowers the coverage.
_KNOTS_PER_FIFTH_ROOT = 2.7
_MAX_KNOTS = 24
_MIN_TAIL_ROWS = 4
_COUNT_PADDING = 0.2
_RANGE_PADDING = 0.05
_KEYS = {"metric": pl.String, "target": pl.String, "score": pl.Float64}


def calibration(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    scores: Sequence[float] | None = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate the expected human value of a report pair, given its score.

    The estimand is the conditional mean of the raters' mean. statsmodels fits it by
    quasi-likelihood: a Poisson model for error counts, and a fractional logit [1]_ on the observed
    range for ratings and named levels. The predictor is a natural cubic spline in the normal
    scores of the metric's ranks, so no linear or monotonic response is assumed. The knot count
    grows with the row count. To keep the fit finite, counts are shifted by 20% of their mean, and
    a rating's range is padded by 5%. The results are transformed back.

    Intervals are pointwise, on the scale of the link, from the larger of the one-step cluster
    jackknife's and the model's standard error. They are for the mean, and do not bound a single
    report's value.

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Confidence level. The model is not resampled, so the other settings have no effect.
    scores
        The scores at which to evaluate every metric's curve, with the sign that they have in the
        table. Defaults to each metric's nine deciles.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target, metric and `score`. The estimate is null outside the observed scores.
        The interval is null at a score that few clusters inform. There is no p-value.

    References
    ----------
    .. [1] Papke, L. E. and Wooldridge, J. M. (1996). Econometric methods for fractional response
       variables with an application to 401(k) plan participation rates. Journal of Applied
       Econometrics, 11(6), 619–632.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    grid = None if scores is None else np.unique(np.asarray(scores, np.float64))
    if grid is not None and not (len(grid) and np.isfinite(grid).all()):
        raise InputError("`scores=` needs one or more finite numbers.")
    rows = []
    for target in sample.targets:
        human = sample.restore_human_sign(sample.human[target])
        is_count = is_count_target(sample)
        for metric in sample.metrics:
            values = sample.get_raw_scores(metric)
            mask = ~np.isnan(values) & ~np.isnan(human)
            clusters = sample.clusters.codes[mask]
            curve = _estimate_curve(values[mask], human[mask], clusters, grid, is_count, bootstrap)
            keys = {"metric": metric, "target": target}
            keys_and_direction = keys | {"higher_is_better": metric not in sample.lower_is_better}
            rows += [keys_and_direction | row for row in curve]
    return tidy(rows, _KEYS, {"higher_is_better": pl.Boolean})


def is_count_target(sample: Sample) -> bool:
    """Return True if the targets get the Poisson model, and False for the fractional logit."""
    return sample.counts_errors and not sample.levels


def _estimate_curve(
    scores: Floats,
    human: Floats,
    clusters: Codes,
    grid: Floats | None,
    is_count: bool,
    bootstrap: Bootstrap,
) -> list[Row]:
    support = check_support(clusters, human)
    counts: Row = {"n": support.n, "n_clusters": support.n_clusters}
    if support.no_estimate or is_constant(scores):
        return [counts | {"note": support.no_estimate or CONSTANT_SCORES}]
    if support.n < _MIN_ROWS:
        return [counts | {"note": f"fewer than {_MIN_ROWS} rows"}]
    scores = merge_near_ties(scores)
    if grid is None:
        grid = np.unique(np.quantile(scores, _DECILES, method="inverted_cdf"))
    design, bins, grid_design = build_spline_basis(scores, grid)
    offset, scale = get_response_scale(human, is_count)
    response = (human - offset) / scale
    fit = _fit_model(response, design, bins, is_count)
    if fit is None:
        return [counts | {"note": "the model did not converge"}]

    predictors = grid_design @ fit.params
    margins = np.full(len(grid), np.nan)
    if not support.no_interval:
        margins = _compute_margins(fit, response, bins, clusters, grid_design, bootstrap.alpha)
    responses = fit.family.link.inverse(predictors + np.array([0 * predictors, -margins, margins]))
    limits = (0, np.inf) if is_count else (human.min(), human.max())
    curve = (offset + scale * responses).clip(*limits)
    rows = []
    for score, (estimate, low, high) in zip(grid, curve.T, strict=True):
        row = counts | {"score": score}
        if not scores.min() <= score <= scores.max():
            row["note"] = "outside the observed scores"
        elif np.isfinite(high):
            row |= {"estimate": estimate, "ci_low": low, "ci_high": high}
        else:
            reason = support.no_interval or "too few clusters near this score"
            row |= {"estimate": estimate, "note": f"no interval: {reason}"}
        rows.append(row)
    return rows


def get_response_scale(human: Floats, is_count: bool) -> tuple[float, float]:
    """Return the offset and scale that keep the model's response away from its limits.

    Otherwise a range of scores without errors sends the linear predictor to minus infinity, and
    the spline then misfits the neighbouring scores.
    """
    if is_count:
        return -_COUNT_PADDING * human.mean(), 1.0
    padding = _RANGE_PADDING * np.ptp(human)
    return human.min() - padding, np.ptp(human) + 2 * padding


def build_spline_basis(scores: Floats, grid: Floats) -> tuple[Floats, Codes, Floats]:
    """Return the spline basis of each bin of `scores`, each row's bin, and the basis at `grid`.

    A bin is a normal score rounded to 0.01, so the model has under 1,000 rows at any sample size.
    """
    from scipy.interpolate import CubicSpline

    levels, level_codes, level_counts = np.unique(scores, return_inverse=True, return_counts=True)
    normal_scores = ndtri((np.cumsum(level_counts) - level_counts / 2) / len(scores)).round(2)
    bin_values, level_bins = np.unique(normal_scores, return_inverse=True)
    knot_count = min(round(_KNOTS_PER_FIFTH_ROOT * len(scores) ** 0.2), _MAX_KNOTS)
    knots = bin_values
    if len(bin_values) > knot_count:
        probabilities = np.linspace(0, 1, knot_count)
        # A knot in each tail keeps a few extreme counts from bending the curve at the deciles.
        tail = probabilities[1] / 3
        if tail * len(scores) >= _MIN_TAIL_ROWS:
            probabilities = np.append(probabilities, [tail, 1 - tail])
        # Knots are observed values, which makes the basis full rank.
        quantiles = np.quantile(scores, probabilities, method="inverted_cdf")
        knots = np.unique(normal_scores[levels.searchsorted(quantiles)])
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    grid_design = spline(np.interp(grid, levels, normal_scores))
    return spline(bin_values), level_bins[level_codes], grid_design


def _fit_model(response: Floats, design: Floats, bins: Codes, is_count: bool) -> Any:
    """Return statsmodels' fit, or None if it fails."""
    from statsmodels.genmod.families import Binomial, Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    means = average_by_group(response, bins)
    family = Poisson() if is_count else Binomial()
    # A saturated model has no residual degrees of freedom, which causes harmless warnings.
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = GLM(means, design, family, var_weights=np.bincount(bins)).fit()
        except ValueError:
            return None
    return fit if fit.converged else None


def _compute_margins(
    fit: Any, response: Floats, bins: Codes, clusters: Codes, grid_design: Floats, alpha: float
) -> Floats:
    """Return the half-width of each grid point's interval, or NaN where it is unreliable."""
    groups = np.unique(clusters, return_inverse=True)[1] % _MAX_JACKKNIFE_GROUPS
    design = fit.model.exog
    residuals, variances = np.zeros((2, groups.max() + 1, len(design)))
    np.add.at(residuals, (groups, bins), response - fit.mu[bins])
    np.add.at(variances, (groups, bins), fit.family.variance(fit.mu)[bins])
    gradients = residuals @ design
    hessians = np.tensordot(variances, design[:, :, None] * design[:, None, :], 1)
    hessian = hessians.sum(axis=0)
    # The ridge keeps the matrix invertible without a cluster that alone informs a coefficient.
    hessian += 1e-10 * np.trace(hessian) * np.eye(len(hessian))
    steps = np.linalg.solve(hessian - hessians, gradients[..., None])[..., 0] @ grid_design.T
    standard_errors = np.sqrt((len(steps) - 1) * steps.var(axis=0))

    # Each cluster's share of the model's variance at a grid point gives the degrees of freedom.
    contrasts = np.linalg.solve(hessian, grid_design.T)
    shares = ((hessians @ contrasts) * contrasts).sum(axis=1)
    effective_counts = np.array([count_effective_clusters(column) for column in shares.T])
    # The jackknife misses smoothing bias and rare large counts, so its floor is the model's SE.
    dispersion = min(response.var() / fit.family.variance(response.mean()), 1)
    standard_errors = np.maximum(standard_errors, np.sqrt(dispersion * shares.sum(axis=0)))
    margins = stdtrit(effective_counts - 1, 1 - alpha / 2) * standard_errors
    is_reliable = (effective_counts >= _MIN_EFFECTIVE_CLUSTERS) & (margins < _MAX_MARGIN)
    return np.where(is_reliable, margins, np.nan)
