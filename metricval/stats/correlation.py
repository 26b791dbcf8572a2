"""Correlations of metrics with human ratings, and their paired differences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Unpack

import polars as pl

from metricval.data.arrays import Floats, Statistic
from metricval.errors import InputError, suggest_name
from metricval.names import NameList, parse_name_list
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import CONSTANT_SCORES, MIN_CLUSTERS, BootstrapDistribution
from metricval.stats.estimates import Estimates
from metricval.stats.intervals import HOLM_SCHEMA, Row, adjust_p_values, tidy
from metricval.stats.kernels.concordance import build_kendall, build_kendall_c, build_somers_d
from metricval.stats.kernels.moments import build_pearson
from metricval.stats.kernels.ranks import build_spearman
from metricval.stats.rater_adjustment import compute_with_adjusted_tests
from metricval.stats.sample import Sample

METHODS: dict[str, Callable[[Floats, Floats], Statistic]] = {
    "spearman": build_spearman,
    "kendall": build_kendall,
    "kendall_c": build_kendall_c,
    "somers_d": build_somers_d,
    "pearson": build_pearson,
}
CORRELATION_KEYS = ("metric", "target", "statistic")
_COMPARISON_KEYS = ("metric", "other", "target", "statistic")
# In `redundancy`, the target is another metric.
_REDUNDANCY_REASONS = {
    "constant_target": CONSTANT_SCORES.text,
    "sparse_target": f"fewer than {MIN_CLUSTERS} clusters differ from the modal score",
}


def parse_methods(names: NameList) -> list[str]:
    methods = [name.lower() for name in parse_name_list(names)]
    for method in methods:
        if method not in METHODS:
            raise InputError(f'Unknown correlation "{method}". {suggest_name(method, METHODS)}')
    return methods


def get_lead_method(method: str) -> str:
    """Return the correlation that tests one metric's lead over another.

    By Kendall's tau, a rounded score significantly exceeds its own unrounded version.
    """
    return "spearman" if method in ("kendall", "kendall_c") else method


def _iterate_estimates(
    sample: Sample, bootstrap: Bootstrap, methods: NameList
) -> Iterator[tuple[Row, Estimates]]:
    for target in sample.targets:
        for method in parse_methods(methods):
            keys = {"target": target, "statistic": method}
            yield keys, sample.estimates(bootstrap, METHODS[method], target)


def correlate(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    method: NameList = "spearman",
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate each metric's correlation with each target. A positive value means agreement.

    Spearman's correlation [1]_ is Pearson's correlation of the mid-ranks. Kendall's tau-b [2]_ is
    the number of concordant minus discordant pairs, divided by the geometric mean of the two
    columns' numbers of untied pairs. Tau-c [3]_ divides by n**2 (m - 1) / (2 m) instead, where m is
    the smaller number of distinct values, and Somers' D [4]_ by the pairs that raters do not tie.

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Resample count, seed and confidence level.
    method
        One or more of "spearman", "kendall" (tau-b), "kendall_c", "somers_d" and "pearson".
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target, `statistic` and metric. The p-value tests a correlation of 0.

    References
    ----------
    .. [1] Spearman, C. (1904). The proof and measurement of association between two things. The
       American Journal of Psychology, 15(1), 72–101.
    .. [2] Kendall, M. G. (1945). The treatment of ties in ranking problems. Biometrika, 33(3),
       239–251.
    .. [3] Stuart, A. (1953). The estimation and comparison of strengths of association in
       contingency tables. Biometrika, 40(1/2), 105–110.
    .. [4] Somers, R. H. (1962). A new asymmetric measure of association for ordinal variables.
       American Sociological Review, 27(6), 799–811.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)

    def compute_table(sample: Sample) -> pl.DataFrame:
        rows = []
        for keys, estimates in _iterate_estimates(sample, bootstrap, method):
            rows += estimates.summaries(**keys)
        return tidy(rows, CORRELATION_KEYS)

    return compute_with_adjusted_tests(compute_table, sample)


def compare(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    method: NameList = "spearman",
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Test the difference between two metrics' correlations, on the same rows and resamples.

    Kendall's tau favors a score with ties, so a significant difference in it is no evidence of a
    better metric. Test a lead by "spearman" or "somers_d".

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Resample count, seed and confidence level.
    method
        One or more of "spearman", "kendall" (tau-b), "kendall_c", "somers_d" and "pearson".
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per target, `statistic` and pair of metrics. `estimate` is `metric` minus `other`,
        and `p_adjusted` has Holm's correction [1]_ over the pairs of one target and statistic.

    References
    ----------
    .. [1] Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian
       Journal of Statistics, 6(2), 65–70.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)

    def compute_table(sample: Sample) -> pl.DataFrame:
        rows = []
        for keys, estimates in _iterate_estimates(sample, bootstrap, method):
            rows += estimates.compare_columns(**keys)
        return tidy(rows, _COMPARISON_KEYS, HOLM_SCHEMA)

    return compute_with_adjusted_tests(compute_table, sample)


def compare_with_baselines(
    sample: Sample, bootstrap: Bootstrap, *, others: Mapping[str, Sequence[str]]
) -> pl.DataFrame:
    """Test each `metric`'s Spearman correlation minus that of each of `others[metric]`."""
    rows = []
    for keys, estimates in _iterate_estimates(sample, bootstrap, "spearman"):
        family = [
            {"metric": metric, "other": other, **keys}
            | estimates.compute_difference(metric, other).summarize(bootstrap)
            for metric in others
            for other in others[metric]
        ]
        rows += adjust_p_values(family, bootstrap)
    return tidy(rows, _COMPARISON_KEYS, HOLM_SCHEMA)


def by_category(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate each metric's Spearman correlation with the error count of each category.

    Parameters
    ----------
    sample
        Scores and error counts, with `categories`.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per category and metric. `n_errors` is the sum of the category's mean counts.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    if not sample.categories:
        raise InputError("Agreement by category needs the columns of counts. Set `categories=`.")

    def compute_table(sample: Sample) -> pl.DataFrame:
        rows = []
        for category in sample.categories:
            estimates = sample.estimates(bootstrap, build_spearman, category)
            counts = pl.Series(sample.restore_human_sign(sample.human[category])).fill_nan(None)
            rows += estimates.summaries(category=category, n_errors=float(counts.sum()))
        return tidy(rows, ("metric", "category"), {"n_errors": pl.Float64})

    return compute_with_adjusted_tests(compute_table, sample)


def redundancy(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate Spearman's correlation between metrics, each oriented so that higher is better.

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per pair of metrics, `metric` and `other`.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    return summarize_metric_pairs(resample_metric_pairs(sample, bootstrap), bootstrap)


def summarize_metric_pairs(
    distributions: Mapping[tuple[str, str], BootstrapDistribution], bootstrap: Bootstrap
) -> pl.DataFrame:
    rows = [
        {"metric": metric, "other": other} | distribution.summarize(bootstrap)
        for (metric, other), distribution in distributions.items()
    ]
    return tidy(rows, ("metric", "other"))


def resample_metric_pairs(
    sample: Sample, bootstrap: Bootstrap
) -> dict[tuple[str, str], BootstrapDistribution]:
    """Resample Spearman's correlation between each two metrics."""
    distributions = {}
    for index, (metric, scores) in enumerate(sample.scores.items()):
        others = {name: sample.scores[name] for name in sample.metrics[index + 1 :]}
        estimates = Estimates(bootstrap, others, sample.clusters.codes, build_spearman, [scores])
        for other in others:
            distributions[metric, other] = estimates[other].with_reasons(_REDUNDANCY_REASONS)
    return distributions
