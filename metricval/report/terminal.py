"""Print a summary of a report to a terminal."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from metricval.report.display import Cell, FormattedTable, format_long_table, format_pivot_table
from metricval.report.report_data import SYNTHETIC_NOTICE, ReportData

_MAX_ROWS = 40


def print_report(report: ReportData, console: Console) -> None:
    """Print the findings, the first pivot view or else the first table, and the notes."""
    console.print(Text(report.title, "bold"))
    if report.synthetic:
        console.print(Text(SYNTHETIC_NOTICE, "bold yellow"))
    print_list(report.findings, console)
    if section := next((section for section in report.sections if section.pivots), None):
        pivot = section.pivots[0]
        print_table(format_pivot_table(section.table, pivot, report.labels), pivot.caption, console)
    elif report.sections:
        table = report.sections[0].table
        caption = report.sections[0].caption + " The first rows only." * (table.height > _MAX_ROWS)
        if "n" in table.columns:
            # The later columns would exceed a terminal's width. The saved files have them.
            later_columns = set(table.columns[table.columns.index("n") + 1 :])
            table = table.drop(later_columns - {"p_is_floor", "note"})
        print_table(format_long_table(table.head(_MAX_ROWS), report.labels), caption, console)
    print_list([*report.notes, *filter(None, [report.credit])], console, "dim")


def print_list(sentences: list[str], console: Console, style: str = "") -> None:
    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for sentence in sentences:
        grid.add_row("-", Text(sentence, style))
    if sentences:
        console.print(Padding(grid, (1, 0, 0, 0), expand=False))


def print_table(table: FormattedTable, caption: str, console: Console) -> None:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading, is_numeric in zip(table.headings, table.is_numeric, strict=True):
        grid.add_column(Text(heading), justify="right" if is_numeric else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_format_cell, row))
    console.print(grid)
    notes = [f"({number}) {note}" for number, note in enumerate(table.footnotes, start=1)]
    if any(cell.is_bold for row in table.rows for cell in row):
        notes.insert(0, "* marks a bold cell.")
    if caption or notes:
        console.print(Text("\n".join([caption, *notes]), "dim"))


def _format_cell(cell: Cell) -> Text:
    text = f"{cell.text} ({cell.footnote})" if cell.footnote else cell.text
    # Redirected output has no bold type, so an asterisk repeats it.
    return Text(f"*{text}", "bold") if cell.is_bold else Text(text)
