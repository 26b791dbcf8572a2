"""Write one rater's workbook. Its sheet names, headings and layout are a released format."""

import re
import textwrap
import unicodedata
from pathlib import Path
from typing import Any

from metricval.rating.key import RatingKey
from metricval.rating.protocols import (
    COMMENT,
    DONE,
    ITEM,
    MAX_ERROR_COUNT,
    TEXT_COLUMNS,
    Protocol,
)
from metricval.tables.write import create_workbook

INSTRUCTIONS_SHEET = "Instructions"
RATINGS_SHEET = "Ratings"
_MIN_TEXT_WIDTH = 44  # characters
_LINE_HEIGHT = 14  # points
_MAX_ROW_HEIGHT = 409  # points; Excel's limit
_SIGNIFICANT_COLOR = "#FDE9D9"
_ENTRY_COLOR = "#E4EEF8"
_TEXT_STYLE = {"text_wrap": True, "valign": "top", "font_name": "Arial", "font_size": 10}
_CELL_STYLE = _TEXT_STYLE | {"border": 1, "border_color": "#BFBFBF"}
_HEADER_STYLE = _CELL_STYLE | {"bold": True, "valign": "vcenter", "bg_color": "#EFEFEF"}
_COUNT_VALIDATION = {
    "validate": "integer",
    "criteria": "between",
    "minimum": 0,
    "maximum": MAX_ERROR_COUNT,
    "error_message": f"Enter a whole number from 0 to {MAX_ERROR_COUNT}, or leave the cell empty.",
}


def write_sheets(path: Path, key: RatingKey, rater: str) -> None:
    """Write the instructions and the items of `rater` to the workbook at `path`."""
    with create_workbook(path) as workbook:
        _write_instructions(workbook, key.build_protocol(), rater, len(key.items[rater]))
        _write_ratings(workbook, key, rater)


def _write_instructions(workbook: Any, protocol: Protocol, rater: str, pair_count: int) -> None:
    sheet = workbook.add_worksheet(INSTRUCTIONS_SHEET)
    title_format, heading_format = (
        workbook.add_format(_TEXT_STYLE | {"bold": True, "font_size": size, "text_wrap": False})
        for size in (16, 12)
    )
    instructions = {
        "Rater": rater,
        "Pairs": (
            f'{pair_count:,}, one to a row on the sheet "{RATINGS_SHEET}". Judge each on its own: '
            "a reference may come again."
        ),
        "Your task": protocol.task,
        "When a row is done": (
            f'Choose "yes" under {DONE}, even if you found no error. A row without it is taken as '
            "not rated."
        ),
        "Working": (
            "Work alone, in any order, and in as many sittings as you like. Save the file and "
            "send it back."
        ),
        "Privacy": "This workbook holds report text. Keep and send it as you would patient data.",
    }
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 26)
    sheet.set_column(1, 1, 88)
    sheet.write(0, 0, protocol.title, title_format)
    heading_row = 1
    for heading, definitions in {"": instructions, **protocol.definitions}.items():
        sheet.write(heading_row, 0, heading, heading_format)
        # A row's height is limited, so each paragraph has its own row.
        paragraphs = [
            ("" if index else term, paragraph)
            for term, definition in definitions.items()
            for index, paragraph in enumerate(definition.split("\n\n"))
        ]
        for row, (term, paragraph) in enumerate(paragraphs, heading_row + 1):
            sheet.set_row(row, max(_estimate_height(paragraph, 88), _estimate_height(term, 26)))
            sheet.write(row, 0, term, workbook.add_format(_TEXT_STYLE | {"bold": True}))
            sheet.write(row, 1, paragraph, workbook.add_format(_TEXT_STYLE))
        heading_row += len(paragraphs) + 2
    sheet.set_landscape()
    sheet.fit_to_pages(1, 1)
    sheet.protect()


def _write_ratings(workbook: Any, key: RatingKey, rater: str) -> None:
    sheet = workbook.add_worksheet(RATINGS_SHEET)
    protocol = key.build_protocol()
    items = key.items[rater]
    texts = {
        heading: [_replace_control_characters(key.pairs[column][row]) for row in items.values()]
        for heading, column in ({name: name for name in key.context} | TEXT_COLUMNS).items()
    }
    # Long reports get wider columns, so that their rows stay under the maximum height.
    widths = {
        heading: min(
            max(_MIN_TEXT_WIDTH, max(len(_expand_wide_characters(cell)) for cell in cells) // 22),
            250,
        )
        for heading, cells in texts.items()
    } | dict.fromkeys(key.context, 22)
    for column, (heading, cells) in enumerate({ITEM: list(items), **texts}.items()):
        style = _CELL_STYLE if column else _CELL_STYLE | {"font_size": 7, "font_color": "#707070"}
        sheet.set_column(column, column, widths.get(heading, 5.5))
        sheet.write(0, column, heading, workbook.add_format(_HEADER_STYLE))
        sheet.write_column(1, column, cells, workbook.add_format(style))
    for row in range(len(items)):
        heights = [_estimate_height(texts[heading][row], widths[heading]) for heading in texts]
        sheet.set_row(row + 1, max(36, *heights))

    first_column = len(texts) + 1
    _write_entry_columns(workbook, sheet, protocol, first_column, len(items))
    sheet.set_row(0, 24 if protocol.choices else 104)
    # The reports stay visible while the rater scrolls, unless they would fill the screen.
    sheet.freeze_panes(1, first_column if sum(widths.values()) <= 120 else 0)
    sheet.set_landscape()
    sheet.repeat_rows(0)
    sheet.fit_to_pages(1, 0)
    sheet.protect(options={"format_rows": True, "format_columns": True})


def _write_entry_columns(
    workbook: Any, sheet: Any, protocol: Protocol, first_column: int, row_count: int
) -> None:
    """Write the unlocked columns: the protocol's entries, the done mark and the comment."""
    choice_validation = {"validate": "list", "source": list(protocol.choices)}
    # Chinese, Japanese and Korean headings are short, and are hard to read when rotated.
    is_rotated = all(text == _expand_wide_characters(text) for text in protocol.entries.values())
    count_layout = (_COUNT_VALIDATION, 4.3 if is_rotated else 7)
    entry_layout = (choice_validation, 24) if protocol.choices else count_layout
    # Adjacent levels alternate in colour, starting with the first.
    highlighted_headings = {
        protocol.entries[name]
        for level, names in list(protocol.totals.items())[::2]
        if level != "total"
        for name in names
    }
    layouts: dict[str, tuple[Any, float]] = dict.fromkeys(protocol.entries.values(), entry_layout)
    layouts |= {DONE: ({"validate": "list", "source": ["yes", "no"]}, 7), COMMENT: (None, 26)}
    for column, (heading, (validation, width)) in enumerate(layouts.items(), first_column):
        color = _SIGNIFICANT_COLOR if heading in highlighted_headings else _ENTRY_COLOR
        alignment = {"align": "center" if validation else "left", "valign": "vcenter"}
        header_style = _HEADER_STYLE | alignment
        if validation is _COUNT_VALIDATION:
            header_style |= {"font_size": 8, "bg_color": color, "rotation": 90 if is_rotated else 0}
        style = _CELL_STYLE | alignment | {"locked": False}
        style["bg_color"] = "#FFFFFF" if heading in (DONE, COMMENT) else color
        sheet.set_column(column, column, width)
        sheet.write(0, column, heading, workbook.add_format(header_style))
        sheet.write_column(1, column, [None] * row_count, workbook.add_format(style))
        if validation:
            sheet.data_validation(1, column, row_count, column, dict(validation))
    done_column = first_column + len(protocol.entries)
    done_format = workbook.add_format({"bg_color": "#C6E7C6"})
    condition = {"type": "cell", "criteria": "==", "value": '"yes"', "format": done_format}
    sheet.conditional_format(1, done_column, row_count, done_column, condition)


def _replace_control_characters(text: str | None) -> str:
    """Normalize line endings to LF, and replace the other control characters with spaces."""
    return re.sub(r"[\x00-\x09\x0b-\x1f]", " ", re.sub(r"\r\n?", "\n", text or ""))


def _expand_wide_characters(text: str) -> str:
    """Replace each East Asian wide character with two ASCII ones, which have its width."""
    if text.isascii():
        return text
    return "".join(
        "xx" if unicodedata.east_asian_width(character) in ("W", "F") else character
        for character in text
    )


def _estimate_height(text: str, width: int) -> int:
    """Return the height in points of `text` wrapped in a column of `width` characters."""
    lines = _expand_wide_characters(text).split("\n")
    line_count = sum(len(textwrap.wrap(line, int(width * 0.98))) or 1 for line in lines)
    return min(line_count * _LINE_HEIGHT + 6, _MAX_ROW_HEIGHT)
