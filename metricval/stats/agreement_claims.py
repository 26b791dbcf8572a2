"""The simultaneous tests that decide which metrics agree with the raters, or run against them."""

from itertools import product

import polars as pl

from metricval.names import NameList
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.correlation import CORRELATION_KEYS, METHODS, parse_methods
from metricval.stats.intervals import tidy
from metricval.stats.rater_adjustment import adjust_for_raters
from metricval.stats.sample import Sample
from metricval.stats.simultaneous import widen_to_simultaneous


def correlate_simultaneously(
    sample: Sample,
    bootstrap: Bootstrap,
    *,
    targets: tuple[str, ...] | None = None,
    method: NameList = None,
) -> pl.DataFrame:
    """Estimate correlations with intervals that hold for all the rows at once.

    The defaults are the first target and the headline statistic. With `has_nonrandom_raters`, the
    correlations are of within-rater percentiles.
    """
    methods = parse_methods(method or sample.settings.statistic)
    adjusted = adjust_for_raters(sample)
    rows = []
    family = {}
    for target, name in product(targets or sample.targets[:1], methods):
        estimates = adjusted.estimates(bootstrap, METHODS[name], target)
        pooled = sample.estimates(bootstrap, METHODS[name], target)
        for metric in sample.metrics:
            # Percentiles break the ties between raters, which would hide a sparse target.
            is_supported = not (pooled[metric].no_estimate or pooled[metric].no_interval)
            distribution = estimates[metric] if is_supported else pooled[metric]
            family[metric, target, name] = distribution
            keys = {"metric": metric, "target": target, "statistic": name}
            rows.append(keys | distribution.summarize(bootstrap, null=None))
    table = tidy(rows, CORRELATION_KEYS)
    return widen_to_simultaneous(table, family, bootstrap, keys=CORRELATION_KEYS, use_fisher_z=True)


def list_agreeing_metrics(sample: Sample, bootstrap: Bootstrap) -> list[str]:
    """Return the metrics whose headline correlation is significantly positive.

    Secondary findings are made only about these, so that each further section does not add to the
    chance of a false claim about a useless metric.
    """
    table = correlate_simultaneously(sample, bootstrap)
    return table.filter(pl.col("ci_low") > 0)["metric"].to_list()
