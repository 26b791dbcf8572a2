"""Agreement with human ratings, adjusted for report length."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from metricval.errors import InputError
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.estimates import Estimates
from metricval.stats.intervals import build_interval_schema, prefix_interval, tidy
from metricval.stats.kernels.ranks import build_partial_spearman, build_spearman
from metricval.stats.rater_adjustment import adjust_for_raters, compute_with_adjusted_tests
from metricval.stats.sample import Sample
from metricval.stats.simultaneous import widen_to_simultaneous


def control_length(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate each metric's partial Spearman correlation, given both reports' word counts.

    The ranks of the score and of the target are each regressed on the ranks of the two word
    counts, and the residuals are correlated.

    Parameters
    ----------
    sample
        Scores and human ratings, from a table that has both text columns.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        For each target, a row for each metric, with the unadjusted correlation as `spearman`. Three
        baseline rows follow, with Spearman's correlation of "(shorter reference)", "(shorter
        candidate)" and "(closer lengths)".
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    return assess_length_control(sample, bootstrap).table


class LengthControl(NamedTuple):
    """The table, and two families of simultaneous intervals for the first target."""

    table: pl.DataFrame
    adjusted: pl.DataFrame
    """The metrics' partial correlations."""
    unadjusted: pl.DataFrame
    """The metrics' correlations, followed by the three baselines'."""


class _LengthEstimates(NamedTuple):
    adjusted: Estimates
    unadjusted: Estimates
    baselines: Estimates


def _build_estimates(sample: Sample, bootstrap: Bootstrap, target: str) -> _LengthEstimates:
    if sample.lengths is None:
        raise InputError("Length control needs both texts. Set `reference=` and `candidate=`.")
    reference, candidate = sample.lengths
    baselines = {
        "(shorter reference)": -reference,
        "(shorter candidate)": -candidate,
        "(closer lengths)": -np.abs(reference - candidate),
    }
    clusters = sample.clusters.codes
    human = [sample.human[target]]
    return _LengthEstimates(
        Estimates(
            bootstrap, sample.scores, clusters, build_partial_spearman, human, sample.lengths
        ),
        sample.estimates(bootstrap, build_spearman, target),
        Estimates(bootstrap, baselines, clusters, build_spearman, human),
    )


def _summarize_targets(
    sample: Sample, bootstrap: Bootstrap, build: Callable[..., _LengthEstimates]
) -> pl.DataFrame:
    rows = []
    for target in sample.targets:
        adjusted, unadjusted, baselines = build(sample, bootstrap, target)
        rows += [
            {"metric": metric, "target": target, "statistic": "partial_spearman"}
            | adjusted[metric].summarize(bootstrap, undefined_reason="length explains every rank")
            | prefix_interval("spearman", unadjusted[metric].summarize(bootstrap))
            for metric in sample.metrics
        ]
        rows += baselines.summaries(target=target, statistic="spearman")
    return tidy(rows, ("metric", "target", "statistic"), build_interval_schema("spearman"))


def assess_length_control(sample: Sample, bootstrap: Bootstrap) -> LengthControl:
    """Compute the table of `control_length` and its simultaneous tests, from the same draws."""
    build = cache(_build_estimates)
    table = compute_with_adjusted_tests(
        partial(_summarize_targets, bootstrap=bootstrap, build=build), sample
    )

    def summarize_family(*members: Estimates) -> pl.DataFrame:
        family = {name: member[name] for member in members for name in member.columns}
        rows = tidy((row for member in members for row in member.summaries()), ["metric"])
        return widen_to_simultaneous(rows, family, bootstrap, use_fisher_z=True)

    adjusted, unadjusted, baselines = build(adjust_for_raters(sample), bootstrap, sample.targets[0])
    return LengthControl(table, summarize_family(adjusted), summarize_family(unadjusted, baselines))
