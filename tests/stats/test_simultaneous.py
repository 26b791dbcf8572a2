import numpy as np
import polars as pl
import pytest
from scipy import stats

from metricval.stats import Bootstrap
from metricval.stats.distribution import SPARSE_TARGET, BootstrapDistribution
from metricval.stats.intervals import tidy
from metricval.stats.simultaneous import CLAIM_SIGN, add_claim_signs, compute_simultaneous_bounds

BOOTSTRAP = Bootstrap(resamples=20_000)


def create_distribution(rng, estimate, cluster_count=10_000):
    values = np.append(estimate, rng.normal(estimate, 1, BOOTSTRAP.resamples))
    return BootstrapDistribution(values, cluster_count, cluster_count)


@pytest.mark.parametrize(("is_one_tailed", "tail_count"), [(False, 2), (True, 1)])
def test_bounds_of_independent_statistics_match_sidak(rng, is_one_tailed, tail_count):
    family = {index: create_distribution(rng, 0) for index in range(8)}
    bounds = compute_simultaneous_bounds(family, BOOTSTRAP, is_one_tailed=is_one_tailed)
    expected = stats.norm.ppf((1 - 0.95 ** (1 / 8)) / tail_count)
    assert bounds[0][0] == pytest.approx(expected, abs=0.06)


def test_bounds_of_identical_statistics_match_t_interval(rng):
    family = dict.fromkeys("abc", create_distribution(rng, 0, cluster_count=10))
    expected = stats.t.ppf(0.975, 9) * np.sqrt(10 / 9)
    bounds = compute_simultaneous_bounds(family, BOOTSTRAP)
    assert bounds["a"] == pytest.approx((-expected, expected), abs=0.06)


def test_perfect_correlation_has_finite_fisher_bounds():
    family = {"a": BootstrapDistribution(np.ones(1 + BOOTSTRAP.resamples), 50, 50)}
    bounds = compute_simultaneous_bounds(family, BOOTSTRAP, use_fisher_z=True)
    assert bounds["a"] == pytest.approx((1, 1))


def test_claim_sign_requires_simultaneous_significance(rng):
    estimates = {"above": 4, "below": -4, "pointwise_only": 2.1, "null": 0}
    family = {name: create_distribution(rng, value) for name, value in estimates.items()}
    family["sparse"] = BootstrapDistribution(family["above"].values, 50, 50, None, SPARSE_TARGET)
    rows = [{"metric": name} | family[name].summarize(BOOTSTRAP) for name in family]
    table = add_claim_signs(tidy(rows, ["metric"]), family, BOOTSTRAP)
    assert table.filter(pl.col("ci_low") > 0)["metric"].to_list() == ["above", "pointwise_only"]
    assert table[CLAIM_SIGN].to_list() == [1, -1, 0, 0, 0]
