"""Score report pairs, and estimate each metric's mean or corpus value."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from metricval import limits
from metricval.data import clustering
from metricval.data.arrays import Floats
from metricval.data.groups import Groups, build_groups
from metricval.data.influence import compute_mean_influence
from metricval.data.study_codes import factorize_studies
from metricval.data.unused_columns import check_unused_identifiers
from metricval.errors import InputError
from metricval.metrics import Scores, plan_scoring
from metricval.metrics.execution.plan import ScoringPlan
from metricval.metrics.scores import ScoreColumn
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.option_binding import accept_options
from metricval.options import TextColumns
from metricval.studies.content import ReportContent, create_bootstrap
from metricval.studies.input_summary import log_input_summary, remove_summarized_notes
from metricval.studies.metric_scores import (
    build_corpus_only_notes,
    check_directions_early,
    parse_metric_list,
    resolve_directions,
)
from metricval.studies.options.scoring import ScoreCommandOptions, ScoreOptions
from metricval.studies.pair_input import read_pairs
from metricval.studies.score_summary import (
    compute_pair_values,
    find_scorable_rows,
    summarize_systems,
)
from metricval.studies.signatures_file import get_signatures_path, read_signatures, write_signatures
from metricval.tables import Table
from metricval.tables.write import (
    check_not_input,
    validate_output_path,
    write_table,
)


@dataclass(frozen=True, eq=False)
class ScoredPairs:
    table: Table
    """The input, with a column for each computed score."""
    scores: Scores

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.table.notes, *self.scores.notes, *build_corpus_only_notes(self.scores))


@accept_options(ScoreOptions)
def score(options: ScoreOptions) -> pl.DataFrame:
    """The notes, such as the number of truncated reports, go to the logger "metricval".

    Returns
    -------
    polars.DataFrame
        The pairs in their original order, with a column for each metric.

    Examples
    --------
    >>> import polars as pl
    >>> pairs = pl.DataFrame({"reference": ["No effusion."], "candidate": ["No effusion."]})
    >>> score(pairs, ["rouge_l"])["rouge_l"].to_list()
    [1.0]
    >>> score(references=["No edema."], candidates=["No effusion."], metrics="rouge_l").row(0)
    ('No edema.', 'No effusion.', 0.5)
    """
    table, texts = read_pairs(options)
    summary = log_input_summary(table, (texts.reference, texts.candidate_column))
    scored = _score_table(table, texts, options)
    _log_notes(remove_summarized_notes([summary, *scored.notes])[1:])
    return scored.table.to_typed_frame()


@accept_options(ScoreCommandOptions)
def summarize_scores(options: ScoreCommandOptions) -> dict[str, pl.DataFrame]:
    """These are the tables that the command `score` prints. The notes go to the logger "metricval".

    Returns
    -------
    dict of polars.DataFrame
        "system_scores" has each system's value of each metric, with its interval. If they apply,
        "system_differences" has the paired differences, and "label_scores" the precision, recall
        and F1 of each of CheXbert's labels.

    Examples
    --------
    >>> import metricval as mv
    >>> tables = summarize_scores(mv.datasets.demo(), ["coco_bleu4"], system="system")
    >>> tables["system_scores"]["aggregation"].to_list()
    ['corpus', 'corpus', 'corpus']
    """
    content = score_and_summarize(options)
    # The first note, the input summary, was logged before the scoring.
    _log_notes(content.notes[1:])
    return {section.name: section.table for section in content.sections}


def score_and_summarize(options: ScoreCommandOptions) -> ReportContent:
    """Score the pairs, and estimate each metric's value, by system if there are several."""
    table, texts = read_pairs(options, options.system)
    system = options.system or ("system" if _is_stacked(options) else None)
    # These raise for an invalid column before the slow work.
    systems = build_groups(table, system, limits.MAX_SYSTEMS) if system else None
    clusters, rule = clustering.find_clusters(table, options.cluster, texts.reference)
    lower = parse_name_list(options.lower_is_better)
    higher = parse_name_list(options.higher_is_better)
    stored = read_signatures(table)
    check_directions_early(table, parse_metric_list(options.metrics), lower, higher, stored.columns)
    text_columns = (texts.reference, texts.candidate_column)
    summary = log_input_summary(table, text_columns, clusters)

    scored = _score_table(table, texts, options)
    scores = {column.name: compute_pair_values(column) for column in scored.scores.columns}
    if options.cluster is None:
        used_columns = [*scores, *text_columns, system or ""]
        _check_clusters(table, clusters, scores, systems, used_columns, options)
    described_scores = stored.apply(scored.scores)
    lower_is_better = resolve_directions(list(scores), described_scores, lower, higher)
    studies = None
    if systems:
        studies = clustering.find_studies(table, None, clusters, texts.reference, system)
    content = summarize_systems(
        described_scores,
        systems,
        studies,
        clusters.codes,
        create_bootstrap(options),
        lower_is_better=lower_is_better,
        is_scorable=find_scorable_rows(table, texts.reference),
    )
    notes = [summary, *scored.notes, *content.notes, Note("cluster_rule", str(rule))]
    return replace(content, notes=remove_summarized_notes(notes))


def _log_notes(notes: Sequence[Note]) -> None:
    for note in notes:
        logging.getLogger("metricval").warning(note)


def _is_stacked(options: ScoreOptions) -> bool:
    return len(parse_name_list(options.candidate)) > 1


def _check_clusters(
    table: Table,
    clusters: Groups,
    scores: Mapping[str, Floats],
    systems: Groups | None,
    used_columns: Sequence[str],
    options: ScoreOptions,
) -> None:
    system_codes = systems.codes if systems else None
    influences = (compute_mean_influence(values, system_codes) for values in scores.values())
    try:
        check_unused_identifiers(table, clusters, influences, used_columns)
    except InputError as error:
        if not options.out:
            raise
        raise InputError(f"{error} The scores were written to {options.out}.") from None


def _check_no_stored_scores(table: Table, plan: ScoringPlan) -> None:
    """Raise if a stacked table's column would serve as the score of every candidate."""
    required = (source for step in plan.steps for source in step.required.values())
    for source in (*plan.sources, *required):
        if isinstance(source, ScoreColumn):
            raise InputError(
                f'{table.name} has one column "{source.name}", which cannot be the score of each '
                "column in `candidate=`. Rename or remove it, and the metric will be computed."
            )


def _score_table(table: Table, texts: TextColumns, options: ScoreOptions) -> ScoredPairs:
    """Score `table`. If `options.out` is set, write it with its signatures file."""
    metrics = parse_metric_list(options.metrics)
    if not metrics:
        raise InputError(
            "Name the metrics with `metrics=`. `metricval metrics` lists the built-ins."
        )
    path = None
    if options.out:
        path = validate_output_path(options.out, table.origins, options.overwrite, "score")
        check_not_input(get_signatures_path(path), table.origins)
    find_studies = partial(factorize_studies, table, options)
    plan = plan_scoring(table, metrics, options, texts, find_studies=find_studies)
    if _is_stacked(options):
        _check_no_stored_scores(table, plan)
    scores = plan.run()
    stored = read_signatures(table)
    table = table.with_columns(*scores.frame.select(scores.computed))
    if path:
        write_table(table, path, "score")
        write_signatures(path, scores, stored)
    return ScoredPairs(table, scores)
