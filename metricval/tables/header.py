"""Detection of the header row, or of its absence."""

import re
from collections.abc import Collection, Sequence

from metricval.errors import InputError, is_report_text, is_sentence
from metricval.tables.table import normalize_column_name

HEADER_SEARCH_ROWS = 50
"""Number of leading rows that are searched for the header."""

# Words that name a column of reports, and that are no report by themselves.
_REPORT_NAME_PATTERN = (
    r"(?i)((the|model|ground|radiology|original|gold|true|target|full|generated|predicted|ref|gt"
    r"|truth|groundtruth|pred|prediction|hyp|hypothesis|hypotheses|res|result|reference|candidate"
    r"|report|text|caption|output|response|answer|finding|impression|generation|label)s?[ -]?){1,4}"
    r"|\w+_\w+|0"
)

type Cells = Sequence[str | None]


def count_matching_names(row: Cells, expected_columns: Collection[str]) -> int:
    """Count the `expected_columns` that occur in `row`."""
    names = {normalize_column_name(cell) for cell in row if cell}
    return len(names.intersection(map(normalize_column_name, expected_columns)))


def find_header_index(head: Sequence[Cells], expected_columns: Collection[str]) -> int:
    """Return the first full row, or an earlier row that has more of `expected_columns`."""
    cell_counts = [sum(bool(cell and cell.strip()) for cell in row) for row in head]
    max_count = max(cell_counts)

    def score_row(index: int) -> tuple[int, bool, int]:
        count = cell_counts[index]
        # pandas leaves its index unnamed, and users add comments after the last column.
        allows_unnamed = bool(count) and (not head[index][0] or max_count > 3)
        match_count = count_matching_names(head[index], expected_columns)
        is_full = count + allows_unnamed >= max_count
        return match_count * (count > 1 or max_count < 3), is_full, -index

    return max(range(cell_counts.index(max_count) + 1), key=score_row)


def check_header(name: str, rows: Sequence[Cells], expected_columns: Collection[str]) -> None:
    """Raise if the first of `rows` is data, whose cells must not be used or quoted as names."""
    header, *body = rows
    if count_matching_names(header, expected_columns):
        return
    kinds = {index: _classify_cell(cell) for index, cell in enumerate(header) if cell}
    body_kinds = {
        (index, _classify_cell(cell)) for row in body for index, cell in enumerate(row) if cell
    }
    resembles_body = body_kinds.issuperset(kinds.items())
    has_sentence = "sentence" in kinds.values()
    if (
        (resembles_body and (has_sentence or "number" in kinds.values()))
        or (has_sentence and any(len(row) != len(header) for row in body))
        or any(cell and is_sentence(cell) and len(cell.split()) > 4 for cell in header)
    ):
        raise InputError(
            f"{name} has no header row. Add a first row that names the columns. For one report per "
            "line, give a .txt file to `references=` and `candidates=`."
        )


def has_report_header(name: str, cells: Sequence[str], expected_columns: Collection[str]) -> bool:
    """Return True if the first of one column's non-empty `cells` is its name, and not a report."""
    first = cells[0].strip()
    if count_matching_names([first], expected_columns) or re.fullmatch(_REPORT_NAME_PATTERN, first):
        return True
    if is_report_text(first) or first.endswith(".") or cells[0] in cells[1:]:
        return False
    raise InputError(
        f'{name}: the first row may be a header or a short report. Make "report" the first row, '
        "or name the column with `reference=`, `candidate=` or `text=`."
    )


def _classify_cell(cell: str) -> str:
    if re.fullmatch(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*", cell):
        return "number"
    if is_report_text(cell):
        return "sentence"
    return "code" if re.search(r"\d", cell) else "word"
