"""Readers of JSON and JSON Lines."""

import json
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import polars as pl

from metricval.errors import InputError, quote_value
from metricval.notes import Note
from metricval.tables.grid import check_column_count
from metricval.tables.header import count_matching_names
from metricval.tables.table import Table, normalize_column_name
from metricval.tables.text import TextFile


def read_json(file: TextFile, expected_columns: Collection[str]) -> Table:
    """Read a list of records, an object keyed by study, an object of columns, or JSON Lines."""
    name = file.name
    lines = list(file.iterate_lines())
    nonempty_lines = [line.strip() for line in lines if line.strip()]
    if not nonempty_lines:
        raise InputError(f"{name} is empty.")
    if (
        nonempty_lines[0].startswith("{")
        and nonempty_lines[0].endswith("}")
        and len(nonempty_lines) > 1
    ):
        return _build_table(name, _parse_lines(name, lines))
    records = _extract_records(name, _parse_json(name, "".join(lines), 1), expected_columns)
    return _build_table(name, enumerate(records, start=1))


def is_log(file: TextFile) -> bool:
    """Return True if some line is a JSON record, and the file is not one JSON document."""
    lines = [line.strip() for line in file.iterate_lines()]
    has_record = any(line.startswith("{") and line.endswith("}") for line in lines)
    return has_record and lines[0] not in ("[", "]", "{", "}")


def read_log(file: TextFile) -> Table:
    """Read the JSON records of a log, and skip its other lines."""
    name = file.name
    lines = list(file.iterate_lines())
    record_lines = (line if line.lstrip().startswith("{") else "" for line in lines)
    table = _build_table(name, _parse_lines(name, record_lines))
    if skipped_count := sum(bool(line.strip()) for line in lines) - len(table):
        text = f"{name}: {skipped_count:,} lines of plain text were skipped."
        return table.with_notes(Note("log_lines", text))
    return table


def _parse_lines(name: str, lines: Iterable[str]) -> Iterable[tuple[int, Any]]:
    """Parse each non-empty line, and return it with its line number."""
    nonempty_lines = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    return ((number, _parse_json(name, line, number)) for number, line in nonempty_lines)


def _parse_json(name: str, text: str, first_line: int) -> Any:
    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{name}: an object has the key {quote_value(key)} twice. Keep one.")
        return record

    try:
        return json.loads(text, object_pairs_hook=build_object, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, row {first_line + error.lineno - 1}: invalid JSON ({error.msg}, at "
            f"character {error.colno}). Fix the line, or export the file again."
        ) from None
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f"{name} has an integer of over {sys.get_int_max_str_digits():,} digits. Put it in "
            "quotation marks, or remove it."
        ) from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to be a table.") from None


def _extract_records(name: str, document: Any, expected_columns: Collection[str]) -> list[Any]:
    if isinstance(document, list):
        return [{"report": item} if _is_report_value(item) else item for item in document]
    if not isinstance(document, dict) or not document:
        raise InputError(f"{name} has no table. Expected a list of records, or records by study.")
    if _is_record_list(document.get("annotations")):  # COCO's caption file
        return list(document["annotations"])
    values = list(document.values())
    if all(isinstance(value, list) for value in values):
        return _extract_from_lists(name, document, expected_columns)
    if all(isinstance(value, dict) for value in values):
        # pandas' default: each column is an object keyed by row number.
        if values[0] and all(key.isdigit() for value in values for key in value):
            return [{column: document[column].get(row) for column in document} for row in values[0]]
        key = "key" if any("study_id" in value for value in values) else "study_id"
        return [{key: study, **record} for study, record in document.items()]
    if {"reference", "candidate"} & {normalize_column_name(key) for key in document}:
        return [document]
    if all(map(_is_report_value, values)):
        return [{"study_id": study, "report": text} for study, text in document.items()]
    return [document]


def _extract_from_lists(
    name: str, document: dict[str, list[Any]], expected_columns: Collection[str]
) -> list[Any]:
    """Read an object whose values are lists: of a split's records, a study's report or a column."""
    lists = list(document.values())
    lengths = set(map(len, lists))
    if all(_is_record_list(items) or not items for items in lists) and any(lists):
        if len(lists) == 1:
            return lists[0]
        key = "split" if "test" in document or "train" in document else "study_id"
        return [{key: group, **record} for group, items in document.items() for record in items]
    has_names = count_matching_names([*document], [*expected_columns, "reference", "candidate"])
    has_identifiers = lengths <= {0, 1} or all(re.search(r"\d", key) for key in document)
    if has_identifiers and not has_names:
        return [{"study_id": study, "report": texts} for study, texts in document.items()]
    if len(lengths) > 1:
        raise InputError(
            f"{name} has lists of {min(lengths):,} to {max(lengths):,} items. Expected one report "
            "per study, or columns of equal length."
        )
    return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _is_report_value(value: Any) -> bool:
    """Return True for a text, a missing text, or a list of one item."""
    return isinstance(value, str | None) or (isinstance(value, list) and len(value) == 1)


def _build_table(name: str, records: Iterable[tuple[int, Any]]) -> Table:
    rows: list[int] = []
    columns: dict[str, list[str | None]] = {}
    column_by_key: dict[str, str] = {}
    column_by_normalized_name: dict[str, str] = {}
    untyped = set()
    for row, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{name}, row {row}: expected a record such as {{"id": ...}}.')
        for key, value in record.items():
            if key not in column_by_key:
                # A key in another letter case is the same column, unless a record has both.
                normalized = normalize_column_name(key)
                match = column_by_normalized_name.get(normalized)
                column_by_key[key] = key.strip() if match is None or match in record else match
                column_by_normalized_name.setdefault(normalized, column_by_key[key])
                check_column_count(name, len(column_by_key))
            cells = columns.setdefault(column_by_key[key], [])
            if len(cells) > len(rows):
                raise InputError(
                    f"{name}, row {row}: the key {quote_value(key)} appears twice. Keep one."
                )
            cells.extend([None] * (len(rows) - len(cells)))
            if value is not None and not isinstance(value, str):
                untyped.add(column_by_key[key])
                value = None if value != value else json.dumps(value, ensure_ascii=False)
            cells.append(value)
        rows.append(row)
    for cells in columns.values():
        cells.extend([None] * (len(rows) - len(cells)))
    try:
        frame = pl.DataFrame([pl.Series(column, columns[column], pl.String) for column in columns])
    except UnicodeError, TypeError:
        raise InputError(f"{name} has an unpaired Unicode surrogate. Export it again.") from None
    return Table(frame, name, pl.Series(rows, dtype=pl.Int64), untyped=frozenset(untyped))
