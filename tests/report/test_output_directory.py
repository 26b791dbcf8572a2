"""Saving is atomic, and replaces only the files that metricval wrote."""

import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

import metricval as mv
from metricval.report import output_directory
from metricval.report.section import Section


def create_report(*table_names):
    table = pl.DataFrame({"estimate": [len(table_names) / 7]})
    sections = tuple(Section(name, name, table, "A caption.") for name in table_names)
    return mv.Report("Title", sections, provenance={"versions": {"metricval": mv.__version__}})


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def test_second_save_deletes_stale_tables_and_keeps_user_files(tmp_path):
    create_report("current", "stale", "edited").save(tmp_path)
    for name in ("tables/user.csv", "tables/edited.csv"):
        (tmp_path / name).write_text("user content")
    create_report("current").save(tmp_path)
    names = sorted(path.name for path in tmp_path.glob("tables/*"))
    assert names == ["current.csv", "current.tex", "edited.csv", "user.csv"]


def test_each_edit_is_kept_under_another_name(tmp_path, caplog):
    create_report("a").save(tmp_path)
    original = (tmp_path / "methods.tex").read_text()
    for text in ("first edit", "second edit"):
        (tmp_path / "methods.tex").write_text(text)
        create_report("a").save(tmp_path)
    create_report("b").save(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.glob("methods*.tex")} == {
        "methods.tex": original,
        "methods.edited-1.tex": "first edit",
        "methods.edited-2.tex": "second edit",
    }
    assert len(caplog.messages) == 2
    assert "methods.edited-2.tex" in caplog.messages[1]


@pytest.mark.parametrize("name", ["report.html", "run.json", "references.bib"])
def test_user_file_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("user content")
    with pytest.raises(mv.InputError, match="was not written by metricval"):
        create_report("a").save(tmp_path)
    assert read_files(tmp_path) == {name: b"user content"}


def test_previous_result_used_as_input_is_not_replaced(tmp_path):
    create_report("a").save(tmp_path)
    origins = mv.tables.read_table(tmp_path / "tables/a.csv").origins
    with pytest.raises(mv.InputError, match="is an input"):
        replace(create_report("a"), inputs=origins).save(tmp_path)


@pytest.mark.parametrize("successful_move_count", [0, 3, 12, 16])
def test_full_disk_preserves_previous_results(tmp_path, monkeypatch, successful_move_count):
    create_report("a", "b").save(tmp_path)
    expected_files = read_files(tmp_path)
    move_file = output_directory._move_file
    destinations = []

    def fail_during_move(source, destination):
        destinations.append(destination)
        if len(destinations) == successful_move_count + 1:
            raise OSError(28, "No space left on device")
        move_file(source, destination)

    monkeypatch.setattr(output_directory, "_move_file", fail_during_move)
    with pytest.raises(OSError, match="No space"):
        create_report("a").save(tmp_path)
    assert read_files(tmp_path) == expected_files


@pytest.mark.slow
def test_save_killed_during_swap_is_rolled_back_on_load(tmp_path):
    create_report("a", "b").save(tmp_path)
    expected_files = read_files(tmp_path)
    script = f"""
import os, metricval as mv
from metricval.report import output_directory
move_file = output_directory._move_file
def exit_during_move(source, destination):
    if "new" in source.parts and source.suffix == ".csv":
        os._exit(9)
    move_file(source, destination)
output_directory._move_file = exit_during_move
mv.studies.plan(rho=0.4, width=0.3, out={str(tmp_path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert not (tmp_path / "run.json").exists()
    assert list(mv.Report.load(tmp_path).tables) == ["a", "b"]
    assert read_files(tmp_path) == expected_files
