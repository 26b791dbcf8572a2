"""ER-Reason's one-sentence summary task."""

from pathlib import Path

import polars as pl

from metricval.datasets.benchmark import (
    compute_content_ids,
    deduplicate_ids,
    derive_table,
    read_required_columns,
)
from metricval.datasets.er_reason.task import (
    ENCOUNTER,
    FAILURE_PATTERN,
    ErReasonTask,
    build_answer_keys,
)
from metricval.notes import Note
from metricval.options import ParsingOptions, StrPath

_FILE_SUFFIX = "_ehr_review.csv"
_TEXT_COLUMNS = ("One_Sentence_Extracted", "Generated_Summary")


def read_summaries(directory: StrPath, parsing: ParsingOptions | None) -> list[ErReasonTask]:
    """Return at most one task, whose `truth` and `predicted` are unscored texts."""
    paths = sorted(
        path
        for path in Path(directory).expanduser().rglob("*")
        if path.name.lower().endswith(_FILE_SUFFIX) and not path.name.startswith(".")
    )
    if not paths:
        return []
    tables = [read_required_columns(path, _TEXT_COLUMNS, parsing) for path in paths]
    frames = []
    for path, table in zip(paths, tables, strict=True):
        truth, generated = map(table.get_text, _TEXT_COLUMNS)
        if not table.find_column(ENCOUNTER):
            table = table.with_columns(deduplicate_ids(compute_content_ids(truth)).alias(ENCOUNTER))
        frames.append(
            build_answer_keys(table).with_columns(
                model=pl.col("model").fill_null(path.name[: -len(_FILE_SUFFIX)]),
                truth=truth,
                predicted=generated.set(generated.str.contains(FAILURE_PATTERN), None),
            )
        )
    text = (
        "Summaries are scored by stemmed ROUGE F. Concept recall needs a UMLS licence, and is not "
        "computed."
    )
    table = derive_table(pl.concat(frames), *tables).with_notes(Note("summary_metric", text))
    statistics = dict.fromkeys(("rouge_1", "rouge_2", "rouge_l"), "mean_answer")
    return [ErReasonTask("summaries", statistics, table)]
