"""Options of the commands that inject errors into reports."""

from dataclasses import field

from metricval.names import NameList
from metricval.options import (
    COMMA_SEPARATED,
    PATH,
    POSITIONAL_PATH,
    BenchmarkOptions,
    ClusterColumn,
    FilterOption,
    OverwriteOption,
    ReadingOptions,
    SeedOption,
    StrPath,
    TableSource,
    define_options,
)


@define_options
class InjectionInput(ReadingOptions):
    """The reports, and the changes to make to them.

    Parameters
    ----------
    reports
        Table of reports, or a .txt file with one per line.
    text
        Column of reports.
    classes
        Classes of change to make. Defaults to all.
    vocabulary
        Vocabulary file for another body part or language.
    limit
        Number of reports to sample at random.
    """

    reports: TableSource = field(kw_only=False, metadata=POSITIONAL_PATH)
    text: str = "report"
    classes: NameList = field(default=None, metadata=COMMA_SEPARATED)
    vocabulary: StrPath | None = field(default=None, metadata=PATH)
    limit: int | None = None


@define_options
class InjectOptions(OverwriteOption, SeedOption, FilterOption, InjectionInput):
    """Insert known errors and harmless changes into reports.

    Parameters
    ----------
    out
        Output file for the pairs of a report and its changed copy.
    """

    text: str = field(default=InjectionInput.text, kw_only=False)
    out: StrPath | None = field(default=None, metadata=PATH | {"required_on_command_line": True})


@define_options
class SensitivityOptions(ClusterColumn, BenchmarkOptions, InjectionInput):
    """Inject errors into reports, and estimate each metric's sensitivity to them.

    Parameters
    ----------
    limit
        Number of clusters to sample at random: patients, if the table identifies them.
    """
