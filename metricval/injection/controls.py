"""Controls for an injected error: an unrelated report, and other edits of the same size."""

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein

from metricval.progress import track_progress

_MAX_REDRAWS = 100


def draw_unrelated_reports(clusters: NDArray[np.intp], rng: Generator) -> NDArray[np.intp]:
    """Return for each report the index of a random one in another cluster, or -1 on failure."""
    indices = np.arange(len(clusters))
    for _ in range(_MAX_REDRAWS):
        is_same_cluster = clusters[indices] == clusters
        indices[is_same_cluster] = rng.integers(len(clusters), size=is_same_cluster.sum())
    return np.where(clusters[indices] == clusters, -1, indices)


def compute_edit_sizes(references: pl.Series, candidates: pl.Series) -> NDArray[np.intp]:
    """Return an integer code per pair, equal for two pairs only if their edit sizes are equal.

    The size comprises the numbers of words removed and added in order, the number removed
    regardless of order, and the word-level edit distance. It also includes the reference's length:
    most metrics divide by it, and reports with a side or severity to change tend to be long.
    """
    code_by_size: dict[tuple[int, ...], int] = {}
    codes = np.empty(len(references), np.intp)
    with track_progress("Measuring edits", len(references)) as advance:
        for index, texts in enumerate(zip(references, candidates, strict=True)):
            before, after = map(str.split, texts)
            ordered_overlap = LCSseq.similarity(before, after)
            size = (
                len(before),
                len(before) - ordered_overlap,
                len(after) - ordered_overlap,
                len(before) - LCSseq.similarity(sorted(before), sorted(after)),
                Levenshtein.distance(before, after),
            )
            codes[index] = code_by_size.setdefault(size, len(code_by_size))
            advance(1)
    return codes
