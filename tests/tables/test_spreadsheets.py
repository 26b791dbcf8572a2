"""Tables as spreadsheets and statistics programs save them."""

import shutil
import subprocess

import pandas as pd
import pytest

import metricval as mv
from metricval.tables import read_table
from tests.tables.support import REFERENCES, write_file, write_lines, write_workbook

ERROR_ROWS = [
    [],
    [None, "id", "reference", "candidate", "errors", "score"],
    [None, "s1", REFERENCES[0], REFERENCES[1], 1, 0.5],
    [None, "s2", None, "#REF!", "#REF!", "#DIV/0!"],
    [None, "s3", None, REFERENCES[2], None, 0.25],
]


def convert_workbook(path, extension):
    profile = f"-env:UserInstallation={path.parent.as_uri()}/profile"
    options = ["--headless", "--convert-to", extension, "--outdir", path.parent]
    subprocess.run(["soffice", profile, *options, path], check=True, capture_output=True)
    return path.with_suffix(f".{extension}")


def test_merged_cell_fills_each_of_its_rows(tmp_path):
    path = write_workbook(tmp_path, ["C3:C5"], data=ERROR_ROWS)
    assert read_table(path).get_reports("reference").to_list() == [REFERENCES[0]] * 3


def test_error_cell_is_refused_as_a_count_or_a_report(tmp_path):
    path = write_workbook(tmp_path, ["C3:C5"], data=ERROR_ROWS)
    with pytest.raises(mv.InputError, match='row 4, column "errors": "#REF!"'):
        mv.validate(path, "score", errors="errors", blank="zero", cluster="none")
    with pytest.raises(mv.InputError, match='row 4, column "candidate": "#REF!"'):
        mv.score(path, metrics="bleu2")
    assert read_table(path).get_numbers("score").to_list() == [0.5, None, 0.25]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_opendocument_has_the_same_merged_and_error_cells(tmp_path):
    rows = [[f"={cell}" if str(cell)[0] == "#" else cell for cell in row] for row in ERROR_ROWS]
    path = write_workbook(tmp_path, ["C3:C5"], data=rows)
    table = read_table(convert_workbook(path, "ods"))
    assert table.get_reports("reference").to_list() == [REFERENCES[0]] * 3
    assert table.frame["errors"].to_list() == ["1", "#REF!", None]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_binary_workbook_is_read_only_without_empty_cells(tmp_path):
    header = ["id", "errors"]
    sheets = {"full": [header, ["s1", 1]], "broken": [header, ["s1", 1], ["s2", "=1/0"]]}
    path = convert_workbook(write_workbook(tmp_path, **sheets), "xls")
    assert read_table(path, sheet="full").frame.rows() == [("s1", "1")]
    with pytest.raises(mv.InputError, match=r'row 3, column "errors".*as \.xlsx'):
        read_table(path, sheet="broken")


ROWS = ["id,rating,errors,score", *(f"s{n},Good,{n % 3 + 1},0.{n}" for n in range(1, 8))]


@pytest.mark.parametrize(
    "footer",
    ["合计,,14,2.8", "Moyenne,-,2,0.4", "Итого,,,", "Mittelwert (n=7),,,0.4", "s8,Good,14,2.8"],
)
def test_summary_row_is_refused_in_any_language(tmp_path, footer):
    with pytest.raises(mv.InputError, match=r"row 9.*summary row"):
        read_table(write_lines(tmp_path, "t.csv", [*ROWS, footer]))


@pytest.mark.parametrize("row", ["s8,Average,2,0.4", "s8,Average,,0.3", "extra,Good,1,0.9"])
def test_ordinary_last_row_is_read(tmp_path, row):
    assert len(read_table(write_lines(tmp_path, "t.csv", [*ROWS, row]))) == 8


def test_average_is_a_rating_in_the_first_column(tmp_path):
    lines = ["rating,score", "Good,0.9", "Poor,0.1", "Good,0.8", "Average,0.5"]
    assert len(read_table(write_lines(tmp_path, "t.csv", lines))) == 4


def test_rounded_identifier_is_refused(tmp_path):
    lines = ["patient_id,score", "2.02300E+12,0.1", "2.02300E+12,0.2"]
    with pytest.raises(mv.InputError, match=r"row 2.*rounded"):
        read_table(write_lines(tmp_path, "t.csv", lines)).get_identifiers("patient_id")


@pytest.mark.parametrize("identifier", [2023000000000, 12345678901234500])
def test_identifiers_padded_with_zeros_in_a_workbook_are_refused(tmp_path, identifier):
    path = write_workbook(tmp_path, data=[["patient_id", "score"], *[[identifier, 0.5]] * 5])
    with pytest.raises(mv.InputError, match="rounded"):
        read_table(path).get_identifiers("patient_id")


def test_repeated_name_and_huge_cell_matter_only_if_used(tmp_path):
    lines = ["id,Complete?,errors,Complete?", f"s1,{'x' * 200_000},1,2", "s2,0,3,2"]
    path = write_lines(tmp_path, "t.csv", lines)
    frame = pd.read_csv(path).set_axis(lines[0].split(","), axis=1)
    for table in (read_table(path), read_table(frame)):
        assert table.get_counts("errors").to_list() == [1, 3]
        with pytest.raises(mv.InputError, match="2 columns are named"):
            table.get_text("complete?")


@pytest.mark.parametrize(
    "lines",
    [
        ['"id" "report" "errors"', r'"1" "s1" "No \"mass\", no edema." 2', '"2" "s2" NA 0'],
        [
            '"id"\t"report"\t"errors"',
            '"7"\t"s1"\t"No \\"mass\\", no edema."\t2',
            '"9"\t"s2"\tNA\t0',
        ],
        ["id\treport\terrors", '1\ts1\tNo "mass", no edema.\t2', "2\ts2\tNA\t0"],
    ],
)
def test_write_table_row_names_do_not_shift_the_columns(tmp_path, lines):
    table = read_table(write_lines(tmp_path, "t.txt", lines))
    assert table.get_identifiers("id").to_list() == ["s1", "s2"]
    assert table.get_reports("report").to_list() == ['No "mass", no edema.', ""]
    assert table.get_counts("errors").to_list() == [2, 0]


@pytest.mark.parametrize(("suffix", "name"), [("dta", "Stata"), ("sav", "SPSS"), ("rds", "R data")])
def test_unsupported_format_is_named(tmp_path, suffix, name):
    with pytest.raises(mv.InputError, match=f"{name} file.*Export"):
        read_table(write_file(tmp_path, f"t.{suffix}", b"\x00\x81\xff"))
