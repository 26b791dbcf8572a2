"""The tables of `score`: each system's values, their differences, and the per-label scores."""

import polars as pl

from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter

_AGGREGATION_NAMES = {"mean": "mean of the per-pair scores", "corpus": "corpus-level value"}


def describe_system_scores(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    name = _format_aggregations(table, formatter)
    subject = name[0].upper() + name[1:]
    caption = formatter.format_caption(table, subject, "Higher is better unless marked.")
    return Section("system_scores", "Scores by system", table, caption)


def describe_system_differences(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    name = _format_aggregations(table, formatter)
    subject = f"Paired difference between systems in the {name}, on the studies that both have"
    adjustment = "Holm's adjustment is over each metric's pairs of systems."
    caption = formatter.format_caption(table, subject, adjustment, "studies")
    return Section("system_differences", "Paired differences", table, caption)


def describe_label_scores(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Precision, recall and F1 of the candidates' labels against the references' labels"
    caption = formatter.format_caption(table, subject, "", "report pairs in the denominator")
    return Section("label_scores", "Scores by label", table, caption)


def _format_aggregations(table: pl.DataFrame, formatter: TextFormatter) -> str:
    """Name the table's aggregation, or else each one with its metrics."""
    groups = table.partition_by("aggregation")
    return " or ".join(
        _AGGREGATION_NAMES[rows["aggregation"][0]]
        + (f" ({formatter.format_metrics(rows)})" if len(groups) > 1 else "")
        for rows in groups
    )
