"""Parsing of cell text as labels, reports and missing values."""

import ast
import json
import re
import warnings

import polars as pl

from metricval.errors import is_report_text

# How R, pandas, Excel and Stata write a missing number.
_MISSING_MARKERS = ["", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "."]
MISSING_REPORT_MARKERS = ["NA", "NaN", "nan", "<NA>"]
"""How R and pandas write a missing report. `None` and `N/A` are text that radiologists write."""
UNDEFINED_RESULTS = ["#N/A", "#DIV/0!", "#NUM!"]
"""Spreadsheet errors of a valid formula that has no value."""
_BROKEN_FORMULAS = ["#REF!", "#NAME?", "#VALUE!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"]
ERROR_VALUES = [*UNDEFINED_RESULTS, *_BROKEN_FORMULAS]
_ROUNDED_IDENTIFIER_PATTERN = r"^\d([.,]\d+)?[eE]\+0?(1[1-9]|[2-9]\d)$"
_MIN_ZERO_PADDED_COUNT = 5
_CONTAINER_PATTERN = r"(?s)^\s*(\[.*\]|\{.*\})\s*$"


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        series = series.fill_nan(None)
    return series.cast(pl.String)


def as_labels(text: pl.Series) -> pl.Series:
    """Strip each label, and the `.0` that pandas appends to integers in a column with nulls."""
    labels = text.str.strip_chars()
    labels = labels.set(labels.is_in(ERROR_VALUES), "")
    if labels.str.contains(r"^(-?\d+(\.0)?)?$").all():
        labels = labels.str.strip_suffix(".0")
    return labels.replace("", None)


def is_missing_marker(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(_MISSING_MARKERS)


def is_rounded_identifier(labels: pl.Series) -> pl.Series:
    """Mask cells such as `2.02300E+12`, as Excel writes an integer of 12 or more digits."""
    # In a workbook the lost digits are zeros: all after the 6th, or all after the 15th.
    if len(labels) >= _MIN_ZERO_PADDED_COUNT:
        is_padded = labels.str.contains(r"^[1-9](\d{5}0{6,}|\d{14}0+)$")
        if is_padded.all():
            return is_padded
    return labels.str.contains(_ROUNDED_IDENTIFIER_PATTERN)


def parse_numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Parse stripped `text` as floats, with null for each non-numeric cell."""
    if decimal_comma:
        text = text.str.replace(",", ".", literal=True)
    return text.str.replace("−", "-", literal=True).cast(pl.Float64, strict=False).fill_nan(None)


def has_report_text(text: pl.Series) -> bool:
    """Return True if the longest cell is report text."""
    index = text.str.len_bytes().arg_max()
    return index is not None and is_report_text(text[index].strip("[]\"'"))


def unwrap_single_texts(text: pl.Series) -> pl.Series:
    """Replace each JSON or Python list of one string with that string."""
    texts = {
        index: container[0]
        for index, container in parse_containers(text).items()
        if isinstance(container, list) and len(container) == 1 and isinstance(container[0], str)
    }
    replacements = [text.encode(errors="replace").decode() for text in texts.values()]
    return text.clone().scatter(list(texts), replacements) if texts else text


def parse_containers(text: pl.Series) -> dict[int, object]:
    """Return the list or dictionary in each cell that is a JSON or Python literal, by index."""
    indices = text.str.contains(_CONTAINER_PATTERN).arg_true()
    values = dict(zip(indices, map(_parse_literal, text.gather(indices)), strict=True))
    return {index: value for index, value in values.items() if isinstance(value, list | dict)}


def _parse_literal(cell: str) -> object:
    try:
        return json.loads(cell, strict=False)
    except ValueError, RecursionError:
        pass
    # Unquoted words, as in the placeholder "[...]", are text.
    if not re.match(r"\s*[\[{]+\s*['\"]", cell):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell.strip())
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return None
