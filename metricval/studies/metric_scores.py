"""Compute a study's metrics, and resolve each one's direction and label."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from metricval.data.arrays import Codes
from metricval.data.orientation import find_lower_is_better
from metricval.data.sample import NO_LAYOUT_CHECKS, LayoutChecks, SampleData, build_sample_data
from metricval.data.study_codes import factorize_studies
from metricval.errors import InputError, format_value_list
from metricval.metrics import Scores, plan_scoring
from metricval.metrics.scores import ScoreColumn
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.options import MetricArgument, MetricList, MetricOptions, SampleRoles, TextColumns
from metricval.report.labels import build_metric_labels
from metricval.report.text_formatter import TextFormatter
from metricval.sections.methods import describe_metrics
from metricval.studies.content import ReportContent
from metricval.studies.signatures_file import read_signatures
from metricval.tables import Table
from metricval.tables.table import normalize_column_name


@dataclass(frozen=True, eq=False)
class OrientedScores:
    """Score columns, and the direction of each."""

    frame: pl.DataFrame
    lower_is_better: tuple[str, ...]
    predicts: dict[str, str | None]
    """The metrics that count errors, each with its human column if the user named one."""
    content: ReportContent

    def build_sample(
        self, table: Table, roles: SampleRoles, checks: LayoutChecks | None = NO_LAYOUT_CHECKS
    ) -> SampleData:
        """Build a sample from `table`, which has one row per row of `frame`."""
        metrics = self.frame.columns
        higher_is_better = [name for name in metrics if name not in self.lower_is_better]
        return build_sample_data(
            table.with_columns(*self.frame),
            metrics,
            roles,
            self.lower_is_better,
            higher_is_better,
            checks=checks,
        )


def parse_metric_list(metrics: MetricList) -> list[MetricArgument]:
    if metrics is None or isinstance(metrics, str):
        return [*parse_name_list(metrics)]
    if callable(metrics) or not hasattr(metrics, "__iter__"):
        return [metrics]
    return [metric.strip() if isinstance(metric, str) else metric for metric in metrics]


def compute_scores(
    table: Table,
    options: MetricOptions,
    texts: TextColumns,
    *,
    stored_columns: Sequence[str] = (),
    reserved_names: Collection[str] = (),
    categories: Collection[str] = (),
    find_studies: Callable[[], Codes] | None = None,
) -> OrientedScores:
    """Score each row of `table` with `options.metrics`.

    `stored_columns` come first, and are never used in place of computing a metric. An output
    with one of `reserved_names`, such as a judge's "significant", gets the prefix `predicted_`.
    A metric's counts by category are included only for the raters' `categories`.
    `find_studies` is for `plan_scoring`, and defaults to the columns that `texts` names.
    """
    metrics = parse_metric_list(options.metrics)
    if not metrics and not stored_columns:
        raise InputError("Name the metrics with `metrics=`: columns of the table, or built-ins.")
    stated_targets = _parse_predicts(options)
    lower = [*parse_name_list(options.lower_is_better), *stated_targets]
    higher = parse_name_list(options.higher_is_better)
    plan = plan_scoring(
        table,
        metrics,
        options,
        texts,
        recompute=stored_columns,
        categories=categories,
        find_studies=find_studies or partial(factorize_studies, table, texts),
    )
    stored = read_signatures(table)
    check_directions_early(table, [*stored_columns, *metrics], lower, higher, stored.columns)
    scores = _select_pair_scores(stored.apply(plan.run()), is_required=not stored_columns)
    frame = pl.DataFrame([*map(table.get_numbers, stored_columns), *scores.frame])
    if all(column.is_null().all() for column in frame):
        raise InputError(
            f"{table.name}: no rated row has a score for {format_value_list(frame.columns)}. "
            "Check the score columns and the reference column."
        )

    lower_is_better = resolve_directions(frame.columns, scores, lower, higher)
    predicts: dict[str, str | None] = {
        name: None for name in frame.columns if name in scores.predicts_errors
    }
    for name, target in stated_targets.items():
        predicts[Table.from_frame(frame).resolve_column(name)] = target

    reserved = set(map(normalize_column_name, reserved_names))
    names = {
        name: f"predicted_{name}" if normalize_column_name(name) in reserved else name
        for name in frame.columns
    }

    def rename_keys(mapping: Mapping[str, Any]) -> dict[str, Any]:
        return {names[name]: value for name, value in mapping.items()}

    lower_is_better = tuple(names[name] for name in lower_is_better)
    labels = build_metric_labels(names.values(), lower_is_better, stored_columns)
    signatures = rename_keys(scores.signatures)
    method = describe_metrics(
        list(names.values()), signatures, scores.builtins, TextFormatter(labels)
    )
    content = ReportContent(
        notes=scores.notes, methods=(method,), signatures=signatures, labels=labels
    )
    return OrientedScores(frame.rename(names), lower_is_better, rename_keys(predicts), content)


def resolve_directions(
    names: Sequence[str], scores: Scores, lower: Sequence[str], higher: Sequence[str]
) -> tuple[str, ...]:
    """Return those of `names` that the user or their metric declares lower-is-better."""
    return find_lower_is_better(
        names,
        [*lower, *scores.lower_is_better],
        [*higher, *scores.declared - scores.lower_is_better],
    )


def build_corpus_only_notes(scores: Scores) -> Iterator[Note]:
    for column in scores.columns:
        if _is_corpus_only(column):
            text = (
                f"{column.name} has no meaningful per-pair value. `metricval score` and "
                "`mv.studies.summarize_scores` give its corpus value."
            )
            yield Note("corpus_only_metric", text)


def _is_corpus_only(column: ScoreColumn) -> bool:
    """A stored column is the user's own, and may have values that the metric does not define."""
    return not column.output.has_pair_scores and column.values.is_null().all()


def _select_pair_scores(scores: Scores, is_required: bool) -> Scores:
    """Drop the metrics that have no per-pair value, and note how each corpus metric is used."""
    columns = tuple(column for column in scores.columns if not _is_corpus_only(column))
    notes = list(build_corpus_only_notes(scores))
    if is_required and not columns:
        raise InputError(" ".join([*notes, "This analysis requires a per-pair metric."]))
    notes = [Note(note.code, f"{note} It was left out of this analysis.") for note in notes]
    if names := [column.name for column in columns if column.statistics is not None]:
        text = (
            f"The per-pair values of {format_value_list(names)} were analysed. The corpus value "
            "that generation papers report pools the pairs' counts, and is not their mean."
        )
        notes.append(Note("corpus_metric_per_pair", text))
    return Scores(columns, (*scores.notes, *notes))


def _parse_predicts(options: MetricOptions) -> dict[str, str | None]:
    if isinstance(options.predicts, Mapping):
        return dict(options.predicts)
    entries = (entry.partition("=") for entry in parse_name_list(options.predicts))
    return {metric.strip(): target.strip() or None for metric, _, target in entries}


def check_directions_early(
    table: Table,
    metrics: Sequence[MetricArgument],
    lower: Sequence[str],
    higher: Sequence[str],
    signed_columns: Collection[str],
) -> None:
    """Raise before the slow work, unless a user's function may return further output names."""
    names = [
        table.find_column(metric) or metric
        for metric in metrics
        if isinstance(metric, str) and (table.find_column(metric) or ":" not in metric)
    ]
    if len(names) == len(metrics):
        computed = [
            name
            for name in names
            if (name in signed_columns or not table.find_column(name)) and name not in lower
        ]
        find_lower_is_better(names, lower, [*higher, *computed])
