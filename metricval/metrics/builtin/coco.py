"""Corpus BLEU and ROUGE-L, as the COCO caption evaluation (pycocoevalcap) computes them."""

from functools import partial

import numpy as np
import polars as pl

from metricval.metrics.aggregate import CorpusAggregate, Sums
from metricval.metrics.builtin import HEART_PAIR, NO_ACUTE_PAIR
from metricval.metrics.builtin.rouge import compute_lcs_lengths
from metricval.metrics.spec import KnownAnswer, MetricSpec, SimilarityOutput
from metricval.metrics.tokenization import (
    WHITESPACE,
    TokenizedBatch,
    create_lexical_scorer,
    split_unspaced_scripts,
)

TOKENIZATION = "lower case, word-final full stop as a token"
ORACLE = "pycocoevalcap 1.2"
# Token count of a short report, for `OutputSpec.perfect_pair`.
PERFECT_PAIR_LENGTH = 30

_ORDERS = (1, 2, 3, 4)
# pycocoevalcap adds these to each ratio, so that a count of 0 needs no special case.
_NUMERATOR_EPSILON = 1e-15
_DENOMINATOR_EPSILON = 1e-9
_ROUGE_BETA = 1.2


def tokenize_texts(texts: pl.Series) -> pl.Series:
    """Split at whitespace, in lower case, with each word-final full stop as a token."""
    texts = (
        split_unspaced_scripts(texts)
        .str.to_lowercase()
        .str.replace_all(f"[{WHITESPACE}&&[^ ]]", " ")
        + " "
    )
    texts = texts.str.replace_all(". ", " . ", literal=True)
    return texts.str.split(" ").list.filter(pl.element() != "")


def _compute_bleu(sums: Sums, max_order: int) -> np.ndarray:
    def compute_log_ratio(numerator: str, denominator: str) -> np.ndarray:
        return np.log(
            (sums[numerator] + _NUMERATOR_EPSILON) / (sums[denominator] + _DENOMINATOR_EPSILON)
        )

    log_precisions = [
        compute_log_ratio(f"matches_{order}", f"ngrams_{order}") for order in _ORDERS[:max_order]
    ]
    log_brevity_penalty = 1 - np.exp(-compute_log_ratio("ngrams_1", "reference_length"))
    return np.exp(np.mean(log_precisions, axis=0) + np.minimum(log_brevity_penalty, 0))


def _score_bleu(pairs: pl.DataFrame) -> pl.DataFrame:
    batch = TokenizedBatch.from_pairs(pairs, tokenize_texts)
    reference_lengths, candidate_lengths = batch.lengths.astype(np.float64)
    statistics = {"reference_length": reference_lengths}
    for order, match_counts in zip(_ORDERS, batch.count_ngram_matches(max(_ORDERS)), strict=True):
        statistics[f"matches_{order}"] = match_counts.astype(np.float64)
        statistics[f"ngrams_{order}"] = np.maximum(candidate_lengths - order + 1, 0)
    scores = {f"coco_bleu{order}": _compute_bleu(statistics, order) for order in _ORDERS}
    return pl.DataFrame(scores | statistics)


def _score_rouge_l(pairs: pl.DataFrame) -> pl.DataFrame:
    batch = TokenizedBatch.from_pairs(pairs, tokenize_texts)
    reference_lengths, candidate_lengths = batch.lengths
    weighted_lengths = _ROUGE_BETA**2 * reference_lengths + candidate_lengths
    scores = (1 + _ROUGE_BETA**2) * compute_lcs_lengths(batch) / weighted_lengths
    return pl.DataFrame({"coco_rouge_l": scores})


def _build_bleu_output(max_order: int) -> SimilarityOutput:
    counts = [f"{kind}_{order}" for order in _ORDERS[:max_order] for kind in ("matches", "ngrams")]
    function = partial(_compute_bleu, max_order=max_order)
    return SimilarityOutput(
        f"coco_bleu{max_order}",
        f"COCO BLEU-{max_order}",
        variant=f"up to {max_order}-grams, no smoothing, {TOKENIZATION}",
        suggested_for=(f"bleu_{max_order}",),
        aggregate=CorpusAggregate(["reference_length", *counts], function),
        perfect_pair=(PERFECT_PAIR_LENGTH,) * (1 + len(counts)),
    )


BLEU_SPEC = MetricSpec(
    name="coco_bleu",
    outputs=tuple(map(_build_bleu_output, _ORDERS)),
    loader=lambda _: create_lexical_scorer(_score_bleu),
    citations=("bleu", "cococaptions"),
    known_answers=(
        KnownAnswer("coco_bleu1", *HEART_PAIR, 0.622796, ORACLE),
        KnownAnswer("coco_bleu2", *NO_ACUTE_PAIR, 0.632456, ORACLE),
        KnownAnswer("coco_bleu3", *HEART_PAIR, 0.349754, ORACLE),
        KnownAnswer("coco_bleu4", *HEART_PAIR, 0.274889, ORACLE),
    ),
)

ROUGE_SPEC = MetricSpec(
    name="coco_rouge",
    outputs=(
        SimilarityOutput(
            "coco_rouge_l", "COCO ROUGE-L", variant=f"F-measure with beta 1.2, {TOKENIZATION}"
        ),
    ),
    loader=lambda _: create_lexical_scorer(_score_rouge_l),
    citations=("rouge", "cococaptions"),
    known_answers=(KnownAnswer("coco_rouge_l", *HEART_PAIR, 0.392915, ORACLE),),
)
