"""Check that a study of the planned size has the planned interval width and power."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from metricval.stats.sample_size import compute_required_studies, estimate_pilot_design

PLAN_REPLICATES = 1_000
RESAMPLES = 999
PLAN_CORRELATIONS = {"better": 0.6, "worse": 0.35}

type Check = tuple[str, float, tuple[float, float]]
"""A description, the observed value and its accepted range."""


def run_plan_replicate(seed: int, study_count: int, per_study: int) -> tuple[float, bool]:
    """Return the interval's width, and whether the two metrics differ significantly."""
    rng = np.random.default_rng([seed, per_study])
    table = simulate_rating_study(rng, study_count, per_study, **PLAN_CORRELATIONS)
    sample = mv.Sample(table, list(PLAN_CORRELATIONS), errors="errors")
    bootstrap = mv.stats.Bootstrap(RESAMPLES, seed)
    row = mv.stats.correlate(sample, bootstrap).row(0, named=True)
    return row["ci_high"] - row["ci_low"], mv.stats.compare(sample, bootstrap)["p_value"][0] < 0.05


def average_replicates(
    pool: Executor, function: Callable, count: int, **options: float
) -> np.ndarray:
    """Return the mean of `function(seed, **options)` over `count` seeds."""
    results = pool.map(partial(function, **options), range(count), chunksize=100)
    return np.mean(list(results), axis=0)


def run_checks(pool: Executor) -> Iterator[Check]:
    average_plans = partial(average_replicates, pool, run_plan_replicate, PLAN_REPLICATES)
    for label, per_study in (("independent rows", 1), ("4 candidates per study", 4)):
        pilot = simulate_rating_study(
            np.random.default_rng(1), 50_000, per_study, **PLAN_CORRELATIONS
        )
        design = estimate_pilot_design(mv.Sample(pilot, list(PLAN_CORRELATIONS), errors="errors"))
        required = compute_required_studies(design, 0.05, width=0.25, power=0.8)
        count_for_width, count_for_power = required["n_clusters"]
        width, _ = average_plans(study_count=count_for_width, per_study=per_study)
        _, power = average_plans(study_count=count_for_power, per_study=per_study)
        yield f"Ratio of the width to the planned width, {label}", width / 0.25, (0.9, 1.1)
        yield f"Power when 0.80 was planned, {label}", power, (0.72, 0.88)
