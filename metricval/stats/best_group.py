"""The ranking of the metrics, and the group of those that may be the best."""

from collections import Counter
from itertools import combinations
from typing import Unpack

import numpy as np
import polars as pl

from metricval.names import NameList
from metricval.stats.agreement_claims import correlate_simultaneously
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.correlation import CORRELATION_KEYS, METHODS, correlate, get_lead_method
from metricval.stats.estimates import Estimates
from metricval.stats.intervals import Row, append_note, tidy
from metricval.stats.rater_adjustment import adjust_for_raters
from metricval.stats.sample import Sample
from metricval.stats.simultaneous import compute_simultaneous_bounds

_TOLERANCE = 1e-12
_NO_AGREEMENT = "no best group: no correlation is significantly positive"
_NO_COMPARISON = "no best group: no difference from another metric has an interval"


def rank_on_shared_rows(estimates: Estimates, metrics: list[str]) -> dict[str, int]:
    """Rank `metrics` by how many others exceed each one on the rows that the two share."""
    loss_counts: Counter[str] = Counter()
    for metric, other in combinations(metrics, 2):
        difference = estimates.compute_difference(metric, other).values[0]
        if np.isnan(difference):
            difference = estimates[metric].values[0] - estimates[other].values[0]
        if abs(difference) > _TOLERANCE:
            loss_counts[metric if difference < 0 else other] += 1
    return {
        metric: 1 + sum(loss_counts[other] < loss_counts[metric] for other in metrics)
        for metric in metrics
    }


def find_best_group(estimates: Estimates) -> dict[str, bool]:
    """Return whether each column may be the best. One that cannot be compared is absent."""
    bootstrap = estimates.bootstrap
    membership = {}
    for metric in estimates.columns:
        deficits = {
            other: estimates.compute_difference(other, metric)
            for other in estimates.columns
            if other != metric
        }
        if bounds := compute_simultaneous_bounds(deficits, bootstrap, is_one_tailed=True):
            # One-tailed bounds alone would declare one of two equal metrics the best in 10% of
            # samples, so the two-tailed pointwise interval must exclude 0 too.
            membership[metric] = not any(
                low > _TOLERANCE and deficits[other].summarize(bootstrap)["ci_low"] > 0
                for other, (low, _) in bounds.items()
            )
    return membership


def rank_groups(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    method: NameList = "spearman",
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Rank the metrics by correlation, and mark those not significantly worse than the best.

    Each two metrics are compared on the rows that both have. The best group comes from multiple
    comparisons with the best [1]_: a metric is excluded if a simultaneous lower bound of another's
    lead over it is positive. Kendall's tau favors a score with ties, so its best group is tested
    by Spearman's correlation.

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
        The rows of `correlate`, in order of `rank` within each target and statistic, with
        `best_group`. That is null if no correlation is significantly positive, or if the metric
        cannot be compared with another.

    References
    ----------
    .. [1] Hsu, J. C. (1984). Constrained simultaneous confidence intervals for multiple
       comparisons with the best. The Annals of Statistics, 12(3), 1136–1144.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    adjusted = adjust_for_raters(sample)
    groups: dict[Estimates, dict[str, bool]] = {}
    rows: list[Row] = []
    for table in correlate(sample, bootstrap, method=method).partition_by("target", "statistic"):
        target, name = table.select("target", "statistic").row(0)
        defined = table.drop_nulls("estimate").sort(
            "estimate", descending=True, maintain_order=True
        )
        estimates = sample.estimates(bootstrap, METHODS[name], target)
        ranks = rank_on_shared_rows(estimates, defined["metric"].to_list())
        tests = correlate_simultaneously(sample, bootstrap, targets=(target,), method=name)
        has_agreement = (tests["ci_low"] > 0).any()
        leads = adjusted.estimates(bootstrap, METHODS[get_lead_method(name)], target)
        if has_agreement and leads not in groups:
            groups[leads] = find_best_group(leads)
        membership = groups[leads] if has_agreement else {}
        for row in sorted(defined.to_dicts(), key=lambda row: ranks[row["metric"]]):
            row |= {"rank": ranks[row["metric"]], "best_group": membership.get(row["metric"])}
            if row["best_group"] is None and row["ci_low"] is not None and defined.height > 1:
                row |= append_note(row, _NO_COMPARISON if has_agreement else _NO_AGREEMENT)
            rows.append(row)
        rows += table.filter(pl.col("estimate").is_null()).to_dicts()
    return tidy(rows, CORRELATION_KEYS, {"rank": pl.Int64, "best_group": pl.Boolean})
