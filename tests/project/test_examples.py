"""The manual's examples, the docstrings', the notebooks and the analyses all run."""

import doctest
import importlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import metricval as mv
from metricval.cli.app import create_app

ROOT = Path(__file__).parents[2]
RELEASED_COMMIT = "8da5d6f"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n)?```(\w+)\n(.*?)```", re.DOTALL)


def run_examples(text, cli):
    namespace = {"__name__": "example"}
    for is_skipped, language, code in BLOCK.findall(text):
        if language == "python" and not is_skipped:
            exec(code, namespace)
        elif language == "latex" and shutil.which("pdflatex"):
            Path("paper/paper.tex").write_text(code)
            subprocess.run(
                ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"],
                cwd="paper",
                check=True,
            )
        for command in re.findall(r"^metricval (.*)", code.replace("\\\n", ""), re.MULTILINE):
            arguments = shlex.split(command, comments=True)
            create_app().parse_args(arguments, exit_on_error=False)
            if not is_skipped:
                status, output = cli(*arguments)
                assert status == 0, output


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples_run(page, cli):
    run_examples(page.read_text(encoding="utf-8"), cli)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_released_examples_still_run(page, cli):
    revision = f"{RELEASED_COMMIT}:{page.relative_to(ROOT).as_posix()}"
    released = subprocess.run(["git", "show", revision], cwd=ROOT, capture_output=True, text=True)
    if released.returncode:
        pytest.skip("the page was not released, or the history is not available")
    if BLOCK.findall(released.stdout) == BLOCK.findall(page.read_text(encoding="utf-8")):
        pytest.skip("the examples are unchanged, so test_page_examples_run covers them")
    run_examples(released.stdout, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_links_resolve(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in sorted(ROOT.glob("metricval/**/*.py"))
        if ">>> " in path.read_text(encoding="utf-8")
    ],
)
def test_docstring_examples_run(module):
    results = doctest.testmod(importlib.import_module(module))
    assert results.attempted
    assert not results.failed


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_shows_figures(path, tmp_path):
    shutil.copy(ROOT / "notebooks/score_elsewhere.py", tmp_path)
    notebook = NotebookClient(
        nbformat.read(path, 4), timeout=900, resources={"metadata": {"path": tmp_path}}
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("analyses/*.py")), ids=lambda path: path.stem)
def test_analysis_runs_and_marks_synthetic_data(path, stand_in, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [path.name, str(stand_in(path.stem.partition("_")[0]))])
    runpy.run_path(str(path))
    assert capsys.readouterr().out.startswith("Synthetic data")
    assert list(tmp_path.glob("results/*/report.html"))


@pytest.mark.slow
def test_gallery_script_writes_every_figure(tmp_path):
    runpy.run_path(shutil.copy(ROOT / "figures/gallery.py", tmp_path))
    assert {path.name for path in tmp_path.glob("*.png")} == {
        path.name for path in ROOT.glob("figures/*.png")
    }


def test_citation_has_the_package_version():
    assert f"version: {mv.__version__}\n" in (ROOT / "CITATION.cff").read_text()
