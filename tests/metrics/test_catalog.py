"""The `METRICS` registry: the built-ins' labels, and plug-ins."""

import sys
from types import ModuleType

import polars as pl
import pytest

import metricval as mv
from metricval import InputError
from metricval.metrics import (
    KnownAnswer,
    Metric,
    MetricSpec,
    OutputSpec,
    Scorer,
    build_signature,
    check_known_answers,
    list_builtin_columns,
    list_metrics,
)
from metricval.metrics.catalog import list_builtin_outputs
from metricval.options import ModelOptions
from metricval.registry import METRICS, find_metric_output
from metricval.report.citations import read_entries
from tests.metrics.support import build_pairs, score_pairs

PAIRS = build_pairs(["a b", "", "c", "d e"], ["a b", "x", "", "d"])


def compute_lengths(batch):
    lengths = batch.select(pl.all().str.len_chars().cast(pl.Float64))
    return lengths.select(size="candidate", gap=(pl.col("reference") - pl.col("candidate")).abs())


def build_spec(score=compute_lengths, **fields):
    outputs = (
        OutputSpec("size", "Size", "#123456", "characters", empty_candidate_score=-1),
        OutputSpec("gap", higher_is_better=False, predicts_errors=True),
    )
    defaults = {"name": "lengths", "outputs": outputs}
    defaults["loader"] = lambda _: Scorer(score, build_signature())
    return MetricSpec(**defaults | fields)


def count_words(references, candidates):
    return [len(candidate.split()) for candidate in candidates]


@pytest.fixture
def install_plugins(tmp_path, monkeypatch, offline_hub):
    """A function that registers each keyword as an entry point. None fails to import."""

    def install_entries(**entries):
        module = ModuleType("toy_plugin")
        vars(module).update({name: entry for name, entry in entries.items() if entry is not None})
        monkeypatch.setitem(sys.modules, "toy_plugin", module)
        metadata = tmp_path / "site/toy_plugin-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: toy-plugin\nVersion: 1\n")
        lines = ["[metricval.metrics]", *(f"{name} = toy_plugin:{name}" for name in entries)]
        (metadata / "entry_points.txt").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(metadata.parent)
        vars(METRICS).pop("plugins", None)

    yield install_entries
    vars(METRICS).pop("plugins", None)


@pytest.mark.parametrize(
    ("column", "label", "colour", "citations"),
    [
        ("BLEU2", "BLEU-2", "#E69F00", ("bleu",)),
        ("bleu_2", "BLEU-2", "#E69F00", ("bleu",)),
        ("bleu4", "BLEU-4", "#56B4E9", ("bleu",)),
        ("rouge1", "ROUGE-1", None, ("rouge",)),
        ("rouge_2", "ROUGE-2", None, ("rouge",)),
        ("rouge_l", "ROUGE-L", "#999933", ("rouge",)),
        ("BERTScore_F1", "BERTScore", "#0072B2", ("bertscore",)),
        ("chexbert", "CheXbert", "#D55E00", ("chexbert",)),
        ("chexbert_f1", "CheXbert F1", "#882255", ("chexbert",)),
        ("radgraph_f1", "RadGraph F1", "#009E73", ("radgraph",)),
        ("radgraph_simple", None, None, ("radgraph", "radgraphrewards")),
        ("radgraph_xl", None, None, ("radgraphxl",)),
        ("radgraph_xl_partial", None, None, ("radgraphxl", "radgraphrewards")),
        ("neg_radcliq_v1", "−RadCliQ v1", "#332288", ("radcliq",)),
        ("neg_radcliq_v0", "−RadCliQ v0", None, ("radcliq",)),
        ("neg_radcliq_2022", "−RadCliQ 2022", "#CC79A7", ("radcliq",)),
        # A stored column with the metric's name is not negated, so its label has no minus sign.
        ("radcliq", "RadCliQ", "#CC79A7", ("radcliq",)),
        ("radcliq_v0", None, None, ("radcliq",)),
        ("radcliq_2022", None, None, ("radcliq",)),
    ],
)
def test_builtin_column_has_its_label_colour_and_citations(column, label, colour, citations):
    output = find_metric_output(column)
    assert (output.label, output.colour, output.citations) == (label, colour, citations)


@pytest.mark.parametrize("column", ["my_score", "bleu", "bleu2_recomputed", ""])
def test_unknown_column_has_no_output(column):
    assert find_metric_output(column) is None


def test_every_builtin_cites_an_entry_of_the_bibliography():
    bibliography = "".join(read_entries().values())
    for output in list_builtin_outputs():
        citations = find_metric_output(output.name).citations
        assert citations
        assert all(f"{{{key}," in bibliography for key in citations)


def test_plugin_metric_is_requested_and_listed_by_its_entry_point_name(install_plugins, cli):
    install_plugins(word_count=Metric("words", count_words, higher_is_better=False))
    scores = score_pairs(PAIRS, "Word_Count")
    assert scores.frame.to_dict(as_series=False) == {"words": [2, None, 0, 1]}
    assert scores.lower_is_better == {"words"}
    assert "word_count (column words): lower is better" in cli("metrics")[1]
    assert "words" not in list_builtin_columns()


def test_plugin_spec_gives_all_outputs_or_the_named_one(install_plugins):
    install_plugins(lengths=build_spec(citations=("bleu",)))
    scores = score_pairs(PAIRS, "lengths")
    assert scores.frame.rows() == [(3, 0), (None, None), (-1, 1), (1, 2)]
    assert scores.predicts_errors == {"gap"}
    assert scores.signatures["size"].startswith("size|variant:characters|")
    assert scores.builtins == {}
    assert score_pairs(PAIRS, "gap").frame.equals(scores.frame.select("gap"))
    output = find_metric_output("SIZE")
    assert (output.label, output.colour, output.citations) == ("Size", "#123456", ("bleu",))


def test_stored_column_of_a_lower_is_better_plugin_keeps_its_direction(install_plugins):
    install_plugins(words=Metric("words", count_words, higher_is_better=False))
    pairs = mv.datasets.demo()
    options = {"metrics": ["words"], "errors": "significant", "resamples": 100}
    computed = mv.validate(pairs, **options).tables["correlation"]
    stored = mv.validate(mv.score(pairs, ["words"]), **options).tables["correlation"]
    assert stored["estimate"].to_list() == computed["estimate"].to_list()


def test_plugin_can_require_builtin_and_plugin_outputs(install_plugins):
    total = build_spec(
        lambda batch: batch.select(total=pl.col("rouge_l") + pl.col("gap")),
        name="total",
        outputs=(OutputSpec("total"),),
        required_metrics=("rouge_l", "gap"),
    )
    install_plugins(lengths=build_spec(), total=total)
    scores = score_pairs(PAIRS, "total").frame
    assert scores.columns == ["total"]
    assert scores["total"].to_list() == pytest.approx([1, None, 1, 2 + 2 / 3])


def test_plugin_cannot_replace_a_builtin(install_plugins):
    expected = score_pairs(PAIRS, "bleu2").frame
    spec = build_spec(outputs=(OutputSpec("bleu2", "Other"),))
    install_plugins(bleu2=Metric("bleu2", count_words), other=spec)
    assert score_pairs(PAIRS, "bleu2").frame.equals(expected)
    assert find_metric_output("bleu2").label == "BLEU-2"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (None, "failed to import: AttributeError"),
        (3, "is not a Metric or a MetricSpec"),
        (build_spec(required_metrics=("absent",)), 'the required "absent"'),
        (build_spec(required_metrics=("gap",)), 'the required "gap"'),
    ],
    ids=["import error", "wrong type", "unknown requirement", "cyclic requirement"],
)
def test_broken_plugin_disables_only_itself(install_plugins, cli, entry, message):
    install_plugins(broken=entry, words=Metric("words", count_words))
    assert score_pairs(PAIRS, "bleu2", "words").frame.columns == ["bleu2", "words"]
    assert find_metric_output("my_score") is None
    assert cli("metrics", "--check")[0] == 0
    listing = list_metrics(ModelOptions())
    assert {"bleu2", "words"} <= set(listing.filter("present")["metric"])
    assert not listing.filter(metric="broken")["present"].item()
    assert message in listing.filter(metric="broken")["variant"].item()
    with pytest.raises(InputError, match=message):
        score_pairs(PAIRS, "broken")


def test_unknown_name_reports_the_plugins_that_failed_to_load(install_plugins):
    install_plugins(broken=None)
    with pytest.raises(InputError, match='The plug-in "broken"'):
        score_pairs(PAIRS, "output_of_broken")


def test_plugin_known_answers_are_checked_without_stopping_the_builtins(install_plugins):
    cases = (KnownAnswer("size", "abc", "a", 3, "counting"), KnownAnswer("gap", "a", "a", 1, "?"))
    failing = build_spec(name="failing", loader=lambda _: 1 / 0, known_answers=cases)
    install_plugins(failing=failing, lengths=build_spec(known_answers=cases))
    statuses = dict(check_known_answers(ModelOptions()).select("metric", "status").rows())
    assert statuses["bleu2"] == "passed"
    assert statuses["size"] == "passed"
    assert statuses["gap"] == "FAILED"
    assert statuses["failing: division by zero"] == "FAILED"


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda batch: compute_lengths(batch).head(1), "one row per pair"),
        (lambda batch: [1.0] * len(batch), "must return a polars DataFrame"),
        (lambda batch: compute_lengths(batch).drop("gap"), 'declares "gap" but returned "size"'),
        (lambda batch: float(batch["reference"][0]), "rows 1 to 2: .* raised ValueError"),
    ],
)
def test_invalid_scorer_result_is_rejected_without_report_text(score, message):
    with pytest.raises(InputError, match=message) as error:
        score_pairs(build_pairs(["MARKER"] * 2, ["a", "b"]), build_spec(score))
    assert "MARKER" not in str(error.value)


def test_output_that_a_plugin_function_does_not_return_is_rejected(install_plugins):
    install_plugins(entry=Metric("counts", lambda references, candidates: {"other": [1, 2, 3]}))
    with pytest.raises(InputError, match='did not return "counts"'):
        score_pairs(PAIRS, "counts")


def test_error_count_must_be_lower_is_better():
    with pytest.raises(InputError, match="cannot be higher-is-better"):
        OutputSpec("errors", predicts_errors=True)


@pytest.mark.parametrize(
    ("name", "suggestions"),
    [
        (
            "F1CheXbert",
            '"chexbert_f1" or "chexbert_micro_f1_14" or "chexbert_macro_f1_14" or '
            '"chexbert_micro_f1_5" or "chexbert_macro_f1_5"',
        ),
        ("f1chexbert_all_micro_f1", '"chexbert_micro_f1_14"'),
        ("bleu_1", '"coco_bleu1"'),
        ("Bleu_4", '"bleu4" or "coco_bleu4"'),
        ("CIDEr-D", '"cider"'),
        ("SembScore", '"chexbert"'),
        ("semb_score", '"chexbert"'),
        ("rougeL", '"rouge_l"'),
        ("srrbert", '"srr_bert"'),
        ("temporal", '"temporal_f1"'),
        ("radeval_bertscore", '"radeval.radeval_bertscore"'),
        ("radeval.gren", '"radeval.green"'),
    ],
)
def test_name_from_another_tool_gets_its_equivalent(name, suggestions):
    with pytest.raises(InputError) as error:
        score_pairs(PAIRS, name)
    assert str(error.value).endswith(f"Did you mean {suggestions}?")
