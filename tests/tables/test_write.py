import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metricval as mv
from metricval.tables import Table, read_table
from metricval.tables.formulas import escape_formulas, unescape_formulas
from metricval.tables.write import validate_output_path, write_atomically, write_table
from tests.tables.support import write_lines

FRAME = pl.DataFrame(
    {"study_id": ["007", "7"], "text": ["=1+1", "http://x, y\nz"], "score": [0.1 + 0.2, 1e-12]}
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "json", "jsonl"])
def test_each_format_round_trips(tmp_path, suffix):
    write_table(Table.from_frame(FRAME), tmp_path / f"t.{suffix}")
    restored = read_table(tmp_path / f"t.{suffix}").to_typed_frame()
    assert restored.drop("score").equals(FRAME.drop("score"))
    assert restored["score"].to_list() == pytest.approx(FRAME["score"].to_list(), rel=1e-15, abs=0)


def test_workbook_text_is_not_converted_to_a_formula_or_link(tmp_path):
    write_table(Table.from_frame(FRAME), tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert sheet["B2"].data_type == "s"
    assert sheet["B3"].hyperlink is None


def test_failed_write_preserves_the_existing_file(tmp_path):
    (tmp_path / "t.csv").write_text("earlier")
    with (
        pytest.raises(OSError, match="full"),
        write_atomically(tmp_path / "t.csv") as temporary_path,
    ):
        temporary_path.write_text("half")
        raise OSError("the disk is full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_symlink_to_an_input_is_rejected_as_output(tmp_path):
    FRAME.write_csv(tmp_path / "t.csv")
    (tmp_path / "link.csv").symlink_to(tmp_path / "t.csv")
    with pytest.raises(mv.InputError, match="is an input"):
        validate_output_path(tmp_path / "link.csv", read_table(tmp_path / "t.csv").origins)


def test_rerun_replaces_only_its_own_unedited_output(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("unrelated")
    with pytest.raises(mv.InputError, match="`overwrite=True`"):
        validate_output_path(path, [], command="score")
    assert validate_output_path(path, [], overwrite=True, command="score") == path
    write_table(Table.from_frame(FRAME), path, "score")
    assert validate_output_path(path, [], command="score") == path
    with pytest.raises(mv.InputError, match="`overwrite=True`"):
        validate_output_path(path, [], command="inject")
    path.write_text(path.read_text() + "8,edit,0\n")
    with pytest.raises(mv.InputError, match="`overwrite=True`"):
        validate_output_path(path, [], command="score")


def test_overwrite_does_not_permit_replacing_an_input(tmp_path):
    FRAME.write_csv(tmp_path / "t.csv")
    with pytest.raises(mv.InputError, match="is an input"):
        validate_output_path(tmp_path / "t.csv", read_table(tmp_path / "t.csv").origins, True)


def test_export_replaces_an_unrelated_file_only_with_overwrite(tmp_path, stand_in):
    path = tmp_path / "pairs.csv"
    path.write_text("unrelated")
    with pytest.raises(mv.InputError, match="`overwrite=True`"):
        mv.studies.rexval(stand_in("rexval"), export=path)
    assert path.read_text() == "unrelated"
    mv.studies.rexval(stand_in("rexval"), export=path, overwrite=True)
    mv.studies.rexval(stand_in("rexval"), export=path)
    assert path.read_text().startswith("pair_id,")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_pass_through_cells_are_unchanged(tmp_path, separator, suffix):
    rows = [("1.10", "1E5", "007", "=1+1", "0.5"), ("1.1", "2", "7", " x", "12.25")]
    lines = map(separator.join, [("version", "code", "site", "comment", "score"), *rows])
    write_table(read_table(write_lines(tmp_path, "in.csv", lines)), tmp_path / f"out.{suffix}")
    assert read_table(tmp_path / f"out.{suffix}").frame.cast(pl.String).rows() == rows


def test_csv_output_keeps_digits_and_repeated_names(tmp_path):
    table = read_table(write_lines(tmp_path, "in.csv", ["id;x;x", "s1;1,10;NA", "s2;0,5;2"]))
    write_table(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,x,x\ns1,1.10,NA\ns2,0.5,2\n"


def test_parquet_write_error_is_an_input_error_and_leaves_no_file(tmp_path, monkeypatch):
    def raise_error(*_):
        raise pl.exceptions.ComputeError("parquet: File out of specification")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", raise_error)
    with pytest.raises(mv.InputError, match=r"t\.parquet could not be written"):
        write_table(Table.from_frame(FRAME), tmp_path / "t.parquet")
    assert not list(tmp_path.iterdir())


@given(st.lists(st.none() | st.text("'=+-@ \t1.a", max_size=5), min_size=1))
def test_escaping_is_reversible_and_leaves_no_formula(cells):
    frame = pl.DataFrame({"label": cells}, {"label": pl.String})
    escaped = escape_formulas(frame)
    assert not escaped["label"].str.contains(r"^\s*([=@].|[+-].*[a=])").any()
    assert unescape_formulas(escaped).equals(frame)
