from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, logit
from statsmodels.stats.proportion import proportion_confint

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from tests.stats import clustered
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def test_metric_of_study_difficulty_has_chance_accuracy_within_studies(rng):
    difficulty = np.repeat(rng.gamma(2, 1.5, 400), 4)
    study_ids = np.repeat(np.arange(400), 4)
    columns = {"study_id": study_ids, "errors": rng.poisson(difficulty), "m": -difficulty}
    sample = build_sample(columns, cluster=None)
    assert mv.stats.correlate(sample, BOOTSTRAP, method="kendall")["estimate"][0] > 0.45
    assert mv.stats.within_study(sample, BOOTSTRAP)["estimate"][0] == 0.5


def test_pairwise_accuracy_equals_enumeration_of_pairs(rng):
    table = simulate_rating_study(rng, 30, 4, m=0.5)
    table = table.with_columns(pl.col("m").round(0), patient_id=pl.col("study_id") // 3)
    concordances = [
        (np.sign((left["m"] - right["m"]) * (right["errors"] - left["errors"])) + 1) / 2
        for left, right in combinations(table.to_dicts(), 2)
        if left["study_id"] == right["study_id"] and left["errors"] != right["errors"]
    ]
    row = get_first_row(mv.stats.within_study(mv.Sample(table, ["m"], errors="errors"), BOOTSTRAP))
    assert row["estimate"] == pytest.approx(np.mean(concordances))
    assert row["n_comparisons"] == len(concordances)
    assert row["n_clusters"] == 10


def test_intervals_equal_jackknife_of_enumerated_pairs(rng):
    table = simulate_rating_study(rng, 30, 4, m=0.6, other=0.2)
    table[3, "other"] = None
    pairs = [
        (left, right)
        for left, right in combinations(table.to_dicts(), 2)
        if left["study_id"] == right["study_id"] and left["errors"] != right["errors"]
    ]

    def is_concordant(left, right, metric):
        return (left[metric] > right[metric]) == (left["errors"] < right["errors"])

    def compute_mean_and_margin(values, pairs):
        values = np.array(values, float)
        studies = np.array([left["study_id"] for left, _ in pairs])
        estimates = [values[studies != study].mean() for study in range(30)]
        degrees_of_freedom = clustered.count_effective_clusters(None, studies) - 1
        std_error = np.sqrt(29 * np.var(estimates))
        return values.mean(), stats.t.ppf(0.975, degrees_of_freedom) * std_error

    sample = mv.Sample(table, ["m", "other"], errors="errors")
    mean, margin = compute_mean_and_margin([is_concordant(*pair, "m") for pair in pairs], pairs)
    expected_low = expit(logit(mean) - margin / (mean * (1 - mean)))
    assert mv.stats.within_study(sample)["ci_low"][0] == pytest.approx(expected_low)
    pairs = [pair for pair in pairs if all(row["other"] is not None for row in pair)]
    differences = [is_concordant(*pair, "m") - is_concordant(*pair, "other") for pair in pairs]
    mean, margin = compute_mean_and_margin(differences, pairs)
    assert mv.stats.compare_within_study(sample)["ci_low"][0] == pytest.approx(mean - margin)


def test_perfect_accuracy_has_wilson_interval_over_studies_with_untied_pairs():
    errors = np.array([0, 1] * 12 + [0, 0] * 8)
    columns = {"study_id": np.arange(40) // 2, "errors": errors, "m": -errors, "reversed": errors}
    sample = build_sample(columns | {"copy": -errors}, "m,reversed,copy", cluster=None)
    perfect, opposite, _ = mv.stats.within_study(sample).to_dicts()
    expected = proportion_confint(12, 12, method="wilson")
    assert (perfect["ci_low"], perfect["ci_high"]) == pytest.approx(expected)
    assert opposite["ci_high"] == pytest.approx(1 - expected[0])
    assert perfect["p_value"] == pytest.approx(2 * stats.norm.sf(np.sqrt(12)))
    difference = get_first_row(
        mv.stats.compare_within_study(sample).filter(metric="m", other="copy")
    )
    assert difference["ci_low"] < 0 < difference["ci_high"]
    assert difference["p_value"] == 1


def test_accuracy_has_nominal_coverage_with_unbalanced_studies(rng):
    studies = clustered.build_clusters([16, 14, 12, 10] + [2] * 10)
    ratings = rng.normal(size=len(studies))
    # The sign of the response varies between studies, so the true accuracy is 0.5.
    scores = {
        f"m{index}": rng.normal(size=14)[studies] * ratings + 0.3 * rng.normal(size=len(studies))
        for index in range(200)
    }
    columns = {"study_id": studies, "h": ratings} | scores
    sample = build_sample(columns, list(scores), errors=None, rating="h", cluster=None)
    table = mv.stats.within_study(sample, BOOTSTRAP)
    assert table["ci_low"].null_count() == 0
    assert clustered.compute_coverage(table, 0.5) >= 0.93
