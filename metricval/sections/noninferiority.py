"""Non-inferiority of each metric to a single rater."""

import polars as pl

from metricval.report.display import format_number
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.sections.findings import list_claims, select_primary_rows
from metricval.sections.spec import SectionSpec
from metricval.stats.noninferiority import estimate_noninferiority
from metricval.stats.simultaneous import CLAIM_SIGN, IS_ABOVE_NULL

_DIFFERENCE = "Spearman correlation with the other raters' mean, metric minus held-out rater"


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    rows = select_primary_rows(table)
    margin = table["margin"][0]
    noninferior = rows.filter(IS_ABOVE_NULL)
    direction = "Positive values favour the metric."
    caption = plot_caption = formatter.format_caption(table, _DIFFERENCE, direction)
    method = (
        "Each rater was held out in turn, and a metric's Spearman correlation with the other "
        "raters' mean was compared with the held-out rater's. The differences were averaged over "
        "raters."
    )
    if margin is not None:
        boundary = format_number(-margin, max(2, len(f"{margin:g}".partition(".")[2])))
        caption += " The column of verdicts is not corrected for the number of metrics."
        plot_caption += f" The grey line is the non-inferiority boundary, {boundary}."
        method += (
            f" A metric was non-inferior if the lower limit of its {formatter.confidence_label} "
            f"interval exceeded {boundary}, and a max-t test over the metrics on Fisher's z scale "
            "agreed."
        )
    options = {"label": "Metric minus rater (Spearman)", "panels": "target", "null": -(margin or 0)}
    plot = Plot("noninferiority", "forest", plot_caption, options)
    return Section(
        "noninferiority",
        "Non-inferiority to a rater",
        table.drop(CLAIM_SIGN),
        caption,
        _describe_verdict(rows, noninferior, formatter),
        method=method,
        plots=(plot,) if table["estimate"].count() else (),
        is_primary=margin is not None,
        claims=list_claims("noninferior", noninferior),
    )


def _describe_verdict(
    rows: pl.DataFrame, noninferior: pl.DataFrame, formatter: TextFormatter
) -> str:
    if not rows["ci_low"].count():
        reasons = "; ".join(rows["note"].drop_nulls().unique(maintain_order=True))
        return f"Non-inferiority to a rater could not be tested ({reasons})."
    margin = rows["margin"][0]
    if margin is None:
        return "No non-inferiority margin was set, so there is no verdict."
    scope = f"for {formatter.format_target(rows['target'][0])} at a margin of {margin:g}"
    if rows.height > 1:
        scope += ", after correction for the number of metrics"
    if noninferior.is_empty():
        return (
            f"No metric was shown to be non-inferior to a single rater {scope}. That alone "
            "does not show inferiority."
        )
    metrics = join_words(
        f"{formatter.format_metric(row['metric'])} (difference in Spearman ρ "
        f"{formatter.format_estimate(row)}; held-out raters: {row['n_raters']})"
        for row in noninferior.iter_rows(named=True)
    )
    verb = "was" if noninferior.height == 1 else "were"
    return f"{metrics} {verb} non-inferior to a single rater {scope}."


SPEC = SectionSpec(
    "noninferiority",
    estimate_noninferiority,
    describe_table,
    lambda sample: len(sample.ratings.pairs) > len(sample),
)
