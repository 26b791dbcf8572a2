"""The expected human value at each score."""

from typing import NamedTuple

import polars as pl

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.findings import SCORE_DIRECTION, select_primary_rows
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample
from metricval.stats.calibration import is_count_target


class CalibrationResult(NamedTuple):
    table: pl.DataFrame
    is_count: bool


def compute_result(sample: Sample, bootstrap: Bootstrap) -> CalibrationResult:
    return CalibrationResult(stats.calibration(sample, bootstrap), is_count_target(sample))


def describe_result(result: CalibrationResult, formatter: TextFormatter) -> Section:
    table = result.table
    value = "error count" if result.is_count else "rating"
    subject = f"Expected {value} at each metric's score deciles"
    explanation = f"The intervals are for the mean, not for one report. {SCORE_DIRECTION}"
    rows = select_primary_rows(table).drop_nulls("estimate")
    plots: tuple[Plot, ...] = ()
    if rows.height:
        target = rows["target"][0]
        options = {
            "x": "score",
            "xlabel": "Score",
            "ylabel": f"Expected {value}",
            "same_scale": True,
            "only": {"target": target, "metric": rows["metric"].unique().sort().to_list()},
        }
        plot_subject = f"{subject}, for {formatter.format_target(target)}"
        plot_caption = formatter.format_caption(rows, plot_subject, explanation)
        plots = (Plot("calibration", "curves", plot_caption, options),)
    model = "a Poisson" if result.is_count else "a fractional logit [@papke1996]"
    return Section(
        "calibration",
        "Calibration",
        table,
        formatter.format_caption(table, subject, explanation),
        method=f"The expected {value} was estimated by {model} regression on a natural cubic "
        "spline of the rank-transformed score, fitted with statsmodels [@statsmodels], with "
        "cluster-robust intervals.",
        plots=plots,
    )


SPEC = SectionSpec("calibration", compute_result, describe_result)
