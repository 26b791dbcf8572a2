"""A seeded subset of `make coverage`, and a check that the benchmark omits no table."""

import numpy as np
import polars as pl
import pytest

import metricval as mv
from benchmarks.calibration.scenarios import EQUIVALENT_TABLES, SCENARIOS
from benchmarks.calibration.tally import COVERAGE, POWER, Result, Scenario, run_replicates
from metricval.registry import DATASETS
from metricval.sections.registry import SECTIONS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def simulated_tables():
    names = set()
    for scenario in SCENARIOS:
        for design in (scenario.designs[0], scenario.designs[-1]):
            data = scenario.simulate(np.random.default_rng(0), design)
            names.update(scenario.analyze(data, mv.stats.Bootstrap(99)).tables)
    return names


def test_every_section_is_simulated(simulated_tables):
    without_inference = {"disagreements", "cross_check"}
    assert set(SECTIONS) - simulated_tables - set(EQUIVALENT_TABLES) <= without_inference
    assert set(EQUIVALENT_TABLES.values()) <= simulated_tables


@pytest.mark.parametrize(
    "name", ["demo", *(name for name in DATASETS if DATASETS[name].synthetic_writer)]
)
def test_every_table_with_an_interval_or_a_p_value_is_simulated(name, simulated_tables, stand_in):
    arguments = [] if name == "demo" else [stand_in(name)]
    report = getattr(mv.studies, name.replace("-", "_"))(*arguments, resamples=200)
    names = {
        table_name
        for table_name, table in report.tables.items()
        if any(column.count() for column in table if column.name.endswith(("ci_low", "p_value")))
    }
    assert names
    assert not names - simulated_tables - set(EQUIVALENT_TABLES)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_no_cell_fails_in_a_subset_of_the_runs(scenario):
    tally = run_replicates(scenario, scenario.designs[0], range(40))
    cells = [cell for cell in tally.trials if cell.kind != POWER]
    assert cells
    # Hundreds of cells are tested on few runs, so each is held to a level of 1 in 100,000.
    assert not [cell for cell in cells if tally.has_failed(cell, confidence=0.99999)]


def test_an_interval_that_ignores_clusters_fails():
    def estimate_mean(values, bootstrap):
        margin = 1.96 * values.std(ddof=1) / np.sqrt(len(values))
        row = {"estimate": values.mean(), "ci_low": values.mean() - margin}
        return Result({"mean": pl.DataFrame([row | {"ci_high": values.mean() + margin}])})

    design = SCENARIOS[0].designs[-1]
    scenario = Scenario(
        "naive", [design], lambda rng, design: design.draw_latent(rng), estimate_mean
    )
    tally = run_replicates(scenario, design, range(100))
    (cell,) = tally.trials
    assert cell.kind == COVERAGE
    assert tally.has_failed(cell)
