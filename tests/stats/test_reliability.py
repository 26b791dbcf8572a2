import numpy as np
import polars as pl
import pytest
from scipy import stats

import metricval as mv
from tests.stats import clustered
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def estimate_reliability(columns):
    sample = mv.Sample(pl.DataFrame(columns), [], rating="h", rater="rater")
    return mv.stats.reliability(sample, resamples=10)


def test_rater_and_metric_are_correlated_with_other_raters_in_incomplete_design(rng):
    ratings = rng.normal(size=(90, 1)) + rng.normal(size=(90, 3))
    ratings[np.arange(60), np.arange(60) % 3] = np.nan
    scores = np.nanmean(ratings, axis=1) + rng.normal(size=90)
    columns = {
        "id": np.repeat(np.arange(90), 3),
        "rater": list("ABC") * 90,
        "h": ratings.ravel(),
        "m": np.repeat(scores, 3),
    }
    sample = build_sample(columns, errors=None, rating="h", rater="rater")
    table = mv.stats.reliability(sample, BOOTSTRAP).filter(rater="A")
    is_rated = ~np.isnan(ratings[:, 0])
    rest_means = np.nanmean(ratings[is_rated, 1:], axis=1)
    expected = [
        stats.spearmanr(column[is_rated], rest_means).statistic
        for column in (ratings[:, 0], scores)
    ]
    assert table["estimate"][:2].to_list() == pytest.approx(expected)


def test_icc_measures_absolute_agreement_instead_of_consistency():
    columns = {"id": [*range(5)] * 2, "rater": list("AAAAABBBBB"), "h": [*range(5), *range(2, 7)]}
    row = get_first_row(estimate_reliability(columns))
    assert row["statistic"] == "icc_agreement"
    assert round(row["estimate"], 3) == 0.556


def test_random_raters_have_agreement_near_zero(rng):
    pair_ids = np.repeat(np.arange(1500), 3)
    columns = {"id": pair_ids, "rater": list("ABC") * 1500, "h": rng.integers(5, size=4500)}
    is_selected = pl.col("statistic").is_in(
        ["icc_agreement", "krippendorff_alpha", "rater_vs_rest"]
    )
    assert estimate_reliability(columns).filter(is_selected)["estimate"].abs().max() < 0.07


def test_ceiling_predicts_a_perfect_metric_when_most_pairs_have_one_rater(rng):
    quality = rng.normal(size=12_000)
    pairs = np.concatenate([np.arange(12_000), np.tile(np.arange(2400), 3)])
    raters = np.repeat(list("ABCD"), [12_000, 2400, 2400, 2400])
    ratings = quality[pairs] + 1.2 * rng.normal(size=len(pairs))
    table = estimate_reliability({"id": pairs, "rater": raters, "h": ratings})
    expected = stats.spearmanr(quality, np.bincount(pairs, ratings) / np.bincount(pairs)).statistic
    assert table.filter(statistic="ceiling")["estimate"][0] == pytest.approx(expected, abs=0.04)


def test_icc_of_error_counts_has_no_interval(rng):
    pairs = np.repeat(np.arange(60), 3)
    columns = {"id": pairs, "rater": list("ABC") * 60, "errors": clustered.draw_counts(rng, pairs)}
    table = mv.stats.reliability(build_sample(columns, [], rater="rater"), BOOTSTRAP).head(4)
    assert table["estimate"].null_count() == 0
    assert table["ci_low"].is_null().to_list() == [True, True, False, False]
    assert "error counts" in table["note"][0]


@pytest.mark.slow
def test_icc_has_nominal_coverage_for_new_raters(rng):
    pairs, raters = np.indices((60, 4)).reshape(2, -1)
    tables = []
    for _ in range(150):
        ratings = rng.normal(size=60)[pairs] + 0.6 * rng.normal(size=4)[raters]
        columns = {"id": pairs, "rater": raters, "h": ratings + 0.8 * rng.normal(size=240)}
        sample = build_sample(columns, [], errors=None, rating="h", rater="rater")
        tables.append(mv.stats.reliability(sample, BOOTSTRAP))
    table = pl.concat(tables)
    assert clustered.compute_coverage(table.filter(statistic="icc_agreement"), 0.5) >= 0.92
    assert clustered.compute_coverage(table.filter(statistic="icc_of_mean"), 0.8) >= 0.92
