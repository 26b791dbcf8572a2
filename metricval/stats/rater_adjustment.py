"""Tests within raters, for raters whose pairs were not assigned to them at random.

A strict rater who saw low-scoring texts makes a useless metric correlate with the pooled ratings.
Percentiles within each rater, of the scores as well as the ratings, remove that confounding.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from weakref import WeakKeyDictionary

import polars as pl

from metricval.data.arrays import Codes, Floats, average_by_group, merge_near_ties
from metricval.data.sample import SampleData
from metricval.stats.sample import Sample

_TEST_COLUMNS = ("p_value", "p_adjusted", "p_is_floor")
# A sample caches its bootstrap distributions, so every section must get the same instance.
_ADJUSTED_SAMPLES: WeakKeyDictionary[Sample, Sample] = WeakKeyDictionary()


def adjust_for_raters(sample: Sample) -> Sample:
    """Return the sample to test on: within-rater percentiles if needed, or else `sample` itself."""
    raters = sample.ratings.raters
    if not sample.settings.has_nonrandom_raters or raters is None:
        return sample
    if sample not in _ADJUSTED_SAMPLES:
        _ADJUSTED_SAMPLES[sample] = _convert_to_percentiles(sample, raters.codes)
    return _ADJUSTED_SAMPLES[sample]


def _convert_to_percentiles(sample: Sample, raters: Codes) -> Sample:
    pairs = sample.ratings.pairs

    def compute_percentiles(values: Floats) -> Floats:
        frame = pl.DataFrame({"value": values, "rater": raters}).fill_nan(None)
        percentile = ((pl.col("value").rank() - 0.5) / pl.col("value").count()).over("rater")
        percentiles = frame.select(percentile).to_series().to_numpy()
        return merge_near_ties(average_by_group(percentiles, pairs))

    ratings = sample.ratings.human
    data = replace(
        SampleData(**{field.name: getattr(sample, field.name) for field in fields(SampleData)}),
        scores={name: compute_percentiles(values[pairs]) for name, values in sample.scores.items()},
        human={name: compute_percentiles(ratings[name]) for name in sample.human},
        lengths=sample.lengths
        and tuple(compute_percentiles(lengths[pairs]) for lengths in sample.lengths),
    )
    return Sample.from_data(data, replace(sample.settings, has_nonrandom_raters=False))


def compute_with_adjusted_tests(
    compute: Callable[[Sample], pl.DataFrame], sample: Sample
) -> pl.DataFrame:
    """Return `compute(sample)`, with the p-values of `compute(adjust_for_raters(sample))`."""
    table = compute(sample)
    adjusted = adjust_for_raters(sample)
    if adjusted is sample:
        return table
    tests = compute(adjusted)
    has_test = table["p_value"].is_not_null()
    names = [name for name in _TEST_COLUMNS if name in table.columns]
    return table.with_columns(pl.when(has_test).then(tests[name]).alias(name) for name in names)
