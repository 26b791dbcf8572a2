"""Read the files of ChestAgentBench."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from metricval.datasets.benchmark import derive_table, read_required_columns
from metricval.datasets.chestagentbench.answer_parser import parse_letter
from metricval.errors import InputError
from metricval.notes import Note
from metricval.options import ParsingOptions, TableSource
from metricval.tables import Table
from metricval.tables.keys import check_keys_matched, check_unique_keys
from metricval.tables.read import read_log_or_table

LETTERS = tuple("ABCDEF")
LONGEST = "(longest option)"
_ID_COLUMNS = ("full_question_id", "question_id")
_OPTION_PATTERN = re.compile(r"(?:^|\s)\(?([A-F])[).:]\s")


type PredictionSources = TableSource | Sequence[TableSource] | Mapping[str, TableSource]


@dataclass(frozen=True, eq=False)
class Questions:
    table: Table
    """One row per question, with its `answer`, `case_id`, `categories`, `type` and `n_images`."""
    models: dict[str, str]
    """Each model's column of letters, with null for a missing or unreadable answer."""


def read_chestagentbench(
    metadata: TableSource, predictions: PredictionSources, parsing: ParsingOptions | None = None
) -> Questions:
    columns = ["question", "answer", "categories", "images", "case_id", "type"]
    source = read_required_columns(metadata, columns, parsing)
    answer = source.get_identifiers("answer").str.to_uppercase().str.strip_chars("[]\"' ")
    source.raise_on_invalid_rows(
        ~answer.is_in(LETTERS), "answer", "{} is not a letter from A to F. Correct the cell."
    )
    categories = (
        source.get_text("categories").str.to_lowercase().str.extract_all(r"[a-z][a-z /-]*[a-z]")
    )
    longest_options = [_find_longest_option(text) for text in source.get_text("question")]
    frame = pl.DataFrame(
        {
            "case_id": source.get_identifiers("case_id"),
            "answer": answer,
            "categories": categories.list.eval(pl.element().filter(pl.element() != "reasoning")),
            "type": source.get_labels("type").fill_null("(no type)"),
            "n_images": _count_images(source),
            LONGEST: pl.Series(longest_options, dtype=pl.String),
        }
    )

    models = {}
    files = []
    for number, (name, file) in enumerate(_map_models_to_files(predictions).items()):
        predicted = read_log_or_table(file, [*_ID_COLUMNS, "model_answer"], parsing)
        letters, note = _parse_predictions(source, predicted, name)
        models[name] = f"model {number}"
        frame = frame.with_columns(letters.alias(models[name]))
        files.append(predicted.with_notes(note))
    return Questions(derive_table(frame, source, *files, rows=source.rows), models)


def _map_models_to_files(predictions: PredictionSources) -> Mapping[str, TableSource]:
    """Name each model after its file's stem, unless `predictions` is a mapping already."""
    if isinstance(predictions, Mapping):
        return predictions
    files: Sequence[Any] = predictions if isinstance(predictions, list | tuple) else [predictions]
    files_by_model = {
        Path(str(file).removesuffix(".gz")).stem
        if isinstance(file, str | os.PathLike)
        else f"model {number}": file
        for number, file in enumerate(files, 1)
    }
    if not files_by_model or len(files_by_model) < len(files):
        raise InputError(
            "`predictions=` needs one or more files with distinct names, which name the models."
        )
    return files_by_model


def _parse_predictions(questions: Table, predictions: Table, model: str) -> tuple[pl.Series, Note]:
    """Return the predicted letter of each question, and a note that counts the nulls."""
    id_columns = filter(predictions.find_column, _ID_COLUMNS)
    complete_columns = (name for name in id_columns if not predictions.get_labels(name).has_nulls())
    column = next(complete_columns, "question_id")
    prediction_ids = predictions.get_identifiers(column)
    # MedRAX writes either identifier as "question_id".
    question_column = max(
        filter(questions.find_column, (column, *_ID_COLUMNS)),
        key=lambda name: prediction_ids.is_in(questions.get_labels(name).implode()).sum(),
        default=column,
    )
    check_unique_keys(questions, [question_column])
    check_unique_keys(predictions, [column])
    question_ids = questions.get_identifiers(question_column)
    renamed_ids = question_ids.alias(questions.find_column(column) or column)
    check_keys_matched(predictions, questions.with_columns(renamed_ids), [column])
    texts = (
        predictions.get_text("model_answer")
        if predictions.find_column("model_answer") or not predictions.find_column("status")
        else pl.repeat("", len(predictions), eager=True)
    )
    letters = pl.Series([parse_letter(text) for text in texts], dtype=pl.String)
    failed_count = (~texts.str.contains(r"\S")).sum()
    note = Note(
        "unanswered_questions",
        f"{model}: of {len(questions):,} questions, {len(questions) - len(predictions):,} are "
        f"missing, {failed_count:,} failed and {letters.null_count() - failed_count:,} have an "
        "unreadable answer. All these count as wrong.",
    )
    return question_ids.replace_strict(prediction_ids, letters, default=None), note


def _count_images(table: Table) -> pl.Series:
    def count_leaves(images: object) -> int:
        return sum(map(count_leaves, images)) if isinstance(images, list) else int(bool(images))

    counts = []
    for index, cell in enumerate(table.frame[table.resolve_column("images")].to_list()):
        is_json = isinstance(cell, str) and cell.startswith("[")
        try:
            counts.append(count_leaves(json.loads(cell.replace("'", '"')) if is_json else cell))
        except ValueError:
            problem = "the cell is not a list of images. Correct it."
            raise table.make_error(index, "images", problem) from None
    return pl.Series(counts)


def _find_longest_option(question: str) -> str | None:
    """Return the letter of the longest option, if `question` lists its options in order."""
    matches = list(_OPTION_PATTERN.finditer(question))
    start = "".join(match[1] for match in matches).rfind("AB")
    options: list[re.Match[str]] = []
    for match in matches[start:] if start >= 0 else ():
        if len(options) < len(LETTERS) and match[1] == LETTERS[len(options)]:
            options.append(match)
    ends = [*(match.start() for match in options[1:]), len(question)]
    # An instruction may follow the last option, after a line break.
    lengths = {
        match[1]: len(question[match.end() : end].strip().split("\n")[0])
        for match, end in zip(options, ends, strict=False)
    }
    return max(lengths, key=lengths.__getitem__, default=None)
