"""Fallback fonts for labels in a script that the figures' own font lacks, such as Chinese."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

DEFAULT_FAMILY = "DejaVu Sans"
# Sans-serif fonts for Chinese on Linux, Windows and macOS. Any other font ranks after these.
_PREFERRED_FAMILIES = (
    "WenQuanYi Micro Hei",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
)


@contextmanager
def apply_fallback_fonts(figure: Figure) -> Iterator[None]:
    """Add to the texts of `figure` the installed fonts that its characters require.

    If a character has no font, one log message replaces matplotlib's warning for each glyph.
    """
    texts = figure.findobj(Text)
    content = "".join(text.get_text() for text in texts)
    characters = frozenset(filter(str.isprintable, content))
    families, is_complete = _select_families(characters)
    for text in texts if families else ():
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    with warnings.catch_warnings():
        if not is_complete:
            _log_missing_font()
            warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        yield


def _select_families(characters: frozenset[str]) -> tuple[list[str], bool]:
    """Return the fallback families for `characters`, and whether every character has a glyph."""
    default_font = font_manager.get_font(font_manager.findfont(DEFAULT_FAMILY))
    missing = _find_missing_characters(default_font, characters)
    families = []
    for entry in _list_installed_fonts() if missing else ():
        # A font in matplotlib's cache may have been uninstalled.
        with suppress(OSError, RuntimeError):
            font = FT2Font(entry.fname, face_index=entry.index)
            if (still_missing := _find_missing_characters(font, missing)) != missing:
                families.append(entry.name)
                missing = still_missing
        if not missing:
            break
    return families, not missing


def _find_missing_characters(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(item for item in characters if not font.get_char_index(ord(item)))


@cache
def _list_installed_fonts() -> list[font_manager.FontEntry]:
    """Return the upright fonts of regular weight, in order of preference."""
    manager = font_manager.fontManager
    # matplotlib never updates its cache, so it lacks any font that was installed later.
    for path in set(font_manager.findSystemFonts()) - {entry.fname for entry in manager.ttflist}:
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    # A Last Resort font has a placeholder box for every character.
    entries = [
        entry
        for entry in manager.ttflist
        if entry.style == "normal" and entry.weight in (400, "normal")
        if "lastresort" not in entry.name.replace(" ", "").lower()
    ]
    ranks = {family: rank for rank, family in enumerate(_PREFERRED_FAMILIES)}
    return sorted(entries, key=lambda entry: (ranks.get(entry.name, len(ranks)), entry.name))


@cache
def _log_missing_font() -> None:
    """Log the message once per process."""
    logging.getLogger("metricval").warning(
        "Some figure labels have characters that no installed font contains, and show boxes. "
        "Install a font for their script and run again: for Chinese, Japanese or Korean, WenQuanYi "
        "Micro Hei or Noto Sans CJK (fonts-wqy-microhei or fonts-noto-cjk on Debian and Ubuntu)."
    )
