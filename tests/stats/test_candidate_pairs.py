from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metricval.stats import candidate_pairs
from metricval.stats.candidate_pairs import list_candidate_pairs
from tests.stats.helpers import BOOTSTRAP


@given(st.lists(st.integers(0, 4), max_size=20))
def test_pairs_are_all_combinations_within_groups(groups):
    pairs = list_candidate_pairs(np.array(groups, np.intp), BOOTSTRAP)
    expected = [(i, j) for i, j in combinations(range(len(groups)), 2) if groups[i] == groups[j]]
    assert sorted(zip(pairs.first, pairs.second, strict=True)) == expected


def test_large_groups_are_sampled_uniformly(monkeypatch):
    monkeypatch.setattr(candidate_pairs, "MAX_COMPARISONS", 5_000)
    groups = np.repeat([0, 1], [40_000, 20_000])
    pairs = list_candidate_pairs(groups, BOOTSTRAP)
    assert len(set(zip(pairs.first, pairs.second, strict=True))) == 5_000
    assert (groups[pairs.first] == groups[pairs.second]).all()
    assert abs(groups[pairs.first].mean() - 0.2) < 0.02
    assert "999,970,000" in pairs.note
