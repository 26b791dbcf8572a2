"""The declaration of one section of an agreement report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.stats import Bootstrap, Sample

type Tables = dict[str, pl.DataFrame]
"""The result of a section that has several tables, by table name."""


@dataclass(frozen=True)
class SectionSpec[Result]:
    """When a section applies, how its tables are computed, and how they are described.

    Parameters
    ----------
    name
        The key in `SECTIONS`.
    compute
        Returns a table, or any value that holds several.
    describe
        Turns the result of `compute` into one `Section` per table.
    condition
        Returns a true value if the sample has the columns that `compute` needs.
    supports_preferences
        Whether the statistic is meaningful if the ratings are choices between two candidates.
    """

    name: str
    compute: Callable[[Sample, Bootstrap], Result]
    describe: Callable[[Result, TextFormatter], Section | Iterable[Section]]
    condition: Callable[[Sample], object] = lambda sample: True
    supports_preferences: bool = False

    def applies_to(self, sample: Sample) -> bool:
        is_supported = self.supports_preferences or not sample.settings.is_preference
        return is_supported and bool(self.condition(sample))
