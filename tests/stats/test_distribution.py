import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from metricval.stats import Bootstrap
from metricval.stats.distribution import BootstrapDistribution, check_support


def summarize_values(values, cluster_count, bootstrap):
    return BootstrapDistribution(values, cluster_count, cluster_count).summarize(bootstrap)


def test_interval_is_expanded_percentile_interval(rng):
    values = rng.normal(size=100_001)
    row = summarize_values(values, 12, Bootstrap(100_000))
    tail = stats.norm.cdf(-np.sqrt(12 / 11) * stats.t.ppf(0.975, 11))
    expected = np.quantile(values[1:], [tail, 1 - tail])
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(expected, abs=0.003)


@given(st.floats(-4, 4), st.integers(10, 200), st.sampled_from([0.8, 0.9, 0.95]))
def test_p_value_is_consistent_with_interval(shift, cluster_count, confidence):
    values = np.random.default_rng(0).normal(shift, size=2001)
    row = summarize_values(values, cluster_count, Bootstrap(2000, confidence=confidence))
    assert (row["p_value"] < 1 - confidence) == (row["ci_low"] > 0 or row["ci_high"] < 0)


@pytest.mark.parametrize(("cluster_count", "floor"), [(100, 0.00035), (10, 0.0064)])
def test_p_value_has_floor(cluster_count, floor):
    row = summarize_values(np.linspace(1, 2, 10_001), cluster_count, Bootstrap())
    assert row["p_is_floor"]
    assert row["p_value"] == pytest.approx(floor, rel=0.02)


@pytest.mark.parametrize(
    ("human", "field", "code"),
    [
        ([], "no_estimate", "no_rows"),
        ([0, 1], "no_estimate", "too_few_rows"),
        ([1] * 20, "no_estimate", "constant_target"),
        (range(9), "no_interval", "too_few_clusters"),
        ([0] * 11 + [1] * 9, "no_interval", "sparse_target"),
    ],
)
def test_null_reason_has_code_that_selects_replacement_text(human, field, code):
    support = check_support(np.arange(len(human)), np.array(human, float))
    assert getattr(support, field).code == code
    assert getattr(support.with_reasons({code: "replaced"}), field) == "replaced"
    assert getattr(support.with_reasons({"other": "replaced"}), field) == getattr(support, field)
