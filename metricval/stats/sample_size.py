"""The number of studies that must be rated for a given interval width or power."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from metricval.data.arrays import Codes, Floats, average_by_group, find_complete_rows
from metricval.errors import InputError
from metricval.stats.distribution import MIN_CLUSTERS
from metricval.stats.means import compute_percentiles
from metricval.stats.sample import Sample

_MAX_STUDIES = 10_000_000


@dataclass(frozen=True)
class Design:
    """The assumed parameters of a planned rating study."""

    rho: float
    """A metric's Spearman correlation with the ratings."""
    other_rho: float | None = None
    between: float | None = None
    """The correlation between the two metrics."""
    per_study: float = 1
    icc_score: float = 0.0
    icc_human: float = 0.0

    def __post_init__(self) -> None:
        rhos = [rho for rho in (self.rho, self.other_rho, self.between) if rho is not None]
        if not all(-1 < rho < 1 for rho in rhos):
            raise InputError(
                "`rho=`, `other_rho=` and `between=` must be strictly between -1 and 1."
            )
        if not 1 <= self.per_study <= 1_000:
            raise InputError(f"`per_study=` must be from 1 to 1,000, got {self.per_study}.")
        if not (0 <= self.icc_score <= 1 and 0 <= self.icc_human <= 1):
            raise InputError("`icc_score=` and `icc_human=` must be from 0 to 1.")
        if (self.other_rho is None) != (self.between is None):
            raise InputError("To compare two metrics, set both `other_rho=` and `between=`.")
        if len(rhos) == 3 and 1 + 2 * math.prod(rhos) <= sum(rho**2 for rho in rhos):
            raise InputError(
                "No data can have these three correlations. Reduce the difference between `rho=` "
                "and `other_rho=`, or change `between=`."
            )

    def compute_std_error(self, rho: float, study_count: int) -> float:
        """Return the standard error of Fisher's z of Spearman's `rho` (Bonett and Wright 2000)."""
        design_effect = 1 + (self.per_study - 1) * self.icc_score * self.icc_human
        return math.sqrt((1 + rho**2 / 2) * design_effect / (study_count * self.per_study - 3))

    def compute_width(self, study_count: int, alpha: float) -> float:
        """Return the expected full width of the confidence interval of `rho`."""
        margin = ndtri(1 - alpha / 2) * self.compute_std_error(self.rho, study_count)
        return math.tanh(math.atanh(self.rho) + margin) - math.tanh(math.atanh(self.rho) - margin)

    def compute_power(self, study_count: int, alpha: float) -> float | None:
        """Return the probability that the two metrics' paired difference is significant."""
        a, b, c = self.rho, self.other_rho, self.between
        if b is None or c is None:
            return None
        # The asymptotic correlation of two coefficients that share a variable.
        covariance = c * (1 - a**2 - b**2) - a * b * (1 - a**2 - b**2 - c**2) / 2
        correlation = covariance / ((1 - a**2) * (1 - b**2))
        error_a, error_b = (self.compute_std_error(rho, study_count) for rho in (a, b))
        std_error = math.sqrt(error_a**2 + error_b**2 - 2 * correlation * error_a * error_b)
        return float(ndtr(abs(math.atanh(a) - math.atanh(b)) / std_error - ndtri(1 - alpha / 2)))


def compute_required_studies(
    design: Design, alpha: float, *, width: float | None, power: float
) -> pl.DataFrame:
    """Return the minimum study count for an interval of full width `width`, and for `power`."""
    if width is not None and not 0 < width < 2:
        raise InputError(f"`width=` is the interval's full width, between 0 and 2, got {width}.")
    if not alpha < power < 1:
        raise InputError(f"`power=` must be between {alpha:g} and 1, such as 0.8, got {power}.")
    counts = {}
    if width is not None:
        counts["width"] = _find_min_count(lambda n: design.compute_width(n, alpha) <= width)
    if design.other_rho is not None:
        counts["power"] = _find_min_count(lambda n: (design.compute_power(n, alpha) or 0) >= power)
    if not counts:
        raise InputError(
            "Set `width=` to plan an interval, or `other_rho=` and `between=` to plan a comparison."
        )
    goal_values = [float(width or 0) if goal == "width" else power for goal in counts]
    goals = pl.DataFrame({"goal": list(counts), "wanted": goal_values})
    return goals.hstack(_predict_precision(design, alpha, list(counts.values())))


def _predict_precision(design: Design, alpha: float, study_counts: list[int]) -> pl.DataFrame:
    """Return the expected interval width and power at each of `study_counts`."""
    columns = {
        "n": [math.ceil(count * design.per_study - 1e-9) for count in study_counts],
        "n_clusters": study_counts,
        "width": [design.compute_width(count, alpha) for count in study_counts],
        "power": [design.compute_power(count, alpha) for count in study_counts],
    }
    return pl.DataFrame(columns, schema_overrides={"power": pl.Float64})


def compute_precision_curve(design: Design, alpha: float, max_count: int) -> pl.DataFrame:
    """Return the expected width and power from `max_count` / 5 to 2 * `most` studies."""
    study_counts = np.unique(
        np.geomspace(max(max_count / 5, MIN_CLUSTERS), 2 * max_count, 40).astype(int)
    )
    return _predict_precision(design, alpha, study_counts.tolist())


def _find_min_count(is_sufficient: Callable[[int], bool]) -> int:
    study_counts = range(MIN_CLUSTERS, _MAX_STUDIES)  # fewer clusters give no interval
    index = bisect_left(study_counts, True, key=is_sufficient)
    if index == len(study_counts):
        raise InputError(
            f"The goal needs over {_MAX_STUDIES:,} studies. Increase `width=`, or the difference "
            "between `rho=` and `other_rho=`."
        )
    return study_counts[index]


def estimate_pilot_design(sample: Sample) -> Design:
    """Estimate the design's parameters from a pilot sample with one or two metrics."""
    if len(sample.metrics) > 2:
        raise InputError("`metrics=` must name one metric of the pilot, or two to compare.")
    columns = np.array([sample.human[sample.targets[0]], *sample.scores.values()])
    is_complete = find_complete_rows(columns)
    ranks = [compute_percentiles(column[is_complete]) for column in columns]
    clusters = sample.clusters.select_rows(is_complete)
    if len(clusters.names) < MIN_CLUSTERS or not all(map(np.ptp, ranks)):
        raise InputError(
            f"A pilot needs {MIN_CLUSTERS} or more studies, with scores and ratings that vary."
        )
    rho = np.atleast_2d(np.corrcoef(ranks)).tolist()
    icc_human, *score_iccs = (_compute_icc(column, clusters.codes) for column in ranks)
    other_rho, between = (rho[0][2], rho[1][2]) if len(score_iccs) > 1 else (None, None)
    per_study = len(clusters.codes) / len(clusters.names)
    return Design(rho[0][1], other_rho, between, per_study, max(score_iccs), icc_human)


def _compute_icc(values: Floats, clusters: Codes) -> float:
    """Return the intraclass correlation of a one-way ANOVA, truncated at 0."""
    sizes = np.bincount(clusters)
    means = average_by_group(values, clusters)
    if len(values) == len(sizes):
        return 0.0
    within = ((values - means[clusters]) ** 2).sum() / (len(values) - len(sizes))
    between = (sizes * (means - values.mean()) ** 2).sum() / (len(sizes) - 1)
    effective_size = (len(values) - (sizes**2).sum() / len(values)) / (len(sizes) - 1)
    return float(max((between - within) / (between + (effective_size - 1) * within), 0))
