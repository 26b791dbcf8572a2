"""A batch of pairs as arrays of token IDs, for the lexical metrics."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from metricval.metrics.spec import BatchFunction, Scorer, build_signature

# The characters that `str.split` treats as whitespace, as the body of a polars character class.
WHITESPACE = r"\s\x1c-\x1f"
# Scripts without spaces between words, in which each character is a token. The last two are the
# prolonged sound marks of Kana, which Unicode assigns to no script.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u30fc\uff70"

# Small enough that a batch's arrays fit in the CPU cache.
_BATCH_BYTES = 350_000


@dataclass(frozen=True)
class TokenizedBatch:
    """The tokens of all references, then of all candidates, with one ID per distinct token."""

    token_ids: np.ndarray
    lengths: np.ndarray
    """Token count of each text. Row 0 holds the references and row 1 the candidates."""

    @classmethod
    def from_pairs(cls, pairs: pl.DataFrame, tokenize: Callable[[pl.Series], pl.Series]) -> Self:
        token_lists = tokenize(pl.concat([pairs["reference"], pairs["candidate"]]))
        lengths = token_lists.list.len().to_numpy().astype(np.int64)
        tokens = token_lists.filter(lengths > 0).explode()
        token_ids = tokens.cast(pl.Categorical(pl.Categories.random())).to_physical()
        return cls(token_ids.to_numpy(), lengths.reshape(2, -1))

    def count_ngram_matches(self, max_order: int) -> Iterator[np.ndarray]:
        """Yield each pair's clipped count of matching n-grams, for n = 1 to `max_order`."""
        pair_count = self.lengths.shape[1]
        lengths = self.lengths.ravel()
        candidates_start = self.lengths[0].sum()
        is_last_token = np.zeros(len(self.token_ids), dtype=bool)
        is_last_token[lengths.cumsum()[lengths > 0] - 1] = True
        token_bits = int(self.token_ids.max(initial=0)).bit_length()
        # An n-gram ID encodes the pair and the tokens. Each iteration appends one token to it.
        pair_indices = np.arange(pair_count)
        ngram_ids = np.tile(pair_indices, 2).repeat(lengths)
        positions = np.arange(len(self.token_ids))
        for _ in range(max_order):
            extended_ids = ngram_ids << token_bits | self.token_ids[positions]
            keys, ngram_ids = np.unique(extended_ids, return_inverse=True)
            pair_indices = pair_indices[keys >> token_bits]
            sides = np.split(ngram_ids, [positions.searchsorted(candidates_start)])
            match_counts = np.minimum(*(np.bincount(side, minlength=len(keys)) for side in sides))
            yield np.bincount(pair_indices, match_counts, minlength=pair_count)
            # Only a matching n-gram can be the prefix of a longer match.
            extendable = np.flatnonzero((match_counts > 0)[ngram_ids] & ~is_last_token[positions])
            ngram_ids = ngram_ids[extendable]
            positions = positions[extendable] + 1


def is_ascii(texts: pl.Series) -> bool:
    """Return True if all of `texts` are ASCII, and thus need no Unicode rules."""
    return texts.str.len_bytes().sum() == texts.str.len_chars().sum()


def split_unspaced_scripts(texts: pl.Series) -> pl.Series:
    """Normalize `texts` to NFC, and put spaces around each character of `UNSPACED_SCRIPTS`."""
    if is_ascii(texts):
        return texts
    return texts.str.normalize("NFC").str.replace_all(f"[{UNSPACED_SCRIPTS}]", " ${0} ")


def create_lexical_scorer(score: BatchFunction) -> Scorer:
    """Return a threaded scorer. It is uncached, since counting is faster than a cache lookup."""
    return Scorer(score, build_signature(), batch_bytes=_BATCH_BYTES, threaded=True)
