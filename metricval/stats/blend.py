"""Cross-validated agreement of a linear combination of the metrics."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, RandomStream, resolve_bootstrap
from metricval.stats.distribution import MIN_CLUSTERS, check_support
from metricval.stats.intervals import Row, build_interval_schema, tidy
from metricval.stats.kernels.ranks import build_spearman
from metricval.stats.sample import Sample

_BLEND = "(blend)"
_FOLD_COUNT = 5
_NO_INTERVAL = Note("cross_validated", "resampling would ignore the variance of the fit")


def _fit_weights(scores: Floats, human: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the columns' means and SDs, and non-negative weights that sum to 1."""
    # scipy.optimize is slow to import. This function never runs in a worker thread.
    from scipy.optimize import nnls

    means = scores.mean(axis=0)
    scales = scores.std(axis=0)
    scales[scales <= 1e-12 * np.abs(means)] = np.inf
    weights = nnls((scores - means) / scales, human - human.mean())[0]
    weights = weights if weights.any() else np.ones_like(weights)
    return means, scales, weights / weights.sum()


def _compute_spearman(scores: Floats, human: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return build_spearman(scores, human)(np.ones((len(human), 1), np.int32))[:, 0]


def _predict_out_of_fold(scores: Floats, human: Floats, folds: Codes) -> Floats:
    """Predict each fold by the other folds' blend and by their best metric, as two columns.

    A fold's intercept is negatively correlated with its test mean, which would bias a blend of
    noise below chance. So there is no intercept, and predictions are divided by their training SD.
    """
    predicted = np.empty((len(human), 2))
    for fold in np.unique(folds):
        test_mask = folds == fold
        means, scales, weights = _fit_weights(scores[~test_mask], human[~test_mask])
        correlations = _compute_spearman(scores[~test_mask], human[~test_mask])
        best_index = np.nan_to_num(correlations, nan=-2).argmax()
        standardized = (scores - means) / scales
        blended = standardized @ weights
        predicted[test_mask, 0] = blended[test_mask] / (blended[~test_mask].std() or 1.0)
        predicted[test_mask, 1] = standardized[test_mask, best_index]
    return predicted


def blend(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate Spearman's correlation of a non-negative linear combination of the metrics.

    The weights are fitted by non-negative least squares on the standardized scores, and evaluated
    by five-fold cross-validation over clusters. Resampling the predictions would ignore the
    variance of the fit, so the blend and its gains have no interval.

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
        For each target, a row for "(blend)" and a row for each metric on the same report pairs.
        `weight` is the metric's weight in a fit to all of them, and `gain` the blend's correlation
        minus the metric's. The blend's own `gain` is over the best single metric, which is chosen
        within each fold. `gain_ci_low` and `gain_ci_high` are null.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    columns = {name: column for name, column in sample.scores.items() if not np.isnan(column).all()}
    scores = np.column_stack(list((columns or sample.scores).values()))
    clusters = sample.clusters.codes
    rows: list[Row] = []
    for target in sample.targets:
        human = sample.human[target]
        row_mask = ~np.isnan(scores).any(axis=1) & ~np.isnan(human)
        observed_clusters, codes = np.unique(clusters[row_mask], return_inverse=True)
        if len(observed_clusters) < MIN_CLUSTERS:
            reason = f"fewer than {MIN_CLUSTERS} clusters have every score"
            counts = {"n": len(codes), "n_clusters": len(observed_clusters)}
            rows.append({"metric": _BLEND, "target": target, "note": reason, **counts})
            continue
        rng = bootstrap.create_generator(RandomStream.BLEND_FOLDS)
        folds = (rng.permutation(len(observed_clusters)) % _FOLD_COUNT)[codes]
        predicted = _predict_out_of_fold(scores[row_mask], human[row_mask], folds)
        blended, best_single = _compute_spearman(predicted, human[row_mask])
        support = replace(check_support(codes, human[row_mask]), no_interval=_NO_INTERVAL)
        row = support.with_values(np.array([blended])).summarize(bootstrap)
        rows.append(row | {"metric": _BLEND, "target": target, "gain": blended - best_single})
        individual = sample.estimates(bootstrap, build_spearman, target).select_rows(row_mask)
        weights = _fit_weights(scores[row_mask], human[row_mask])[2]
        for metric, weight in zip(columns, weights, strict=True):
            row = individual[metric].summarize(bootstrap, null=None)
            row["gain"] = blended - row.get("estimate", np.nan)
            rows.append(row | {"metric": metric, "target": target, "weight": weight})
    return tidy(rows, ("metric", "target"), {"weight": pl.Float64} | build_interval_schema("gain"))
