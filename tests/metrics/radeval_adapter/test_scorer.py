"""What all of RadEval's metrics share. Tests that import RadEval, and so torch, are slow."""

import logging
import math
import sys
import warnings
from types import SimpleNamespace

import pytest

from metricval import InputError
from metricval.metrics.builtin import radeval
from metricval.metrics.catalog import MetricCatalog
from metricval.metrics.radeval_adapter.evaluators import disable_nltk_download
from metricval.metrics.radeval_adapter.models import identify_model, is_model_downloaded
from tests.metrics.support import build_pairs, list_note_codes, plan_metrics, score_pairs


@pytest.fixture
def mock_radeval(monkeypatch):
    """A RadEval that logs its input, and returns each candidate's length, or NaN for "?"."""
    calls = []

    class MockRadEval:
        def __init__(self, metrics, **options):
            import nltk

            nltk.download("punkt_tab")
            warnings.filterwarnings("ignore", "added by RadEval")
            setattr(self, f"{metrics[0]}_scorer", None)

        def __call__(self, refs, hyps):
            calls.append(hyps)
            logging.getLogger("radeval").error(hyps)
            lengths = [math.nan if text == "?" else len(text) for text in hyps]
            return dict.fromkeys(("bleu", "radcliq_v1", "mammo_green"), lengths)

    monkeypatch.setitem(sys.modules, "radeval", SimpleNamespace(RadEval=MockRadEval))
    for module in ("spec", "radeval_adapter.scorer"):
        monkeypatch.setattr(f"metricval.metrics.{module}.find_spec", lambda name: True)
    return calls


def test_empty_texts_are_not_passed_and_missing_scores_are_counted(mock_radeval):
    scores = score_pairs(build_pairs(["a", "", "a", "a"], ["", "b", "?", "bb"]), "radeval.bleu")
    assert scores.frame["radeval.bleu"].to_list() == [0, None, None, 2]
    assert mock_radeval == [["?", "bb"]]
    assert any("no score for 1 of" in note for note in scores.notes)
    assert "radeval:" in scores.signatures["radeval.bleu"]


def test_radeval_downloads_nothing_and_leaves_no_log_or_filter(
    mock_radeval, nltk_downloads, caplog
):
    score_pairs(build_pairs(["a"], ["MARKER"]), "radeval.bleu")
    logging.getLogger("metricval").warning("logging is restored")
    assert caplog.messages == ["logging is restored"]
    assert "added by RadEval" not in str(warnings.filters)
    assert not nltk_downloads


def test_text_in_another_script_is_rejected(mock_radeval):
    with pytest.raises(InputError, match="not in Latin script"):
        score_pairs(build_pairs(["未见胸腔积液"], ["a"]), "radeval.bleu")


def test_hosted_metric_needs_allow_remote(mock_radeval):
    pairs = build_pairs(["a"], ["bb"])
    for name in ("radeval.mammo_green", "radeval.radfact_ct"):
        with pytest.raises(InputError, match=r"Data use agreements.*`allow_remote=True`"):
            score_pairs(pairs, name)
    assert not mock_radeval
    assert score_pairs(pairs, "radeval.mammo_green", allow_remote=True).frame.item() == 2


@pytest.mark.slow
def test_radcliq_is_lower_is_better_and_scored_in_one_uncached_call(mock_radeval):
    pairs = build_pairs(["a"] * 40, ["b"] * 40)
    for _ in range(2):
        scores = score_pairs(pairs, "radeval.radcliq")
    assert list(map(len, mock_radeval)) == [40, 40]
    assert scores.lower_is_better == {"radeval.radcliq"}
    assert "corpus_dependent" in list_note_codes(scores)


def test_missing_extra_gives_the_install_hint(offline_hub):
    with pytest.raises(InputError, match=r"requires radeval.*\.\[radeval\]"):
        plan_metrics(build_pairs(["a"], ["b"]), "green")


def test_unavailable_model_is_reported_during_planning(offline_hub, mock_radeval):
    with pytest.raises(InputError, match=r"GREEN-radllama2-7b, but the download failed"):
        plan_metrics(build_pairs(["a"], ["b"]), "green")


def test_local_copy_is_identified_by_its_content(tmp_path):
    weights_path = tmp_path / "owner/model/model.safetensors"
    weights_path.parent.mkdir(parents=True)
    assert not is_model_downloaded("owner/model")
    identities = set()
    for content in ("a", "b"):
        weights_path.write_text(content)
        identities.add(identify_model("metric", "owner/model"))
    assert len(identities) == 2
    assert is_model_downloaded("owner/model")


@pytest.mark.slow
def test_every_metric_of_radeval_has_a_name():
    with disable_nltk_download():
        from radeval.metrics._registry import METRIC_REGISTRY

    catalog = MetricCatalog()
    for name in METRIC_REGISTRY:
        assert catalog.find_request(f"radeval.{name}").spec.radeval_name == name


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        radeval.BLEU_SPEC,
        radeval.ROUGE_SPEC,
        pytest.param(radeval.BERTSCORE_SPEC, marks=pytest.mark.download),
    ],
    ids=lambda spec: spec.name,
)
def test_known_answers_hold_on_the_real_implementation(spec):
    cases = spec.known_answers
    pairs = build_pairs([case.reference for case in cases], [case.candidate for case in cases])
    try:
        plan = plan_metrics(pairs, spec.name)
    except InputError as error:
        pytest.skip(str(error))
    actual = plan.run().frame[cases[0].output_name].to_list()
    assert actual == pytest.approx([case.expected for case in cases], abs=cases[0].tolerance)
