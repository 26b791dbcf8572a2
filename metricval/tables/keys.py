"""Match the rows of two tables by key columns."""

from collections.abc import Sequence

import polars as pl

from metricval.errors import format_value_list
from metricval.tables.table import Table


def build_row_keys(table: Table, on: Sequence[str]) -> pl.Series:
    """Concatenate each row's values of the columns `on`."""
    parts = pl.DataFrame([table.get_identifiers(name) for name in on])
    return parts.select(pl.concat_str(pl.all(), separator="|")).to_series()


def check_unique_keys(table: Table, on: Sequence[str]) -> None:
    keys = build_row_keys(table, on)
    is_duplicate = ~keys.is_first_distinct()
    if is_duplicate.any():
        duplicates = format_value_list(keys.filter(is_duplicate).unique(maintain_order=True))
        problem = f"these identifiers repeat: {duplicates}. Keep one row for each."
        raise table.make_error(is_duplicate.arg_true()[0], on[0], problem)


def check_keys_matched(table: Table, other: Table, on: Sequence[str]) -> None:
    """Raise if a key of `table` is not in `other`."""
    keys = build_row_keys(table, on)
    is_unmatched = ~keys.is_in(build_row_keys(other, on).implode())
    if is_unmatched.any():
        unmatched = keys.filter(is_unmatched).unique(maintain_order=True)
        raise table.make_error(
            is_unmatched.arg_true()[0],
            on[0],
            f"{other.name} has no row for {len(unmatched):,} identifier(s): "
            f"{format_value_list(unmatched)}. Check their spelling and leading zeros, and that "
            "both files describe the same pairs.",
        )


def match_rows(table: Table, other: Table, on: Sequence[str]) -> Table:
    """Return the unique matching row of `other` for each row of `table`."""
    check_unique_keys(other, on)
    check_keys_matched(table, other, on)
    other_keys = build_row_keys(other, on)
    indices = pl.int_range(len(other_keys), eager=True)
    return other.select_rows(build_row_keys(table, on).replace_strict(other_keys, indices))
