"""CIDEr-D (Vedantam et al., 2015), as pycocoevalcap computes it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from metricval.errors import InputError
from metricval.metrics.builtin import HEART_PAIR, NO_ACUTE_PAIR
from metricval.metrics.builtin.coco import ORACLE, TOKENIZATION, tokenize_texts
from metricval.metrics.spec import (
    KnownAnswer,
    LoaderContext,
    MetricSpec,
    Scorer,
    SimilarityOutput,
    build_signature,
)
from metricval.metrics.tokenization import create_lexical_scorer
from metricval.notes import Note

_MAX_ORDER = 4
_LENGTH_SIGMA = 6.0
_MAX_SCORE = 10.0
_REFERENCES_PER_CHUNK = 5_000
# The multiplier of SplitMix64.
_HASH_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)


@dataclass(frozen=True)
class _DocumentFrequencies:
    """How many references contain each n-gram. An n-gram is identified by a 64-bit hash."""

    sorted_hashes: np.ndarray
    counts: np.ndarray
    document_count: int

    @classmethod
    def from_references(cls, token_lists: pl.Series) -> Self:
        frames = []
        for start in range(0, len(token_lists), _REFERENCES_PER_CHUNK):
            chunk = token_lists.slice(start, _REFERENCES_PER_CHUNK)
            for text_indices, hashes in _iterate_ngram_hashes(chunk):
                ngrams = pl.DataFrame({"text": text_indices, "hash": hashes})
                frames.append(ngrams.unique().group_by("hash").len())
        totals = pl.concat(frames).group_by("hash").sum().sort("hash")
        return cls(totals["hash"].to_numpy(), totals["len"].to_numpy(), len(token_lists))

    def compute_idf(self, hashes: np.ndarray) -> np.ndarray:
        """Return log(N / df). An n-gram that no reference contains has df = 1."""
        indices = np.minimum(self.sorted_hashes.searchsorted(hashes), len(self.counts) - 1)
        counts = np.where(self.sorted_hashes[indices] == hashes, self.counts[indices], 1)
        return np.log(self.document_count / counts)


def _iterate_ngram_hashes(token_lists: pl.Series) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the text index and the hash of every n-gram, for n = 1 to `_MAX_ORDER`."""
    lengths = token_lists.list.len().to_numpy()
    token_hashes = token_lists.filter(lengths > 0).explode().hash().to_numpy()
    text_indices = np.arange(len(lengths)).repeat(lengths)
    hashes = token_hashes
    for offset in range(_MAX_ORDER):
        if offset:
            prefixes = hashes[:-1]
            hashes = (prefixes ^ (prefixes >> 30)) * _HASH_MULTIPLIER + token_hashes[offset:]
        first_texts = text_indices[: len(hashes)]
        is_within_text = first_texts == text_indices[offset:]
        yield first_texts[is_within_text], hashes[is_within_text]


def _score_cider(frequencies: _DocumentFrequencies, pairs: pl.DataFrame) -> pl.DataFrame:
    pair_count = len(pairs)
    token_lists = tokenize_texts(pl.concat([pairs["reference"], pairs["candidate"]]))
    similarities = np.zeros(pair_count)
    for text_indices, hashes in _iterate_ngram_hashes(token_lists):
        distinct_hashes, ngram_ids = np.unique(hashes, return_inverse=True)
        id_bits = len(distinct_hashes).bit_length()
        sides, pair_indices = np.divmod(text_indices, pair_count)
        # In sorted order, a candidate's n-gram directly follows the same one of its reference.
        keys = (pair_indices << id_bits | ngram_ids) << 1 | sides
        keys, term_counts = np.unique(keys, return_counts=True)
        idf = frequencies.compute_idf(distinct_hashes)
        weights = term_counts * idf[keys >> 1 & (1 << id_bits) - 1]
        pair_indices = keys >> id_bits + 1
        squared_norms = np.bincount(2 * pair_indices + (keys & 1), weights**2, 2 * pair_count)
        norm_products = np.sqrt(squared_norms[::2] * squared_norms[1::2])
        matches = np.flatnonzero(np.diff(keys >> 1) == 0)
        products = np.minimum(weights[matches], weights[matches + 1]) * weights[matches]
        dot_products = np.bincount(pair_indices[matches], products, pair_count)
        similarities += dot_products / np.where(norm_products > 0, norm_products, 1)
    # pycocoevalcap measures a text's length in bigrams.
    bigram_counts = np.maximum(token_lists.list.len().to_numpy().astype(np.int64) - 1, 0)
    length_differences = bigram_counts[:pair_count] - bigram_counts[pair_count:]
    length_penalties = np.exp(-(length_differences**2) / (2 * _LENGTH_SIGMA**2))
    return pl.DataFrame({"cider": _MAX_SCORE * similarities / _MAX_ORDER * length_penalties})


def _create_scorer(context: LoaderContext) -> Scorer:
    token_lists = tokenize_texts(context.list_references())
    documents = token_lists.list.join(" ").sort()
    if documents.n_unique() < 2:
        raise InputError(
            f"{context.table.name}: cider requires at least 2 different references, because "
            "every idf weight of a single reference is 0. Score the whole corpus in one run."
        )
    digest = hashlib.sha256("\n".join(documents).encode()).hexdigest()[:16]
    text = (
        f"The idf weights of cider come from the references of {len(documents):,} studies, so its "
        "scores are comparable only between runs that have the same references."
    )
    frequencies = _DocumentFrequencies.from_references(token_lists)
    scorer = create_lexical_scorer(partial(_score_cider, frequencies))
    signature = build_signature(references=len(documents), idf=digest)
    return replace(scorer, signature=signature, notes=(*scorer.notes, Note("corpus_idf", text)))


SPEC = MetricSpec(
    name="cider",
    outputs=(
        SimilarityOutput(
            "cider",
            "CIDEr-D",
            suggested_for=("cider_d",),
            variant=f"CIDEr-D, idf from each study's reference, {TOKENIZATION}",
            max_score=_MAX_SCORE,
            perfect_pair=(_MAX_SCORE,),
        ),
    ),
    loader=_create_scorer,
    citations=("cider", "cococaptions"),
    # These two pairs together are the corpus.
    known_answers=(
        KnownAnswer("cider", *NO_ACUTE_PAIR, 3.958333, ORACLE),
        KnownAnswer("cider", *HEART_PAIR, 3.077979, ORACLE),
    ),
)
