"""Format tables and prose as Markdown."""

import re

from metricval.report.display import Cell, FormattedTable


def escape_text(text: str) -> str:
    """Escape `text`, so that Markdown shows it literally."""
    return re.sub(r"([\\`*_<>|&$~^@#]|\](?=[(\[]))", r"\\\1", " ".join(text.splitlines()))


def format_table(table: FormattedTable, caption: str) -> str:
    alignment = ["---:" if is_numeric else ":---" for is_numeric in table.is_numeric]
    rows = [[escape_text(heading) for heading in table.headings], alignment]
    rows += [[_format_cell(cell) for cell in row] for row in table.rows]
    notes = [f"({number}) {escape_text(note)}" for number, note in enumerate(table.footnotes, 1)]
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([body, escape_text(caption), *notes]) + "\n"


def _format_cell(cell: Cell) -> str:
    text = f"**{escape_text(cell.text)}**" if cell.is_bold else escape_text(cell.text)
    return f"{text} ({cell.footnote})" if cell.footnote else text
