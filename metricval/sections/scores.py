"""The summary of several benchmarks."""

from collections.abc import Iterator

import polars as pl

from metricval.report.display import format_number
from metricval.report.labels import get_statistic_label
from metricval.report.section import PivotView, Plot, Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.sections import findings


def _describe_benchmark(rows: pl.DataFrame, formatter: TextFormatter) -> Iterator[str]:
    if rows.is_empty():
        return
    opening = f"On {rows['benchmark'][0]},"
    best_group = rows.filter(findings.IS_IN_BEST_GROUP)
    if rows.height == 1:
        estimate = formatter.format_estimate(rows.row(0, named=True))
        yield f"{opening} the correlation of {formatter.format_metrics(rows)} was {estimate}."
    # A format 1 report has a best group even if no interval excludes 0.
    elif rows["best_group"].any() and (rows["ci_low"] > 0).any():
        highest = findings.select_highest_rows(rows)
        names = [formatter.format_metric(metric) for metric in highest["metric"]]
        yield (
            f"{opening} {findings.describe_highest(names, 'correlation')} "
            f"({format_number(highest['estimate'][0])}), and the best group is "
            f"{formatter.format_metrics(best_group)}."
        )
    else:
        yield f"{opening} the data do not establish a best group."


def describe_summary(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    targets = []
    sentences: list[str] = []
    for rows in table.partition_by("benchmark"):
        targets.append(f"{rows['benchmark'][0]} ({rows['target'][0]})")
        sentences += _describe_benchmark(rows.drop_nulls("estimate"), formatter)
    statistic = get_statistic_label(table["statistic"][0])
    subject = f"{statistic} correlation with the human judgement on {join_words(targets)}"
    caption = formatter.format_caption(table, subject)
    legend = " A dagger marks a metric that was fitted on that benchmark." * table["fitted"].any()
    if table["best_group"].any():
        legend = f" {findings.describe_best_group(table['statistic'][0])}{legend}"
    return Section(
        "summary",
        "Agreement on each benchmark",
        table,
        caption,
        " ".join(sentences),
        plots=(Plot("summary", "summary", caption),),
        pivots=(PivotView("paper", "benchmark", caption + legend),),
        is_primary=True,
    )
