"""The correlations between metrics."""

from typing import NamedTuple

import polars as pl

from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.sections.findings import describe_undefined, select_highest_rows
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample
from metricval.stats.correlation import resample_metric_pairs, summarize_metric_pairs
from metricval.stats.simultaneous import widen_to_simultaneous

_KEYS = ("metric", "other")


class RedundancyResult(NamedTuple):
    table: pl.DataFrame
    simultaneous: pl.DataFrame
    """`table` with simultaneous intervals, which remain valid for the highest row."""


def compute_result(sample: Sample, bootstrap: Bootstrap) -> RedundancyResult:
    family = resample_metric_pairs(sample, bootstrap)
    table = summarize_metric_pairs(family, bootstrap)
    simultaneous = widen_to_simultaneous(table, family, bootstrap, keys=_KEYS, use_fisher_z=True)
    return RedundancyResult(table, simultaneous)


def describe_result(result: RedundancyResult, formatter: TextFormatter) -> Section:
    table = result.table
    subject = "Spearman correlation between the metrics"
    caption = formatter.format_caption(table, subject, "Each is oriented so that higher is better.")
    finding = describe_undefined(table)
    highest = select_highest_rows(result.simultaneous)
    if highest.height:
        row = highest.row(0, named=True)
        pair = join_words(formatter.format_metric(row[name]) for name in _KEYS)
        estimate = formatter.format_simultaneous_estimate(row, table.height)
        finding = f"The most correlated metrics were {pair} (Spearman {estimate})."
        if highest.height > 1:
            finding = (
                f"{highest.height} pairs of metrics tied for the highest correlation, including "
                f"{pair} (Spearman {estimate})."
            )
    plots = (Plot("redundancy", "redundancy", caption),)
    return Section("redundancy", "Are the metrics redundant?", table, caption, finding, plots=plots)


SPEC = SectionSpec(
    "redundancy", compute_result, describe_result, lambda sample: len(sample.metrics) > 1
)
