"""The common representation of ER-Reason's tasks."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from metricval.datasets.benchmark import derive_table, find_file, read_required_columns
from metricval.options import ParsingOptions, StrPath
from metricval.tables import Table
from metricval.tables.keys import build_row_keys, check_unique_keys

ENCOUNTER = "encounterkey"
PATIENT = "patientdurablekey"
FAILURE_PATTERN = r"(?i)^\s*(prediction failed|$)"


@dataclass(frozen=True, eq=False)
class ErReasonTask:
    name: str
    """Name of the report table that holds the task's results."""
    statistics: Mapping[str, str]
    """Maps ER-Reason's name for each result to our statistic."""
    table: Table
    """`model`, `condition`, `item`, `cluster`, `truth` and `predicted`, and any `part`."""
    levels: tuple[str, ...] = ()
    parts: str | None = None
    """What the column `part` holds: "timestep", or a "group" of encounters."""


def read_optional_file(
    directory: StrPath, name: str, columns: Sequence[str], parsing: ParsingOptions | None
) -> Table | None:
    path = find_file(directory, name)
    return read_required_columns(path, [ENCOUNTER, *columns], parsing) if path else None


def build_answer_keys(table: Table, *extra_keys: str) -> pl.DataFrame:
    """Return each row's item, encounter, cluster and run. Raise if a run answers an item twice."""
    run_columns = [name for name in ("model", "condition") if table.find_column(name)]
    check_unique_keys(table, [ENCOUNTER, *extra_keys, *run_columns])
    encounters = table.get_identifiers(ENCOUNTER)
    items = build_row_keys(table, [ENCOUNTER, *extra_keys])
    return pl.DataFrame({"item": items, "encounter": encounters}).with_columns(
        cluster=table.get_identifiers(PATIENT) if table.find_column(PATIENT) else encounters,
        **{
            name: table.get_identifiers(name) if name in run_columns else pl.lit(None, pl.String)
            for name in ("model", "condition")
        },
    )


def build_task_table(
    keys: pl.DataFrame, truth: pl.Series, predicted: pl.Series, *sources: Table
) -> Table:
    rows = sources[0].rows if len(sources[0]) == keys.height else None
    frame = keys.with_columns(truth=truth.cast(pl.String), predicted=predicted.cast(pl.String))
    return derive_table(frame, *sources, rows=rows)


def encode_answer_sets(sets: Iterable[Iterable[str] | None]) -> pl.Series:
    """Encode each set of equally valid answers as a JSON ranking in which all have rank 1."""
    ranks = [json.dumps(dict.fromkeys(sorted(answers), 1)) if answers else None for answers in sets]
    return pl.Series(ranks, dtype=pl.String)
