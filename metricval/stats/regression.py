"""Least-squares regression of a standardized score, with cluster-jackknife standard errors."""

from dataclasses import replace

import numpy as np

from metricval.data.arrays import Codes, Floats, Mask, is_constant, standardize_columns
from metricval.stats.distribution import CONSTANT_SCORES, BootstrapDistribution
from metricval.stats.jackknife import JackknifeEstimate, count_effective_clusters
from metricval.stats.kernels.leave_one_out import (
    assign_groups,
    compute_coefficient,
    compute_means_and_sds,
)


def build_curve_terms(counts: Floats) -> Floats:
    """Return the terms of a response to `counts` that may be linear or may saturate."""
    return np.column_stack([counts, np.log1p(counts), 1 / (1 + counts)])


class ScoreRegression:
    """One metric's scores, without NaN. Coefficients are in SDs of all these scores."""

    def __init__(self, scores: Floats, clusters: Codes) -> None:
        self.is_constant = is_constant(scores)
        self.scores = standardize_columns(scores)
        self.groups = assign_groups(clusters)
        self.group_count = int(self.groups.max(initial=0)) + 1
        if not self.is_constant:
            # The SD is an estimate too, so it is recomputed without each cluster.
            self._sds = compute_means_and_sds(self.scores[:, None], self.groups)[1][0]

    def estimate_coefficient(
        self,
        support: BootstrapDistribution,
        term: Floats,
        controls: Floats | None = None,
        mask: Mask | slice = slice(None),
    ) -> JackknifeEstimate:
        """Estimate the coefficient of `term`. `term` and `controls` have the rows in `mask`."""
        if self.is_constant and not support.no_estimate:
            support = replace(support, no_estimate=CONSTANT_SCORES)
        if support.no_estimate:
            return JackknifeEstimate(support)
        controls = np.empty((len(term), 0)) if controls is None else controls
        coefficients, weights = compute_coefficient(
            self.scores[mask], term, controls, self.groups[mask], self.group_count
        )
        effective_clusters = count_effective_clusters(weights)
        restandardized, fixed_sd = (
            JackknifeEstimate.from_values(support, values, effective_clusters)
            for values in (coefficients / self._sds, coefficients)
        )
        # A cluster that increases the coefficient often increases the SD too. With few effective
        # clusters, the ratio's standard error is then too small where the estimate is large.
        return fixed_sd if fixed_sd.std_error > restandardized.std_error else restandardized
