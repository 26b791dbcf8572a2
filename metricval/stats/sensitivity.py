"""Each metric's sensitivity to injected errors, relative to harmless changes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from metricval.data.arrays import Mask
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import BootstrapDistribution, check_support
from metricval.stats.estimates import Estimates
from metricval.stats.intervals import (
    HOLM_SCHEMA,
    Row,
    adjust_p_values,
    append_note,
    build_interval_schema,
    prefix_interval,
    tidy,
    widen_boundary_interval,
)
from metricval.stats.kernels.concordance import build_auc
from metricval.stats.kernels.detection import build_detection
from metricval.stats.simultaneous import add_claim_signs
from metricval.stats.trials import Trials

# The statistics that follow the mean drop in `build_detection`, and their notes if undefined.
_UNDEFINED_REASONS = {
    "relative_drop": "no relative drop: an unrelated report does not decrease the score",
    "detection_rate": "no detection rate: no harmless change sets a threshold",
}
_HARM_AUC_REASONS = {"no_rows": "no clinical error has a harmless change to be compared with"}


def estimate_sensitivity(
    trials: Trials,
    bootstrap: Bootstrap,
    *,
    sets: Mapping[str, Collection[str]],
    rows: Mask | None = None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Estimate the score drop from one error of each set of classes, and the metrics' differences.

    `relative_drop` is that drop divided by the mean drop for an unrelated report.
    `detection_rate` is the proportion of drops above the 95th percentile of those for harmless
    changes. Both reference values are recomputed in each resample. `rows` masks the single errors.
    """
    row_mask = trials.select_series("single") & (True if rows is None else rows)
    row_mask |= trials.select_series("unrelated")
    design = trials.design.filter(row_mask)
    names = design["error_type"].drop_nulls().unique().sort().to_list()
    codes = design["error_type"].replace_strict(
        names, range(len(names)), default=len(names), return_dtype=pl.Int64
    )
    classes = codes.to_numpy()
    is_harmless = design["harmless"].fill_null(False).to_numpy()
    clusters = design["cluster"].to_numpy()
    sets = {name: types for name, types in sets.items() if set(types) & set(names)}
    members = np.array([[name in types for name in names] for types in sets.values()], float)
    drops = {metric: drop[row_mask] for metric, drop in trials.compute_score_drops().items()}
    statistic = partial(build_detection, members)
    estimates = Estimates(bootstrap, drops, clusters, statistic, covariates=[classes, is_harmless])

    results: list[Row] = []
    differences: list[Row] = []
    for set_index, set_name in enumerate(sets):
        in_set = np.append(members[set_index], 0)[classes] == 1
        masks = {metric: mask & in_set for metric, mask in estimates.row_masks.items()}
        for metric in drops:
            values = estimates[metric][set_index].values
            distribution = check_support(clusters[masks[metric]]).with_values(values)
            row = {"metric": metric, "error_type": set_name, "harmless": is_harmless[in_set].all()}
            row |= distribution[0].summarize(bootstrap)
            for index, (name, reason) in enumerate(_UNDEFINED_REASONS.items(), start=1):
                summary = distribution[index].summarize(bootstrap, None, reason)
                if name == "detection_rate":
                    summary = widen_boundary_interval(summary, bootstrap.alpha)
                row = append_note(row | prefix_interval(name, summary), summary.get("note"))
            results.append(row)
        paired = {}
        for metric, other in combinations(drops, 2):
            values = estimates.compute_difference(metric, other)[set_index].values
            support = check_support(clusters[masks[metric] & masks[other]])
            paired[metric, other] = support.with_values(values)
        for index, name in enumerate(_UNDEFINED_REASONS, start=1):
            family = [
                {"metric": metric, "other": other, "error_type": set_name, "statistic": name}
                | distribution[index].summarize(bootstrap)
                for (metric, other), distribution in paired.items()
            ]
            differences += adjust_p_values(family, bootstrap)
    extras = build_interval_schema(*_UNDEFINED_REASONS) | {"harmless": pl.Boolean}
    comparison = tidy(differences, ("metric", "other", "error_type", "statistic"), HOLM_SCHEMA)
    return tidy(results, ("metric", "error_type"), extras), comparison


def compute_harm_auc(trials: Trials, bootstrap: Bootstrap) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Estimate the drop's AUC for clinical errors versus harmless changes, and its differences.

    `auc_same_size` compares only edits that change equally many words of equally long reports.
    The first table has the working column `CLAIM_SIGN`, simultaneous over the metrics.
    """
    drops = trials.compute_score_drops()
    is_labelled = (
        trials.select_series("single") & trials.design["harmless"].is_not_null().to_numpy()
    )
    is_clinical = ~trials.design["harmless"].fill_null(True).to_numpy()
    sizes = trials.design["size"].fill_null(0).to_numpy()
    clusters = trials.clusters

    def check_both_classes(support: BootstrapDistribution, mask: Mask) -> BootstrapDistribution:
        clinical = check_support(clusters[mask & is_clinical])
        harmless = check_support(clusters[mask & ~is_clinical])
        support = replace(support, no_interval=clinical.no_interval or harmless.no_interval)
        return support.with_reasons(_HARM_AUC_REASONS)

    results = []
    differences = []
    for name, groups in (("auc", np.zeros_like(sizes)), ("auc_same_size", sizes)):
        mask = is_labelled & np.isin(groups, groups[is_labelled & is_clinical])
        mask &= np.isin(groups, groups[is_labelled & ~is_clinical])
        estimates = Estimates(
            bootstrap,
            drops,
            clusters,
            build_auc,
            (),
            [is_clinical, groups],
            mask,
            check_both_classes,
        )
        table = tidy(estimates.summaries(null=0.5, statistic=name), ("metric", "statistic"))
        family = {metric: estimates[metric] for metric in drops}
        results.append(add_claim_signs(table, family, bootstrap, null=0.5))
        differences += estimates.compare_columns(statistic=name)
    comparison = tidy(differences, ("metric", "other", "statistic"), HOLM_SCHEMA)
    return pl.concat(results), comparison
