"""The agreement of models' answers with clinicians' answers."""

import polars as pl

from metricval.report.display import format_number
from metricval.report.labels import get_statistic_label
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings
from metricval.sections.findings import describe_undefined, select_primary_rows


def describe_task(name: str, table: pl.DataFrame, formatter: TextFormatter) -> Section:
    """Describe one ER-Reason task, whose table has a row per `run` and statistic."""
    title = name.capitalize()
    rows = select_primary_rows(table).filter(subset="all")
    finding = describe_undefined(rows)
    highest = findings.select_highest_rows(rows)
    if highest.height:
        best = highest.row(0, named=True)
        size = f"{best['n']:,} items"
        if best["n_unanswered"]:
            size += f"; {best['n_unanswered']:,} answers missing or unreadable"
        leaders = findings.describe_highest(
            highest["run"].to_list(), get_statistic_label(best["statistic"])
        )
        # The pointwise interval of a selected maximum is too narrow, so it is left to the table.
        estimate = (
            format_number(best["estimate"]) if rows.height > 1 else formatter.format_estimate(best)
        )
        subject = f"{best['run']}: " * (highest.height > 1)
        finding = f"{title}: {leaders} ({subject}{estimate}, {size})."
    direction = findings.HIGHER_IS_BETTER
    if name == "acuity":
        direction = "Higher is better, but for under- and over-triage."
    caption = formatter.format_caption(table, f"{title}: agreement with the clinicians", direction)
    options = {"label": "Estimate", "rows": "run", "panels": "statistic", "null": None}
    if table["subset"].n_unique() > 1:
        options |= {"label": "Accuracy", "panels": "subset"}
    plots = (Plot(name, "forest", caption, options),)
    return Section(name, title, table, caption, finding, plots=plots, is_primary=True)


def describe_comparison(
    name: str, table: pl.DataFrame, formatter: TextFormatter, key: str = "model"
) -> Section:
    subject = "Paired differences, on the items that both can be scored on"
    caption = formatter.format_caption(table, subject, "Each is the first less the second.")
    rows = table.filter(subset=table["subset"][0])
    finding = findings.describe_differences(rows, formatter, key)
    claims = findings.list_difference_claims(rows, formatter, key)
    method = (
        "Differences were taken on the same resamples, with Holm's correction [@holm1979] for "
        "each statistic."
    )
    return Section(
        name, "Paired differences", table, caption, finding, method, is_detail=True, claims=claims
    )


def describe_timesteps(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Agreement with the physicians at each timestep"
    caption = formatter.format_caption(table, subject, findings.HIGHER_IS_BETTER)
    options = {"x": "timestep", "xlabel": "Timestep", "panels": "statistic", "series": "run"}
    plots = (Plot("timesteps", "curves", caption, options),)
    return Section("reasoning_by_timestep", "Along the timesteps", table, caption, plots=plots)


def describe_confusion(name: str, table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Share of each true label (down) that got each answer (across)"
    caption = formatter.format_caption(table, subject, "The diagonal is right.")
    plots = (Plot(name, "confusion", caption),)
    return Section(name, "Confusion matrix", table, caption, plots=plots, is_detail=True)


def describe_accuracy(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Accuracy in each subset of the questions"
    caption = formatter.format_caption(table, subject, findings.HIGHER_IS_BETTER)
    finding = "".join(
        f"{row['model']} is right in {formatter.format_estimate(row, percent=True)}, of "
        f"{row['n']:,} questions, with {row['n_unanswered']:,} answers missing, failed or "
        "unreadable. "
        for row in table.filter(subset="all").iter_rows(named=True)
    )
    baseline = table["best_constant"][0]
    finding += f"Always answering {table['constant_letter'][0]} scores {baseline:.1%}."
    plot_caption = f"{caption} The line is the best constant answer over all questions."
    options = {"label": "Accuracy", "rows": "subset", "series": "model", "null": baseline}
    plots = (Plot("accuracy", "forest", plot_caption, options),)
    return Section("accuracy", "Accuracy", table, caption, finding, plots=plots, is_primary=True)


def build_table_section(
    name: str,
    title: str,
    table: pl.DataFrame,
    formatter: TextFormatter,
    direction: str = findings.HIGHER_IS_BETTER,
) -> Section:
    """Return a section with no finding and no figure, whose caption repeats its title."""
    return Section(name, title, table, formatter.format_caption(table, title, direction))
