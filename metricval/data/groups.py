"""Integer codes for labels, independent of row order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Mask
from metricval.data.report_text import contains_report_text
from metricval.errors import InputError
from metricval.tables.table import Table


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group, as an index into `names`."""

    column: str
    codes: Codes
    names: tuple[str, ...]

    def select_rows(self, rows: Codes | Mask) -> Groups:
        """Return the groups of `rows`, renumbered from 0."""
        used_codes, codes = np.unique(self.codes[rows], return_inverse=True)
        return Groups(self.column, codes, tuple(self.names[code] for code in used_codes))


def factorize_columns(*columns: pl.Series) -> Codes:
    """Number the distinct combinations of the columns' values, in sorted order."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        ranks = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
        codes = np.unique(codes * (ranks.max(initial=0) + 1) + ranks, return_inverse=True)[1]
    return codes


def factorize_identifiers(table: Table, names: Sequence[str]) -> Codes:
    """Number the distinct combinations of the columns `names`, sorting 9 before 10."""
    keys = []
    for name in names:
        labels = table.get_identifiers(name)
        distinct = labels.unique(maintain_order=True)
        case_variants = distinct.filter(~distinct.str.to_lowercase().is_first_distinct())
        if len(case_variants):
            problem = "{} differs only in letter case from an earlier value. Use one spelling."
            table.raise_on_invalid_rows(labels == case_variants[0], name, problem)
        keys += [labels.str.pad_start(24, " ").zip_with(labels.str.contains(r"\d$"), labels)]
    return factorize_columns(*keys)


def find_first_rows(codes: Codes) -> Codes:
    """Return the index of each code's first row."""
    return np.unique(codes, return_index=True)[1]


def build_groups(table: Table, name: str, max_count: int) -> Groups:
    """Factorize a column whose values appear in the output, such as systems, raters or strata."""
    codes = factorize_identifiers(table, [name])
    names = table.get_identifiers(name).gather(find_first_rows(codes)).to_list()
    location = f'{table.name}, column "{table.resolve_column(name)}"'
    if len(names) > max_count:
        raise InputError(
            f"{location} has {len(names):,} distinct values, and the limit is {max_count}. "
            "Choose a column with fewer groups."
        )
    if contains_report_text(table, name):
        raise InputError(
            f"{location} contains text that may be a report, and its values would appear in the "
            "output. Use short names."
        )
    return Groups(table.resolve_column(name), codes, tuple(names))
