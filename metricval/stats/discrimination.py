"""Discrimination between error-free reports and reports with errors."""

from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, find_complete_rows
from metricval.errors import InputError
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import check_support
from metricval.stats.estimates import Estimates
from metricval.stats.intervals import Row, compute_wilson_interval, tidy
from metricval.stats.jackknife import JackknifeEstimate, count_effective_clusters
from metricval.stats.kernels.concordance import (
    FALSE_POSITIVE_RATES,
    build_roc_curve,
    count_net_concordant_pairs,
)
from metricval.stats.kernels.leave_one_out import assign_groups, compute_leave_one_out_sums
from metricval.stats.sample import Sample

# A threshold is an order statistic of the reports with errors, and is biased near their extremes.
_MIN_REPORTS_BEYOND_THRESHOLD = 3


def _mark_error_free(sample: Sample, target: str) -> Floats:
    """Return 1 where every rater counted 0 errors, NaN where unrated, and 0 elsewhere."""
    if not sample.counts_errors:
        raise InputError("Discrimination needs error counts. Set `errors=`, not `rating=`.")
    counts = sample.human[target]
    return np.where(np.isnan(counts), np.nan, counts == 0)


def _estimate_auc(scores: Floats, labels: Floats, clusters: Codes) -> JackknifeEstimate:
    """Estimate the AUC from rows without NaN, in which both labels occur."""
    groups = assign_groups(clusters)
    pooled = np.zeros_like(groups)
    as_positive = np.bincount(groups, count_net_concordant_pairs(scores, labels, pooled))
    as_negative = np.bincount(groups, count_net_concordant_pairs(-scores, -labels, pooled))
    within_group = np.bincount(groups, count_net_concordant_pairs(scores, labels, groups))
    # Omitting a group removes the pairs that have a row in it. Those within it are counted twice.
    net_pairs = as_positive.sum() - np.append(0, as_positive + as_negative - within_group)
    class_sizes = np.column_stack([np.bincount(groups, labels == label) for label in (0, 1)])
    with np.errstate(invalid="ignore"):
        values = 0.5 + net_pairs / (2 * compute_leave_one_out_sums(class_sizes).prod(axis=0))
    effective_clusters = min(map(count_effective_clusters, class_sizes.T))
    return JackknifeEstimate.from_values(check_support(clusters), values, effective_clusters)


def discriminate(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate each metric's area under the ROC curve (AUC) for identifying error-free reports.

    The AUC is the probability that an error-free report scores better than a report with errors
    [1]_, and a tie counts 0.5. A report is error-free if every rater counted 0 errors. The
    interval is by the cluster jackknife on the logit scale, or Wilson's at 0 and 1.

    Parameters
    ----------
    sample
        Scores and error counts.
    bootstrap
        Confidence level. The interval is not resampled, so the other settings have no effect.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target and metric, with `n_error_free`. The p-value tests an AUC of 0.5.

    References
    ----------
    .. [1] Hanley, J. A. and McNeil, B. J. (1982). The meaning and use of the area under a receiver
       operating characteristic (ROC) curve. Radiology, 143(1), 29–36.
    """
    alpha = resolve_bootstrap(bootstrap, options).alpha
    rows = []
    for target in sample.targets:
        labels = _mark_error_free(sample, target)
        for metric, scores in sample.scores.items():
            mask = find_complete_rows([scores, labels])
            clusters = sample.clusters.codes[mask]
            error_free_count = int(labels[mask].sum())
            if 0 < error_free_count < len(clusters):
                auc = _estimate_auc(scores[mask], labels[mask], clusters)
                row = auc.summarize_proportion(alpha)
            else:
                reason = f"{'every' if error_free_count else 'no'} report is error-free"
                row = JackknifeEstimate(check_support(clusters)).summarize(alpha, None, reason)
            keys = {"metric": metric, "target": target, "n_error_free": error_free_count}
            rows.append(keys | row)
    return tidy(rows, ("metric", "target"), {"n_error_free": pl.Int64})


def _adjust_roc_interval(row: Row, labels: Floats, clusters: Codes, alpha: float) -> Row:
    """Remove the interval at an extreme threshold, or else widen it to include Wilson's.

    Near a true positive rate of 0 or 1, resamples vary too little for a percentile interval.
    """
    if "ci_low" not in row:
        return row
    rate = row["false_positive_rate"]
    if min(rate, 1 - rate) * (labels == 0).sum() < _MIN_REPORTS_BEYOND_THRESHOLD:
        reason = f"fewer than {_MIN_REPORTS_BEYOND_THRESHOLD} reports with errors"
        note = f"no interval: {reason} are on one side of the threshold"
        return row | {"ci_low": None, "ci_high": None, "note": note}
    trial_count = round(count_effective_clusters(np.bincount(clusters, labels)))
    wilson = compute_wilson_interval(row["estimate"] * trial_count, trial_count, alpha)
    low = min(row["ci_low"], wilson["ci_low"])
    return row | {"ci_low": low, "ci_high": max(row["ci_high"], wilson["ci_high"])}


def roc(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    target: str | None = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate each metric's ROC curve [1]_, with error-free reports as the positive class.

    Parameters
    ----------
    sample
        Scores and error counts.
    bootstrap
        Resample count, seed and confidence level.
    target
        Name of the human column. Defaults to the first target.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric and `false_positive_rate`, from 0 to 1 in steps of 0.02. `estimate` is
        the true positive rate, interpolated linearly in ties. The intervals are pointwise, and
        null if fewer than 3 reports with errors are on one side of the threshold.

    References
    ----------
    .. [1] Hanley, J. A. and McNeil, B. J. (1982). The meaning and use of the area under a receiver
       operating characteristic (ROC) curve. Radiology, 143(1), 29–36.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    target = sample.resolve_target(target)
    labels = _mark_error_free(sample, target)
    clusters = sample.clusters.codes
    rows = []
    for metric, scores in sample.scores.items():
        curve = Estimates(bootstrap, {metric: scores}, clusters, build_roc_curve, [labels])[metric]
        mask = find_complete_rows([scores, labels])
        for index, rate in enumerate(FALSE_POSITIVE_RATES):
            keys = {"metric": metric, "target": target, "false_positive_rate": round(rate, 2)}
            row = keys | curve[index].summarize(bootstrap, null=None)
            rows.append(_adjust_roc_interval(row, labels[mask], clusters[mask], bootstrap.alpha))
    return tidy(rows, {"metric": pl.String, "target": pl.String, "false_positive_rate": pl.Float64})
