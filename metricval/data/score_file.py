"""Join a user's file of scores to their ratings."""

from collections.abc import Sequence
from dataclasses import replace

from metricval.data import join, join_keys
from metricval.data.ratings_table import ROW_COLUMN, RatingsTable
from metricval.data.reshape import filter_rows
from metricval.data.wide_candidates import find_candidate_columns
from metricval.errors import InputError
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.tables import Table
from metricval.tables.keys import build_row_keys

type Conditions = dict[str, list[str]]


def join_score_file(
    ratings: RatingsTable, scores: Table, metrics: Sequence[str], where: Conditions
) -> tuple[RatingsTable, list[str]]:
    """Join the columns that `metrics` names, or else all score columns.

    `where` has the conditions on columns that only `scores` has. Return the joined table, and the
    columns that were joined without being named.
    """
    if named_columns := [column for name in metrics if (column := scores.find_column(name))]:
        return _join_columns(ratings, scores, named_columns, where), []
    joined = _join_columns(ratings, scores, [], where)
    new_columns = [name for name in joined.table.columns if name not in ratings.table.columns]
    return joined, new_columns


def join_wide_score_file(
    ratings: RatingsTable, scores: Table, metrics: Sequence[str], where: Conditions
) -> RatingsTable:
    """Join one column per metric and candidate, before the candidates are stacked."""
    candidates = parse_name_list(ratings.roles.candidate)
    columns = [
        column
        for metric in metrics
        for column in find_candidate_columns(scores, metric, candidates) or ()
    ]
    if not columns:
        raise InputError(
            f'{scores.name} must say which candidate a score is of. Give it a column "system" that '
            f'names them, or columns such as "mine_{candidates[0]}" with `metrics="mine"`.'
        )
    return _join_columns(ratings, scores, columns, where)


def _get_given_key(ratings: RatingsTable, scores: Table) -> list[str]:
    if scores.find_column(join_keys.POSITION_COLUMN):
        if not ratings.table.find_column(join_keys.POSITION_COLUMN):
            raise InputError("`sum_over=` merges rows, so it excludes `join_by_position=True`.")
        return [join_keys.POSITION_COLUMN]
    pair = parse_name_list(ratings.roles.pair)
    return [] if ROW_COLUMN in pair else pair


def _join_columns(
    ratings: RatingsTable, scores: Table, columns: list[str], where: Conditions
) -> RatingsTable:
    """Join `columns` of `scores`, or all its new numeric columns if `columns` is empty."""
    table = ratings.table
    for name in filter(table.find_column, columns):
        raise InputError(f'{scores.name}: column "{name}" is also in {table.name}. Rename it.')
    key = _get_given_key(ratings, scores)
    condition_columns = [scores.resolve_column(name) for name in where]
    # A condition selects either among several scores of one pair, or among the pairs.
    shared = key or join_keys.list_shared_columns(table, scores)
    if where and not join_keys.is_unique_key(scores, shared):
        scores = filter_rows(scores, where)
        where = {}
    result = join_keys.join_tables(table, scores, key)
    _check_unambiguous_key(ratings, scores, result.key)

    notes = [*scores.notes, *result.notes]
    if not columns:
        excluded = [*result.key, *condition_columns, *join_keys.list_shared_columns(table, scores)]
        columns, column_notes = join.find_score_columns(result.matched, table, excluded)
        notes += column_notes
    if unmatched_count := len(scores) - build_row_keys(table, result.key).n_unique():
        text = (
            f"{scores.name}: {unmatched_count:,} rows with no match in {table.name} were ignored."
        )
        notes.append(Note("unmatched_scores", text))
    labels = [result.matched.get_text(name) for name in where]
    joined = table.with_columns(*map(result.matched.get_numbers, columns), *labels)
    joined = filter_rows(joined.with_notes(*notes), where)
    temporary_columns = [join_keys.POSITION_COLUMN, *(column.name for column in labels)]
    frame = joined.frame.drop(temporary_columns, strict=False)
    origins = table.origins + scores.origins
    return replace(ratings, table=replace(joined, frame=frame, origins=origins))


def _check_unambiguous_key(ratings: RatingsTable, scores: Table, key: list[str]) -> None:
    table = ratings.table
    roles = ratings.roles
    keys = build_row_keys(table, key)
    rating_keys = build_row_keys(table, list(dict.fromkeys([*key, *filter(None, [roles.rater])])))
    is_ambiguous = ~rating_keys.is_first_distinct()
    for name in filter(table.find_column, (roles.system or "system", roles.candidate_column)):
        is_new_candidate = (keys + "|" + table.get_text(name)).is_first_distinct()
        is_ambiguous |= is_new_candidate & ~keys.is_first_distinct()
    table.raise_on_invalid_rows(
        is_ambiguous,
        key[0],
        f"{{}} is in several rows that {scores.name} does not tell apart. Give both files the "
        'columns that identify a pair, such as "system", under the same names, or name the '
        "raters with `rater=`.",
    )
