"""Joins of two files of reports, and selection of a file's score columns."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from metricval.data import clustering, join_keys
from metricval.data.report_text import contains_report_text
from metricval.errors import InputError, format_value_list, is_report_text
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.options import TextColumns
from metricval.tables.keys import check_keys_matched, check_unique_keys
from metricval.tables.table import Table, normalize_column_name

# Columns whose names state their role. ReXrank's files have "model_prediction".
_ROLE_COLUMNS = {"reference": ("reference",), "candidate": ("candidate", "model_prediction")}


def find_score_columns(
    scores: Table, ratings: Table, on: Sequence[str]
) -> tuple[list[str], list[Note]]:
    """Return the numeric columns of `scores` not copied from `ratings`, and a note on the rest."""
    keys = {*clustering.find_identifier_columns(scores), *map(scores.resolve_column, on)}
    # A column that was copied unchanged from an export is not a score.
    new_columns = [
        name
        for name in scores.columns
        if name not in keys
        and not (
            ratings.find_column(name)
            and scores.get_text(name).is_in(ratings.get_text(name).implode()).all()
        )
    ]
    names = [
        name
        for name in new_columns
        if not join_keys.is_index_column(name)
        and scores.get_numbers(name, strict=False).is_not_null().any()
    ]
    if not names:
        raise InputError(f"{scores.name} has no new numeric column to use as a score.")
    ignored_columns = [name for name in new_columns if name not in names]
    ignored = format_value_list(ignored_columns)
    text = f"{scores.name}: these columns are unnamed or not numeric, and were ignored: {ignored}."
    return names, [Note("ignored_columns", text)] if ignored_columns else []


def join_report_files(
    references: Table,
    candidates: Table,
    texts: TextColumns,
    key: Sequence[str] = (),
    by_position: bool = False,
    system: str | None = None,
) -> tuple[Table, TextColumns]:
    """Join a file of references to a file of candidates. Return the pairs and their text columns.

    The result has the first of `texts.candidate`; the others remain as columns.
    """
    candidate, *further_candidates = parse_name_list(texts.candidate)
    reference_column = _find_report_column(references, texts.reference, "reference", key)
    candidate_column = _find_report_column(candidates, candidate, "candidate", key)
    if by_position or (not key and len(references.columns) == len(candidates.columns) == 1):
        candidates, references = join_keys.add_positions(candidates, references)
        key = [join_keys.POSITION_COLUMN]
    excluded = [*further_candidates, candidate_column]
    if normalize_column_name(reference_column) != "reference":
        excluded.append(reference_column)
        if candidates.find_column("reference") and not references.find_column("reference"):
            # The candidates' own copy of the references verifies the join.
            references = references.with_columns(
                references.get_reports(reference_column).alias("reference")
            )
    join = join_keys.join_tables(candidates, references, key, excluded)
    system_columns = clustering.find_nonempty_columns(candidates, [system or "system"])
    check_unique_keys(candidates, list(dict.fromkeys([*join.key, *system_columns])))
    if all(map(references.find_column, join.key)):
        check_keys_matched(references, candidates, join.key)

    reference_texts = join.matched.get_reports(reference_column)
    candidate_texts = candidates.get_reports(candidate_column)
    other_columns = [
        *candidates.frame.drop(candidate_column),
        *(
            column
            for column in join.matched.frame.drop(reference_column)
            if not candidates.find_column(column.name)
        ),
    ]
    if candidate == "candidate" and candidate_texts.equals(reference_texts):
        _check_no_other_candidate(candidates, candidate_column, join.key)
    names = [texts.reference, candidate]
    occupied = {normalize_column_name(column.name) for column in other_columns}
    if len({*map(normalize_column_name, names)} - occupied) < 2:
        names = ["reference", "candidate"]
    # A column that has the name of a text column keeps its values under another name.
    other_columns = [
        column.alias(f"{column.name}_input")
        if normalize_column_name(column.name) in names
        else column
        for column in other_columns
        if column.name != join_keys.POSITION_COLUMN
    ]
    text = (
        f'The references are "{reference_column}" of {references.name}, and the candidates are '
        f'"{candidate_column}" of {candidates.name}.'
    )
    frame = pl.DataFrame(
        [*other_columns, reference_texts.alias(names[0]), candidate_texts.alias(names[1])]
    )
    joined = replace(
        candidates,
        frame=frame,
        origins=references.origins + candidates.origins,
        notes=(*references.notes, *candidates.notes, *join.notes, Note("source_columns", text)),
    )
    return joined, TextColumns(reference=names[0], candidate=names[1])


def _find_report_column(table: Table, name: str, role: str, key: Sequence[str]) -> str:
    """Return the column `name` if it was given, or else the only one that can hold the reports."""
    if table.columns == ["report"]:
        return "report"
    if name != role:
        return table.resolve_column(name)
    if column := next(filter(None, map(table.find_column, _ROLE_COLUMNS[role])), None):
        return column
    identifiers = [*clustering.find_identifier_columns(table), *map(table.find_column, key)]
    columns = [name for name in clustering.list_scalar_columns(table) if name not in identifiers]
    options = [
        name
        for name in columns
        if normalize_column_name(name) == "report"
        or contains_report_text(table, name)
        or sum(map(is_report_text, table.get_text(name).head(100))) * 2 > min(len(table), 100)
    ] or columns
    if len(options) != 1:
        raise InputError(
            f"{table.name}: the column of {role} reports is not evident. Name it with `{role}=`. "
            f"The columns are {format_value_list(table.columns, 20)}."
        )
    return options[0]


def _check_no_other_candidate(candidates: Table, column: str, key: Sequence[str]) -> None:
    """Raise if the inferred `column` is a copy of the references, and another could be meant."""
    other_columns = [
        name
        for name in clustering.list_scalar_columns(candidates)
        if name not in (column, *key)
        and candidates.get_text(name).str.contains(r"\p{L}").any()
        and name not in clustering.find_identifier_columns(candidates)
    ]
    if other_columns and normalize_column_name(column) not in _ROLE_COLUMNS["candidate"]:
        raise InputError(
            f'{candidates.name}: column "{column}" equals the references in every row. Name the '
            "column of generated reports with `candidate=`."
        )
