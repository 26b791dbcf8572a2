"""System-level agreement: the order of report generators by a metric and by the raters."""

from dataclasses import replace
from itertools import permutations, product
from math import factorial
from typing import Unpack

import numpy as np
import polars as pl
from scipy.special import chdtrc

from metricval.data.arrays import (
    Codes,
    Floats,
    compute_dense_ranks,
    find_complete_rows,
    round_significant_digits,
    sum_by_group,
)
from metricval.data.groups import Groups, find_first_rows
from metricval.errors import InputError
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, RandomStream, resolve_bootstrap
from metricval.stats.distribution import BootstrapDistribution
from metricval.stats.estimates import resample_means
from metricval.stats.intervals import (
    Row,
    append_note,
    build_interval_schema,
    prefix_interval,
    tidy,
)
from metricval.stats.missingness import assess_missingness
from metricval.stats.sample import Sample
from metricval.stats.within_study import get_studies_and_clusters

_BIASED_CONCORDANCE = Note("biased_concordance", "none is calibrated for a ranking of systems")
_MIN_SYSTEMS = 5  # with four, the smallest two-sided permutation p-value is 1/12
_NO_SHARED_STUDY = Note("no_shared_study", "no study has a rated, scored candidate of every system")
_INFORMATIVE_MISSINGNESS = Note(
    "informative_missingness", "the missing scores are related to the human values"
)


def _pivot_by_study(values: Floats, studies: Codes, systems: Groups) -> Floats:
    """Return a studies-by-systems matrix of means, with NaN where a system has no value."""
    is_observed = ~np.isnan(values)
    cells = (studies * len(systems.names) + systems.codes)[is_observed]
    size = (studies.max() + 1) * len(systems.names)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, values[is_observed], size) / np.bincount(cells, minlength=size)
    return means.reshape(-1, len(systems.names))


def _resample_system_means(
    sample: Sample, bootstrap: Bootstrap, scores: Floats, human: Floats
) -> BootstrapDistribution:
    """Return the systems' mean scores, then their mean human values, on the shared studies."""
    if sample.systems is None:
        raise InputError("System-level agreement needs the column of systems. Set `system=`.")
    if sample.studies is not None:
        studies, clusters = get_studies_and_clusters(sample)
        is_complete = ~np.isnan(scores) & ~np.isnan(human)
        columns = np.where(is_complete, [scores, human], np.nan)
        grid = np.hstack([_pivot_by_study(column, studies, sample.systems) for column in columns])
        is_shared = find_complete_rows(grid.T)
        if is_shared.any():
            study_clusters = clusters[find_first_rows(studies)]
            means = resample_means(grid[is_shared], study_clusters[is_shared], bootstrap)
            return replace(means, n=int((is_shared[studies] & is_complete).sum()))
    return BootstrapDistribution(np.full(1, np.nan), 0, 0, _NO_SHARED_STUDY)


def _compute_concordance(scores: Floats, human: Floats) -> tuple[Floats, Floats]:
    """Return Kendall's tau-b and the pairwise accuracy over the first axis, for each column."""
    net_pairs = score_pairs = human_pairs = np.zeros(1)
    for system in range(1, len(scores)):
        x = np.sign(scores[:system] - scores[system])
        y = np.sign(human[:system] - human[system])
        net_pairs = net_pairs + (x * y).sum(axis=0)
        score_pairs = score_pairs + (x * x).sum(axis=0)
        human_pairs = human_pairs + (y * y).sum(axis=0)
    with np.errstate(all="ignore"):
        return net_pairs / np.sqrt(score_pairs * human_pairs), 0.5 + net_pairs / (2 * human_pairs)


def compute_friedman_p_value(ratings: Floats) -> float:
    """Test whether the columns of a blocks-by-systems matrix differ, with the tie correction."""
    ranks = np.array([np.sign(column - ratings.T).sum(axis=0) for column in ratings.T])
    degrees = len(ranks) - 1
    statistic = degrees * (ranks.sum(axis=1) ** 2).sum() / ((ranks**2).sum() or 1.0)
    return float(chdtrc(degrees, statistic))


def _pivot_rated_studies(sample: Sample, values: Floats, human: Floats) -> tuple[Floats, Codes]:
    """Pivot `values` on the studies in which every system is rated, and return their clusters."""
    assert sample.systems is not None
    studies, clusters = get_studies_and_clusters(sample)
    is_rated = find_complete_rows(_pivot_by_study(human, studies, sample.systems).T)
    grid = _pivot_by_study(np.where(np.isnan(human), np.nan, values), studies, sample.systems)
    return grid[is_rated], clusters[find_first_rows(studies)][is_rated]


def _check_systems_differ(sample: Sample, human: Floats, alpha: float) -> bool:
    """Return whether the raters distinguish the systems, with each cluster as one block."""
    ratings, clusters = _pivot_rated_studies(sample, human, human)
    blocks = round_significant_digits(sum_by_group(ratings, compute_dense_ranks(clusters)))
    return compute_friedman_p_value(blocks) < alpha


def _compute_concordance_bound(sample: Sample, scores: Floats, human: Floats) -> float:
    """Return the least distance of the pairwise accuracy from 0.5 that missing scores allow.

    A missing score may be anywhere in the metric's observed range.
    """
    if not np.isnan(scores[~np.isnan(human)]).any():
        return np.inf
    low, high, ratings = (
        round_significant_digits(_pivot_rated_studies(sample, values, human)[0].mean(axis=0))
        for values in (
            np.nan_to_num(scores, nan=np.nanmin(scores)),
            np.nan_to_num(scores, nan=np.nanmax(scores)),
            human,
        )
    )
    better, worse = np.nonzero(ratings[:, None] > ratings)
    least = np.sign(low[better] - high[worse]).sum()
    greatest = np.sign(high[better] - low[worse]).sum()
    return float(max(least, -greatest, 0) / (2 * max(len(better), 1)))


def _run_permutation_test(
    scores: Floats, human: Floats, bootstrap: Bootstrap, max_deviation: float
) -> Row:
    is_exact = factorial(len(scores)) <= bootstrap.resamples
    if is_exact:
        orders = np.array(list(permutations(range(len(scores)))))
    else:
        rng = bootstrap.create_generator(RandomStream.SYSTEM_PERMUTATIONS)
        orders = np.tile(np.arange(len(scores)), (bootstrap.resamples + 1, 1))
        orders[1:] = rng.permuted(orders[1:], axis=1)
    deviations = np.abs(_compute_concordance(scores[orders.T], human[:, None])[1] - 0.5)
    tail_count = int((deviations >= min(deviations[0], max_deviation) - 1e-12).sum())
    return {"p_value": tail_count / len(orders), "p_is_floor": not is_exact and tail_count == 1}


def rank_systems(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate the concordance between the systems' mean scores and their mean ratings.

    The means are over the studies that every system has. There is no interval: resampling noise
    only reorders the systems, so a bootstrap interval lies too low.

    The p-value permutes the systems, so it generalizes to similar systems. It needs at least five,
    which the raters must distinguish by Friedman's test [2]_: otherwise both orders are noise from
    the same studies. Missing scores take the values that are least favorable to the test.

    Parameters
    ----------
    sample
        Scores and human ratings, with `system`.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target, metric and `statistic`, with `n_systems`. "kendall" is tau-b [1]_.
        "pairwise_accuracy" is the concordant proportion of the system pairs whose mean ratings
        differ, in which a tie of the scores counts 0.5.

    References
    ----------
    .. [1] Kendall, M. G. (1945). The treatment of ties in ranking problems. Biometrika, 33(3),
       239–251.
    .. [2] Friedman, M. (1937). The use of ranks to avoid the assumption of normality implicit in
       the analysis of variance. Journal of the American Statistical Association, 32(200), 675–701.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    system_count = len(sample.systems.names) if sample.systems else 0
    rows = []
    for target, metric in product(sample.targets, sample.metrics):
        means = _resample_system_means(
            sample, bootstrap, sample.scores[metric], sample.human[target]
        )
        statistics = (means.values, means.values)
        test: Row = {}
        note = None
        if not means.no_estimate:
            scores, human = np.split(round_significant_digits(means.values[:, :1]), 2)
            statistics = _compute_concordance(scores, human)
            if system_count < _MIN_SYSTEMS:
                note = f"no p-value: fewer than {_MIN_SYSTEMS} systems"
            elif not _check_systems_differ(sample, sample.human[target], bootstrap.alpha):
                note = "no p-value: the systems' ratings do not differ significantly"
            else:
                bound = _compute_concordance_bound(
                    sample, sample.scores[metric], sample.human[target]
                )
                test = _run_permutation_test(scores[:, 0], human[:, 0], bootstrap, bound)
                if np.isfinite(bound):
                    note = "the p-value is for the least favourable values of the missing scores"
        keys = {"metric": metric, "target": target, "n_systems": system_count}
        for name, values in zip(("kendall", "pairwise_accuracy"), statistics, strict=True):
            concordance = means.with_values(values).without_interval(_BIASED_CONCORDANCE)
            row = concordance.summarize(bootstrap, None, "the system means are equal")
            if "estimate" in row:
                row = append_note(row | test, note)
            rows.append(keys | row | {"statistic": name})
    return tidy(rows, ("metric", "target", "statistic"), {"n_systems": pl.Int64})


def system_means(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    target: str | None = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate each system's mean score and mean human value, on the studies that all systems have.

    Parameters
    ----------
    sample
        Scores and human ratings, with `system`.
    bootstrap
        Resample count, seed and confidence level.
    target
        Name of the human column. Defaults to the first target.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric and system. `estimate` is the mean score and `human` the mean human
        value, each with its original sign. `n_missing` counts the system's rated pairs without a
        score. If a metric's missing scores are related to the human values, its means are biased,
        and have no interval.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    target = sample.resolve_target(target)
    human = sample.restore_human_sign(sample.human[target])
    names = sample.systems.names if sample.systems else ()
    missingness = assess_missingness(sample, target)
    biased_metrics = missingness.filter(pl.col("p_adjusted") < bootstrap.alpha)["metric"]
    rows = []
    for metric in sample.metrics:
        scores = sample.get_raw_scores(metric)
        means = _resample_system_means(sample, bootstrap, scores, human)
        if metric in biased_metrics:
            means = replace(means, no_interval=_INFORMATIVE_MISSINGNESS)
        is_missing = np.isnan(scores) & ~np.isnan(human)
        missing_counts = np.bincount(sample.systems.codes, is_missing) if sample.systems else ()
        keys = {"metric": metric, "higher_is_better": metric not in sample.lower_is_better}
        for index, name in enumerate(names):
            row = means[index].summarize(bootstrap, null=None)
            row |= prefix_interval("human", means[len(names) + index].summarize(bootstrap, None))
            row["n_missing"] = int(missing_counts[index])
            rows.append(keys | row | {"target": target, "system": name, "n": means.n // len(names)})
    extras = build_interval_schema("human") | {
        "higher_is_better": pl.Boolean,
        "n_missing": pl.Int64,
    }
    return tidy(rows, ("metric", "target", "system"), extras)
