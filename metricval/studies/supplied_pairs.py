"""Export and score the report pairs that a benchmark or the injector supplies."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from metricval.data import join
from metricval.data.study_codes import factorize_benchmark_studies
from metricval.datasets import Benchmark
from metricval.errors import InputError, format_value_list
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.options import BenchmarkOptions, TableSource, TextColumns
from metricval.studies.content import ReportContent, record_input
from metricval.studies.metric_scores import OrientedScores, compute_scores, parse_metric_list
from metricval.tables import Table, read_table
from metricval.tables.keys import match_rows
from metricval.tables.table import normalize_column_name
from metricval.tables.write import validate_output_path, write_table

_PAIR_COLUMNS = ("pair_id", "reference", "candidate")
_DEFAULT_METRICS = ("bleu2", "bleu4", "rouge_l")


def export_pairs(
    rows: Table, options: BenchmarkOptions, content: ReportContent, context: Sequence[str] = ()
) -> ReportContent:
    """Write the pairs to `options.export`, if it is set. No input of `content` is overwritten."""
    if not options.export:
        return ReportContent()
    origins = content.origins
    if isinstance(options.scores, str | os.PathLike):
        origins += read_table(options.scores, ["pair_id"], parsing=options).origins
    path = validate_output_path(options.export, origins, options.overwrite, "export")
    pairs = _deduplicate_pairs(rows).frame.select(*_PAIR_COLUMNS, *context).sort("pair_id")
    write_table(Table.from_frame(pairs), path, "export")
    text = f"{pairs.height:,} pairs were written to {path.name}, which holds report text."
    return ReportContent.from_notes(Note("export", text))


def score_supplied_pairs(
    benchmark: Benchmark, rows: Table, options: BenchmarkOptions
) -> OrientedScores:
    """Return the stored, computed and external scores of `rows`, a subset of the benchmark.

    A metric sees each pair once, and never the ratings.
    """
    pairs = _deduplicate_pairs(rows)
    find_studies = partial(factorize_benchmark_studies, pairs, benchmark.roles)
    visible_columns = (*_PAIR_COLUMNS, *benchmark.context, *benchmark.stored)
    pairs = replace(pairs, frame=pairs.frame.select(visible_columns))
    metrics = parse_metric_list(options.metrics)
    content = ReportContent()
    if options.scores is not None:
        columns, content = _read_external_scores(options.scores, benchmark, pairs, options)
        # The origins locate the signatures file of the external scores.
        pairs = replace(pairs.with_columns(*columns), origins=content.origins)
        names = {normalize_column_name(column.name) for column in columns}
        metrics = [
            metric
            for metric in metrics
            if not (isinstance(metric, str) and normalize_column_name(metric) in names)
        ]
        metrics += [column.name for column in columns]
    if not metrics and not benchmark.stored:
        metrics = [*_DEFAULT_METRICS]
        text = (
            "No metrics were named, so BLEU and ROUGE-L were computed. Name others with "
            "`metrics=`, or supply their scores with `scores=`."
        )
        content += ReportContent.from_notes(Note("default_metrics", text))

    higher_is_better = [name for name in benchmark.stored if name not in benchmark.lower_is_better]
    options = replace(
        options,
        metrics=metrics,
        lower_is_better=[*benchmark.lower_is_better, *parse_name_list(options.lower_is_better)],
        higher_is_better=[*higher_is_better, *parse_name_list(options.higher_is_better)],
    )
    reserved_names = [*(name for name in rows.columns if name not in benchmark.stored), "total"]
    scores = compute_scores(
        pairs,
        options,
        TextColumns(),
        stored_columns=benchmark.stored,
        reserved_names=reserved_names,
        categories=parse_name_list(benchmark.roles.categories),
        find_studies=find_studies,
    )
    indices = rows.frame["pair_id"].replace_strict(
        pairs.frame["pair_id"], pl.int_range(len(pairs), eager=True)
    )
    return replace(scores, frame=scores.frame[indices], content=content + scores.content)


def _deduplicate_pairs(rows: Table) -> Table:
    return rows.filter(rows.frame["pair_id"].is_first_distinct())


def _read_external_scores(
    source: TableSource, benchmark: Benchmark, pairs: Table, options: BenchmarkOptions
) -> tuple[list[pl.Series], ReportContent]:
    scores = read_table(source, ["pair_id"], parsing=options)
    supplied_ids = scores.get_identifiers("pair_id")
    required_ids = pairs.frame["pair_id"]
    valid_ids = benchmark.table.frame["pair_id"]
    for problem, invalid_ids in (
        ("has unknown", supplied_ids.filter(~supplied_ids.is_in(valid_ids.implode()))),
        ("lacks", required_ids.filter(~required_ids.is_in(supplied_ids.implode()))),
    ):
        if len(invalid_ids):
            raise InputError(
                f"{scores.name} {problem} identifiers, {len(invalid_ids):,} in all: "
                f"{format_value_list(invalid_ids)}. Score the file that `export=` writes with the "
                "same options, including `seed=` and `limit=`, and keep its pair_id as text."
            )
    matched = match_rows(pairs, scores, ["pair_id"])
    exported = replace(
        pairs, frame=benchmark.table.frame.select(*_PAIR_COLUMNS, *benchmark.context)
    )
    names, notes = join.find_score_columns(scores, exported, ["pair_id"])
    stored = set(map(normalize_column_name, benchmark.stored))
    columns = [
        matched.get_numbers(name).alias(
            f"{name}_recomputed" if normalize_column_name(name) in stored else name
        )
        for name in names
    ]
    return columns, record_input(scores.with_notes(*notes), options)
