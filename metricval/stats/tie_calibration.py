"""Pairwise accuracy with tie calibration."""

from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, RandomStream, resolve_bootstrap
from metricval.stats.candidate_pairs import list_candidate_pairs
from metricval.stats.distribution import MIN_CLUSTERS, check_support
from metricval.stats.intervals import Row, append_note, tidy
from metricval.stats.jackknife import JackknifeEstimate, count_effective_clusters
from metricval.stats.kernels.leave_one_out import compute_leave_one_out_sums
from metricval.stats.sample import Sample
from metricval.stats.within_study import get_studies_and_clusters

FOLD_COUNT = 10
_SCHEMA = {"tie_threshold": pl.Float64, "tied_share": pl.Float64, "n_comparisons": pl.Int64}


def tie_calibration(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate each metric's within-study pairwise accuracy with tie calibration [1]_.

    A score gap up to a threshold is a tie. A comparison of two candidates of one study is correct
    if the metric and the raters' mean order it alike, or both tie it. The estimand is the correct
    proportion of all comparisons, pooled over studies, at the population's best threshold.

    The estimate is cross-fitted: each of 10 folds of clusters is scored with the threshold that
    is best on the other folds. That is slightly pessimistic, and tuning on all clusters is
    optimistic. The interval therefore spans the cluster-jackknife intervals of both.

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
        One row per target and metric. `tie_threshold` is the smallest threshold that is best on
        all clusters, in score units. `tied_share` is the proportion of the `n_comparisons` that
        the raters tie, which is the accuracy of a constant score. There is no p-value.

    References
    ----------
    .. [1] Deutsch, D., Foster, G. and Freitag, M. (2023). Ties matter: meta-evaluating modern
       metrics with pairwise accuracy and tie calibration. EMNLP 2023, 12914–12929.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    studies, clusters = get_studies_and_clusters(sample)
    rows = []
    for target in sample.targets:
        for metric, scores in sample.scores.items():
            human = sample.human[target]
            mask = ~np.isnan(scores) & ~np.isnan(human)
            pairs = list_candidate_pairs(studies[mask], bootstrap)
            row = _estimate_accuracy(
                pairs.compute_differences(scores[mask]),
                pairs.compute_differences(human[mask]),
                clusters[mask][pairs.first],
                bootstrap,
            )
            row["n"] = int((np.bincount(studies[mask])[studies[mask]] > 1).sum())
            rows.append({"metric": metric, "target": target} | append_note(row, pairs.note))
    return tidy(rows, ("metric", "target"), _SCHEMA)


def _estimate_accuracy(
    score_differences: Floats, human_differences: Floats, clusters: Codes, bootstrap: Bootstrap
) -> Row:
    cluster_codes, clusters = np.unique(clusters, return_inverse=True)
    row: Row = {"n_clusters": len(cluster_codes), "n_comparisons": len(clusters)}
    is_tied = human_differences == 0
    if is_tied.all():
        return row | {"note": "no study has candidates with different ratings"}
    row["tied_share"] = is_tied.mean()
    if len(cluster_codes) < 2:
        return row | {"note": "the threshold must be tuned on other clusters, and there is one"}

    is_concordant = np.sign(score_differences) * np.sign(human_differences) > 0
    gaps = np.abs(score_differences)
    thresholds = np.unique(np.append(gaps, 0))
    levels = thresholds.searchsorted(gaps)
    # Calling a comparison a tie gains 1 if the raters tie it, and loses 1 if it was concordant.
    gains = is_tied.astype(np.float64) - is_concordant
    total_gains = np.bincount(levels, gains, len(thresholds))

    def mark_correct(threshold_levels: Codes | np.intp) -> Mask:
        return np.where(levels <= threshold_levels, is_tied, is_concordant)

    rng = bootstrap.create_generator(RandomStream.TIE_FOLDS)
    folds = rng.permutation(len(cluster_codes))[clusters] % FOLD_COUNT
    fold_levels = np.array(
        [
            np.cumsum(
                total_gains - np.bincount(levels[mask], gains[mask], len(thresholds))
            ).argmax()
            for mask in (folds == fold for fold in range(FOLD_COUNT))
        ]
    )
    best_level = np.cumsum(total_gains).argmax()
    is_correct = mark_correct(fold_levels[folds])
    row |= {"estimate": is_correct.mean(), "tie_threshold": thresholds[best_level]}
    if len(np.unique(clusters[~is_tied])) < MIN_CLUSTERS:
        reason = f"fewer than {MIN_CLUSTERS} clusters have candidates with different ratings"
        return row | {"note": f"no interval: {reason}"}
    cross_fitted = _summarize_accuracy(is_correct, clusters, bootstrap.alpha)
    in_sample = _summarize_accuracy(mark_correct(best_level), clusters, bootstrap.alpha)
    if "ci_low" not in cross_fitted:
        return row | {"note": cross_fitted["note"]}
    low = min(cross_fitted["ci_low"], in_sample["ci_low"])
    return row | {"ci_low": low, "ci_high": max(cross_fitted["ci_high"], in_sample["ci_high"])}


def _summarize_accuracy(is_correct: Mask, clusters: Codes, alpha: float) -> Row:
    sizes = np.bincount(clusters).astype(np.float64)
    sums = compute_leave_one_out_sums(np.column_stack([np.bincount(clusters, is_correct), sizes]))
    accuracy = JackknifeEstimate.from_values(
        check_support(clusters), sums[0] / sums[1], count_effective_clusters(sizes)
    )
    return accuracy.summarize_proportion(alpha)
