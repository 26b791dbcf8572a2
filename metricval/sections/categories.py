"""Each metric's correlation with the count of each error category."""

from typing import NamedTuple

import polars as pl

from metricval import stats
from metricval.report.labels import get_heading
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.sections import findings
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample
from metricval.stats.agreement_claims import correlate_simultaneously, list_agreeing_metrics
from metricval.stats.rater_adjustment import adjust_for_raters


class CategoryResult(NamedTuple):
    table: pl.DataFrame
    significant: pl.DataFrame
    """The significantly positive correlations, with the category as `target`."""
    is_within_rater: bool


def compute_result(sample: Sample, bootstrap: Bootstrap) -> CategoryResult:
    tests = correlate_simultaneously(
        sample, bootstrap, targets=sample.categories, method="spearman"
    )
    is_agreeing = pl.col("metric").is_in(list_agreeing_metrics(sample, bootstrap))
    significant = tests.filter(is_agreeing, pl.col("ci_low") > 0)
    is_within_rater = adjust_for_raters(sample) is not sample
    return CategoryResult(stats.by_category(sample, bootstrap), significant, is_within_rater)


def describe_result(result: CategoryResult, formatter: TextFormatter) -> Section:
    subject = "Spearman correlation with the count of each category of error"
    caption = formatter.format_caption(result.table, subject)
    categories = result.significant["target"].unique(maintain_order=True)
    finding = (
        "Categories that correlated significantly with a metric that agrees overall, corrected for "
        f"all metrics and categories: {join_words(map(get_heading, categories)) or 'none'}."
    )
    return Section(
        "categories",
        "Which errors does it see?",
        result.table,
        caption + f" {findings.WITHIN_RATER_TESTS}" * result.is_within_rater,
        finding,
        plots=(Plot("categories", "categories", caption),),
        claims=findings.list_claims("follows_category", result.significant),
    )


SPEC = SectionSpec("categories", compute_result, describe_result, lambda sample: sample.categories)
