"""Find the key that joins two tables, and verify the join against their other shared columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import polars as pl

from metricval.data import clustering
from metricval.data.report_text import contains_report_text
from metricval.errors import InputError, format_value_list
from metricval.notes import Note
from metricval.tables import Table, cells
from metricval.tables.keys import build_row_keys, match_rows
from metricval.tables.table import normalize_column_name

POSITION_COLUMN = "(position)"

# The names that an index gets when pandas or R writes it.
_INDEX_NAME_PATTERN = re.compile(r"column_\d+|index|level_0|unnamed:_\d+(\.\d+)?")
# A longer key is found too, but is reported as all the shared columns.
_MAX_KEY_COLUMNS = 3
# A copy of a numeric column may have been rounded to single precision.
_RELATIVE_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Join:
    """The result of matching each row of a table to one row of another."""

    matched: Table
    """The other table's row for each row. Its key columns have the first table's names."""
    key: list[str]
    notes: tuple[Note, ...]


def is_index_column(name: str) -> bool:
    return bool(_INDEX_NAME_PATTERN.fullmatch(normalize_column_name(name)))


def add_positions(table: Table, other: Table) -> tuple[Table, Table]:
    """Add `POSITION_COLUMN` to both tables, so that it survives filtering and reshaping."""
    if len(table) != len(other):
        raise InputError(
            f"{other.name} has {len(other):,} rows and {table.name} has {len(table):,}. They are "
            "paired line by line, so write one line per pair, and an empty line for a missing one."
        )
    positions = pl.int_range(1, len(table) + 1, eager=True).alias(POSITION_COLUMN)
    return table.with_columns(positions), other.with_columns(positions)


def list_shared_columns(table: Table, other: Table, excluded: Collection[str] = ()) -> list[str]:
    """Return the scalar columns of `table` that `other` has too, standard identifiers first."""
    excluded_names = set(map(normalize_column_name, excluded))
    other_columns = _list_data_columns(other)
    names = dict.fromkeys([*clustering.find_identifier_columns(table), *_list_data_columns(table)])
    return [
        name
        for name in names
        if normalize_column_name(name) not in excluded_names
        and other.find_column(name) in other_columns
    ]


def is_unique_key(table: Table, names: Sequence[str]) -> bool:
    if not names or any(table.get_labels(name).has_nulls() for name in names):
        return False
    return build_row_keys(table, names).n_unique() == len(table)


def join_tables(
    table: Table, other: Table, key: Sequence[str] = (), excluded: Collection[str] = ()
) -> Join:
    """Match each row of `table` to one row of `other`, by `key` or by the key that the data prove.

    `excluded` names the columns that the join brings together. Every other shared column must
    agree afterwards.
    """
    shared = list_shared_columns(table, other, excluded)
    is_given = bool(key)
    if is_given:
        key = [table.resolve_column(name) for name in key]
        other.require_columns(key)
    else:
        key, other = _infer_key(table, other, shared, excluded)
    matched = match_rows(table, other, key)
    basis = "row position" if POSITION_COLUMN in key else format_value_list(key)
    notes = [Note("join_key", f"{table.name} and {other.name} were joined on {basis}.")]
    for name in shared:
        differs = _find_differences(table, matched, name)
        if not differs.any():
            continue
        is_identifier = is_unique_key(other, [name]) and not contains_report_text(other, name)
        if not (is_identifier and is_given):
            index = differs.arg_true()[0]
            hint = "If the column means different things in the two files, rename it in one."
            if is_identifier:
                hint = "The two keys pair the rows differently. Name the right one with `pair=`."
            raise table.make_error(
                index,
                name,
                f"after a join on {basis}, the cell differs from that of {other.name}, row "
                f"{matched.rows[index]} ({differs.sum():,} of {len(table):,} rows differ). {hint}"
                + ("" if is_identifier else " Otherwise name the right key with `pair=`."),
            )
        text = f'"{name}" differs between the files in {differs.sum():,} rows, and was ignored.'
        notes.append(Note("join_key", text))
    return Join(matched, list(key), tuple(notes))


def _infer_key(
    table: Table, other: Table, shared: Sequence[str], excluded: Collection[str]
) -> tuple[list[str], Table]:
    """Return the key's columns, and `other` with those columns under the names in `table`."""
    complete = [
        name
        for name in shared
        if not table.get_labels(name).has_nulls() and not other.get_labels(name).has_nulls()
    ]
    identifiers = [name for name in complete if not contains_report_text(other, name)]
    key = _find_unique_columns(table, other, identifiers) or _find_unique_columns(
        table, other, complete
    )
    is_row_number = len(key) == 1 and _is_integer_range(other.get_labels(key[0]))
    for name, other_name in _iterate_renamed_keys(table, other, excluded):
        labels = other.get_labels(other_name)
        # Any two files of one length share their row numbers, so those prove nothing.
        is_weak = _is_integer_range(labels)
        if not key and not is_weak:
            key = [name]
            other = replace(other, frame=other.frame.rename({other_name: name}))
            break
        if key and (is_row_number or not is_weak):
            matched = match_rows(table, other, key)
            if (matched.get_labels(other_name) != table.get_labels(name)).any():
                raise InputError(
                    f'"{name}" in {table.name} and "{other_name}" in {other.name} have the same '
                    f"values, and pair the rows differently from {format_value_list(key)}. Give "
                    "the right key one name in both files, and pass it as `pair=`."
                )
    if key:
        return key, other
    if standard := [name for name in shared if name in clustering.find_identifier_columns(table)]:
        # The join then raises an error that locates the empty or repeated identifier.
        return list(dict.fromkeys([*standard, *identifiers])), other
    raise InputError(
        f"{table.name} and {other.name} share no column that identifies the rows of {other.name}. "
        "Give the key one name in both files and pass it as `pair=`, or set "
        "`join_by_position=True` if row i of one file belongs to row i of the other."
    )


def _find_unique_columns(table: Table, other: Table, names: Sequence[str]) -> list[str]:
    """Return the fewest of `names` that are unique in `other`, or [] if even all are not.

    Shared columns must agree after the join, so the choice changes messages and never the pairs.
    """
    if not is_unique_key(other, names):
        return []
    for size in range(1, _MAX_KEY_COLUMNS + 1):
        keys = [list(key) for key in combinations(names[:12], size) if is_unique_key(other, key)]
        if keys:
            return max(keys, key=lambda key: _count_matches(table, other, key))
    return list(names)


def _count_matches(table: Table, other: Table, key: Sequence[str]) -> int:
    return int(build_row_keys(table, key).is_in(build_row_keys(other, key).implode()).sum())


def _iterate_renamed_keys(
    table: Table, other: Table, excluded: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Yield each pair of differently named columns whose values match one to one."""
    excluded_names = set(map(normalize_column_name, excluded))

    def list_unshared_columns(source: Table, counterpart: Table) -> list[str]:
        return [
            name
            for name in _list_data_columns(source)
            if not counterpart.find_column(name)
            and normalize_column_name(name) not in excluded_names
            and source.get_labels(name).n_unique() == len(other) > 1
            and not source.get_labels(name).has_nulls()
        ]

    other_names = list_unshared_columns(other, table)
    for name in list_unshared_columns(table, other):
        for other_name in other_names:
            if table.get_labels(name).is_in(other.get_labels(other_name).implode()).all():
                yield name, other_name


def _list_data_columns(table: Table) -> list[str]:
    """Return the scalar columns, except an integer index, which each file numbers for itself."""
    return [
        name
        for name in clustering.list_scalar_columns(table)
        if not (is_index_column(name) and table.get_labels(name).str.contains(r"^\d+$").all())
    ]


def _is_integer_range(labels: pl.Series) -> bool:
    numbers = labels.cast(pl.Int64, strict=False).sort()
    return not numbers.has_nulls() and numbers[0] in (0, 1, 2) and (numbers.diff() == 1).all()


def _find_differences(table: Table, matched: Table, name: str) -> pl.Series:
    """Mask the rows in which both tables have a value of the column `name`, and these differ."""
    left = table.get_labels(name)
    right = matched.get_labels(name)
    if contains_report_text(table, name):
        # A scoring script often changes case, spacing and punctuation.
        left, right = (text.str.to_lowercase().str.replace_all(r"\W", "") for text in (left, right))
        return (left != right).fill_null(False)
    is_missing = cells.is_missing_marker(left) | cells.is_missing_marker(right)
    differs = (left.str.to_lowercase() != right.str.to_lowercase()) & ~is_missing
    left_numbers = table.get_numbers(name, strict=False)
    right_numbers = matched.get_numbers(name, strict=False)
    # Consecutive integer identifiers can be closer than any relative tolerance.
    is_fractional = (left_numbers % 1 != 0) | (right_numbers % 1 != 0)
    tolerance = _RELATIVE_TOLERANCE * left_numbers.abs() * is_fractional
    is_close = (left_numbers - right_numbers).abs() <= tolerance
    return (differs & ~is_close.fill_null(False)).fill_null(False)
