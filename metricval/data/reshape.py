"""Stacking, summing, filtering and sampling of a table's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from metricval import limits
from metricval.data.groups import build_groups, factorize_columns, find_first_rows
from metricval.data.report_text import contains_report_text
from metricval.errors import InputError, suggest_name
from metricval.notes import Note
from metricval.options import RowFilter
from metricval.tables.table import Table


def stack_columns(
    table: Table, key: str, labels: Sequence[str], columns: Mapping[str, Sequence[pl.Series]]
) -> Table:
    """Repeat each row once per label, and store the label in the column `key`.

    `columns` maps each new column to one source column per label. The source columns are dropped.
    """
    source_names = {series.name for values in columns.values() for series in values}
    for name, values in {key: labels, **columns}.items():
        if table.find_column(name) and table.resolve_column(name) not in source_names:
            raise InputError(
                f'{table.name} has a column "{name}", which conflicts with a stacked column. '
                "Rename it."
            )
        if len(values) != len(labels):
            raise InputError(
                f"There are {len(labels)} {key}s and {len(values)} columns for {name}. Name "
                f"one column per {key}, in the same order."
            )
    other_columns = [column for column in table.frame if column.name not in source_names]
    frame = pl.concat(
        pl.DataFrame(
            [
                *other_columns,
                pl.repeat(label, len(table), eager=True).alias(key),
                *(values[index].alias(name) for name, values in columns.items()),
            ]
        )
        for index, label in enumerate(labels)
    )
    stacked = replace(table, frame=frame, rows=pl.concat([table.rows] * len(labels)))
    order = np.arange(frame.height).reshape(len(labels), -1).T.ravel()
    return replace(stacked, untyped=table.untyped - source_names).select_rows(pl.Series(order))


def add_row_numbers(table: Table, name: str) -> Table:
    """Add the column `name`, which identifies each original row after stacking."""
    return table.with_columns(pl.int_range(1, len(table) + 1, eager=True).alias(name))


def sum_categories(
    table: Table, category: str, counts: Sequence[str], on: Sequence[str]
) -> tuple[Table, list[str]]:
    """Sum `counts` over each judgement's rows, and add a column of `counts[0]` per category."""
    groups = build_groups(table, category, limits.MAX_STRATA)
    judgements = factorize_columns(*(table.get_identifiers(name) for name in on))
    table.raise_on_invalid_rows(
        ~pl.Series(judgements * len(groups.names) + groups.codes).is_first_distinct(),
        category,
        "{} appears twice for one pair. Name the columns that identify a pair with `pair=`.",
    )
    first_rows = find_first_rows(judgements)
    summed = table.select_rows(pl.Series(first_rows))
    summed_names = {table.resolve_column(name) for name in (category, *counts)}
    for column in table.frame:
        if column.name in summed_names:
            continue
        if column.ne_missing(column.gather(first_rows[judgements])).any():
            text = f'{table.name}: column "{column.name}" varies within a pair, so it was dropped.'
            summed = replace(summed, frame=summed.frame.drop(column.name))
            summed = summed.with_notes(Note("dropped_column", text))
    count_columns = [table.get_counts(name) for name in counts]
    totals = [
        pl.Series(column.name, np.bincount(judgements, column.to_numpy()))
        for column in count_columns
    ]
    # A category without a row had no errors; an empty cell stays null.
    category_counts = np.zeros((len(first_rows), len(groups.names)))
    category_counts[judgements, groups.codes] = count_columns[0].to_numpy()
    names = [f"{groups.column} {name}" for name in groups.names]
    totals += map(pl.Series, names, category_counts.T, strict=True)
    summed = replace(summed, frame=summed.frame.drop(groups.column))
    return summed.with_columns(*(column.fill_nan(None) for column in totals)), names


def parse_conditions(where: RowFilter) -> dict[str, list[str]]:
    """Return the accepted values of each column that `where` names."""
    conditions: dict[str, list[str]] = {}
    if isinstance(where, Mapping):
        for name, value in where.items():
            values = value if isinstance(value, list | tuple | set) else [value]
            conditions[name] = list(map(str, values))
    else:
        for condition in [where] if isinstance(where, str) else where or ():
            name, separator, value = condition.partition("=")
            if not separator:
                raise InputError(f'`where=` must have the form COL=VALUE, got "{condition}".')
            conditions.setdefault(name, []).append(value.strip())
    return conditions


def filter_rows(table: Table, where: RowFilter) -> Table:
    """Keep the rows that meet each `COL=VALUE`. Values for one column are alternatives."""
    conditions: dict[str, list[str]] = {}
    for name, values in parse_conditions(where).items():
        conditions.setdefault(table.resolve_column(name), []).extend(values)
    filtered = table
    for name, values in conditions.items():
        labels = filtered.get_labels(name).fill_null("")
        for value in values:
            if not (labels.str.to_lowercase() == value.lower()).any():
                distinct = labels.unique().sort().head(1000)
                hint = "" if contains_report_text(table, name) else suggest_name(value, distinct)
                raise InputError(f'{table.name}: no row has "{value}" in column "{name}". {hint}')
        accepted = [value.lower() for value in values]
        filtered = filtered.filter(labels.str.to_lowercase().is_in(accepted))
    if not conditions:
        return table
    clauses = (f"{name} is {' or '.join(values)}" for name, values in conditions.items())
    text = (
        f"Only rows where {' and '.join(clauses)} were used: {len(filtered):,} of {len(table):,}."
    )
    return filtered.with_notes(Note("row_filter", text))


def sample_clusters(table: Table, codes: np.ndarray, limit: int, rng: np.random.Generator) -> Table:
    """Keep every row of `limit` clusters drawn at random."""
    if limit < 1:
        raise InputError(f"`limit=` must be 1 or more, got {limit}.")
    sampled_codes = rng.permutation(codes.max() + 1)[:limit]
    return table.filter(pl.Series(np.isin(codes, sampled_codes)))
