"""The cross-validated correlation of a linear combination of the metrics."""

import polars as pl

from metricval import stats
from metricval.report.display import format_number
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.findings import describe_undefined, select_primary_rows
from metricval.sections.spec import SectionSpec


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    rows = select_primary_rows(table)
    finding = describe_undefined(rows)
    blend = rows.row(0, named=True)
    if blend["estimate"] is not None:
        finding = (
            f"Out of fold, a blend reached Spearman {format_number(blend['estimate'])}. Its gain "
            f"over the best single metric, chosen within each fold, was "
            f"{format_number(blend['gain'])}. Neither estimate has an interval."
        )
    caption = formatter.format_caption(
        table,
        "Spearman correlation of an out-of-fold blend, and of each metric with its weight and "
        "the blend's gain over it",
    )
    caption += " The blend's own gain is over the best single metric, chosen within each fold."
    method = (
        "A non-negative linear blend of the standardised metrics was compared with the best single "
        "metric by five-fold cross-validation over clusters, with both chosen within each fold."
    )
    return Section("blend", "Would a blend be better?", table, caption, finding, method)


SPEC = SectionSpec("blend", stats.blend, describe_table, lambda sample: len(sample.metrics) > 1)
