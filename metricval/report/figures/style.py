"""The style of every figure: journal widths, embedded fonts, and a colour for each metric."""

from collections.abc import Iterable
from io import BytesIO
from itertools import cycle
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.text import Text

from metricval.registry import find_metric_output
from metricval.report.figures.fonts import DEFAULT_FAMILY, apply_fallback_fonts

WIDTHS = {"single": 3.35, "double": 7.0}  # inches
GREY = "#6b6b6b"
REFERENCE_LINE_COLOUR = "#b5b5b5"
FONT_SIZE = 7.5

_OUTPUT_STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "metricval",
    "savefig.dpi": 300,
    "savefig.bbox": None,
}
_RESET_GROUPS = ("axes", "font", "legend", "lines", "text", "xtick", "ytick", "grid")
# The defaults override the user's rcParams, so that a figure is reproducible.
STYLE: dict[Any, Any] = (
    {name: value for name, value in rcParamsDefault.items() if name.split(".")[0] in _RESET_GROUPS}
    | _OUTPUT_STYLE
    | {
        "font.family": "sans-serif",
        "font.sans-serif": [DEFAULT_FAMILY, "Verdana", "Arial"],
        "font.size": FONT_SIZE,
        "axes.titlesize": FONT_SIZE + 0.5,
        "axes.titley": 1.0,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.constrained_layout.w_pad": 0.06,
        "figure.constrained_layout.h_pad": 0.05,
        "text.hinting": "no_hinting",  # keeps text widths independent of the resolution
        "figure.facecolor": "white",
        "figure.labelsize": FONT_SIZE,
        "figure.titlesize": FONT_SIZE,
        "legend.frameon": False,
        "lines.linewidth": 1.1,
        "lines.markersize": 4,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
    }
)

# Okabe and Ito's palette and then Paul Tol's muted one, both safe for colour-blind readers.
PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#332288",
    "#882255",
    "#999933",
    "#000000",
    "#44AA99",
    "#AA4499",
    "#117733",
    "#CC6677",
)
MARKERS = "osD^vPX<>h"


def get_colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def get_marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def assign_colours(metrics: Iterable[str]) -> dict[str, str]:
    """Give each standard metric its fixed colour, and the other metrics the unused colours."""
    metrics = list(dict.fromkeys(metrics))
    colours: dict[str, str] = {}
    for metric in metrics:
        output = find_metric_output(metric)
        # If two names denote one metric, only the first gets its colour.
        if output and output.colour and output.colour not in colours.values():
            colours[metric] = output.colour
    # If a standard metric is present, start with the colours that no standard metric has.
    palette = PALETTE[9:] + PALETTE[:9] if colours else PALETTE
    unused = [colour for colour in palette if colour not in colours.values()]
    return colours | dict(zip([name for name in metrics if name not in colours], cycle(unused)))


class PaperFigure(Figure):
    """A figure that is always saved with its text as text, and that Jupyter can display."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context(STYLE), apply_fallback_fonts(self):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", dpi=130)
        return buffer.getvalue()


def render_figure(figure: Figure, *formats: str) -> dict[str, bytes]:
    """Return an image per format, from one layout pass and with no timestamp."""
    options: dict[str, dict[str, Any]] = {
        "png": {"pil_kwargs": {"compress_level": 3}},
        "pdf": {"metadata": {"CreationDate": None}},
        "svg": {"metadata": {"Date": None}},
    }
    # matplotlib embeds the font a second time for a ligature, as in "significant".
    for text in figure.findobj(Text):
        text.set_fontfeatures(["-liga"])
    engine = figure.get_layout_engine()
    images = {}
    try:
        if engine is not None:
            with rc_context(STYLE), apply_fallback_fonts(figure):
                engine.execute(figure)
                figure.set_layout_engine(None)
        for name in formats:
            buffer = BytesIO()
            figure.savefig(buffer, format=name, **options[name])
            images[name] = buffer.getvalue()
    finally:
        figure.set_layout_engine(engine)
    return images
