"""How often each error class was requested and labelled, and its acceptability to reviewers."""

import numpy as np
import polars as pl

from metricval.stats import intervals
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.estimates import estimate_proportion


def _list_classes(*columns: pl.Series) -> list[str]:
    classes = pl.concat([column.explode() for column in columns])
    return classes.drop_nulls().unique().sort().to_list()


def estimate_class_frequencies(reports: pl.DataFrame, bootstrap: Bootstrap) -> pl.DataFrame:
    """Estimate the proportion of reports that request each class, and of those that contain it.

    `reports` has a `cluster` column, and the list columns `asked` and `labelled`.
    """
    clusters = reports["cluster"].to_numpy()
    rows = []
    for name in _list_classes(reports["asked"], reports["labelled"]):
        requested, labelled = (
            reports[column].list.contains(name).cast(pl.Float64).to_numpy()
            for column in ("asked", "labelled")
        )
        row = estimate_proportion(requested, clusters, bootstrap)
        row |= {"n_asked": int(requested.sum()), "n_labelled": int(np.nansum(labelled))}
        labelled_if_requested = np.where(requested == 1, labelled, np.nan)
        realised = estimate_proportion(labelled_if_requested, clusters, bootstrap)
        rows.append(row | {"error_type": name} | intervals.prefix_interval("realised", realised))
    extras = {"n_asked": pl.Int64, "n_labelled": pl.Int64}
    extras |= intervals.build_interval_schema("realised")
    return intervals.tidy(rows, ["error_type"], extras)


def estimate_acceptability(review: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """Estimate the proportion of `acceptable` reports, overall and for each class in `asked`."""
    subsets = {"all": review["acceptable"]}
    for name in _list_classes(review["asked"]):
        subsets[name] = review["acceptable"].filter(review["asked"].list.contains(name))
    rows = [
        {"error_type": name}
        | intervals.compute_wilson_interval(int(verdicts.sum()), verdicts.count(), alpha)
        for name, verdicts in subsets.items()
    ]
    return intervals.tidy(rows, ["error_type"])
