import polars as pl

from metricval.data.join import find_score_columns
from metricval.tables import Table


def build_table(**columns):
    return Table.from_frame(pl.DataFrame(columns))


def test_index_text_and_copied_columns_are_not_scores():
    ratings = build_table(study_id=[1, 2], errors=[0, 3])
    scores = build_table(study_id=[1, 2], errors=[0, 3], index=[1, 0], site="A", bleu=[0.1, 0.2])
    columns, notes = find_score_columns(scores, ratings, ["study_id"])
    assert columns == ["bleu"]
    assert [note.code for note in notes] == ["ignored_columns"]
    assert '"index", "site"' in notes[0]
