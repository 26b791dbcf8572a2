import pytest
from scipy import stats

import metricval as mv
from tests.stats.helpers import BOOTSTRAP, build_sample


def test_length_based_metric_has_no_length_adjusted_correlation(rng):
    word_counts = rng.integers(5, 60, 1500)
    columns = {
        "reference": ["word " * count for count in word_counts],
        "candidate": ["word " * count for count in rng.integers(5, 60, 1500)],
        "errors": rng.poisson(word_counts / 10),
        "m": rng.normal(0, 4, 1500) - word_counts,
    }
    table = mv.stats.control_length(build_sample(columns), BOOTSTRAP)
    assert table["spearman"][0] > 0.5
    assert abs(table["estimate"][0]) < 0.06
    expected = stats.spearmanr(word_counts, columns["errors"]).statistic
    assert table.filter(metric="(shorter reference)")["estimate"].item() == pytest.approx(expected)
