import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from metricval import InputError, __version__, limits
from metricval.errors import format_install_hint
from metricval.metrics import Metric, plan_scoring
from metricval.metrics.catalog import MetricCatalog
from metricval.metrics.encoders import model_scorer
from metricval.options import TextColumns
from metricval.tables import Table
from tests.metrics.support import (
    build_pairs,
    generate_pairs,
    list_note_codes,
    plan_metrics,
    score_pairs,
)

# The others need a server, RadEval's models or Java, or depend on the corpus.
BUILTIN_NAMES = [
    output.name
    for spec in MetricCatalog().builtins
    if spec.extra in ("", "neural") and spec.name != "cider"
    for output in spec.outputs
    if output.has_pair_scores
]


def count_characters(references, candidates):
    return [len(candidate) for candidate in candidates]


LENGTH = Metric("length", count_characters)


def get_planning_error(frame, *metrics, **options) -> str:
    """Return the message of the error that planning raises, before any metric is computed."""
    with pytest.raises(InputError) as error:
        plan_metrics(frame, *metrics, **options)
    return str(error.value)


def test_columns_are_in_the_requested_order_with_their_provenance():
    pairs = generate_pairs(3).with_columns(Stored=pl.lit("0.5"))
    scores = score_pairs(pairs, "rouge_l", "stored", LENGTH, "BLEU2")
    assert scores.frame.columns == ["rouge_l", "Stored", "length", "bleu2"]
    assert set(scores.frame.dtypes) == {pl.Float64}
    assert [column.output.label for column in scores.columns] == ["ROUGE-L", None, None, "BLEU-2"]
    assert scores.computed == ("rouge_l", "length", "bleu2")
    assert scores.builtins == {"rouge_l": "rouge_l", "bleu2": "bleu2"}
    assert scores.declared == {"rouge_l", "bleu2"}
    assert scores.notes == ()


def test_signatures_have_the_released_format():
    pairs = generate_pairs(2).with_columns(RadGraph=0.5)
    signatures = score_pairs(pairs, "bleu2", "radcliq_2022", LENGTH).signatures
    version = f"metricval:{__version__}"
    bleu = f"bleu2|variant:1- and 2-grams, sentence level, lower case, NLTK smoothing 1|{version}"
    assert signatures == {
        "bleu2": bleu,
        "neg_radcliq_2022": (
            "radcliq_2022|variant:the 2022 model, negated|radgraph:column RadGraph|"
            f"bleu2:({bleu})|{version}"
        ),
        "length": f"length|function:count_characters|version:none|{version}",
    }


def test_user_metric_with_a_builtin_name_is_not_reported_as_builtin():
    assert score_pairs(generate_pairs(2), Metric("bleu2", count_characters)).builtins == {}


def test_stored_column_replaces_a_builtin_and_needs_no_texts():
    frame = pl.DataFrame({"BERTScore": [0.1, None], "neg_radcliq_v1": [1.0, float("nan")]})
    scores = score_pairs(frame, "bertscore", "radcliq")
    assert scores.frame.rows() == [(0.1, 1.0), (None, None)]
    assert scores.computed == ()
    assert scores.declared == {"neg_radcliq_v1"}
    assert list_note_codes(scores) == ["stored_column_used"] * 2
    assert scores.notes == (
        'The column "BERTScore" was used instead of computing bertscore.',
        'The column "neg_radcliq_v1" was used instead of computing radcliq.',
    )


def test_stored_radcliq_of_unknown_sign_has_no_direction():
    scores = score_pairs(pl.DataFrame({"radcliq": [2.0]}), "radcliq")
    assert scores.frame.columns == ["radcliq"]
    assert not scores.declared


def test_recomputed_column_gets_a_suffix():
    pairs = generate_pairs(3)
    stored = pairs.with_columns(BLEU2=pl.lit(9.0), length=pl.lit(9.0))
    scores = score_pairs(stored, "bleu2", LENGTH, "rouge_l", recompute=["BLEU2", "length"])
    assert scores.frame.columns == ["bleu2_recomputed", "length_recomputed", "rouge_l"]
    assert scores.frame.rows() == score_pairs(pairs, "bleu2", LENGTH, "rouge_l").frame.rows()
    assert scores.builtins["bleu2_recomputed"] == "bleu2"


def test_recomputing_a_column_without_a_metric_is_rejected():
    pairs = generate_pairs(2).with_columns(my_score=0.5)
    message = get_planning_error(pairs, "my_score", recompute=["my_score"])
    assert "no registered metric recomputes it" in message


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (["bertscor"], 'Did you mean "bertscore"?'),
        (["bleu"], 'Did you mean "bleu'),
        (["my_scor"], 'Did you mean "my_score"?'),
        (["bleu2", "Bleu2"], 'Two metrics have the output "bleu2"'),
        (["bleu2", Metric("bleu2", count_characters)], 'Two metrics have the output "bleu2"'),
        ([Metric("My Score", count_characters)], 'already has a column "my_score"'),
        ([Metric("m", count_characters, {"my_score": True})], 'already has a column "my_score"'),
        (["reference"], "row 1"),
        ([3], "got int"),
        ([lambda refs, hyps: []], "`references` and `candidates`"),
        ([lambda references, candidates, indication: []], "`indication`"),
        (["no_such_module:f"], "No module named 'no_such_module'"),
        (["json:lods"], 'Did you mean "loads"?'),
        (["directory/file.py:f"], "package.module:function"),
        (["bleu2"] * 201, "the limit is 200"),
    ],
)
def test_invalid_metrics_are_rejected_during_planning(metrics, message):
    pairs = generate_pairs(2).with_columns(my_score=pl.lit(1))
    assert message in get_planning_error(pairs, *metrics)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "float16"}, '"bfloat16"'),
        ({"device": "gpu"}, "cuda"),
        ({"model": ["chexbert"]}, "`model=` takes NAME=PATH"),
        ({"model": ["chexbert="]}, "has no path"),
        ({"model": {"chexpert": "x"}}, 'Did you mean "chexbert"?'),
        ({"model": {"bertscore_encoder": "x"}}, "unknown model"),
        ({"model": ["chexbert=a", "chexbert=b"]}, "twice"),
        ({"scheduler": 8786}, "address"),
        ({"texts": TextColumns(candidate="candidat")}, 'Did you mean "candidate"?'),
        ({"texts": TextColumns(candidate="Reference")}, "both the reference and the candidate"),
    ],
)
def test_invalid_options_are_rejected_during_planning(options, message):
    assert message in get_planning_error(generate_pairs(2), "bleu2", **options)


def test_missing_extra_gives_the_install_hint(monkeypatch):
    monkeypatch.setattr("metricval.metrics.spec.find_spec", lambda name: None)
    message = get_planning_error(generate_pairs(2), "bleu2", "bertscore")
    assert format_install_hint("neural") in message


def test_missing_dask_gives_the_install_hint(monkeypatch):
    monkeypatch.setattr("metricval.metrics.execution.plan.find_spec", lambda name: None)
    message = get_planning_error(generate_pairs(2), "bleu2", scheduler="unused")
    assert format_install_hint("cluster") in message


def test_report_over_the_length_limit_is_rejected_and_not_quoted():
    longest_report = "é" * limits.MAX_REPORT_CHARACTERS
    pairs = build_pairs(["a", "a"], [longest_report, longest_report + "é"])
    message = get_planning_error(pairs, "bleu2")
    assert 'row 2, column "candidate"' in message
    assert "é" not in message


@pytest.mark.parametrize(("metric", "column"), [("bleu2", "bleu2"), (LENGTH, "length")])
def test_single_metric_needs_no_list(metric, column):
    scores = plan_scoring(Table.from_frame(generate_pairs(2)), metric).run()
    assert scores.frame.columns == [column]


@pytest.mark.parametrize("references", [[], [None, " "]])
def test_table_without_references_gives_null_columns(references):
    scores = score_pairs(build_pairs(references, ["a"] * len(references)), "bleu2", LENGTH)
    assert scores.frame.rows() == [(None, None)] * len(references)
    assert scores.frame.columns == ["bleu2", "length"]


@pytest.mark.slow
@pytest.mark.download
@pytest.mark.usefixtures("distilroberta")
class TestEveryBuiltin:
    def test_empty_reference_gives_null_and_empty_candidate_zero(self, model_paths):
        pairs = build_pairs(
            [None, " \n", "Clear.", "Clear.", "None"], ["Clear.", "", None, "\t", "N/A"]
        )
        scores = score_pairs(pairs, *BUILTIN_NAMES, model=model_paths)
        text_scores = scores.frame.select(pl.exclude("^neg_.*$"))
        assert set(scores.frame.row(0) + scores.frame.row(1)) == {None}
        assert set(text_scores.row(2) + text_scores.row(3)) == {0}
        assert None not in scores.frame.row(4)
        assert scores.frame["neg_radcliq_2022"][2] == pytest.approx(-3.44107, abs=1e-5)
        assert list_note_codes(scores)[:2] == ["empty_reference", "empty_candidate"]
        assert "reference is empty in 2 of 5" in scores.notes[0]
        assert "candidate is empty in 2 of 5" in scores.notes[1]

    def test_table_of_empty_candidates_scores_zero(self, model_paths):
        scores = score_pairs(build_pairs(["Clear."], [""]), *BUILTIN_NAMES, model=model_paths)
        assert set(scores.frame.select(pl.exclude("^neg_.*$")).row(0)) == {0}

    def test_score_is_independent_of_batch_order_and_cache(self, model_paths):
        def score_builtins(pairs, **options):
            return score_pairs(pairs, *BUILTIN_NAMES, model=model_paths, **options).frame

        pairs = generate_pairs(30)
        order = np.random.default_rng(0).permutation(len(pairs))
        expected = score_builtins(pairs)
        shuffled = score_builtins(pairs[order], cache=False)
        single_row = score_builtins(pairs[7], cache=False)
        cached = score_builtins(pairs[order])
        assert_frame_equal(shuffled, expected[order], rel_tol=0, abs_tol=1e-5)
        assert_frame_equal(single_row, expected[7], rel_tol=0, abs_tol=1e-5)
        assert_frame_equal(cached, expected[order], check_exact=True)

    def test_signatures_are_distinct_and_contain_no_path(self, model_paths):
        signatures = score_pairs(generate_pairs(1), *BUILTIN_NAMES, model=model_paths).signatures
        assert len(set(signatures.values())) == len(BUILTIN_NAMES)
        assert "uncertain counts as positive" in signatures["chexbert_f1"]
        assert "case kept" in signatures["radgraph"]
        assert signatures["chexbert"] in signatures["neg_radcliq_v1"]
        assert f"{model_paths['chexbert'].parent.name}/" not in str(signatures)

    def test_shared_required_metric_encodes_each_text_once(self, model_paths, monkeypatch):
        from metricval.metrics.builtin.chexbert import CheXbert

        encoded_texts = []
        encode_texts = CheXbert.encode_texts

        def record_texts(model, texts):
            encoded_texts.extend(texts)
            return encode_texts(model, texts)

        monkeypatch.setattr(CheXbert, "encode_texts", record_texts)
        monkeypatch.setattr(model_scorer, "_BATCH_BYTES", 40)
        pairs = build_pairs(
            ["Clear.", "Edema.", "Clear.", "Mass."] * 2, ["No change."] * 7 + ["Mass."]
        )
        metrics = ("chexbert", "chexbert_f1", "radcliq", "radcliq_v0")
        score_pairs(pairs, *metrics, model=model_paths, cache=False)
        assert sorted(encoded_texts) == ["Clear.", "Edema.", "Mass.", "No change."]
