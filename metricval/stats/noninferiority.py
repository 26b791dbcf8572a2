"""Non-inferiority of a metric to a single rater."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask, Weights, is_constant, merge_near_ties
from metricval.errors import InputError
from metricval.notes import Note
from metricval.options import AnalysisOptions
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import (
    CONSTANT_SCORES,
    MIN_CLUSTERS,
    BootstrapDistribution,
    check_support,
)
from metricval.stats.intervals import append_note, tidy
from metricval.stats.kernels.ranks import build_spearman
from metricval.stats.sample import Sample
from metricval.stats.simultaneous import CLAIM_SIGN, compute_simultaneous_bounds

_SCHEMA = {"margin": pl.Float64, "noninferior": pl.Boolean, "n_raters": pl.Int64}
_MAX_ABS_RHO = 0.999  # keeps Fisher's z finite
_NO_SHARED_PAIRS = Note("no_shared_pairs", "no scored pair has two raters")
_NO_USABLE_RATER = Note("no_usable_rater", "no rater's correlation with the others is defined")
_SPARSE_RATERS = Note(
    "sparse_raters", f"no rater shares {MIN_CLUSTERS} clusters with varied ratings with the others"
)


@dataclass(frozen=True, eq=False)
class _RaterSplit:
    """One rater's values, and the other raters' mean, on the sample rows that they share."""

    rows: Codes
    values: Floats
    rest_means: Floats


def noninferiority(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    margin: float | None = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Test whether a metric agrees with a panel of raters nearly as well as one more rater does.

    Each rater is held out in turn. The estimand is the metric's Spearman correlation with the
    other raters' mean, minus the held-out rater's, averaged over raters with equal weight. Both
    correlations use the same pairs. Clusters are resampled and raters are not, so the interval is
    for these raters on new studies.

    A rater who shares too few clusters for an interval is not held out, unless that is true of
    every rater. Such a rater still counts in the other raters' mean.

    Parameters
    ----------
    sample
        Scores and human ratings, with `rater`.
    bootstrap
        Resample count, seed and confidence level.
    margin
        The largest acceptable deficit in correlation. Defaults to the sample's setting. Without a
        margin there is no verdict.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target and metric. `noninferior` is whether `ci_low` exceeds minus `margin`,
        without correction for the number of metrics. `n_raters` counts the held-out raters. The
        p-value tests a difference of 0.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    return estimate_noninferiority(sample, bootstrap, margin).drop(CLAIM_SIGN)


def estimate_noninferiority(
    sample: Sample, bootstrap: Bootstrap, margin: float | None = None
) -> pl.DataFrame:
    """Return the table of `noninferiority`, with each row's simultaneous test as `CLAIM_SIGN`."""
    margin = AnalysisOptions(margin=sample.settings.margin if margin is None else margin).margin
    batches: dict[bytes, list[str]] = {}
    for metric, scores in sample.scores.items():
        batches.setdefault(np.isnan(scores).tobytes(), []).append(metric)
    ordered_rows = []
    for target in sample.targets:
        contrasts = {}
        rows = {}
        for metrics in batches.values():
            scores = np.column_stack([sample.scores[metric] for metric in metrics])
            all_raters = list(_iterate_rater_splits(sample, target, ~np.isnan(scores[:, 0])))
            correlations, rater_count = _resample_correlations(
                scores, all_raters, sample.clusters.codes, bootstrap
            )
            for index, metric in enumerate(metrics, start=1):
                contrasts[metric] = _contrast_fisher_z(
                    correlations[index], correlations[0], margin or 0
                )
                difference = correlations[index] - correlations[0]
                row = difference.summarize(bootstrap, undefined_reason=CONSTANT_SCORES)
                if 0 < rater_count < len(all_raters):
                    omitted = f"{len(all_raters) - rater_count} of {len(all_raters)} raters"
                    row = append_note(row, f"{omitted} had too few varied ratings to be held out")
                if margin is not None and "ci_low" in row:
                    row["noninferior"] = row["ci_low"] > -margin
                rows[metric] = row | {"metric": metric, "target": target, "n_raters": rater_count}
        for metric, (low, _) in compute_simultaneous_bounds(contrasts, bootstrap).items():
            rows[metric][CLAIM_SIGN] = 1 if low > 0 and rows[metric].get("noninferior") else 0
        ordered_rows += [rows[metric] | {"margin": margin} for metric in sample.metrics]
    return tidy(ordered_rows, ("metric", "target"), _SCHEMA | {CLAIM_SIGN: pl.Int64})


def _contrast_fisher_z(
    metric: BootstrapDistribution, rater: BootstrapDistribution, margin: float
) -> BootstrapDistribution:
    """Return a statistic that is positive if and only if `metric` - `rater` exceeds -`margin`.

    A correlation that is high by chance has a small standard error, so a max-t test of the
    untransformed difference is liberal.
    """
    correlations = np.clip([metric.values, rater.values - margin], -_MAX_ABS_RHO, _MAX_ABS_RHO)
    return metric.with_values(np.subtract(*np.arctanh(correlations)))


def _iterate_rater_splits(sample: Sample, target: str, is_scored: Mask) -> Iterator[_RaterSplit]:
    ratings = sample.ratings
    if ratings.raters is None:
        raise InputError("Non-inferiority to a rater needs the column of raters. Set `rater=`.")
    is_rated = ~np.isnan(ratings.human[target]) & is_scored[ratings.pairs]
    mask = is_rated & (np.bincount(ratings.pairs, is_rated)[ratings.pairs] > 1)
    rows = ratings.pairs[mask]
    values = ratings.human[target][mask]
    raters = ratings.raters.codes[mask]
    rest_sums = np.bincount(rows, values)[rows] - values
    rest_means = merge_near_ties(rest_sums / (np.bincount(rows)[rows] - 1))
    for code in np.unique(raters):
        rater_mask = raters == code
        yield _RaterSplit(rows[rater_mask], values[rater_mask], rest_means[rater_mask])


def _resample_correlations(
    scores: Floats, raters: list[_RaterSplit], clusters: Codes, bootstrap: Bootstrap
) -> tuple[BootstrapDistribution, int]:
    """Return the mean correlations (the raters', then each column's), and the rater count."""
    supports = {
        rater: check_support(clusters[rater.rows], rater.values, rater.rest_means)
        for rater in raters
    }
    defined = [rater for rater in raters if not supports[rater].no_estimate]
    supported = [rater for rater in defined if not supports[rater].no_interval]
    selected = supported or defined
    if not selected:
        reason = _NO_USABLE_RATER if raters else _NO_SHARED_PAIRS
        return BootstrapDistribution(np.full(1, np.nan), 0, 0, no_estimate=reason), 0

    rows = np.unique(np.concatenate([rater.rows for rater in selected]))
    indices = [rows.searchsorted(rater.rows) for rater in selected]
    correlations = [
        build_spearman(np.column_stack([rater.values, scores[rater.rows]]), rater.rest_means)
        for rater in selected
    ]

    def compute_statistic(weights: Weights) -> Floats:
        total = np.sum(
            [
                correlate(weights.take(rater_indices, axis=0))
                for correlate, rater_indices in zip(correlations, indices, strict=True)
            ],
            axis=0,
        )
        return np.asarray(total) / len(selected)

    values = bootstrap.resample(compute_statistic, clusters[rows])
    values[1:][[is_constant(column) for column in scores[rows].T]] = np.nan
    support = replace(
        check_support(clusters[rows]), no_interval=None if supported else _SPARSE_RATERS
    )
    return support.with_values(values), len(selected)
