import unicodedata
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metricval.metrics import stemmed_rouge
from tests.metrics.support import build_pairs, read_upstream_scores, score_pairs

FRAGMENTS = [
    *"aab.. ,\n\t\x1c\xa0\u2003",
    "No",
    "no ",
    "effusion ",
    "Effusions",
    "was ",
    "2.5",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join) | st.text(
    st.characters(max_codepoint=0x7F), max_size=20
)
PAIR_LISTS = st.lists(st.tuples(TEXTS.filter(str.strip), TEXTS), min_size=1, max_size=6)
UNSPACED_TOKENS = [*"左右肺胸腔积液𠀀のはカーปอด"]
SPACED_TOKENS = ["ct", "5mm", "폐는", "лёгкие", "épanchement", "फेफड़े"]
TOKEN_LISTS = st.lists(st.sampled_from(UNSPACED_TOKENS + SPACED_TOKENS), min_size=1, max_size=20)


def compute_nltk_bleu(reference: str, candidate: str, order: int) -> float:
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    reference_tokens, candidate_tokens = (
        text.lower().replace(".", " .").split() for text in (reference, candidate)
    )
    weights = [1 / order] * order
    return sentence_bleu([reference_tokens], candidate_tokens, weights, SmoothingFunction().method1)


def compute_reference_rouge(pairs, rouge_types, use_stemmer=False) -> list[list[float]]:
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(rouge_types, use_stemmer)
    return [[score.fmeasure for score in scorer.score(*pair).values()] for pair in pairs]


@settings(max_examples=100)
@given(PAIR_LISTS)
def test_bleu_equals_nltk(pairs):
    scores = score_pairs(build_pairs(*zip(*pairs, strict=True)), "bleu2", "bleu4").frame
    for order in (2, 4):
        expected = [compute_nltk_bleu(*pair, order) for pair in pairs]
        assert scores[f"bleu{order}"].to_list() == pytest.approx(expected, abs=1e-12)


@settings(max_examples=100)
@given(PAIR_LISTS)
def test_rouge_l_equals_rouge_score(pairs):
    scores = score_pairs(build_pairs(*zip(*pairs, strict=True)), "rouge_l").frame
    expected = [score for (score,) in compute_reference_rouge(pairs, ["rougeL"])]
    assert scores["rouge_l"].to_list() == pytest.approx(expected, abs=1e-12)


@settings(max_examples=100)
@given(PAIR_LISTS)
def test_stemmed_rouge_equals_rouge_score(pairs):
    scores = score_pairs(build_pairs(*zip(*pairs, strict=True)), stemmed_rouge()).frame
    expected_rows = compute_reference_rouge(pairs, ["rouge1", "rouge2", "rougeL"], use_stemmer=True)
    assert scores.columns == ["rouge_1", "rouge_2", "rouge_l"]
    for actual, expected in zip(scores.rows(), expected_rows, strict=True):
        assert actual == pytest.approx(expected, abs=1e-12)


def test_rouge_l_handles_token_ids_beyond_the_basic_multilingual_plane():
    references = [
        " ".join(f"w{10_000 * row_index + index}" for index in range(10_000))
        for row_index in range(7)
    ]
    candidates = [" ".join(reference.split()[::2]) for reference in references]
    scores = score_pairs(build_pairs(references, candidates), stemmed_rouge()).frame
    assert scores["rouge_l"].to_list() == pytest.approx([2 / 3] * 7)


def test_bleu_of_one_identical_word_is_under_1_as_published():
    score = score_pairs(build_pairs(["Normal"], ["Normal"]), "bleu2").frame.item()
    assert score == pytest.approx(0.316228, abs=1e-6)


def test_bleu_equals_cxr_report_metric():
    pairs = read_upstream_scores()
    differences = score_pairs(pairs, "bleu2").frame["bleu2"] - pairs["upstream_bleu2"]
    assert differences.abs().max() < 1e-9


def join_tokens(tokens):
    """Separate two tokens by a space only if neither is a character of an unspaced script."""
    text = "".join(token if token in UNSPACED_TOKENS else f"<{token}>" for token in tokens)
    return text.replace("><", " ").replace("<", "").replace(">", "")


@settings(max_examples=50)
@given(TOKEN_LISTS, TOKEN_LISTS)
def test_other_scripts_equal_nltk_and_rouge_score_on_the_same_tokens(reference, candidate):
    from rouge_score.rouge_scorer import RougeScorer

    decomposed_candidate = unicodedata.normalize("NFD", join_tokens(candidate).upper())
    pairs = build_pairs([join_tokens(reference)], [decomposed_candidate])
    spaced_pair = (" ".join(reference), " ".join(candidate))
    scorer = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=str.split))
    expected = [compute_nltk_bleu(*spaced_pair, order) for order in (2, 4)]
    expected.append(scorer.score(*spaced_pair)["rougeL"].fmeasure)
    actual = score_pairs(pairs, "bleu2", "bleu4", "rouge_l").frame.row(0)
    assert actual == pytest.approx(expected, abs=1e-12)


def test_chinese_bleu_equals_nltk_on_characters_including_punctuation():
    pair = ("左侧少量胸腔积液、心影增大。", "右侧胸腔积液。心影不大。")
    score = score_pairs(build_pairs([pair[0]], [pair[1]]), "bleu4").frame.item()
    assert score == pytest.approx(compute_nltk_bleu(*map(" ".join, pair), 4), abs=1e-12)


def test_rouge_l_counts_korean_and_russian_words():
    pairs = build_pairs(
        ["두 폐는 깨끗하다", "Лёгкие без очагов 5 мм"], ["두 폐는 깨끗하다", "Выпот справа 5 см"]
    )
    assert score_pairs(pairs, "rouge_l").frame["rouge_l"].to_list() == pytest.approx([1, 2 / 9])
