import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

import metricval as mv
from tests.stats import clustered
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def test_strata_with_different_variance_differ_in_correlation_but_not_in_slope(rng):
    errors = np.concatenate([rng.poisson(0.5, 1500), rng.poisson(4, 1500)])
    scores = rng.normal(0, 2.5, 3000) - errors
    sites = ["narrow"] * 1500 + ["wide"] * 1500
    sample = build_sample({"site": sites, "errors": errors, "m": scores}, by="site")
    narrow, wide = mv.stats.stratify(sample, BOOTSTRAP).to_dicts()
    assert narrow["ci_high"] < wide["ci_low"]
    assert mv.stats.compare_strata(sample, BOOTSTRAP)["p_adjusted"][0] > 0.05
    expected_slope = -stats.linregress(errors[1500:], scores[1500:]).slope / scores.std(ddof=1)
    assert wide["slope"] == pytest.approx(expected_slope)
    assert wide["human_sd"] == pytest.approx(errors[1500:].std(ddof=1))


@pytest.mark.parametrize("is_rating", [False, True])
def test_interaction_equals_jackknife_of_statsmodels_refits(rng, is_rating):
    clusters = clustered.build_clusters([4] * 40)
    sites = rng.integers(3, size=160)
    errors = clustered.draw_counts(rng, clusters, 2)
    scores = clustered.draw_latent_values(rng, clusters) - errors * (sites == 0)
    is_used = sites < 2
    curve = [errors, np.log1p(errors), 1 / (1 + errors)]
    controls = sm.add_constant(np.column_stack([*curve, sites == 0]))
    term = np.log1p(errors) * (sites == 0)
    design = np.column_stack([term, controls])

    def fit_interaction(mask):
        return -sm.OLS(scores[mask & is_used], design[mask & is_used]).fit().params[0]

    columns = {"patient": clusters, "site": sites, "errors": errors, "h": 20 - errors, "m": scores}
    roles = {"errors": None, "rating": "h"} if is_rating else {}
    sample = build_sample(columns, by="site", cluster="patient", **roles)
    row = get_first_row(mv.stats.compare_strata(sample))
    assert row["estimate"] == pytest.approx(fit_interaction(clusters >= 0) / scores.std(ddof=1))
    assert row["n"] == is_used.sum()
    weights = sm.OLS(term[is_used], controls[is_used]).fit().resid ** 2
    degrees_of_freedom = clustered.count_effective_clusters(weights, clusters[is_used]) - 1
    t = row["estimate"] / clustered.compute_standardized_error(fit_interaction, scores, clusters)
    assert t > 2
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(t, degrees_of_freedom))


def test_one_saturating_response_does_not_differ_between_strata_with_different_error_rates(rng):
    clusters = clustered.build_clusters([4] * 50)
    sites = clusters % 2
    tables = []
    for _ in range(10):
        errors = clustered.draw_counts(rng, clusters, 1 + 1.5 * sites)
        scores = {
            f"m{index}": 2 * np.exp(-errors / 2) + 0.3 * clustered.draw_latent_values(rng, clusters)
            for index in range(20)
        }
        columns = {"patient": clusters, "site": sites, "errors": errors} | scores
        sample = build_sample(columns, list(scores), by="site", cluster="patient")
        tables.append(mv.stats.compare_strata(sample))
    assert (pl.concat(tables)["p_value"] < 0.05).mean() <= 0.07


@pytest.mark.slow
def test_slope_has_nominal_coverage_with_unbalanced_clusters(rng):
    clusters = clustered.build_clusters(clustered.UNBALANCED_SIZES)
    ratings = rng.normal(size=len(clusters))
    # The slope varies between clusters, and its mean is 0.
    scores = {
        f"m{index}": rng.normal(size=30)[clusters] * ratings + 0.3 * rng.normal(size=len(clusters))
        for index in range(200)
    }
    columns = {"patient": clusters, "site": np.where(clusters < 28, "a", "b"), "h": ratings}
    roles = {"errors": None, "rating": "h", "by": "site", "cluster": "patient"}
    table = mv.stats.stratify(build_sample(columns | scores, list(scores), **roles), BOOTSTRAP)
    table = table.filter(stratum="a")
    assert table["slope_ci_low"].null_count() == 0
    assert clustered.compute_coverage(table, 0, "slope_") >= 0.93
