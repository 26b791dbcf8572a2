"""Small multiples: curves with confidence bands, box plots and scatter plots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from metricval.report.figures import layout, style
from metricval.report.figures.canvas import Canvas, FigureOptions, define_figure
from metricval.report.figures.style import GREY

_LINE_STYLES = ("-", "--", ":", "-.")
_MAX_MARKED_POINTS = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveLayout:
    """The mapping from a table's columns to curves.

    Parameters
    ----------
    x
        Column on the x axis.
    xlabel
        Label of the x axis. Defaults to `x`.
    ylabel
        Label of the y axis.
    panels
        Key column that gets one panel per value, or None for a single panel.
    series
        Key column that gets one curve per value.
    diagonal
        Whether to draw the identity line.
    same_scale
        Whether the panels share their y axis.
    only
        The value, or list of values, to keep in each key column.
    """

    x: str
    xlabel: str | None = None
    ylabel: str = "Estimate"
    panels: str | None = "metric"
    series: str | None = None
    diagonal: bool = False
    same_scale: bool = False
    only: Mapping[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class CurveOptions(CurveLayout, FigureOptions):
    """The arguments of `curves`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PlanOptions(FigureOptions):
    """The arguments of `plan`.

    Parameters
    ----------
    needed
        The sample size to mark for each goal: "width" or "power".
    """

    needed: Mapping[str, int] | None = None


def _iterate_panels(
    table: pl.DataFrame,
    canvas: Canvas[Any],
    column: str | None,
    xlabel: str,
    ylabel: str,
    **sharing: Any,
) -> Iterator[tuple[Axes, pl.DataFrame, float]]:
    """Yield the labelled axes, the rows and the width in inches of each value of `column`."""
    keys = layout.list_keys(table, column)
    width = canvas.get_width(is_wide=len(keys) > 1)
    column_count = layout.choose_column_count(len(keys), width / (1.1 if canvas.ax else 1.65))
    panel_width = width / column_count - 0.55
    panel_height = min(max(panel_width * 0.75, 1.15), 1.8)
    titles = canvas.wrap_labels(table, column, keys, panel_width * 0.92)
    xlabel = layout.wrap_text(xlabel, panel_width)
    ylabel = layout.wrap_text(ylabel, panel_height + 0.2)
    line_count = layout.count_lines(titles) + layout.count_lines([xlabel])
    height = panel_height + line_count * layout.LINE_HEIGHT + 0.2
    axes = canvas.create_panels(len(keys), column_count, width, height, **sharing)
    for index, ax in enumerate(axes):
        ax.set_title(titles[index])
        if index + column_count >= len(keys):
            ax.set_xlabel(xlabel)
        if index % column_count == 0:
            ax.set_ylabel(ylabel)
        ax.xaxis.set_major_locator(layout.create_tick_locator())
        ax.yaxis.set_major_locator(layout.create_tick_locator())
        yield ax, layout.select_group(table, column, keys[index]), panel_width


def _draw_curves(table: pl.DataFrame, canvas: Canvas[Any], spec: CurveLayout) -> None:
    table = layout.filter_keys(table, spec.only)
    series_keys = layout.list_keys(table, spec.series)
    xlabel = spec.x if spec.xlabel is None else spec.xlabel
    axes = []
    handles = {}
    for ax, panel_rows, _ in _iterate_panels(
        table, canvas, spec.panels, xlabel, spec.ylabel, sharey=spec.same_scale
    ):
        axes.append(ax)
        for index, key in enumerate(series_keys):
            rows = layout.select_group(panel_rows, spec.series, key).sort(spec.x)
            if rows.height:
                is_metric = "metric" in rows.columns and spec.series in (None, "metric")
                colour = canvas.colours[rows["metric"][0]] if is_metric else style.get_colour(index)
                handles[key] = _draw_curve(ax, rows, spec.x, colour, index)
        if panel_rows[spec.x].dtype.is_integer():
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        if spec.diagonal:
            limits = [0, np.nanmax(panel_rows.select(spec.x, "estimate").to_numpy(), initial=0)]
            ax.plot(limits, limits, color=style.REFERENCE_LINE_COLOUR, linewidth=0.7, zorder=0)
    if len(series_keys) > 1:
        labels = [canvas.get_label(table, spec.series, key) for key in series_keys]
        width = canvas.get_width(is_wide=len(axes) > 1)
        canvas.add_legend(axes, [handles[key] for key in series_keys], labels, width)


def _draw_curve(ax: Axes, rows: pl.DataFrame, x_column: str, colour: str, index: int) -> Line2D:
    x, y, low, high = (
        rows[name].to_numpy() for name in (x_column, "estimate", "ci_low", "ci_high")
    )
    has_markers = rows.height <= _MAX_MARKED_POINTS
    marker = style.get_marker(index) if has_markers else ""
    line_style = _LINE_STYLES[index % len(_LINE_STYLES)]
    (line,) = ax.plot(x, y, color=colour, marker=marker, markersize=3, linestyle=line_style)
    ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    if has_markers:
        ax.vlines(x, low, high, color=colour, linewidth=0.7)
    return line


@define_figure(CurveOptions)
def curves(table: pl.DataFrame, canvas: Canvas[CurveOptions]) -> None:
    """Draw any tidy table as curves with confidence bands."""
    _draw_curves(table, canvas, canvas.options)


@define_figure(FigureOptions)
def roc(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `roc` table, with one panel per metric, or all metrics in `ax` if it is given."""
    spec = CurveLayout(
        x="false_positive_rate",
        xlabel="Faulty passed",
        ylabel="Error-free passed",
        panels=None if canvas.ax else "metric",
        series="metric" if canvas.ax else None,
        diagonal=True,
        same_scale=True,
    )
    _draw_curves(table, canvas, spec)


@define_figure(FigureOptions)
def dose_response(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `dose_response` or `dose_by_kind` table: each metric's mean score by dose."""
    series = "kind" if "kind" in table.columns else None
    spec = CurveLayout(x="dose", xlabel="Changes injected", ylabel="Mean score", series=series)
    _draw_curves(table, canvas, spec)


@define_figure(FigureOptions)
def level_probabilities(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `level_probabilities` table: each level's fitted probability by score."""
    spec = CurveLayout(
        x="score", xlabel="Score", ylabel="Probability", series="level", same_scale=True
    )
    _draw_curves(table, canvas, spec)


@define_figure(FigureOptions)
def count_calibration(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `count_calibration` table: predicted against human counts."""
    spec = CurveLayout(
        x="human", xlabel="Human count", ylabel="Mean predicted count", diagonal=True
    )
    _draw_curves(table, canvas, spec)


@define_figure(FigureOptions)
def scores(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `scores_by_level` table: each metric's quartiles, range and mean by human level."""
    xlabel = canvas.get_label(table, "target", table["target"][0])
    for ax, rows, panel_width in _iterate_panels(table, canvas, "metric", xlabel, "Score"):
        colour = canvas.colours[rows["metric"][0]]
        x = np.arange(rows.height)
        values = {column.name: column.to_numpy() for column in rows}
        ax.vlines(x, values["minimum"], values["maximum"], colour, linewidth=0.6)
        boxes = ax.vlines(x, values["quartile_low"], values["quartile_high"], colour, alpha=0.4)
        boxes.set_linewidth(min(panel_width * 72 / rows.height * 0.55, 16))
        ax.hlines(values["median"], x - 0.25, x + 0.25, colour, linewidth=1.0)
        ax.vlines(x, values["ci_low"], values["ci_high"], "black", linewidth=1.0, zorder=3)
        ax.plot(x, values["estimate"], "o", color="black", markersize=2.2, zorder=4)
        ticks = [layout.wrap_text(level, 1.0) for level in rows["level"]]
        would_overlap = max(map(len, ticks)) * 0.07 > panel_width / rows.height
        rotation: dict[str, Any] = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(x, ticks, **(rotation if would_overlap else {}))
        ax.set_xlim(-0.6, rows.height - 0.4)


@define_figure(FigureOptions)
def systems(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `system_means` table: each system's mean score against its mean human value."""
    styles: dict[str, dict[str, Any]] = {
        system: {"color": style.get_colour(index), "marker": style.get_marker(index)}
        for index, system in enumerate(layout.list_keys(table, "system"))
    }
    xlabel = f"{canvas.get_label(table, 'target', table['target'][0])} (mean)"
    axes = []
    for ax, rows, _ in _iterate_panels(table, canvas, "metric", xlabel, "Mean score"):
        axes.append(ax)
        values = {column.name: column.to_numpy() for column in rows}
        x = values["human"]
        y = values["estimate"]
        ax.hlines(y, values["human_ci_low"], values["human_ci_high"], GREY, linewidth=0.5)
        ax.vlines(x, values["ci_low"], values["ci_high"], GREY, linewidth=0.5)
        for system, human, score in zip(rows["system"], x, y, strict=True):
            ax.add_line(Line2D([human], [score], linestyle="", **styles[system]))
        ax.autoscale_view()
    handles = [Line2D([], [], linestyle="", **styles[system]) for system in styles]
    canvas.add_legend(axes, handles, list(styles), canvas.get_width(is_wide=len(axes) > 1))


@define_figure(PlanOptions)
def plan(table: pl.DataFrame, canvas: Canvas[PlanOptions]) -> None:
    """Draw the `plan_curve` table: the interval width and any power against the sample size."""
    titles = {"width": "Width of the interval", "power": "Power"}
    goals = table.unpivot(list(titles), index="n", variable_name="goal").drop_nulls()
    goals = goals.with_columns(title=pl.col("goal").replace(titles))
    for ax, rows, _ in _iterate_panels(goals, canvas, "title", "Rated reports", ""):
        ax.plot(rows["n"].to_numpy(), rows["value"].to_numpy(), color=style.get_colour(0))
        ax.set_ylim(bottom=0)
        if size := (canvas.options.needed or {}).get(rows["goal"][0]):
            ax.axvline(size, color=GREY, linestyle=":", linewidth=0.8)
            transform = ax.get_xaxis_transform()
            ax.annotate(
                f"n = {size:,}", (size, 0.04), (3, 0), transform, "offset points", color=GREY
            )
