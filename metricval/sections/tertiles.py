"""The mean human rating in each tertile of a metric's scores."""

import polars as pl

from metricval import stats
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.spec import SectionSpec


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    target = formatter.format_target(table["target"][0])
    subject = f"Mean of {target} in each metric's worst, middle and best third"
    caption = formatter.format_caption(table, subject, "")
    return Section("tertiles", "Human judgement by tertile", table, caption, is_detail=True)


SPEC = SectionSpec("tertiles", stats.tertiles, describe_table)
