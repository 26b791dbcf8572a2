"""Findings that are tested at a fraction of alpha, because a report has several of them.

If each section used all of alpha, a report on useless metrics would often make some claim.
"""

from dataclasses import dataclass, replace

import polars as pl

from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings
from metricval.stats import Bootstrap, Sample

JACKKNIFE_METHOD = "Intervals were by the cluster jackknife [@mackinnon2023]."


@dataclass(frozen=True)
class FamilyTest:
    """Two-sided tests with Bonferroni's correction, at `alpha_fraction` of the report's alpha."""

    alpha_fraction: float

    def select_rows(self, family: pl.DataFrame, formatter: TextFormatter) -> pl.DataFrame:
        return findings.select_significant_rows(family, formatter.alpha * self.alpha_fraction)

    def format_criterion(self, family: pl.DataFrame, formatter: TextFormatter) -> str:
        correction = "Bonferroni-adjusted " * (family["p_value"].count() > 1)
        return f"criterion: {correction}p < {formatter.alpha * self.alpha_fraction:g}"


STRICT_TEST = FamilyTest(0.2)
MODERATE_TEST = FamilyTest(0.5)


def build_simultaneous_settings(sample: Sample, bootstrap: Bootstrap) -> Bootstrap:
    """Return the settings with which jackknife intervals hold for all metrics at once."""
    confidence = 1 - bootstrap.alpha / max(len(sample.metrics), 1)
    return replace(bootstrap, confidence=confidence, resamples=1)


def describe_leader(
    simultaneous_rows: pl.DataFrame,
    formatter: TextFormatter,
    quantity: str,
    column: str = "estimate",
) -> str:
    """Name the metrics with the highest estimate, and quote `column` with its interval."""
    leaders = findings.select_highest_rows(simultaneous_rows)
    names = [formatter.format_metric(metric) for metric in leaders["metric"]]
    if column != "estimate":
        leaders = leaders.with_columns(
            estimate=column, ci_low=f"{column}_ci_low", ci_high=f"{column}_ci_high"
        )
    leader = leaders.row(0, named=True)
    estimate = formatter.format_simultaneous_estimate(leader, simultaneous_rows.height)
    if simultaneous_rows["estimate"].count() == 1:
        return f"For {names[0]}, the {quantity} was {estimate}."
    prefix = f"{names[0]}: " * (len(names) > 1)
    return f"{findings.describe_highest(names, quantity)} ({prefix}{estimate})."


def describe_agreement(
    rows: pl.DataFrame,
    formatter: TextFormatter,
    quantity: str,
    null: float,
    null_label: str = "chance",
) -> tuple[str, pl.DataFrame]:
    """Return the sentence on which metrics' `estimate` exceeds `null`, and those metrics' rows."""
    significant = STRICT_TEST.select_rows(rows, formatter).filter(pl.col("estimate") > null)
    if not rows["p_value"].count():
        reasons = "; ".join(rows["note"].drop_nulls().unique(maintain_order=True))
        return f"The {quantity} could not be tested ({reasons}).", significant
    criterion = STRICT_TEST.format_criterion(rows, formatter)
    result = f"significantly above {null_label}"
    if names := formatter.format_metrics(significant):
        return f"The {quantity} was {result} for {names} ({criterion}).", significant
    return f"No metric's {quantity} was {result} ({criterion}).", significant
