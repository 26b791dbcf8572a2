import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metricval.data.clustering import find_clusters, find_studies
from metricval.tables import Table


def build_table(**columns):
    return Table.from_frame(pl.DataFrame(columns))


@pytest.mark.parametrize(
    ("columns", "expected_column", "expected_count"),
    [
        ({"subject_id": [1, 1, 1, 2], "study_id": [1, 1, 2, 3]}, "subject_id", 2),
        ({"subject_id": [1, 2, 3, 4], "study_id": [1, 1, 2, 3]}, "study_id", 3),
        ({"study_id": [1, 2, 3, 4], "reference": ["Normal."] * 4}, "study_id", 4),
        ({"id": [1, 2, 3, 4], "reference": ["A.", "A.", "B.", "B."]}, "reference", 2),
        ({"reference": ["", "", "A.", "B."]}, "", 4),
    ],
)
def test_first_applicable_rule_determines_the_clusters(columns, expected_column, expected_count):
    clusters, rule = find_clusters(build_table(**columns))
    assert clusters.column == expected_column
    assert len(clusters.names) == expected_count
    assert rule.is_independent == (expected_count == 4)


def test_one_study_id_with_different_references_is_one_cluster_of_several_studies():
    table = build_table(study_id=[1] * 4 + [2] * 2, reference=["A.", "a", "B.", "B.", "C.", ""])
    clusters, _ = find_clusters(table)
    assert clusters.codes.tolist() == [0, 0, 0, 0, 1, 1]
    assert find_studies(table, None, clusters, "reference", None).tolist() == [0, 0, 1, 1, 2, 2]


@given(st.permutations(range(8)))
def test_clusters_do_not_depend_on_row_order(order):
    table = build_table(reference=list("AABBBCDE"), score=range(8))
    reordered, _ = find_clusters(table.select_rows(pl.Series(order)))
    assert reordered.codes.tolist() == find_clusters(table)[0].codes[order].tolist()


@pytest.mark.parametrize(("systems", "has_studies"), [("abab", True), ("aabb", False)])
def test_shared_reference_is_one_study_only_if_its_systems_differ(systems, has_studies):
    table = build_table(reference=list("AABB"), system=list(systems))
    studies = find_studies(table, None, find_clusters(table)[0], "reference", "system")
    assert (studies is not None) == has_studies
