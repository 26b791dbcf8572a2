"""Group a table's rows into panels and series, and fit text into a figure."""

import math
import textwrap
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

import polars as pl
from matplotlib.ticker import MaxNLocator

from metricval.report.figures.style import FONT_SIZE

LINE_HEIGHT = FONT_SIZE * 1.25 / 72  # inches
_CHARACTER_WIDTH = FONT_SIZE * 0.62 / 72  # inches, slightly above the font's mean
_WIDE_CHARACTER_WIDTH = FONT_SIZE / 72  # inches: a CJK character is one em wide


def choose_column_count(item_count: int, max_columns: float) -> int:
    """Return the column count that spreads the items evenly over the minimum number of rows."""
    return math.ceil(item_count / math.ceil(item_count / max(1, int(max_columns))))


def create_tick_locator() -> MaxNLocator:
    return MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3)


def wrap_text(text: str, width: float) -> str:
    """Wrap `text` to `width` inches, and escape it from matplotlib's mathtext."""
    text = str(text)
    mean_width = _measure_line(text) / len(text) if text else 1
    character_count = max(int(width / _CHARACTER_WIDTH / mean_width), 5)
    lines = textwrap.wrap(text, character_count, break_on_hyphens=False)
    return "\n".join(lines).replace("$", r"\$")


def count_lines(texts: Collection[str]) -> int:
    return max((text.count("\n") + 1 for text in texts), default=1)


def measure_width(texts: Collection[str]) -> float:
    """Estimate the width of the longest line, in inches."""
    return _CHARACTER_WIDTH * max(map(_measure_line, "\n".join(texts).split("\n")))


def _measure_line(line: str) -> float:
    """Return the width of `line` in Latin characters."""
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in line)
    return len(line) + wide_count * (_WIDE_CHARACTER_WIDTH / _CHARACTER_WIDTH - 1)


def list_keys(table: pl.DataFrame, column: str | None) -> list[Any]:
    """Return the distinct values of `column` in order, or `[None]` if `column` is None."""
    return table[column].unique(maintain_order=True).to_list() if column else [None]


def select_group(table: pl.DataFrame, column: str | None, key: Any) -> pl.DataFrame:
    return table.filter(pl.col(column).eq_missing(key)) if column else table


def filter_keys(table: pl.DataFrame, row_filter: Mapping[str, Any] | None) -> pl.DataFrame:
    """Keep the rows that have, in each column of `row_filter`, its value or one of its list."""
    for column, keys in (row_filter or {}).items():
        table = table.filter(pl.col(column).is_in(keys if isinstance(keys, list) else [keys]))
    return table
