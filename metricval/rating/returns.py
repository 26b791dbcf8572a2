"""Read the entries of the returned workbooks, and match each to its report pair."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from metricval.errors import InputError
from metricval.rating.key import KEY_FILE_NAME, RatingKey
from metricval.rating.protocols import COMMENT, DONE, ITEM, MAX_ERROR_COUNT, TEXT_COLUMNS
from metricval.rating.workbook import INSTRUCTIONS_SHEET, RATINGS_SHEET
from metricval.tables import Table, read_table
from metricval.tables.files import read_file_bytes
from metricval.tables.keys import check_unique_keys
from metricval.tables.table import Origin
from metricval.tables.workbook import read_sheets

_TRUE_VALUES = ("yes", "y", "x", "done", "true", "1")
_FALSE_VALUES = ("no", "n", "false", "0")


def find_workbooks(directory: Path) -> list[Path]:
    """Return the rating workbooks under `directory`, identified by sheet name and not file name."""
    return [
        path
        for path in sorted(directory.rglob("*"))
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
        and not path.name.startswith(("~$", "."))
        and {RATINGS_SHEET, INSTRUCTIONS_SHEET}
        & set(read_sheets(path.name, read_file_bytes(path)[1]))
    ]


def read_returns(paths: Iterable[Path], key: RatingKey) -> tuple[pl.DataFrame, list[Origin]]:
    """Return one row per item that is marked done or has an entry, and each file's origin.

    The columns are `item`, `pair_index`, `done`, `comment`, the protocol's entries and `rater`.
    """
    tables = [read_table(path, [ITEM, *TEXT_COLUMNS, DONE], RATINGS_SHEET) for path in paths]
    entries = pl.concat(_read_entries(table, key) for table in tables)
    entries = entries.sort("done", descending=True, maintain_order=True)
    # A rater may return a file twice, and the blank original may still be in the directory.
    conflicts = (
        entries.filter("done")
        .unique(["item", *key.build_protocol().entries], maintain_order=True)
        .filter(pl.col("item").is_duplicated())
    )
    if conflicts.height:
        item = conflicts["item"][0]
        files = conflicts.filter(item=item)["file"]
        raise InputError(
            f"{files[0]} and {files[1]} rate item {item} differently. Move the older file out of "
            "the directory."
        )
    entries = entries.unique("item", keep="first", maintain_order=True).drop("file")
    return entries, [table.origins[0] for table in tables]


def _read_entries(table: Table, key: RatingKey) -> pl.DataFrame:
    protocol = key.build_protocol()
    items = table.get_identifiers(ITEM)
    rater = next((name for name in key.items if items.is_in(list(key.items[name])).any()), None)
    if rater is None:
        raise InputError(
            f"{table.name} is from another study: none of its items is in {KEY_FILE_NAME}. Move "
            "it out of the directory."
        )
    table.raise_on_invalid_rows(
        ~items.is_in(list(key.items[rater])),
        ITEM,
        f'{{}} is not an item of the rater "{rater}". Restore the cell, or remove the row.',
    )
    check_unique_keys(table, [ITEM])
    pair_indices = items.replace_strict(key.items[rater], return_dtype=pl.Int64)
    for heading, column in TEXT_COLUMNS.items():
        expected = pl.Series(key.pairs[column], dtype=pl.String).gather(pair_indices).fill_null("")
        table.raise_on_invalid_rows(
            _normalize_texts(table.get_text(heading)) != _normalize_texts(expected),
            heading,
            "this is not the text of the row's item. Undo any edit, or any sorting of only some "
            "of the columns.",
        )
    labels = table.get_labels(DONE).str.to_lowercase()
    problem = '{} is neither "yes" nor "no". Correct the cell.'
    table.raise_on_invalid_rows(~labels.is_in([*_TRUE_VALUES, *_FALSE_VALUES]), DONE, problem)
    is_done = labels.is_in(_TRUE_VALUES).fill_null(False)
    values = pl.DataFrame(
        {
            name: _parse_column(table, re.sub(r"\s", " ", heading), protocol.choices, is_done)
            for name, heading in protocol.entries.items()
        }
    )
    has_entry = values.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return (
        pl.select(item=items, pair_index=pair_indices, done=is_done)
        .with_columns(comment=table.get_labels(COMMENT))
        .hstack(values.fill_null(0))
        .with_columns(rater=pl.lit(rater), file=pl.lit(table.name))
        .filter(is_done | has_entry)
    )


def _parse_column(
    table: Table, heading: str, choices: tuple[str, ...], is_done: pl.Series
) -> pl.Series:
    """Return the column's indices into `choices`, or its counts if `choices` is empty."""
    if not choices:
        table.check_error_cells(heading)
        counts = table.get_counts(heading)
        problem = f"{{}} is not an integer from 0 to {MAX_ERROR_COUNT}. Correct the cell."
        is_invalid = (counts % 1 != 0) | (counts > MAX_ERROR_COUNT)
        table.raise_on_invalid_rows(is_invalid, heading, problem)
        return counts.cast(pl.Int64)
    level_by_label = {
        label.lower(): level
        for level, choice in enumerate(choices)
        for label in (choice, *choice.split(" ", 1))
    }
    labels = table.get_labels(heading).str.to_lowercase()
    levels = labels.replace_strict(level_by_label, default=None, return_dtype=pl.Int64)
    problem = "{} is not one of the levels. Choose one from the cell's list."
    table.raise_on_invalid_rows(levels.is_null() & labels.is_not_null(), heading, problem)
    problem = "the row is marked done, but has no level. Choose one, or clear the mark."
    table.raise_on_invalid_rows(levels.is_null() & is_done, heading, problem)
    return levels


def _normalize_texts(texts: pl.Series) -> pl.Series:
    """Remove what a spreadsheet may alter: whitespace, punctuation and `_xHHHH_` escapes."""
    return texts.str.replace_all(r"_x[0-9A-Fa-f]{4}_|[\W_]", "")
