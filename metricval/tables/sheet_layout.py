"""What fastexcel does not report about a sheet: its extent, error cells and merged cells."""

import re
from dataclasses import dataclass, field
from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from metricval import limits
from metricval.errors import InputError
from metricval.tables.cells import ERROR_VALUES

_TAG = rb"<(?:\w+:)?"
# A cell that has only a style is an empty element.
_FILLED_CELL = re.compile(_TAG + rb'c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!\s*</)')
_ERROR_CELL = re.compile(_TAG + rb'c\s([^>]*\bt="e"[^>]*)(?<!/)>(.*?)</(?:\w+:)?c>', re.DOTALL)
_MERGED_RANGE = re.compile(_TAG + rb'mergeCell\s[^>]*ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass
class SheetLayout:
    """Rows and columns are indexed from 0 at cell A1."""

    errors: list[tuple[int, int, str]] = field(default_factory=list)
    """The row, column and text of each error cell."""
    merges: list[tuple[int, int, int]] = field(default_factory=list)
    """The first row, column and row count of each vertically merged cell."""


def read_layouts(name: str, content: bytes) -> dict[str, SheetLayout]:
    """Return each sheet's layout by title, and raise if the workbook exceeds a size limit.

    The binary formats, .xls and .xlsb, have no entries.
    """
    if content.startswith(b"\xd0\xcf") or not is_zipfile(BytesIO(content)):
        return {}
    with ZipFile(BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_DECOMPRESSED_BYTES:
            raise InputError(
                f"{name} exceeds the limit of {limits.MAX_DECOMPRESSED_BYTES / 2**30:g} GiB when "
                "decompressed. Save the table as CSV or Parquet."
            )
        if "content.xml" in archive.namelist():
            tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_ODS_TABLE}table")
            return {table.get(f"{_ODS_TABLE}name", ""): _scan_ods(name, table) for table in tables}
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        parts = _find_sheet_parts(archive)
        return {title: _scan_xlsx(name, archive.read(part)) for title, part in parts.items()}


def is_binary_workbook(content: bytes) -> bool:
    """Return True for .xls and .xlsb, whose merged cells and error cells are not detected."""
    if content.startswith(b"\xd0\xcf"):
        return True
    with ZipFile(BytesIO(content)) as archive:
        return "xl/workbook.bin" in archive.namelist()


def _find_sheet_parts(archive: ZipFile) -> dict[str, str]:
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    members = {member.lower().replace("\\", "/"): member for member in archive.namelist()}
    parts = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        relation_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        path = "xl/" + targets.get(relation_id, "").lower().lstrip("/").removeprefix("xl/")
        if path in members:
            parts[sheet.get("name", "")] = members[path]
    return parts


def _scan_xlsx(name: str, xml: bytes) -> SheetLayout:
    column_letters = set()
    row_count = 0
    for match in _FILLED_CELL.finditer(xml):
        column_letters.add(match[1])
        row_count = max(row_count, int(match[2]))
    _check_extent(name, row_count, max(map(_parse_column, column_letters), default=0) + 1)
    layout = SheetLayout()
    for attributes, body in _ERROR_CELL.findall(xml) if b't="e"' in xml else ():
        if address := re.search(rb'\br="([A-Z]+)(\d+)"', attributes):
            value = re.search(rb"v>([^<]+)<", body)
            text = _normalize_error(value[1].decode() if value else "")
            layout.errors.append((int(address[2]) - 1, _parse_column(address[1]), text))
    for letters, first_row, last_row in _MERGED_RANGE.findall(xml):
        if (height := int(last_row) - int(first_row) + 1) > 1:
            layout.merges.append((int(first_row) - 1, _parse_column(letters), height))
    return layout


def _scan_ods(name: str, table: ElementTree.Element) -> SheetLayout:
    layout = SheetLayout()
    row_index = 0
    column_count = 0
    for row in table.iter(f"{_ODS_TABLE}table-row"):
        row_repeats = int(row.get(f"{_ODS_TABLE}number-rows-repeated", 1))
        column_index = 0
        for cell in row:
            column_repeats = int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            if len(cell) or any(key.endswith("value-type") for key in cell.attrib):
                column_count = max(column_count, column_index + column_repeats)
                _check_extent(name, row_index + row_repeats, column_count)
            if cell.get(_ODS_VALUE_TYPE) == "error":
                text = _normalize_error("".join(cell.itertext()))
                layout.errors += [
                    (row_index + row_offset, column_index + column_offset, text)
                    for row_offset in range(row_repeats)
                    for column_offset in range(column_repeats)
                ]
            if (height := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                layout.merges.append((row_index, column_index, height))
            column_index += column_repeats
        row_index += row_repeats
    return layout


def _normalize_error(text: str) -> str:
    return text if text in ERROR_VALUES else "#ERROR!"


def _parse_column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _check_extent(name: str, row_count: int, column_count: int) -> None:
    if row_count * column_count > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"{name}: a sheet extends to row {row_count:,} and column {column_count:,}, over the "
            f"limit of {limits.MAX_SHEET_CELLS:,} cells. Delete any cell far from the table, or "
            "save the table as CSV."
        )
