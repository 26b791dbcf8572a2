"""Options of the commands that run a rating study."""

from dataclasses import field

from metricval.names import NameList
from metricval.options import (
    COMMA_SEPARATED,
    PATH,
    POSITIONAL_PATH,
    TEXT,
    FilterOption,
    MetricArgument,
    OverwriteOption,
    SeedOption,
    StrPath,
    StudyColumn,
    define_options,
)
from metricval.studies.options.scoring import PairInput


@define_options
class SheetsOptions(SeedOption, FilterOption, StudyColumn, PairInput):
    """Sample studies, and write a blinded Excel workbook for each rater.

    Parameters
    ----------
    raters
        Names of the raters, comma-separated.
    out
        Output directory for the workbooks and the key.
    n
        Number of studies to sample, each with all its candidates. Defaults to all.
    overlap
        Share of the studies that every rater receives, to estimate inter-rater agreement.
        Defaults to 0.25, but to at least 10 studies.
    protocol
        "counts" for eight error categories at two levels, "severity" for five levels, or a TOML
        file with your own categories, levels and instructions.
    stratify
        Metric from whose tertiles to sample equally. By default the sample is simple random.
    context
        Columns to show beside the reports, such as the indication.
    """

    raters: NameList = field(default=None, kw_only=False, metadata=COMMA_SEPARATED)
    out: StrPath = field(metadata=PATH)
    n: int | None = None
    overlap: float | None = None
    protocol: StrPath = field(default="counts", metadata=TEXT)
    stratify: MetricArgument | None = field(default=None, metadata=TEXT)
    context: NameList = field(default=None, metadata=COMMA_SEPARATED)


@define_options
class CollectOptions(OverwriteOption):
    """Combine the returned workbooks into one table of ratings.

    Parameters
    ----------
    folder
        Directory that sheets wrote, containing the returned workbooks.
    out
        Output file for the ratings.
    """

    folder: StrPath = field(kw_only=False, metadata=POSITIONAL_PATH)
    out: StrPath | None = field(default=None, metadata=PATH | {"required_on_command_line": True})
