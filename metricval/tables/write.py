"""Atomic writing of tables and workbooks."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from metricval.errors import InputError, quote_value
from metricval.tables.formulas import escape_formulas, is_collected_table
from metricval.tables.table import Origin, Table

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = (*_SEPARATORS, ".xlsx", ".parquet", ".jsonl", ".json")
_MAX_EXCEL_ROWS = 1_048_575
_MAX_EXCEL_CELL_CHARACTERS = 32_767


def validate_output_path(
    out: str | os.PathLike[str],
    inputs: Iterable[Origin],
    overwrite: bool = False,
    command: str = "",
) -> Path:
    """Return `out` as a path. Raise if it is an input, or if a table cannot be written to it.

    Unless `overwrite`, an existing file must be as `write_table` left it for the same `command`.
    """
    path = Path(out).expanduser()
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise InputError(f"{path}: expected a file name that ends in {', '.join(_SUFFIXES)}.")
    check_not_input(path, inputs)
    check_writable(path.parent)
    if not overwrite and path.exists() and path.stat().st_size:
        record_path = _get_record_path(path)
        if not record_path.is_file() or record_path.read_bytes() != _build_record(path, command):
            raise InputError(
                f"{path} exists, and is not this command's own unedited output. Choose another "
                "output path, or set `overwrite=True` to replace it."
            )
    return path


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _get_record_path(path: Path) -> Path:
    # 60 characters of 4 bytes fit in a file name. Outputs that share a record are only refused.
    return path.with_name(f".{path.name[-60:]}.metricval")


def _build_record(path: Path, command: str) -> bytes:
    return f"{compute_checksum(path)} {command}\n".encode()


def check_not_input(path: Path, inputs: Iterable[Origin]) -> None:
    input_paths = (origin.path for origin in inputs if origin.path.exists())
    if path.exists() and any(map(path.samefile, input_paths)):
        raise InputError(f"{path} is an input of this run. Choose another output path.")


def check_writable(directory: Path) -> None:
    ancestor = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise InputError(f"{ancestor} is not a writable directory. Choose another output path.")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block exits without an exception."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid4().hex}.partial")
    try:
        yield temporary_path
        if path.exists():
            temporary_path.chmod(path.stat().st_mode)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_table(table: Table, path: Path, command: str = "") -> None:
    """Write `table`, and a hidden checksum file by which a rerun of `command` recognizes it."""
    write_untracked_table(table, path)
    with write_atomically(_get_record_path(path)) as temporary_path:
        temporary_path.write_bytes(_build_record(path, command))


def write_untracked_table(table: Table, path: Path) -> None:
    """Write `table` atomically, in the format of the extension of `path`."""
    suffix = path.suffix.lower()
    if any(dtype == pl.Object for dtype in table.frame.dtypes):
        raise InputError(f"{path.name} cannot store Python objects. Convert them to text.")
    try:
        with write_atomically(path) as temporary_path:
            if separator := _SEPARATORS.get(suffix):
                _write_delimited(table, path, temporary_path, separator)
            elif suffix == ".xlsx":
                frame = _require_flat_columns(table.to_typed_frame(), path)
                write_workbook({"table": frame}, temporary_path)
            elif suffix == ".parquet":
                # polars reports a full disk as its own exception, and Python as an OSError.
                buffer = BytesIO()
                table.to_typed_frame().write_parquet(buffer)
                temporary_path.write_bytes(buffer.getbuffer())
            elif suffix == ".jsonl":
                table.to_typed_frame().write_ndjson(temporary_path)
            else:
                table.to_typed_frame().write_json(temporary_path)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{path.name} could not be written ({type(error).__name__}). Convert any column of "
            "nested or binary values to text, or choose another format."
        ) from None


def _write_delimited(table: Table, path: Path, temporary_path: Path, separator: str) -> None:
    frame = _require_flat_columns(table.to_text_frame(), path)
    if is_collected_table(frame.columns):
        frame = escape_formulas(frame)
    header = pl.DataFrame([[table.get_source_name(name)] for name in frame.columns], orient="col")
    with temporary_path.open("wb") as file:
        header.write_csv(file, separator=separator, include_header=False)
        frame.write_csv(file, separator=separator, include_header=False)


@contextmanager
def create_workbook(path: Path) -> Iterator[Any]:
    """Yield an XlsxWriter workbook that never converts text to a formula or a link."""
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

    class TextSheet(Worksheet):
        def __init__(self) -> None:
            super().__init__()
            self.add_write_handler(str, _write_text)

    buffer = BytesIO()
    options = {"in_memory": True, "nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd"}
    with Workbook(buffer, options) as workbook:
        workbook.worksheet_class = TextSheet
        yield workbook
    path.write_bytes(buffer.getvalue())


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    if len(text) > _MAX_EXCEL_CELL_CHARACTERS:
        raise InputError(
            f"A text of {len(text):,} characters exceeds the workbook's cell limit of "
            f"{_MAX_EXCEL_CELL_CHARACTERS:,}. Shorten it, or write CSV or Parquet."
        )
    return sheet.write_string(row, column, text, *style)


def write_workbook(frames: Mapping[str, pl.DataFrame], path: Path) -> None:
    """Write one sheet per frame."""
    with create_workbook(path) as workbook:
        bold = workbook.add_format({"bold": True, "bottom": 1})
        for title, frame in frames.items():
            if frame.height > _MAX_EXCEL_ROWS:
                raise InputError("The table has too many rows for Excel. Write CSV or Parquet.")
            sheet = workbook.add_worksheet(title[:31])
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, frame.columns, bold)
            for index, column in enumerate(frame):
                sheet.write_column(1, index, column.to_list())
                widths = column.head(200).cast(pl.String).str.len_chars().drop_nulls().to_list()
                max_width = min(max(widths, default=0), 12 if column.dtype.is_float() else 60)
                sheet.set_column(index, index, max(max_width, len(column.name)) + 2)


def _require_flat_columns(frame: pl.DataFrame, path: Path) -> pl.DataFrame:
    for column in frame:
        if column.dtype.is_nested():
            raise InputError(
                f"{path.name} cannot store the lists in column {quote_value(column.name)}. Write "
                "Parquet or JSON Lines."
            )
    return frame
