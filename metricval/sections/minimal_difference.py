"""The smallest score gap at which raters agree with a metric's order."""

import polars as pl

from metricval import stats
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.spec import SectionSpec


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = (
        "Smallest score gap between two candidates of one study at which raters prefer the "
        "better-scored candidate in 80% of their untied judgements"
    )
    direction = "Gaps are in each metric's own units, so they cannot be compared between metrics."
    return Section(
        "minimal_difference",
        "Minimal score difference",
        table,
        formatter.format_caption(table, subject, direction),
        method="The minimal difference was the within-study score gap at which an isotonic "
        "regression of the raters' agreement with the metric's order reached 80%, with a "
        "likelihood-ratio interval [@banerjee2001] adjusted for clustering.",
    )


SPEC = SectionSpec(
    "minimal_difference",
    stats.minimal_difference,
    describe_table,
    lambda sample: sample.studies is not None,
    supports_preferences=True,
)
