"""Count the events of one scenario in one design."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.stats import binomtest

from benchmarks.calibration.designs import Design
from metricval.stats import Bootstrap

RESAMPLES = 999
MIN_COVERAGE = 0.92
MAX_FALSE_POSITIVE_RATE = 0.07
COVERAGE = "coverage"
FALSE_POSITIVE = "false positives"
POWER = "power"

type Row = Mapping[str, Any]


class Result(NamedTuple):
    tables: dict[str, pl.DataFrame]
    claims: Sequence[str] = ()


class Cell(NamedTuple):
    kind: str
    table: str
    quantity: str


@dataclass(frozen=True, eq=False)
class Scenario:
    """A simulation, the analysis that the product runs on it, and what is true in it.

    An interval's true value is the estimate on a very large sample of the same design, unless
    `find_truth` returns one. The tests compare those estimates with other libraries.
    """

    name: str
    designs: Sequence[Design]
    simulate: Callable[[Generator, Design], Any]
    analyze: Callable[[Any, Bootstrap], Result]
    classify_test: Callable[[str, Row], str | None] = lambda table, row: None
    """Returns FALSE_POSITIVE if the row's null hypothesis is true, and POWER if it is false."""
    check_findings: Callable[[Result], Mapping[Cell, bool]] = lambda result: {}
    find_truth: Callable[[Any, str, Row], float | None] = lambda population, table, row: None
    checks_intervals: bool = True


@dataclass
class Tally:
    trials: Counter[Cell] = field(default_factory=Counter)
    events: Counter[Cell] = field(default_factory=Counter)

    def add(self, other: Tally) -> None:
        self.trials.update(other.trials)
        self.events.update(other.events)

    def get_rate(self, cell: Cell) -> float:
        return self.events[cell] / self.trials[cell]

    def has_failed(self, cell: Cell, confidence: float = 0.99) -> bool:
        """Return True if the cell's binomial interval lies wholly past its limit."""
        rate = self.get_rate(cell)
        is_within_limit = (
            rate >= MIN_COVERAGE if cell.kind == COVERAGE else rate <= MAX_FALSE_POSITIVE_RATE
        )
        if cell.kind == POWER or is_within_limit:
            return False
        interval = binomtest(self.events[cell], self.trials[cell]).proportion_ci(confidence)
        if cell.kind == COVERAGE:
            return interval.high < MIN_COVERAGE
        return interval.low > MAX_FALSE_POSITIVE_RATE


def run_replicates(scenario: Scenario, design: Design, seeds: range) -> Tally:
    tally = Tally()
    for seed in seeds:
        data = scenario.simulate(np.random.default_rng([seed, len(design.studies)]), design)
        result = scenario.analyze(data, Bootstrap(RESAMPLES, seed))
        for cell, is_event in _iter_events(scenario, design, result):
            tally.trials[cell] += 1
            tally.events[cell] += bool(is_event)
    return tally


def _iter_events(scenario: Scenario, design: Design, result: Result) -> Iterator[tuple[Cell, bool]]:
    yield from scenario.check_findings(result).items()
    for name, key, row in _iter_rows(result):
        for column in ("p_value", "p_adjusted"):
            if row.get(column) is not None and (kind := scenario.classify_test(name, row)):
                yield Cell(kind, name, f"{key} {column}"), row[column] < 0.05
        for column in row if scenario.checks_intervals else ():
            if column.endswith("ci_low") and row[column] is not None:
                prefix = column.removesuffix("ci_low")
                value_column = prefix.removesuffix("_") or "estimate"
                truth = _get_truth(scenario, design, name, key, row, value_column)
                if truth is not None:
                    is_covered = row[column] - 1e-9 <= truth <= row[f"{prefix}ci_high"] + 1e-9
                    yield Cell(COVERAGE, name, f"{key} {value_column}"), is_covered


def _iter_rows(result: Result) -> Iterator[tuple[str, str, Row]]:
    """Yield each row with its key. A point on a grid of scores is keyed by its index."""
    for name, table in result.tables.items():
        if "estimate" in table.columns:
            key_columns = table.columns[: table.columns.index("estimate")]
            grid_indices: Counter[str] = Counter()
            for row in table.iter_rows(named=True):
                key = " ".join(
                    str(row[column]) for column in key_columns if not _is_grid(row, column)
                )
                if _is_grid(row, "score"):
                    grid_indices[key] += 1
                    key = f"{key} #{grid_indices[key]}"
                yield name, key, row


def _is_grid(row: Row, column: str) -> bool:
    return column == "score" and isinstance(row.get(column), float)


def _get_truth(
    scenario: Scenario, design: Design, table: str, key: str, row: Row, column: str
) -> float | None:
    population, rows = _analyze_population(scenario, design)
    if column == "estimate" and (truth := scenario.find_truth(population, table, row)) is not None:
        return truth
    return rows.get((table, key), {}).get(column)


@cache
def _analyze_population(scenario: Scenario, design: Design) -> tuple[Any, dict[tuple, Row]]:
    population = scenario.simulate(np.random.default_rng(0), design.to_population())
    result = scenario.analyze(population, Bootstrap(resamples=1))
    return population, {(name, key): row for name, key, row in _iter_rows(result)}
