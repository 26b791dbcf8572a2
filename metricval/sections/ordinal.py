"""The proportional-odds model of each metric, and its diagnostics."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings, secondary_findings
from metricval.sections.secondary_findings import MODERATE_TEST
from metricval.sections.spec import SectionSpec, Tables
from metricval.stats import Bootstrap, Sample

_DIRECTION = "A positive slope means better levels at better scores."


def compute_tables(sample: Sample, bootstrap: Bootstrap) -> Tables:
    simultaneous = secondary_findings.build_simultaneous_settings(sample, bootstrap)
    tables = {
        "simultaneous": stats.ordinal(sample, simultaneous).filter(kind="effect"),
        "ordinal": stats.ordinal(sample, bootstrap),
        "level_probabilities": stats.level_probabilities(sample, bootstrap),
        "ordinal_checks": stats.ordinal_checks(sample, bootstrap),
    }
    if sample.ratings.raters and len(sample.ratings.raters.names) > 1:
        tables["leave_one_rater_out"] = stats.ordinal_without_each_rater(sample, bootstrap)
    return tables


def describe_tables(tables: Tables, formatter: TextFormatter) -> Iterator[Section]:
    formatter = replace(formatter, unit="ratings")
    yield _describe_models(tables["ordinal"], tables["simultaneous"], formatter)
    if tables["level_probabilities"].height:
        yield _describe_probabilities(tables["level_probabilities"], formatter)
    yield _describe_checks(tables["ordinal_checks"], formatter)
    if (table := tables.get("leave_one_rater_out")) is not None:
        subject = "Each metric's slope as each rater is left out"
        caption = formatter.format_caption(table, subject, _DIRECTION)
        yield Section("leave_one_rater_out", "Without each rater", table, caption, is_detail=True)


def _describe_models(
    table: pl.DataFrame, simultaneous: pl.DataFrame, formatter: TextFormatter
) -> Section:
    effects = table.filter(kind="effect")
    finding = findings.describe_undefined(effects)
    verdict, significant = secondary_findings.describe_agreement(
        effects, formatter, "odds ratio", 0, "1"
    )
    if effects["estimate"].count():
        quantity = "odds ratio of a better level per SD of the score"
        leader = secondary_findings.describe_leader(simultaneous, formatter, quantity, "odds_ratio")
        finding = f"{leader} {verdict}"
        for row in effects.filter(pl.col("estimate").is_null()).iter_rows(named=True):
            finding += f" {formatter.format_metric(row['metric'])} has no fit: {row['note']}."
    subject = "Slopes (log odds of a better level) and thresholds of each metric's model"
    plot_subject = "Log odds of a better level per standard deviation of each metric"
    plot_caption = formatter.format_caption(effects, plot_subject, _DIRECTION)
    options = {"label": "Log odds per SD", "only": {"kind": "effect"}}
    return Section(
        "ordinal",
        "Ordinal regression",
        table,
        formatter.format_caption(table, subject, _DIRECTION),
        finding,
        method="A proportional-odds model [@mccullagh1980] was fitted to the single ratings for "
        "each standardised metric, with fixed effects for any raters and covariates. "
        + secondary_findings.JACKKNIFE_METHOD,
        plots=(Plot("ordinal", "forest", plot_caption, options),),
        is_primary=True,
        claims=findings.list_claims("predicts_level", significant),
    )


def _describe_probabilities(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    caption = formatter.format_caption(
        table,
        "Each level's fitted probability along each metric, averaged over raters and covariates",
        "Levels run from worst to best, and higher scores are better unless marked.",
    )
    name = "level_probabilities"
    plots = (Plot(name, "level_probabilities", caption),)
    return Section(name, "Fitted probabilities", table, caption, plots=plots, is_detail=True)


def _describe_checks(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    tests = table.filter(statistic="proportional_odds").drop_nulls("p_value")
    significant = MODERATE_TEST.select_rows(tests, formatter)
    criterion = MODERATE_TEST.format_criterion(tests, formatter)
    finding = "Proportional odds could not be tested."
    if names := formatter.format_metrics(significant):
        finding = (
            f"The slope differed between cuts for {names} ({criterion}), so the odds ratio is an "
            "average over the cuts."
        )
    elif tests.height:
        finding = f"No metric's slope differed significantly between cuts ({criterion})."
    subject = (
        "The gain in log-likelihood over the model without the metric, the slope at each cut, "
        "and the F test that the slopes are equal"
    )
    caption = formatter.format_caption(table, subject, _DIRECTION)
    title = "Checks of the model"
    claims = findings.list_claims("nonproportional_odds", significant)
    return Section("ordinal_checks", title, table, caption, finding, is_detail=True, claims=claims)


SPEC = SectionSpec(
    "ordinal", compute_tables, describe_tables, lambda sample: sample.settings.fits_ordinal_model
)
