"""Inter-rater reliability, and each metric's agreement compared with a single rater's."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, merge_near_ties
from metricval.errors import InputError
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, RandomStream, resolve_bootstrap
from metricval.stats.distribution import check_support
from metricval.stats.estimates import Estimates
from metricval.stats.intervals import Row, tidy
from metricval.stats.kernels.agreement import (
    build_ordinal_alpha,
    build_variance_components,
    compute_iccs,
)
from metricval.stats.kernels.ranks import build_spearman
from metricval.stats.sample import Sample

_RATER = ""  # no score column has this name
_SKEWED_COUNTS = Note(
    "skewed_counts", "no method has nominal coverage for the ICC of error counts; use alpha"
)


def _resample_iccs(
    values: Floats, pairs: Codes, raters: Codes, clusters: Codes, bootstrap: Bootstrap
) -> Floats:
    """Return ICC(A,1) and ICC(A,k) on the data and on each resample, with raters as random.

    Resampling clusters keeps the k raters fixed. So in each resample the variance s² of the
    raters' means is redrawn as s² (k - 1) / χ²(k - 1).
    """
    components = bootstrap.resample(build_variance_components(values, pairs, raters), clusters)
    rater_count = len(np.unique(raters))
    rng = bootstrap.create_generator(RandomStream.RATER_VARIANCE)
    factors = (rater_count - 1) / rng.chisquare(rater_count - 1, bootstrap.resamples)
    _, rater, residual, _ = components[:, 1:]
    error_of_mean = residual * rater_count / len(values)
    components[1, 1:] = np.maximum(rater + error_of_mean, 0) * factors - error_of_mean
    return compute_iccs(components)


def _compute_ceiling(alpha: Floats, rater_counts: Codes) -> Floats:
    """Return the square root of the Spearman-Brown reliability of the pairs' mean ratings."""
    alpha = np.clip(alpha, 0, 1)
    return np.sqrt(alpha / (alpha + (1 - alpha) * np.mean(1 / rater_counts)))


def reliability(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    target: str | None = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate the agreement among raters, on the pairs that two or more of them rated.

    The intraclass correlations (ICC) are of absolute agreement [1]_. Their variance components
    are by Henderson's method I [2]_, so a rater need not rate every pair. Their intervals
    treat the raters as a random sample, and are null for error counts.

    Parameters
    ----------
    sample
        Scores and human ratings, with `rater`.
    bootstrap
        Resample count, seed and confidence level.
    target
        Name of the human column. Defaults to the first target.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        The rows of each `statistic`:

        - "icc_agreement" and "icc_of_mean": ICC(A,1) and ICC(A,k).
        - "ceiling": sqrt(α / (α + (1 - α) mean(1 / k))), where α is Krippendorff's and k is the
          number of raters of each rated pair, including those with one. It approximates the
          highest correlation that a metric can have with the raters' mean.
        - "krippendorff_alpha": Krippendorff's ordinal alpha [3]_.
        - "rater_vs_rest": Spearman's correlation of each `rater` with the other raters' mean.
        - "metric_vs_rest": that of each `metric` with the same mean, on the same pairs.
        - "metric_less_rater": the metric's correlation minus the rater's.

    References
    ----------
    .. [1] McGraw, K. O. and Wong, S. P. (1996). Forming inferences about some intraclass
       correlation coefficients. Psychological Methods, 1(1), 30–46.
    .. [2] Henderson, C. R. (1953). Estimation of variance and covariance components. Biometrics,
       9(2), 226–252.
    .. [3] Hayes, A. F. and Krippendorff, K. (2007). Answering the call for a standard reliability
       measure for coding data. Communication Methods and Measures, 1(1), 77–89.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    target = sample.resolve_target(target)
    ratings = sample.ratings
    if ratings.raters is None:
        raise InputError("Reliability needs the column of raters. Set `rater=`.")
    is_rated = ~np.isnan(ratings.human[target])
    rater_counts = np.bincount(ratings.pairs[is_rated], minlength=len(sample))
    is_shared = is_rated & (rater_counts[ratings.pairs] > 1)
    values = ratings.human[target][is_shared]
    raters = ratings.raters.codes[is_shared]
    sample_rows, pairs = np.unique(ratings.pairs[is_shared], return_inverse=True)
    clusters = sample.clusters.codes[sample_rows]

    support = replace(check_support(clusters[pairs], values), n=len(sample_rows))
    if not is_shared.any():
        support = replace(support, no_estimate=Note("no_shared_pairs", "no pair has two raters"))
    iccs = alpha = ceiling = support
    if not support.no_estimate:
        iccs = support.with_values(_resample_iccs(values, pairs, raters, clusters, bootstrap))
        if sample.counts_errors:
            iccs = replace(iccs, no_interval=_SKEWED_COUNTS)
        statistic = build_ordinal_alpha(values, pairs)
        alpha = support.with_values(bootstrap.resample(statistic, clusters[pairs]))
        ceiling = alpha.with_values(_compute_ceiling(alpha.values, rater_counts[rater_counts > 0]))
    rows: list[Row] = [
        {"statistic": "icc_agreement", **iccs[0].summarize(bootstrap)},
        {"statistic": "icc_of_mean", **iccs[1].summarize(bootstrap)},
        {"statistic": "ceiling", **ceiling.summarize(bootstrap, null=None)},
        {"statistic": "krippendorff_alpha", **alpha.summarize(bootstrap)},
    ]
    rest_sums = np.bincount(pairs, values)[pairs] - values
    rest_means = merge_near_ties(rest_sums / (np.bincount(pairs)[pairs] - 1))
    for code, rater in enumerate(ratings.raters.names):
        rater_mask = raters == code
        indices = sample_rows[pairs[rater_mask]]
        columns = {metric: scores[indices] for metric, scores in sample.scores.items()}
        columns[_RATER] = values[rater_mask]
        human = [rest_means[rater_mask]]
        estimates = Estimates(
            bootstrap, columns, clusters[pairs[rater_mask]], build_spearman, human
        )
        row = estimates[_RATER].summarize(bootstrap)
        rows.append({"statistic": "rater_vs_rest", "rater": rater, **row})
        for metric in sample.metrics:
            keys = {"rater": rater, "metric": metric}
            row = estimates[metric].summarize(bootstrap)
            rows.append({"statistic": "metric_vs_rest", **keys, **row})
            row = estimates.compute_difference(metric, _RATER).summarize(bootstrap)
            rows.append({"statistic": "metric_less_rater", **keys, **row})
    rows = [row | {"target": target} for row in rows]
    table = tidy(rows, ("statistic", "rater", "metric"), {"target": pl.String})
    order = pl.Enum(table["statistic"].unique(maintain_order=True))
    return table.sort(pl.col("statistic").cast(order), maintain_order=True)
