"""The input of the agreement statistics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from metricval.data.arrays import Floats, Statistic
from metricval.data.sample import SampleData, build_sample_data
from metricval.errors import InputError, suggest_name
from metricval.names import NameList
from metricval.option_binding import accept_init_options
from metricval.options import (
    AnalysisOptions,
    DirectionOptions,
    ParsingOptions,
    SampleRoles,
    TableInput,
)
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import HEAVY_TAILS
from metricval.stats.estimates import Estimates
from metricval.stats.kernels.moments import build_pearson


@dataclass(frozen=True)
class AnalysisSettings:
    """The choices that decide which sections a report has, and what they report."""

    statistic: str = "spearman"
    """The correlation that the findings report."""
    fits_ordinal_model: bool = False
    is_preference: bool = False
    """Whether the ratings are choices between two candidates."""
    count_targets: Mapping[str, str] = field(default_factory=dict)
    """The human count that each count-predicting metric is compared with."""
    margin: float | None = None
    """The non-inferiority margin."""
    cross_check: bool = False
    has_nonrandom_raters: bool = False
    """Whether raters saw different pairs, which were not assigned to them at random."""

    @classmethod
    def from_options(
        cls, options: AnalysisOptions, default_statistic: str = "spearman", **settings: Any
    ) -> Self:
        statistic = (options.statistic or default_statistic).lower()
        return cls(statistic, margin=options.margin, cross_check=options.cross_check, **settings)


@dataclass(frozen=True)
class SampleOptions(ParsingOptions, DirectionOptions, SampleRoles, TableInput):
    """Scores and human ratings, with one row per rated pair, oriented so that higher is better.

    Parameters
    ----------
    table
        Path, or polars or pandas frame, with the scores and the ratings.
    metrics
        The score columns. No metric is computed.
    """

    metrics: NameList


class Sample(SampleData):
    settings: AnalysisSettings
    _estimates: dict[tuple[Any, ...], Estimates]

    @accept_init_options(SampleOptions)
    def __init__(self, options: SampleOptions) -> None:
        data = build_sample_data(
            options.table,
            options.metrics,
            options,
            options.lower_is_better,
            options.higher_is_better,
            parsing=options,
        )
        self._set_fields(data, AnalysisSettings())

    __doc__ = __init__.__doc__

    @classmethod
    def from_data(cls, data: SampleData, settings: AnalysisSettings | None = None) -> Self:
        """Wrap arrays that are already validated and oriented.

        Parameters
        ----------
        data
            The arrays.
        settings
            The choices that the report's sections read.

        Returns
        -------
        Sample
            A sample that shares the arrays.
        """
        sample = cls.__new__(cls)
        sample._set_fields(data, settings or AnalysisSettings())
        return sample

    def _set_fields(self, data: SampleData, settings: AnalysisSettings) -> None:
        vars(self).update(vars(data), settings=settings, _estimates={})

    def __repr__(self) -> str:
        return (
            f"Sample({len(self):,} pairs, metrics={list(self.metrics)}, "
            f"targets={list(self.targets)})"
        )

    def resolve_target(self, name: str | None) -> str:
        """Validate the name of a human column.

        Parameters
        ----------
        name
            A target or a category, or None for the first target.

        Returns
        -------
        str
            A key of `human`.
        """
        if name is not None and name not in self.human:
            raise InputError(
                f'The sample has no human column "{name}". {suggest_name(name, self.human)}'
            )
        return name or self.targets[0]

    def get_raw_scores(self, metric: str) -> Floats:
        """Undo the orientation of a metric.

        Parameters
        ----------
        metric
            Name of the score column.

        Returns
        -------
        numpy.ndarray
            The scores with the sign that they have in the table.
        """
        scores = self.scores[metric]
        return (-scores if metric in self.lower_is_better else scores) + 0.0

    def restore_human_sign(self, human: Floats) -> Floats:
        """Undo the orientation of human values.

        Parameters
        ----------
        human
            Oriented values.

        Returns
        -------
        numpy.ndarray
            The values with the sign that they have in the table.
        """
        return (-human if self.counts_errors else human) + 0.0

    def estimates(
        self, bootstrap: Bootstrap, statistic: Callable[..., Statistic], *targets: str
    ) -> Estimates:
        """Resample a statistic of every metric. Repeated calls share the result.

        Parameters
        ----------
        bootstrap
            Resample count, seed and confidence level.
        statistic
            Function of the score matrix and of each target's values. It returns a function of
            the weights, with one result per metric.
        *targets
            Names of the human columns.

        Returns
        -------
        Estimates
            Each metric's bootstrap distribution, and the paired differences.
        """
        key = (bootstrap, statistic, targets)
        if key not in self._estimates:
            human = [self.human[target] for target in targets]
            clusters = self.clusters.codes
            estimates = Estimates(bootstrap, self.scores, clusters, statistic, human)
            if statistic is build_pearson and self.has_unbounded_counts:
                estimates.refine_support = lambda support, _: support.without_interval(HEAVY_TAILS)
            self._estimates[key] = estimates
        return self._estimates[key]
