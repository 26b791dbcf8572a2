"""Enumerate the comparisons between candidates of one study."""

from dataclasses import dataclass

import numpy as np

from metricval.data.arrays import Codes, Floats, round_significant_digits
from metricval.stats.bootstrap import Bootstrap, RandomStream

MAX_COMPARISONS = 1_000_000


@dataclass(frozen=True, eq=False)
class CandidatePairs:
    """The row indices of each comparison's two candidates."""

    first: Codes
    second: Codes
    note: str | None = None
    """Set if the comparisons are a random sample."""

    def compute_differences(self, values: Floats) -> Floats:
        """Return first minus second, rounded so that 0.3 - 0.2 equals 0.2 - 0.1."""
        return round_significant_digits(values[self.first] - values[self.second])


def list_candidate_pairs(groups: Codes, bootstrap: Bootstrap) -> CandidatePairs:
    """List all pairs of rows that share a code in `groups`.

    Their count is quadratic in the group size. Above `MAX_COMPARISONS`, that many are drawn
    uniformly without replacement.
    """
    order = np.argsort(groups, kind="stable")
    group_ends = groups[order].searchsorted(groups[order], "right")
    partner_counts = group_ends - np.arange(len(groups)) - 1
    pair_ends = np.cumsum(partner_counts)
    pair_count = int(partner_counts.sum())
    note = None
    if pair_count > MAX_COMPARISONS:
        rng = bootstrap.create_generator(RandomStream.CANDIDATE_PAIRS)
        indices = np.sort(rng.choice(pair_count, MAX_COMPARISONS, replace=False, shuffle=False))
        note = f"from a random {MAX_COMPARISONS:,} of {pair_count:,} comparisons"
    else:
        indices = np.arange(pair_count)
    first = pair_ends.searchsorted(indices, "right")
    second = group_ends[first] - (pair_ends[first] - indices)
    return CandidatePairs(order[first], order[second], note)
