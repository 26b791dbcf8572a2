"""Reader of Excel and OpenDocument workbooks."""

import zlib
from collections.abc import Collection
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import fastexcel
import polars as pl

from metricval.errors import InputError, format_value_list, suggest_name
from metricval.notes import Note
from metricval.tables import grid
from metricval.tables.header import (
    HEADER_SEARCH_ROWS,
    check_header,
    count_matching_names,
    find_header_index,
)
from metricval.tables.sheet_layout import SheetLayout, is_binary_workbook, read_layouts
from metricval.tables.table import Table, normalize_column_name


def read_workbook(
    name: str,
    content: bytes,
    expected_columns: Collection[str],
    sheet: str | None,
    holds_reports: bool,
) -> Table:
    """Read `sheet`, or else the only sheet that contains the table."""
    sheets = read_sheets(name, content)
    if sheet is None:
        sheet = _detect_sheet(name, sheets, expected_columns)
    normalized = normalize_column_name(sheet)
    sheet_title = next((key for key in sheets if normalize_column_name(key) == normalized), None)
    if sheet_title is None:
        raise InputError(f'{name} has no sheet "{sheet}". {suggest_name(sheet, sheets)}')
    cells = sheets[sheet_title]
    head = cells.head(HEADER_SEARCH_ROWS).rows()
    if not any(any(row) for row in head):
        raise InputError(f'{name}, sheet "{sheet_title}" is empty.')
    filled_columns = [column for column in cells if column.str.contains(r"\S").any()]
    if len(filled_columns) == 1:
        texts = filled_columns[0].fill_null("").to_list()
        table = grid.build_single_column(name, texts, expected_columns, holds_reports)
    else:
        header_index = find_header_index(head, expected_columns)
        check_header(name, head[header_index:], expected_columns)
        rows = pl.int_range(header_index + 2, cells.height + 1, eager=True)
        title_row_count = sum(any(row) for row in head[:header_index])
        body = cells.slice(header_index + 1)
        table = grid.build_table(name, head[header_index], body, rows, title_row_count)
    if is_binary_workbook(content):
        _check_no_empty_cells(table)
    note = Note("selected_sheet", f'{name}: the sheet "{sheet_title}" was read.')
    return table.with_notes(note) if len(sheets) > 1 else table


def read_sheets(name: str, content: bytes) -> dict[str, pl.DataFrame]:
    """Return each sheet's cells as text, by sheet title."""
    try:
        layouts = read_layouts(name, content)
        workbook = fastexcel.read_excel(content)
        return {
            title: _read_cells(workbook, title, layouts.get(title, SheetLayout()))
            for title in workbook.sheet_names
        }
    except InputError:
        raise
    except fastexcel.FastExcelError, BadZipFile, zlib.error, ParseError, KeyError, ValueError:
        raise InputError(
            f"{name} cannot be opened as a workbook. It may be truncated or password-protected: "
            "open it and save it again."
        ) from None


def _check_no_empty_cells(table: Table) -> None:
    problem = (
        "the cell reads as empty, which in an .xls or .xlsb workbook may be a merged cell or an "
        "error such as #REF!. Save the workbook as .xlsx."
    )
    for column in table.frame:
        table.raise_on_invalid_rows(column.fill_null("") == "", column.name, problem)


def _read_cells(workbook: fastexcel.ExcelReader, title: str, layout: SheetLayout) -> pl.DataFrame:
    text_sheet, number_sheet = (
        workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)
        for dtype in ("string", "float")
    )
    texts = text_sheet.to_polars()
    columns = {
        column.absolute_index: _restore_digits(text, numbers)
        for column, text, numbers in zip(
            text_sheet.selected_columns, texts, number_sheet.to_polars(), strict=True
        )
    }
    edited_indices = {column for _, column, _ in (*layout.errors, *layout.merges)} & set(columns)
    edited = {index: columns[index].to_list() for index in edited_indices}
    for row, column, error in layout.errors:
        if column in edited and row < texts.height:
            edited[column][row] = error
    for row, column, row_count in layout.merges:
        if column in edited and row < texts.height:
            end = min(row + row_count, texts.height)
            edited[column][row:end] = [edited[column][row]] * (end - row)
    for index, cells in edited.items():
        columns[index] = pl.Series(columns[index].name, cells, pl.String)
    return pl.DataFrame(list(columns.values()))


def _restore_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Undo fastexcel's rounding to nine decimal places when it converts a number to text."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_rounded, text.cast(pl.String))


def _detect_sheet(
    name: str, sheets: dict[str, pl.DataFrame], expected_columns: Collection[str]
) -> str:
    def score_sheet(cells: pl.DataFrame) -> tuple[int, bool, bool]:
        head = cells.head(HEADER_SEARCH_ROWS).rows()
        match_count = max((count_matching_names(row, expected_columns) for row in head), default=0)
        return match_count, sum(sum(map(bool, row)) > 1 for row in head) > 2, bool(head)

    scores = {title: score_sheet(cells) for title, cells in sheets.items()}
    best_titles = [title for title in scores if scores[title] == max(scores.values())]
    if len(best_titles) > 1 and any(scores[best_titles[0]]):
        raise InputError(
            f"{name}: the table could be on any of the sheets {format_value_list(best_titles)}. "
            "Select one with `sheet=`."
        )
    return best_titles[0]
