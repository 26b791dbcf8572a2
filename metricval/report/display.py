"""Format tidy tables for display: rounded, with each interval next to its estimate."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import polars as pl

from metricval.report.labels import get_heading, get_metric_label, get_statistic_label, sort_metrics
from metricval.report.section import PivotView

type Row = Mapping[str, Any]

MISSING = "–"
_P_FLOOR_NOTE = "the least p-value that this many resamples and clusters can give"
# Digits inside a name, as in "bleu2" or "top-3", are not a number.
_NUMBER_PATTERN = re.compile(r"(?<![\w.-])(\d+(?:,\d{3})*(?:\.\d+)?)(?!\w)")
_COLUMN_HEADINGS = {
    "p_value": "p",
    "p_adjusted": "Holm p",
    "n": "n",
    "n_clusters": "Clusters",
    "n_missing": "Missing",
    "std_error": "SE",
    "human_sd": "Human SD",
    "other": "Against",
}


@dataclass(frozen=True)
class Cell:
    text: str
    is_bold: bool = False
    footnote: int | None = None
    """One-based index into the table's `footnotes`."""


@dataclass(frozen=True)
class FormattedTable:
    headings: list[str]
    is_numeric: list[bool]
    rows: list[list[Cell]]
    footnotes: list[str]


class _Footnotes:
    """A table's notes, numbered in order of first use. Those that differ only in numbers merge."""

    def __init__(self) -> None:
        self._variants: dict[tuple[str, ...], list[list[str]]] = {}

    def add(self, note: str | None) -> int | None:
        """Return the footnote number of `note`."""
        if not note:
            return None
        # The split alternates between text and numbers.
        parts = _NUMBER_PATTERN.split(note)
        template = tuple(parts[::2])
        self._variants.setdefault(template, []).append(parts)
        return list(self._variants).index(template) + 1

    def __iter__(self) -> Iterator[str]:
        for variants in self._variants.values():
            text = "".join(_format_range(set(values)) for values in zip(*variants, strict=True))
            yield text if text == "".join(variants[0]) else f"{text} (the CSV has each row's note)"


def _format_range(values: set[str]) -> str:
    if len(values) == 1:
        return values.pop()
    ordered = sorted(values, key=lambda value: float(value.replace(",", "")))
    return f"{ordered[0]} to {ordered[-1]}"


def format_number(value: float | None, decimal_places: int = 2) -> str:
    if value is None:
        return MISSING
    is_fixed_point = abs(value) < 1e7 and decimal_places <= 6
    return (f"{value:z,.{decimal_places}f}" if is_fixed_point else f"{value:.2g}").replace("-", "−")


def format_interval(row: Row, column: str = "estimate", decimal_places: int = 2) -> str:
    """Format an estimate as "0.41 [0.23, 0.57]"."""
    bounds = [row.get(name) for name in get_interval_columns(column)]
    estimate, low, high = (format_number(value, decimal_places) for value in (row[column], *bounds))
    return estimate if bounds[0] is None else f"{estimate} [{low}, {high}]"


def get_interval_columns(column: str) -> tuple[str, str]:
    prefix = "" if column == "estimate" else f"{column}_"
    return f"{prefix}ci_low", f"{prefix}ci_high"


def format_p_value(value: float | None, is_floor: bool | None = False) -> str:
    """Format a p-value. The resampling floor is an upper bound, so it is rounded up after "<"."""
    if value is None:
        return MISSING
    if value < 1e-4:
        return "<0.0001"
    if is_floor:
        step = 10.0 ** (math.floor(math.log10(value)) - 1)
        return f"<{math.ceil(value / step) * step:.2g}"
    return f"{value:.4f}" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def choose_decimal_places(column: pl.Series) -> int:
    """Return 0 for counts, else at least 2, and enough for two significant digits of the median."""
    magnitudes = column.drop_nulls().abs()
    if column.dtype.is_integer() or (column.name != "estimate" and (magnitudes % 1 == 0).all()):
        return 0
    median = magnitudes.filter(magnitudes > 1e-12).median()
    return max(2, 1 - math.floor(math.log10(median))) if isinstance(median, float) else 2


def format_long_table(table: pl.DataFrame, labels: Mapping[str, str]) -> FormattedTable:
    """Format every row. Empty columns are dropped, and notes become footnotes."""
    hidden_columns = set(_find_hidden_columns(table))
    columns = [name for name in table.columns if name not in hidden_columns]
    is_numeric = [table[name].dtype.is_numeric() for name in columns]
    decimal_places = {
        name: choose_decimal_places(table[name]) for name in compress(columns, is_numeric)
    }
    if {"estimate", "ci_low", "ci_high"} <= set(table.columns):
        # The bounds of a narrow interval must not round to the same value.
        width_decimals = min(choose_decimal_places(table["ci_high"] - table["ci_low"]), 4)
        decimal_places["estimate"] = max(decimal_places["estimate"], width_decimals)
    has_labels = "metric" in columns and table["metric"].is_in(list(labels)).any()
    metric_columns = {"metric", "other"} if has_labels else set()
    if {"system", "stratum", "model", "source"} & set(columns):
        metric_columns.discard("other")

    def format_value(row: Row, name: str) -> str:
        value = row[name]
        if name in ("p_value", "p_adjusted"):
            return format_p_value(value, row.get("p_is_floor"))
        if name in decimal_places:
            return str(value) if name == "row" else format_interval(row, name, decimal_places[name])
        if isinstance(value, bool):
            return "yes" if value else "no"
        if value is None:
            return MISSING
        if name in metric_columns or (name == "term" and value == row.get("metric")):
            return get_metric_label(value, labels, row.get("higher_is_better"))
        return get_statistic_label(value) if name == "statistic" else str(value)

    footnotes = _Footnotes()
    note_column = "estimate" if "estimate" in columns else columns[-1]
    rows = []
    for row in table.iter_rows(named=True):
        numbers = {note_column: footnotes.add(row.get("note"))}
        if row.get("p_is_floor"):
            numbers["p_value"] = footnotes.add(_P_FLOOR_NOTE)
        rows.append([Cell(format_value(row, name), footnote=numbers.get(name)) for name in columns])
    headings = [_COLUMN_HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in columns]
    return FormattedTable(headings, is_numeric, rows, list(footnotes))


def _find_hidden_columns(table: pl.DataFrame) -> Iterator[str]:
    """Yield the columns that are empty, redundant, or shown inside another column's cells."""
    yield from ("p_is_floor", "higher_is_better", "note")
    for column in table:
        yield from get_interval_columns(column.name)
        if column.null_count() == table.height and column.name != "estimate":
            yield column.name
    if {"model", "condition"} <= set(table.columns):
        yield "run"
    if {"other", "aggregation", "n_missing"} <= set(table.columns):
        # The caption states the aggregation, and a table of differences is already wide.
        yield from ("aggregation",) if table["n_missing"].sum() else ("aggregation", "n_missing")
    if "subset" in table.columns and (table["subset"] == "all").all():
        yield "subset"


def format_pivot_table(
    table: pl.DataFrame, pivot: PivotView, labels: Mapping[str, str]
) -> FormattedTable:
    """Format a row per metric, with the best group in bold and a dagger on a fitted metric."""
    table = table.filter(**pivot.row_filter) if pivot.row_filter else table
    keys = table[pivot.key_column].unique(maintain_order=True).to_list()
    cell_rows = {(row["metric"], row[pivot.key_column]): row for row in table.iter_rows(named=True)}
    footnotes = _Footnotes()
    rows = []
    for metric in sort_metrics(table["metric"], labels):
        cells = [Cell(get_metric_label(metric, labels))]
        for key in keys:
            row = cell_rows.get((metric, key), {"estimate": None})
            text = format_interval(row) + ("†" if row.get("fitted") else "")
            cells.append(Cell(text, bool(row.get("best_group")), footnotes.add(row.get("note"))))
        rows.append(cells)
    headings = map(get_statistic_label, keys) if pivot.key_column == "statistic" else keys
    if pivot.key_column == "target":
        headings = [labels.get(key) or get_heading(key) for key in keys]
    is_numeric = [False] + [True] * len(keys)
    return FormattedTable(["Metric", *headings], is_numeric, rows, list(footnotes))
