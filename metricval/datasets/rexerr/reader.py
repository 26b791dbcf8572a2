"""Read the files of ReXErr."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from metricval.datasets.benchmark import (
    derive_table,
    find_file,
    read_dataset_file,
    read_required_columns,
)
from metricval.datasets.download import download_release
from metricval.errors import InputError, is_report_text, suggest_name
from metricval.notes import Note
from metricval.options import ParsingOptions, StrPath
from metricval.tables import Table
from metricval.tables.keys import check_keys_matched, check_unique_keys

URL = "https://physionet.org/files/rexerr-v1/1.0.0/"
REPORT_FILE = "ReXErr-report-level/ReXErr-report-level_{}.csv"
SENTENCE_FILE = "ReXErr-sentence-level/ReXErr-sentence-level_{}.csv"
REVIEW_FILE = "clinician-review.csv"
_SPLITS = ("train", "val", "test")
_ID_COLUMNS = ("study_id", "subject_id")

# Each class's pattern matches its labels in lower case, without spaces, articles or a plural.
_CLASS_PATTERNS = {
    "add_device": r"add(medical)?device",
    "false_finding": r"(add)?false(prediction|finding)",
    "false_negation": r"(add)?falsenegation",
    "device_name": r"changename(of)?device|(change)?devicename",
    "device_position": r"changeposition(of)?device|(change)?deviceposition",
    "severity": r"(change)?severity",
    "location": r"(change)?location",
    "measurement": r"(change)?measurement",
    "repetition": r"(add)?repetition",
    "contradiction": r"(add)?(contradiction|oppositesentence)",
    "homophone": r"(add|change(to)?)?homophone",
    "typo": r"(add)?typo",
}


@dataclass(frozen=True, eq=False)
class ReXErr:
    reports: Table
    """`study_id`, `subject_id`, `reference`, `candidate`, and `asked`, the requested classes."""
    sentences: pl.DataFrame
    """In report order: `study_id`, `original`, and for an error its `error` and `error_type`."""
    review: Table | None
    """`acceptable` and `asked`."""


def normalize_class_label(label: str) -> str:
    """Return our name for the class `label`. An unknown label is kept, unless it is report text."""
    letters = re.sub(r"[^a-z]|\b(an?|the)\b", "", label.lower())
    for name, pattern in _CLASS_PATTERNS.items():
        if re.fullmatch(f"(?:{pattern})s?", letters):
            return name
    label = " ".join(label.split())
    return "(unlabelled)" if not label or is_report_text(label) or label.endswith(".") else label


def read_rexerr(
    folder: StrPath | None,
    split: str,
    url: str | None = None,
    parsing: ParsingOptions | None = None,
) -> ReXErr:
    """Read `split` from `folder`, or else from the cache, downloading it if necessary."""
    if split not in _SPLITS:
        raise InputError(f'ReXErr has no split "{split}". {suggest_name(split, _SPLITS)}')
    names = [REPORT_FILE.format(split), SENTENCE_FILE.format(split), REVIEW_FILE]
    directory = folder or download_release("rexerr-1.0.0", url or URL, names)
    parsing = parsing if folder else None  # The options describe only the user's files.
    report_columns = ["original_report", "error_report", "errors_sampled"]
    report_table = read_dataset_file(directory, names[0], [*_ID_COLUMNS, *report_columns], parsing)
    sentence_columns = ["original_sentence", "error_sentence", "error_present", "error_type"]
    sentence_table = read_dataset_file(
        directory, names[1], [*_ID_COLUMNS, *sentence_columns], parsing
    )
    check_unique_keys(report_table, ["study_id"])
    check_keys_matched(sentence_table, report_table, ["study_id"])
    frame = pl.DataFrame(
        {
            **{name: report_table.get_identifiers(name) for name in _ID_COLUMNS},
            "reference": report_table.get_text("original_report"),
            "candidate": report_table.get_text("error_report"),
            "asked": _parse_requested_classes(report_table),
        }
    )
    sentences = _read_sentences(sentence_table)
    reports = derive_table(frame, report_table, sentence_table, rows=report_table.rows)
    reports = reports.with_notes(*_generate_notes(sentences, len(reports)))
    review_path = find_file(directory, REVIEW_FILE)
    return ReXErr(reports, sentences, _read_review(review_path, parsing) if review_path else None)


def _generate_notes(sentences: pl.DataFrame, report_count: int) -> Iterator[Note]:
    if count := report_count - sentences["study_id"].n_unique():
        text = f"{count:,} reports have no sentence rows, so they are in no curve."
        yield Note("missing_sentences", text)
    errors = sentences.drop_nulls("error_type")
    unknown = errors.filter(~pl.col("error_type").is_in(list(_CLASS_PATTERNS)))["error_type"]
    if len(unknown):
        yield Note(
            "unknown_labels",
            f"{len(unknown):,} errors have one of {unknown.n_unique():,} unknown labels, and are "
            "neither clinical nor harmless.",
        )
    if count := errors.filter(pl.col("error") == pl.col("original")).height:
        yield Note("unchanged_sentences", f"{count:,} errors leave their sentence unchanged.")


def _read_sentences(table: Table) -> pl.DataFrame:
    error_flags = table.get_numbers("error_present")
    table.raise_on_invalid_rows(
        ~error_flags.is_in([0.0, 1.0, 2.0]).fill_null(False),
        "error_present",
        "{} is not 0, 1 or 2. Correct the cell.",
    )
    labels = table.get_text("error_type")
    classes = {label: normalize_class_label(label) for label in labels.unique()}
    return pl.select(
        study_id=table.get_identifiers("study_id"),
        original=table.get_text("original_sentence").str.strip_chars(),
        error=pl.when(error_flags == 1).then(table.get_text("error_sentence").str.strip_chars()),
        error_type=pl.when(error_flags == 1).then(labels.replace_strict(classes)),
    )


def _parse_requested_classes(table: Table) -> pl.Series:
    cells = table.get_raw_text("errors_sampled")
    parsed = []
    distinct = cells.unique(maintain_order=True)
    for cell in distinct:
        try:
            labels = ast.literal_eval(cell.strip() or "[]")
        except ValueError, SyntaxError, MemoryError, RecursionError:
            labels = None
        is_list = isinstance(labels, list | tuple)
        if not (is_list and all(isinstance(label, str) for label in labels)):
            problem = "the cell is not a list such as ['Add typo']. Correct it."
            table.raise_on_invalid_rows(cells == cell, "errors_sampled", problem)
        parsed.append(sorted({normalize_class_label(label) for label in labels}))
    indices = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return pl.Series("asked", parsed, pl.List(pl.String)).gather(indices)


def _read_review(path: Path, parsing: ParsingOptions | None) -> Table:
    table = read_required_columns(path, ["errors_sampled", "acceptable"], parsing)
    answers = table.get_labels("acceptable").str.to_lowercase()
    acceptable = answers.replace_strict({"yes": 1, "no": 0}, default=None, return_dtype=pl.Float64)
    frame = pl.DataFrame({"acceptable": acceptable, "asked": _parse_requested_classes(table)})
    if count := acceptable.null_count():
        text = f"{table.name}: {count:,} verdicts are neither Yes nor No, and were excluded."
        table = table.with_notes(Note("invalid_verdicts", text))
    return derive_table(frame, table)
