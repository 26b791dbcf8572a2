"""The arguments that all figures share, and the figure or axes that they draw in."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import update_wrapper
from typing import Any

import polars as pl
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from metricval.errors import InputError
from metricval.option_binding import accept_options, build_docstring
from metricval.report.figures import layout, style
from metricval.report.labels import (
    build_metric_labels,
    get_heading,
    get_metric_label,
    get_statistic_label,
)

_RETURNS_SECTION = """Returns
-------
matplotlib.figure.Figure
    The new figure, or the one that contains `ax`."""


@dataclass(frozen=True, eq=False)
class FigureOptions:
    """The arguments of every figure function.

    Parameters
    ----------
    table
        The tidy table to draw.
    ax
        Axes to draw in. A figure with several panels subdivides them, so they must come from
        `subplots`. By default a new figure is created.
    width
        Width of a new figure: "single" (3.35 in), "double" (7 in) or a number of inches. The
        default depends on the content.
    labels
        Display label by metric or target name. If it names every metric, it also sets their order.
    colours
        matplotlib colour by metric name.
    synthetic
        Whether to mark the figure as showing synthetic data.
    """

    table: pl.DataFrame
    ax: Axes | None = None
    _: KW_ONLY
    width: str | float | None = None
    labels: Mapping[str, str] | None = None
    colours: Mapping[str, str] | None = None
    synthetic: bool = False


def define_figure[**P, O: FigureOptions](
    options_class: Callable[P, O],
) -> Callable[[Callable[[pl.DataFrame, Canvas[O]], None]], Callable[P, Figure]]:
    """Turn a function of a table and a canvas into a function of the `options_class` fields."""

    def wrap_function(draw: Callable[[pl.DataFrame, Canvas[O]], None]) -> Callable[P, Figure]:
        def draw_figure(options: O) -> Figure:
            if options.table.is_empty():
                raise InputError("`table` has no rows to draw.")
            canvas = Canvas(options)
            with rc_context(style.STYLE):
                draw(options.table, canvas)
            return canvas.figure.figure

        function = accept_options(options_class)(draw_figure)
        update_wrapper(function, draw, assigned=("__module__", "__name__", "__qualname__"))
        # Several figures share an options class, so the summary is the function's own.
        parameters = build_docstring(options_class).partition("\n\n")[2]
        function.__doc__ = f"{draw.__doc__}\n\n{parameters}\n{_RETURNS_SECTION}"
        return function

    return wrap_function


class Canvas[O: FigureOptions = FigureOptions]:
    """The labels, colours and axes of one figure."""

    figure: Any
    """Set by `create_panels`. It is a `SubFigure` if the caller's axes are in one."""

    def __init__(self, options: O) -> None:
        self.options = options
        self.ax = options.ax
        labels = dict(options.labels or {})
        column = options.table.get_column("metric", default=[])
        metrics = [metric for metric in column if metric is not None]
        # A report labels all its metrics, which gives them one order and colour in every figure.
        if all(metric in labels or is_placeholder(metric) for metric in metrics):
            metrics = [*labels, *metrics]
        self.labels = build_metric_labels(dict.fromkeys(metrics)) | labels
        self.colours = style.assign_colours(metrics) | dict(options.colours or {})

    def get_width(self, is_wide: bool) -> float:
        """Return the width in inches. `is_wide` selects the default of two journal columns."""
        if self.ax is not None:
            return self.ax.bbox.width / self.ax.figure.dpi * 1.2
        width = self.options.width or ("double" if is_wide else "single")
        if isinstance(width, str) and width not in style.WIDTHS:
            raise InputError(f'`width=` must be "single", "double" or inches, got "{width}".')
        return style.WIDTHS[width] if isinstance(width, str) else width

    def get_label(self, table: pl.DataFrame, column: str | None, key: Any) -> str:
        """Return the display label of the value `key` of `column`."""
        if column == "statistic":
            return get_statistic_label(key)
        if column in ("target", "category", "edit"):
            return self.labels.get(key) or get_heading(key)
        if column not in ("metric", "other"):
            return "" if key is None else str(key)
        rows = layout.select_group(table, column, key)
        directions = rows.get_column("higher_is_better", default=[True])
        return get_metric_label(key, self.labels, directions[0] if len(directions) else True)

    def wrap_labels(
        self, table: pl.DataFrame, column: str | None, keys: list[Any], width: float
    ) -> list[str]:
        return [layout.wrap_text(self.get_label(table, column, key), width) for key in keys]

    def create_panels(
        self, count: int, column_count: int, width: float, row_height: float, **sharing: Any
    ) -> list[Axes]:
        """Return `count` axes in a grid. `sharing` holds `sharex` and `sharey`."""
        row_count = math.ceil(count / column_count)
        if self.ax is None:
            height = row_count * row_height + 0.1 + 0.2 * self.options.synthetic
            self.figure = style.PaperFigure((width, height), layout="constrained")
            FigureCanvasAgg(self.figure)
        else:
            self.figure = self.ax.figure
        if self.options.synthetic:
            self.figure.suptitle("Synthetic data", x=0.99, ha="right", color=style.GREY)
        if self.ax is None:
            grid = self.figure.add_gridspec(row_count, column_count)
        elif count == 1:
            return [self.ax]
        elif subplot_spec := self.ax.get_subplotspec():
            self.ax.remove()
            grid = subplot_spec.subgridspec(row_count, column_count)
        else:
            raise InputError(f"The figure has {count} panels, so `ax` must come from `subplots`.")
        axes = list(grid.subplots(squeeze=False, **sharing).flat)
        for unused_ax in axes[count:]:
            unused_ax.remove()
        for bottom_ax in axes[max(count - column_count, 0) : count]:
            bottom_ax.tick_params(labelbottom=True)
        return axes[:count]

    def add_legend(
        self, axes: Sequence[Axes], handles: Sequence[Artist], labels: Sequence[str], width: float
    ) -> None:
        """Add a legend below the panels of a new figure, or inside the caller's axes."""
        texts = [layout.wrap_text(label, min(width - 0.6, 2.4)) for label in labels]
        if self.ax is not None:
            axes[-1].legend(handles, texts)
            return
        max_columns = (width - 0.1) / (layout.measure_width(texts) + 0.5)
        column_count = layout.choose_column_count(len(texts), max_columns)
        row_count = math.ceil(len(texts) / column_count)
        height = row_count * (layout.count_lines(texts) + 0.4) * layout.LINE_HEIGHT
        self.figure.set_figheight(self.figure.get_figheight() + height + 0.1)
        self.figure.legend(
            handles, texts, loc="outside lower center", ncols=column_count, columnspacing=1.2
        )


def is_placeholder(metric: str | None) -> bool:
    """Return True for a value of the `metric` column that is no metric, such as "(blend)"."""
    return metric is None or metric.startswith("(")
