"""The accuracy and calibration of metrics that predict an error count."""

from collections.abc import Iterator

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.findings import describe_undefined, find_highest_row
from metricval.sections.spec import SectionSpec, Tables
from metricval.stats import Bootstrap, Sample


def compute_tables(sample: Sample, bootstrap: Bootstrap) -> Tables:
    targets = sample.settings.count_targets
    return {
        "count_accuracy": stats.count_accuracy(sample, bootstrap, predicts=targets),
        "count_calibration": stats.count_calibration(sample, bootstrap, predicts=targets),
    }


def describe_tables(tables: Tables, formatter: TextFormatter) -> Iterator[Section]:
    table = tables["count_accuracy"]
    rows = table.filter(metric=table["metric"][0])
    finding = describe_undefined(rows)
    if error := find_highest_row(rows.filter(statistic="mean_absolute_error")):
        bias = rows.filter(statistic="bias").row(0, named=True)
        finding = (
            f"{formatter.format_metric(error['metric'])} predicts "
            f"{formatter.format_target(error['target'])} with a mean absolute error of "
            f"{formatter.format_estimate(error)}, and a bias of {formatter.format_estimate(bias)}."
        )
    subject = "Predicted counts against the humans' counts"
    yield Section(
        "count_accuracy",
        "Can it count errors?",
        table,
        formatter.format_caption(
            table, subject, "A positive bias means too many errors predicted."
        ),
        finding,
        method="Predicted counts were held against the humans' by mean absolute error, bias and "
        "exact agreement with each rater.",
        is_primary=True,
    )
    if (means := tables["count_calibration"]).height:
        title = "Predicted against human counts"
        subject = "Mean predicted count at each human count"
        caption = formatter.format_caption(means, subject, "The grey line is equality.")
        plots = (Plot("count_calibration", "count_calibration", caption),)
        yield Section("count_calibration", title, means, caption, plots=plots, is_detail=True)


SPEC = SectionSpec(
    "count_accuracy", compute_tables, describe_tables, lambda sample: sample.settings.count_targets
)
