"""Sample the studies to rate, and assign them to raters in random order."""

import numpy as np
from numpy.random import Generator

from metricval.data.arrays import Codes, Floats
from metricval.errors import InputError

_DEFAULT_OVERLAP = 0.25
# Inter-rater agreement is not estimated from fewer studies.
_MIN_DEFAULT_OVERLAP_STUDIES = 10


def rank_with_random_ties(scores: Floats, rng: Generator) -> Floats:
    """Return distinct ranks of `scores`, with ties in random order.

    Their tertiles are equal in size, so every study is equally likely to be drawn from them.
    """
    return np.lexsort((rng.permutation(len(scores)), scores)).argsort().astype(float)


def draw_studies(strata: Codes, n: int, rng: Generator) -> Codes:
    """Return the indices of `n` studies in random order, sampled round-robin from the strata."""
    if not 1 <= n <= len(strata):
        raise InputError(f"`n=` must be from 1 to {len(strata):,}, the number of studies, got {n}.")
    order = rng.permutation(len(strata))
    ranks = np.zeros(len(strata), np.intp)
    for stratum in np.unique(strata):
        stratum_mask = strata[order] == stratum
        ranks[stratum_mask] = np.arange(stratum_mask.sum())
    return rng.permutation(order[np.argsort(ranks, kind="stable")][:n])


def assign_raters(
    studies: Codes, drawn: Codes, raters: int, overlap: float | None, rng: Generator
) -> list[Codes]:
    """Return the row indices of each of `raters` raters, independently shuffled.

    `studies` has each row's study. Every rater receives the first `overlap` fraction of the `drawn`
    studies. Each other study is assigned to one rater, who thus compares all its candidates.
    With None, `overlap` is a quarter, or else what gives 10 studies, if that is more.
    """
    if overlap is None:
        overlap = min(max(_DEFAULT_OVERLAP, _MIN_DEFAULT_OVERLAP_STUDIES / len(drawn)), 1)
    if not 0 <= overlap <= 1:
        raise InputError(f"`overlap=` must be a fraction from 0 to 1, such as 0.25, got {overlap}.")
    shared, unshared = np.split(drawn, [int(np.ceil(round(overlap * len(drawn), 9)))])
    if not len(shared) and len(drawn) < raters:
        problem = f"There are fewer studies ({len(drawn)}) than raters ({raters})."
        raise InputError(f"{problem} Increase `n=` or `overlap=`.")
    assignments = (np.concatenate([shared, unshared[index::raters]]) for index in range(raters))
    return [rng.permutation(np.flatnonzero(np.isin(studies, assigned))) for assigned in assignments]
