"""ROUGE F-measures (Lin, 2004), equal to those of Google's rouge-score on ASCII text."""

from codecs import utf_32_le_decode
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist

from metricval.metrics.builtin import HEART_PAIR
from metricval.metrics.metric import Metric
from metricval.metrics.spec import KnownAnswer, MetricSpec, OutputSpec, SimilarityOutput
from metricval.metrics.tokenization import (
    TokenizedBatch,
    create_lexical_scorer,
    is_ascii,
    split_unspaced_scripts,
)

_MIN_STEMMED_LENGTH = 4


def stemmed_rouge() -> Metric:
    """Create a ROUGE metric on Porter stems, equal to rouge-score's with ``use_stemmer=True``.

    Text other than ASCII is tokenized as for `rouge_l`, whereas rouge-score discards it.

    Returns
    -------
    Metric
        A metric with the outputs `rouge_1`, `rouge_2` and `rouge_l`.
    """
    # nltk is too slow to import with this module, and the function may run in a worker thread.
    from nltk.stem.porter import PorterStemmer

    function = partial(_score_stems, stem=PorterStemmer().stem)
    directions = dict.fromkeys(["rouge_1", "rouge_2", "rouge_l"], True)
    return Metric("stemmed_rouge", function, directions, batch_size=1_000)


def _score_rouge(pairs: pl.DataFrame) -> pl.DataFrame:
    batch = TokenizedBatch.from_pairs(pairs, _tokenize_texts)
    return pl.DataFrame({"rouge_l": _compute_rouge_l(batch)})


def _score_stems(references: list[str], candidates: list[str], stem: Callable) -> dict:
    """Score Porter stems. This function's name is part of the signature of `stemmed_rouge`."""
    pairs = pl.DataFrame({"reference": references, "candidate": candidates})
    batch = TokenizedBatch.from_pairs(pairs, partial(_tokenize_and_stem, stem=stem))
    unigram_matches, bigram_matches = batch.count_ngram_matches(2)
    return {
        "rouge_1": _compute_f_measure(unigram_matches, batch.lengths),
        "rouge_2": _compute_f_measure(bigram_matches, np.maximum(batch.lengths - 1, 0)),
        "rouge_l": _compute_rouge_l(batch),
    }


def _compute_rouge_l(batch: TokenizedBatch) -> np.ndarray:
    return _compute_f_measure(compute_lcs_lengths(batch), batch.lengths)


def compute_lcs_lengths(batch: TokenizedBatch) -> np.ndarray:
    """Return the token count of each pair's longest common subsequence."""
    # With one character per token, the longest common subsequence is that of two strings.
    # Unlike `bytes.decode`, this does not import a codec module in a worker thread.
    characters, _ = utf_32_le_decode(batch.token_ids.astype("<u4").tobytes(), "surrogatepass", True)
    offsets = [0, *batch.lengths.cumsum().tolist()]
    strings = [characters[start:end] for start, end in pairwise(offsets)]
    pair_count = len(strings) // 2
    return cpdist(strings[:pair_count], strings[pair_count:], scorer=LCSseq.similarity)


def _compute_f_measure(match_counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return 2.0 * match_counts / np.maximum(lengths.sum(axis=0), 1)


def _tokenize_texts(texts: pl.Series) -> pl.Series:
    # The two patterns are equivalent on ASCII, where the first is faster.
    pattern = "[a-z0-9]+" if is_ascii(texts) else r"[\p{L}\p{M}\p{N}]+"
    return split_unspaced_scripts(texts).str.to_lowercase().str.extract_all(pattern)


def _tokenize_and_stem(texts: pl.Series, stem: Callable[[str], str]) -> pl.Series:
    token_lists = _tokenize_texts(texts)
    vocabulary = token_lists.explode().drop_nulls().unique()
    stems = {token: stem(token) for token in vocabulary if len(token) >= _MIN_STEMMED_LENGTH}
    return token_lists.list.eval(pl.element().replace(stems)) if stems else token_lists


SPEC = MetricSpec(
    name="rouge",
    outputs=(SimilarityOutput("rouge_l", "ROUGE-L", "#999933", "F-measure, no stemming"),),
    loader=lambda _: create_lexical_scorer(_score_rouge),
    citations=("rouge",),
    known_answers=(KnownAnswer("rouge_l", *HEART_PAIR, 0.375, "rouge-score 0.1.2"),),
    external_outputs=(
        OutputSpec("rouge_1", "ROUGE-1", aliases=("rouge1",)),
        OutputSpec("rouge_2", "ROUGE-2", aliases=("rouge2",)),
    ),
)
