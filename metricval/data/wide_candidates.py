"""Tables with one column per candidate, and raters' preferences between two candidates."""

import re
from collections.abc import Sequence

import polars as pl

from metricval.errors import InputError
from metricval.names import parse_name_list
from metricval.tables import cells
from metricval.tables.table import Table, normalize_column_name


def extract_candidate_tags(candidates: Sequence[str]) -> list[str]:
    """Return each name without the shared tokens: `a`, `b` for `candidate_a`, `candidate_b`."""
    token_lists = [re.findall(r"\d+|[^\d_]+", normalize_column_name(name)) for name in candidates]
    shared = set.intersection(*map(set, token_lists))
    return [
        "_".join([token for token in tokens if token not in shared] or tokens)
        for tokens in token_lists
    ]


def check_same_order(names: Sequence[str], labels: Sequence[str], option: str) -> None:
    """Raise if one of `names` shares more tokens with another of `labels` than with its own."""
    label_tokens = [set(tag.split("_")) for tag in extract_candidate_tags(labels)]
    for index, tag in enumerate(extract_candidate_tags(names)[: len(labels)]):
        overlaps = [len(tokens.intersection(tag.split("_"))) for tokens in label_tokens]
        if overlaps[index] < max(overlaps):
            raise InputError(
                f'{",".join(names)} is not in the order of {option}: "{names[index]}" would be '
                f'paired with "{labels[index]}". Use one order for both.'
            )


def find_candidate_columns(table: Table, name: str, candidates: Sequence[str]) -> list[str] | None:
    """Return one column per candidate: those that `name` lists, or `name` joined to each tag."""
    candidate_tags = extract_candidate_tags(candidates)
    if len(names := parse_name_list(name)) > 1:
        check_same_order(names, candidates, "`candidate=`")
        return [table.resolve_column(column) for column in names]
    for labels in (candidates, candidate_tags):
        for pattern in ("{0}_{1}", "{1}_{0}", "{0}{1}"):
            columns = [table.find_column(pattern.format(name, label)) for label in labels]
            if all(columns):
                return [column for column in columns if column]
    return None


def parse_preferences(table: Table, column: str, candidates: Sequence[str]) -> list[pl.Series]:
    """Return each of two candidates' ratings: 1 if preferred, 0 if not, and 0.5 for a tie."""
    if len(candidates) != 2:
        raise InputError('`preference=` needs two candidates, as in `candidate="A,B"`.')
    rating_by_choice = {"a": 1.0, "b": 0.0, "tie": 0.5}
    for names in (map(normalize_column_name, candidates), extract_candidate_tags(candidates)):
        for name, value in zip(names, (1.0, 0.0), strict=True):
            if rating_by_choice.setdefault(name, value) != value:
                raise InputError(
                    f'"{name.upper()}" is the other candidate. Swap the two in `candidate=`.'
                )
    choices = table.get_labels(column).str.to_lowercase().str.replace_all(r"[\s_-]+", "_")
    # A form's option is often a sentence, such as "Neither is closer to the reference".
    choices = choices.str.replace(r"^neither([_\W].*)?$", "tie")
    first_ratings = choices.replace_strict(rating_by_choice, default=None, return_dtype=pl.Float64)
    table.raise_on_invalid_rows(
        first_ratings.is_null() & ~cells.is_missing_marker(choices.fill_null("")),
        column,
        "{} is not A, B or tie. Correct the cell, or leave it empty if the pair was not rated.",
    )
    return [first_ratings, 1 - first_ratings]
