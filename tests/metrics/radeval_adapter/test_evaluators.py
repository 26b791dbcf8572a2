"""RadEval's own code on randomly initialized models or scripted answers, with our corrections."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from metricval.metrics.builtin import radeval
from metricval.metrics.radeval_adapter.evaluators import disable_nltk_download
from tests.metrics.support import build_pairs, list_note_codes, score_pairs

pytestmark = pytest.mark.slow


def score_texts(metric, references, candidates):
    scores = score_pairs(build_pairs(references, candidates), metric, cache=False)
    return scores.frame.to_series().to_list(), scores


def score_upstream(name, key, references, candidates):
    with disable_nltk_download():
        from radeval import RadEval

        evaluator = RadEval([name], per_sample=True, show_progress=False)
    return evaluator(refs=references, hyps=candidates)[key]


@pytest.fixture
def green_model(write_model):
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    (repository,) = radeval.GREEN_SPEC.repositories
    write_model("encoder", "BertModel")
    tokenizer = AutoTokenizer.from_pretrained("encoder", eos_token="[SEP]")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes))
    # The answer ends at once, instead of running to the token limit.
    model.generation_config.sequence_bias = [[[tokenizer.eos_token_id], 100.0]]
    model.save_pretrained(repository)
    tokenizer.save_pretrained(repository)


def test_green_is_null_for_a_random_model_and_for_a_prompt_over_the_limit(green_model):
    candidates = ["Edema.", "pneumothorax " * 301]
    actual, scores = score_texts("green", ["No edema."] * 2, candidates)
    assert actual == [None, None]
    assert list_note_codes(scores) == ["null_scores", "truncated_text"]
    assert score_upstream("green", "green", ["No edema."], candidates[:1]) == [0]


def test_green_scores_each_pair_alone_and_only_a_complete_answer(green_model, monkeypatch):
    with disable_nltk_download():
        from radeval.metrics.green_score.green import GREEN

    errors = "[Clinically Significant Errors]:\n(a) False: 0.\n(b) Missing: 1. Edema\n\n"
    answers = [
        f"{errors}[Matched Findings]:\n3. Heart; lungs; bones",
        f"{errors}[Matched Findings]:\n0.",
        "[Clinically Significant Errors]:\nNone.\n\n[Matched Findings]:\n2. Heart; lungs",
        f"{errors}[Matched Findings]:\n",
        errors,
        "[Matched Findings]:\n3. Heart; lungs; bones",
        "[Clinically Significant Errors]:\nSeveral.\n\n[Matched Findings]:\n3. Heart",
    ]
    remaining = iter(answers)

    def get_response(_, batch):
        assert len(batch["prompt"]) == 1
        return [next(remaining)]

    monkeypatch.setattr(GREEN, "get_response", get_response)
    actual, _ = score_texts("green", ["a"] * 7, list("1234567"))
    assert actual == [0.75, 0, 1, None, None, None, None]


def test_ratescore_keeps_rows_aligned_and_never_gives_the_placeholder(
    write_model, reports, monkeypatch
):
    labels = {"id2label": {0: "B-DISEASE", 1: "B-ANATOMY"}}
    tagger, encoder = radeval.RATESCORE_SPEC.repositories
    write_model(tagger, "BertForTokenClassification", **labels)
    write_model(encoder, "BertModel")
    references, candidates = reports
    expected = score_upstream("ratescore", "ratescore", references, candidates)
    assert len(set(expected)) == 4
    actual, _ = score_texts(
        "ratescore", [".", references[0], *references], ["Edema.", ".", *candidates]
    )
    assert actual == pytest.approx([None, 0, *expected], abs=1e-6)

    def find_entities(tokens, *_):
        return [("heart", "ANATOMY")] if "heart" in tokens else []

    monkeypatch.setattr("radeval.metrics.RaTEScore.score.post_process", find_entities)
    texts = (["The heart.", "The tube."], ["The tube.", "The heart."])
    assert score_upstream("ratescore", "ratescore", *texts) == [0.5, 0.5]
    assert score_texts("ratescore", *texts)[0] == [0, None]


def test_srr_bert_is_the_jaccard_index_of_the_labels(
    write_model, reports, monkeypatch, nltk_downloads
):
    from sklearn.metrics import jaccard_score

    with disable_nltk_download():
        from radeval.metrics.SRRBert import srr_bert

    monkeypatch.setattr("nltk.sent_tokenize", lambda text: [text])
    mapping_path = Path(srr_bert.__file__).with_name("leaves_with_statuses_mapping.json")
    label_count = len(json.loads(mapping_path.read_text()))
    write_model(
        *radeval.SRR_BERT_SPEC.repositories, "BertForSequenceClassification", num_labels=label_count
    )
    write_model("microsoft/BiomedVLP-CXR-BERT-general", "BertModel")
    model = srr_bert.SRRBert("leaves_with_statuses")
    labels = [
        model([srr_bert.srr_bert_parse_sentences(text)[0] for text in texts])[0]
        for texts in reports
    ]
    expected = list(map(jaccard_score, *labels, strict=True))
    assert len(set(expected)) > 1
    assert score_texts("srr_bert", *reports)[0] == pytest.approx(expected, abs=1e-6)
    assert not nltk_downloads


def test_temporal_f1_compares_the_words_for_change(monkeypatch):
    def create_pipeline(**_):
        return lambda text: SimpleNamespace(entities=[])

    stanza = SimpleNamespace(download=lambda *_, **__: None, Pipeline=create_pipeline)
    monkeypatch.setitem(sys.modules, "stanza", stanza)
    references = ["New effusion, stable heart.", "Clear lungs.", "Clear lungs.", "Clear lungs."]
    actual, _ = score_texts(
        "temporal_f1", references, ["New effusion.", "Edema.", "New edema.", ""]
    )
    assert actual == pytest.approx([2 / 3, 1, 0, 0], abs=1e-6)


def test_crimson_is_null_for_a_truncated_answer_and_logs_no_text(monkeypatch, caplog):
    with disable_nltk_download():
        from radeval.metrics.crimson.crimson import CRIMSONScore

    Path(*radeval.CRIMSON_SPEC.repositories).mkdir(parents=True)
    findings = [{"id": name, "clinical_significance": "urgent"} for name in "ab"]
    answer = json.dumps(
        {
            "reference_findings": findings,
            "predicted_findings": findings,
            "matched_findings": [{"ref_id": "a"}],
            "errors": {
                "missing_findings": ["b"],
                "attribute_errors": [{"ref_id": "c"}, {"ref_id": "a"}],
            },
        }
    )
    answers = {"COMPLETE": answer, "TRUNCATED": answer[:-12], "MARKER": "MARKER"}

    def generate_answer(_, prompt):
        return next(text for key, text in answers.items() if f"{key}_CANDIDATE" in prompt)

    monkeypatch.setattr(CRIMSONScore, "_init_hf_pipeline", lambda _: None)
    monkeypatch.setattr(CRIMSONScore, "_hf_generate", generate_answer)
    texts = (["a"] * 3, [f"{key}_CANDIDATE" for key in answers])
    assert score_texts("crimson", *texts)[0] == [0.4, None, None]
    assert "MARKER" not in caplog.text
    assert score_upstream("crimson", "crimson", *texts)[:2] == [0.4, 0.5]
    assert "MARKER" in caplog.text


def test_bertscore_is_independent_of_the_batch_and_counts_truncation(write_model, reports):
    write_model(
        *radeval.MODERNBERT_SPEC.repositories,
        "BertModel",
        num_hidden_layers=22,
        initializer_range=0.02,
    )
    references, candidates = reports
    name = "radeval.radeval_bertscore"
    actual, scores = score_texts(name, [*references, "heart " * 600], [*candidates, "heart"])
    assert score_texts(name, references[:1], candidates[:1])[0] == pytest.approx(
        actual[:1], abs=1e-5
    )
    assert list_note_codes(scores) == ["truncated_text"]


def test_radbert_ct_is_an_exact_match(write_model, reports):
    write_model(
        *radeval.RADBERT_CT_SPEC.repositories, "BertForSequenceClassification", num_labels=18
    )
    references, candidates = reports
    actual, _ = score_texts("radeval.f1radbert_ct", references * 2, [*references, *candidates])
    assert actual[:4] == [1] * 4
    assert 0 in actual[4:]
    assert set(actual) == {0, 1}
