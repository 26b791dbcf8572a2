"""Parsing of ReFiSco's rows: the edit and the severity score of each line."""

import polars as pl

from metricval.notes import Note
from metricval.tables import Table, cells
from metricval.taxonomy import SEVERITY_LEVELS

COLUMNS = (
    "id",
    "indication",
    "impression_original",
    "impression_edited",
    "score",
    "annotator",
    "source",
)
_NO_EDIT_PATTERN = r"(?i)\[\s*no[\s_-]*edit\s*\]"
_DELETE_PATTERN = r"(?i)\[\s*delete\s*\]"
# No study has a prior, so any of these words indicates a spurious comparison.
_COMPARISON_PATTERN = (
    r"(?i)\b(prior|previous(ly)?|compar(ed|ison)|interval|unchanged|stable|since|again|persist\w*|"
    r"improv\w+|worsen\w*|resol(ved|ving|ution)|new|no (significant |relevant )?change)\b"
)
_IRREGULAR_ROWS = {
    "text_around_marker": "have text around a marker, and were read as the marker",
    "empty_lines": "have no text, so they do not count as lines, though their scores count",
    "missing_edits": "have a line but no edit, and were read as unedited",
    "missing_scores": "have no score, so their annotations have no MES or AES",
}


def read_lines(table: Table) -> tuple[pl.DataFrame, list[Note]]:
    """Return each row's keys, texts, score and `action`, and notes on the irregular rows."""
    original, edited = (
        table.get_text(name).str.replace_all(r"\s+", " ").str.strip_chars() for name in COLUMNS[2:4]
    )
    is_kept = edited.str.contains(_NO_EDIT_PATTERN)
    is_deleted = edited.str.contains(_DELETE_PATTERN)
    problem = "the cell has both [no edit] and [delete]. Keep one."
    table.raise_on_invalid_rows(is_kept & is_deleted, "impression_edited", problem)
    has_marker = is_kept | is_deleted
    is_blank = original == ""
    action = (
        pl.when(is_blank & (has_marker | (edited == "")))
        .then(pl.lit("none"))
        .when(is_blank)
        .then(pl.lit("insert"))
        .when(is_deleted)
        .then(pl.lit("delete"))
        .when(is_kept | (edited == "") | (edited == original))
        .then(pl.lit("keep"))
        .otherwise(pl.lit("substitute"))
    )
    lines = pl.DataFrame(
        {
            **{name: table.get_identifiers(name) for name in ("id", "annotator", "source")},
            "indication": table.get_text("indication").str.strip_chars(),
            "original": original,
            "edited": edited,
            "score": _read_scores(table),
            "has_comparison": original.str.contains(_COMPARISON_PATTERN),
            "row": table.rows,
        }
    ).with_columns(action=action)
    is_bare_marker = edited.str.to_lowercase().is_in(["[no edit]", "[delete]"])
    row_masks = {
        "text_around_marker": has_marker & ~is_bare_marker,
        "empty_lines": lines["action"] == "none",
        "missing_edits": ~is_blank & (edited == ""),
        "missing_scores": lines["score"].is_null(),
    }
    return lines, [
        Note(code, f"{table.name}: {row_mask.sum():,} rows {_IRREGULAR_ROWS[code]}.")
        for code, row_mask in row_masks.items()
        if row_mask.any()
    ]


def _read_scores(table: Table) -> pl.Series:
    text = table.get_text("score").str.strip_chars()
    words = text.str.to_lowercase().str.replace_all(r"errors?|[^a-z]", "")
    score_by_level = {
        level.replace("error", "").replace(" ", ""): float(score)
        for score, level in enumerate(SEVERITY_LEVELS)
    }
    named_scores = words.replace_strict(score_by_level, default=None)
    scores = table.get_numbers("score", strict=False).fill_null(named_scores)
    is_valid = scores.is_in(list(score_by_level.values())).fill_null(False)
    table.raise_on_invalid_rows(
        ~is_valid & ~cells.is_missing_marker(text),
        "score",
        f"{{}} is not a score. Expected 0 to 4, or one of: {', '.join(SEVERITY_LEVELS)}.",
    )
    return scores
