import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

import metricval as mv
from tests.stats import clustered
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def test_only_severity_aware_metric_shows_separation(rng):
    significant = rng.poisson(2, 3000)
    insignificant = rng.poisson(0.5, 3000)
    noise = rng.normal(size=3000)
    columns = {
        "errors": significant,
        "minor": insignificant,
        "total_only": noise - significant - insignificant,
        "severity_aware": noise - significant,
    }
    sample = build_sample(columns, "total_only,severity_aware", insignificant="minor")
    total_only, severity_aware = mv.stats.separate(sample, BOOTSTRAP).to_dicts()
    assert total_only["ci_low"] < 0 < total_only["ci_high"]
    assert total_only["spearman_gap_ci_low"] > 0.2
    assert severity_aware["ci_low"] < 1 / np.sqrt(3) < severity_aware["ci_high"]


def run_separation(columns, metrics="m", **roles):
    sample = build_sample(columns, metrics, insignificant="minor", **roles)
    return mv.stats.separate(sample, resamples=200)


def test_estimate_and_interval_equal_jackknife_of_statsmodels_refits(rng):
    clusters = clustered.build_clusters(clustered.UNBALANCED_SIZES)
    significant = clustered.draw_counts(rng, clusters)
    insignificant = clustered.draw_counts(rng, clusters)
    total = significant + insignificant
    scores = clustered.draw_latent_values(rng, clusters) - np.sqrt(total + significant)
    controls = sm.add_constant(np.column_stack([total, np.log1p(total), 1 / (1 + total)]))
    design = np.column_stack([significant, controls])

    def fit_effect(mask):
        return -sm.OLS(scores[mask], design[mask]).fit().params[0]

    columns = {"patient": clusters, "errors": significant, "minor": insignificant, "m": scores}
    row = get_first_row(run_separation(columns, cluster="patient"))
    assert row["estimate"] == pytest.approx(fit_effect(clusters >= 0) / scores.std(ddof=1))
    weights = sm.OLS(significant, controls).fit().resid ** 2
    degrees_of_freedom = clustered.count_effective_clusters(weights, clusters) - 1
    std_error = clustered.compute_standardized_error(fit_effect, scores, clusters)
    margin = stats.t.ppf(0.975, degrees_of_freedom) * std_error
    assert row["ci_high"] - row["estimate"] == pytest.approx(margin)
    linear_design = sm.add_constant(np.column_stack([significant, insignificant]))
    slopes = -sm.OLS(stats.zscore(scores, ddof=1), linear_design).fit().params[1:]
    assert [row["fall_significant"], row["fall_insignificant"]] == pytest.approx(slopes)


def test_collinear_curve_terms_are_dropped(rng):
    kinds = rng.integers(3, size=200)
    scores = rng.normal(size=200) - (kinds == 1)
    columns = {"errors": (kinds == 1) * 1, "minor": (kinds == 2) * 1, "m": scores}
    expected = (scores[kinds == 2].mean() - scores[kinds == 1].mean()) / scores.std(ddof=1)
    assert run_separation(columns)["estimate"][0] == pytest.approx(expected)


def test_proportional_counts_give_no_estimate(rng):
    counts = rng.poisson(1, 100)
    row = get_first_row(run_separation({"errors": counts, "minor": 2 * counts, "m": -counts}))
    assert row["estimate"] is None
    assert "function of the total" in row["note"]


def test_score_that_equals_the_total_shows_no_separation(rng):
    significant, insignificant = rng.poisson(1, (2, 100))
    columns = {"errors": significant, "minor": insignificant, "m": -significant - insignificant}
    assert run_separation(columns)["p_value"][0] > 0.9


def test_saturating_severity_blind_scores_show_no_separation(rng):
    clusters = clustered.build_clusters([3] * 208)
    tables = []
    for _ in range(10):
        total = clustered.draw_counts(rng, clusters, 1.5)
        significant = rng.binomial(total, 0.8 / (1 + 0.4 * total))
        scores = {
            f"m{index}": 2 * np.exp(-total / 2) + 0.5 * clustered.draw_latent_values(rng, clusters)
            for index in range(15)
        }
        columns = {"patient": clusters, "errors": significant, "minor": total - significant}
        tables.append(run_separation(columns | scores, list(scores), cluster="patient"))
    assert (pl.concat(tables)["p_value"] < 0.05).mean() <= 0.08


@pytest.mark.parametrize("second_rater_count", [600, 200])
def test_noisy_insignificant_counts_do_not_imply_separation(rng, second_rater_count):
    pairs = np.concatenate([np.arange(600), np.arange(second_rater_count)])
    tables = []
    for _ in range(20):
        significant, insignificant = rng.poisson(1, (2, 600))
        noise = rng.normal(size=600)
        columns = {
            "id": pairs,
            "rater": ["A"] * 600 + ["B"] * second_rater_count,
            "errors": significant[pairs],
            "minor": insignificant[pairs] + rng.poisson(1, len(pairs)),
            "blind": (noise - significant - insignificant)[pairs],
            "aware": (noise - 2 * significant - insignificant)[pairs],
        }
        tables.append(run_separation(columns, "blind,aware", rater="rater"))
    blind, aware = pl.concat(tables).partition_by("metric")
    assert (blind["ci_low"] > 0).all()
    assert (blind["p_value"] < 0.05).sum() <= 2
    assert "rater noise" in blind["note"].drop_nulls()[0]
    assert (aware["p_value"] < 0.05).sum() >= 15
