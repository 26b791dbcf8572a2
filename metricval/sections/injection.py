"""The response of each metric to injected errors and harmless changes."""

from math import ceil

import polars as pl

from metricval.report.display import format_number
from metricval.report.section import PivotView, Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings
from metricval.sections.findings import describe_undefined
from metricval.stats.intervals import compute_wilson_interval
from metricval.stats.simultaneous import CLAIM_SIGN, IS_ABOVE_NULL

CAUTION = (
    "Injected errors are synthetic: sensitivity to them is necessary for a good metric, not "
    "sufficient."
)
_CHANGE_UNIT = "single changes"
_MIN_DETECTION_RATE = 0.1  # twice the rate at which harmless changes exceed the threshold
_MAX_PLOTTED_CLASSES = 25


def describe_harm(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = (
        "AUC for telling clinical errors from harmless changes by the fall in score, overall and "
        "among edits of the same size in words"
    )
    caption = formatter.format_caption(table, subject, findings.CHANCE_DIRECTION, _CHANGE_UNIT)
    size_matched = table.filter(statistic="auc_same_size")
    finding = describe_undefined(table)
    significant = size_matched.filter(IS_ABOVE_NULL)
    highest = findings.select_highest_rows(size_matched)
    if highest.height:
        claim = (
            "no metric decreased significantly more for a clinical error than for a harmless change"
        )
        if names := formatter.format_metrics(significant):
            claim = f"a clinical error costs more than a harmless change for {names}"
        leaders = [formatter.format_metric(metric) for metric in highest["metric"]]
        # The pointwise interval of a selected maximum is too narrow, so it is left to the table.
        finding = (
            f"Among edits of the same size, {claim}. "
            f"{findings.describe_highest(leaders, 'AUC')} there "
            f"({format_number(highest['estimate'][0])})."
        )
    options = {"label": "AUC", "panels": "statistic", "null": 0.5}
    return Section(
        "harm",
        "Does it tell harm from harmless change?",
        table.drop(CLAIM_SIGN),
        caption,
        finding,
        method="The AUC for telling single clinical errors from harmless changes was taken over "
        "all edits, and among edits that change equally many words of equally long reports.",
        plots=(Plot("harm", "forest", caption, options),),
        pivots=(PivotView("paper", "statistic", caption),),
        is_primary=True,
        claims=findings.list_claims("detects_harm", significant),
    )


def describe_comparison(name: str, table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Paired differences between metrics"
    caption = formatter.format_caption(table, subject, findings.DIFFERENCE_DIRECTION, _CHANGE_UNIT)
    method = "Metrics were compared on the same resamples, with Holm's correction [@holm1979]."
    return Section(name, "Paired differences", table, caption, method=method, is_detail=True)


def describe_dose_response(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Mean score as changes of all classes are added, in the reports that have every dose"
    caption = formatter.format_caption(table, subject, findings.SCORE_DIRECTION, "reports")
    return Section(
        "dose_response",
        "How does the score fall with each change?",
        table,
        caption,
        "Typos alone lower a word-overlap metric at every step, so compare the curves for "
        "clinical errors and for harmless changes.",
        method="Changes were added in a seeded random order, and each curve used the reports that "
        "have all of its doses.",
        plots=(Plot("dose_response", "dose_response", caption),),
    )


def describe_dose_by_kind(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Mean score as clinical errors alone, or harmless changes alone, are added"
    caption = formatter.format_caption(table, subject, findings.SCORE_DIRECTION, "reports")
    plots = (Plot("dose_by_kind", "dose_response", caption),)
    return Section("dose_by_kind", "By kind of change", table, caption, plots=plots, is_detail=True)


def describe_dose_slope(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    direction = "Positive values mean that changes make the score worse."
    caption = formatter.format_caption(table, "Fall in score per change", direction, "reports")
    significant = findings.select_significant_rows(table.filter(kind="mixed"), formatter.alpha)
    negative = significant.filter(pl.col("estimate") < 0)
    warnings = tuple(
        f"{formatter.format_metric(row['metric'])} improves as errors are added (fall per change "
        f"{formatter.format_estimate(row)}). Is it lower-is-better?"
        for row in negative.iter_rows(named=True)
    )
    claims = findings.list_claims("runs_against", negative)
    return Section(
        "dose_slope", "Slopes", table, caption, warnings=warnings, is_detail=True, claims=claims
    )


def _format_drop_caption(table: pl.DataFrame, formatter: TextFormatter, subject: str) -> str:
    direction = "Higher values mean that the metric sees more."
    return formatter.format_caption(table, subject, direction, _CHANGE_UNIT)


def _mark_undetected_classes(table: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """Return the clinical rows, with `is_undetected` corrected for all classes and metrics.

    The bootstrap interval allows for the estimated threshold, and a one-tailed Wilson bound with
    Bonferroni's correction for the number of rows. Each cluster counts as one trial.
    """
    clinical = table.filter(~pl.col("harmless"))
    row_alpha = alpha / max(clinical["detection_rate_ci_high"].count(), 1)
    bounds = [
        compute_wilson_interval(ceil(rate * count), count, min(2 * row_alpha, alpha)).get("ci_high")
        for rate, count in clinical.select(
            pl.col("detection_rate").fill_null(1), "n_clusters"
        ).rows()
    ]
    upper_bound = pl.col("detection_rate_ci_high").clip(pl.Series(bounds, dtype=pl.Float64))
    return clinical.with_columns(
        pl.col("error_type").str.replace_all("_", " "),
        is_undetected=upper_bound < _MIN_DETECTION_RATE,
    )


def _describe_undetected_classes(clinical: pl.DataFrame, formatter: TextFormatter) -> str:
    clauses = []
    for rows in clinical.drop_nulls("is_undetected").partition_by("metric"):
        classes = rows.filter("is_undetected")["error_type"]
        names = f" ({', '.join(classes)})" if 0 < len(classes) < rows.height else ""
        metric = formatter.format_metric(rows["metric"][0])
        clauses.append(f"{len(classes)} of {rows.height} classes{names} for {metric}")
    if not clauses:
        return ""
    threshold = f"{_MIN_DETECTION_RATE:.0%}"
    finding = (
        f"Blind spots, where significantly under {threshold} of errors cost more than harmless "
        f"changes do: {'; '.join(clauses)}."
    )
    # A rare class can have no detection at all and yet an upper bound above the threshold.
    is_low = pl.col("detection_rate") < _MIN_DETECTION_RATE
    inconclusive = clinical.filter(is_low, ~pl.col("is_undetected").any().over("error_type"))
    sizes = inconclusive.unique("error_type", keep="first", maintain_order=True)
    if names := ", ".join(f"{name} (n = {n:,})" for name, n in sizes["error_type", "n"].rows()):
        finding += f" Under {threshold} for some metric, but not significantly: {names}."
    return finding


def describe_sensitivity(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    counts = table.group_by("error_type", maintain_order=True).agg(pl.max("n"))
    classes = counts.sort("n", descending=True, maintain_order=True)["error_type"]
    options = {"error_types": classes.head(_MAX_PLOTTED_CLASSES).to_list()}
    subject = "Share of single changes that lower the score more than 95% of harmless changes do"
    caption = _format_drop_caption(table, formatter, subject) + " Pale cells are blind spots."
    rate_plot = Plot("sensitivity", "sensitivity", caption, options)
    subject = "Mean fall from one change, as a share of the fall to an unrelated report"
    caption = _format_drop_caption(table, formatter, subject)
    drop_plot = Plot("relative_drop", "sensitivity", caption, options | {"value": "relative_drop"})
    subject = "Mean fall in score from one change, its relative drop and its detection rate"
    clinical = _mark_undetected_classes(table, formatter.alpha)
    return Section(
        "sensitivity",
        "Which errors does it see?",
        table,
        _format_drop_caption(table, formatter, subject),
        _describe_undetected_classes(clinical, formatter),
        method="For each class we took the fall in score from one error alone, that fall relative "
        "to the fall to an unrelated report, and the share of falls above the 95th percentile of "
        "those under harmless changes.",
        plots=(rate_plot, drop_plot),
        is_primary=True,
        claims=findings.list_claims("misses_class", clinical.filter("is_undetected")),
    )


def describe_sensitivity_groups(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    caption = _format_drop_caption(table, formatter, "The fall from one change, by group")
    return Section("sensitivity_groups", "By group of classes", table, caption, is_detail=True)


def describe_sensitivity_confirmed(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    title = "Only where the label was asked for"
    subject = "The fall from one change whose label is also among the classes asked for"
    caption = _format_drop_caption(table, formatter, subject)
    return Section("sensitivity_confirmed", title, table, caption, is_detail=True)


def describe_applied(table: pl.DataFrame) -> Section:
    caption = "The reports to which each class did and did not apply."
    return Section("applied", "Where each class applied", table, caption)


def describe_report_level(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Mean score of each whole report with errors against its original"
    caption = formatter.format_caption(table, subject, "Each metric is in its own sign.")
    return Section("report_level", "The report-level pairs", table, caption)


def describe_class_frequencies(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = (
        "Share of reports asked for each class, and the share of those in which an error was "
        "then labelled so"
    )
    caption = formatter.format_caption(table, subject, "", "reports")
    return Section("class_frequencies", "Errors asked for and realised", table, caption)


def describe_clinician_review(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "Share of reviewed reports whose errors were acceptable"
    caption = formatter.format_caption(table, subject, "The intervals are Wilson's.", "reports")
    method = "Shares in the clinicians' review have Wilson intervals [@wilson1927]."
    return Section("clinician_review", "The clinicians' review", table, caption, method=method)
