"""Options of the commands that score report pairs."""

from collections.abc import Sequence
from dataclasses import field

from metricval.errors import InputError
from metricval.names import NameList
from metricval.options import (
    COMMA_SEPARATED,
    PATH,
    POSITIONAL_PATH,
    ClusterColumn,
    DirectionOptions,
    MetricsOption,
    ModelOptions,
    Options,
    OverwriteOption,
    ReadingOptions,
    ResamplingOptions,
    ScoringOptions,
    StrPath,
    SystemColumn,
    TableSource,
    TextColumns,
    define_options,
)

type ReportSource = TableSource | Sequence[str | None]


@define_options
class JoinOptions(Options):
    """How the rows of two files are paired.

    Parameters
    ----------
    join_by_position
        Pair row i of one file with row i of the other, instead of joining them on a key.
    """

    help_group = "Reading files"
    join_by_position: bool = False


@define_options
class PairInput(JoinOptions, ReadingOptions, TextColumns):
    """Report pairs, in one table or in two files.

    Parameters
    ----------
    pairs
        Table with a reference and a candidate report in each row.
    references
        Instead of pairs: a table of identifiers and references, or a .txt file with one per line.
        In Python, also a list of strings.
    candidates
        The generated reports, in the same form.
    pair
        Key columns of the two files. By default the data must determine them.
    """

    pairs: TableSource | None = field(default=None, kw_only=False, metadata=POSITIONAL_PATH)
    references: ReportSource | None = field(default=None, metadata=PATH)
    candidates: ReportSource | None = field(default=None, metadata=PATH)
    pair: NameList = field(default=None, metadata=COMMA_SEPARATED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pair and self.join_by_position:
            raise InputError("Give only one of `pair=` and `join_by_position=True`.")


@define_options
class ScoreOptions(OverwriteOption, ScoringOptions, MetricsOption, PairInput):
    """Score report pairs.

    Parameters
    ----------
    out
        Output file for the table with its scores.
    """

    out: StrPath | None = field(default=None, metadata=PATH)


@define_options
class ScoreCommandOptions(
    ResamplingOptions, ClusterColumn, SystemColumn, DirectionOptions, ScoreOptions
):
    """Score report pairs, and estimate each metric's mean or corpus value, by system."""


@define_options
class MetricsCommandOptions(ModelOptions):
    """List the metrics, and whether their requirements are installed.

    Parameters
    ----------
    check
        Run the known-answer cases, and fail unless every installed metric passes.
    """

    check: bool = False
