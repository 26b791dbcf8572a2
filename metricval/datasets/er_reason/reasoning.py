"""ER-Reason's step-by-step reasoning task."""

import json
from functools import partial
from typing import Any

import polars as pl

from metricval.datasets.benchmark import derive_table, read_dataset_file
from metricval.datasets.er_reason.task import (
    ENCOUNTER,
    FAILURE_PATTERN,
    ErReasonTask,
    build_answer_keys,
    build_task_table,
    read_optional_file,
)
from metricval.options import ParsingOptions, StrPath
from metricval.tables import Table
from metricval.tables.keys import check_keys_matched, check_unique_keys, match_rows

_UPDATE_LEVELS = ("-2", "-1", "0", "1", "2")
_SPELLING_CORRECTIONS = {
    "aspergillosus": "aspergillosis",
    "arrythmia": "arrhythmia",
    "intraparynchemal": "intraparenchymal",
}
_STEP_KEYS = [ENCOUNTER, "differential"]
_STEP_COLUMNS = (
    "differential",
    "condition",
    "timestep",
    "dx_updates_json",
    "ranked_differential",
    "final_diagnosis",
    "is_final_step",
    "all_dxs",
)
# The published agreement between physicians on the final diagnosis.
PHYSICIANS = {"top_1": 0.526, "final_dx": 0.766}

_build_task = partial(ErReasonTask, "reasoning")


def read_reasoning(directory: StrPath, parsing: ParsingOptions | None) -> list[ErReasonTask]:
    steps = read_optional_file(directory, "sct_results.csv", _STEP_COLUMNS, parsing)
    knowledge = read_optional_file(
        directory, "clinical_knowledge_results.csv", ["final_diagnosis"], parsing
    )
    if steps is None and knowledge is None:
        return []
    truth = read_dataset_file(
        directory, "gt_clean.csv", [*_STEP_KEYS, "dxupdate", "dxtrajectory"], parsing
    )
    truth = _normalize_differentials(truth)
    check_unique_keys(truth, _STEP_KEYS)
    ranks = pl.Series(
        "ranks", [_parse_ranks(cell) for cell in truth.get_raw_text("dxtrajectory")], pl.String
    )
    truth.raise_on_invalid_rows(
        ranks.is_null() & truth.get_labels("dxtrajectory").is_not_null(),
        "dxtrajectory",
        "the cell is not a JSON object of ranks. Correct it, or leave it empty.",
    )
    updates = truth.get_numbers("dxupdate")
    truth.raise_on_invalid_rows(
        ~updates.is_in([float(level) for level in _UPDATE_LEVELS]),
        "dxupdate",
        "{} is not an integer from -2 to 2.",
    )
    encounters = truth.get_identifiers(ENCOUNTER).alias("encounter")
    truth = truth.with_columns(ranks, updates.cast(pl.Int64).alias("update"), encounters)
    # Unless an answer row marks an encounter's final step, its last row in the file is used.
    final_ranks = dict(truth.frame.select("encounter", "ranks").rows())
    tasks = (
        _build_step_tasks(_normalize_differentials(steps), truth, final_ranks)
        if steps is not None
        else []
    )
    if knowledge is not None:
        check_keys_matched(knowledge, truth, [ENCOUNTER])
        keys = build_answer_keys(knowledge).with_columns(condition=pl.lit("knowledge alone"))
        answers = _read_final_diagnoses(knowledge)
        table = _build_final_table(keys, answers, final_ranks, knowledge, truth)
        tasks.append(_build_task({"top_1": "top_1"}, table))
    return tasks


def _build_step_tasks(
    steps: Table, truth: Table, final_ranks: dict[str, str | None]
) -> list[ErReasonTask]:
    """Build the tasks of `steps`, and update `final_ranks` from the steps that it marks final."""
    true_steps = match_rows(steps, truth, _STEP_KEYS).frame
    timesteps = steps.get_numbers("timestep")
    is_invalid = timesteps.is_null() | (timesteps % 1 != 0)
    steps.raise_on_invalid_rows(is_invalid, "timestep", "{} is not an integer. Correct the cell.")
    build_answer_keys(steps, "timestep")  # raises on a duplicate timestep
    keys = build_answer_keys(steps, "differential").with_columns(part=timesteps.cast(pl.Int64))
    updates = [_parse_updates(cell) for cell in steps.get_raw_text("dx_updates_json")]
    rankings = [_parse_diagnoses(cell) for cell in steps.get_raw_text("ranked_differential")]
    step_updates = pl.Series(
        list(map(dict.get, updates, steps.get_text("differential"), strict=True)), dtype=pl.Int64
    )
    ranks = pl.Series([json.dumps(names) if names else None for names in rankings], dtype=pl.String)
    flags = steps.get_identifiers("is_final_step").str.to_lowercase()
    steps.raise_on_invalid_rows(
        ~flags.is_in(["true", "false", "1", "0"]), "is_final_step", "{} is neither true nor false."
    )
    is_final = flags.is_in(["true", "1"])
    build_answer_keys(steps.filter(is_final))  # raises on a second final step
    final_keys = keys.filter(is_final).with_columns(item="encounter").drop("part")
    final_ranks.update(zip(final_keys["item"], true_steps["ranks"].filter(is_final), strict=True))
    runs = keys.unique(["model", "condition"], maintain_order=True)
    update_table = build_task_table(keys, true_steps["update"], step_updates, steps, truth)
    rank_table = build_task_table(keys, true_steps["ranks"], ranks, steps)
    final_rank_table, diagnosis_table = (
        _build_final_table(final_keys, answers.filter(is_final), final_ranks, steps, runs=runs)
        for answers in (ranks, _read_final_diagnoses(steps))
    )
    return [
        _build_task({"dx_update": "weighted_kappa"}, update_table, _UPDATE_LEVELS, "timestep"),
        _build_task({"dx_trajectory": "rank_agreement"}, rank_table, parts="timestep"),
        _build_task({"final_dx": "rank_agreement", "top_3": "top_3"}, final_rank_table),
        _build_task({"top_1": "top_1"}, diagnosis_table),
        *_build_coherence_tasks(keys, updates, rankings, steps),
    ]


def _build_final_table(
    keys: pl.DataFrame,
    answers: pl.Series,
    final_ranks: dict[str, str | None],
    *sources: Table,
    runs: pl.DataFrame | None = None,
) -> Table:
    """Return a row for each run and each encounter in `final_ranks`, with null if unanswered."""
    run_keys = (keys if runs is None else runs).select("model", "condition")
    truth = pl.DataFrame(list(final_ranks.items()), {"item": str, "truth": str}, orient="row")
    frame = run_keys.unique(maintain_order=True).join(truth, how="cross")
    on = ["model", "condition", "item"]
    predictions = keys.select(*on, predicted=answers)
    frame = frame.join(predictions, on, "left", nulls_equal=True, maintain_order="left")
    patients = dict(keys.select("item", "cluster").rows())
    return derive_table(frame.with_columns(cluster=pl.col("item").replace(patients)), *sources)


def _build_coherence_tasks(
    keys: pl.DataFrame, updates: list[dict[str, int]], rankings: list[list[str]], steps: Table
) -> list[ErReasonTask]:
    """For each non-zero update with a rank change, test whether the two have the same sign."""
    rows = []
    step_keys = keys.select("model", "condition", "encounter", "part").rows()
    index_by_step = {key: index for index, key in enumerate(step_keys)}
    cells = steps.get_raw_text("all_dxs")
    for ((*run, encounter, step), index), cell in zip(index_by_step.items(), cells, strict=True):
        current = rankings[index]
        previous = rankings[index_by_step.get((*run, encounter, step - 1), index)]
        for name in _parse_diagnoses(cell):
            is_ranked = name in current and name in previous
            rank_gain = previous.index(name) - current.index(name) if is_ranked else 0
            if product := rank_gain * updates[index].get(name, 0):
                label = "coherent" if product > 0 else "incoherent"
                rows.append((index, f"{encounter}|{step}|{name}", label))
    if not rows:
        return []
    indices, items, labels = map(pl.Series, zip(*rows, strict=True))
    frame = keys[indices].with_columns(item=items, truth=pl.lit("coherent"), predicted=labels)
    table = derive_table(frame, steps)
    return [_build_task({"coherence": "accuracy_if_answered"}, table, parts="timestep")]


def _normalize_diagnosis(text: object) -> str:
    """Normalize case and spaces, and fix the misspellings that the benchmark's script fixes."""
    name = " ".join(str(text).lower().split()).rstrip(": ")
    for misspelling, correction in _SPELLING_CORRECTIONS.items():
        name = name.replace(misspelling, correction)
    return name


def _normalize_differentials(table: Table) -> Table:
    names = [_normalize_diagnosis(name) for name in table.get_identifiers("differential")]
    return table.with_columns(pl.Series(table.resolve_column("differential"), names))


def _parse_json(cell: str, expected_type: type) -> Any:
    try:
        value = json.loads(cell)
    except ValueError, RecursionError:
        return expected_type()
    return value if isinstance(value, expected_type) else expected_type()


def _parse_diagnoses(cell: str) -> list[str]:
    names = (name for name in _parse_json(cell, list) if isinstance(name, str))
    return list(dict.fromkeys(map(_normalize_diagnosis, names)))


def _read_final_diagnoses(table: Table) -> pl.Series:
    texts = table.get_raw_text("final_diagnosis")
    diagnoses = pl.Series([json.dumps([_normalize_diagnosis(text)]) for text in texts])
    return diagnoses.set(texts.str.contains(FAILURE_PATTERN), None)


def _parse_ranks(cell: str) -> str | None:
    entries = _parse_json(cell, dict).items()
    try:
        ranks = {
            _normalize_diagnosis(name): float(rank) for name, rank in entries if rank is not None
        }
    except TypeError, ValueError:
        return None
    return json.dumps(ranks) if ranks or cell.strip() == "{}" else None


def _parse_updates(cell: str) -> dict[str, int]:
    updates: dict[str, int] = {}
    for entry in _parse_json(cell, list):
        if isinstance(entry, dict):
            update = str(entry.get("update")).strip().removeprefix("+").removesuffix(".0")
            if update in _UPDATE_LEVELS:
                updates.setdefault(_normalize_diagnosis(entry.get("diagnosis")), int(update))
    return updates
