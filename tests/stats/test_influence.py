import polars as pl
import pytest
from scipy import stats

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def test_leave_one_out_equals_scipy_and_identifies_outlier(rng):
    outlier = pl.DataFrame({"study_id": [99, 99], "errors": [9, 9], "m": [9.0, 8.0]})
    table = pl.concat([simulate_rating_study(rng, 20, 2, m=0.8), outlier])
    subsets = (table.remove(study_id=study_id) for study_id in table["study_id"].unique())
    expected = [-stats.spearmanr(subset["m"], subset["errors"]).statistic for subset in subsets]
    row = get_first_row(mv.stats.leave_one_out(mv.Sample(table, ["m"], errors="errors"), BOOTSTRAP))
    assert row["lowest"] == pytest.approx(min(expected))
    assert row["highest"] == pytest.approx(max(expected))
    assert row["cluster"] == "99"


def test_largest_disagreement_is_first():
    columns = {"study_id": list("abcde"), "errors": [0, 1, 2, 3, 4], "m": [4, 3, 2, 1, 5]}
    row = get_first_row(mv.stats.disagreements(build_sample(columns)))
    assert row["study_id"] == "e"
    assert row["gap"] == pytest.approx(0.8)
