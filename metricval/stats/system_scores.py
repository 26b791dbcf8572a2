"""Each system's mean or corpus value of a metric, and the paired differences between systems."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask, find_complete_rows, sum_by_group
from metricval.data.groups import Groups, find_first_rows
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import BootstrapDistribution, check_support
from metricval.stats.intervals import HOLM_SCHEMA, Row, adjust_p_values, append_note, tidy
from metricval.stats.kernels.moments import SumStatistic

_EXTRA_SCHEMA = {"n_missing": pl.Int64, "aggregation": pl.String}
_MISSING_NOTE = "the interval allows for the lowest and the highest values of the missing scores"


@dataclass(frozen=True, eq=False)
class PairStatistics:
    """A metric's sufficient statistics, and the function from their sums to a system's value.

    Parameters
    ----------
    terms
        Matrix with one row per pair and one column per statistic. A pair with a NaN is missing.
    compute_scores
        Function from a matrix of sums, with one row per statistic, to each column's value.
    aggregation
        "mean" or "corpus", for the column of that name.
    extreme_terms
        Rows that a missing pair could have, in addition to the observed ones.
    perfect_terms
        A pseudo-observation. If set, a value's upper limit is at least that of the data with this
        row added: a sample that lacks a rare high score also underestimates its own variance.
    """

    terms: Floats
    compute_scores: Callable[[Floats], Floats]
    aggregation: str = "corpus"
    extreme_terms: Sequence[Sequence[float]] = ()
    perfect_terms: Sequence[float] = ()

    @classmethod
    def from_scores(cls, scores: Floats, bounds: Sequence[float] = ()) -> PairStatistics:
        """Declare the mean of `scores`. `bounds` are the metric's known lowest or highest score."""
        terms = np.column_stack([np.ones(len(scores)), scores])
        return cls(terms, lambda sums: sums[1] / sums[0], "mean", [(1, bound) for bound in bounds])


class _Imputation(Enum):
    """What replaces a missing pair: nothing, or the terms that give the extreme system value."""

    NONE = auto()
    LOWEST = auto()
    HIGHEST = auto()


class _SystemResampler:
    """The bootstrap distributions of one metric's value for one system."""

    def __init__(
        self, statistics: PairStatistics, rows: Codes, is_scorable: Mask, bootstrap: Bootstrap
    ) -> None:
        self._statistics = statistics
        self._bootstrap = bootstrap
        is_missing = ~find_complete_rows(statistics.terms[rows].T)
        self.missing_count = int(is_missing.sum())
        self.missing_rows = rows[is_missing & is_scorable[rows]]
        self._observed_rows = rows[~is_missing]
        self._fill_terms = self._find_fill_terms()
        self._study_terms: dict[_Imputation, Floats] = {}
        self._distributions: dict[_Imputation, BootstrapDistribution] = {}

    def estimate_value(self, clusters: Codes) -> Row:
        """Return the value on all of the system's pairs, with its interval."""

        def summarize_value(imputation: _Imputation) -> Row:
            rows, terms = self._select_terms(imputation)
            return self._resample_terms(terms, clusters[rows]).summarize(self._bootstrap, None)

        row = summarize_value(_Imputation.NONE)
        if len(self.missing_rows):
            row = _merge_bounds(row, *map(summarize_value, self._fill_terms))
        if self._statistics.perfect_terms and "ci_high" in row:
            rows, terms = self._select_terms(_Imputation.HIGHEST)
            augmented = self._resample_terms(
                np.vstack([terms, self._statistics.perfect_terms]),
                np.append(clusters[rows], clusters.max() + 1),
            )
            upper_limit = augmented.summarize(self._bootstrap, None).get("ci_high", -np.inf)
            row["ci_high"] = max(row["ci_high"], upper_limit)
        return row | {"n_missing": self.missing_count}

    def find_scored_studies(self, imputation: _Imputation, studies: Codes) -> Mask:
        return ~np.isnan(self._average_by_study(imputation, studies)[:, 0])

    def resample_studies(
        self, imputation: _Imputation, study_mask: Mask, studies: Codes, study_clusters: Codes
    ) -> BootstrapDistribution:
        """Resample the value on some of the studies. The result on all of them is cached."""
        imputation = imputation if len(self.missing_rows) else _Imputation.NONE
        is_cacheable = np.array_equal(study_mask, self.find_scored_studies(imputation, studies))
        if is_cacheable and imputation in self._distributions:
            return self._distributions[imputation]
        terms = self._average_by_study(imputation, studies)[study_mask]
        distribution = self._resample_terms(terms, study_clusters[study_mask])
        if is_cacheable:
            self._distributions[imputation] = distribution
        return distribution

    def _average_by_study(self, imputation: _Imputation, studies: Codes) -> Floats:
        """Return each study's mean terms, or NaN if it has no pair."""
        if imputation not in self._study_terms:
            rows, terms = self._select_terms(imputation)
            counted_terms = np.column_stack([np.ones(len(rows)), terms])
            sums = sum_by_group(counted_terms, studies[rows], int(studies.max()) + 1)
            with np.errstate(invalid="ignore"):
                self._study_terms[imputation] = sums[:, 1:] / sums[:, :1]
        return self._study_terms[imputation]

    def _select_terms(self, imputation: _Imputation) -> tuple[Codes, Floats]:
        terms = self._statistics.terms[self._observed_rows]
        if imputation not in self._fill_terms:
            return self._observed_rows, terms
        filled_terms = np.tile(self._fill_terms[imputation], (len(self.missing_rows), 1))
        return np.hstack([self._observed_rows, self.missing_rows]), np.vstack([terms, filled_terms])

    def _find_fill_terms(self) -> dict[_Imputation, Floats]:
        """Find the rows, of any system, whose copies minimize and maximize the value."""
        terms = self._statistics.terms
        if not (len(self.missing_rows) and len(self._observed_rows)):
            return {}
        candidates = np.vstack(
            [terms[find_complete_rows(terms.T)], *self._statistics.extreme_terms]
        )
        sums = terms[self._observed_rows].sum(axis=0) + len(self.missing_rows) * candidates
        with np.errstate(all="ignore"):
            values = np.ma.masked_invalid(self._statistics.compute_scores(sums.T))
        return {
            _Imputation.LOWEST: candidates[values.argmin()],
            _Imputation.HIGHEST: candidates[values.argmax()],
        }

    def _resample_terms(self, terms: Floats, clusters: Codes) -> BootstrapDistribution:
        support = check_support(clusters)
        if support.no_estimate:
            return support
        statistic = SumStatistic(terms, self._statistics.compute_scores)
        return support.with_values(self._bootstrap.resample(statistic, clusters))


def _merge_bounds(row: Row, *bound_rows: Row) -> Row:
    """Extend the interval of `row` over those of `bound_rows`, and take their largest p-value."""
    if "ci_low" not in row:
        return row
    rows = [row, *bound_rows]
    if not all("ci_low" in bound_row for bound_row in bound_rows):
        row = {key: row[key] for key in ("estimate", "n", "n_clusters")}
        return append_note(row, "no interval: undefined for some values of the missing scores")
    merged = {
        "ci_low": min(item["ci_low"] for item in rows),
        "ci_high": max(item["ci_high"] for item in rows),
    }
    if "p_value" in row:
        is_sign_constant = len({np.sign(item["estimate"]) for item in rows}) == 1
        merged["p_value"] = max(item["p_value"] for item in rows) if is_sign_constant else 1.0
        merged["p_is_floor"] = is_sign_constant and all(item["p_is_floor"] for item in rows)
    return append_note(row | merged, _MISSING_NOTE)


def _compare_systems(
    resamplers: Mapping[str | None, _SystemResampler],
    studies: Codes,
    study_clusters: Codes,
    bootstrap: Bootstrap,
) -> Iterator[Row]:
    def find_shared_studies(sides: Mapping[_SystemResampler, _Imputation]) -> Mask:
        return np.logical_and(
            *(side.find_scored_studies(imputation, studies) for side, imputation in sides.items())
        )

    def summarize_difference(sides: Mapping[_SystemResampler, _Imputation]) -> Row:
        study_mask = find_shared_studies(sides)
        minuend, subtrahend = (
            side.resample_studies(imputation, study_mask, studies, study_clusters)
            for side, imputation in sides.items()
        )
        return (minuend - subtrahend).summarize(bootstrap)

    for (name, system), (other_name, other) in combinations(resamplers.items(), 2):
        row = summarize_difference({system: _Imputation.NONE, other: _Imputation.NONE})
        lowest = {system: _Imputation.LOWEST, other: _Imputation.HIGHEST}
        highest = {system: _Imputation.HIGHEST, other: _Imputation.LOWEST}
        missing_studies = studies[np.hstack([system.missing_rows, other.missing_rows])]
        missing_count = len(missing_studies) and find_shared_studies(lowest)[missing_studies].sum()
        if missing_count:
            row = _merge_bounds(row, summarize_difference(lowest), summarize_difference(highest))
        yield {"system": name, "other": other_name, "n_missing": missing_count} | row


def estimate_system_scores(
    scores: Mapping[str, Floats | PairStatistics],
    systems: Groups | None,
    studies: Codes | None,
    clusters: Codes,
    bootstrap: Bootstrap,
    is_scorable: Mask | None = None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Estimate each system's value of each metric, and the paired differences between systems.

    An estimate uses the pairs that have a score. Scores need not be missing at random, so its
    interval also covers the intervals obtained with the most and the least favourable values of
    the missing scores [1]_, and its p-value is the largest of the three.

    Parameters
    ----------
    scores
        Each metric's per-pair scores, whose mean is the value, or its sufficient statistics.
    systems
        Each pair's system. With None, all pairs form one corpus.
    studies
        Each pair's study. With None, no difference is estimated.
    clusters
        Each pair's resampling cluster.
    bootstrap
        Resample count, seed and confidence level.
    is_scorable
        False for a pair that no metric can score, such as one without a reference. It counts in a
        system's `n_missing`, and widens no interval. Defaults to True for all pairs.

    Returns
    -------
    values : polars.DataFrame
        One row per `metric` and `system`, with `n_missing` and `aggregation`.
    differences : polars.DataFrame
        One row per `metric`, `system` and `other`: the system's value minus the other's, on the
        studies that both have. `p_adjusted` is Holm's, over each metric's pairs of systems.

    References
    ----------
    .. [1] Horowitz, J. L., and Manski, C. F. (2000). Nonparametric analysis of randomized
       experiments with missing covariate and outcome data. Journal of the American Statistical
       Association, 95(449), 77–84.
    """
    is_scorable = np.ones(len(clusters), bool) if is_scorable is None else is_scorable
    system_rows = split_system_rows(systems, len(clusters))
    values = []
    differences = []
    for metric, item in scores.items():
        statistics = item if isinstance(item, PairStatistics) else PairStatistics.from_scores(item)
        keys = {"metric": metric, "aggregation": statistics.aggregation}
        resamplers = {
            name: _SystemResampler(statistics, rows, is_scorable, bootstrap)
            for name, rows in system_rows.items()
        }
        for name, resampler in resamplers.items():
            values.append(keys | {"system": name} | resampler.estimate_value(clusters))
        if studies is not None:
            study_clusters = clusters[find_first_rows(studies)]
            rows = _compare_systems(resamplers, studies, study_clusters, bootstrap)
            differences += adjust_p_values([keys | row for row in rows], bootstrap)
    return (
        tidy(values, ("metric", "system"), _EXTRA_SCHEMA),
        tidy(differences, ("metric", "system", "other"), HOLM_SCHEMA | _EXTRA_SCHEMA),
    )


def split_system_rows(systems: Groups | None, row_count: int) -> dict[str | None, Codes]:
    """Return each system's row indices. Without `systems`, all rows have the key None."""
    if systems is None:
        return {None: np.arange(row_count)}
    return {name: np.flatnonzero(systems.codes == code) for code, name in enumerate(systems.names)}
