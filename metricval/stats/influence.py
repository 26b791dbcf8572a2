"""The influence of single clusters, and the largest disagreements between metrics and raters."""

from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Statistic
from metricval.stats.bootstrap import (
    Bootstrap,
    BootstrapOptions,
    map_with_progress,
    resolve_bootstrap,
)
from metricval.stats.intervals import append_note, tidy
from metricval.stats.kernels.ranks import build_spearman
from metricval.stats.means import compute_percentiles
from metricval.stats.sample import Sample

_MAX_BLOCKS = 1_000  # omitting every cluster in turn takes quadratic time
_BATCH_SIZE = 16


def _evaluate_jackknife(statistic: Statistic, blocks: Codes) -> Floats:
    """Return the statistic with each block omitted in turn."""

    def evaluate_batch(start: int) -> Floats:
        weights = (blocks[:, None] != np.arange(start, start + _BATCH_SIZE)).astype(np.int32)
        with np.errstate(all="ignore"):
            return statistic(weights)[0]

    starts = range(0, blocks.max() + 1, _BATCH_SIZE)
    batches = map_with_progress(evaluate_batch, starts, use_threads=len(blocks) > 5_000)
    return np.concatenate(list(batches))[: blocks.max() + 1]


def leave_one_out(
    sample: Sample, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Compute the range of Spearman's correlation as each cluster is omitted in turn.

    With over 1,000 clusters, 1,000 blocks of consecutive clusters are omitted instead.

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
        One row per target and metric, with the correlation on all clusters and its range from
        `lowest` to `highest`. `cluster` is the most influential cluster, and `without_cluster` the
        correlation without it.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    rows = []
    for target in sample.targets:
        estimates = sample.estimates(bootstrap, build_spearman, target)
        for row in estimates.summaries(target=target):
            rows.append(row)
            if "estimate" not in row:
                continue
            row_mask = estimates.row_masks[row["metric"]]
            clusters = sample.clusters.select_rows(row_mask)
            blocks = clusters.codes * min(row["n_clusters"], _MAX_BLOCKS) // row["n_clusters"]
            scores = sample.scores[row["metric"]][row_mask, None]
            statistic = build_spearman(scores, sample.human[target][row_mask])
            values = _evaluate_jackknife(statistic, blocks)
            if np.isnan(values).any():
                row |= append_note(row, "undefined without one of the clusters")
            if not np.isnan(values).all():
                block = np.nanargmax(np.abs(values - row["estimate"]))
                end_codes = dict.fromkeys(clusters.codes[blocks == block][[0, -1]])
                row |= {"lowest": np.nanmin(values), "highest": np.nanmax(values)}
                row["cluster"] = " to ".join(clusters.names[code] for code in end_codes)
                row["without_cluster"] = values[block]
    extras = {"lowest": pl.Float64, "highest": pl.Float64, "cluster": pl.String}
    return tidy(rows, ("metric", "target"), extras | {"without_cluster": pl.Float64})


def disagreements(sample: Sample, *, target: str | None = None, top: int = 10) -> pl.DataFrame:
    """List the report pairs whose percentiles by a metric and by the raters differ most.

    Parameters
    ----------
    sample
        Scores and human ratings.
    target
        Name of the human column. Defaults to the first target.
    top
        Number of pairs per metric.

    Returns
    -------
    polars.DataFrame
        One row per metric and pair, with the pair's identifiers, and its `score` and `human` value
        with their original signs. `gap` is the metric's percentile minus the raters', from -1 to 1.
        It is positive where the metric ranks the report as better than the raters do.
    """
    target = sample.resolve_target(target)
    human = sample.human[target]
    tables = []
    for metric, scores in sample.scores.items():
        indices = np.flatnonzero(~np.isnan(scores) & ~np.isnan(human))
        gaps = compute_percentiles(scores[indices]) - compute_percentiles(human[indices])
        order = np.argsort(-np.abs(gaps), kind="stable")[:top]
        rows = indices[order]
        values = {
            "score": sample.get_raw_scores(metric)[rows],
            "human": sample.restore_human_sign(human)[rows],
            "gap": gaps[order],
        }
        table = pl.DataFrame(values).with_columns(metric=pl.lit(metric), target=pl.lit(target))
        keys = sample.identifiers[rows].drop(table.columns, strict=False)
        tables.append(table.hstack(keys).select("metric", "target", *keys.columns, *values))
    return pl.concat(tables)
