"""The statement of how a command read its input, which precedes the slow work."""

import logging
from collections.abc import Iterable

from metricval.data.groups import Groups
from metricval.data.sample import SampleData
from metricval.errors import format_value_list
from metricval.notes import Note
from metricval.options import TextColumns
from metricval.tables import Table


def log_input_summary(
    table: Table,
    text_columns: Iterable[str],
    clusters: Groups | None = None,
    details: Iterable[str] = (),
) -> Note:
    """Log the rows, join key, text columns and clusters, and return the note for the report."""
    texts = [column for name in text_columns if (column := table.find_column(name))]
    clauses = [f"Text columns: {format_value_list(texts) or 'none'}"]
    if clusters and len(clusters.names) == len(clusters.codes):
        clauses.append("clusters: none, so the pairs are independent")
    elif clusters:
        # Names in parentheses are the internal columns that reshaping adds.
        is_named = clusters.column and not clusters.column.startswith("(")
        basis = f', by "{clusters.column}"' if is_named else ""
        clauses.append(f"clusters: {len(clusters.names):,}{basis}")
    sentences = [
        f"Input: {table.rows.n_unique():,} rows of {table.name}.",
        *(note for note in table.notes if note.code in ("join_key", "source_columns")),
        f"{'; '.join([*clauses, *details])}.",
    ]
    note = Note("input_summary", " ".join(sentences))
    logging.getLogger("metricval").info(note)
    return note


def log_sample_summary(table: Table, texts: TextColumns, data: SampleData) -> Note:
    """Like `log_input_summary`, with the rated pairs and the raters."""
    raters = data.ratings.raters
    details = [
        f"rated pairs: {len(data):,}",
        f'raters: {len(raters.names):,}, by "{raters.column}"' if raters else "raters: not named",
    ]
    text_columns = (texts.reference, texts.candidate_column)
    return log_input_summary(table, text_columns, data.clusters, details)


def remove_summarized_notes(notes: Iterable[Note]) -> tuple[Note, ...]:
    """Drop the notes that an input summary among `notes` contains."""
    notes = tuple(notes)
    summaries = " ".join(note for note in notes if note.code == "input_summary")
    return tuple(note for note in notes if note.code == "input_summary" or note not in summaries)
