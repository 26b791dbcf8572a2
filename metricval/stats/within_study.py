"""Pairwise accuracy between the candidates of one study."""

from dataclasses import replace
from itertools import combinations
from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask, find_complete_rows, sum_by_group
from metricval.errors import InputError
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import MIN_CLUSTERS, check_support
from metricval.stats.intervals import HOLM_SCHEMA, adjust_p_values, tidy
from metricval.stats.jackknife import JackknifeEstimate, count_effective_clusters
from metricval.stats.kernels.concordance import count_net_concordant_pairs
from metricval.stats.kernels.leave_one_out import assign_groups, compute_leave_one_out_sums
from metricval.stats.sample import Sample


def get_studies_and_clusters(sample: Sample) -> tuple[Codes, Codes]:
    """Return the study and cluster codes. If a study spans clusters, the studies are resampled."""
    studies = sample.studies
    if studies is None:
        raise InputError(
            "No study is known to have several candidates. Set `study=` to its column."
        )
    clusters = sample.clusters.codes
    is_nested = len(np.unique(studies * (clusters.max() + 1) + clusters)) == len(np.unique(studies))
    return studies, clusters if is_nested else studies


class _PairCounts:
    """Each metric's counts of within-study pairs for one target, cached by the rows used."""

    def __init__(self, sample: Sample, target: str) -> None:
        self._studies, self._clusters = get_studies_and_clusters(sample)
        self._scores = sample.scores
        self._human = sample.human[target]
        self._cache: dict[tuple[str | None, bytes], Floats] = {}

    def _count_net_pairs(self, metric: str | None, mask: Mask) -> Floats:
        """Return each row's net concordant pairs, or its untied pairs if `metric` is None."""
        key = (metric, np.packbits(mask).tobytes())
        if key not in self._cache:
            scores = self._human if metric is None else self._scores[metric]
            columns = (scores[mask], self._human[mask], self._studies[mask])
            self._cache[key] = count_net_concordant_pairs(*columns)
        return self._cache[key]

    def estimate_accuracy(
        self, metric: str, other: str | None = None
    ) -> tuple[JackknifeEstimate, int]:
        """Return the accuracy of `metric`, minus that of `other` if given, and the pair count."""
        scores = [self._scores[name] for name in (metric, other) if name is not None]
        mask = find_complete_rows([self._human, *scores])
        clusters = self._clusters[mask]
        support = check_support(clusters)
        if support.no_estimate:
            return JackknifeEstimate(support), 0
        pair_counts = self._count_net_pairs(None, mask)
        cluster_count = len(np.unique(clusters[pair_counts > 0]))
        if cluster_count == 0:
            reason = Note("no_untied_pairs", "no study has candidates with different ratings")
            return JackknifeEstimate(replace(support, no_estimate=reason)), 0
        if cluster_count < MIN_CLUSTERS:
            text = f"fewer than {MIN_CLUSTERS} clusters have candidates with different ratings"
            support = replace(support, no_interval=Note("too_few_untied_pairs", text))
        offsets = pair_counts if other is None else -self._count_net_pairs(other, mask)
        numerators = (self._count_net_pairs(metric, mask) + offsets) / 2
        sums = sum_by_group(np.column_stack([numerators, pair_counts]), assign_groups(clusters))
        with np.errstate(invalid="ignore"):
            values = np.divide(*compute_leave_one_out_sums(sums))
        effective_clusters = count_effective_clusters(sums[:, 1])
        estimate = JackknifeEstimate.from_values(support, values, effective_clusters)
        return estimate, int(pair_counts.sum())


def within_study(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate each metric's pairwise accuracy between candidates of the same study.

    Among the pairs of candidates whose ratings differ, this is the proportion that the metric
    orders as the raters do. A tie of the scores counts 0.5. The interval is by the cluster
    jackknife on the logit scale, or Wilson's at 0 and 1.

    Parameters
    ----------
    sample
        Scores and human ratings, with several candidates per study.
    bootstrap
        Confidence level. The interval is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target and metric, with the number of such pairs as `n_comparisons`. The p-value
        tests an accuracy of 0.5.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    rows = []
    for target in sample.targets:
        pair_counts = _PairCounts(sample, target)
        for metric in sample.metrics:
            accuracy, pair_count = pair_counts.estimate_accuracy(metric)
            keys = {"metric": metric, "target": target, "n_comparisons": pair_count}
            rows.append(keys | accuracy.summarize_proportion(alpha))
    return tidy(rows, ("metric", "target"), {"n_comparisons": pl.Int64})


def compare_within_study(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Test the paired difference between two metrics' `within_study` accuracy.

    Parameters
    ----------
    sample
        Scores and human ratings, with several candidates per study.
    bootstrap
        Confidence level. The interval is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target and pair of metrics. `estimate` is `metric` minus `other`, and
        `p_adjusted` has Holm's correction [1]_ over the pairs of one target.

    References
    ----------
    .. [1] Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian
       Journal of Statistics, 6(2), 65–70.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    rows = []
    for target in sample.targets:
        pair_counts = _PairCounts(sample, target)
        family = [
            {"metric": metric, "other": other, "target": target}
            | pair_counts.estimate_accuracy(metric, other)[0].summarize_bounded(alpha, -1, 1)
            for metric, other in combinations(sample.metrics, 2)
        ]
        rows += adjust_p_values(family)
    return tidy(rows, ("metric", "other", "target"), HOLM_SCHEMA)
