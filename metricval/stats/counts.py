"""Accuracy and calibration of metrics that predict an error count."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Floats, average_by_group, round_significant_digits
from metricval.errors import InputError, suggest_name
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.estimates import Estimates, estimate_mean
from metricval.stats.intervals import tidy
from metricval.stats.kernels.moments import build_mean
from metricval.stats.sample import Sample


def _get_predicted_and_observed(sample: Sample, metric: str, target: str) -> tuple[Floats, Floats]:
    if not sample.counts_errors:
        raise InputError("A predicted count needs error counts. Set `errors=`, not `rating=`.")
    if metric not in sample.metrics:
        hint = suggest_name(metric, sample.metrics)
        raise InputError(f'`predicts=` names "{metric}", which is not among the metrics. {hint}')
    observed = sample.restore_human_sign(sample.human[sample.resolve_target(target)])
    return sample.get_raw_scores(metric), observed


def count_accuracy(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    predicts: Mapping[str, str],
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate the mean absolute error, bias and exact agreement of predicted error counts.

    The bias is the predicted count minus the raters' mean. Exact agreement compares the rounded
    prediction with each individual rating, because a mean of counts is rarely an integer.

    Parameters
    ----------
    sample
        Scores and error counts.
    bootstrap
        Resample count, seed and confidence level.
    predicts
        The target or category whose count each metric predicts, by metric name.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        For each metric, a row for each `statistic`: "mean_absolute_error", "bias" and
        "exact_agreement". Only the bias has a p-value.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    pairs = sample.ratings.pairs
    rows = []
    for metric, target in predicts.items():
        predicted, observed = _get_predicted_and_observed(sample, metric, target)
        ratings = sample.restore_human_sign(sample.ratings.human[target])
        residuals = np.floor(predicted + 0.5)[pairs] - ratings
        is_exact = np.where(np.isnan(residuals), np.nan, residuals == 0)
        columns = {
            "mean_absolute_error": np.abs(predicted - observed),
            "bias": predicted - observed,
            "exact_agreement": average_by_group(is_exact, pairs),
        }
        estimates = Estimates(bootstrap, columns, sample.clusters.codes, build_mean)
        for row in estimates.summaries("statistic", metric=metric, target=target):
            is_tested = row["statistic"] == "bias"
            rows.append(row if is_tested else row | {"p_value": None, "p_is_floor": None})
    return tidy(rows, ("metric", "target", "statistic"))


def count_calibration(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    predicts: Mapping[str, str],
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate the mean predicted count at each observed count, rounded to an integer.

    Parameters
    ----------
    sample
        Scores and error counts.
    bootstrap
        Resample count, seed and confidence level.
    predicts
        The target or category whose count each metric predicts, by metric name.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric and rounded count. `human` is the mean observed count of those pairs.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    rows = []
    for metric, target in predicts.items():
        predicted, observed = _get_predicted_and_observed(sample, metric, target)
        rounded = np.floor(round_significant_digits(observed) + 0.5)
        rounded[np.isnan(predicted)] = np.nan
        for count in np.unique(rounded[~np.isnan(rounded)]):
            mask = rounded == count
            row = estimate_mean(predicted[mask], sample.clusters.codes[mask], bootstrap)
            rows.append(row | {"metric": metric, "target": target, "human": observed[mask].mean()})
    return tidy(rows, {"metric": pl.String, "target": pl.String, "human": pl.Float64})
