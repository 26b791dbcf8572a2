import inspect
import subprocess
import sys
from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from metricval.options import ResamplingOptions
from metricval.stats import Bootstrap, bootstrap
from metricval.stats.estimates import estimate_mean

RESAMPLING_FUNCTIONS = [
    name for name in mv.stats.__all__ if name.islower() and name != "disagreements"
]

WORKER_IMPORT_SCRIPT = """
import os, sys, threading
import metricval as mv
from metricval.stats import bootstrap

bootstrap._MIN_THREADED_CELLS = 0
os.process_cpu_count = lambda: 2
worker_names = set()
worker_imports = set()


def record_worker(*_):
    worker_names.add(threading.current_thread().name)
    sys.setprofile(None)


def record_import(event, arguments):
    if event == "import" and threading.current_thread() is not threading.main_thread():
        worker_imports.add(arguments[0])


pairs = mv.datasets.demo()
sample = mv.Sample(pairs, "bertscore", errors="significant")
threading.setprofile(record_worker)
sys.addaudithook(record_import)
mv.stats.correlate(sample, method="spearman,kendall", resamples=1500)
for function in (mv.stats.roc, mv.stats.discriminate, mv.stats.control_length, mv.stats.blend):
    function(sample, resamples=1500)
mv.studies.sensitivity(pairs, "bleu2", text="reference", resamples=200)
assert worker_names
assert not worker_imports, worker_imports
"""


def compute_correlations(table, metrics, **options):
    sample = mv.Sample(table, metrics, errors="errors")
    return mv.stats.correlate(sample, method="spearman,kendall,pearson", resamples=500, **options)


def test_result_is_independent_of_row_order_and_other_metrics(rng):
    table = simulate_rating_study(rng, 30, 3, a=0.5, b=0.2)
    expected = compute_correlations(table.sample(fraction=1, shuffle=True, seed=1), ["a"])
    actual = compute_correlations(table, ["b", "a"]).filter(metric="a")
    assert_frame_equal(actual, expected, check_exact=True)
    assert not compute_correlations(table, ["a"], seed=1).equals(expected)


def test_result_is_independent_of_threading(rng, monkeypatch):
    table = simulate_rating_study(rng, 300, 2, a=0.5)
    expected = compute_correlations(table, ["a"])
    monkeypatch.setattr(bootstrap, "_MIN_THREADED_CELLS", 0)
    assert_frame_equal(compute_correlations(table, ["a"]), expected, check_exact=True)


@pytest.mark.slow
def test_worker_threads_import_no_module():
    result = subprocess.run(
        [sys.executable, "-c", WORKER_IMPORT_SCRIPT], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_resample_size_equals_cluster_count():
    clusters = np.repeat(np.arange(25), 2)
    weights = Bootstrap(4000).resample(lambda weights: weights, clusters)
    assert (weights[:, 0] == 1).all()
    assert (weights[::2] == weights[1::2]).all()
    assert (weights[::2].sum(axis=0) == 25).all()
    assert (weights[:, 1:] == 0).mean() == pytest.approx((24 / 25) ** 25, abs=0.005)


@pytest.mark.parametrize("cluster_count", [40, 30_000])
def test_interval_of_mean_matches_t_interval_even_with_pooled_clusters(rng, cluster_count):
    # With sorted values, pooling clusters in order instead of at random would change the width.
    values = np.sort(rng.normal(size=cluster_count))
    row = estimate_mean(values, np.arange(cluster_count), Bootstrap(4000))
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert row["ci_high"] - row["ci_low"] == pytest.approx(high - low, rel=0.06)


@pytest.mark.slow
def test_interval_has_nominal_coverage_with_four_candidates_per_study():
    population = simulate_rating_study(np.random.default_rng(0), 200_000, a=0.5)
    true_rho = -stats.spearmanr(population["a"], population["errors"]).statistic
    results = []
    for seed in range(300):
        table = simulate_rating_study(np.random.default_rng(seed), 30, 4, a=0.5)
        sample = mv.Sample(table, ["a"], errors="errors")
        results.append(mv.stats.correlate(sample, resamples=500, seed=seed))
    rows = pl.concat(results)
    assert 0.92 < ((rows["ci_low"] < true_rho) & (rows["ci_high"] > true_rho)).mean() < 0.99


@pytest.mark.parametrize(
    ("name", "value"), [("resamples", 0), ("resamples", 10**7), ("seed", -1), ("confidence", 95)]
)
def test_out_of_range_setting_is_rejected(name, value):
    with pytest.raises(mv.InputError, match=f"`{name}=`"):
        Bootstrap(**{name: value})


def test_keyword_options_match_resampling_options():
    expected = {field.name: field.type for field in fields(ResamplingOptions)}
    assert bootstrap.BootstrapOptions.__annotations__ == expected
    assert set(inspect.signature(Bootstrap).parameters) == set(expected)


def test_keyword_options_equal_bootstrap_argument(rng):
    sample = mv.Sample(simulate_rating_study(rng, 30, a=0.5), ["a"], errors="errors")
    actual = mv.stats.correlate(sample, resamples=300, seed=2, confidence=0.8)
    assert_frame_equal(actual, mv.stats.correlate(sample, Bootstrap(300, 2, 0.8)), check_exact=True)


@pytest.mark.parametrize("name", RESAMPLING_FUNCTIONS)
def test_unknown_and_conflicting_keywords_are_rejected(name):
    function = getattr(mv.stats, name)
    required = {"predicts": {}} if "predicts" in inspect.signature(function).parameters else {}
    with pytest.raises(TypeError, match="Unexpected keyword argument `methd=`"):
        function(None, methd=3, **required)
    with pytest.raises(TypeError, match="either `bootstrap=` or `seed=`"):
        function(None, Bootstrap(), seed=1, **required)
