"""Forest plots: one row per estimate, with its interval."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from metricval.report.display import get_interval_columns
from metricval.report.figures import layout, style
from metricval.report.figures.canvas import Canvas, FigureOptions, define_figure, is_placeholder
from metricval.report.figures.layout import LINE_HEIGHT
from metricval.report.labels import get_statistic_label, sort_metrics

_MIN_PANEL_WIDTH = 1.15  # inches
_SPEARMAN_LABEL = "Spearman correlation"


@dataclass(frozen=True, eq=False, kw_only=True)
class ForestLayout:
    """The mapping from a table's columns to a forest plot.

    Parameters
    ----------
    label
        Label of the x axis.
    rows
        Key column that gets one row per value.
    panels
        Key column that gets one panel per value.
    series
        Key column that gets one marker per value.
    null
        Position of the line of no effect, or None for no line.
    only
        The value, or list of values, to keep in each key column.
    """

    label: str = "Estimate"
    rows: str = "metric"
    panels: str | None = None
    series: str | None = None
    null: float | None = 0.0
    only: Mapping[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class ForestOptions(ForestLayout, FigureOptions):
    """The arguments of `forest`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CorrelationOptions(FigureOptions):
    """The arguments of `correlation`.

    Parameters
    ----------
    statistic
        "spearman", "kendall" or "pearson". Defaults to the first in the table.
    """

    statistic: str | None = None


def _draw_forest(table: pl.DataFrame, canvas: Canvas[Any], spec: ForestLayout) -> None:
    table = layout.filter_keys(table, spec.only)
    row_keys = layout.list_keys(table, spec.rows)
    panel_keys = layout.list_keys(table, spec.panels)
    series_keys = layout.list_keys(table, spec.series)
    if spec.rows == "metric":
        row_keys = sort_metrics(row_keys, canvas.labels)
    has_titles = len(panel_keys) > 1
    width = canvas.get_width(is_wide=has_titles)
    ticks = canvas.wrap_labels(table, spec.rows, row_keys, min(width * 0.4, 2.2))
    plot_width = width - layout.measure_width(ticks) - 0.3
    column_count = layout.choose_column_count(len(panel_keys), plot_width / _MIN_PANEL_WIDTH)
    panel_width = plot_width / column_count - 0.1
    titles = canvas.wrap_labels(table, spec.panels, panel_keys, panel_width * 0.92)
    xlabel = layout.wrap_text(spec.label, panel_width)
    pitch = max(LINE_HEIGHT * (layout.count_lines(ticks) + 0.5), 0.09 * len(series_keys) + 0.08)
    line_count = layout.count_lines([xlabel]) + has_titles * layout.count_lines(titles)
    height = max(len(row_keys), 2) * pitch + (line_count * LINE_HEIGHT + 0.35)
    axes = canvas.create_panels(len(titles), column_count, width, height, sharex=True, sharey=True)
    for panel_index, ax in enumerate(axes):
        if spec.null is not None:
            ax.axvline(spec.null, color=style.REFERENCE_LINE_COLOUR, linewidth=0.7, zorder=0)
        panel_rows = layout.select_group(table, spec.panels, panel_keys[panel_index])
        for index, series_key in enumerate(series_keys):
            rows = layout.select_group(panel_rows, spec.series, series_key)
            offset = 0.7 * ((index + 0.5) / len(series_keys) - 0.5)
            positions = np.array([row_keys.index(key) for key in rows[spec.rows]]) + offset
            if rows.height:
                _draw_series(ax, rows, positions, _get_colours(canvas, rows, index), index)
        if has_titles:
            ax.set_title(titles[panel_index])
        if panel_index + column_count >= len(axes):
            ax.set_xlabel(xlabel)
        ax.xaxis.set_major_locator(layout.create_tick_locator())
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        transform = ax.get_yaxis_transform()
        ax.hlines(range(len(ticks)), 0, 1, "#ededed", linewidth=0.6, zorder=0, transform=transform)
    axes[0].set_yticks(range(len(ticks)), ticks)
    axes[0].set_ylim(len(ticks) - 0.5, -0.5)
    if len(series_keys) > 1:
        handles = [_create_handle(table, canvas, spec, index) for index in range(len(series_keys))]
        labels = [canvas.get_label(table, spec.series, key) for key in series_keys]
        canvas.add_legend(axes, handles, labels, width)


def _get_colours(canvas: Canvas[Any], rows: pl.DataFrame, series_index: int) -> list[str]:
    if "metric" not in rows.columns:
        return [style.get_colour(series_index)] * rows.height
    return [style.GREY if is_placeholder(name) else canvas.colours[name] for name in rows["metric"]]


def _create_handle(
    table: pl.DataFrame, canvas: Canvas[Any], spec: ForestLayout, index: int
) -> Line2D:
    """Return the legend entry of series `index`: grey, unless the series has a single colour."""
    rows = layout.select_group(table, spec.series, layout.list_keys(table, spec.series)[index])
    is_multicoloured = "metric" in table.columns and spec.series != "metric"
    colour = style.GREY if is_multicoloured else _get_colours(canvas, rows, index)[0]
    face_colour = "white" if index % 2 else colour
    return Line2D([], [], color=colour, marker=style.get_marker(index), markerfacecolor=face_colour)


def _draw_series(
    ax: Axes, rows: pl.DataFrame, positions: np.ndarray, colours: list[str], index: int
) -> None:
    estimates, lows, highs = (rows[name].to_numpy() for name in ("estimate", "ci_low", "ci_high"))
    ax.hlines(positions, lows, highs, colors=colours, linewidth=1.2)
    ax.scatter(
        estimates,
        positions,
        18,
        marker=style.get_marker(index),
        facecolors="white" if index % 2 else colours,
        edgecolors=colours,
        linewidths=0.9,
        zorder=3,
    )
    for position, estimate, low in zip(positions, estimates, lows, strict=True):
        if np.isnan(low) and (index == 0 or not np.isnan(estimate)):
            # The text goes on the side opposite the point, so that it cannot cover it.
            is_left = not np.isnan(estimate) and estimate > np.nanmean(
                [np.nanmin([0, *lows, *estimates]), np.nanmax([0, *highs, *estimates])]
            )
            x, alignment = (0.02, "left") if is_left else (0.98, "right")
            message = "undefined" if np.isnan(estimate) else "no interval"
            text = ax.text(x, position, message, transform=ax.get_yaxis_transform())
            text.set(ha=alignment, va="center", color=style.GREY, size=5.5)


def _unpivot_estimates(table: pl.DataFrame, labels: Mapping[str, str]) -> pl.DataFrame:
    """Stack the estimate columns that `labels` names, with each one's label in `kind`."""
    return pl.concat(
        table.select(
            *(name for name in ("metric", "target") if name in table.columns),
            kind=pl.lit(label),
            estimate=column,
            ci_low=get_interval_columns(column)[0],
            ci_high=get_interval_columns(column)[1],
        )
        for column, label in labels.items()
    )


@define_figure(ForestOptions)
def forest(table: pl.DataFrame, canvas: Canvas[ForestOptions]) -> None:
    """Draw any tidy table as a forest plot."""
    _draw_forest(table, canvas, canvas.options)


@define_figure(CorrelationOptions)
def correlation(table: pl.DataFrame, canvas: Canvas[CorrelationOptions]) -> None:
    """Draw the `correlation` table, with one row per metric and one panel per target."""
    statistic = canvas.options.statistic or table["statistic"][0]
    spec = ForestLayout(label=f"{get_statistic_label(statistic)} correlation", panels="target")
    _draw_forest(table.filter(statistic=statistic), canvas, spec)


@define_figure(FigureOptions)
def separation(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `separation` table: the score decrease per error, by clinical significance."""
    labels = {"fall_significant": "Significant", "fall_insignificant": "Insignificant"}
    rows = _unpivot_estimates(table, labels | {"estimate": "Adjusted difference"})
    _draw_forest(rows, canvas, ForestLayout(label="Decrease per error (SDs)", panels="kind"))


@define_figure(FigureOptions)
def length_control(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `length_control` table: unadjusted and length-adjusted correlations."""
    is_adjusted = pl.col("statistic") == "partial_spearman"
    labels = {"spearman": "as it is", "estimate": "given length"}
    metric_rows = _unpivot_estimates(table.filter(is_adjusted), labels)
    length_rows = _unpivot_estimates(table.filter(~is_adjusted), {"estimate": labels["spearman"]})
    spec = ForestLayout(label=_SPEARMAN_LABEL, panels="target", series="kind")
    _draw_forest(pl.concat([metric_rows, length_rows]), canvas, spec)


@define_figure(FigureOptions)
def leave_one_out(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `leave_one_out` table: each interval, and the leave-one-cluster-out range."""
    table = table.with_columns(range="estimate", range_ci_low="lowest", range_ci_high="highest")
    labels = {"estimate": "confidence interval", "range": "range without one cluster"}
    spec = ForestLayout(label=_SPEARMAN_LABEL, panels="target", series="kind")
    _draw_forest(_unpivot_estimates(table, labels), canvas, spec)


@define_figure(FigureOptions)
def reliability(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `reliability` table: each rater and each metric against the other raters' mean."""
    rows = table.filter(pl.col("statistic").is_in(["rater_vs_rest", "metric_vs_rest"]))
    rows = rows.with_columns(pl.col("metric").fill_null("(the rater)"))
    _draw_forest(rows, canvas, ForestLayout(label="Spearman with the other raters", panels="rater"))


@define_figure(FigureOptions)
def summary(table: pl.DataFrame, canvas: Canvas) -> None:
    """Draw the `summary` table, with one panel per benchmark and a marker for fitted metrics."""
    labels = {True: "fitted on this benchmark", False: "not fitted on it"}
    rows = table.with_columns(kind=pl.col("fitted").replace_strict(labels))
    label = f"{get_statistic_label(table['statistic'][0])} correlation"
    spec = ForestLayout(label=label, panels="benchmark", series="kind")
    _draw_forest(rows.sort("fitted", maintain_order=True), canvas, spec)
