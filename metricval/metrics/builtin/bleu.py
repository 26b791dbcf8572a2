"""Sentence-level BLEU (Papineni et al., 2002), as CXR-Report-Metric computes it."""

import numpy as np
import polars as pl

from metricval.metrics.builtin import HEART_PAIR, NO_ACUTE_PAIR
from metricval.metrics.spec import KnownAnswer, MetricSpec, SimilarityOutput
from metricval.metrics.tokenization import (
    WHITESPACE,
    TokenizedBatch,
    create_lexical_scorer,
    split_unspaced_scripts,
)

_ORDERS = (2, 4)
# NLTK's smoothing method 1 (Chen and Cherry, 2014) substitutes this for a match count of 0.
_SMOOTHING_EPSILON = 0.1


def _score_bleu(pairs: pl.DataFrame) -> pl.DataFrame:
    batch = TokenizedBatch.from_pairs(pairs, _tokenize_texts)
    reference_lengths, candidate_lengths = batch.lengths
    match_counts = np.array(list(batch.count_ngram_matches(max(_ORDERS))))
    ngram_counts = np.maximum(candidate_lengths - np.arange(len(match_counts))[:, None], 1)
    log_precision = np.log(np.maximum(match_counts, _SMOOTHING_EPSILON) / ngram_counts)
    log_brevity_penalty = np.minimum(1 - reference_lengths / ngram_counts[0], 0)
    log_scores = [log_brevity_penalty + log_precision[:order].mean(axis=0) for order in _ORDERS]
    scores = [np.exp(log_score) * (match_counts[0] > 0) for log_score in log_scores]
    return pl.DataFrame(scores, [f"bleu{order}" for order in _ORDERS], orient="col")


def _tokenize_texts(texts: pl.Series) -> pl.Series:
    texts = split_unspaced_scripts(texts)
    texts = texts.str.to_lowercase().str.replace_all(".", " .", literal=True)
    # Splitting on one character is twice as fast as matching each token with a regex.
    texts = texts.str.replace_all(f"[{WHITESPACE}&&[^ ]]", " ")
    return texts.str.split(" ").list.filter(pl.element() != "")


_SETTINGS = "sentence level, lower case, NLTK smoothing 1"
_NLTK = "NLTK, sentence_bleu"

SPEC = MetricSpec(
    name="bleu",
    outputs=(
        SimilarityOutput("bleu2", "BLEU-2", "#E69F00", f"1- and 2-grams, {_SETTINGS}", ("bleu_2",)),
        SimilarityOutput("bleu4", "BLEU-4", "#56B4E9", f"1- to 4-grams, {_SETTINGS}", ("bleu_4",)),
    ),
    loader=lambda _: create_lexical_scorer(_score_bleu),
    citations=("bleu",),
    known_answers=(
        KnownAnswer("bleu2", *NO_ACUTE_PAIR, 0.632456, _NLTK),
        KnownAnswer("bleu2", "effusion left small", "small left effusion is seen", 0.114804, _NLTK),
        KnownAnswer("bleu2", "Cardiomegaly", "Mild cardiomegaly.", 0.042797, _NLTK),
        KnownAnswer("bleu2", "Normal", "Normal", 0.316228, _NLTK),
        KnownAnswer("bleu4", *HEART_PAIR, 0.274889, _NLTK),
    ),
)
