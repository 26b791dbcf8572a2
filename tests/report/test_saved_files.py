"""The files of a saved report, and the escaping of user-supplied names in each format."""

import json
import re
import shutil
import subprocess
from html import unescape

import openpyxl
import pytest
from polars.testing import assert_frame_equal

import metricval as mv
from metricval.report import citations

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def directory(edge_case_report, tmp_path_factory):
    return edge_case_report.save(tmp_path_factory.mktemp("edge_case") / "out").parent


def test_directory_has_documented_files(edge_case_report, directory):
    for name in edge_case_report.tables:
        for suffix in ("csv", "tex"):
            assert (directory / f"tables/{name}.{suffix}").stat().st_size
    for name in edge_case_report.figures:
        for suffix in ("pdf", "svg", "png"):
            assert (directory / f"figures/{name}.{suffix}").stat().st_size
    assert list(directory.parent.iterdir()) == [directory]


def test_manifest_records_provenance(directory):
    manifest = json.loads((directory / "run.json").read_text())
    assert manifest["seed"] == 0
    assert manifest["options"]["resamples"] == 300
    assert manifest["versions"]["metricval"] == mv.__version__


def test_loaded_report_equals_saved_report_and_can_be_restyled(edge_case_report, directory):
    loaded = mv.Report.load(directory)
    for name, table in edge_case_report.tables.items():
        assert_frame_equal(loaded.tables[name], table, check_exact=True)
    for name in ("findings", "methods", "captions", "notes"):
        assert getattr(loaded, name) == getattr(edge_case_report, name)
    figure = loaded.restyle(labels={"<script>": "Ours"}, width=5).figures["correlation"]
    assert figure.get_figwidth() == 5
    assert figure.axes[0].get_yticklabels()[0].get_text() == "Ours"


def test_html_escapes_names_and_is_self_contained(edge_case_report, directory):
    page = (directory / "report.html").read_text()
    assert "<script" not in page
    assert all(f">{name}<" in unescape(page) for name in edge_case_report.labels)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "Synthetic data" in page
    assert "<table>" in edge_case_report._repr_html_()


def test_figures_keep_names_as_text_and_embed_fonts(edge_case_report, directory):
    svg = unescape((directory / "figures/correlation.svg").read_text())
    assert all(f">{name}</text>" in svg for name in edge_case_report.labels)
    assert b"/FontFile2" in (directory / "figures/correlation.pdf").read_bytes()


def test_workbook_has_no_formula(directory):
    workbook = openpyxl.load_workbook(directory / "tables.xlsx")
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    assert "=1+1" in [cell.value for cell in cells]
    assert "f" not in {cell.data_type for cell in cells}


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and poppler"
)
def test_latex_compiles_and_prints_names_literally(edge_case_report, directory, tmp_path):
    directory = shutil.copytree(directory, tmp_path / "paper")
    (directory / "references.bib").write_text("\n".join(citations.read_entries().values()))
    table_paths = sorted(directory.glob("tables/*.tex"))
    (directory / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs,graphicx}"
        r"\begin{document}\input{methods}\begin{figure}\includegraphics{figures/correlation}"
        r"\caption{\protect\input{figures/correlation_caption}}\end{figure}"
        + "".join(rf"\input{{tables/{path.name}}}\clearpage" for path in table_paths)
        + r"\nocite{*}\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    pdflatex = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"]
    for command in (pdflatex, ["bibtex", "paper"], pdflatex, pdflatex, ["pdftotext", "paper.pdf"]):
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
    text = (directory / "paper.txt").read_text()
    assert all(text.count(name) > 20 for name in edge_case_report.labels)
    assert "[?" not in text


def test_methods_state_resampling_settings(directory):
    methods = (directory / "methods.md").read_text()
    assert "300 resamples" in methods
    assert "seed 0" in methods
    assert "study\\_id" in methods


def test_bibliography_has_exactly_the_cited_entries(directory):
    cited_keys = set(re.findall(r"@(\w+)", (directory / "methods.md").read_text()))
    bibliography = (directory / "references.bib").read_text()
    assert cited_keys == set(re.findall(r"@\w+\{(\w+),", bibliography))
    assert cited_keys >= {"holm1979", "hesterberg2015"}
