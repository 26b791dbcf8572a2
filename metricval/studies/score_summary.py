"""Summarize scored pairs by system: values, paired differences and per-label scores."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask, find_complete_rows
from metricval.data.groups import Groups
from metricval.metrics import Scores
from metricval.metrics.execution.pairs import find_empty_texts
from metricval.metrics.scores import ScoreColumn
from metricval.notes import Note
from metricval.report.labels import build_metric_labels
from metricval.report.text_formatter import TextFormatter
from metricval.sections import system_scores as sections
from metricval.stats import Bootstrap
from metricval.stats.label_scores import estimate_label_scores
from metricval.stats.system_scores import PairStatistics, estimate_system_scores
from metricval.studies.content import ReportContent
from metricval.tables import Table


def summarize_systems(
    scores: Scores,
    systems: Groups | None,
    studies: Codes | None,
    clusters: Codes,
    bootstrap: Bootstrap,
    *,
    lower_is_better: Collection[str] = (),
    is_scorable: Mask | None = None,
) -> ReportContent:
    """Return the sections of `score`. See `estimate_system_scores` for the parameters."""
    statistics = {column.name: build_pair_statistics(column) for column in scores.columns}
    values, differences = estimate_system_scores(
        statistics, systems, studies, clusters, bootstrap, is_scorable
    )
    label_scores = estimate_label_scores(
        _collect_label_counts(scores), systems, clusters, bootstrap
    )
    labels = build_metric_labels([*statistics, *label_scores["metric"].unique()])
    formatter = TextFormatter(labels, bootstrap.confidence)
    is_lower_better = pl.col("metric").is_in(list(lower_is_better))
    direction = is_lower_better.not_().alias("higher_is_better")
    tables = (
        (sections.describe_system_scores, values.with_columns(direction)),
        (sections.describe_system_differences, differences.with_columns(direction)),
        (sections.describe_label_scores, label_scores),
    )
    return ReportContent(
        sections=tuple(describe(table, formatter) for describe, table in tables if table.height),
        notes=tuple(_build_stored_column_notes(scores)),
        labels=labels,
    )


def build_pair_statistics(column: ScoreColumn) -> PairStatistics:
    """Declare the corpus value of `column` if it has sufficient statistics, and else its mean."""
    output = column.output
    if output.aggregate and column.statistics is not None:
        return PairStatistics(
            column.statistics.to_numpy(),
            output.aggregate.compute_scores,
            extreme_terms=[output.perfect_pair] if output.perfect_pair else [],
            perfect_terms=output.perfect_pair,
        )
    declared = (output.empty_candidate_score, output.max_score)
    bounds = [bound for bound in declared if bound is not None and np.isfinite(bound)]
    statistics = PairStatistics.from_scores(column.values.to_numpy(), bounds)
    if output.perfect_pair and not output.aggregate:
        return replace(statistics, perfect_terms=(1, *output.perfect_pair))
    return statistics


def compute_pair_values(column: ScoreColumn) -> Floats:
    """Return the scores or, for a corpus value, each pair's leave-one-out effect on it."""
    if column.output.aggregate is None or column.statistics is None:
        return column.values.to_numpy()
    terms = column.statistics.to_numpy()
    values = column.output.aggregate.compute_scores((np.nansum(terms, axis=0) - terms).T)
    return np.where(find_complete_rows(terms.T) & np.isfinite(values), -values, np.nan)


def find_scorable_rows(table: Table, reference: str) -> Mask | None:
    """Mask the rows that have a reference, or return None if `table` has no such column."""
    if not table.find_column(reference):
        return None
    texts = table.get_text(reference)
    return ~find_empty_texts(pl.DataFrame({"reference": texts, "candidate": texts}))[0].to_numpy()


def _collect_label_counts(scores: Scores) -> dict[tuple[str, str], Floats]:
    return {
        (counts.labeler, counts.label): column.statistics.select(counts.statistics).to_numpy()
        for column in scores.columns
        if column.output.aggregate and column.statistics is not None
        for counts in column.output.aggregate.label_counts
    }


def _build_stored_column_notes(scores: Scores) -> Iterator[Note]:
    for column in scores.columns:
        if column.output.aggregate and column.statistics is None:
            text = (
                f'The mean of the stored column "{column.name}" is not the corpus value that '
                "papers report. Remove or rename the column to compute that value from the texts."
            )
            yield Note("stored_corpus_metric", text)
