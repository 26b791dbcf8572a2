"""Each metric's correlation with the human ratings, and the differences between metrics."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from metricval import stats
from metricval.report.display import format_number, format_p_value
from metricval.report.labels import get_statistic_label
from metricval.report.section import PivotView, Plot, Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.sections import findings
from metricval.sections.findings import describe_undefined, list_claims, select_primary_rows
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample
from metricval.stats.agreement_claims import correlate_simultaneously
from metricval.stats.correlation import get_lead_method
from metricval.stats.missingness import assess_missingness
from metricval.stats.rater_adjustment import adjust_for_raters

_UNEQUAL_SAMPLES = "The metrics scored different pairs, so each two were compared on those shared."
_METHOD_NAMES = {
    "spearman": "Spearman's correlation",
    "kendall": "Kendall's tau-b [@kendall1945]",
    "kendall_c": "Kendall's tau-c [@stuart1953]",
    "somers_d": "Somers' D [@somers1962]",
    "pearson": "Pearson's correlation",
}


@dataclass(frozen=True, eq=False)
class CorrelationResult:
    """The section's three tables, and the tests behind its finding and warnings."""

    correlation: pl.DataFrame
    rank_groups: pl.DataFrame
    comparison: pl.DataFrame
    headline: pl.DataFrame
    """The first target and statistic, with intervals that are simultaneous over the metrics."""
    directions: pl.DataFrame
    """Every correlation, with intervals that are simultaneous over targets and statistics too."""
    leads: pl.DataFrame
    """The differences by the statistic that tests a lead, within raters if `is_within_rater`."""
    missingness: pl.DataFrame
    is_within_rater: bool


def list_methods(sample: Sample) -> list[str]:
    """Return the correlation methods to report, with the primary one first."""
    return list(dict.fromkeys([sample.settings.statistic, "spearman", "kendall", "pearson"]))


def compute_result(sample: Sample, bootstrap: Bootstrap) -> CorrelationResult:
    methods = list_methods(sample)
    adjusted = adjust_for_raters(sample)
    return CorrelationResult(
        stats.correlate(sample, bootstrap, method=methods),
        stats.rank_groups(sample, bootstrap, method=methods),
        stats.compare(sample, bootstrap, method=methods),
        correlate_simultaneously(sample, bootstrap),
        correlate_simultaneously(sample, bootstrap, targets=sample.targets, method=methods),
        stats.compare(adjusted, bootstrap, method=get_lead_method(methods[0])),
        assess_missingness(sample),
        adjusted is not sample,
    )


def describe_result(result: CorrelationResult, formatter: TextFormatter) -> Iterator[Section]:
    table = result.correlation
    statistic = get_statistic_label(table["statistic"][0])
    plot_subject = f"{statistic} correlation of each metric with the human judgement"
    caption = formatter.format_caption(table, "Correlation of each metric with the human judgement")
    finding, claims = _describe_best_metric(result, formatter)
    informative = result.missingness.filter(pl.col("p_adjusted") < formatter.alpha)
    negative = result.directions.filter(pl.col("ci_high") < 0)
    labels = [get_statistic_label(name) for name in negative["statistic"]]
    negative = negative.with_columns(pl.Series("statistic", labels, pl.String))
    template = "within-rater " * result.is_within_rater + "{statistic}"
    yield Section(
        "correlation",
        "Does it agree?",
        table,
        caption + f" {findings.WITHIN_RATER_TESTS}" * result.is_within_rater,
        finding,
        method=_describe_method(result),
        plots=(Plot("correlation", "correlation", formatter.format_caption(table, plot_subject)),),
        warnings=(
            *_describe_missingness(informative, formatter),
            *formatter.format_direction_warnings(negative, 0, template, result.directions.height),
        ),
        is_primary=True,
        claims=(
            *claims,
            *list_claims("informative_missingness", informative),
            *list_claims("runs_against", negative),
        ),
    )
    yield _describe_rank_groups(result, formatter)
    yield _describe_comparison(result, formatter)


def _describe_method(result: CorrelationResult) -> str:
    methods = result.correlation["statistic"].unique(maintain_order=True)
    sentences = [
        f"Agreement was measured by {join_words(_METHOD_NAMES[name] for name in methods)}, "
        "oriented so that a positive value means agreement."
    ]
    if result.headline.height > 1:
        sentences.append(
            "Findings were tested with simultaneous max-t intervals over the metrics "
            "[@westfall1993], and the best group by multiple comparisons with the best [@hsu1984]."
        )
        if get_lead_method(methods[0]) != methods[0]:
            sentences.append(findings.LEAD_TEST)
    if result.is_within_rater:
        sentences.append(findings.WITHIN_RATER_TESTS)
    return " ".join(sentences)


def _describe_missingness(rows: pl.DataFrame, formatter: TextFormatter) -> Iterator[str]:
    for row in rows.iter_rows(named=True):
        yield (
            f"{formatter.format_metric(row['metric'])} has no score for {row['n_missing']:,} of "
            f"{row['n']:,} {formatter.unit}, and those differ from the rest in "
            f"{formatter.format_target(row['target'])} (mean {format_number(row['mean_missing'])} "
            f"against {format_number(row['mean_scored'])}; p {format_p_value(row['p_adjusted'])}). "
            "Its results apply only to the pairs that it scored."
        )


def _describe_best_metric(
    result: CorrelationResult, formatter: TextFormatter
) -> tuple[str, tuple[str, ...]]:
    """Return the finding and its claims."""
    ranks = select_primary_rows(result.rank_groups).select("metric", "rank", "best_group")
    rows = ranks.join(result.headline, "metric", maintain_order="left").drop_nulls("estimate")
    if rows.is_empty():
        return describe_undefined(result.headline), ()
    agreeing = rows.filter(pl.col("ci_low") > 0)
    best_agreeing = agreeing.filter(findings.IS_IN_BEST_GROUP)
    candidates = next(part for part in (best_agreeing, agreeing, rows) if part.height)
    if result.is_within_rater:
        candidates = candidates.sort("estimate", descending=True, maintain_order=True)
    best = candidates.row(0, named=True)
    name = formatter.format_metric(best["metric"])
    target = formatter.format_target(best["target"])
    estimate = (
        f"{'within-rater ' * result.is_within_rater}{get_statistic_label(best['statistic'])} "
        f"{formatter.format_simultaneous_estimate(best, rows.height)}; "
        f"{best['n']:,} {formatter.unit}"
    )
    claims: tuple[str, ...] = (f"agrees:{best['metric']}",) if agreeing.height else ()
    if not rows["ci_low"].count():
        reason = "; ".join(rows["note"].drop_nulls().unique(maintain_order=True))
        return f"Agreement with {target} could not be tested ({reason}).", ()
    if rows.height == 1:
        finding = (
            f"{name} agrees with" if claims else f"These data do not show that {name} agrees with"
        )
        return f"{finding} {target} ({estimate}).", claims

    # Ties, missing scores or a lead by Spearman's correlation can make another estimate as high.
    is_highest = findings.select_highest_rows(rows)["metric"].to_list() == [best["metric"]]
    others = rows.filter(pl.col("metric") != best["metric"])
    tied = formatter.format_metrics(others.filter(findings.IS_IN_BEST_GROUP), "or")
    verb = "had the highest correlation with" if is_highest else "agrees with"
    if not claims:
        finding = (
            f"These data do not show that any metric agrees with {target} ({name}: {estimate})."
        )
    elif best_agreeing.is_empty():
        finding = f"{name} agrees with {target} ({estimate}), but is not in the best group."
    elif tied:
        finding = (
            f"{name} {verb} {target} ({estimate}), but did not differ significantly from {tied}."
        )
    else:
        finding = (
            f"{name} {verb} {target} ({estimate}), and was significantly better than every "
            "other metric."
        )
        claims += (f"leads:{best['metric']}",)
    if claims and get_lead_method(best["statistic"]) != best["statistic"]:
        finding += f" {findings.LEAD_TEST}"
    return finding + f" {_UNEQUAL_SAMPLES}" * (rows["n"].n_unique() > 1), claims


def _describe_rank_groups(result: CorrelationResult, formatter: TextFormatter) -> Section:
    table = result.rank_groups
    rater_legend = f" {findings.WITHIN_RATER_TESTS}" * result.is_within_rater
    pivots: tuple[PivotView, ...] = ()
    for rows in table.partition_by("statistic"):
        statistic = rows["statistic"][0]
        name = f"paper_{statistic}" if pivots else "paper"
        subject = f"{get_statistic_label(statistic)} correlation with the human judgement"
        caption = formatter.format_caption(table, subject)
        if rows["best_group"].any():
            caption += f" {findings.describe_best_group(statistic)}"
        pivots += (PivotView(name, "target", caption + rater_legend, {"statistic": statistic}),)
    title = "Ranks and best group"
    caption = formatter.format_caption(table, "The metrics in order of agreement")
    caption += f" {findings.LEAD_TEST}{rater_legend}"
    return Section("rank_groups", title, table, caption, pivots=pivots, is_detail=True)


def _describe_comparison(result: CorrelationResult, formatter: TextFormatter) -> Section:
    table = result.comparison
    if table.is_empty():
        caption = "There is one metric only."
        return Section("comparison", "Paired differences", table, caption, is_detail=True)
    subject = "Paired differences in correlation"
    caption = formatter.format_caption(table, subject, findings.DIFFERENCE_DIRECTION)
    caption += f" {findings.LEAD_TEST}" + f" {findings.WITHIN_RATER_TESTS}" * result.is_within_rater
    statistic = table["statistic"][0]
    finding = findings.describe_differences(result.leads, formatter)
    finding += f" {findings.LEAD_TEST}" * (get_lead_method(statistic) != statistic)
    finding += " These differences are within raters." * result.is_within_rater
    claims = findings.list_difference_claims(result.leads, formatter)
    differs_from_zero = (pl.col("ci_low") > 0) | (pl.col("ci_high") < 0)
    if claims and result.headline.filter(differs_from_zero).is_empty():
        finding = "No correlation differed significantly from 0, so no difference is claimed."
        claims = ()
    return Section(
        "comparison",
        "Is one metric better than another?",
        table,
        caption,
        finding,
        method="Metrics were compared on the same rows and resamples, with Holm's correction "
        "[@holm1979] over the pairs of metrics for each target and statistic.",
        claims=claims,
    )


SPEC = SectionSpec("correlation", compute_result, describe_result)
