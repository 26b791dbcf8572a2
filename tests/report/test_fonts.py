import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from metricval.report.figures import fonts
from metricval.report.figures.style import PaperFigure, render_figure

LABEL = "漏报"


@pytest.fixture
def system_fonts(monkeypatch):
    """The paths of the system's fonts: none, whatever this machine has."""
    paths = []
    manager = font_manager.fontManager
    bundled = [entry for entry in manager.ttflist if "mpl-data" in entry.fname]
    monkeypatch.setattr(manager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    caches = (fonts._list_installed_fonts, fonts._log_missing_font, manager._findfont_cached)
    for function in caches:
        function.cache_clear()
    yield paths
    for function in caches:
        function.cache_clear()


def write_font(path):
    """Write a font that has a triangle for each character of `LABEL`."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((1000, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, LABEL), "triangle"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangle", "styleName": "Regular", "psName": "Triangle"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def render_label(label):
    figure = PaperFigure((2, 1), layout="constrained")
    figure.add_subplot().set_yticks([0.5], [label])
    with warnings.catch_warnings(action="error"):
        return render_figure(figure, "png", "pdf", "svg")


def test_font_installed_after_matplotlibs_cache_is_embedded(system_fonts, tmp_path, caplog):
    system_fonts.append(write_font(tmp_path / "triangle.ttf"))
    assert b"Triangle" in render_label(LABEL)["pdf"]
    assert b"Triangle" not in render_label("Omission ρ")["svg"]
    assert not [record for record in caplog.records if record.name == "metricval"]


def test_missing_font_gives_one_message_that_names_a_font(system_fonts, caplog):
    render_label(LABEL)
    render_label(LABEL * 2)
    (message,) = (record.message for record in caplog.records if record.name == "metricval")
    assert "fonts-noto-cjk" in message
