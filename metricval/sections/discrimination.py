"""The AUC and ROC curve for detecting error-free reports."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings, secondary_findings
from metricval.sections.findings import describe_undefined, select_primary_rows
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample

_ERROR_FREE_PHRASES = {
    "errors": "no errors",
    "total": "no errors",
    "significant": "no significant errors",
    "insignificant": "no insignificant errors",
}


class DiscriminationResult(NamedTuple):
    auc: pl.DataFrame
    simultaneous: pl.DataFrame
    """`auc` with intervals that are simultaneous over the metrics."""
    curves: pl.DataFrame
    has_nonrandom_raters: bool


def compute_result(sample: Sample, bootstrap: Bootstrap) -> DiscriminationResult:
    settings = secondary_findings.build_simultaneous_settings(sample, bootstrap)
    return DiscriminationResult(
        stats.discriminate(sample, bootstrap),
        stats.discriminate(sample, settings),
        stats.roc(sample, bootstrap),
        sample.settings.has_nonrandom_raters,
    )


def describe_result(result: DiscriminationResult, formatter: TextFormatter) -> Iterator[Section]:
    table = result.auc
    rows = select_primary_rows(table)
    target = rows["target"][0]
    error_free = _ERROR_FREE_PHRASES.get(target, f"0 in {formatter.format_target(target)}")
    finding = describe_undefined(rows)
    verdict, significant = secondary_findings.describe_agreement(rows, formatter, "AUC", 0.5)
    claims = findings.list_claims("discriminates", significant)
    if result.has_nonrandom_raters:
        verdict = "Raters saw different pairs, so an AUC includes the differences between raters."
        claims = ()
    if rows["estimate"].count():
        quantity = f"AUC for identifying reports with {error_free}"
        simultaneous = select_primary_rows(result.simultaneous)
        leader = secondary_findings.describe_leader(simultaneous, formatter, quantity)
        finding = f"{leader} {verdict}"
    subject = "AUC for identifying error-free reports"
    caption = formatter.format_caption(table, subject, findings.CHANCE_DIRECTION)
    method = (
        "Screening was measured by the area under the ROC curve for error-free reports, with "
        "cluster-jackknife intervals [@mackinnon2023] on the logit scale."
    )
    title = "Can it screen?"
    yield Section("discrimination", title, table, caption, finding, method, claims=claims)
    curves = result.curves
    caption = formatter.format_caption(
        curves,
        f"True positive rate against false positive rate for identifying reports with {error_free}",
        "Bands are pointwise. Higher is better, and the diagonal is chance.",
    )
    plots = (Plot("roc", "roc", caption),) if curves["estimate"].is_not_null().any() else ()
    yield Section("roc", "ROC curves", curves, caption, plots=plots, is_detail=True)


SPEC = SectionSpec(
    "discrimination", compute_result, describe_result, lambda sample: sample.counts_errors
)
