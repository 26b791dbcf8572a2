import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.stats.proportion import proportion_confint

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from tests.stats import clustered
from tests.stats.helpers import BOOTSTRAP, build_sample


def test_auc_and_roc_curve_equal_scikit_learn(rng):
    table = simulate_rating_study(rng, 150, m=0.6).with_columns(pl.col("m").round(1))
    sample = mv.Sample(table, ["m"], errors="errors")
    is_error_free = table["errors"] == 0
    auc = mv.stats.discriminate(sample, BOOTSTRAP)["estimate"][0]
    assert auc == pytest.approx(roc_auc_score(is_error_free, table["m"]))
    curve = mv.stats.roc(sample, BOOTSTRAP)
    false_rates, true_rates, _ = roc_curve(is_error_free, table["m"], drop_intermediate=False)
    expected = np.interp(curve["false_positive_rate"].to_numpy() + 1e-12, false_rates, true_rates)
    assert curve["estimate"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_error_free_requires_zero_from_every_rater():
    columns = {
        "id": [1, 1, 2, 2, 3, 3],
        "rater": list("ABABAB"),
        "errors": [0, 0, 0, 1, 2, 2],
        "m": [3, 3, 2, 2, 1, 1],
    }
    table = mv.stats.discriminate(build_sample(columns, rater="rater"), BOOTSTRAP)
    assert table["n_error_free"][0] == 1


def test_auc_interval_equals_jackknife_of_scikit_learn_on_logit_scale(rng):
    clusters = clustered.build_clusters(clustered.UNBALANCED_SIZES)
    errors = clustered.draw_counts(rng, clusters)
    scores = np.round(clustered.draw_latent_values(rng, clusters) - errors)
    auc = roc_auc_score(errors == 0, scores)
    std_error = clustered.compute_jackknife_error(
        lambda mask: roc_auc_score(errors[mask] == 0, scores[mask]), clusters
    )
    masks = (errors == 0, errors > 0)
    cluster_count = min(clustered.count_effective_clusters(mask, clusters) for mask in masks)
    margin = stats.t.ppf(0.975, cluster_count - 1) * std_error / (auc * (1 - auc))
    sample = build_sample({"patient": clusters, "errors": errors, "m": scores}, cluster="patient")
    assert mv.stats.discriminate(sample)["ci_low"][0] == pytest.approx(expit(logit(auc) - margin))


def test_high_auc_has_nominal_coverage_with_30_reports(rng):
    errors = np.arange(30) % 2
    shift = np.sqrt(2) * stats.norm.ppf(0.95)
    scores = {f"m{index}": rng.normal(size=30) - shift * errors for index in range(200)}
    table = mv.stats.discriminate(
        build_sample({"errors": errors} | scores, list(scores)), BOOTSTRAP
    )
    assert table["ci_low"].null_count() == 0
    assert clustered.compute_coverage(table, 0.95) >= 0.93


def test_perfect_discrimination_has_wilson_intervals():
    errors = np.array([0] * 15 + [1] * 25)
    sample = build_sample({"errors": errors, "m": -errors})
    expected_low = proportion_confint(15, 15, method="wilson")[0]
    assert mv.stats.discriminate(sample)["ci_low"][0] == pytest.approx(expected_low)
    curve = mv.stats.roc(sample, BOOTSTRAP)
    assert curve.filter(false_positive_rate=0.5)["ci_low"][0] == pytest.approx(expected_low)
    assert curve.filter(false_positive_rate=0.1)["ci_low"][0] is None


def test_single_error_free_report_gives_no_interval(rng):
    sample = build_sample({"errors": [0] + [1] * 29, "m": rng.normal(size=30)})
    assert mv.stats.discriminate(sample)["note"][0].startswith("no interval")
