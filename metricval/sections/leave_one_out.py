"""The influence of single clusters on each correlation."""

import polars as pl

from metricval import stats
from metricval.report.display import format_number
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.findings import describe_undefined, find_highest_row, select_primary_rows
from metricval.sections.spec import SectionSpec


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Spearman correlation, and its range as each cluster is left out in turn"
    caption = formatter.format_caption(table, subject)
    influence = (pl.col("without_cluster") - pl.col("estimate")).abs()
    rows = select_primary_rows(table).with_columns(influence=influence)
    finding = describe_undefined(rows)
    if row := find_highest_row(rows, "influence"):
        finding = (
            f"Leaving out one cluster moves {formatter.format_metric(row['metric'])} most: from "
            f"{format_number(row['estimate'])} to {format_number(row['without_cluster'])}, "
            f"without {row['cluster']}."
        )
    plots = (Plot("leave_one_out", "leave_one_out", caption),)
    return Section("leave_one_out", "Is it a few rows?", table, caption, finding, plots=plots)


SPEC = SectionSpec("leave_one_out", stats.leave_one_out, describe_table)
