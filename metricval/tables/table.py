"""The `Table` type, with validated access to its columns."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import polars as pl

from metricval.errors import InputError, quote_value, suggest_name
from metricval.notes import Note
from metricval.options import ParsingOptions
from metricval.tables import cells
from metricval.tables.numbers import (
    expand_percentages,
    find_ambiguous_numbers,
    find_missing_codes,
    infer_numeric_type,
    standardize_marks,
)


@dataclass(frozen=True)
class Origin:
    """A file that a table was read from."""

    path: Path
    sha256: str


@dataclass(frozen=True, eq=False)
class Table:
    """A data frame with its source and row numbers, so that an error can name its cell.

    Cells from a text file or a workbook stay text until a column is requested as numbers:
    `007` is an identifier and `None` is a report.
    """

    frame: pl.DataFrame
    name: str
    rows: pl.Series
    """Each row's number in the source, counted as in a spreadsheet."""
    origins: tuple[Origin, ...] = ()
    notes: tuple[Note, ...] = ()
    decimal_comma: bool = False
    """Whether a comma may be a decimal mark, because the file's separator is another character."""
    untyped: frozenset[str] = frozenset()
    """Columns that have no data type in the source."""
    is_delimited: bool = False
    """Whether the source is delimited text, in which a number has no type and may have marks."""
    parsing: ParsingOptions | None = None
    source_numbers: frozenset[str] = frozenset()
    """Numeric columns of the source. Unlike computed ones, they may hold missing-value codes."""
    repeated_names: Mapping[str, str] = field(default_factory=dict)
    """The source's name of each column that was numbered because its name repeats."""
    _labels: dict[str, pl.Series] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_frame(
        cls, frame: pl.DataFrame, name: str = "the table", untyped: Iterable[str] = ()
    ) -> Table:
        """Wrap `frame` without validation, numbering its rows from 1."""
        rows = pl.int_range(1, frame.height + 1, eager=True)
        return cls(frame, name, rows, untyped=frozenset(untyped))

    def __len__(self) -> int:
        return self.frame.height

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    @property
    def is_synthetic(self) -> bool:
        """Whether a column `synthetic` is true in every row, as in our synthetic files."""
        if not self.find_column("synthetic"):
            return False
        return self.get_text("synthetic").str.to_lowercase().is_in(["true", "1", "yes"]).all()

    def find_column(self, name: str) -> str | None:
        """Return the column that matches `name`, ignoring letter case and separators, or None."""
        if name in self.frame.columns:
            return name
        normalized = normalize_column_name(name)
        repeats = [*map(normalize_column_name, self.repeated_names.values())]
        if normalized in repeats:
            problem = f"{repeats.count(normalized)} columns are named {quote_value(name)}"
            raise InputError(f"{self.name}: {problem}. Make the names unique.")
        matches = [column for column in self.columns if normalize_column_name(column) == normalized]
        if len(matches) > 1:
            raise InputError(
                f'{self.name}: "{name}" matches both column "{matches[0]}" and "{matches[1]}". '
                "Rename one of them."
            )
        return matches[0] if matches else None

    def resolve_column(self, name: str) -> str:
        """Like `find_column`, but raise if no column matches."""
        if (column := self.find_column(name)) is not None:
            return column
        for column in self.columns:
            if normalize_column_name(column.partition(",")[0]) == normalize_column_name(name):
                raise InputError(
                    f"{self.name}: {quote_value(column)} contains a comma, so it cannot be in a "
                    "list of names. Rename it."
                )
        raise InputError(f'{self.name} has no column "{name}". {suggest_name(name, self.columns)}')

    def get_source_name(self, column: str) -> str:
        return self.repeated_names.get(column, column)

    def require_columns(self, names: Iterable[str]) -> None:
        for name in names:
            self.resolve_column(name)

    def get_raw_text(self, name: str) -> pl.Series:
        """Return a column as text, with "" for an empty cell."""
        series = self.frame[self.resolve_column(name)]
        if series.dtype == pl.List(pl.String) and (series.list.len() == 1).all():
            series = series.list.first()
        if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
            raise InputError(
                f"{self.name}, column {quote_value(series.name)}: expected text or numbers, got "
                f"{series.dtype.base_type()}."
            )
        return cells.as_text(series).fill_null("")

    def get_text(self, name: str) -> pl.Series:
        """Like `get_raw_text`, but among reports unwrap a list of one, and read `NA` as empty."""
        text = self.get_raw_text(name)
        if cells.has_report_text(text):
            text = cells.unwrap_single_texts(text)
            if self.is_delimited:
                text = text.set(text.is_in(cells.MISSING_REPORT_MARKERS), "")
        return text

    def get_reports(self, name: str) -> pl.Series:
        """Like `get_text`, but raise on a spreadsheet error, a list or an object."""
        self.check_error_cells(name)
        text = cells.unwrap_single_texts(self.get_text(name))
        for index in cells.parse_containers(text):
            problem = "the cell is a list or an object. Write the text of one report."
            raise self.make_error(index, name, problem)
        return text

    def check_error_cells(self, name: str, allowed: Iterable[str] = ()) -> None:
        """Raise if the column has a spreadsheet error, such as `#REF!`, that is not `allowed`."""
        series = self.frame[self.resolve_column(name)]
        if series.dtype == pl.String:
            is_error = series.is_in(list(set(cells.ERROR_VALUES).difference(allowed)))
            problem = "{} is a spreadsheet error. Correct the formula, or clear the cell."
            self.raise_on_invalid_rows(is_error, name, problem)

    def get_labels(self, name: str) -> pl.Series:
        """Return a column of names or identifiers as stripped text, with null for an empty cell."""
        if name not in self._labels:
            self._labels[name] = cells.as_labels(self.get_text(name))
        return self._labels[name]

    def get_identifiers(self, name: str) -> pl.Series:
        """Like `get_labels`, but raise on an empty cell or a rounded number."""
        self.check_error_cells(name)
        labels = self.get_labels(name)
        self.raise_on_invalid_rows(
            cells.is_rounded_identifier(labels),
            name,
            "{} is an identifier that a spreadsheet rounded. Export the column again as text.",
        )
        problem = "the cell is empty. Fill it in, or remove the row."
        self.raise_on_invalid_rows(labels.is_null(), name, problem)
        return labels

    def get_numbers(self, name: str, *, strict: bool = True) -> pl.Series:
        """Return a column as floats, with null for an empty cell, `NA` or a missing-value code.

        A non-numeric or infinite cell raises if `strict`, and is null otherwise.
        """
        series = self.frame[self.resolve_column(name)]
        is_typed = series.dtype.is_numeric() or series.dtype == pl.Boolean
        numbers = (
            series.cast(pl.Float64).fill_nan(None)
            if is_typed
            else self._parse_numbers(name, strict)
        )
        if not math.isfinite(numbers.sum()):
            is_infinite = numbers.is_infinite().fill_null(False)
            problem = "{} is infinite. Correct the cell, or leave it empty."
            self.raise_on_invalid_rows(is_infinite & strict, name, problem)
            numbers = numbers.set(is_infinite, None)
        is_computed = is_typed and series.name not in self.source_numbers
        if self.parsing is None or is_computed or self.missing_codes == ["none"]:
            return numbers
        if self.missing_codes:
            codes = cells.parse_numbers(pl.Series(self.missing_codes), decimal_comma=False)
            numbers = numbers.set(numbers.is_in(codes.implode()).fill_null(False), None)
        if strict:
            self.raise_on_invalid_rows(
                find_missing_codes(numbers),
                name,
                "{} is far outside the other values, like a code for a missing value. List it in "
                '`missing_values=`, or set `missing_values="none"` if it is a value.',
            )
        return numbers

    @property
    def missing_codes(self) -> list[str]:
        """The lowercase entries of `missing_values=`."""
        codes = self.parsing.missing_values if self.parsing else None
        return _parse_codes(codes)

    def _parse_numbers(self, name: str, strict: bool) -> pl.Series:
        text = self.get_raw_text(name).str.strip_chars()
        if self.is_delimited and self.parsing and self.parsing.decimal:
            text = standardize_marks(text, self.parsing.decimal)
        elif strict and self.is_delimited:
            self.raise_on_invalid_rows(
                find_ambiguous_numbers(text),
                name,
                '{} has a mark that may be a thousands separator. Set `decimal=","` or '
                '`decimal="."` to the decimal mark.',
            )
        numbers = cells.parse_numbers(text, self.decimal_comma)
        if not numbers.has_nulls():
            return numbers
        is_percentage = text.str.ends_with("%")
        if is_percentage.any():
            self.raise_on_invalid_rows(
                is_percentage & (strict and (numbers != 0).any()),
                name,
                "{} is a percentage, but other cells are plain numbers. Use one scale.",
            )
            numbers = cells.parse_numbers(expand_percentages(text), self.decimal_comma)
        if strict:
            lowercase = text.str.to_lowercase()
            numbers = numbers.set(lowercase == "true", 1).set(lowercase == "false", 0)
            is_missing = cells.is_missing_marker(text) | text.is_in(cells.UNDEFINED_RESULTS)
            is_invalid = numbers.is_null() & ~is_missing & ~lowercase.is_in(self.missing_codes)
            has_comma = text.filter(is_invalid).head(1).str.contains(r"^-?[\d.]+,[\d.,]+$").any()
            hint = "Set `decimal=` to the decimal mark, correct" if has_comma else "Correct"
            problem = (
                f"{{}} is not a number. {hint} the cell, or leave it empty if it has no value."
            )
            self.raise_on_invalid_rows(is_invalid, name, problem)
        return numbers

    def get_counts(self, name: str) -> pl.Series:
        """Return a column of non-negative error counts, or of their means over raters."""
        self.check_error_cells(name, allowed=["#N/A", *map(str.upper, self.missing_codes)])
        numbers = self.get_numbers(name)
        if numbers.has_nulls():
            is_none = self.get_labels(name).str.to_lowercase() == "none"
            problem = "{} may mean no errors or not rated. Write 0, or leave it empty."
            self.raise_on_invalid_rows(is_none, name, problem)
        self.raise_on_invalid_rows(
            numbers < 0,
            name,
            "{} is negative, but an error count must be 0 or more. Correct the cell, or leave it "
            "empty if the report was not rated.",
        )
        return numbers

    def raise_on_invalid_rows(self, is_invalid: pl.Series, name: str, problem: str) -> None:
        """Raise for the first invalid row, if any. `{}` in `problem` is replaced by its cell."""
        if is_invalid.any():
            indices = is_invalid.fill_null(False).arg_true()
            cell = quote_value(self.frame[self.resolve_column(name)][indices[0]])
            remainder = f" ({len(indices) - 1:,} more in this column.)" if len(indices) > 1 else ""
            raise self.make_error(indices[0], name, problem.replace("{}", cell) + remainder)

    def make_error(self, index: int, name: str | None, problem: str) -> InputError:
        """Return an error located at the row `index` and, if given, the column `name`."""
        column = f", column {quote_value(self.find_column(name) or name)}" if name else ""
        return InputError(f"{self.name}, row {self.rows[int(index)]}{column}: {problem}")

    def with_columns(self, *columns: pl.Series) -> Table:
        names = {column.name for column in columns}
        return replace(
            self,
            frame=self.frame.with_columns(*columns),
            untyped=self.untyped - names,
            source_numbers=self.source_numbers - names,
        )

    def select_rows(self, positions: pl.Series) -> Table:
        return replace(self, frame=self.frame[positions], rows=self.rows.gather(positions))

    def filter(self, keep: pl.Series) -> Table:
        return replace(self, frame=self.frame.filter(keep), rows=self.rows.filter(keep))

    def with_notes(self, *notes: Note) -> Table:
        return replace(self, notes=(*self.notes, *notes))

    def to_text_frame(self) -> pl.DataFrame:
        """Return the frame as read, but with a decimal point in each column of decimal commas."""
        decimal = self.parsing.decimal if self.parsing and self.is_delimited else None
        if not (self.decimal_comma or decimal):
            return self.frame
        converted = []
        for name in self._list_castable_columns():
            text = self.frame[name]
            if not text.str.contains(r"^-?\d[\d.,]*$").any():
                continue
            standard = text.str.replace(",", ".", literal=True)
            if decimal:
                standard = standardize_marks(text, decimal)
            is_number = cells.parse_numbers(standard, decimal_comma=False).is_not_null()
            is_numeric = (is_number | cells.is_missing_marker(text.fill_null(""))).all()
            if is_numeric and (decimal or not find_ambiguous_numbers(text).any()):
                converted.append(standard)
        return self.frame.with_columns(converted)

    def to_typed_frame(self) -> pl.DataFrame:
        """Return the frame, with each untyped column cast to numbers if that changes no digit."""
        frame = self.to_text_frame()
        names = self._list_castable_columns()
        return frame.with_columns(infer_numeric_type(frame[name]) for name in names)

    def _list_castable_columns(self) -> list[str]:
        return [
            column
            for column in self.columns
            if column in self.untyped and not re.search(r"(^|_)id$", normalize_column_name(column))
        ]


def _parse_codes(codes: object) -> list[str]:
    """Accept numbers as well as text: `99`, `[99, -99]` and `"99,-99"`."""
    if codes is None:
        return []
    items = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    return [code.strip().lower() for item in items for code in str(item).split(",")]


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Case-fold `name`, and replace each run of spaces, hyphens and underscores with `_`."""
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()
