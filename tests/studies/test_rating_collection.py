import hashlib

import openpyxl
import polars as pl
import pytest

import metricval as mv
from metricval.tables import read_table


@pytest.fixture
def study(tmp_path):
    pairs = mv.datasets.demo().with_columns(system="=" + pl.col("system"))
    return mv.studies.sheets(pairs, "A", n=2, out=tmp_path / "study")


def fill_workbook(study, count=1):
    workbook = openpyxl.load_workbook(study.workbooks["A"])
    sheet = workbook["Ratings"]
    indices = {cell.value: cell.column - 1 for cell in sheet[1]}
    for row in sheet.iter_rows(min_row=2):
        row[indices["Significant\nomitted finding"]].value = count
        row[indices["Done"]].value = "yes"
        row[-1].value = "=1+1"
        row[-1].data_type = "s"
    workbook.save(study.workbooks["A"])


@pytest.mark.parametrize("error", ["#REF!", "#N/A"])
def test_error_cell_is_not_collected_as_zero(study, error):
    fill_workbook(study, error)
    with pytest.raises(mv.InputError, match="spreadsheet error"):
        mv.studies.collect(study.key.parent)


def test_csv_has_no_formula_and_reads_as_the_same_text(study, tmp_path):
    fill_workbook(study)
    ratings = mv.studies.collect(study.key.parent, out=tmp_path / "ratings.csv").ratings
    stored = pl.read_csv(tmp_path / "ratings.csv")
    assert set(stored["comment"]) == {"'=1+1"}
    assert stored["system"].str.starts_with("'=").all()
    restored = read_table(tmp_path / "ratings.csv").frame
    assert restored.select("system", "comment").equals(ratings.select("system", "comment"))


def test_output_listed_by_the_first_release_is_replaced(study, tmp_path):
    fill_workbook(study)
    path = tmp_path / "ratings.csv"
    path.write_text("earlier output")
    with pytest.raises(mv.InputError, match="`overwrite=True`"):
        mv.studies.collect(study.key.parent, out=path)
    study.key.with_name(".collected").write_text(hashlib.sha256(b"earlier output").hexdigest())
    mv.studies.collect(study.key.parent, out=path)
    assert "rater" in pl.read_csv(path).columns


def test_sheets_logs_the_source_columns_studies_and_raters(tmp_path, caplog):
    caplog.set_level("INFO", "metricval")
    pairs = mv.datasets.demo().rename({"reference": "truth"})
    mv.studies.sheets(pairs, "A,B", n=2, reference="truth", out=tmp_path / "study")
    assert 'Text columns: "truth", "candidate"; studies: 40; raters: 2.' in caplog.text
