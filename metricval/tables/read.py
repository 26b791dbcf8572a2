"""Entry points that read a file or a data frame as a `Table`."""

import os
from collections.abc import Collection
from dataclasses import replace
from io import BytesIO

import polars as pl

from metricval import limits
from metricval.errors import InputError
from metricval.options import ParsingOptions, TableSource
from metricval.tables.delimited import read_delimited
from metricval.tables.files import read_file_bytes
from metricval.tables.frames import convert_frame
from metricval.tables.grid import check_column_names
from metricval.tables.records import is_log, read_json, read_log
from metricval.tables.table import Table
from metricval.tables.text import TextFile

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LOG_SUFFIXES = (".json", ".jsonl", ".log", ".txt")


def read_table(
    source: TableSource,
    expected_columns: Collection[str] = (),
    sheet: str | None = None,
    parsing: ParsingOptions | None = None,
) -> Table:
    """Read a file according to its extension, or wrap a polars or pandas frame.

    `expected_columns` are used to detect the header, the separator and the sheet. Any may
    be absent. Columns are checked for missing-value codes only if `parsing` is given.
    """
    return _read_source(source, expected_columns, sheet, parsing)


def read_reports(
    source: TableSource,
    expected_columns: Collection[str] = (),
    parsing: ParsingOptions | None = None,
) -> Table:
    """Like `read_table`, but name the column `report` in a `.txt` or headerless one-column file."""
    return _read_source(source, expected_columns, None, parsing, holds_reports=True)


def read_log_or_table(
    source: TableSource,
    expected_columns: Collection[str] = (),
    parsing: ParsingOptions | None = None,
) -> Table:
    """Like `read_table`, but also accept JSON records interleaved with log lines."""
    return _read_source(source, expected_columns, None, parsing, accepts_log=True)


def _read_source(
    source: TableSource,
    expected_columns: Collection[str],
    sheet: str | None,
    parsing: ParsingOptions | None,
    *,
    holds_reports: bool = False,
    accepts_log: bool = False,
) -> Table:
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return _validate_table(convert_frame(source), parsing)
    origin, content, suffix = read_file_bytes(source)
    name = origin.path.name
    if suffix in _WORKBOOK_SUFFIXES:
        from metricval.tables.workbook import read_workbook

        table = read_workbook(name, content, expected_columns, sheet, holds_reports)
    elif sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Omit `sheet=`.")
    elif suffix in (".parquet", ".pq"):
        table = _read_parquet(name, content)
    else:
        file = TextFile.from_bytes(name, content, parsing.encoding if parsing else None)
        if holds_reports and suffix == ".txt":
            reports = pl.Series("report", file.split_lines(), pl.String)
            table = Table.from_frame(reports.to_frame(), name)
        elif accepts_log and suffix in _LOG_SUFFIXES and is_log(file):
            table = read_log(file)
        elif suffix in (".json", ".jsonl", ".ndjson"):
            table = read_json(file, expected_columns)
        else:
            table = read_delimited(file, expected_columns, holds_reports)
        table = table.with_notes(*file.notes)
    return _validate_table(replace(table, origins=(origin,)), parsing)


def _read_parquet(name: str, content: bytes) -> Table:
    try:
        if pl.scan_parquet(BytesIO(content)).select(pl.len()).collect().item() > (
            limits.MAX_PARQUET_ROWS
        ):
            raise InputError(f"{name} exceeds the limit of {limits.MAX_PARQUET_ROWS:,} rows.")
        return Table.from_frame(pl.read_parquet(content), name)
    except pl.exceptions.PolarsError, OSError:
        raise InputError(f"{name} is not a valid Parquet file. Export it again.") from None


def _validate_table(table: Table, parsing: ParsingOptions | None) -> Table:
    if table.frame.is_empty():
        raise InputError(f"{table.name} has no rows of data.")
    check_column_names(table.name, table.columns)
    return replace(
        table,
        parsing=parsing,
        decimal_comma=parsing.decimal == ","
        if parsing and parsing.decimal
        else table.decimal_comma,
        source_numbers=frozenset(
            column.name for column in table.frame if column.dtype.is_numeric()
        ),
    )
