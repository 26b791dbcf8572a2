"""Detection of summary rows, which would be read as report pairs."""

import re

import polars as pl

from metricval.errors import is_report_text, quote_value
from metricval.tables import cells
from metricval.tables.table import Table

_LABEL_PATTERN = (
    r"(?i)((grand |sub-?)?totals?|sum|mean|average|overall)([\s(:][^.]{0,24})?"
    r"|(median|avg|summe|gesamt|sd|std|stdev|min|minimum|maximum|count|n ?= ?\d+)\s*:?"
)
_SEARCH_ROWS = 10
_MIN_ROWS_FOR_AGGREGATES = 5


def check_footer(table: Table) -> None:
    """Raise if one of the last rows summarizes the rows above it, in any language."""
    texts = [column.str.strip_chars().fill_null("") for column in table.frame]
    start = max(len(table) - _SEARCH_ROWS, 1)
    numbers = {
        text.name: cells.parse_numbers(text, table.decimal_comma)
        for text in texts
        if text[start:].str.contains(r"^-?[\d.,]+$").any()
    }
    for index in range(start, len(table)):
        filled = [text for text in texts if text[index]]
        if filled and len(texts) > 1 and _is_summary_row(texts, filled[0], numbers, index):
            problem = f"{quote_value(filled[0][index])} starts a summary row. Remove this row."
            raise table.make_error(index, filled[0].name, problem)


def _has_summary_label(labels: pl.Series, index: int) -> bool:
    return (
        bool(re.fullmatch(_LABEL_PATTERN, labels[index])) and (labels == labels[index]).sum() == 1
    )


def _is_summary_row(
    texts: list[pl.Series], labels: pl.Series, numbers: dict[str, pl.Series], index: int
) -> bool:
    """`labels` is the first column that is filled in row `index`."""
    matches = [
        _match_aggregate(numbers[text.name], text[index], index)
        for text in texts
        if text.name in numbers and numbers[text.name][index] is not None
    ]
    if index >= _MIN_ROWS_FOR_AGGREGATES and len(matches) > 1 and set(matches) == {"precise"}:
        return True
    label = labels[index]
    if _has_summary_label(labels, index):
        # "Average" is also a level of a rating scale.
        is_level = label.lower() == "average" and not labels[:index].str.contains(r"\d").any()
        return not is_level or any(matches)
    # A word below identifiers or numbers, in a row that lacks a cell or holds an aggregate.
    if index < 3 or re.search(r"\d", label.partition("(")[0]) or is_report_text(label):
        return False
    is_foreign = labels[:index].str.contains(r"\d").all() and (labels == label).sum() == 1
    if not is_foreign or cells.is_missing_marker(labels[index : index + 1]).any():
        return False
    return any(matches) or any(not text[index] and (text[:index] != "").all() for text in texts)


def _match_aggregate(numbers: pl.Series, cell: str, index: int) -> str | None:
    """Compare row `index` with the sum and the mean of the rows above, at the cell's precision.

    Return "precise" for a match that is unlikely by chance, "rounded" for another, or None.
    """
    above = numbers[:index].drop_nulls()
    if above.is_empty() or above.min() == above.max():
        return None
    decimal_places = len(re.sub(r"^[^.,]*[.,]?", "", cell))
    tolerance = 0.5 * 10.0**-decimal_places + 1e-9
    total = above.sum()
    if abs(numbers[index] - total) <= tolerance:
        return "precise" if (above != 0).sum() >= _MIN_ROWS_FOR_AGGREGATES else "rounded"
    if abs(numbers[index] - total / len(above)) > (tolerance if decimal_places else 1e-9):
        return None
    is_fraction_of_integers = numbers[index] % 1 != 0 and (above % 1 == 0).all()
    return "precise" if decimal_places >= 3 or is_fraction_of_integers else "rounded"
