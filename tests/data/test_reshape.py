import polars as pl
import pytest

import metricval as mv
from metricval.data.reshape import filter_rows, sum_categories
from metricval.tables import Table

COUNTS = Table.from_frame(
    pl.DataFrame(
        [(1, "false", 1, "x"), (1, "omitted", 2, "y"), (2, "false", 4, "z")],
        ["study_id", "category", "errors", "comment"],
        orient="row",
    )
)


def test_category_rows_are_summed_and_varying_columns_are_dropped():
    summed, categories = sum_categories(COUNTS, "category", ["errors"], ["study_id"])
    assert categories == ["category false", "category omitted"]
    assert summed.frame.rows() == [(1, 3, 1, 2), (2, 4, 4, 0)]
    assert [note.code for note in summed.notes] == ["dropped_column"]


def test_filter_combines_values_with_or_and_columns_with_and():
    filtered = filter_rows(COUNTS, ["comment=y", "comment=Z", "category=false"])
    assert filtered.rows.to_list() == [3]
    assert [note.code for note in filtered.notes] == ["row_filter"]


def test_malformed_filter_error_names_the_keyword():
    with pytest.raises(mv.InputError, match="`where=`"):
        filter_rows(COUNTS, "category")
