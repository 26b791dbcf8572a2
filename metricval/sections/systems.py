"""System-level agreement: whether a metric ranks the systems as the raters do."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from metricval import stats
from metricval.report.display import format_number
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import findings
from metricval.sections.findings import describe_undefined, select_primary_rows
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample
from metricval.stats.agreement_claims import list_agreeing_metrics


class SystemResult(NamedTuple):
    concordance: pl.DataFrame
    means: pl.DataFrame
    agreeing_metrics: list[str]


def compute_result(sample: Sample, bootstrap: Bootstrap) -> SystemResult:
    return SystemResult(
        stats.rank_systems(sample, bootstrap),
        stats.system_means(sample, bootstrap),
        list_agreeing_metrics(sample, bootstrap),
    )


def _describe_concordance(
    result: SystemResult, formatter: TextFormatter
) -> tuple[str, tuple[str, ...]]:
    """Return the finding and its claims."""
    rows = select_primary_rows(result.concordance)
    highest = findings.select_highest_rows(rows)
    if highest.is_empty():
        return describe_undefined(rows), ()
    best = highest.row(0, named=True)
    names = [formatter.format_metric(metric) for metric in highest["metric"]]
    finding = (
        f"{findings.describe_highest(names, 'agreement')} with the raters' ranking of the systems "
        f"(Kendall {format_number(best['estimate'])}; {best['n_systems']} systems)."
    )
    if best["p_value"] is None:
        return f"{finding} This was not tested ({best['note']}).", ()
    eligible = rows.filter(pl.col("metric").is_in(result.agreeing_metrics))
    significant = findings.select_significant_rows(eligible, formatter.alpha)
    significant = significant.filter(pl.col("estimate") > 0)
    finding += (
        " Among the metrics that agree on single reports, this was significant after Bonferroni's "
        f"correction for {formatter.format_metrics(significant) or 'none'}."
    )
    return finding, findings.list_claims("ranks_systems", significant)


def describe_result(result: SystemResult, formatter: TextFormatter) -> Iterator[Section]:
    table = result.concordance
    finding, claims = _describe_concordance(result, formatter)
    subject = "Agreement between the systems' mean scores and their mean human values"
    caption = formatter.format_caption(table, subject)
    caption += " The p-value permutes the systems."
    method = (
        "Systems were compared by Kendall's tau-b between their means on the studies that all "
        "share, with a permutation test over systems if their ratings differed by Friedman's test "
        "[@friedman1937]."
    )
    yield Section(
        "systems", "Does it rank systems?", table, caption, finding, method, claims=claims
    )
    means = result.means
    target = formatter.format_target(means["target"][0])
    subject = f"Each system's mean score against its mean of {target}"
    caption = formatter.format_caption(means, subject, findings.SCORE_DIRECTION)
    plots = (Plot("systems", "systems", caption),) if means["estimate"].is_not_null().any() else ()
    yield Section("system_means", "The systems' means", means, caption, plots=plots, is_detail=True)


SPEC = SectionSpec("systems", compute_result, describe_result, lambda sample: sample.systems)
