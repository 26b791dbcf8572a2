"""Estimate metrics' agreement with a user's own ratings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from metricval.data import clustering
from metricval.data.groups import factorize_columns
from metricval.data.join_keys import add_positions
from metricval.data.ratings_table import RatingsTable, reshape_ratings
from metricval.data.reshape import filter_rows, parse_conditions
from metricval.data.sample import NO_LAYOUT_CHECKS, LayoutChecks, SampleData, build_sample_data
from metricval.data.score_file import join_score_file, join_wide_score_file
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.option_binding import select_options
from metricval.options import MetricArgument, SampleRoles
from metricval.report import Report
from metricval.stats import Sample
from metricval.stats.ordinal import get_level_names
from metricval.stats.sample import AnalysisSettings
from metricval.studies.agreement import analyze_agreement, analyze_reliability
from metricval.studies.content import (
    ReportContent,
    build_report,
    create_bootstrap,
    define_study,
    filter_input,
    record_input,
)
from metricval.studies.count_targets import match_count_targets
from metricval.studies.input_summary import log_sample_summary
from metricval.studies.metric_scores import OrientedScores, compute_scores, parse_metric_list
from metricval.studies.options.validation import ValidateOptions
from metricval.tables import Table, read_table


@define_study(ValidateOptions)
def validate(options: ValidateOptions) -> Report:
    """The report has every analysis that the table's columns allow.

    With raters and no metric, it has only the agreement among the raters.

    Returns
    -------
    Report
        Tables, figures, findings and methods.

    Examples
    --------
    >>> import metricval as mv
    >>> report = mv.validate(mv.datasets.demo(), ["bleu2"], errors="significant", resamples=500)
    >>> report.tables["correlation"]["statistic"].unique(maintain_order=True).to_list()
    ['spearman', 'kendall', 'pearson']
    """
    title = "Agreement of metrics with human judgement"
    if not parse_metric_list(options.metrics) and options.scores is None:
        title = "Agreement among raters"
    return build_report("validate", title, options, analyze_ratings(options))


def analyze_ratings(options: ValidateOptions) -> ReportContent:
    ratings, metrics, content = _read_ratings(options)
    table = ratings.table
    # Stacking sets `roles.cluster`, so the options decide whether the clusters are inferred.
    checks = LayoutChecks(identifiers=options.cluster is None, raters=True)
    # A sample of the existing columns raises for any invalid cell before the slow work.
    stored = [metric for metric in metrics if isinstance(metric, str) and table.find_column(metric)]
    data = build_sample_data(table, stored, ratings.roles, higher_is_better=stored, checks=checks)
    if options.ordinal:
        get_level_names(Sample.from_data(data), data.targets[0])
    content = ReportContent.from_notes(log_sample_summary(table, ratings.roles, data)) + content
    if not metrics and data.ratings.raters:
        data = replace(data, cluster_rule=ratings.cluster_rule or data.cluster_rule)
        sample = Sample.from_data(data, AnalysisSettings.from_options(options))
        return content + analyze_reliability(sample, create_bootstrap(options))

    scores = _score_rated_rows(ratings, data, replace(options, metrics=metrics))
    if scores.frame.columns == list(data.metrics):
        checks = NO_LAYOUT_CHECKS
    data = scores.build_sample(table, ratings.roles, checks)
    data = replace(data, cluster_rule=ratings.cluster_rule or data.cluster_rule)
    count_targets, count_notes = match_count_targets(data, scores)
    settings = AnalysisSettings.from_options(
        options,
        fits_ordinal_model=options.ordinal,
        is_preference=bool(options.preference),
        count_targets=count_targets,
    )
    return (
        content
        + scores.content
        + ReportContent.from_statements(*_describe_sampling(ratings.table))
        + ReportContent.from_notes(*_describe_repeated_rows(data))
        + analyze_agreement(Sample.from_data(data, settings), scores, create_bootstrap(options))
        + count_notes
    )


def _read_ratings(
    options: ValidateOptions,
) -> tuple[RatingsTable, list[MetricArgument], ReportContent]:
    """Read and reshape the table, and join the score file. The metrics include its columns."""
    roles = select_options(SampleRoles, options)
    metrics = parse_metric_list(options.metrics)
    metric_names = [metric for metric in metrics if isinstance(metric, str)]
    role_columns = [*roles.human_columns.values(), roles.candidate_column, options.preference]
    expected_columns = [
        *metric_names,
        *(name for names in role_columns for name in parse_name_list(names)),
    ]
    table = read_table(options.table, expected_columns, options.sheet, parsing=options)
    if options.preference and roles.candidate_column == "candidate":
        roles = replace(roles, candidate="candidate_a,candidate_b")

    score_table = None
    content = ReportContent()
    where = parse_conditions(options.where)
    score_where: dict[str, list[str]] = {}
    if options.scores is not None:
        expected_columns = [*metric_names, *clustering.IDENTIFIER_COLUMNS]
        expected_columns += parse_name_list(options.pair)
        score_table = read_table(options.scores, expected_columns, parsing=options)
        if not score_table.origins:
            score_table = replace(score_table, name="the table of scores")
        content += record_input(score_table, options)
        if options.join_by_position:
            table, score_table = add_positions(table, score_table)
        score_where = {name: where[name] for name in where if score_table.find_column(name)}
        shared_where = {name: score_where[name] for name in score_where if table.find_column(name)}
        score_table = replace(filter_rows(score_table, shared_where), notes=score_table.notes)
        score_where = {name: where.pop(name) for name in score_where if name not in shared_where}
    table, filter_content = filter_input(table, replace(options, where=where))
    content = filter_content + content

    ratings = RatingsTable(table, roles)
    if score_table and ratings.has_several_candidates and not score_table.find_column("system"):
        ratings = join_wide_score_file(ratings, score_table, metric_names, score_where)
        score_table = None
    ratings = reshape_ratings(
        ratings, metric_names, options.preference, options.wide_raters, options.sum_over
    )
    if score_table is not None:
        ratings, further_metrics = join_score_file(ratings, score_table, metric_names, score_where)
        metrics += further_metrics
    later_notes = ratings.table.notes[len(table.notes) :]
    content += ReportContent(
        methods=tuple(note for note in later_notes if note.code == "row_filter")
    )
    if options.blank == "zero":
        content += ReportContent.from_statements(Note("blank_zero", "Empty counts were read as 0."))
    return ratings, metrics, content + record_input(ratings.table, options)


def _score_rated_rows(
    ratings: RatingsTable, data: SampleData, options: ValidateOptions
) -> OrientedScores:
    """Return scores for every row of the table, with null in the unrated rows."""
    table = ratings.table
    is_rated = pl.Series(data.is_rated)
    # A metric must not see the ratings.
    blinded = replace(table, frame=table.frame.drop(data.human, strict=False)).filter(is_rated)
    scores = compute_scores(
        blinded, options, ratings.roles, reserved_names=data.human, categories=data.categories
    )
    indices = pl.select(pl.when(is_rated).then(is_rated.cum_sum() - 1)).to_series()
    return replace(scores, frame=pl.DataFrame([column.gather(indices) for column in scores.frame]))


def _describe_sampling(table: Table) -> Iterator[Note]:
    """Report a stratified sample, which `collect` records in the column `sampling`."""
    if table.find_column("sampling"):
        for design in table.get_labels("sampling").drop_nulls().unique().sort():
            if design.startswith("stratified by"):
                text = f"The sample was {design}, which bears on that metric's own correlation."
                yield Note("stratified_sample", text)


def _describe_repeated_rows(data: SampleData) -> Iterator[Note]:
    if data.ratings.raters is not None:
        return
    columns = [data.clusters.codes, *data.scores.values()]
    columns += [data.systems.codes] if data.systems else []
    is_repeated = np.bincount(factorize_columns(*map(pl.Series, columns))) > 1
    if is_repeated.all():
        yield Note(
            "repeated_rows",
            "Rows share their cluster and scores with others, and each was taken as a pair of "
            "its own. If they are raters, give `rater=`; if categories of error, `sum_over=`.",
        )
