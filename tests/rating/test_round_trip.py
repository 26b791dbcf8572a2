"""Workbooks are written by `sheets`, filled with synthetic ratings, and read by `collect`."""

import json
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import metricval as mv

PAIRS = mv.datasets.demo().with_columns(
    pl.col("candidate") + " Film " + pl.int_range(pl.len()).cast(pl.String) + "."
)


def simulate_count(candidate):
    return len(candidate) % 4


def fill_workbook(
    path, edit_sheet=None, heading="Significant\nomitted finding", rate=simulate_count
):
    """Enter `rate(candidate)` under `heading`, mark every row done, then call `edit_sheet`."""
    workbook = openpyxl.load_workbook(path)
    sheet = workbook["Ratings"]
    indices = {cell.value: cell.column - 1 for cell in sheet[1]}
    for row in sheet.iter_rows(min_row=2):
        row[indices[heading]].value = rate(row[indices["Candidate report"]].value) or None
        row[indices["Done"]].value = "yes"
    if edit_sheet:
        edit_sheet(sheet)
    workbook.save(path)


@pytest.fixture
def study(tmp_path):
    return mv.studies.sheets(PAIRS, "A,B", n=20, overlap=0.25, out=tmp_path / "study")


def test_entries_match_their_pairs_after_sorting_and_renaming(study):
    def sort_rows(sheet):
        sorted_rows = sorted(sheet.iter_rows(min_row=2, values_only=True), key=str)
        for cells, values in zip(sheet.iter_rows(min_row=2), sorted_rows, strict=True):
            for cell, value in zip(cells, values, strict=True):
                cell.value = value

    renamed_path = shutil.copy(study.workbooks["A"], study.key.with_name("done by me.xlsx"))
    fill_workbook(renamed_path, sort_rows)
    fill_workbook(study.workbooks["B"])
    collected = mv.studies.collect(study.key.parent)
    ratings = collected.ratings
    expected_counts = [simulate_count(text) for text in ratings["candidate"]]
    assert ratings["significant"].to_list() == expected_counts
    assert ratings["significant_omitted_finding"].to_list() == expected_counts
    assert ratings.height == (20 + 5) * 3
    assert ratings.join(PAIRS, ["study_id", "system", "candidate"]).height == ratings.height
    assert collected.progress["done"].to_list() == [39, 36]
    assert collected.disagreements.is_empty()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_workbooks_saved_by_libreoffice_recover_a_known_correlation(cli, tmp_path):
    scores = pl.Series([-simulate_count(text) for text in PAIRS["candidate"]])
    PAIRS.with_columns(rouge_l=scores).write_csv("pairs.csv")
    command = "sheets pairs.csv --raters A,B --n 30 --overlap 0.5 --stratify bleu2 --out study"
    status, output = cli(*shlex.split(command))
    assert status == 0
    assert "patient data" in output

    Path("filled").mkdir()
    for path in Path("study").glob("*.xlsx"):
        fill_workbook(path.rename(Path("filled", path.name)))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    arguments = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "study"]
    subprocess.run([*arguments, *Path("filled").iterdir()], check=True, capture_output=True)

    output = cli("collect", "study", "--out", "ratings.csv")[1]
    assert cli(*shlex.split(output.partition("Next: metricval ")[2]), "--resamples", 200)[0] == 0
    report = mv.Report.load("results/validate")
    assert report.tables["correlation"].filter(metric="rouge_l")["estimate"][0] == pytest.approx(1)
    assert report.tables["reliability"]["estimate"][0] == pytest.approx(1)
    assert "stratified by tertiles of bleu2" in report.methods


def test_workbooks_are_blinded_and_independently_shuffled(tmp_path):
    study = mv.studies.sheets(PAIRS, "A,B", n=20, overlap=1, out=tmp_path)
    with zipfile.ZipFile(study.workbooks["A"]) as archive:
        content = b"".join(map(archive.read, archive.namelist())).decode()
    assert not [word for word in ("S0", "careful", "hasty", "bertscore") if word in content]
    items = json.loads(study.key.read_text())["items"]
    first_order = list(items["A"].values())
    second_order = list(items["B"].values())
    assert sorted(first_order) == sorted(second_order)
    assert first_order != second_order


def test_report_cells_are_locked_strings_and_entries_are_validated(tmp_path):
    pairs = PAIRS.head(1).with_columns(candidate=pl.lit("=1+1"))
    study = mv.studies.sheets(pairs, ["../x"], out=tmp_path)
    assert study.workbooks["../x"].parent == tmp_path
    workbook = openpyxl.load_workbook(study.workbooks["../x"])
    sheet = workbook["Ratings"]
    assert workbook.sheetnames[0] == "Instructions"
    assert sheet.protection.sheet
    assert sheet.freeze_panes == "D2"
    assert sheet["C2"].data_type == "s"
    assert sheet["C2"].protection.locked
    assert not sheet["D2"].protection.locked
    validation_types = [validation.type for validation in sheet.data_validations.dataValidation]
    assert validation_types == ["whole"] * 16 + ["list"]


def test_rows_not_marked_done_are_excluded_instead_of_counted_as_zero(study):
    def clear_done_marks(sheet):
        sheet["T2"] = None
        sheet["T3"] = None
        sheet["E2"] = 2
        sheet["E3"] = None

    fill_workbook(study.workbooks["A"], clear_done_marks)
    collected = mv.studies.collect(study.key.parent)
    assert collected.progress.rows() == [("A", 39, 37, 1), ("B", 36, 0, 0)]
    assert collected.ratings.height == 37
    assert [note.code for note in collected.notes] == ["items_not_done"]


def test_disagreements_list_each_raters_entry(tmp_path):
    study = mv.studies.sheets(PAIRS, "A,B", n=4, overlap=0.5, protocol="severity", out=tmp_path)
    fill_workbook(study.workbooks["A"], heading="Severity", rate=lambda _: "0 no error")
    fill_workbook(study.workbooks["B"], heading="Severity", rate=lambda _: "Urgent")
    collected = mv.studies.collect(tmp_path)
    assert collected.disagreements["severity"].to_list() == [0, 3] * 6
    assert "--ordinal" in collected.next_command


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("D2", "2?", 'row 2, column "Significant false finding"'),
        ("D2", 1.5, "not an integer"),
        ("C2", "Another text.", "not the text"),
        ("T2", "perhaps", "neither"),
    ],
)
def test_invalid_entry_is_reported_with_its_cell(study, cell, value, message):
    fill_workbook(study.workbooks["A"], lambda sheet: sheet.__setitem__(cell, value))
    with pytest.raises(mv.InputError, match=message):
        mv.studies.collect(study.key.parent)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 41}, "`n=` must be from 1 to 40"),
        ({"overlap": 25}, "`overlap=` must be a fraction"),
        ({"n": 1, "overlap": 0}, "Increase `n=` or `overlap=`"),
    ],
)
def test_invalid_sampling_option_is_named_by_its_keyword(tmp_path, options, message):
    with pytest.raises(mv.InputError, match=message):
        mv.studies.sheets(PAIRS, "A,B", out=tmp_path, **options)


def test_workbook_from_another_study_is_rejected(study, tmp_path):
    other_study = mv.studies.sheets(PAIRS, "A,B", n=20, seed=1, out=tmp_path / "other")
    shutil.copy(other_study.workbooks["A"], study.workbooks["A"])
    with pytest.raises(mv.InputError, match="another study"):
        mv.studies.collect(study.key.parent)


def test_conflicting_copies_of_a_workbook_are_rejected(study):
    copy_path = shutil.copy(study.workbooks["A"], study.key.with_name("second.xlsx"))
    fill_workbook(copy_path, rate=lambda _: 9)
    fill_workbook(study.workbooks["A"])
    with pytest.raises(mv.InputError, match="differently"):
        mv.studies.collect(study.key.parent)


def test_workbook_is_never_overwritten(study):
    fill_workbook(study.workbooks["A"])
    original_bytes = study.workbooks["A"].read_bytes()
    with pytest.raises(mv.InputError, match="exists"):
        mv.studies.sheets(PAIRS, "A", out=study.key.parent)
    with pytest.raises(mv.InputError, match="is an input"):
        mv.studies.collect(study.key.parent, out=study.workbooks["A"])
    assert study.workbooks["A"].read_bytes() == original_bytes


def test_stratified_sample_is_balanced_across_tertiles(tmp_path):
    pairs = PAIRS.filter(system="hasty").head(39).with_columns(rank=pl.int_range(39))
    study = mv.studies.sheets(pairs, "A", n=9, stratify="rank", out=tmp_path)
    ranks = json.loads(study.key.read_text())["pairs"]["rank"]
    assert sorted(int(rank) // 13 for rank in ranks) == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_collect_replaces_its_output_only_if_unedited(study, tmp_path):
    output_path = tmp_path / "ratings.csv"
    for rater in "AB":
        fill_workbook(study.workbooks[rater])
        mv.studies.collect(study.key.parent, out=output_path)
    plan = mv.studies.plan(pilot=output_path, metrics="bertscore", errors="significant", width=0.3)
    assert "pilot of 60 pairs" in plan.methods
    output_path.write_text(output_path.read_text() + "\n")
    with pytest.raises(mv.InputError, match="`overwrite=True`"):
        mv.studies.collect(study.key.parent, out=output_path)
