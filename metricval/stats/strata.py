"""Agreement within each stratum, and its differences between strata."""

from dataclasses import replace
from itertools import combinations, product
from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Mask, find_complete_rows
from metricval.errors import InputError
from metricval.names import NameList
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.correlation import METHODS, parse_methods
from metricval.stats.distribution import HEAVY_TAILS, check_support
from metricval.stats.intervals import (
    HOLM_SCHEMA,
    adjust_p_values,
    append_note,
    build_interval_schema,
    prefix_interval,
    tidy,
)
from metricval.stats.jackknife import JackknifeEstimate
from metricval.stats.regression import ScoreRegression, build_curve_terms
from metricval.stats.sample import Sample


def _get_stratum_masks(sample: Sample) -> dict[str, Mask]:
    if sample.strata is None:
        raise InputError("Agreement by stratum needs the column of strata. Set `by=`.")
    return {name: sample.strata.codes == code for code, name in enumerate(sample.strata.names)}


class _StratumModels:
    """The regressions of one metric on one target, within and between strata."""

    def __init__(self, sample: Sample, metric: str, target: str) -> None:
        is_complete = find_complete_rows([sample.scores[metric], sample.human[target]])
        clusters = sample.clusters.codes[is_complete]
        self._regression = ScoreRegression(sample.scores[metric][is_complete], clusters)
        self._clusters = clusters
        self._has_unbounded_counts = sample.has_unbounded_counts
        self._human = sample.human[target][is_complete]
        best_level = 0.0
        if not sample.counts_errors and is_complete.any():
            best_level = np.nanmax(sample.ratings.human[target])
        self._counts = best_level - self._human
        self._masks = {name: mask[is_complete] for name, mask in _get_stratum_masks(sample).items()}
        self._supports = {
            name: check_support(clusters[mask], self._human[mask])
            for name, mask in self._masks.items()
        }

    def estimate_slope(self, stratum: str) -> JackknifeEstimate:
        mask = self._masks[stratum]
        support = self._supports[stratum]
        if self._has_unbounded_counts:
            support = support.without_interval(HEAVY_TAILS)
        return self._regression.estimate_coefficient(support, self._human[mask], mask=mask)

    def estimate_interaction(self, stratum: str, other: str) -> JackknifeEstimate:
        mask = self._masks[stratum] | self._masks[other]
        support = replace(
            self._supports[stratum] - self._supports[other],
            n=int(mask.sum()),
            n_clusters=len(np.unique(self._clusters[mask])),
        )
        counts = self._counts[mask]
        indicator = self._masks[stratum][mask]
        controls = np.column_stack([build_curve_terms(counts), indicator])
        term = -np.log1p(counts) * indicator
        return self._regression.estimate_coefficient(support, term, controls, mask)


def stratify(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    method: NameList = "spearman",
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate each metric's correlation with each target within each stratum.

    A correlation increases with the variance of the human values, so `compare_strata` tests
    the score's response to the target instead.

    Parameters
    ----------
    sample
        Scores and human ratings, with `by`.
    bootstrap
        Resample count, seed and confidence level.
    method
        One or more of "spearman", "kendall" (tau-b) and "pearson".
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target, `statistic`, `stratum` and metric. `human_sd` is the stratum's SD of the
        target. `slope` is the least-squares slope of the score, in SDs of the full sample, per unit
        of the target. A positive slope means agreement. Its interval is by the cluster jackknife.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    masks = _get_stratum_masks(sample)
    rows = []
    for target in sample.targets:
        slopes = {}
        for metric in sample.metrics:
            models = _StratumModels(sample, metric, target)
            slopes[metric] = {stratum: models.estimate_slope(stratum) for stratum in masks}
        for name, stratum in product(parse_methods(method), masks):
            pooled = sample.estimates(bootstrap, METHODS[name], target)
            estimates = pooled.select_rows(masks[stratum])
            for row in estimates.summaries(target=target, statistic=name, stratum=stratum):
                human = sample.human[target][estimates.row_masks[row["metric"]]]
                slope = slopes[row["metric"]][stratum].summarize(bootstrap.alpha)
                row["human_sd"] = pl.Series(human).std()
                if "ci_low" not in slope and "ci_low" in row:
                    row = append_note(row, f"slope: {slope['note']}")
                rows.append(row | prefix_interval("slope", slope))
    extras = {"human_sd": pl.Float64} | build_interval_schema("slope")
    return tidy(rows, ("metric", "target", "statistic", "stratum"), extras)


def compare_strata(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Test the difference between two strata in a score's response to the human value.

    If a score saturates, its linear slope is lower in the stratum with more errors, although the
    response is the same. So on the two strata's rows, the standardized score is regressed on a
    common curve in the count t (t, log(1 + t) and 1 / (1 + t)), a stratum intercept, and the
    interaction of the stratum with log(1 + t). For a rating, t is the distance from the best
    observed level. The interaction is tested by the cluster jackknife.

    Parameters
    ----------
    sample
        Scores and human ratings, with `by`.
    bootstrap
        Confidence level. The model is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target, metric and pair of strata. `estimate` is the score decrease, in SDs per
        unit of log(1 + t), in `stratum` minus that in `other`. `p_adjusted` has Holm's correction
        [1]_ over the pairs of one target and metric.

    References
    ----------
    .. [1] Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian
       Journal of Statistics, 6(2), 65–70.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    stratum_pairs = list(combinations(_get_stratum_masks(sample), 2))
    rows = []
    for target, metric in product(sample.targets, sample.metrics):
        models = _StratumModels(sample, metric, target)
        family = [
            {"metric": metric, "target": target, "stratum": stratum, "other": other}
            | models.estimate_interaction(stratum, other).summarize(alpha)
            for stratum, other in stratum_pairs
        ]
        rows += adjust_p_values(family)
    return tidy(rows, ("metric", "target", "stratum", "other"), HOLM_SCHEMA)
