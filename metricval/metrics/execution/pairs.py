"""The validated reference and candidate columns of a table."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from metricval.errors import InputError
from metricval.limits import MAX_REPORT_CHARACTERS
from metricval.metrics.tokenization import WHITESPACE
from metricval.notes import Note
from metricval.options import TextColumns
from metricval.tables import Table

_LENGTH_PROBLEM = (
    f"the report exceeds the limit of {MAX_REPORT_CHARACTERS:,} characters. Check for an unclosed "
    "quotation mark."
)
_EMPTY_TEXT_RULES = {
    "reference": "These have null scores.",
    "candidate": "These score 0 on each built-in metric, and RadCliQ is computed from those zeros.",
}


def read_pair_texts(table: Table, columns: TextColumns) -> pl.DataFrame:
    """Return the validated texts, as the columns `reference` and `candidate`."""
    names = {"reference": columns.reference, "candidate": columns.candidate_column}
    if len(set(map(table.resolve_column, names.values()))) == 1:
        raise InputError(
            f'{table.name}: the column "{columns.reference}" is both the reference and the '
            "candidate. Set `reference=` and `candidate=` to different columns."
        )
    texts = pl.DataFrame({role: table.get_reports(name) for role, name in names.items()})
    for role, name in names.items():
        is_too_long = texts[role].str.len_chars() > MAX_REPORT_CHARACTERS
        table.raise_on_invalid_rows(is_too_long, name, _LENGTH_PROBLEM)
    return texts


def find_empty_texts(inputs: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Return masks of the rows with an empty reference, and of the others with an empty candidate.

    Both are False throughout if `inputs` holds required metrics instead of texts.
    """
    if "reference" not in inputs:
        return (pl.repeat(False, len(inputs), eager=True),) * 2
    has_text = inputs.select(pl.col("reference", "candidate").str.contains(f"[^{WHITESPACE}]"))
    return ~has_text["reference"], has_text["reference"] & ~has_text["candidate"]


def list_study_references(
    texts: pl.DataFrame, find_studies: Callable[[], Iterable[int]] | None
) -> pl.Series:
    """Return the non-empty references, once per study. By default each row is a study."""
    studies = pl.Series(find_studies() if find_studies else range(len(texts)))
    rows = texts.select("reference", study=studies).filter(~find_empty_texts(texts)[0])
    return rows.unique(maintain_order=True)["reference"]


def build_empty_text_notes(texts: pl.DataFrame) -> Iterator[Note]:
    for (role, rule), mask in zip(_EMPTY_TEXT_RULES.items(), find_empty_texts(texts), strict=True):
        if mask.any():
            text = f"The {role} is empty in {mask.sum():,} of {len(mask):,} pairs. {rule}"
            yield Note(f"empty_{role}", text)
