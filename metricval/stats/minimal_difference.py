"""The smallest score gap at which raters reliably agree with a metric's order."""

from typing import Unpack

import numpy as np
import polars as pl
from scipy.special import rel_entr, stdtrit

from metricval.data.arrays import Codes, Floats, Mask
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.candidate_pairs import list_candidate_pairs
from metricval.stats.distribution import MIN_CLUSTERS
from metricval.stats.intervals import Row, append_note, tidy
from metricval.stats.jackknife import count_effective_clusters
from metricval.stats.sample import Sample
from metricval.stats.within_study import get_studies_and_clusters

_AGREEMENT = 0.8
_MAX_BINS = 100
# The likelihood ratio's quantiles are about 0.6 times those of chi-squared for continuous gaps
# (Banerjee and Wellner, 2001). For discrete gaps, the 95% quantile is 0.7 times that.
_CRITICAL_VALUE_FACTOR = 0.75


def minimal_difference(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate the smallest score gap at which raters agree with a metric's order 80% of the time.

    A judgement is one rater's comparison of two candidates of one study. Judgements that the rater
    or the metric ties are excluded. The estimand is the smallest gap at which the isotonic
    (non-decreasing) regression of agreement on the gap reaches 80%. That is the agreement *at* a
    gap, not over all larger gaps. No shape other than monotonicity is assumed.

    More than 100 distinct gaps are pooled into 100 quantile bins. The estimate is the smallest gap
    in the first bin that reaches 80%. The interval inverts the isotonic likelihood-ratio test [1]_,
    divided by the clusters' design effect, and extends to the edges of the adjacent bins.

    Parameters
    ----------
    sample
        Scores and human ratings, with several candidates per study.
    bootstrap
        Seed and confidence level. Nothing is resampled, so `resamples` has no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target and metric, in score units, with the number of judgements as
        `n_comparisons`. The estimate is null unless 10 clusters have a gap that large. The interval
        is null if the data give no upper bound, or if a few clusters hold most judgements. There
        is no p-value.

    References
    ----------
    .. [1] Banerjee, M. and Wellner, J. A. (2001). Likelihood ratio tests for monotone functions.
       The Annals of Statistics, 29(6), 1699–1731.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    studies, clusters = get_studies_and_clusters(sample)
    ratings = sample.ratings
    groups = studies[ratings.pairs]
    if ratings.raters is not None:
        groups = groups * len(ratings.raters.names) + ratings.raters.codes
    rows = []
    for target in sample.targets:
        for metric, scores in sample.scores.items():
            mask = ~np.isnan(scores[ratings.pairs]) & ~np.isnan(ratings.human[target])
            sample_rows = ratings.pairs[mask]
            pairs = list_candidate_pairs(groups[mask], bootstrap)
            differences = pairs.compute_differences(scores[sample_rows])
            preferences = pairs.compute_differences(ratings.human[target][mask])
            agreement = np.sign(differences) * np.sign(preferences)
            is_untied = agreement != 0
            first_rows = sample_rows[pairs.first[is_untied]]
            row = _estimate_gap(
                np.abs(differences[is_untied]),
                agreement[is_untied] > 0,
                clusters[first_rows],
                bootstrap,
            )
            row["n"] = len(np.union1d(first_rows, sample_rows[pairs.second[is_untied]]))
            rows.append({"metric": metric, "target": target} | append_note(row, pairs.note))
    return tidy(rows, ("metric", "target"), {"n_comparisons": pl.Int64})


def _estimate_gap(gaps: Floats, is_agreement: Mask, clusters: Codes, bootstrap: Bootstrap) -> Row:
    cluster_codes, clusters = np.unique(clusters, return_inverse=True)
    cluster_count = len(cluster_codes)
    row: Row = {"n_clusters": cluster_count, "n_comparisons": len(gaps)}
    if cluster_count < MIN_CLUSTERS:
        reason = "have candidates that differ in both the score and one rater's rating"
        return row | {"note": f"fewer than {MIN_CLUSTERS} clusters {reason}"}

    bin_starts = np.unique(gaps)
    if len(bin_starts) > _MAX_BINS:
        bin_starts = np.unique(np.sort(gaps)[np.arange(_MAX_BINS) * len(gaps) // _MAX_BINS])
    bins = bin_starts.searchsorted(gaps, "right") - 1
    counts = np.bincount(bins).astype(np.float64)
    proportions = np.bincount(bins, is_agreement) / counts
    fitted = _fit_isotonic(proportions, counts)
    first_bin = int((fitted < _AGREEMENT - 1e-12).sum())
    if first_bin == len(bin_starts):
        return row | {"note": "no score gap reaches 80% agreement"}
    if len(np.unique(clusters[bins >= first_bin])) < MIN_CLUSTERS:
        reason = f"no score gap that {MIN_CLUSTERS} clusters attain reaches 80% agreement"
        return row | {"note": reason}
    row["estimate"] = bin_starts[first_bin]
    effective_count = count_effective_clusters(np.bincount(clusters).astype(np.float64))
    if effective_count < MIN_CLUSTERS:
        reason = f"the judgements amount to fewer than {MIN_CLUSTERS} clusters of equal size"
        return row | {"note": f"no interval: {reason}"}

    residuals = is_agreement - fitted[bins]
    design_effect = 1.0
    if residuals.any():
        design_effect = max(np.sum(np.bincount(clusters, residuals) ** 2) / np.sum(residuals**2), 1)
    t = stdtrit(effective_count - 1, 1 - bootstrap.alpha / 2)
    deviances = np.array(
        [_compute_deviance(proportions, counts, index) for index in range(len(counts) + 1)]
    )
    ratios = (deviances - deviances[first_bin]) / design_effect
    low_bin, high_bin = np.flatnonzero(ratios <= _CRITICAL_VALUE_FACTOR * t**2)[[0, -1]]
    if high_bin == len(bin_starts):
        return row | {"note": "no interval: the data are consistent with no gap reaching 80%"}
    low = bin_starts[low_bin - 1] if low_bin else 0.0
    return row | {"ci_low": low, "ci_high": gaps[bins == high_bin].max()}


def _fit_isotonic(proportions: Floats, counts: Floats) -> Floats:
    from scipy.optimize import isotonic_regression

    return isotonic_regression(proportions, weights=counts).x if len(counts) else proportions


def _compute_deviance(proportions: Floats, counts: Floats, first_bin: int) -> float:
    """Return the binomial deviance of the best isotonic fit that crosses 80% at `first_bin`."""
    below = _fit_isotonic(proportions[:first_bin], counts[:first_bin]).clip(0, _AGREEMENT)
    above = _fit_isotonic(proportions[first_bin:], counts[first_bin:]).clip(_AGREEMENT, 1)
    fitted = np.concatenate([below, above])
    divergences = rel_entr(proportions, fitted) + rel_entr(1 - proportions, 1 - fitted)
    return float(2 * counts @ divergences)
