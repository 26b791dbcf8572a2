import pickle
from pathlib import Path

import pandas as pd
import pytest

import metricval as mv
from metricval.errors import render_option_flags
from metricval.notes import Note
from metricval.option_binding import record_options
from metricval.studies.options.validation import ValidateOptions


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give `lower_is_better=`.", "Give --lower-is-better."),
        ('Give `cluster="Patient ID"`.', "Give --cluster 'Patient ID'."),
        ("Add `ordinal=True` or `cache=False`.", "Add --ordinal or --no-cache."),
        ("Try `seed=3`.", "Try --seed 3."),
        ('The cell "`other=`" is invalid.', 'The cell "`other=`" is invalid.'),
    ],
)
def test_keywords_are_rendered_as_flags(message, expected):
    names = {"lower_is_better", "cluster", "ordinal", "cache", "seed"}
    assert render_option_flags(message, names) == expected


def test_provenance_has_no_directory_address_or_table_content():
    options = ValidateOptions(
        "/home/user/ratings.csv",
        ["bleu2", len, mv.Metric("mine", len)],
        errors="significant",
        scores=pd.DataFrame({"name": ["A patient"]}),
        model={"chexbert": Path("/models/chexbert.pth")},
        scheduler="tcp://scheduler:8786",
        out="/home/user/results",
    )
    record = record_options(options)
    assert record["table"] == "ratings.csv"
    assert record["metrics"] == ["bleu2", "len", "mine"]
    assert record["scores"] == "DataFrame"
    assert record["model"] == {"chexbert": "chexbert.pth"}
    assert record["scheduler"] == "given"
    assert "out" not in record


def test_note_keeps_its_code_when_pickled():
    note = pickle.loads(pickle.dumps(Note("row_filter", "Some rows.")))
    assert (note.code, note) == ("row_filter", "Some rows.")
