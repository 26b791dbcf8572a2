"""Pairwise accuracy with tie calibration."""

import polars as pl

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.findings import describe_undefined, select_primary_rows
from metricval.sections.spec import SectionSpec


def describe_table(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    rows = select_primary_rows(table)
    subject = "Within-study pairwise accuracy with tie calibration"
    caption = formatter.format_caption(table, subject, "Higher is better.")
    finding = describe_undefined(rows)
    plots: tuple[Plot, ...] = ()
    if rows["estimate"].count():
        # With missing scores, the metrics have different comparisons.
        row = rows.sort("n_comparisons", maintain_order=True).row(-1, named=True)
        target = formatter.format_target(row["target"])
        finding = (
            f"For {target}, the raters tied {row['tied_share']:.0%} of {row['n_comparisons']:,} "
            "within-study comparisons. A constant score has that accuracy."
        )
        options = {
            "label": "Pairwise accuracy with ties",
            "null": row["tied_share"],
            "only": {"target": row["target"]},
        }
        direction = "Higher is better. The grey line is the accuracy of a constant score."
        plot_caption = formatter.format_caption(rows, f"{subject} for {target}", direction)
        plots = (Plot("tie_calibration", "forest", plot_caption, options),)
    return Section(
        "tie_calibration",
        "Pairwise accuracy with ties",
        table,
        caption,
        finding,
        method="Pairwise accuracy with tie calibration [@deutsch2023] was pooled over all "
        "within-study comparisons, with the tie threshold cross-fitted in 10 folds of clusters "
        "and a cluster-jackknife interval.",
        plots=plots,
    )


SPEC = SectionSpec(
    "tie_calibration",
    stats.tie_calibration,
    describe_table,
    lambda sample: sample.studies is not None,
    supports_preferences=True,
)
