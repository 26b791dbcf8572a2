"""Options of the commands that compare metrics with ratings."""

from collections.abc import Sequence
from dataclasses import field
from typing import TYPE_CHECKING

from metricval.errors import InputError
from metricval.names import NameList
from metricval.options import (
    COMMA_SEPARATED,
    PATHS,
    AnalysisOptions,
    ColumnRoles,
    MetricOptions,
    OutputOptions,
    ReadingOptions,
    StrPath,
    StudyOptions,
    TableInput,
    define_options,
)
from metricval.studies.options.scoring import JoinOptions

if TYPE_CHECKING:
    from metricval.report import Report

type ReportSources = StrPath | Report | Sequence[StrPath | Report]


@define_options
class DemoOptions(AnalysisOptions, StudyOptions):
    """Run a complete analysis on synthetic pairs, with no network and no model."""


@define_options
class ValidateOptions(
    AnalysisOptions,
    StudyOptions,
    JoinOptions,
    ReadingOptions,
    ColumnRoles,
    MetricOptions,
    TableInput,
):
    """Estimate each metric's agreement with human ratings.

    Parameters
    ----------
    preference
        Human column that holds A, B or tie between the two candidate columns.
    ordinal
        Fit a proportional-odds model for each metric.
    wide_raters
        Each human column holds one rater's judgements.
    sum_over
        Column of error categories, if each category has its own row.
    """

    preference: str | None = None
    ordinal: bool = False
    wide_raters: bool = False
    sum_over: str | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.errors, self.rating, self.preference))) != 1:
            raise InputError(
                "Name the human column once: `errors=` if higher is worse, `rating=` if higher is "
                "better, or `preference=` for a choice between two candidates."
            )
        super().__post_init__()
        if self.join_by_position and self.scores is None:
            raise InputError("`join_by_position=True` needs a second file: add `scores=`.")
        if self.predicts and not self.errors:
            raise InputError("`predicts=` compares a metric with counts, so it needs `errors=`.")
        if self.covariates and not self.ordinal:
            raise InputError("`covariates=` are terms of the ordinal model: add `ordinal=True`.")
        if self.preference and any(
            (self.ordinal, self.insignificant, self.by, self.system, self.wide_raters)
        ):
            raise InputError(
                "`preference=` takes none of `ordinal=`, `insignificant=`, `by=`, `system=` and "
                "`wide_raters=`."
            )


@define_options
class SummaryOptions(OutputOptions):
    """Combine saved studies in one table, with a row per metric and a column per benchmark.

    Parameters
    ----------
    folders
        Output directories of the studies. In Python, also Report objects.
    statistic
        "spearman", "kendall" or "pearson".
    target
        Human column to show where a study has it. Defaults to each study's first.
    names
        Column heading of each study.
    fitted
        METRIC=BENCHMARK marks a metric as fitted on that benchmark.
    """

    folders: ReportSources = field(kw_only=False, metadata=PATHS | {"positional": True})
    statistic: str = "spearman"
    target: str | None = None
    names: NameList = field(default=None, metadata=COMMA_SEPARATED)
    fitted: NameList = field(default=None, metadata=COMMA_SEPARATED)
