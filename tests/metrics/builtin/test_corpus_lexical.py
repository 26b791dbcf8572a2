"""COCO BLEU, COCO ROUGE-L, CIDEr-D and METEOR against pycocoevalcap."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metricval as mv
from metricval import InputError
from metricval.metrics.builtin import cider, meteor
from metricval.metrics.builtin.coco import tokenize_texts
from tests.metrics.support import build_pairs, generate_pairs, score_pairs

BLEU_NAMES = ["coco_bleu1", "coco_bleu2", "coco_bleu3", "coco_bleu4"]
LEXICAL_NAMES = [*BLEU_NAMES, "coco_rouge_l", "cider"]
EDGE_CASES = build_pairs(
    ["normal", "no mass .", "a a a a b", "the lungs are clear .", "é ü ñ", "edema ."],
    ["normal", "", "a a a a a a", "the lungs are clear .", "é ü", "fracture"],
)

requires_meteor = pytest.mark.skipif(
    bool(meteor.SPEC.missing_libraries), reason="Java or pycocoevalcap is not installed"
)


def join_tokens(pairs):
    texts = [tokenize_texts(pairs[name]).list.join(" ") for name in ("reference", "candidate")]
    return pairs.with_columns(texts)


def index_texts(pairs):
    columns = pairs.select("reference", "candidate")
    return [{index: [text] for index, text in enumerate(column)} for column in columns]


def compute_expected_scores(pairs):
    """Return pycocoevalcap's corpus value and per-pair values, by metric."""
    pytest.importorskip("pycocoevalcap")
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    texts = index_texts(pairs)
    bleu_scores = zip(*Bleu(4).compute_score(*texts, verbose=0), strict=True)
    others = {"coco_rouge_l": Rouge().compute_score(*texts), "cider": Cider().compute_score(*texts)}
    return dict(zip(BLEU_NAMES, bleu_scores, strict=True)) | others


def compute_values(pairs, metrics, **options):
    table = mv.studies.summarize_scores(pairs, metrics, resamples=100, **options)["system_scores"]
    return {(row["metric"], row["system"]): row["estimate"] for row in table.to_dicts()}


@pytest.fixture(scope="module")
def meteor_oracle():
    from pycocoevalcap.meteor.meteor import Meteor

    return Meteor()


def test_tokenizer_separates_only_word_final_full_stops():
    texts = pl.Series([" A 4.5 cm\n\tMass.\nClear .", "", "End."])
    expected = [["a", "4.5", "cm", "mass", ".", "clear", "."], [], ["end", "."]]
    assert tokenize_texts(texts).to_list() == expected


def test_corpus_and_pair_values_equal_pycocoevalcap():
    pairs = pl.concat([generate_pairs(60), EDGE_CASES])
    scored = mv.score(pairs, LEXICAL_NAMES)
    values = compute_values(pairs, LEXICAL_NAMES)
    for name, (corpus_value, pair_values) in compute_expected_scores(join_tokens(pairs)).items():
        assert values[name, None] == pytest.approx(corpus_value, abs=1e-9)
        assert scored[name].to_list() == pytest.approx(list(pair_values), abs=1e-9)


@pytest.mark.slow
@given(st.lists(st.tuples(*[st.text("abc", min_size=1, max_size=9).map(" ".join)] * 2), max_size=6))
def test_pair_values_equal_pycocoevalcap_on_repetitive_texts(rows):
    pairs = build_pairs(*zip(*rows, ("a", "b"), ("b", "b"), strict=True))
    scores = score_pairs(pairs, *LEXICAL_NAMES).frame
    for name, (_, pair_values) in compute_expected_scores(pairs).items():
        assert scores[name].to_list() == pytest.approx(list(pair_values), abs=1e-9)


@pytest.mark.slow
def test_each_real_system_equals_pycocoevalcap(real_data):
    pairs = pl.read_csv(real_data / "iu_xray/system_pairs.csv")
    values = compute_values(pairs, LEXICAL_NAMES, system="system")
    for (system,), rows in join_tokens(pairs).group_by("system"):
        for name, (expected, _) in compute_expected_scores(rows).items():
            assert values[name, system] == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@requires_meteor
def test_meteor_equals_pycocoevalcap_and_is_cached(meteor_oracle, monkeypatch):
    separators = build_pairs(["Small\r\neffusion ||| edema."], ["Little\neffusions |||."])
    pairs = pl.concat([generate_pairs(30), EDGE_CASES, separators])
    cleaned = join_tokens(pairs.select(pl.all().str.replace_all("|||", "", literal=True)))
    corpus_value, pair_values = meteor_oracle.compute_score(*index_texts(cleaned))
    assert mv.score(pairs, "meteor")["meteor"].to_list() == pytest.approx(pair_values, abs=1e-9)
    monkeypatch.delattr(meteor, "_align_pairs")
    assert compute_values(pairs, "meteor")["meteor", None] == pytest.approx(corpus_value, abs=1e-9)


@pytest.mark.slow
@requires_meteor
def test_meteor_of_each_real_system_equals_pycocoevalcap(real_data, meteor_oracle):
    pairs = pl.read_csv(real_data / "iu_xray/system_pairs.csv")
    values = compute_values(pairs, "meteor", system="system")
    for (system,), rows in join_tokens(pairs).group_by("system"):
        expected, _ = meteor_oracle.compute_score(*index_texts(rows))
        assert values["meteor", system] == pytest.approx(expected, abs=1e-6)


def test_meteor_names_java_if_it_is_missing(monkeypatch):
    monkeypatch.setattr(meteor, "which", lambda _: None)
    with pytest.raises(InputError, match="Java runtime"):
        mv.score(EDGE_CASES, "meteor")


@pytest.mark.parametrize("dropped_columns", [[], ["study_id"], ["system"]])
def test_cider_counts_each_study_once_even_if_references_are_equal(dropped_columns):
    pairs = generate_pairs(40).with_row_index("study_id")
    assert pairs["reference"].is_duplicated().any()
    stacked = pl.concat([pairs.with_columns(system=pl.lit(name)) for name in "ab"])
    expected = mv.score(pairs, "cider")["cider"].to_list() * 2
    scored = mv.score(stacked.drop(dropped_columns), "cider")
    assert scored["cider"].to_list() == pytest.approx(expected)


def test_cider_signature_identifies_the_references():
    pairs = generate_pairs(20)
    signature = score_pairs(pairs, "cider").signatures
    other_candidates = pairs.reverse().with_columns(candidate=pl.lit("a"))
    other_references = pairs.with_columns(pl.col("reference") + " a")
    assert score_pairs(other_candidates, "cider").signatures == signature
    assert score_pairs(other_references, "cider").signatures != signature


def test_cider_is_independent_of_the_batch_and_chunk_sizes(monkeypatch):
    pairs = generate_pairs(30)
    expected = score_pairs(pairs, "cider").frame["cider"].to_list()
    monkeypatch.setattr(cider, "_REFERENCES_PER_CHUNK", 7)
    monkeypatch.setattr("metricval.metrics.tokenization._BATCH_BYTES", 500)
    assert score_pairs(pairs, "cider").frame["cider"].to_list() == pytest.approx(expected)


def test_cider_rejects_a_single_reference():
    with pytest.raises(InputError, match="at least 2 different references"):
        mv.score(build_pairs(["Clear.", "clear ."], ["Clear.", "Mass."]), "cider")
