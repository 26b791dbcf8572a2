import numpy as np
import pytest
from scipy import stats

from metricval.stats.missingness import assess_missingness
from tests.stats.helpers import build_sample, get_first_row


def test_p_value_approaches_mann_whitney_on_independent_rows(rng):
    errors = rng.poisson(1, 3000)
    is_missing = rng.random(3000) < 0.3 + 0.01 * errors
    sample = build_sample({"errors": errors, "m": np.where(is_missing, np.nan, rng.random(3000))})
    row = get_first_row(assess_missingness(sample))
    expected = stats.mannwhitneyu(errors[is_missing], errors[~is_missing]).pvalue
    assert row["p_value"] == pytest.approx(expected, rel=0.1)
    assert row["mean_missing"] == pytest.approx(errors[is_missing].mean())


def test_two_missing_scores_cannot_be_significant():
    sample = build_sample({"errors": range(100), "m": [None, None, *range(98)]})
    assert assess_missingness(sample)["p_value"].item() > 0.1
