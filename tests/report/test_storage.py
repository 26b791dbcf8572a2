"""Loading a results directory, including those of the first release.

Commit 8da5d6f wrote `format_1/validate` from the synthetic demo data, with `ordinal=True`,
`by="system"` and a `where` filter. Only the files that `Report.load` reads are kept. The
directories in `format_1` must never be regenerated.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import metricval as mv
from metricval.notes import Note
from metricval.report.section import Section

PLAN_DIRECTORY = Path(__file__).with_name("format_1") / "plan"
VALIDATE_DIRECTORY = PLAN_DIRECTORY.with_name("validate")
ROW_FILTER_TEXT = "Only rows where insignificant is 0 or 1 or 2 were used: 112 of 120."


def read_manifest(directory):
    return json.loads((directory / "run.json").read_text(encoding="utf-8"))


def copy_with_manifest(source, destination, **changes):
    shutil.copytree(source, destination, dirs_exist_ok=True)
    (destination / "run.json").write_text(json.dumps(read_manifest(source) | changes))
    return destination


def test_released_plan_loads_and_draws():
    report = mv.Report.load(PLAN_DIRECTORY)
    assert report.tables["plan"]["n"].to_list() == [132]
    assert [text.get_text() for text in report.figures["plan"].axes[0].texts] == ["n = 132"]


def test_released_report_loads_every_table_and_text():
    report = mv.Report.load(VALIDATE_DIRECTORY)
    manifest = read_manifest(VALIDATE_DIRECTORY)
    assert list(report.tables) == [entry["name"] for entry in manifest["sections"]]
    for name, table in report.tables.items():
        path = VALIDATE_DIRECTORY / f"tables/{name}.csv"
        assert table.write_csv() == path.read_text(encoding="utf-8")
    assert report.findings == manifest["findings"]
    assert list(report.notes) == manifest["notes"]
    assert report.methods == manifest["methods"]
    assert report.provenance["signatures"] == manifest["signatures"]


@pytest.mark.slow
def test_released_report_is_restyled_and_saved_with_same_files_and_keys(tmp_path):
    report = mv.Report.load(VALIDATE_DIRECTORY).restyle(labels={"bleu2": "Baseline"}, width=6)
    report.save(tmp_path)
    expected = read_manifest(VALIDATE_DIRECTORY)
    actual = read_manifest(tmp_path)
    assert set(actual) == {*expected, "note_codes"}
    assert set(actual["files"]) == set(expected["files"])
    for key in set(expected) - {"files", "labels", "style"}:
        assert actual[key] == expected[key], key
    for name in report.tables:
        assert actual["files"][f"tables/{name}.csv"] == expected["files"][f"tables/{name}.csv"]
    assert ">Baseline</text>" in (tmp_path / "figures/strata.svg").read_text()
    assert "| Baseline |" in (tmp_path / "tables/paper.md").read_text()
    assert mv.Report.load(tmp_path).figures["ordinal"].get_figwidth() == 6


def test_released_notes_get_codes_and_are_repeated_in_summary(tmp_path):
    unpublished_text = (
        "These are not the published files as we know them: the checksum differs for a.csv."
    )
    other = copy_with_manifest(VALIDATE_DIRECTORY, tmp_path, notes=[unpublished_text, "Other."])
    codes = [note.code for note in mv.Report.load(VALIDATE_DIRECTORY).notes]
    assert codes == ["row_filter", "unclassified", "unclassified"]
    summary = mv.studies.summary([VALIDATE_DIRECTORY, other], names="first,second")
    notes = {note.code: note.text for note in summary.notes}
    assert notes["row_filter"] == f"first: {ROW_FILTER_TEXT}"
    assert notes["unpublished_files"] == f"second: {unpublished_text}"
    ranks = pl.read_csv(VALIDATE_DIRECTORY / "tables/rank_groups.csv")
    columns = ["metric", "estimate", "ci_low", "ci_high"]
    assert_frame_equal(
        summary.tables["summary"].filter(benchmark="first").select(columns),
        ranks.filter(target="significant", statistic="spearman").select(columns),
    )


def test_note_codes_survive_save_and_load_whatever_the_text(tmp_path):
    notes = (Note("row_filter", "Reworded."), Note("caution", ROW_FILTER_TEXT), "A user's note.")
    replace(mv.Report("Title"), notes=notes).save(tmp_path)
    loaded = mv.Report.load(tmp_path)
    assert loaded.notes == notes
    assert [note.code for note in loaded.notes] == ["row_filter", "caution", "unclassified"]
    assert "note_codes" not in loaded.provenance


def test_edited_table_is_rejected(tmp_path):
    (copy_with_manifest(PLAN_DIRECTORY, tmp_path) / "tables/plan.csv").write_text("n\n")
    with pytest.raises(mv.InputError, match="has changed"):
        mv.Report.load(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "newer metricval"),
        ({"note_codes": []}, "missing or corrupt"),
        ({"sections": [{"name": "plan"}]}, "missing or corrupt"),
    ],
)
def test_unreadable_manifest_is_rejected(tmp_path, changes, message):
    with pytest.raises(mv.InputError, match=message):
        mv.Report.load(copy_with_manifest(PLAN_DIRECTORY, tmp_path, **changes))


def test_plot_name_that_is_a_path_is_rejected(tmp_path):
    sections = read_manifest(PLAN_DIRECTORY)["sections"]
    sections[1]["plots"][0]["name"] = "../plan"
    with pytest.raises(mv.InputError, match="missing or corrupt"):
        mv.Report.load(copy_with_manifest(PLAN_DIRECTORY, tmp_path, sections=sections))


def test_formula_label_is_text_in_the_csv_and_loads_unchanged(tmp_path):
    labels = ["=1+1", "'=1+1", "@site", "-1", "'quoted", None]
    table = pl.DataFrame({"+group": labels, "estimate": [-0.5] * 6})
    mv.Report("Title", (Section("strata", "Strata", table, "A caption."),)).save(tmp_path)
    stored = pl.read_csv(tmp_path / "tables/strata.csv")
    assert stored["'+group"].to_list() == ["'=1+1", "''=1+1", "'@site", "-1", "'quoted", None]
    report = mv.Report.load(tmp_path)
    assert_frame_equal(report.tables["strata"], table)
    assert "escaped_tables" not in report.provenance


def test_apostrophe_is_kept_in_a_table_that_was_not_escaped(tmp_path):
    table = pl.DataFrame({"group": ["'=1+1"]})
    mv.Report("Title", (Section("strata", "Strata", table, "A caption."),)).save(tmp_path / "new")
    directory = copy_with_manifest(tmp_path / "new", tmp_path / "old", escaped_tables=[])
    assert mv.Report.load(directory).tables["strata"]["group"].to_list() == ["''=1+1"]
