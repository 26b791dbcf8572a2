import inspect
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import docstring_parser
import polars as pl
import pytest

import metricval as mv
from metricval.cli.app import create_app

DEMO = mv.datasets.demo()
MARKER = "zqxmarker"


@pytest.mark.slow
def test_demo_is_marked_synthetic_and_names_the_next_command(cli):
    status, output = cli("demo", "--resamples", 300)
    assert status == 0
    assert "Synthetic data" in output
    assert "report.html" in output
    assert "metricval validate" in output
    paths = [*Path("results/demo").glob("*/*.tex"), *Path("results/demo").glob("figures/*.svg")]
    assert len(paths) > 20
    assert all("Synthetic data" in path.read_text() for path in paths)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("validate absent.csv --metrics bleu2 --errors significant", "absent.csv does not exist"),
        ("validate t.csv --metrics bleu2 --errors signficant", 'Did you mean "significant"'),
        ("validate t.csv --metrics belu2 --errors significant", 'Did you mean "bleu2"'),
        ("validate t.csv --metrics bleu2 --errors system", 'row 2, column "system"'),
        ("validate t.csv --metrics bleu2", "--errors"),
        ("validate t.csv --errors significant", "--metrics"),
        ("validate t.csv --metrics bleu2 --errors significant --resamples many", "many"),
        (
            "validate t.csv --metrics bleu2 --errors significant --out t.csv",
            "not a writable directory",
        ),
        ("score t.csv --metrics bleu2 --out scores.doc", ".csv"),
        ("score t.csv --metrics bleu2 --sistem system", "--sistem"),
        ("rexval .", "50_samples"),
        ("summary .", "not a complete results directory"),
        ("collect . --out r.csv", "key.json"),
    ],
)
def test_invalid_input_gives_one_message_and_status_2(cli, arguments, message):
    DEMO.write_csv("t.csv")
    status, output = cli(*arguments.split())
    assert status == 2
    assert message in output
    assert len(output.splitlines()) == 1
    assert not Path("results").exists()


def test_error_names_the_flag_on_the_command_line_and_the_keyword_in_python(cli):
    DEMO.write_csv("t.csv")
    _, output = cli("validate", "t.csv", "--errors", "significant", "--covariates", "system")
    assert output == "--covariates are terms of the ordinal model: add --ordinal.\n"
    with pytest.raises(mv.InputError, match=r"^`covariates=` .* add `ordinal=True`"):
        mv.validate("t.csv", errors="significant", covariates="system")


@pytest.mark.parametrize("function_name", sorted(set(mv.studies.__all__) - {"score"}))
def test_each_flag_is_a_keyword_of_the_same_name(function_name):
    keywords = inspect.signature(getattr(mv.studies, function_name)).parameters
    command = "score" if function_name == "summarize_scores" else function_name
    flags = inspect.signature(create_app()[command.replace("_", "-")].default_command).parameters
    assert set(flags) == set(keywords)


def test_help_has_the_docstrings_description_of_each_option(cli):
    status, output = cli("validate", "--help")
    assert status == 0
    for parameter in docstring_parser.parse(mv.validate.__doc__).params:
        assert " ".join(parameter.description.split()) in output


@pytest.mark.slow
def test_same_input_gives_same_tables_in_another_process(tmp_path):
    DEMO.write_csv(tmp_path / "t.csv")
    arguments = (
        "validate t.csv --metrics bleu2,bertscore --errors significant --system system "
        "--resamples 300 --out first"
    )
    subprocess.run(
        [sys.executable, "-m", "metricval", *arguments.split()],
        cwd=tmp_path,
        check=True,
        env=os.environ | {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    tables = mv.validate(
        tmp_path / "t.csv", "bleu2,bertscore", errors="significant", system="system", resamples=300
    ).tables
    assert all(
        (tmp_path / f"first/tables/{name}.csv").read_text() == table.write_csv()
        for name, table in tables.items()
    )
    assert str(tmp_path) not in (tmp_path / "first/run.json").read_text()


@pytest.mark.parametrize("arguments", [["--help"], ["validate", "--help"], ["rexerr", "--help"]])
def test_help_imports_no_numerical_library(arguments):
    script = (
        f"import sys, metricval.cli; metricval.cli.main({arguments}); "
        "print({'polars', 'numpy', 'scipy', 'matplotlib', 'torch'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Usage" in output
    assert output.endswith("set()\n")


@pytest.mark.slow
def test_interrupt_exits_promptly_and_the_cache_keeps_completed_batches(tmp_path):
    DEMO.write_csv(tmp_path / "t.csv")
    (tmp_path / "slow.py").write_text(
        "import os, time, metricval as mv\n"
        "def judge(references, candidates):\n"
        "    print(len(references), file=open('calls', 'a'), flush=True)\n"
        "    if os.environ.get('HANG') and len(open('calls').readlines()) == 3: time.sleep(600)\n"
        "    return [len(text) for text in candidates]\n"
        "metric = mv.Metric('slow', judge, version='1', batch_size=10)\n"
    )
    arguments = "-m metricval score t.csv --metrics slow:metric --out s.csv"
    command = [sys.executable, *arguments.split()]
    environment = os.environ | {"METRICVAL_CACHE": str(tmp_path / "cache")}
    calls = tmp_path / "calls"
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=environment | {"HANG": "1"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while process.poll() is None and not (
            calls.exists() and len(calls.read_text().split()) == 3
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == 130
    assert not (tmp_path / "s.csv").exists()
    calls.unlink()
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert (
        sum(map(int, calls.read_text().split())) == DEMO.n_unique(["reference", "candidate"]) - 20
    )


def insert_marker(path):
    """Put the marker into every cell of a file that holds a sentence."""
    rows = pl.read_csv(path, infer_schema=False)
    texts = pl.exclude("^annotation.*$", "errors_sampled")
    rows.with_columns(texts.str.replace(r"([a-z])\.$", f"$1 {MARKER}.")).write_csv(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "validate",
        "sensitivity",
        "radevalx",
        "rexval",
        "radeval-expert",
        "rate-eval",
        "refisco",
        "rexerr",
    ],
)
def test_no_report_text_reaches_the_output_the_cache_or_the_terminal(
    command, cli, caplog, monkeypatch, tmp_path
):
    monkeypatch.setenv("METRICVAL_CACHE", "cache")
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was opened"))
    Path("cached.py").write_text(
        "import metricval as mv\nmetric = mv.Metric('size', lambda references, candidates: "
        "[len(c) % 17 for c in candidates], version='1')"
    )
    Path("data").mkdir()
    DEMO.drop("study_id").write_csv("data/t.csv")
    user_arguments = {
        "validate": ["data/t.csv", "--errors", "significant"],
        "sensitivity": ["data/t.csv", "--text", "reference", "--limit", 12],
    }
    arguments = user_arguments.get(command) or [mv.datasets.stand_in(command, "data", size=12)]
    for path in Path("data").rglob("*.csv"):
        insert_marker(path)
    assert MARKER in Path("data/t.csv").read_text()
    status, output = cli(command, *arguments, "--metrics", "cached:metric", "--resamples", 200)
    written = [
        path
        for directory in ("results", "cache")
        for path in Path(directory).rglob("*")
        if path.is_file()
    ]
    with zipfile.ZipFile(f"results/{command}/tables.xlsx") as workbook:
        contents = [
            *map(Path.read_bytes, written),
            *map(workbook.read, workbook.namelist()),
            (output + caplog.text).encode(),
        ]
    assert status == 0
    assert any("cache" in path.parts for path in written)
    assert not any(MARKER.encode() in content for content in contents)


def test_repeated_list_option_extends_the_list(cli):
    DEMO.write_csv("t.csv")
    status, _ = cli(
        "score", "t.csv", "--metrics", "bleu2, bleu4", "--metrics", "rouge_l", "--out", "s.csv"
    )
    assert status == 0
    assert pl.read_csv("s.csv").columns[-3:] == ["bleu2", "bleu4", "rouge_l"]
