"""Read the files of RaTE-Eval."""

import polars as pl

from metricval.datasets.benchmark import (
    Benchmark,
    compute_content_ids,
    deduplicate_ids,
    derive_table,
    find_file,
    read_required_columns,
)
from metricval.errors import InputError
from metricval.notes import Note
from metricval.options import ParsingOptions, SampleRoles, StrPath

TASK_DIRECTORIES = {"sentence": "Task1_sentence_rate", "paragraph": "Task2_paragraph_rate"}
_TEXT_COLUMNS = ("gt_report", "similar_report")


def read_rate_eval(
    folder: StrPath, task: str, split: str, parsing: ParsingOptions | None = None
) -> Benchmark:
    """Read a task's split. A higher rating is worse for sentences, and better for paragraphs."""
    if (task, split) not in (("sentence", "train"), ("sentence", "test"), ("paragraph", "test")):
        raise InputError(
            'RaTE-Eval has `task="sentence"` with `split="train"` or `split="test"`, and '
            '`task="paragraph"` with `split="test"`.'
        )
    name = f"{TASK_DIRECTORIES[task]}/rate_{split}.csv"
    path = find_file(folder, name)
    other_directories = set(TASK_DIRECTORIES.values()) - {TASK_DIRECTORIES[task]}
    if path is None or path.parent.name in other_directories:
        raise InputError(
            f"{folder} has no file {name}. Pass the data set's directory, or change `task=`."
        )
    rating_column = "normalized" if task == "sentence" else "Score"
    group_column = "file_name" if task == "sentence" else "type"
    source = read_required_columns(path, [*_TEXT_COLUMNS, rating_column, group_column], parsing)
    reference, candidate = map(source.get_text, _TEXT_COLUMNS)
    ratings = source.get_numbers(rating_column, strict=False)
    is_out_of_range = (ratings < 0) | ((ratings > 5) & (task == "paragraph"))
    problem = "{} is outside the rating scale. Correct the cell, or leave it empty."
    source.raise_on_invalid_rows(is_out_of_range, rating_column, problem)
    frame = pl.DataFrame(
        {
            "pair_id": deduplicate_ids(compute_content_ids(reference, candidate)),
            "same_reference": compute_content_ids(reference),
            "reference": reference,
            "candidate": candidate,
            rating_column: ratings,
            group_column: source.get_labels(group_column),
        }
    )
    table = derive_table(frame, source, rows=source.rows)
    if ratings.has_nulls():
        text = f"{source.name}: {ratings.null_count():,} ratings are missing or not numeric."
        table = table.with_notes(Note("invalid_ratings", text))
    roles = SampleRoles(
        errors=rating_column if task == "sentence" else None,
        rating=None if task == "sentence" else rating_column,
        cluster="same_reference",
        study="same_reference",
        blank="unrated",
    )
    selection = Note("dataset_selection", f"The {split} split of the {task} task was used.")
    hint = Note("dataset_tasks", "RaTE-Eval has a sentence task and a paragraph task: see `task=`.")
    return Benchmark(table.with_notes(hint), roles, statements=(selection,))
