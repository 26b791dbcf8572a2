"""Validate and align several models' answers to the same items, and the true answers."""

import json
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from metricval import limits
from metricval.data.arrays import Codes, Floats, Mask
from metricval.data.clustering import find_clusters
from metricval.data.groups import Groups, build_groups, factorize_identifiers, find_first_rows
from metricval.data.influence import compute_mean_influence
from metricval.data.unused_columns import check_unused_identifiers
from metricval.errors import InputError, format_value_list
from metricval.names import NameList, parse_name_list
from metricval.options import TableSource
from metricval.tables import Table, read_table
from metricval.tables.keys import check_unique_keys

type Ranking = Mapping[str, float]
"""The rank of each case-folded label. The lowest rank is the first choice; empty is no answer."""


@dataclass(frozen=True)
class AnswerOptions:
    """Predicted and true labels or rankings, for any task.

    A cell holds a label, a list that starts with the first choice, or a JSON object of ranks.
    Labels are case-insensitive. An empty cell, or a model's missing row, is a missing answer.

    Parameters
    ----------
    table
        Path, or polars or pandas frame, with the answers.
    truth
        Column of true answers. Items without one are excluded, and counted in `without_truth`.
    predicted
        One column of answers per model, or a mapping from model names to such columns. With
        `model` and `item`, the one column that holds every model's answers.
    model
        Column that names the model of each row.
    item
        Columns that together identify an item.
    cluster
        Column whose groups are resampled, or "none". By default it is inferred, as in `Sample`.
    levels
        The labels, in order. An answer with any other label counts as missing.
    step
        Column of steps. Kappa is computed within each step, and averaged.
    """

    table: TableSource
    _: KW_ONLY
    truth: str
    predicted: Mapping[str, str] | NameList
    model: str | None = None
    item: NameList = None
    cluster: str | None = None
    levels: NameList = None
    step: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class AnswerData:
    """Sequences with one element per item that has a true answer."""

    items: Table
    """The first table row of each item."""
    truth: list[Ranking]
    predicted: dict[str, list[Ranking]]
    levels: tuple[str, ...]
    clusters: Groups
    steps: Codes
    without_truth: int
    """The number of items that were excluded because they have no true answer."""

    def __len__(self) -> int:
        return len(self.truth)


def build_answer_data(options: AnswerOptions) -> AnswerData:
    """Read `options.table`, and align each model's answers with the true answers."""
    columns = options.predicted
    if not isinstance(columns, Mapping):
        columns = {name: name for name in parse_name_list(columns)}
    table = read_table(options.table, [options.truth, *columns.values()])
    if not columns or (options.model and (len(columns) > 1 or not options.item)):
        raise InputError(
            "`predicted=` needs one column per model, or one with `model=` and `item=`."
        )
    levels = tuple(parse_name_list(options.levels))
    labels = {level.casefold() for level in levels}

    def is_valid(ranking: Ranking) -> bool:
        return not labels or labels >= set(ranking)

    truth = _read_rankings(table, options.truth)
    is_invalid = pl.Series([not is_valid(ranking) for ranking in truth])
    message = f"{{}} is not one of the levels {format_value_list(levels, 20)}."
    table.raise_on_invalid_rows(is_invalid, options.truth, message)

    item_codes = np.arange(len(table))
    if item_columns := parse_name_list(options.item):
        item_codes = factorize_identifiers(table, item_columns)
        check_unique_keys(table, [*item_columns, *filter(None, [options.model])])
    first_rows = find_first_rows(item_codes)
    differs = [truth[row] != truth[first] for row, first in enumerate(first_rows[item_codes])]
    message = "the true answer differs from that in the item's first row."
    table.raise_on_invalid_rows(pl.Series(differs), options.truth, message)
    item_rows = first_rows[[bool(truth[row]) for row in first_rows]]
    if not len(item_rows):
        raise InputError(f'{table.name}: no row has a true answer in column "{options.truth}".')

    predicted = {}
    for model, (column, row_mask) in _locate_models(table, columns, options.model).items():
        rankings = _read_rankings(table.filter(pl.Series(row_mask)), column)
        rankings = [ranking if is_valid(ranking) else {} for ranking in rankings]
        by_item = dict(zip(item_codes[row_mask].tolist(), rankings, strict=True))
        predicted[model] = [by_item.get(code, {}) for code in item_codes[item_rows].tolist()]
    items = table.select_rows(pl.Series(item_rows))
    used_columns = [options.truth, *columns.values(), *filter(None, [options.model, options.step])]
    clusters, _ = find_clusters(items, options.cluster)
    steps = np.zeros(len(items), np.intp)
    if options.step:
        steps = factorize_identifiers(items, [options.step])
    truth = [truth[row] for row in item_rows]
    if options.cluster is None:
        influences = (_compute_accuracy_influence(answers, truth) for answers in predicted.values())
        check_unused_identifiers(items, clusters, influences, used_columns)
    return AnswerData(
        items, truth, predicted, levels, clusters, steps, len(first_rows) - len(items)
    )


def _compute_accuracy_influence(answers: list[Ranking], truth: list[Ranking]) -> Floats:
    def get_first_choice(ranking: Ranking) -> str | None:
        return min(ranking, key=ranking.__getitem__, default=None)

    is_correct = [
        get_first_choice(answer) == get_first_choice(true_answer)
        for answer, true_answer in zip(answers, truth, strict=True)
    ]
    return compute_mean_influence(np.array(is_correct, float))


def _locate_models(
    table: Table, columns: Mapping[str, str], model_column: str | None
) -> dict[str, tuple[str, Mask]]:
    """Return the answer column and the row mask of each model."""
    if model_column is None:
        return {name: (column, np.ones(len(table), bool)) for name, column in columns.items()}
    models = build_groups(table, model_column, limits.MAX_METRICS)
    column = next(iter(columns.values()))
    return {name: (column, models.codes == code) for code, name in enumerate(models.names)}


def _read_rankings(table: Table, name: str) -> list[Ranking]:
    column = table.frame[table.resolve_column(name)]
    if column.dtype.is_nested():
        return [_parse_ranking(cell) for cell in column.to_list()]
    return list(map(cache(_parse_ranking), table.get_labels(name)))


def _parse_ranking(cell: Any) -> Ranking:
    """Parse a label, a list of labels, a mapping from labels to ranks, or the JSON of these."""
    if isinstance(cell, str) and cell[:1] in "[{":
        try:
            cell = json.loads(cell)
        except ValueError, RecursionError:
            return {}
    labels = cell if isinstance(cell, list) else [cell]
    entries = cell.items() if isinstance(cell, dict) else zip(labels, count(1))
    ranking: dict[str, float] = {}
    for label, rank in entries:
        if label is not None and isinstance(rank, int | float) and math.isfinite(rank):
            ranking.setdefault(str(label).strip().casefold(), rank)
    return ranking
