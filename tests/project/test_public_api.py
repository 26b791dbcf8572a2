"""The public callables are documented and typed, and the source follows the design rules."""

import ast
import inspect
import re
import subprocess
import sys
from annotationlib import Format
from pathlib import Path

import docstring_parser
import pytest

import metricval as mv
from metricval.stats.intervals import tidy

ROOT = Path(__file__).parents[2]
FLAG_RENDERER = ROOT / "metricval/errors.py"
SOURCES = sorted(ROOT.glob("metricval/**/*.py"))


def iter_public_callables():
    yield "tidy", tidy
    for module in (mv, mv.stats, mv.studies, mv.datasets, mv.figures):
        for name in module.__all__:
            value = getattr(module, name)
            if callable(value) and value is not mv.InputError:
                yield f"{module.__name__}.{name}", value
            if inspect.isclass(value):
                for member_name, member in inspect.getmembers(value, is_method):
                    if not member_name.startswith("_"):
                        yield f"{module.__name__}.{name}.{member_name}", member


def is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


CALLABLES = dict(iter_public_callables())


@pytest.mark.parametrize("name", CALLABLES)
def test_public_callable_documents_its_parameters_and_result(name):
    function = CALLABLES[name]
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    docstring = docstring_parser.parse(function.__doc__, docstring_parser.Style.NUMPYDOC)
    documented = {
        parameter_name.strip(" *")
        for parameter in docstring.params
        if parameter.args[0] == "param" and parameter.description
        for parameter_name in parameter.arg_name.split(",")
    }
    assert set(signature.parameters) - {"self"} <= documented
    if not inspect.isclass(function) and signature.return_annotation is not None:
        assert docstring.returns


@pytest.mark.slow
def test_mypy_rejects_misspelt_names_in_user_code(tmp_path):
    valid = [
        "import metricval as mv",
        'sample = mv.Sample("t.csv", metrics=["m"], errors="e")',
        'mv.stats.correlate(sample, method="kendall", resamples=100)',
        'mv.validate("t.csv", metrics=["m", mv.Metric("n", len)], errors="e", seed=1).tables',
        'mv.studies.rexval("data", "bleu2", cache=False).save("out")',
    ]
    invalid = [
        'mv.stats.correlate("x", methd=3)',
        "mv.stats.correlate(sample, methd=3)",
        'mv.stats.correlate("x")',
        "mv.no_such_name",
        'mv.validate("t.csv", erors="e")',
        'mv.Sample("t.csv", "m", errors="e", clustr="c")',
        'mv.studies.rexval("data", seed="1")',
        "mv.figures.roc(mv.datasets.demo(), widht=3)",
    ]
    path = tmp_path / "user.py"
    path.write_text("\n".join(valid + invalid))
    command = [sys.executable, "-m", "mypy", path]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    error_lines = {int(number) for number in re.findall(r"user\.py:(\d+): error", output)}
    assert error_lines == set(range(len(valid) + 1, len(valid + invalid) + 1)), output


def test_only_the_cli_spells_a_flag():
    locations = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in SOURCES
        if "cli" not in path.relative_to(ROOT).parts and path != FLAG_RENDERER
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and re.search(r"(?<![\w-])--[a-z]{2}", str(node.value))
    ]
    assert not locations


def test_source_does_not_call_locals():
    assert not [path for path in SOURCES if "locals()" in path.read_text(encoding="utf-8")]


def test_nothing_installs_the_package_by_name():
    """The project is not on PyPI, so such a command could install another party's package."""
    paths = [*SOURCES, ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    pattern = re.compile(r"metricval\[\w|install \W?metricval")
    assert not [path for path in paths if pattern.search(path.read_text(encoding="utf-8"))]
