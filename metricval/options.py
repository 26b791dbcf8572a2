"""Options that several commands share: each one's type, default and help, declared once.

A command's options are a frozen dataclass that inherits these groups. `option_binding` derives
the Python signature, the docstring and the provenance from it, and `cli` the flags and the help.
This module imports no numerical library, so that help is fast.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Protocol, dataclass_transform

from metricval import limits
from metricval.errors import InputError, format_install_hint, quote_value, suggest_name
from metricval.names import NameList, join_name_list


class DataFrameLike(Protocol):
    """A polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...


class MetricObject(Protocol):
    """A `metricval.Metric`."""

    @property
    def name(self) -> str: ...


type StrPath = str | os.PathLike[str]
type TableSource = StrPath | DataFrameLike
type MetricArgument = str | MetricObject | Callable[..., Any]
type MetricList = MetricArgument | Sequence[MetricArgument] | None
type RowFilter = Mapping[str, object] | Sequence[str] | str | None

# Field metadata. `cli_type` replaces a Python type that the command line cannot express. The
# provenance keeps only the file name of a `path`, and only the presence of a `secret`.
PATH = {"cli_type": Path, "path": True}
PATHS = {"cli_type": list[Path], "path": True}
POSITIONAL_PATH = PATH | {"positional": True}
SECRET = {"cli_type": str, "secret": True}
TEXT = {"cli_type": str}
REPEATABLE = {"cli_type": list[str]}
COMMA_SEPARATED = REPEATABLE | {"comma_separated": True}

CORRELATION_METHODS = ("spearman", "kendall", "kendall_c", "somers_d", "pearson")
PRECISIONS = ("float32", "bfloat16")


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def define_options[T](options_class: type[T]) -> type[T]:
    """Make a frozen, keyword-only dataclass.

    It has no generated `__repr__`, which would show secrets, and no `__eq__`. Omitting them also
    halves the time that each class adds to the command line's start-up.
    """
    return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(options_class)


class Options:
    """Base of every option group. Each `__post_init__` validates its own fields."""

    help_group: ClassVar[str] = ""
    """The heading under which the command line lists the fields that a class declares."""

    def __post_init__(self) -> None:
        pass


@define_options
class SeedOption(Options):
    """The random seed.

    Parameters
    ----------
    seed
        Seed of every random draw.
    """

    help_group = "Resampling"
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"`seed=` must be a non-negative integer, got {self.seed}.")


@define_options
class ConfidenceOption(Options):
    """The confidence level.

    Parameters
    ----------
    confidence
        Confidence level of the intervals.
    """

    help_group = "Resampling"
    confidence: float = 0.95

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0.5 <= self.confidence < 1:
            raise InputError(
                f"`confidence=` must be at least 0.5 and under 1, such as 0.95, got "
                f"{self.confidence}."
            )

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)


@define_options
class ResamplingOptions(ConfidenceOption, SeedOption):
    """Settings of the cluster bootstrap.

    Parameters
    ----------
    resamples
        Number of bootstrap resamples.
    """

    help_group = "Resampling"
    resamples: int = 10_000

    def __post_init__(self) -> None:
        super().__post_init__()
        max_count = limits.MAX_RESAMPLES
        if not isinstance(self.resamples, Integral) or not 1 <= self.resamples <= max_count:
            raise InputError(
                f"`resamples=` must be an integer from 1 to {max_count:,}, got {self.resamples}."
            )


@define_options
class OutputOptions(Options):
    """The destination of a report.

    Parameters
    ----------
    out
        Output directory of the report. The command line defaults to results/COMMAND; Python
        writes nothing by default.
    """

    help_group = "Output"
    out: StrPath | None = field(default=None, metadata=PATH)

    @property
    def output_directory(self) -> Path | None:
        return Path(self.out).expanduser() if self.out else None


@define_options
class OverwriteOption(Options):
    """Whether an existing output file may be replaced.

    Parameters
    ----------
    overwrite
        Replace an output file even if it is not this command's own unedited output.
    """

    help_group = "Output"
    overwrite: bool = False


@define_options
class ParsingOptions(Options):
    """How to parse every input file of a command.

    Parameters
    ----------
    encoding
        Text encoding, such as "gb18030" or "mac_roman". By default Unicode or Windows-1252.
    decimal
        Decimal mark, "." or ",". By default it must be clear from the data.
    missing_values
        Codes for a missing number, such as 99, or "none" if every number is a value.
    """

    help_group = "Reading files"
    encoding: str | None = None
    decimal: str | None = None
    missing_values: NameList = field(default=None, metadata=COMMA_SEPARATED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decimal not in (None, ".", ","):
            raise InputError(f'`decimal=` must be "." or ",", got {quote_value(self.decimal)}.')


@define_options
class ReadingOptions(ParsingOptions):
    """How to read a command's main input file.

    Parameters
    ----------
    sheet
        Name of the workbook sheet that holds the table.
    """

    help_group = "Reading files"
    sheet: str | None = None


@define_options
class FilterOption(Options):
    """The row filter.

    Parameters
    ----------
    where
        COL=VALUE keeps only the matching rows. Repeat it for more conditions.
    """

    help_group = "Reading files"
    where: RowFilter = field(default=None, metadata=REPEATABLE)


@define_options
class ModelOptions(Options):
    """Where models are loaded from, and where they run.

    Parameters
    ----------
    model
        NAME=PATH loads a local copy of a model. Repeat it for more models.
    device
        "cpu", "cuda", "cuda:NUMBER" or "mps". Defaults to CUDA if it is available.
    """

    help_group = "Computing metrics"
    model: Mapping[str, StrPath] | Sequence[str] | None = field(
        default=None, metadata=REPEATABLE | {"path": True}
    )
    device: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.device is not None and not re.fullmatch(r"cpu|mps|cuda(:\d+)?", str(self.device)):
            raise InputError(
                f"Unknown device {quote_value(self.device)}. Set `device=` to cpu, cuda, "
                "cuda:NUMBER or mps."
            )


@define_options
class ScoringOptions(ModelOptions):
    """How metrics are computed.

    Parameters
    ----------
    precision
        "float32", or "bfloat16", which is faster on some processors and changes scores slightly.
    cache
        Store the scores of model metrics, so that a second run need not compute them.
    scheduler
        Address of a Dask scheduler, or in Python a Client. Its workers receive the report text.
    long_texts
        For a text over a model's token limit: "window" scores all of it in consecutive windows,
        and "truncate" only its start, as the upstream implementations do.
    judge_url
        Base URL of the OpenAI-compatible server for llm_judge, such as http://localhost:8000/v1.
    judge_model
        Name of the judge's model on that server.
    judge_concurrency
        Maximum number of concurrent requests to the judge.
    allow_remote
        Allow report text to be sent to a host other than this machine.
    """

    help_group = "Computing metrics"
    precision: str = "float32"
    cache: bool = True
    scheduler: Any = field(default=None, metadata=SECRET)
    long_texts: str = "window"
    judge_url: str | None = field(default=None, metadata=SECRET)
    judge_model: str | None = None
    judge_concurrency: int = 8
    allow_remote: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.long_texts not in ("window", "truncate"):
            raise InputError(
                f'`long_texts=` must be "window" or "truncate", got {quote_value(self.long_texts)}.'
            )
        if self.precision not in PRECISIONS:
            hint = suggest_name(str(self.precision), PRECISIONS)
            raise InputError(f"Unknown precision {quote_value(self.precision)}. {hint}")
        if not (isinstance(self.scheduler, str | None) or hasattr(self.scheduler, "submit")):
            raise InputError("`scheduler=` must be a Dask scheduler's address, or a Client.")


@define_options
class MetricsOption(Options):
    """The metrics to use.

    Parameters
    ----------
    metrics
        Score columns, built-in metrics or package.module:function, comma-separated. In Python,
        also functions and Metric objects.
    """

    help_group = "Metrics"
    metrics: MetricList = field(default=None, kw_only=False, metadata=COMMA_SEPARATED)


@define_options
class DirectionOptions(Options):
    """The direction of score columns.

    Parameters
    ----------
    lower_is_better
        Metrics for which a lower score is better.
    higher_is_better
        Metrics for which a higher score is better. Only a RadCliQ column needs this.
    """

    help_group = "Metrics"
    lower_is_better: NameList = field(default=None, metadata=COMMA_SEPARATED)
    higher_is_better: NameList = field(default=None, metadata=COMMA_SEPARATED)


@define_options
class MetricOptions(ScoringOptions, DirectionOptions, MetricsOption):
    """The metrics of a study, computed or supplied.

    Parameters
    ----------
    scores
        Table of scores computed elsewhere, joined on the pairs' identifiers.
    predicts
        Metrics that predict an error count, each as METRIC or METRIC=COLUMN.
    """

    help_group = "Metrics"
    scores: TableSource | None = field(default=None, metadata=PATH)
    predicts: Mapping[str, str | None] | NameList = field(default=None, metadata=COMMA_SEPARATED)


@define_options
class TextColumns(Options):
    """The columns of report text.

    Parameters
    ----------
    reference
        Column of reference reports.
    candidate
        Column of generated reports, or one column per generator.
    """

    help_group = "Columns"
    reference: str = "reference"
    candidate: NameList = field(default="candidate", metadata=TEXT)

    @property
    def candidate_column(self) -> str:
        return join_name_list(self.candidate)


@define_options
class ClusterColumn(Options):
    """The resampling unit.

    Parameters
    ----------
    cluster
        Column whose groups are resampled, or "none". By default it is inferred.
    """

    help_group = "Columns"
    cluster: str | None = None


@define_options
class StudyColumn(Options):
    """The imaging study.

    Parameters
    ----------
    study
        Column that identifies the study of a candidate, if its name is not a standard one.
    """

    help_group = "Columns"
    study: str | None = None


@define_options
class SystemColumn(Options):
    """The report generator.

    Parameters
    ----------
    system
        Column that names the generator of each candidate.
    """

    help_group = "Columns"
    system: str | None = None


@define_options
class RatingColumns(ClusterColumn):
    """The human ratings, and who gave them.

    Parameters
    ----------
    errors
        Human column in which higher is worse.
    rating
        Human column in which higher is better.
    blank
        Meaning of an empty count: "zero" or "unrated".
    rater
        Column of raters, if each row is one rater's judgement.
    pair
        Columns that together identify a report pair.
    """

    help_group = "Columns"
    errors: NameList = field(default=None, metadata=COMMA_SEPARATED)
    rating: NameList = field(default=None, metadata=COMMA_SEPARATED)
    blank: str | None = None
    rater: str | None = None
    pair: NameList = field(default=None, metadata=COMMA_SEPARATED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.blank not in (None, "zero", "unrated"):
            raise InputError(f'`blank=` must be "zero" or "unrated", got "{self.blank}".')


@define_options
class ColumnRoles(TextColumns, StudyColumn, SystemColumn, RatingColumns):
    """The role of each column in a table of ratings.

    Parameters
    ----------
    insignificant
        Count of insignificant errors. The error column then counts the significant ones.
    categories
        Columns that count the errors of each category.
    by
        Column of strata, such as the site.
    levels
        Levels of the human column, from lowest to highest. They may be words.
    covariates
        Further columns for the ordinal model.
    """

    help_group = "Columns"
    insignificant: NameList = field(default=None, metadata=COMMA_SEPARATED)
    categories: NameList = field(default=None, metadata=COMMA_SEPARATED)
    by: str | None = None
    levels: NameList = field(default=None, metadata=COMMA_SEPARATED)
    covariates: NameList = field(default=None, metadata=COMMA_SEPARATED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rating and not self.errors and (self.insignificant or self.categories):
            raise InputError("`insignificant=` and `categories=` are counts, and need `errors=`.")

    @property
    def human_columns(self) -> dict[str, str]:
        """The column of each human role that is set."""
        roles = {"errors": self.errors, "insignificant": self.insignificant, "rating": self.rating}
        return {role: join_name_list(names) for role, names in roles.items() if names}


@define_options
class SampleRoles(ColumnRoles):
    """The column roles of a table with one row per judgement.

    Parameters
    ----------
    also
        Further human columns with the same direction as the first.
    """

    also: NameList = None


@define_options
class TableInput(Options):
    """A table of rated pairs.

    Parameters
    ----------
    table
        Table with one row per rated pair, holding its scores or its two reports.
    """

    table: TableSource = field(kw_only=False, metadata=POSITIONAL_PATH)


@define_options
class StudyOptions(ResamplingOptions, OutputOptions, FilterOption):
    """The options of every study that resamples a table."""


@define_options
class BenchmarkOptions(StudyOptions, OverwriteOption, MetricOptions, ParsingOptions):
    """The options of a study whose report pairs are supplied.

    Parameters
    ----------
    export
        File to which the pairs are written, without ratings, to be scored elsewhere.
    """

    help_group = "Metrics"
    export: StrPath | None = field(default=None, metadata=PATH)

    @property
    def is_export_only(self) -> bool:
        """Whether the pairs are to be exported, and nothing analysed."""
        return bool(self.export) and not (self.out or self.metrics) and self.scores is None


@define_options
class AnalysisOptions(Options):
    """Choices in the analysis of rated pairs.

    Parameters
    ----------
    statistic
        The headline correlation: "spearman", "kendall", "kendall_c", "somers_d" or "pearson".
        Defaults to Spearman's, or to the one that papers on the data set report.
    margin
        Non-inferiority margin, on the scale of a correlation. Without it there is no verdict.
    cross_check
        Recompute the point estimates with scipy, statsmodels and pingouin.
    """

    help_group = "Analysis"
    statistic: str | None = None
    margin: float | None = None
    cross_check: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.statistic and self.statistic.lower() not in CORRELATION_METHODS:
            raise InputError(
                f"`statistic=` must be one of {', '.join(CORRELATION_METHODS)}, got "
                f"{quote_value(self.statistic)}."
            )
        if self.margin is not None and not 0 <= self.margin < 1:
            raise InputError(f"`margin=` must be at least 0 and under 1, got {self.margin}.")
        if self.cross_check and not find_spec("pingouin"):
            hint = format_install_hint("cross-check")
            raise InputError(f"`cross_check=True` needs pingouin, which is not installed. {hint}")


@define_options
class RatedBenchmarkOptions(AnalysisOptions, BenchmarkOptions):
    """The options of a benchmark of rated pairs."""
