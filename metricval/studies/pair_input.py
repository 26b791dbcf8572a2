"""Read report pairs from one table, from two files or from two lists."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from metricval.data import clustering, join, reshape
from metricval.errors import InputError, format_value_list, is_sentence
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.options import TextColumns
from metricval.studies.options.scoring import PairInput
from metricval.tables import Table, read_table
from metricval.tables.read import read_reports


def read_pairs(options: PairInput, system: str | None = None) -> tuple[Table, TextColumns]:
    """Return one row per pair, and its text columns.

    Several candidate columns are stacked, with their names in a column `system`. In two files,
    the column `system` may distinguish several candidates for one reference.
    """
    candidate_columns = parse_name_list(options.candidate)
    sides = [side for side in (options.references, options.candidates) if side is not None]
    if len(sides) != (2 if options.pairs is None else 0) or not candidate_columns:
        raise InputError("Give one table of pairs, or both `references=` and `candidates=`.")
    if options.pairs is None:
        if not options.join_by_position:
            _check_series_indexes(*sides)
        table, texts = join.join_report_files(
            _read_side(options, "references", [options.reference]),
            _read_side(options, "candidates", candidate_columns),
            options,
            parse_name_list(options.pair),
            options.join_by_position,
            system,
        )
        candidate_columns[0] = texts.candidate_column
    elif options.pair or options.join_by_position:
        raise InputError(
            "`pair=` and `join_by_position=True` join `references=` to `candidates=`. Omit them "
            "for one table of pairs."
        )
    else:
        expected_columns = [options.reference, *candidate_columns]
        table = read_table(options.pairs, expected_columns, options.sheet, parsing=options)
        texts = TextColumns(reference=options.reference, candidate=candidate_columns[0])
    if len(candidate_columns) == 1:
        return table, texts
    columns = [table.get_reports(name) for name in candidate_columns]
    systems = [column.name for column in columns]
    stacked = reshape.stack_columns(table, "system", systems, {"candidate": columns})
    text = f"The candidates are {format_value_list(systems)}, which makes {len(stacked):,} pairs."
    return stacked.with_notes(Note("source_columns", text)), TextColumns(reference=texts.reference)


def _check_series_indexes(references: Any, candidates: Any) -> None:
    """Raise if two pandas Series, which are paired by position, have conflicting indexes."""
    if not all(hasattr(side, "iloc") and side.ndim == 1 for side in (references, candidates)):
        return
    labels = (list(references.index), list(candidates.index))
    if labels[0] != labels[1] and set(labels[0]) == set(labels[1]):
        raise InputError(
            "The indexes of `references=` and `candidates=` have the same labels in different "
            "orders. Align the two Series, or set `join_by_position=True` to ignore the indexes."
        )


def _read_side(options: PairInput, side: str, text_columns: list[str]) -> Table:
    """Read the option `side`: a file, a data frame, or a sequence of reports."""
    source: Any = getattr(options, side)
    if isinstance(source, str) and is_sentence(source) and not Path(source).exists():
        raise InputError(f"`{side}=` is a string but not a path. Pass reports in a list.")
    if isinstance(source, str | os.PathLike) or hasattr(source, "columns"):
        expected_columns = [*clustering.IDENTIFIER_COLUMNS, "report", *text_columns]
        expected_columns += parse_name_list(options.pair)
        table = read_reports(source, expected_columns, parsing=options)
        return table if table.origins else replace(table, name=f"the table of {side}")
    # A set has no order, and iterating over a mapping would give its keys.
    if not hasattr(source, "__getitem__") or hasattr(source, "keys") != hasattr(source, "iloc"):
        raise InputError(f"`{side}=` must be a path, a data frame or a list of strings.")
    reports = list(source)
    for index, report in enumerate(reports):
        if not isinstance(report, str | None):
            raise InputError(
                f"`{side}=` must be a list of strings, but element {index} is a "
                f"{type(report).__name__}."
            )
    if not reports:
        raise InputError(f"`{side}=` is empty.")
    frame = pl.DataFrame({"report": reports}, {"report": pl.String})
    return Table.from_frame(frame, f"the list of {side}")
