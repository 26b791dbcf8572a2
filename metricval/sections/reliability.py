"""Inter-rater reliability, and each metric compared with a single rater."""

import polars as pl

from metricval import stats
from metricval.report.display import format_number
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.findings import describe_highest, select_highest_rows
from metricval.sections.spec import SectionSpec

_MAX_PANELS = 12


def _describe_agreement(table: pl.DataFrame, formatter: TextFormatter) -> str:
    alpha = table.row(by_predicate=pl.col("statistic") == "krippendorff_alpha", named=True)
    if alpha["estimate"] is None:
        return f"Agreement between raters could not be estimated: {alpha['note']}."
    return (
        f"Between raters, Krippendorff's ordinal alpha was {formatter.format_estimate(alpha)} "
        f"({alpha['n']:,} {formatter.unit} with two or more raters)."
    )


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    finding = _describe_agreement(table, formatter)
    rater_rows = table.filter(statistic="rater_vs_rest").drop_nulls("estimate")
    if rater_rows.height:
        finding += (
            " A rater's Spearman correlation with the mean of the other raters averaged "
            f"{_format_mean(rater_rows)}."
        )
        finding += _describe_metrics(table, rater_rows, formatter)
    reference = "with the mean of the other raters"
    subject = f"Agreement among the raters, and of each rater and metric {reference}"
    plot_subject = f"Spearman correlation of each rater, and of each metric, {reference}"
    plot = Plot("reliability", "reliability", formatter.format_caption(table, plot_subject))
    return Section(
        "reliability",
        "How do the raters compare?",
        table,
        formatter.format_caption(table, subject),
        finding,
        method="Correlations used each pair's mean over its raters. Their agreement was measured "
        "by Krippendorff's ordinal alpha [@krippendorff] and ICC(A,1) [@mcgraw1996].",
        plots=(plot,) if 0 < rater_rows.height <= _MAX_PANELS else (),
        is_primary=True,
    )


def _describe_metrics(
    table: pl.DataFrame, rater_rows: pl.DataFrame, formatter: TextFormatter
) -> str:
    """Describe the metrics with the highest average, among those defined for the same raters."""
    rows = table.filter(statistic="metric_vs_rest").drop_nulls("estimate")
    rows = rows.join(rater_rows, "rater", "semi", maintain_order="left")
    rows = rows.filter(pl.len().over("metric") == rater_rows.height)
    means = rows.group_by("metric", maintain_order=True).agg(pl.mean("estimate"))
    leaders = select_highest_rows(means)
    if leaders.is_empty():
        return ""
    names = [formatter.format_metric(metric) for metric in leaders["metric"]]
    mean = format_number(leaders["estimate"][0])
    if means.height == 1:
        return f" That of {names[0]} averaged {mean}."
    return f" Among the metrics, {describe_highest(names, 'average')}, {mean}."


def _format_mean(rows: pl.DataFrame) -> str:
    """Format the mean over raters. The extremes are labelled, so as not to read as an interval."""
    estimates = rows["estimate"].to_numpy()
    lowest = format_number(estimates.min())
    highest = format_number(estimates.max())
    extremes = f" (lowest rater {lowest}, highest {highest})" * (lowest != highest)
    return format_number(estimates.mean()) + extremes


def _has_comparable_raters(sample: stats.Sample) -> bool:
    is_disjoint = sample.settings.has_nonrandom_raters and len(sample.ratings.pairs) == len(sample)
    return sample.ratings.raters is not None and not is_disjoint


SPEC = SectionSpec("reliability", stats.reliability, describe_table, _has_comparable_raters)
