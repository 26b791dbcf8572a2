"""A package that is built from the examples in docs/extending.md adds a metric and a data set."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import metricval as mv

ROOT = Path(__file__).parents[2]

pytestmark = [pytest.mark.slow, pytest.mark.download]


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    source = tmp_path_factory.mktemp("plugin")
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    for code, name in re.findall(r"```\w+\n(# (\S+\.(?:py|toml))\n.*?)```", page, re.DOTALL):
        (source / name).write_text(code)
    target = source / "site"
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source]
    subprocess.run(command, check=True, capture_output=True)
    return target


@pytest.fixture
def run_python(site_directory, tmp_path):
    def run_process(*arguments):
        environment = os.environ | {"PYTHONPATH": f"{site_directory}{os.pathsep}{ROOT}"}
        result = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    return run_process


def test_plugin_metric_and_data_set_work_on_the_command_line(run_python, tmp_path):
    assert "word_recall" in run_python("-m", "metricval", "metrics")
    assert "Validate metrics on our hospital" in run_python("-m", "metricval", "--help")
    run_python("-m", "metricval", "stand-in", "hospital", "--out", "data")
    arguments = "hospital data/ratings.csv --metrics word_recall --resamples 200"
    assert "Synthetic Hospital" in run_python("-m", "metricval", *arguments.split())

    ratings = pl.read_csv(tmp_path / "data/ratings.csv")
    recall = pl.Series(
        len(set(reference.split()) & set(candidate.split())) / len(set(reference.split()))
        for reference, candidate in ratings.select("reference", "candidate").rows()
    )
    expected = -pl.select(pl.corr(recall, ratings["errors"], method="spearman")).item()
    report = mv.Report.load(tmp_path / "results/hospital")
    assert report.tables["correlation"]["estimate"][0] == pytest.approx(expected)


def test_plugin_data_set_has_a_python_function(run_python):
    script = (
        "import metricval as mv; path = mv.datasets.stand_in('hospital', 'data'); "
        "print(mv.studies.hospital(path, 'word_recall', resamples=200).provenance['command'])"
    )
    assert run_python("-c", script) == "hospital\n"


def test_broken_plugin_disables_no_other_command(run_python, tmp_path):
    metadata = tmp_path / "broken-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[metricval.datasets]\nbroken = absent:SPEC\n[metricval.metrics]\nbroken = absent:METRIC\n"
    )
    mv.datasets.demo().write_csv(tmp_path / "pairs.csv")
    output = run_python("-m", "metricval", "score", "pairs.csv", "--metrics", "bleu2")
    assert 'The plug-in "broken" (absent:SPEC) failed to import' in output
    assert "BLEU-2" in output
