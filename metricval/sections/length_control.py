"""Each correlation, adjusted for the lengths of the reference and the candidate."""

from typing import NamedTuple

import polars as pl

from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings
from metricval.sections.findings import find_highest_row
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample
from metricval.stats.agreement_claims import list_agreeing_metrics
from metricval.stats.length_control import assess_length_control
from metricval.stats.rater_adjustment import adjust_for_raters


class LengthResult(NamedTuple):
    """The table, and correlations with the first target that have simultaneous intervals."""

    table: pl.DataFrame
    significant: pl.DataFrame
    """The significantly positive length-adjusted correlations."""
    unadjusted: pl.DataFrame
    baselines: pl.DataFrame
    is_within_rater: bool


def compute_result(sample: Sample, bootstrap: Bootstrap) -> LengthResult:
    table, adjusted, unadjusted = assess_length_control(sample, bootstrap)
    is_agreeing = pl.col("metric").is_in(list_agreeing_metrics(sample, bootstrap))
    return LengthResult(
        table,
        adjusted.filter(is_agreeing, pl.col("ci_low") > 0),
        unadjusted.head(len(sample.metrics)),
        unadjusted.slice(len(sample.metrics)),
        adjust_for_raters(sample) is not sample,
    )


def describe_result(result: LengthResult, formatter: TextFormatter) -> Section:
    table = result.table
    caption = formatter.format_caption(
        table,
        "Spearman correlation before and after allowing for both texts' word counts, and for "
        "length alone",
    )
    target = formatter.format_target(table["target"][0])
    finding = (
        f"Agreement with {target} was significant both unadjusted and length-adjusted for "
        f"{formatter.format_metrics(result.significant) or 'no metric'}."
    )
    claims = findings.list_claims("agrees_given_length", result.significant)
    exceeds_metrics = False
    # A negative correlation means that the opposite length predicts the ratings.
    baselines = result.baselines.with_columns(strength=pl.col("estimate").abs())
    if best := find_highest_row(baselines, "strength"):
        family_size = result.unadjusted.height + baselines.height
        estimate = formatter.format_simultaneous_estimate(best, family_size)
        estimate = f"{'within-rater ' * result.is_within_rater}Spearman {estimate}"
        is_significant = best["ci_low"] is not None and best["ci_low"] * best["ci_high"] > 0
        is_strongest = (result.unadjusted["estimate"] < best["strength"]).all()
        if exceeds_metrics := is_significant and is_strongest:
            finding = (
                f"Length alone {best['metric']} predicted {target} better than any metric "
                f"({estimate}). {finding}"
            )
            claims += ("length_predicts",)
        else:
            finding += f" Length alone {best['metric']} reached {estimate}."
    return Section(
        "length_control",
        "Is it only length?",
        table,
        caption + f" {findings.WITHIN_RATER_TESTS}" * result.is_within_rater,
        finding,
        method="Length was controlled by partial Spearman correlation given both word counts.",
        plots=(Plot("length_control", "length_control", caption),),
        is_primary=exceeds_metrics,
        claims=claims,
    )


SPEC = SectionSpec("length_control", compute_result, describe_result, lambda sample: sample.lengths)
