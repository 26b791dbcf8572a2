"""The severity of each source's errors in an edit study, and the raters' edits."""

import polars as pl

from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.sections import findings


def describe_severity(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    means = table.filter(quantity="mean MES").drop_nulls("estimate").sort("estimate")
    ranking = (f"{row['source']} ({formatter.format_estimate(row)})" for row in means.to_dicts())
    finding = f"Mean MES by source (higher is worse): {join_words(ranking)}."
    subject = "Mean and cumulative shares of MES and AES by source"
    caption = formatter.format_caption(table, subject, "Higher scores are worse.")
    plot_subject = "Share of each source's annotations at or under each level of severity"
    plot_caption = formatter.format_caption(table, plot_subject, "Higher curves are better.")
    options = {
        "x": "level",
        "xlabel": "Severity",
        "ylabel": "Share at or under",
        "panels": "score",
        "series": "source",
        "same_scale": True,
        "only": {"level": [0, 1, 2, 3]},
    }
    plots = (Plot("severity", "curves", plot_caption, options),)
    title = "How severe are each source's errors?"
    return Section("severity", title, table, caption, finding, plots=plots, is_primary=True)


def describe_source_counts(table: pl.DataFrame) -> Section:
    title = "The check of the source counts"
    caption = (
        "Each source's share of the annotations beside its chance of being drawn, and a "
        "chi-square test of the fit."
    )
    return Section("source_counts", title, table, caption, is_detail=True)


def describe_paired_sources(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    caption = (
        "Share of the n studies with both sources in which the first is no worse, with "
        f"{formatter.confidence_label} confidence intervals."
    )
    finding = "Sources are paired only in these studies."
    return Section("paired_sources", "The studies that have two sources", table, caption, finding)


def describe_edit_profile(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    direction = "Fewer is better."
    plot_caption = formatter.format_caption(table, "Edits per original line", direction)
    options = {"label": "Edits per line", "rows": "source", "panels": "edit"}
    return Section(
        "edit_profile",
        "What did the raters change?",
        table,
        formatter.format_caption(table, "Edits per original line or per report", direction),
        "An edit counts whatever its score, and a score whether or not its line was edited. No "
        "study has a prior, so the deleted lines that speak of one (found by words such as "
        '"prior", "unchanged" and "stable") are also counted apart, as invented comparisons.',
        plots=(Plot("edit_profile", "forest", plot_caption, options | {"only": {"per": "line"}}),),
    )


def describe_source_effect(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    results = []
    for row in table.filter(pl.col("without").is_null(), kind="effect").iter_rows(named=True):
        is_defined = row["odds_ratio"] is not None
        result = formatter.format_estimate(row, "odds_ratio") if is_defined else row["note"]
        results.append(f"{row['term']}: {result}")
    subject = "Log odds of a less severe MES, with all raters and without each"
    return Section(
        "source_effect",
        "Does the source matter, given length and the reason for the exam?",
        table,
        formatter.format_caption(table, subject, "Positive values are better."),
        f"Odds ratios of a less severe MES. {'; '.join(results)}.",
        method="The source's effect on MES was estimated by a proportional-odds model "
        "[@mccullagh1980] with raters, length and whether the exam had a reason as covariates, "
        "and cluster-jackknife intervals [@mackinnon2023].",
    )


def describe_rater_agreement(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Agreement on MES, over all the impressions that two or more raters saw"
    caption = formatter.format_caption(table, subject, findings.HIGHER_IS_BETTER)
    return Section("rater_agreement", "Do the raters agree?", table, caption)


def describe_ordinal_by_source(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Log odds of a less severe MES per SD of each metric, within each source"
    caption = formatter.format_caption(table, subject)
    return Section("ordinal_by_source", "Ordinal regression within each source", table, caption)
