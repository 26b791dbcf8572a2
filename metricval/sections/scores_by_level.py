"""The distribution of each metric's scores at each level of the human rating."""

import polars as pl

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings
from metricval.sections.spec import SectionSpec

_BOX_LEGEND = (
    "Boxes show the quartiles and thin lines the range; the mean and its interval are black."
)


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = f"Mean score at each level of {formatter.format_target(table['target'][0])}"
    caption = formatter.format_caption(table, subject, findings.SCORE_DIRECTION)
    plots = (Plot("scores", "scores", f"{caption} {_BOX_LEGEND}"),)
    title = "Scores against the human judgement"
    return Section("scores_by_level", title, table, caption, plots=plots)


SPEC = SectionSpec("scores_by_level", stats.scores_by_level, describe_table)
