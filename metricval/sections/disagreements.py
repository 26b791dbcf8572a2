"""The pairs on which a metric and the raters disagree most."""

import polars as pl

from metricval import stats
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.spec import SectionSpec


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    return Section(
        "disagreements",
        "Where do the metric and the humans part?",
        table,
        "The pairs whose percentile by a metric is furthest from their percentile by the humans. "
        "A positive gap means that the metric is too kind.",
        "These are the pairs to read. In Python, Report.with_texts puts your texts beside them.",
    )


SPEC = SectionSpec("disagreements", lambda sample, _: stats.disagreements(sample), describe_table)
