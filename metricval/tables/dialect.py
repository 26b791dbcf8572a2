"""Detection of the separator of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Collection

from metricval.errors import is_report_text
from metricval.tables.header import HEADER_SEARCH_ROWS, count_matching_names

_SEPARATORS = ",;\t|"


def has_quoted_header(line: str, separator: str) -> bool:
    """Return True if `line` has two or more cells and all are quoted, as R writes a header."""
    return bool(re.fullmatch(rf'"[^"]*"({re.escape(separator)}"[^"]*")+\s*', line))


def detect_separator(sample: list[str], expected_columns: Collection[str]) -> str | None:
    """Return the separator of the lines in `sample`, or None if they are one column."""
    lines = [line for line in sample if line.strip()]
    if not lines:
        return None
    if has_quoted_header(lines[0], " "):
        return " "
    scores = {mark: _score_separator(sample, mark, expected_columns) for mark in _SEPARATORS}
    separator = max(scores, key=scores.__getitem__)
    if scores[separator][2]:
        return separator
    # A table with ragged rows starts with column names, or has an identifier in every line.
    for mark in _SEPARATORS:
        has_names = mark in lines[0] and not (lines[0][0] == '"' or is_report_text(lines[0]))
        if has_names or all(re.match(rf"[\w./-]*\d[\w./-]*[{mark}]", line) for line in lines):
            return mark
    return None


def _score_separator(
    sample: list[str], separator: str, expected_columns: Collection[str]
) -> tuple[int, float, int]:
    """Return a sort key: expected names found, share of rows of the modal width, and that width."""
    try:
        records = [row for row in csv.reader(sample, delimiter=separator) if "".join(row).strip()]
    except csv.Error:
        return 0, 0.0, 0
    records = records[:HEADER_SEARCH_ROWS]
    widths = Counter(len(record) for record in records if len(record) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    match_count = max(
        (count_matching_names(record, expected_columns) for record in records), default=0
    )
    if count * 2 < len(records) and match_count < 2:
        return match_count, 0.0, 0
    return match_count, count / max(len(records), 1), width
