"""Each system's precision, recall and F1 on each label of an automatic labeler."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, find_complete_rows
from metricval.data.groups import Groups
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import check_support
from metricval.stats.intervals import Row, compute_wilson_interval, tidy
from metricval.stats.kernels.moments import SumStatistic
from metricval.stats.system_scores import split_system_rows

# Each statistic is a function of TP / (TP + FP), TP / (TP + FN) or TP / (TP + FP + FN).
_DENOMINATOR_WEIGHTS = {"precision": (1, 1, 0), "recall": (1, 0, 1), "f1": (1, 1, 1)}
_NO_ROWS_REASONS = {
    "precision": "no candidate has the label",
    "recall": "no reference has the label",
    "f1": "no report has the label",
}


def estimate_label_scores(
    label_counts: Mapping[tuple[str, str], Floats],
    systems: Groups | None,
    clusters: Codes,
    bootstrap: Bootstrap,
) -> pl.DataFrame:
    """Estimate precision, recall and F1 for each system and label.

    The percentile interval is too narrow for a rare label, so it is extended over Wilson's
    interval, with each cluster as one trial.

    Parameters
    ----------
    label_counts
        By labeler and label, a matrix with one row per pair and the columns TP, FP and FN.
    systems
        Each pair's system. With None, all pairs form one corpus.
    clusters
        Each pair's resampling cluster.
    bootstrap
        Resample count, seed and confidence level.

    Returns
    -------
    polars.DataFrame
        One row per `metric` (the labeler), `system`, `label` and `statistic`. `n` counts the pairs
        in the denominator: for recall, those whose reference has the label.
    """
    rows = []
    for system, system_rows in split_system_rows(systems, len(clusters)).items():
        for (labeler, label), counts in label_counts.items():
            observed_rows = system_rows[find_complete_rows(counts[system_rows].T)]
            keys = {"metric": labeler, "system": system, "label": label}
            ratios = _estimate_ratios(counts[observed_rows], clusters[observed_rows], bootstrap)
            rows += [keys | row for row in ratios]
    return tidy(rows, ("metric", "system", "label", "statistic"))


def _estimate_ratios(counts: Floats, clusters: Codes, bootstrap: Bootstrap) -> list[Row]:
    weights = np.array(list(_DENOMINATOR_WEIGHTS.values()))
    statistic = SumStatistic(counts, lambda sums: sums[0] / (weights @ sums))
    ratios = bootstrap.resample(statistic, clusters) if len(counts) else np.full((3, 1), np.nan)
    rows = []
    for name, denominators, values in zip(
        _DENOMINATOR_WEIGHTS, weights @ counts.T, ratios, strict=True
    ):
        support = check_support(clusters[denominators > 0])
        support = support.with_reasons({"no_rows": _NO_ROWS_REASONS[name]})
        row = support.with_values(values).summarize(bootstrap, null=None)
        if "ci_low" in row:
            success_count = row["estimate"] * support.n_clusters
            wilson = compute_wilson_interval(success_count, support.n_clusters, bootstrap.alpha)
            row["ci_low"] = min(row["ci_low"], wilson["ci_low"])
            row["ci_high"] = max(row["ci_high"], wilson["ci_high"])
        if name == "f1":
            # F1 = 2J / (1 + J), which is monotonic in the Jaccard index J.
            keys = row.keys() & {"estimate", "ci_low", "ci_high"}
            row |= {key: 2 * row[key] / (1 + row[key]) for key in keys}
        rows.append(row | {"statistic": name})
    return rows
