"""Reshape a user's ratings to one row per judgement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from metricval.data import clustering, human_values, reshape
from metricval.data.unused_columns import check_duplicated_scores
from metricval.data.wide_candidates import (
    check_same_order,
    find_candidate_columns,
    parse_preferences,
)
from metricval.errors import InputError, format_value_list
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.options import SampleRoles
from metricval.tables import Table

ROW_COLUMN = "(row)"
_CLUSTER_COLUMN = "(cluster)"


@dataclass(frozen=True, eq=False)
class RatingsTable:
    """A table and the roles of its columns."""

    table: Table
    roles: SampleRoles
    cluster_rule: clustering.ClusterRule | None = None
    """Set if the clusters had to be found before stacking."""

    @property
    def has_several_candidates(self) -> bool:
        candidate = self.roles.candidate_column
        return "," in candidate and not self.table.find_column(candidate)


def reshape_ratings(
    ratings: RatingsTable,
    metrics: Sequence[str],
    preference: str | None,
    wide_raters: bool,
    sum_over: str | None,
) -> RatingsTable:
    """Stack wide raters or wide candidates, or sum the rows of error categories."""
    table = ratings.table
    roles = ratings.roles
    wide_candidates = bool(preference) or ratings.has_several_candidates
    if wide_raters + wide_candidates + bool(sum_over) > 1:
        raise InputError("Give only one of `wide_raters=True`, `sum_over=` and several candidates.")
    if roles.reference != "reference":
        table.resolve_column(roles.reference)
    if roles.candidate_column != "candidate" and not wide_candidates:
        table.resolve_column(roles.candidate_column)
    if wide_raters:
        return _stack_raters(table, roles)
    if wide_candidates:
        return _stack_candidates(table, roles, metrics, preference)
    for role, name in roles.human_columns.items():
        if "," in name and not table.find_column(name):
            raise InputError(
                f"`{role}=` names several columns. Add `wide_raters=True` if each is a rater's, "
                'or `candidate="A,B"` if each is a candidate\'s.'
            )
    return _sum_category_rows(table, roles, sum_over) if sum_over else ratings


def _stack_raters(table: Table, roles: SampleRoles) -> RatingsTable:
    if roles.rater or roles.categories:
        raise InputError(
            "With `wide_raters=True` each column is a rater, so omit `rater=` and `categories=`."
        )
    columns = {role: parse_name_list(names) for role, names in roles.human_columns.items()}
    raters = [table.resolve_column(name) for name in next(iter(columns.values()), [])]
    if len(set(raters)) < max(len(raters), 2):
        raise InputError(
            '`wide_raters=True` needs a different column per rater, as in `errors="r1,r2,r3"`.'
        )
    for names in columns.values():
        check_same_order(names, raters, "the raters")
    stacked_names = _get_stacked_names(columns)
    values = {
        stacked_names[role]: [_read_human_column(table, roles, name) for name in names]
        for role, names in columns.items()
    }
    numbered = reshape.add_row_numbers(table, ROW_COLUMN)
    return RatingsTable(
        reshape.stack_columns(numbered, "rater", raters, values),
        replace(
            roles, **stacked_names, rater="rater", pair=roles.pair or [ROW_COLUMN], blank="unrated"
        ),
    )


def _stack_candidates(
    table: Table, roles: SampleRoles, metrics: Sequence[str], preference: str | None
) -> RatingsTable:
    """Stack one column per candidate, with each candidate's ratings and scores."""
    candidates = [table.find_column(name) or name for name in parse_name_list(roles.candidate)]

    def require_columns(name: str) -> list[str]:
        columns = find_candidate_columns(table, name, candidates)
        if columns is None:
            raise InputError(
                f'{table.name} needs a column of "{name}" for each candidate. Name them after '
                f'the candidates, as in "{name}_{candidates[0]}".'
            )
        return columns

    def read_ratings(name: str) -> list[pl.Series]:
        return [_read_human_column(table, roles, column) for column in require_columns(name)]

    values: dict[str, Sequence[pl.Series]] = {}
    if any(map(table.find_column, candidates)):
        values["candidate"] = [table.get_reports(name) for name in candidates]
    stacked_names = _get_stacked_names(roles.human_columns)
    stacked_names |= {role: name for role, name in roles.human_columns.items() if "," not in name}
    for role, name in roles.human_columns.items():
        values[stacked_names[role]] = read_ratings(name)
    for name in parse_name_list(roles.categories):
        values[name] = read_ratings(name)
    for name in metrics:
        if table.find_column(name) or find_candidate_columns(table, name, candidates):
            values[name] = [table.get_numbers(column) for column in require_columns(name)]
    if preference:
        stacked_names = {"rating": table.resolve_column(preference)}
        values[stacked_names["rating"]] = parse_preferences(table, preference, candidates)

    clusters, rule = clustering.find_clusters(table, roles.cluster, roles.reference, roles.study)
    if roles.cluster is None and rule.is_independent:
        scores = [column for name in metrics for column in values.get(name, ())]
        check_duplicated_scores(table, scores)
    if rule.is_independent:
        rule = replace(rule, choice="Each row's candidates were one cluster")
    rows = np.arange(len(table))
    if roles.rater:
        texts = (roles.reference, *candidates)
        rows = clustering.find_pairs(table, parse_name_list(roles.pair), (), texts)

    # A row's candidates belong to one study, and stacking them must not create clusters.
    identifiers = (*clustering.find_identifier_columns(table), roles.cluster, roles.study)
    table = table.with_columns(
        pl.Series(ROW_COLUMN, rows + 1), pl.Series(_CLUSTER_COLUMN, clusters.codes + 1)
    )
    system = "(side)" if preference else "system"
    stacked_roles = replace(
        roles,
        **stacked_names,
        candidate="candidate",
        system=system,
        study=ROW_COLUMN,
        cluster=clusters.column if clusters.column in identifiers else _CLUSTER_COLUMN,
        pair=[ROW_COLUMN, system] if roles.rater else None,
        blank="unrated",
    )
    stacked = reshape.stack_columns(table, system, candidates, values)
    text = f"The candidates are {format_value_list(candidates)}."
    return RatingsTable(stacked.with_notes(Note("source_columns", text)), stacked_roles, rule)


def _sum_category_rows(table: Table, roles: SampleRoles, category: str) -> RatingsTable:
    if not roles.errors:
        raise InputError("`sum_over=` sums counts, so it needs `errors=`.")
    systems = (
        [roles.system] if roles.system else clustering.find_nonempty_columns(table, ["system"])
    )
    keys = parse_name_list(roles.pair) or [*clustering.find_pair_columns(table), *systems]
    if not keys:
        raise InputError(
            f"{table.name} has no identifier for the rows to sum. Name the columns with `pair=`."
        )
    count_columns = list(roles.human_columns.values())
    table = table.with_columns(*(_read_human_column(table, roles, name) for name in count_columns))
    summed, categories = reshape.sum_categories(
        table, category, count_columns, [*keys, *filter(None, [roles.rater])]
    )
    if len(summed) == len(table) and len(categories) > 1:
        raise InputError(
            f"{table.name}: no two rows share {format_value_list(keys)}, so there is nothing to "
            "sum. Name the columns that identify a pair with `pair=`."
        )
    text = f'{len(table):,} rows were summed over "{table.resolve_column(category)}".'
    summed = summed.with_notes(Note("source_columns", text))
    return RatingsTable(summed, replace(roles, categories=categories, blank="unrated"))


def _get_stacked_names(human_columns: Mapping[str, object]) -> dict[str, Any]:
    """Return the name of each human role's column after stacking."""
    names = {role: role for role in human_columns}
    return names | {"errors": "significant"} if "insignificant" in names else names


def _read_human_column(table: Table, roles: SampleRoles, name: str) -> pl.Series:
    """Validate a human column before stacking, while an error can still name it."""
    if roles.levels:
        levels = human_values.parse_levels(parse_name_list(roles.levels))
        human_values.read_levels(table, name, levels)
        return table.get_text(name)
    if roles.errors:
        counts = human_values.read_error_counts(table, name, roles.blank)
        return pl.Series(table.resolve_column(name), counts, nan_to_null=True)
    return table.get_numbers(name)
