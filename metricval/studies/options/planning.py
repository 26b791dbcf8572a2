"""Options of the sample size calculation."""

from dataclasses import field

from metricval.options import (
    PATH,
    ConfidenceOption,
    DirectionOptions,
    MetricsOption,
    OutputOptions,
    RatingColumns,
    ReadingOptions,
    TableSource,
    define_options,
)


@define_options
class PlanOptions(
    OutputOptions, ConfidenceOption, ReadingOptions, RatingColumns, DirectionOptions, MetricsOption
):
    """Calculate how many reports need to be rated.

    Parameters
    ----------
    rho
        Expected Spearman correlation between a metric and the ratings.
    width
        Target full width of the confidence interval.
    other_rho
        Expected correlation of a second metric, to be compared with the first.
    between
        Correlation between the two metrics.
    power
        Target power of the comparison.
    per_study
        Number of candidates rated per study.
    icc_score
        Intraclass correlation of the scores within a study, from 0 to 1.
    icc_human
        Intraclass correlation of the ratings within a study, from 0 to 1.
    pilot
        Table of ratings from which to estimate the correlations and the clustering.
    metrics
        The pilot's metric, or two metrics to compare.
    """

    rho: float | None = None
    width: float | None = None
    other_rho: float | None = None
    between: float | None = None
    power: float = 0.8
    per_study: float = 1
    icc_score: float | None = None
    icc_human: float | None = None
    pilot: TableSource | None = field(default=None, metadata=PATH)
