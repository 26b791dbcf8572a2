"""Construction of a table from a grid of text cells."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from metricval import limits
from metricval.errors import InputError, quote_value
from metricval.notes import Note
from metricval.tables.footer import check_footer
from metricval.tables.header import HEADER_SEARCH_ROWS, Cells, check_header, has_report_header
from metricval.tables.table import Table


def build_table(
    name: str, header: Cells, body: pl.DataFrame, rows: pl.Series, title_row_count: int
) -> Table:
    """Name the columns of `body`. `title_row_count` counts the non-empty rows above `header`."""
    text = f"{name}: {title_row_count} row(s) above the header were read as a title."
    notes = [Note("title_rows", text)] if title_row_count else []
    has_text = pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))
    row_mask = body.select(has_text).to_series()
    body = body.filter(row_mask)
    columns = []
    for column_number, (label, column) in enumerate(zip(header, body, strict=True), start=1):
        label = " ".join((label or "").split())
        if not label or re.fullmatch(r"Unnamed: \d+", label):
            if not column.str.contains(r"\S").any():
                continue
            if is_row_index(column):
                notes.append(Note("index_column", f"{name}: an unnamed index column was dropped."))
                continue
            label = f"column_{column_number}"
        columns.append(column.alias(label))
    table = combine_columns(name, columns)
    table = replace(
        table, rows=rows.filter(row_mask), notes=tuple(notes), untyped=frozenset(table.columns)
    )
    if len(table):
        _check_repeated_header(table)
        check_footer(table)
    return table


def build_single_column(
    name: str, cells: Sequence[str], expected_columns: Collection[str], holds_reports: bool
) -> Table:
    """Keep every row, empty or not, because position is its only identifier.

    If `holds_reports`, a file without a header gets the column `report`.
    """
    nonempty_cells = [cell for cell in cells if cell.strip()]
    if not nonempty_cells:
        raise InputError(f"{name} is empty.")
    column = " ".join(nonempty_cells[0].split())
    start = cells.index(nonempty_cells[0]) + 1
    notes: tuple[Note, ...] = ()
    if not holds_reports:
        head = [[cell] for cell in nonempty_cells[:HEADER_SEARCH_ROWS]]
        check_header(name, head, expected_columns)
    elif not has_report_header(name, nonempty_cells, expected_columns):
        column = "report"
        start = 0
        notes = (Note("no_header", f"{name} has no header, so each row was read as a report."),)
    check_column_names(name, [column])
    frame = pl.Series(column, cells[start:], pl.String).replace("", None).to_frame()
    rows = pl.int_range(start + 1, len(cells) + 1, eager=True)
    return Table(frame, name, rows, notes=notes, untyped=frozenset([column]))


def combine_columns(name: str, columns: Sequence[pl.Series]) -> Table:
    """Number the columns whose name repeats, so that only a request for that name fails."""
    counts = Counter(column.name for column in columns)
    check_column_names(name, counts)
    repeated_names = {}
    renamed = []
    for column_number, column in enumerate(columns, start=1):
        unique_name = column.name
        if counts[column.name] > 1:
            unique_name = f"{column.name} (column {column_number})"
            while unique_name in counts:
                unique_name += "'"
            repeated_names[unique_name] = column.name
        renamed.append(column.alias(unique_name))
    return replace(Table.from_frame(pl.DataFrame(renamed), name), repeated_names=repeated_names)


def check_column_names(name: str, columns: Collection[str]) -> None:
    for column in columns:
        # polars interprets these names as column selectors.
        if column == "*" or (column.startswith("^") and column.endswith("$")):
            raise InputError(f"{name}: a column cannot be named {quote_value(column)}. Rename it.")


def check_column_count(name: str, column_count: int) -> None:
    if column_count > limits.MAX_COLUMNS:
        raise InputError(
            f"{name} exceeds the limit of {limits.MAX_COLUMNS:,} columns. Write one row per pair."
        )


def is_row_index(column: pl.Series) -> bool:
    numbers = column.cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and numbers[0] in (0, 1) and bool((numbers.diff() == 1).all())


def _check_repeated_header(table: Table) -> None:
    matches = [column == table.get_source_name(column.name) for column in table.frame]
    name_counts = pl.DataFrame(matches).sum_horizontal()
    is_header = (name_counts > table.frame.width / 2) & (table.frame.width > 1)
    problem = "the header is repeated. Remove this row."
    table.raise_on_invalid_rows(is_header, table.columns[0], problem)
