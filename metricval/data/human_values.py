"""Parsing of error counts, ordinal levels and covariates."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from metricval import limits
from metricval.data.arrays import Floats
from metricval.data.groups import build_groups
from metricval.errors import InputError, format_value_list
from metricval.tables import Table, cells


def read_error_counts(table: Table, name: str, blank: str | None) -> Floats:
    """Read a count column. If it has empty cells and no zeros, `blank` must say what they mean."""
    if blank not in (None, "zero", "unrated"):
        raise InputError(f'`blank=` must be "zero" or "unrated", got "{blank}".')
    counts = table.get_counts(name)
    if blank == "zero":
        # R and pandas write an empty cell as NA or NaN. If empty cells exist too, the
        # markers were entered by the user.
        text = table.get_text(name).str.strip_chars().str.to_lowercase()
        is_empty = text == "" if (text == "").any() else text.is_in(["na", "nan", "<na>"])
        return counts.set(is_empty, 0).to_numpy()
    if blank is None and not (counts == 0).any():
        table.raise_on_invalid_rows(
            counts.is_null(),
            name,
            'the cell is empty, and the column has no zeros. Set `blank="zero"` if an empty cell '
            'means no errors, or `blank="unrated"` if it means not rated.',
        )
    return counts.to_numpy()


def parse_levels(levels: Sequence[str]) -> dict[str, float]:
    """Map each level to its numeric value if all are numeric, and otherwise to its index."""
    if len({level.lower() for level in levels}) < len(levels) or len(levels) < 2:
        raise InputError("`levels=` needs two or more distinct levels, from lowest to highest.")
    numbers = cells.parse_numbers(pl.Series(levels), decimal_comma=False)
    if numbers.has_nulls():
        return {level: float(index) for index, level in enumerate(levels)}
    if not (numbers.diff().drop_nulls() > 0).all():
        raise InputError("`levels=` must be in increasing order.")
    return dict(zip(levels, numbers, strict=True))


def read_levels(table: Table, name: str, levels: dict[str, float]) -> Floats:
    """Map each cell of the column `name` to its value in `levels`."""
    labels = table.get_labels(name).str.to_lowercase()
    value_by_level = {level.lower(): value for level, value in levels.items()}
    is_code = labels.is_in(table.missing_codes)
    values = labels.replace_strict(value_by_level, default=None, return_dtype=pl.Float64)
    table.raise_on_invalid_rows(
        values.is_null() & ~cells.is_missing_marker(labels.fill_null("")) & ~is_code,
        name,
        f"{{}} is not one of the levels {format_value_list(levels, 20)}. Correct the cell, or add "
        "it to `levels=`.",
    )
    return values.to_numpy()


def build_covariate_terms(table: Table, name: str) -> dict[str, Floats]:
    """Return a numeric column unchanged, or a text column as indicators of all but one level."""
    column = table.resolve_column(name)
    is_present = ~cells.is_missing_marker(table.get_text(name).str.strip_chars())
    if table.get_numbers(name, strict=False).is_not_null().sum() > is_present.sum() / 2:
        return {column: table.get_numbers(name).to_numpy()}
    is_present = table.get_labels(name).is_not_null()
    if not is_present.any():
        raise InputError(f'{table.name}: the covariate "{column}" is empty.')
    groups = build_groups(table.filter(is_present), name, limits.MAX_STRATA)
    codes = np.full(len(table), np.nan)
    codes[is_present.to_numpy()] = groups.codes
    return {
        f"{column}={label}": np.where(np.isnan(codes), np.nan, codes == code)
        for code, label in enumerate(groups.names)
        if code or len(groups.names) == 1
    }
