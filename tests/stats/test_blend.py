import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from tests.stats.helpers import BOOTSTRAP


@pytest.mark.slow
def test_blend_of_noise_has_mean_correlation_near_zero():
    tables = (
        simulate_rating_study(np.random.default_rng(seed), 100, a=0, b=0, c=0)
        for seed in range(120)
    )
    samples = (mv.Sample(table, "a,b,c", errors="errors") for table in tables)
    estimates = [mv.stats.blend(sample, resamples=1)["estimate"][0] for sample in samples]
    assert abs(np.mean(estimates)) < 0.035


def test_blend_has_scikit_learn_weights_and_exceeds_each_metric(rng):
    table = simulate_rating_study(rng, 800, a=0.6, b=0.5, c=-0.3)
    result = mv.stats.blend(mv.Sample(table, "a,b,c", errors="errors"), BOOTSTRAP)
    z_scores = stats.zscore(table.select("a", "b", "c").to_numpy())
    slopes = LinearRegression(positive=True).fit(z_scores, -table["errors"]).coef_
    assert result["weight"][1:].to_numpy() == pytest.approx(slopes / slopes.sum())
    assert (result["gain"] > 0).all()
    assert result["gain_ci_low"].null_count() == 4
    assert result["p_value"].null_count() == 4


def test_gain_of_a_blend_of_noise_is_unbiased(rng):
    correlations = {f"m{index}": 0 for index in range(8)}
    tables = (simulate_rating_study(rng, 50, **correlations) for _ in range(40))
    samples = (mv.Sample(table, list(correlations), errors="errors") for table in tables)
    gains = [mv.stats.blend(sample, resamples=1)["gain"][0] for sample in samples]
    # The gain over the metric that is best on all rows has a mean of about -0.2.
    assert abs(np.mean(gains)) < 0.05
