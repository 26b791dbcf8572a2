import pytest

import metricval as mv
from tests.stats.helpers import BOOTSTRAP, build_sample


@pytest.fixture
def sample():
    columns = {"m": [1, 2, 3, 4, 5, 6], "errors": [3, 2, 1, 0, 0, 0], "minor": [0, 1, 0, 2, 0, 0]}
    return build_sample(columns, insignificant="minor")


def test_tertiles_give_mean_error_count(sample):
    assert mv.stats.tertiles(sample, BOOTSTRAP)["estimate"].to_list() == [2.5, 0.5, 0]


def test_report_kinds_give_mean_score(sample):
    rows = mv.stats.report_kinds(sample, BOOTSTRAP).select("kind", "estimate").rows()
    assert rows == [("error-free", 5.5), ("insignificant only", 4), ("significant", 2)]


def test_levels_give_mean_score(sample):
    rows = mv.stats.scores_by_level(sample, BOOTSTRAP).select("level", "estimate").rows()
    assert rows == [("0", 5), ("1", 3), ("2", 2), ("3", 1)]
