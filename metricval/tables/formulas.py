"""Reversible escaping of CSV cells that a spreadsheet would evaluate as formulas."""

from collections.abc import Callable, Collection

import polars as pl

# Leading apostrophes match too, so that unescaping restores every text.
_FORMULA_PATTERN = r"(?s)^'*\s*[=+\-@]."
_NUMBER_PATTERN = r"^[+-]\d*\.?\d+([eE][+-]?\d+)?$"
_COLLECTED_COLUMNS = {"rater", "item", "comment", "sampling"}


def is_collected_table(columns: Collection[str]) -> bool:
    """Return True for the table of `collect`, the one data file whose CSV is escaped."""
    return _COLLECTED_COLUMNS.issubset(columns)


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Prefix an apostrophe to each cell and column name that starts like a formula."""
    return _map_text(frame, lambda text: ("'" + text).zip_with(_is_formula(text), text))


def unescape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Invert `escape_formulas`."""

    def unescape(text: pl.Series) -> pl.Series:
        stripped = text.str.strip_prefix("'")
        return stripped.zip_with(_is_formula(stripped), text)

    return _map_text(frame, unescape)


def _is_formula(text: pl.Series) -> pl.Series:
    matches = text.str.contains(_FORMULA_PATTERN) & ~text.str.contains(_NUMBER_PATTERN)
    return matches.fill_null(False)


def _map_text(frame: pl.DataFrame, transform: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    names = transform(pl.Series(frame.columns, dtype=pl.String))
    columns = (transform(column) if column.dtype == pl.String else column for column in frame)
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
