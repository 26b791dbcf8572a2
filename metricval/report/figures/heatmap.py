"""Heat maps, with each cell's estimate and interval as text."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from metricval.report.display import MISSING, Row, format_number, get_interval_columns
from metricval.report.figures import layout
from metricval.report.figures.canvas import Canvas, FigureOptions, define_figure
from metricval.report.figures.layout import LINE_HEIGHT
from metricval.report.figures.style import GREY

_MIN_CELL_WIDTH = 0.62  # inches, enough for an interval


@dataclass(frozen=True, eq=False, kw_only=True)
class SensitivityOptions(FigureOptions):
    """The arguments of `sensitivity`.

    Parameters
    ----------
    value
        The column to draw: "detection_rate" or "relative_drop".
    error_types
        The error classes to draw. Defaults to all.
    """

    value: str = "detection_rate"
    error_types: list[str] | None = None


def _draw_heatmap(
    table: pl.DataFrame,
    canvas: Canvas[Any],
    y: str,
    x: str,
    label: str,
    *,
    value: str = "estimate",
    is_signed: bool = False,
    panels: str | None = None,
) -> None:
    """Draw `value` by the key columns `y` and `x`. Columns that do not fit wrap to a new panel."""
    y_keys = layout.list_keys(table, y)
    x_keys = layout.list_keys(table, x)
    label_width = layout.measure_width([canvas.get_label(table, y, key) for key in y_keys])
    width = canvas.get_width(is_wide=len(x_keys) * _MIN_CELL_WIDTH + min(label_width, 1.2) > 3.1)
    y_ticks = canvas.wrap_labels(table, y, y_keys, min(width * 0.35, 1.8))
    plot_width = width - layout.measure_width(y_ticks) - 0.25
    column_count = layout.choose_column_count(len(x_keys), plot_width / _MIN_CELL_WIDTH)
    x_ticks = canvas.wrap_labels(table, x, x_keys, (plot_width / column_count - 0.04) * 1.25)
    blocks = list(product(layout.list_keys(table, panels), range(0, len(x_keys), column_count)))
    titles = [
        layout.wrap_text(
            f"{canvas.get_label(table, panels, key)} {label}".strip(), plot_width * 0.9
        )
        for key, _ in blocks
    ]
    pitch = max(0.29, LINE_HEIGHT * (layout.count_lines(y_ticks) + 0.4))
    line_count = layout.count_lines(x_ticks) + layout.count_lines(titles)
    height = len(y_keys) * pitch + line_count * LINE_HEIGHT + 0.2
    maximum = np.nanmax(table[value].to_numpy(), initial=1e-9)
    norm = Normalize(-1, 1) if is_signed else Normalize(0, maximum)
    colormap = colormaps["PuOr" if is_signed else "Blues"].with_extremes(bad="#f4f4f4")
    axes = canvas.create_panels(len(blocks), 1, width, height)
    for ax, (panel_key, start), title in zip(axes, blocks, titles, strict=True):
        block_keys = x_keys[start : start + column_count]
        grid = np.full((len(y_keys), len(block_keys)), np.nan)
        rows = layout.select_group(table, panels, panel_key).filter(pl.col(x).is_in(block_keys))
        for row in rows.iter_rows(named=True):
            y_index = y_keys.index(row[y])
            x_index = block_keys.index(row[x])
            if row[value] is None:
                ax.text(x_index, y_index, MISSING, ha="center", va="center", color=GREY)
            else:
                grid[y_index, x_index] = row[value]
                _annotate_cell(ax, x_index, y_index, row, value, colormap(norm(row[value])))
        edges = np.arange(len(block_keys) + 1) - 0.5, np.arange(len(y_keys) + 1) - 0.5
        ax.pcolormesh(*edges, grid, cmap=colormap, norm=norm, edgecolors="white", linewidth=0.8)
        ax.set(xlim=(-0.5, column_count - 0.5), ylim=(len(y_keys) - 0.5, -0.5), xlabel=title)
        ax.set_xticks(range(len(block_keys)), x_ticks[start : start + column_count], size=6)
        ax.set_yticks(range(len(y_keys)), y_ticks)
        ax.xaxis.set_label_position("top")
        ax.tick_params(length=0, labeltop=True, labelbottom=False)
        ax.spines[:].set_visible(False)


def _annotate_cell(ax: Axes, x: int, y: int, row: Row, column: str, background: Any) -> None:
    red, green, blue, _ = background
    colour = "white" if 0.3 * red + 0.59 * green + 0.11 * blue < 0.5 else "black"
    add_text = partial(ax.text, color=colour, ha="center", va="center", in_layout=False)
    low, high = (row.get(name) for name in get_interval_columns(column))
    # A cell with too few rows for an interval shows its size instead.
    detail = f"n = {row['n']:,}" if row.get("n") is not None else ""
    if low is not None:
        detail = f"{format_number(low)}, {format_number(high)}"
    add_text(x, y - 0.17 * bool(detail), format_number(row[column]), size=7)
    add_text(x, y + 0.23, detail, size=5.5)


@define_figure(FigureOptions)
def categories(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `categories` table: each metric's correlation with each error category."""
    _draw_heatmap(table, canvas, "category", "metric", "Spearman correlation", is_signed=True)


@define_figure(FigureOptions)
def redundancy(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `redundancy` table: the correlations between metrics."""
    _draw_heatmap(table, canvas, "other", "metric", "Spearman correlation", is_signed=True)


@define_figure(SensitivityOptions)
def sensitivity(table: pl.DataFrame, canvas: Canvas[SensitivityOptions]) -> None:
    """Draw the `sensitivity` table, with one row per error class and one column per metric."""
    if canvas.options.error_types:
        table = table.filter(pl.col("error_type").is_in(canvas.options.error_types))
    name = pl.col("error_type").str.replace_all("_", " ")
    rows = table.with_columns(label=pl.when("harmless").then(name + " (harmless)").otherwise(name))
    label = canvas.options.value.replace("_", " ").capitalize()
    _draw_heatmap(rows, canvas, "label", "metric", label, value=canvas.options.value)


@define_figure(FigureOptions)
def confusion(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw a `confusion` table: the share of each true label (row) by answer (column)."""
    _draw_heatmap(table, canvas, "truth", "predicted", "answered", panels="model")
