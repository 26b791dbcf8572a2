from dataclasses import replace

import polars as pl
import pytest

from metricval.metrics import check_known_answers, list_metrics
from metricval.metrics.builtin import bleu, rouge
from metricval.options import ModelOptions
from tests.metrics.support import CORPUS_LEXICAL_NAMES, read_stdout, start_script


def collect_statuses(**options) -> dict[str, set[str]]:
    results = check_known_answers(ModelOptions(**options))
    return {name: set(rows["status"]) for (name,), rows in results.group_by("metric")}


def test_only_lexical_metrics_are_present_without_weights(offline_hub):
    present = list_metrics(ModelOptions()).filter("present")
    assert {"bleu2", "bleu4", "rouge_l"} <= set(present["metric"])
    assert not {"bertscore", "chexbert", "radgraph", "radcliq", "green"} & set(present["metric"])


@pytest.mark.slow
def test_metric_is_absent_if_a_required_metric_is(model_paths, offline_hub):
    absent = list_metrics(ModelOptions(model=model_paths)).filter(~pl.col("present"))
    assert {"bertscore", "radcliq", "radcliq_v0"} <= set(absent["metric"])
    assert not {"chexbert", "radgraph", "radcliq_2022"} & set(absent["metric"])


@pytest.mark.slow
def test_listing_every_metric_imports_no_model_library():
    script = """
import sys
from metricval.metrics import list_metrics
from metricval.options import ModelOptions
print("bertscore" in list_metrics(ModelOptions())["metric"])
libraries = {"torch", "transformers", "radgraph", "distributed", "nltk", "openai", "radeval"}
print(libraries & set(sys.modules))
"""
    assert read_stdout(start_script(script)).splitlines() == ["True", "set()"]


@pytest.mark.slow
@pytest.mark.download
@pytest.mark.usefixtures("distilroberta")
def test_published_weights_pass_and_random_weights_fail(model_paths):
    statuses = collect_statuses(model=model_paths)
    assert statuses["bertscore"] == {"passed"}
    assert "FAILED" in statuses["radgraph"]
    assert "FAILED" in statuses["chexbert_f1"]
    assert statuses["radgraph_xl"] == {"not checked"}


def test_metrics_without_weights_pass_and_models_are_not_downloaded(offline_hub):
    passed = ("bleu2", "bleu4", "rouge_l", "radcliq", "radcliq_v0", "radcliq_2022")
    not_installed = (
        "bertscore",
        "bertscore_multilingual",
        "chexbert",
        "radgraph",
        "radgraph_xl",
        "meteor",
    )
    expected = {name: {"passed"} for name in (*passed, *CORPUS_LEXICAL_NAMES)}
    expected |= {name: {"not installed"} for name in not_installed}
    statuses = collect_statuses()
    assert {name: statuses[name] for name in expected} == expected


def test_judge_is_listed_with_its_extra_and_does_not_fail_the_check(cli, offline_hub):
    pytest.importorskip("openai")
    assert collect_statuses()["llm_judge"] == {"not checkable"}
    assert cli("metrics", "--check")[0] == 0
    row = list_metrics(ModelOptions()).filter(metric="llm_judge")
    assert 'the "judge" extra' in row["needs"].item()


def test_small_deviation_fails(offline_hub, monkeypatch):
    case = bleu.SPEC.known_answers[0]
    cases = (replace(case, expected=case.expected + 1e-5),)
    monkeypatch.setattr(bleu, "SPEC", replace(bleu.SPEC, known_answers=cases))
    assert collect_statuses()["bleu2"] == {"FAILED"}


def test_check_command_fails_if_a_builtin_has_no_known_answer(cli, offline_hub, monkeypatch):
    assert cli("metrics", "--check")[0] == 0
    monkeypatch.setattr(rouge, "SPEC", replace(rouge.SPEC, known_answers=()))
    status, output = cli("metrics", "--check")
    assert status == 1
    assert "not checked" in output
