"""Reader of CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from metricval.errors import InputError, quote_value
from metricval.tables import grid
from metricval.tables.dialect import detect_separator, has_quoted_header
from metricval.tables.formulas import is_collected_table, unescape_formulas
from metricval.tables.header import HEADER_SEARCH_ROWS, check_header, find_header_index
from metricval.tables.table import Table
from metricval.tables.text import TextFile

_SAMPLE_LINE_COUNT = 500
_BATCH_SIZE = 10_000
# Unicode noncharacters, which no text contains.
_NO_SEPARATOR = "\uffff"
_CARRIAGE_RETURN = "\ufffe"

type Records = Iterator[tuple[int, list[str]]]
"""Each record's row number, counted as in a spreadsheet, and its cells."""


class _SyntaxError(InputError):
    """The text is not a table under the quoting rule that was applied."""


def read_delimited(file: TextFile, expected_columns: Collection[str], holds_reports: bool) -> Table:
    """Read every cell as text. `csv` is the parser, because polars silently pads a short row."""
    sample = list(islice(file.iterate_lines(), _SAMPLE_LINE_COUNT))
    if "".join(sample).lstrip().lower().startswith(("<!doctype", "<html")):
        raise InputError(f"{file.name} is HTML, possibly a login page. Download the table again.")
    with _disable_cell_size_limit():
        separator = detect_separator(sample, expected_columns)
        if separator is None:
            cells = _parse_single_column(file)
            table = grid.build_single_column(file.name, cells, expected_columns, holds_reports)
        else:
            table = _parse_table(file, sample, separator, expected_columns)
    if is_collected_table(table.columns):
        table = replace(table, frame=unescape_formulas(table.frame))
    return replace(table, is_delimited=True, decimal_comma=separator not in (",", None))


@contextmanager
def _disable_cell_size_limit() -> Iterator[None]:
    previous_limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def _parse_single_column(file: TextFile) -> list[str]:
    lines = file.split_lines()
    masked = (line.replace("\r", _CARRIAGE_RETURN) + "\n" for line in lines)
    try:
        records = list(_iterate_records(file.name, masked, _NO_SEPARATOR))
    except _SyntaxError:
        # Lines are literal only if no cell was quoted by a CSV writer.
        if any(line.endswith('"') and line.startswith('"') for line in lines) or any(
            line.count('"') % 2 for line in lines
        ):
            raise
        return lines
    if len(records) != len(lines) and ".tsv" in file.name.lower():
        raise _make_quoting_error(file.name, len(records), len(lines))
    return ["".join(record).replace(_CARRIAGE_RETURN, "\r") for _, record in records]


def _parse_table(
    file: TextFile, sample: list[str], separator: str, expected_columns: Collection[str]
) -> Table:
    """Apply CSV quoting, or else the rule of R's `write.table`, or for TSV no quoting."""
    first_line = next(line for line in sample if line.strip())
    is_from_r = has_quoted_header(first_line, separator)
    is_padded = separator + " " in first_line or any(f'{separator} "' in line for line in sample)

    def parse_lines(lines: Iterable[str], is_quoted: bool = True) -> Table:
        records = _iterate_records(file.name, lines, separator, is_quoted, is_padded)
        records = (item for item in records if any(map(str.strip, item[1])))
        return _build_table(file.name, records, separator, expected_columns, is_from_r)

    may_be_unquoted = separator == "\t" and not re.search(r'(^|\t)"', first_line)
    try:
        table = parse_lines(file.iterate_lines())
    except _SyntaxError as error:
        try:
            if may_be_unquoted:
                return parse_lines(file.iterate_lines(), is_quoted=False)
            if is_from_r:
                return parse_lines(line.replace('\\"', '""') for line in file.iterate_lines())
        except _SyntaxError:
            pass
        raise error from None
    if may_be_unquoted and any(column.str.contains("\n").any() for column in table.frame):
        try:
            unquoted = parse_lines(file.iterate_lines(), is_quoted=False)
        except InputError:
            return table
        if len(unquoted) != len(table):
            raise _make_quoting_error(file.name, len(table), len(unquoted))
    return table


def _build_table(
    name: str, records: Records, separator: str, expected_columns: Collection[str], is_from_r: bool
) -> Table:
    head = list(islice(records, HEADER_SEARCH_ROWS))
    if not head:
        raise InputError(f"{name} is empty.")
    rows = [record for _, record in head]
    grid.check_column_count(name, max(map(len, rows)))
    if _has_row_names(rows, separator, is_from_r):
        rows[0].insert(0, "")
    header_index = find_header_index(rows, expected_columns)
    check_header(name, rows[header_index:], expected_columns)
    header = rows[header_index]
    named_width = max(index for index, cell in enumerate(header) if cell.strip()) + 1
    # Some programs end the header, or each row but the header, with a separator.
    modal_width = Counter(map(len, rows[header_index:])).most_common(1)[0][0]

    row_numbers: list[int] = []
    batches = [pl.DataFrame(schema={str(index): pl.String for index in range(len(header))})]
    body = chain(head[header_index + 1 :], records)
    while batch := list(islice(body, _BATCH_SIZE)):
        for row_number, record in batch:
            if len(record) != len(header):
                is_padded = len(record) == modal_width >= named_width
                if not is_padded or any(record[len(header) :]):
                    raise _make_ragged_row_error(name, row_number, header, len(record), separator)
                record[:] = (record + [""] * len(header))[: len(header)]
        row_numbers.extend(row_number for row_number, _ in batch)
        cells = zip(*(record for _, record in batch), strict=True)
        batches.append(pl.DataFrame(dict(zip(batches[0].columns, cells, strict=True))))
    frame = pl.concat(batches).select(pl.when(pl.all() != "").then(pl.all()))
    source_rows = pl.Series(row_numbers, dtype=pl.Int64)
    return grid.build_table(name, header, frame, source_rows, header_index)


def _has_row_names(rows: list[list[str]], separator: str, is_from_r: bool) -> bool:
    """Return True if the header omits a first column of row names, as `write.table`'s does."""
    header, *body = rows
    if len(header) < 2 or not body or any(len(row) != len(header) + 1 for row in body):
        return False
    names = pl.Series([row[0] for row in body])
    has_names = names.is_unique().all() if is_from_r else grid.is_row_index(names)
    return has_names and (is_from_r or separator == "\t") and any(row[-1] for row in body)


def _iterate_records(
    name: str, lines: Iterable[str], separator: str, is_quoted: bool = True, is_padded: bool = False
) -> Records:
    row_number = 0
    reader = csv.reader(
        lines,
        delimiter=separator,
        strict=True,
        skipinitialspace=is_padded,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    try:
        for row_number, record in enumerate(reader, start=1):
            yield row_number, record
    except csv.Error:
        raise _SyntaxError(
            f"{name}, row {row_number + 1}: a cell has unbalanced quotation marks. Check that the "
            "file is complete and that quotation marks inside a cell are doubled, or save the "
            "table as Parquet."
        ) from None


def _make_quoting_error(name: str, quoted_count: int, unquoted_count: int) -> InputError:
    return InputError(
        f"{name} has {quoted_count:,} rows if quotation marks enclose cells, and "
        f"{unquoted_count:,} if they are text. Save it as CSV, JSON Lines or Parquet."
    )


def _make_ragged_row_error(
    name: str, row_number: int, header: list[str], width: int, separator: str
) -> InputError:
    if width < len(header):
        location = f"column {quote_value(header[width].strip())}"
        hint = "Complete the row, or remove it."
    else:
        location = f"after column {quote_value(header[-1].strip())}"
        hint = f"Quote any cell that contains {separator!r}."
    return _SyntaxError(
        f"{name}, row {row_number}, {location}: the row has {width} cell(s) and the header "
        f"has {len(header)}. {hint}"
    )
