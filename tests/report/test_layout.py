import pytest

from metricval.report.figures.layout import measure_width, wrap_text
from metricval.report.figures.style import FONT_SIZE


def test_cjk_character_is_one_em_wide():
    assert measure_width(["遗漏发现", "abcde"]) == pytest.approx(4 * FONT_SIZE / 72)


def test_wrapped_cjk_text_fits_the_width():
    text = "遗漏了参考报告中的发现" * 4
    lines = wrap_text(text, 1.5).split("\n")
    assert "".join(lines) == text
    assert max(map(len, lines)) * FONT_SIZE / 72 <= 1.5
