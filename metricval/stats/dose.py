"""The score as a function of the dose, which is the number of injected changes."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from metricval.data.arrays import Codes
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import MIN_CLUSTERS
from metricval.stats.estimates import Estimates, resample_means
from metricval.stats.intervals import Row, tidy
from metricval.stats.kernels.moments import build_mean
from metricval.stats.trials import Trials

_KINDS = ("clinical", "harmless")
_DIRECTION_SCHEMA = {"higher_is_better": pl.Boolean}


def _select_cohort(trials: Trials, series: str) -> Codes:
    """Return a reports-by-doses matrix of row indices, for the reports that have every dose."""
    rows = np.flatnonzero(trials.select_series("original", series))
    reports, doses = (trials.design[name].to_numpy()[rows] for name in ("report", "dose"))
    clusters = trials.clusters[rows]
    max_dose = doses.max()
    # A series of one kind ends at the highest dose that has enough clusters for an interval.
    if series in _KINDS:
        while max_dose > 1 and len(np.unique(clusters[doses == max_dose])) < MIN_CLUSTERS:
            max_dose -= 1
    grid = np.full((reports.max() + 1, doses.max() + 1), -1)
    grid[reports, doses] = rows
    grid = grid[:, : max_dose + 1]
    return grid[(grid >= 0).all(axis=1)]


def _generate_curve_rows(trials: Trials, bootstrap: Bootstrap, series: str) -> Iterator[Row]:
    cohort = _select_cohort(trials, series)
    for metric, scores in trials.scores.items():
        rows = cohort[~np.isnan(scores[cohort]).any(axis=1)]
        means = resample_means(scores[rows], trials.clusters[rows[:, 0]], bootstrap)
        keys = {"metric": metric, "higher_is_better": metric not in trials.lower_is_better}
        for dose in range(cohort.shape[1]):
            yield keys | {"kind": series, "dose": dose} | means[dose].summarize(bootstrap, None)


def estimate_dose_response(trials: Trials, bootstrap: Bootstrap) -> pl.DataFrame:
    """Estimate the mean score at each dose, on the cohort of reports that have every dose."""
    rows = _generate_curve_rows(trials, bootstrap, "mixed")
    return tidy(rows, {"metric": pl.String, "dose": pl.Int64}, _DIRECTION_SCHEMA)


def estimate_dose_by_kind(trials: Trials, bootstrap: Bootstrap) -> pl.DataFrame:
    """Estimate the dose response to clinical errors and to harmless changes, one cohort each."""
    kinds = [kind for kind in _KINDS if trials.select_series(kind).any()]
    rows = [row for kind in kinds for row in _generate_curve_rows(trials, bootstrap, kind)]
    return tidy(rows, {"metric": pl.String, "kind": pl.String, "dose": pl.Int64}, _DIRECTION_SCHEMA)


def estimate_dose_slope(trials: Trials, bootstrap: Bootstrap) -> pl.DataFrame:
    """Estimate the least-squares score drop per change, for each dose-response curve."""
    drops = trials.compute_score_drops()
    rows = []
    for series in ("mixed", *_KINDS):
        if trials.select_series(series).any():
            cohort = _select_cohort(trials, series)
            doses = np.arange(cohort.shape[1]) - (cohort.shape[1] - 1) / 2
            slopes = {
                metric: (drop[cohort] * doses).sum(axis=1) / (doses @ doses)
                for metric, drop in drops.items()
            }
            estimates = Estimates(bootstrap, slopes, trials.clusters[cohort[:, 0]], build_mean)
            rows += estimates.summaries(kind=series)
    return tidy(rows, ("metric", "kind"))
