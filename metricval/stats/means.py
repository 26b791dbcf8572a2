"""Mean scores by kind of report and by human level, and mean human values by score tertile."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask, round_significant_digits
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.distribution import HEAVY_TAILS
from metricval.stats.estimates import Estimates, resample_means
from metricval.stats.intervals import Row, tidy
from metricval.stats.jackknife import count_effective_clusters
from metricval.stats.kernels.moments import build_mean
from metricval.stats.sample import Sample
from metricval.stats.separation import get_count_targets

_MAX_LEVELS = 9
_QUARTILES = ("minimum", "quartile_low", "median", "quartile_high", "maximum")
_EXTRAS: dict[str, Any] = dict.fromkeys(_QUARTILES, pl.Float64) | {"higher_is_better": pl.Boolean}
# With fewer effective clusters, the interval of a mean of skewed counts covers under 92%.
_MIN_CLUSTERS_FOR_MEAN_COUNT = 20
_SKEWED_MEAN = Note(
    "skewed_mean", f"a mean count needs {_MIN_CLUSTERS_FOR_MEAN_COUNT} effective clusters"
)


def _summarize_scores(
    sample: Sample,
    bootstrap: Bootstrap,
    mask: Mask,
    no_interval: Note | None = None,
    /,
    **keys: Any,
) -> list[Row]:
    """Return each metric's mean and quartiles in the rows of `mask`, with its original sign."""
    scores = {metric: sample.get_raw_scores(metric) for metric in sample.metrics}
    estimates = Estimates(bootstrap, scores, sample.clusters.codes, build_mean, row_mask=mask)
    if no_interval:
        estimates.refine_support = lambda support, _: support.without_interval(no_interval)
    rows = estimates.summaries(null=None, **keys)
    for row in rows:
        values = scores[row["metric"]][estimates.row_masks[row["metric"]]]
        if len(values):
            row |= dict(zip(_QUARTILES, np.quantile(values, np.linspace(0, 1, 5)), strict=True))
        row["higher_is_better"] = row["metric"] not in sample.lower_is_better
    return rows


def report_kinds(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate each metric's mean score by the most severe kind of error in a report.

    Parameters
    ----------
    sample
        Scores and error counts, with `insignificant`.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric and `kind`: "error-free", "insignificant only" or "significant". It has
        the scores' quartiles and range too. Scores have their original sign.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    significant, insignificant = (sample.human[name] for name in get_count_targets(sample))
    kinds = {
        "error-free": (significant == 0) & (insignificant == 0),
        "insignificant only": (significant == 0) & (insignificant < 0),
        "significant": significant < 0,
    }
    rows = []
    for kind, row_mask in kinds.items():
        # Rare reports with many insignificant errors skew this small group's scores.
        reason = HEAVY_TAILS if kind == "insignificant only" else None
        rows += _summarize_scores(sample, bootstrap, row_mask, reason, kind=kind)
    return tidy(rows, ("metric", "kind"), _EXTRAS)


def scores_by_level(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    target: str | None = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate each metric's mean score at each human value.

    Over nine distinct values are binned: to the nearest integer if their range is at least 2 and
    under 8, and otherwise into at most six quantile bins.

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Resample count, seed and confidence level.
    target
        Name of the human column. Defaults to the first target.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per `level` and metric, with the level's mean `human` value and the scores'
        quartiles and range. All have their original signs.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    target = sample.resolve_target(target)
    human = round_significant_digits(sample.restore_human_sign(sample.human[target]))
    observed = np.sort(human[~np.isnan(human)])
    edges = np.unique(observed)
    if len(edges) > _MAX_LEVELS and 2 <= np.ptp(observed) < _MAX_LEVELS - 1:
        edges = np.unique(np.floor(observed + 0.5)) - 0.5  # rater means, binned by nearest level
    elif len(edges) > _MAX_LEVELS:
        edges = np.unique(observed[np.linspace(0, len(observed), 6, endpoint=False).astype(int)])
    names = {value: level for level, value in sample.levels.items()}
    rows = []
    for low, high in zip(edges, [*edges[1:], np.inf], strict=False):
        row_mask = (human >= low) & (human < high)
        values = human[row_mask]
        bounds = dict.fromkeys(names.get(end, f"{end:.3g}") for end in (values.min(), values.max()))
        keys = {"target": target, "level": "–".join(bounds), "human": values.mean()}
        rows += _summarize_scores(sample, bootstrap, row_mask, **keys)
    return tidy(rows, ("metric", "target", "level"), {"human": pl.Float64} | _EXTRAS)


def tertiles(
    sample: Sample,
    bootstrap: Bootstrap | None = None,
    *,
    target: str | None = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate the mean human value in each tertile of each metric. Tied scores share a tertile.

    Parameters
    ----------
    sample
        Scores and human ratings.
    bootstrap
        Resample count, seed and confidence level.
    target
        Name of the human column. Defaults to the first target.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per metric and `tertile`: "worst", "middle" or "best". `estimate` has the human
        column's original sign.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    target = sample.resolve_target(target)
    human = sample.restore_human_sign(sample.human[target])
    rows = []
    for metric, scores in sample.scores.items():
        is_complete = ~np.isnan(scores) & ~np.isnan(human)
        codes = assign_tertiles(scores[is_complete])
        for code, name in enumerate(("worst", "middle", "best")):
            indices = np.flatnonzero(is_complete)[codes == code]
            clusters = sample.clusters.codes[indices]
            means = resample_means(human[indices, None], clusters, bootstrap)[0]
            effective_count = count_effective_clusters(np.bincount(clusters).astype(np.float64))
            if sample.has_unbounded_counts and effective_count < _MIN_CLUSTERS_FOR_MEAN_COUNT:
                means = means.without_interval(_SKEWED_MEAN)
            row = means.summarize(bootstrap, null=None)
            rows.append({"metric": metric, "target": target, "tertile": name, **row})
    return tidy(rows, ("metric", "target", "tertile"))


def compute_percentiles(values: Floats) -> Floats:
    """Return each value's mid-rank, scaled to between 0 and 1."""
    ranks = pl.Series(round_significant_digits(values)).rank().to_numpy()
    return (ranks - 0.5) / max(len(values), 1)


def assign_tertiles(values: Floats) -> Codes:
    return (compute_percentiles(values) * 3).astype(np.intp)


def estimate_score_means(
    scores: Mapping[str, Floats], clusters: Codes, bootstrap: Bootstrap
) -> pl.DataFrame:
    """Estimate each metric's mean over all pairs."""
    rows = Estimates(bootstrap, scores, clusters, build_mean).summaries(null=None)
    return tidy(rows, ("metric", "system"))
