"""Each common variant of a file reads as the clean file, or raises an error naming the cell."""

import gzip
import json

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metricval as mv
from metricval.tables import read_table
from metricval.tables.read import read_log_or_table
from tests.tables.support import write_file, write_workbook

HEADER = ["study_id", "reference", "bleu", "errors"]
ROWS = [
    ["007", "Ödem, gering.", 0.25, 2],
    ["7", 'No "mass".\nNo fluid.', 0.5, 0],
    ["12", "None", None, 1],
    ["13", "Café; normal.", 0.125, 3],
]
CLEAN = pd.DataFrame(ROWS, columns=HEADER)
CSV = CLEAN.to_csv(index=False)


def read_rows(source, sheet=None):
    table = read_table(source, HEADER, sheet)
    return [
        list(row)
        for row in zip(
            table.get_identifiers("study_id"),
            table.get_text("reference"),
            table.get_numbers("bleu"),
            table.get_counts("errors"),
            strict=True,
        )
    ]


VARIANTS = {
    "plain.csv": CSV,
    "semicolons.csv": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "tabs.tsv": CLEAN.to_csv(index=False, sep="\t"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "utf16.txt": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "title.csv": "Ratings, March,,\n\n" + CSV,
    "bare_title.csv": "Ratings\n" + CSV,
    "empty_rows.csv": CSV.replace("\n12,", "\n,,,\n\n12,") + ",,,\n",
    "empty_column.csv": CLEAN.assign(**{"": None}).to_csv(index=False),
    "names.csv": CSV.replace("study_id,reference,bleu,errors", "Study ID, REFERENCE ,Bleu,Errors "),
    "index.csv": CLEAN.to_csv(),
    "floats.csv": CLEAN.astype({"errors": float}).to_csv(index=False),
    "na.csv": CLEAN.to_csv(index=False, na_rep="NA"),
    "nan.csv": CLEAN.to_csv(index=False, na_rep="NaN"),
    "compressed.csv.gz": gzip.compress(CSV.encode()),
    "records.json": CLEAN.to_json(orient="records", indent=1),
    "lines.jsonl": CLEAN.to_json(orient="records", lines=True),
    "by_study.json": CLEAN.set_index("study_id").to_json(orient="index"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_file_variant_reads_as_the_clean_file(tmp_path, name):
    assert read_rows(write_file(tmp_path, name, VARIANTS[name])) == ROWS


def test_frames_and_parquet_read_as_the_clean_file(tmp_path):
    frame = pl.DataFrame(ROWS, HEADER, orient="row")
    frame.write_parquet(tmp_path / "t.parquet")
    for source in (frame, CLEAN, CLEAN.set_index("study_id"), tmp_path / "t.parquet"):
        assert read_rows(source) == ROWS


def test_cover_sheet_and_title_rows_are_skipped(tmp_path):
    data = [["Ratings"], [], HEADER, *ROWS]
    path = write_workbook(tmp_path, cover=[["Our study"], ["March"]], data=data)
    assert read_rows(path) == ROWS
    assert [note.code for note in read_table(path).notes] == ["title_rows", "selected_sheet"]


@pytest.mark.parametrize(
    ("name", "codes"),
    [("plain.csv", []), ("title.csv", ["title_rows"]), ("index.csv", ["index_column"])],
)
def test_each_inference_has_a_note(tmp_path, name, codes):
    table = read_table(write_file(tmp_path, name, VARIANTS[name]))
    assert [note.code for note in table.notes] == codes


def test_log_lines_are_skipped_and_counted(tmp_path):
    path = write_file(tmp_path, "run.log", 'started\n{"id": 1}\n\nretrying\n{"ID": 2}\n')
    table = read_log_or_table(path)
    assert table.get_numbers("id").to_list() == [1, 2]
    assert table.rows.to_list() == [2, 5]
    assert [note.code for note in table.notes] == ["log_lines"]
    assert "2 lines" in table.notes[0]


def test_two_matching_sheets_require_the_sheet_option(tmp_path):
    path = write_workbook(tmp_path, first=[HEADER, *ROWS[:3]], second=[HEADER, *ROWS])
    with pytest.raises(mv.InputError, match="`sheet=`"):
        read_rows(path)
    assert read_rows(path, "Second") == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            pd.concat([CLEAN, CLEAN["errors"]], axis=1).to_csv(index=False),
            't.csv: 2 columns are named "errors"',
        ),
        (CSV + "14,Short.\n", 't.csv, row 6, column "bleu"'),
        (CSV + "14,Long, with a comma.,0.5,1\n", "t.csv, row 6, after column"),
        (CSV + "14,Text.,0.5,2?\n", r't.csv, row 6, column "errors": "2\?" is not a number'),
        (CSV + "14,Text.,0.5,1-2\n", 't.csv, row 6, column "errors": "1-2"'),
        (CSV + "Total,,0.875,6\n", 't.csv, row 6, column "study_id": "Total"'),
        (CSV + ",Text.,0.5,1\n", 't.csv, row 6, column "study_id": the cell is empty'),
        (CSV + "TOTAL (n=4),,0.875,6\n", "summary row"),
        (CSV + "Overall,,0.875,6\n", "summary row"),
        (CSV + "Total,,1,6\nSD,,1,1\nMin,,0,0\nMax,,1,3\n", "row 6.*summary row"),
        (CSV + CSV, "the header is repeated"),
        (CSV + '14,"Open quote,0.5,1\n', "quotation marks"),
        (CSV.replace("errors", "erors"), 'Did you mean "erors"'),
        ("<!DOCTYPE html><html>Sign in</html>", "login page"),
        ("", "is empty"),
        (",".join(HEADER), "no rows"),
    ],
)
def test_error_names_its_location(tmp_path, text, message):
    with pytest.raises(mv.InputError, match=message):
        read_rows(write_file(tmp_path, "t.csv", text))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.json", "t.csv.gz"])
def test_error_names_a_corrupt_file(tmp_path, name):
    content = gzip.compress(CSV.encode())[:40] if "gz" in name else b"[{\x00\x01"
    with pytest.raises(mv.InputError, match=name):
        read_rows(write_file(tmp_path, name, content))


def test_error_does_not_quote_report_text(tmp_path):
    table = read_table(pl.DataFrame({"errors": ["The heart is enlarged and the lungs are clear."]}))
    with pytest.raises(mv.InputError) as error:
        table.get_counts("errors")
    assert "heart" not in str(error.value)


def assert_table_or_input_error(path):
    try:
        table = read_table(path, HEADER)
        assert all(
            len(table.get_numbers(name, strict=False)) == len(table.get_labels(name)) == len(table)
            for name in table.columns
        )
        assert table.to_typed_frame().height == len(table)
    except mv.InputError as error:
        assert str(error)


FRAGMENTS = st.sampled_from(
    [
        *HEADER,
        *',;\t|"\n\r -.e0179\0é',
        "NA",
        "Total",
        "\ufeff",
        "1e999",
        "Unnamed: 0",
        "^a.*$",
        "*",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | FRAGMENTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FRAGMENTS, inner, max_size=3),
)


@pytest.mark.slow
@settings(max_examples=400)
@given(
    st.lists(FRAGMENTS, max_size=30).map("".join) | st.binary(max_size=60),
    st.sampled_from(["t.csv", "t.jsonl", "t.xlsx", "t.parquet"]),
)
def test_any_bytes_give_a_table_or_an_input_error(tmp_path, content, name):
    assert_table_or_input_error(write_file(tmp_path, name, content))


@pytest.mark.slow
@settings(max_examples=300)
@given(JSON)
def test_any_json_gives_a_table_or_an_input_error(tmp_path, document):
    assert_table_or_input_error(write_file(tmp_path, "t.json", json.dumps(document)))
