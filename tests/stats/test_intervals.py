import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from metricval.stats import Bootstrap
from metricval.stats.estimates import estimate_proportion
from metricval.stats.intervals import adjust_p_values, compute_wilson_interval


@pytest.mark.parametrize("test_count", [1, 3, 20])
def test_holm_correction_equals_statsmodels(rng, test_count):
    p_values = rng.uniform(0.1, 1, test_count) ** 3
    rows = adjust_p_values([{"p_value": p, "n_clusters": 100} for p in p_values], Bootstrap())
    expected = multipletests(p_values, method="holm")[1]
    assert [row["p_adjusted"] for row in rows] == pytest.approx(expected)


def test_adjusted_p_is_null_if_no_test_can_be_significant(rng):
    correlations = {f"m{index}": 0.5 for index in range(6)}
    sample = mv.Sample(
        simulate_rating_study(rng, 11, 8, **correlations), list(correlations), errors="errors"
    )
    table = mv.stats.compare(sample)
    assert table["p_value"].null_count() == 0
    assert table["p_adjusted"].null_count() == 15
    assert "too few" in table["note"][0]


@pytest.mark.parametrize(("success_count", "trial_count"), [(83, 100), (0, 15), (7, 7)])
def test_wilson_interval_equals_statsmodels(success_count, trial_count):
    row = compute_wilson_interval(success_count, trial_count, 0.05)
    expected = proportion_confint(success_count, trial_count, method="wilson")
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected, abs=1e-12)


def test_proportion_of_zero_has_interval_of_positive_width():
    assert estimate_proportion(np.zeros(15), np.arange(15), Bootstrap(500))["ci_high"] > 0.2
