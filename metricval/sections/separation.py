"""The score decrease per significant error, compared with that per insignificant error."""

from collections.abc import Iterator

import polars as pl

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings, secondary_findings
from metricval.sections.secondary_findings import MODERATE_TEST
from metricval.sections.spec import SectionSpec, Tables
from metricval.stats import Bootstrap, Sample

_MAX_QUOTED_METRICS = 3


def compute_tables(sample: Sample, bootstrap: Bootstrap) -> Tables:
    simultaneous = secondary_findings.build_simultaneous_settings(sample, bootstrap)
    return {
        "simultaneous": stats.separate(sample, simultaneous),
        "separation": stats.separate(sample, bootstrap),
        "report_kinds": stats.report_kinds(sample, bootstrap),
    }


def _describe_finding(tables: Tables, formatter: TextFormatter) -> tuple[str, tuple[str, ...]]:
    table = tables["separation"]
    if not table["p_value"].count():
        return findings.describe_undefined(table), ()
    significant = MODERATE_TEST.select_rows(table, formatter).filter(pl.col("estimate") > 0)
    criterion = MODERATE_TEST.format_criterion(table, formatter)
    is_corrected = table["noise_corrected"].all()
    error = "a significant error" if is_corrected else "an error recorded as significant"
    other = "an insignificant one" if is_corrected else "one recorded as insignificant"
    comparison = f"decreased more for {error} than for {other}"
    if significant.is_empty():
        return f"These data do not show that any score {comparison} ({criterion}).", ()
    rows = tables["simultaneous"].filter(pl.col("metric").is_in(significant["metric"].to_list()))
    estimates = "; ".join(
        f"{formatter.format_metric(row['metric'])} "
        f"{formatter.format_simultaneous_estimate(row, table.height)}"
        for row in rows.sort("estimate", descending=True).head(_MAX_QUOTED_METRICS).to_dicts()
    )
    finding = (
        f"At the same total error count, {formatter.format_metrics(significant)} {comparison} "
        f"({criterion}). Further decrease in SDs: {estimates}."
    )
    if not is_corrected:
        finding += " Less reliable rating of insignificant errors could also cause this."
    return finding, findings.list_claims("separates", significant)


def describe_tables(tables: Tables, formatter: TextFormatter) -> Iterator[Section]:
    table = tables["separation"]
    finding, claims = _describe_finding(tables, formatter)
    caption = formatter.format_caption(
        table,
        "Score decrease, in standard deviations, per significant and per insignificant error "
        "(linear fit), and the further decrease when a significant error replaces an "
        "insignificant one",
        "The last is adjusted for a curve in the total count, so it need not equal the difference "
        "of the first two. Positive values mean that significant errors decrease the score more.",
    )
    method = (
        "Each standardised score was regressed on the significant-error count and on a curve in "
        "the total count t (t, log(1 + t) and 1 / (1 + t)), and the first coefficient was tested "
        "by the cluster jackknife [@mackinnon2023]."
    )
    if table["noise_corrected"].any():
        method += (
            " The linear slopes on the two counts were also compared after a correction for rater "
            "noise, and the larger p-value was reported."
        )
    yield Section(
        "separation",
        "Does it weigh what matters?",
        table,
        caption,
        finding,
        method,
        plots=(Plot("separation", "separation", caption),),
        is_primary=True,
        claims=claims,
    )
    means = tables["report_kinds"]
    title = "Scores of the three kinds of report"
    subject = "Mean score of each kind of report"
    caption = formatter.format_caption(means, subject, findings.SCORE_DIRECTION)
    yield Section("report_kinds", title, means, caption, is_detail=True)


SPEC = SectionSpec(
    "separation", compute_tables, describe_tables, lambda sample: sample.has_both_counts
)
