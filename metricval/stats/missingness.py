"""Whether a metric's missing scores are related to the human values."""

import numpy as np
import polars as pl
from scipy.special import stdtr

from metricval.data.arrays import Codes, Floats, Mask, is_constant
from metricval.stats.distribution import MIN_CLUSTERS
from metricval.stats.intervals import Row, tidy
from metricval.stats.sample import Sample

_EXTRAS = {"n_missing": pl.Int64, "mean_missing": pl.Float64, "mean_scored": pl.Float64}


def _compute_score_test(is_missing: Mask, human: Floats, clusters: Codes) -> float:
    """Return the p-value of a cluster-robust score test of the rank correlation.

    The variance is taken under the null hypothesis, so that a few missing rows cannot reject it.
    """
    ranks = pl.Series(human).rank().to_numpy()
    terms = (is_missing - is_missing.mean()) * (ranks - ranks.mean())
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], terms)
    t = sums.sum() / (np.linalg.norm(sums) or 1.0)
    return float(2 * stdtr(len(sums) - 1, -abs(t)))


def assess_missingness(sample: Sample, target: str | None = None) -> pl.DataFrame:
    """Test each metric's missingness indicator against the human value.

    There is one row per metric that has both missing and observed scores. `estimate` is
    `mean_missing` minus `mean_scored`, the mean human values with their original sign.
    `p_adjusted` has Bonferroni's correction over the distinct patterns of missing rows.
    """
    target = sample.resolve_target(target)
    is_rated = ~np.isnan(sample.human[target])
    human = sample.restore_human_sign(sample.human[target])[is_rated]
    clusters = sample.clusters.codes[is_rated]
    masks = {metric: np.isnan(scores[is_rated]) for metric, scores in sample.scores.items()}
    masks = {metric: mask for metric, mask in masks.items() if 0 < mask.sum() < len(mask)}
    pattern_count = len({mask.tobytes() for mask in masks.values()})
    rows = []
    for metric, is_missing in masks.items():
        row: Row = {
            "metric": metric,
            "target": target,
            "n": len(human),
            "n_clusters": len(np.unique(clusters)),
            "n_missing": is_missing.sum(),
            "mean_missing": human[is_missing].mean(),
            "mean_scored": human[~is_missing].mean(),
        }
        row["estimate"] = row["mean_missing"] - row["mean_scored"]
        if row["n_clusters"] >= MIN_CLUSTERS and not is_constant(human):
            row["p_value"] = _compute_score_test(is_missing, human, clusters)
            row["p_adjusted"] = min(1.0, row["p_value"] * pattern_count)
        rows.append(row)
    return tidy(rows, ("metric", "target"), _EXTRAS | {"p_adjusted": pl.Float64})
