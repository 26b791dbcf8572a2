"""Pairwise accuracy among the candidates of one study."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from metricval import stats
from metricval.report.section import PivotView, Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings, secondary_findings
from metricval.sections.findings import describe_undefined, list_claims, select_primary_rows
from metricval.sections.secondary_findings import STRICT_TEST
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample


class WithinStudyResult(NamedTuple):
    accuracy: pl.DataFrame
    simultaneous: pl.DataFrame
    """`accuracy` with intervals that are simultaneous over the metrics."""
    differences: pl.DataFrame | None
    is_preference: bool
    """If True there is no correlation, so `accuracy` supplies the pivot view "paper"."""


def compute_result(sample: Sample, bootstrap: Bootstrap) -> WithinStudyResult:
    accuracy = stats.within_study(sample, bootstrap)
    differences = stats.compare_within_study(sample, bootstrap) if len(sample.metrics) > 1 else None
    settings = secondary_findings.build_simultaneous_settings(sample, bootstrap)
    simultaneous = stats.within_study(sample, settings)
    return WithinStudyResult(accuracy, simultaneous, differences, sample.settings.is_preference)


def describe_result(result: WithinStudyResult, formatter: TextFormatter) -> Iterator[Section]:
    table = result.accuracy
    rows = select_primary_rows(table)
    finding = describe_undefined(rows)
    verdict, significant = secondary_findings.describe_agreement(rows, formatter, "accuracy", 0.5)
    if rows["estimate"].count():
        quantity = (
            "pairwise accuracy between candidates of one study that differ in "
            f"{formatter.format_target(rows['target'][0])}"
        )
        simultaneous = select_primary_rows(result.simultaneous)
        leader = secondary_findings.describe_leader(simultaneous, formatter, quantity)
        finding = f"{leader} {verdict}"
    below_chance = STRICT_TEST.select_rows(table, formatter).filter(pl.col("estimate") < 0.5)
    subject = "Pairwise accuracy between candidates of one study whose ratings differ"
    caption = formatter.format_caption(table, subject, findings.CHANCE_DIRECTION)
    options = {"label": "Pairwise accuracy", "panels": "target", "null": 0.5}
    yield Section(
        "within_study",
        "Can it choose between candidates?",
        table,
        caption,
        finding,
        method="Pairwise accuracy was the proportion of the pairs of candidates for one study with "
        "different ratings that a metric ordered as the raters did, with tied scores counted as "
        f"0.5. {secondary_findings.JACKKNIFE_METHOD}",
        plots=(Plot("within_study", "forest", caption, options),),
        pivots=(PivotView("paper", "target", caption),) if result.is_preference else (),
        warnings=formatter.format_direction_warnings(below_chance, 0.5, "pairwise accuracy"),
        is_primary=True,
        claims=(
            *list_claims("orders_candidates", significant),
            *list_claims("runs_against", below_chance),
        ),
    )
    if result.differences is not None:
        yield _describe_comparison(result.differences, rows, formatter)


def _describe_comparison(
    table: pl.DataFrame, accuracies: pl.DataFrame, formatter: TextFormatter
) -> Section:
    subject = "Paired differences in pairwise accuracy"
    caption = formatter.format_caption(table, subject, findings.DIFFERENCE_DIRECTION)
    finding = findings.describe_differences(table, formatter)
    claims = findings.list_difference_claims(table, formatter)
    if claims and STRICT_TEST.select_rows(accuracies, formatter).is_empty():
        finding = "No accuracy differed significantly from chance, so no difference is claimed."
        claims = ()
    name = "within_study_comparison"
    return Section(
        name, "Paired differences", table, caption, finding, is_detail=True, claims=claims
    )


SPEC = SectionSpec(
    "within_study",
    compute_result,
    describe_result,
    lambda sample: sample.settings.is_preference or sample.studies is not None,
    supports_preferences=True,
)
