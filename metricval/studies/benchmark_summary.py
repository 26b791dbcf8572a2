"""Combine several saved studies in one table, without pooling them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from metricval.errors import InputError, suggest_name
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.options import StrPath
from metricval.registry import DATASETS
from metricval.report import Report
from metricval.report.labels import build_metric_labels
from metricval.report.text_formatter import TextFormatter
from metricval.sections.scores import describe_summary
from metricval.stats.correlation import parse_methods
from metricval.studies.content import ReportContent, build_report, define_study
from metricval.studies.options.validation import SummaryOptions

# Notes that limit what a study's results describe, and so are repeated in the summary.
_REPEATED_NOTE_CODES = ("row_filter", "unpublished_files")


@define_study(SummaryOptions)
def summary(options: SummaryOptions) -> Report:
    """Each benchmark keeps its own intervals and best group.

    Returns
    -------
    Report
        The table `summary`, its figure, and the studies' methods.
    """
    reports = _load_reports(options)
    confidence_levels = {
        report.provenance["options"].get("confidence") for report in reports.values()
    }
    table = _build_summary_table(reports, options)
    if len(confidence_levels) > 1:
        raise InputError(
            "The studies' intervals have different levels. Run them with one `confidence=`."
        )
    labels: dict[str, str] = {}
    for report in reports.values():
        for metric, label in report.labels.items():
            name = _get_standard_name(report, metric)
            # An alias can change the sign convention or name a version, as for RadCliQ.
            labels |= {name: label} if name == metric else build_metric_labels([name])
    content = ReportContent.from_statements(
        Note("not_pooled", "Each benchmark was analysed on its own, and nothing was pooled.")
    ) + ReportContent(
        sections=(describe_summary(table, TextFormatter(labels, confidence_levels.pop())),),
        notes=tuple(_describe_differences(reports)),
        methods=tuple(_merge_methods(reports)),
        licences=tuple(report.credit for report in reports.values()),
        labels=labels,
        is_synthetic=any(report.synthetic for report in reports.values()),
    )
    return build_report("summary", "Agreement across benchmarks", options, content)


def _load_reports(options: SummaryOptions) -> dict[str, Report]:
    """Return the reports by their column headings."""
    sources: Sequence[StrPath | Report]
    sources = (
        [options.folders]
        if isinstance(options.folders, str | os.PathLike | Report)
        else options.folders
    )
    reports = [source if isinstance(source, Report) else Report.load(source) for source in sources]
    if not reports:
        raise InputError("Name the output directories of the studies to combine.")
    paths = [None if isinstance(source, Report) else Path(source).resolve() for source in sources]
    if options.output_directory and options.output_directory.resolve() in paths:
        raise InputError(f"{options.out} is an input of this run. Set `out=` to another directory.")
    titles = [report.title for report in reports]
    headings = parse_name_list(options.names) or [
        path.name
        if path and (report.provenance["command"] == "validate" or titles.count(report.title) > 1)
        else report.title
        for path, report in zip(paths, reports, strict=True)
    ]
    if not len(set(headings)) == len(headings) == len(reports):
        raise InputError(
            f"The {len(reports)} studies need as many different names. Give them with `names=`."
        )
    return dict(zip(headings, reports, strict=True))


def _build_summary_table(reports: Mapping[str, Report], options: SummaryOptions) -> pl.DataFrame:
    statistic = parse_methods(options.statistic)[0]
    table = pl.concat(
        _select_rows(report, heading, statistic, options.target)
        for heading, report in reports.items()
    )
    if options.target and options.target not in table["target"]:
        targets = (
            name for report in reports.values() for name in report.tables["rank_groups"]["target"]
        )
        raise InputError(
            f'No study has the target "{options.target}". {suggest_name(options.target, targets)}'
        )
    for metric, _, heading in (entry.partition("=") for entry in parse_name_list(options.fitted)):
        is_cell = (pl.col("metric") == metric) & (pl.col("benchmark") == heading)
        if table.filter(is_cell).is_empty():
            raise InputError(
                f'`fitted=` takes METRIC=BENCHMARK, and "{metric}={heading}" is no cell of the '
                f"table. {suggest_name(heading, reports)}"
            )
        table = table.with_columns(fitted=pl.col("fitted") | is_cell)
    return table


def _select_rows(report: Report, heading: str, statistic: str, target: str | None) -> pl.DataFrame:
    if "rank_groups" not in report.tables:
        raise InputError(
            f"{heading} has no correlations with human judgement, so it cannot be in the summary."
        )
    rows = report.tables["rank_groups"].filter(statistic=statistic)
    if rows.is_empty():
        raise InputError(
            f'{heading} has no "{statistic}" correlation. Run it with `statistic="{statistic}"`.'
        )
    rows = rows.filter(target=target if target in rows["target"] else rows["target"][0])
    metrics = [_get_standard_name(report, metric) for metric in rows["metric"]]
    spec = DATASETS.get(report.provenance["command"])
    fitted_metrics = spec.fitted_metrics if spec else ()
    is_fitted = [any(name in metric.lower() for name in fitted_metrics) for metric in metrics]
    rows = rows.with_columns(pl.Series("metric", metrics), pl.Series("fitted", is_fitted))
    return rows.insert_column(1, pl.repeat(heading, rows.height, eager=True).alias("benchmark"))


def _get_standard_name(report: Report, metric: str) -> str:
    """Return the built-in name of a stored column, unless the report also has that metric."""
    spec = DATASETS.get(report.provenance["command"])
    alias = spec.metric_aliases.get(metric, metric) if spec else metric
    return metric if alias in report.labels else alias


def _merge_methods(reports: Mapping[str, Report]) -> Iterator[str]:
    """Yield each study's own sentences, and then once the sentences that all of them share."""
    sentences = {
        heading: re.split(r"(?<=\.) (?=[A-Z])", report.methods.split("\n\n")[0])
        for heading, report in reports.items()
    }
    first, *others = sentences.values()
    shared = [sentence for sentence in first if all(sentence in other for other in others)]
    for heading, study_sentences in sentences.items():
        if text := " ".join(sentence for sentence in study_sentences if sentence not in shared):
            yield f"{heading}: {text}"
    yield from shared


def _describe_differences(reports: Mapping[str, Report]) -> Iterator[Note]:
    """Yield whatever makes two cells of one row less comparable than they look."""
    signatures: dict[str, set[str | None]] = {}
    for heading, report in reports.items():
        for note in report.notes:
            if note.code in _REPEATED_NOTE_CODES:
                yield Note(note.code, f"{heading}: {note}")
        has_synthetic_title = heading == report.title and report.provenance["command"] in DATASETS
        if report.synthetic and not has_synthetic_title:
            yield Note("synthetic_data", f"{heading} is synthetic.")
        for metric in report.labels:
            signature = report.provenance["signatures"].get(metric)
            signatures.setdefault(_get_standard_name(report, metric), set()).add(signature)
    if mixed := [metric for metric, variants in signatures.items() if len(variants) > 1]:
        yield Note(
            "mixed_signatures",
            "These metrics were not computed alike in every study, or came with the data in some: "
            f"{', '.join(mixed)}.",
        )
