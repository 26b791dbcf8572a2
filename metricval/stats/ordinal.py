"""Ordinal regression of the individual ratings on each metric."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Unpack

import numpy as np
import polars as pl
from scipy.special import expit, fdtrc, logit

from metricval import limits
from metricval.data.arrays import (
    Codes,
    Floats,
    Mask,
    compute_dense_ranks,
    find_complete_rows,
    round_significant_digits,
    standardize_columns,
)
from metricval.errors import InputError
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import BootstrapDistribution, check_support
from metricval.stats.intervals import (
    INTERVAL_COLUMNS,
    Row,
    append_note,
    build_interval_schema,
    tidy,
)
from metricval.stats.jackknife import (
    JackknifeEstimate,
    compute_covariance,
    count_effective_clusters,
)
from metricval.stats.kernels.leave_one_out import MAX_GROUPS, assign_groups, compute_means_and_sds
from metricval.stats.kernels.proportional_odds import (
    ModelFit,
    ModelFitError,
    fit_cumulative_logit,
)
from metricval.stats.sample import Sample

_ODDS_RATIO_SCHEMA = build_interval_schema("odds_ratio")
COEFFICIENT_SCHEMA = {"std_error": pl.Float64, **_ODDS_RATIO_SCHEMA, "kind": pl.String}
_GRID_SIZE = 25
_MAX_INFORMATION_CELLS = 4_000_000  # the jackknife stores one information matrix per group
_RANK_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class OrdinalModel:
    """A proportional-odds model. The first `effect_count` terms are effects, not adjustments."""

    support: BootstrapDistribution
    term_names: list[str]
    terms: Floats
    effect_count: int
    levels: Codes
    observed_levels: list[str]
    """The names of the levels that occur, from worst to best."""
    empty_levels: list[str]
    clusters: Codes
    fit: ModelFit | None

    @property
    def counts(self) -> Row:
        return {"n": self.support.n, "n_clusters": self.support.n_clusters}

    def count_outcome_clusters(self, outcome: Mask) -> float:
        """Return the effective number of clusters on the rarer side of a binary `outcome`."""
        sides = (outcome, ~outcome)
        return min(count_effective_clusters(np.bincount(self.clusters, side)) for side in sides)


def _estimate_parameters(
    fit: ModelFit, support: BootstrapDistribution, terms: Floats, groups: Codes
) -> list[JackknifeEstimate]:
    """Return the estimates of the slopes, which start with those of `terms`, and the thresholds.

    A numeric term's mean and SD are estimates too, so it is standardized anew without each group.
    """
    estimates = np.concatenate([fit.slopes, fit.thresholds])
    values = np.vstack([estimates, estimates + fit.jackknife_steps]).T
    numeric = np.flatnonzero(~np.isin(terms, (0, 1)).all(axis=0))
    means, sds = compute_means_and_sds(terms[:, numeric], groups)
    values[len(fit.slopes) :] -= (values[numeric] * means).sum(axis=0)
    values[numeric] *= sds
    return [
        JackknifeEstimate.from_values(support, parameter_values, count_effective_clusters(weights))
        for parameter_values, weights in zip(values, fit.group_weights.T, strict=True)
    ]


def get_level_names(sample: Sample, target: str) -> dict[float, str]:
    """Return the name of each oriented level from worst to best: `sample.levels`, or inferred."""
    human = round_significant_digits(sample.ratings.human[target])
    values = sample.restore_human_sign(np.unique(human[~np.isnan(human)]))
    names = {value: level for level, value in sample.levels.items()}
    if not names:
        if len(values) and np.ptp(values) < limits.MAX_ORDINAL_LEVELS and not (values % 1).any():
            values = np.arange(values.min(), values.max() + 1)
        names = {value: f"{value:g}" for value in values}
    if len(names) > limits.MAX_ORDINAL_LEVELS:
        raise InputError(
            f'"{target}" has {len(names):,} levels, and an ordinal model takes at most '
            f"{limits.MAX_ORDINAL_LEVELS}. Give individual ratings with `rater=`, or use the "
            "correlations."
        )
    oriented = round_significant_digits(sample.restore_human_sign(np.array(list(names))))
    return dict(sorted(zip(oriented, names.values(), strict=True)))


def fit_model(sample: Sample, effects: Mapping[str, Floats], mask: Mask | None) -> OrdinalModel:
    """Regress the first target's ratings in `mask` on `effects`, the covariates and the raters."""
    ratings = sample.ratings
    level_names = get_level_names(sample, sample.targets[0])
    columns = {**effects, **ratings.covariates}
    human = round_significant_digits(ratings.human[sample.targets[0]])
    mask = find_complete_rows([human, *columns.values()]) & (True if mask is None else mask)
    for name, values in columns.items():
        is_indicator = name not in sample.metrics and np.isin(values[mask], (0, 1)).all()
        columns[name] = values[mask] if is_indicator else standardize_columns(values[mask])
    if ratings.raters:
        raters = ratings.raters.select_rows(mask)
        for code, name in enumerate(raters.names[1:], start=1):
            columns[f"{raters.column}={name}"] = (raters.codes == code).astype(np.float64)
    clusters = compute_dense_ranks(sample.clusters.codes[ratings.pairs[mask]])
    level_values, levels = np.unique(human[mask], return_inverse=True)
    support = check_support(clusters, human[mask])
    terms = np.column_stack([*columns.values(), np.empty((len(levels), 0))])
    fit = None
    if not support.no_estimate:
        parameter_count = terms.shape[1] + len(level_values) - 1
        max_count = np.clip(_MAX_INFORMATION_CELLS // parameter_count**2, 100, MAX_GROUPS)
        groups = assign_groups(clusters, max_count)
        try:
            fit = fit_cumulative_logit(terms, levels, groups, int(groups.max()) + 1)
        except ModelFitError as error:
            support = replace(support, no_estimate=Note(*error.args))
    is_observed = np.isin(list(level_names), level_values)
    observed = list(compress(level_names.values(), is_observed))
    empty = list(compress(level_names.values(), ~is_observed))
    return OrdinalModel(
        support, list(columns), terms, len(effects), levels, observed, empty, clusters, fit
    )


def _fit_models(sample: Sample, mask: Mask | None = None) -> Iterator[tuple[str, OrdinalModel]]:
    for metric, scores in sample.scores.items():
        yield metric, fit_model(sample, {metric: scores[sample.ratings.pairs]}, mask)


def summarize_coefficients(model: OrdinalModel, alpha: float) -> list[Row]:
    """Return a row for each slope, then for each threshold, then for each empty level."""
    if model.fit is None:
        row = model.counts | {"kind": "effect", "note": model.support.no_estimate}
        return [row | {"term": name} for name in model.term_names[: model.effect_count]]
    parameters = _estimate_parameters(model.fit, model.support, model.terms, model.fit.groups)
    empty = model.empty_levels
    note = f"empty level: no row has {', '.join(empty)}" if empty else None
    rows = []
    for index, name in enumerate(model.term_names):
        row = parameters[index].summarize(alpha)
        with np.errstate(over="ignore"):
            odds_ratios = np.exp([row.get(column, np.nan) for column in INTERVAL_COLUMNS])
        row |= dict(zip(_ODDS_RATIO_SCHEMA, odds_ratios, strict=True))
        kind = "effect" if index < model.effect_count else "adjustment"
        rows.append(append_note(row, note) | {"term": name, "kind": kind})
    for cut, (worse, better) in enumerate(pairwise(model.observed_levels)):
        threshold = parameters[len(model.term_names) + cut]
        cluster_count = model.count_outcome_clusters(model.levels > cut)
        cluster_count = min(cluster_count, threshold.effective_clusters)
        row = replace(threshold, effective_clusters=cluster_count).summarize(alpha, null=None)
        rows.append(row | {"term": f"{worse}|{better}", "kind": "threshold"})
    empty_row = model.counts | {"kind": "level", "note": "empty level"}
    return rows + [empty_row | {"term": name} for name in empty]


def ordinal(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Fit a proportional-odds model [1]_ of the first target's individual ratings on each metric.

    The model is logit P(level <= k) = threshold[k] - terms @ slopes, with levels from worst to
    best. The terms are the metric, the covariates and a fixed effect for each rater. Standard
    errors are by a one-step cluster jackknife, with t intervals on the effective cluster count.

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Confidence level. The model is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric and `term`. Its `kind` is "effect", "adjustment", "threshold", or "level"
        for a level without ratings. A slope is the log `odds_ratio` of a better level: per SD of a
        metric or a numeric covariate, and otherwise relative to the first category.

    References
    ----------
    .. [1] McCullagh, P. (1980). Regression models for ordinal data. Journal of the Royal
       Statistical Society B, 42(2), 109–127.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    rows = []
    for metric, model in _fit_models(sample):
        rows += [row | {"metric": metric} for row in summarize_coefficients(model, alpha)]
    return tidy(rows, ("metric", "term"), COEFFICIENT_SCHEMA)


def ordinal_without_each_rater(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Refit each metric's `ordinal` model with each rater omitted in turn.

    Parameters
    ----------
    sample
        Scores and human ratings, with `rater`.
    bootstrap
        Confidence level. The model is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per rater and metric, with the metric's slope. `without` is the omitted rater.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    raters = sample.ratings.raters
    if raters is None:
        raise InputError("Omitting each rater needs the column of raters. Set `rater=`.")
    rows = [
        summarize_coefficients(model, alpha)[0] | {"metric": metric, "without": name}
        for code, name in enumerate(raters.names)
        for metric, model in _fit_models(sample, raters.codes != code)
    ]
    return tidy(rows, ("metric", "without"), COEFFICIENT_SCHEMA)


def _fit_binary_logit(model: OrdinalModel, fit: ModelFit, cut: int) -> ModelFit:
    """Fit a binary logit at `cut`, with the groups of `fit`. The first slope is the metric's.

    If the outcome is constant at one value of an indicator, that indicator's coefficient is
    infinite and those rows have no information about the slope, so they are excluded.
    """
    outcome = (model.levels > cut).astype(np.intp)
    mask = np.ones(len(outcome), bool)
    indicators = [column for column in model.terms.T[1:] if np.isin(column, (0, 1)).all()]
    groups = [column == value for column in indicators for value in (0, 1)]
    for group in [*groups, ~np.any(indicators, axis=0)] if indicators else []:
        if group.any() and np.ptp(outcome[group]) == 0:
            mask &= ~group
    if not mask.any() or np.ptp(outcome[mask]) == 0:
        raise ModelFitError("separation", "perfect separation at this cut")
    terms = model.terms[mask]
    pivots = np.abs(np.diag(np.linalg.qr(np.column_stack([np.ones(len(terms)), terms]), "r")))[1:]
    if len(pivots) < terms.shape[1] or pivots[0] < _RANK_TOLERANCE:
        raise ModelFitError("too_few_rows", "too few rows at this cut")
    independent_terms = terms[:, pivots > _RANK_TOLERANCE]
    return fit_cumulative_logit(independent_terms, outcome[mask], fit.groups[mask], fit.group_count)


def _check_proportional_odds(model: OrdinalModel, fit: ModelFit, alpha: float) -> Iterator[Row]:
    """Yield a binary logit's slope at each cut, then a jackknife Wald test of equality."""
    slopes = []
    steps = []
    for cut, (worse, better) in enumerate(pairwise(model.observed_levels)):
        keys = {"statistic": "slope_at_cut", "cut": f"{worse}|{better}"}
        try:
            binary_fit = _fit_binary_logit(model, fit, cut)
        except ModelFitError as error:
            yield keys | {"note": Note(*error.args)}
            continue
        support = check_support(model.clusters, (model.levels > cut).astype(np.float64))
        slope = _estimate_parameters(binary_fit, support, model.terms[:, :1], fit.groups)[0]
        yield keys | slope.summarize(alpha)
        if not slope.no_interval:
            slopes.append(slope.estimate)
            steps.append(binary_fit.jackknife_steps[:, 0])
    row: Row = {"statistic": "proportional_odds"}
    contrast_count = len(slopes) - 1
    cluster_count = count_effective_clusters(fit.group_weights[:, 0])
    denominator_df = cluster_count - contrast_count
    if contrast_count < 1 or denominator_df < 2:
        yield row | {"note": "no test: fewer than two cuts have intervals, or too few clusters"}
        return
    contrasts = np.diff(slopes)
    covariance = compute_covariance(np.diff(steps, axis=0).T)
    wald = contrasts @ np.linalg.pinv(covariance) @ contrasts
    # Hotelling's scaling, because the covariance is estimated from the clusters.
    f = wald * denominator_df / (contrast_count * (cluster_count - 1))
    yield row | {"estimate": f, "p_value": fdtrc(contrast_count, denominator_df, f)}


def ordinal_checks(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Check the fit and the proportional-odds assumption of each metric's `ordinal` model.

    As in Brant's test [1]_, a binary logit is fitted at each cut between levels. The Wald
    statistic W for equal slopes of the metric uses their cluster-jackknife covariance. With q
    contrasts and G effective clusters, Hotelling's F = W (G - q) / (q (G - 1)) is referred to
    F(q, G - q).

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Confidence level. The model is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric and `statistic`: "log_likelihood"; "log_likelihood_gain" over the model
        without the metric; "slope_at_cut" for each `cut`; and "proportional_odds", which is F. A
        small p-value of F means that the slope differs between cuts. The gain has no p-value,
        because a likelihood-ratio test assumes independent rows.

    References
    ----------
    .. [1] Brant, R. (1990). Assessing proportionality in the proportional odds model for ordinal
       logistic regression. Biometrics, 46(4), 1171–1178.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    rows: list[Row] = []
    for metric, model in _fit_models(sample):
        checks: list[Row] = [{"statistic": "log_likelihood", "note": model.support.no_estimate}]
        if model.fit is not None:
            reduced_fit = fit_cumulative_logit(
                model.terms[:, 1:], model.levels, model.fit.groups, model.fit.group_count
            )
            gain = model.fit.log_likelihood - reduced_fit.log_likelihood
            checks[0]["estimate"] = model.fit.log_likelihood
            checks.append({"statistic": "log_likelihood_gain", "estimate": gain})
            checks += _check_proportional_odds(model, model.fit, alpha)
        rows += [model.counts | row | {"metric": metric} for row in checks]
    return tidy(rows, ("metric", "statistic", "cut"), {"std_error": pl.Float64})


def level_probabilities(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Predict each level's probability as a function of the score, from the `ordinal` model.

    Probabilities are averaged over the observed raters and covariates. Intervals are by the
    delta method on the logit scale.

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Confidence level. The model is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric, `score` and `level`. The 25 scores span the 1st to the 99th percentile,
        and have their original sign. A metric whose model has no fit has no rows.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    ratings = sample.ratings
    mask = find_complete_rows([ratings.human[sample.targets[0]], *ratings.covariates.values()])
    rows = []
    for metric, model in _fit_models(sample):
        if model.fit is None:
            continue
        scores = sample.get_raw_scores(metric)[ratings.pairs[mask]]
        low, high = np.quantile(model.terms[:, 0], [0.01, 0.99])
        z_grid = np.linspace(low, high, _GRID_SIZE)
        score_grid = np.polyval(np.polyfit(model.terms[:, 0], scores[~np.isnan(scores)], 1), z_grid)
        adjustments, counts = np.unique(model.terms[:, 1:], axis=0, return_counts=True)
        keys = {"metric": metric, "higher_is_better": metric not in sample.lower_is_better}
        covariance = compute_covariance(model.fit.jackknife_steps)
        slope_clusters = count_effective_clusters(model.fit.group_weights[:, 0])
        cluster_counts = {
            level: min(slope_clusters, model.count_outcome_clusters(model.levels == index))
            for index, level in enumerate(model.observed_levels)
        }
        for z, score in zip(z_grid, score_grid, strict=True):
            terms = np.insert(adjustments, 0, z, axis=1)
            predictions = model.fit.predict_probabilities(terms, counts / counts.sum())
            for level, p, gradient in zip(model.observed_levels, *predictions, strict=True):
                p = np.clip(p, 1e-12, 1 - 1e-12)
                std_error = np.sqrt(max(gradient @ covariance @ gradient, 0))
                on_logit_scale = JackknifeEstimate(
                    model.support, logit(p), std_error / (p * (1 - p)), cluster_counts[level]
                )
                row = on_logit_scale.summarize(alpha, null=None)
                row |= {column: expit(row[column]) for column in INTERVAL_COLUMNS if column in row}
                rows.append(row | keys | {"level": level, "score": score})
    key_schema = {"metric": pl.String, "level": pl.String, "score": pl.Float64}
    return tidy(rows, key_schema, {"higher_is_better": pl.Boolean})
