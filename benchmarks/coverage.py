"""Simulate the coverage of every interval, and the error rate of every test and finding.

Run it as `python -m benchmarks.coverage [SCENARIO ...]`. It prints a Markdown table, and fails if
a cell's 99% binomial interval lies wholly past its limit in 1,000 runs and again in 5,000.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks.calibration import sample_size
from benchmarks.calibration.scenarios import FINDINGS, SCENARIOS
from benchmarks.calibration.tally import (
    COVERAGE,
    FALSE_POSITIVE,
    POWER,
    Cell,
    Tally,
    run_replicates,
)

RUN_COUNT = 1_000
CONFIRMATION_RUN_COUNT = 5_000
# A rarely printed row, such as the mean score at a count of 5, has too few runs for a rate.
MIN_TABULATED_RUNS = 500
_RUNS_PER_TASK = 250


def run_task(scenario_index: int, design_index: int, first_seed: int) -> Tally:
    scenario = SCENARIOS[scenario_index]
    seeds = range(first_seed, first_seed + _RUNS_PER_TASK)
    return run_replicates(scenario, scenario.designs[design_index], seeds)


def run_design(pool: Executor, scenario_index: int, design_index: int) -> Tally:
    tally = Tally()
    task = partial(run_task, scenario_index, design_index)
    for start, stop in ((0, RUN_COUNT), (RUN_COUNT, CONFIRMATION_RUN_COUNT)):
        for part in pool.map(task, range(start, stop, _RUNS_PER_TASK)):
            tally.add(part)
        if not any(map(tally.has_failed, tally.trials)):
            break
    return tally


def format_rows(scenario_name: str, tallies: dict[str, Tally]) -> Iterator[str]:
    """Yield each table's worst coverage, worst false positive rate and range of power."""
    rates: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for tally in tallies.values():
        for cell, run_count in tally.trials.items():
            if run_count >= MIN_TABULATED_RUNS:
                rates[_get_row_name(cell)][cell.kind].append(tally.get_rate(cell))
    for name, by_kind in rates.items():
        coverage, false_positives, power = (
            by_kind[kind] for kind in (COVERAGE, FALSE_POSITIVE, POWER)
        )
        columns = [
            scenario_name,
            name,
            f"{min(coverage):.1%}" if coverage else "",
            f"{max(false_positives):.1%}" if false_positives else "",
            f"{min(power):.0%} to {max(power):.0%}" if power else "",
        ]
        yield f"| {' | '.join(columns)} |"


def _get_row_name(cell: Cell) -> str:
    if cell.table == FINDINGS:
        return f"finding: {cell.quantity.partition(':')[0].replace('_', ' ')}"
    return f"`{cell.table}`"


def main(names: list[str]) -> None:
    failures = []
    # Each worker process has one core.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"))
    print("| Scenario | Table or finding | Lowest coverage | Highest false positive rate | Power |")
    print("|---|---|--:|--:|--:|")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for scenario_index, scenario in enumerate(SCENARIOS):
            if names and scenario.name not in names:
                continue
            tallies = {
                design.name: run_design(pool, scenario_index, design_index)
                for design_index, design in enumerate(scenario.designs)
            }
            print(*format_rows(scenario.name, tallies), sep="\n", flush=True)
            failures += [
                f"{scenario.name}, {design_name}: {' '.join(cell)}: {tally.get_rate(cell):.3f}"
                for design_name, tally in tallies.items()
                for cell in filter(tally.has_failed, tally.trials)
            ]
        if not names or "plan" in names:
            print("\n| Check of `plan` | Observed | Accepted range |\n|---|--:|---|")
            for description, observed, (low, high) in sample_size.run_checks(pool):
                print(f"| {description} | {observed:.3f} | {low:g} to {high:g} |", flush=True)
                failures += [] if low <= observed <= high else [description]
    sys.exit("\n".join(["Failed:", *failures]) if failures else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
