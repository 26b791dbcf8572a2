from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit, logit, ndtr
from statsmodels.miscmodels.ordinal_model import OrderedModel

import metricval as mv
from benchmarks.simulation import simulate_ordinal_study
from tests.stats import clustered

ORACLE_DIRECTORY = Path(__file__).with_name("oracle")
TERMS_BY_R_NAME = {
    "scale(score)": "score",
    "scale(words)": "words",
    "sitesouth": "site=south",
    **{f"rater{name}": f"rater={name}" for name in "BCD"},
}


def build_ordinal_sample(table, **roles):
    return mv.Sample(table, ["score"], **{"rating": "level", "rater": "rater"} | roles)


def run_proportional_odds_test(sample):
    return mv.stats.ordinal_checks(sample).filter(statistic="proportional_odds").row(0, named=True)


def test_model_and_checks_equal_r():
    sample = build_ordinal_sample(ORACLE_DIRECTORY / "ordinal_data.csv", covariates="words,site")
    checks = mv.stats.ordinal_checks(sample).filter(pl.col("cut").fill_null("1|2") == "1|2")
    icc = mv.stats.reliability(sample, resamples=1).head(1).with_columns(term=pl.lit("icc"))
    tables = (mv.stats.ordinal(sample), checks.rename({"statistic": "term"}), icc)
    rows = {row["term"]: row for table in tables for row in table.to_dicts()}
    for term, estimate in pl.read_csv(ORACLE_DIRECTORY / "ordinal_expected.csv").rows():
        row = rows[TERMS_BY_R_NAME.get(term, term)]
        assert row["estimate"] == pytest.approx(estimate, abs=1e-5)
    assert rows["score"]["odds_ratio"] == pytest.approx(np.exp(rows["score"]["estimate"]))


def test_level_probabilities_equal_statsmodels(rng):
    table = simulate_ordinal_study(rng, 1.0, 200, 1)
    model = OrderedModel(table["level"].to_numpy(), table.select("score").to_numpy(), distr="logit")
    fit = model.fit(method="newton", disp=False)
    result = mv.stats.level_probabilities(build_ordinal_sample(table, rater=None))
    expected = fit.predict(result["score"].unique(maintain_order=True).to_numpy()[:, None])
    assert result["estimate"].to_numpy() == pytest.approx(expected.ravel(), abs=1e-5)
    assert (result["ci_low"] < result["estimate"]).all()
    assert (result["estimate"] < result["ci_high"]).all()


@pytest.mark.slow
def test_simulated_slope_is_recovered_with_nominal_coverage():
    tables = (simulate_ordinal_study(np.random.default_rng(seed), 0.8) for seed in range(300))
    rows = pl.concat(mv.stats.ordinal(build_ordinal_sample(table)).head(1) for table in tables)
    assert rows["estimate"].mean() == pytest.approx(0.8, abs=0.06)
    assert 0.91 < ((rows["ci_low"] < 0.8) & (rows["ci_high"] > 0.8)).mean() < 0.98


def test_named_levels_and_reversed_error_counts_equal_numeric_ratings(rng):
    table = simulate_ordinal_study(rng, 1.0)
    names = ["awful", "poor", "fair", "good", "great"]
    expected = mv.stats.ordinal(build_ordinal_sample(table)).drop("term")
    named = table.with_columns(
        pl.col("level").replace_strict(range(5), list(map(str.upper, names)))
    )
    sample = build_ordinal_sample(named, levels=names)
    assert_frame_equal(mv.stats.ordinal(sample).drop("term"), expected)
    error_counts = table.with_columns(level=4 - pl.col("level"))
    sample = build_ordinal_sample(error_counts, rating=None, errors="level")
    assert_frame_equal(mv.stats.ordinal(sample).drop("term"), expected)


def test_perfect_separation_gives_null_estimate_with_reason():
    columns = {"study_id": range(60), "score": np.arange(60.0), "level": np.arange(60) // 20}
    result = mv.stats.ordinal(build_ordinal_sample(pl.DataFrame(columns), rater=None))
    assert result["estimate"].null_count() == result.height
    assert "separation" in result["note"][0]


def test_empty_level_is_noted(rng):
    result = mv.stats.ordinal(
        build_ordinal_sample(simulate_ordinal_study(rng, 1.0).remove(level=2))
    )
    assert "empty level: no row has 2" in result["note"][0]
    assert "1|3" in result["term"]


def test_proportional_odds_test_detects_unequal_slopes(rng):
    scores = rng.uniform(-1, 1, 1500)
    uniforms = rng.random(1500)
    levels = (uniforms < expit(2.5)).astype(int) + (uniforms < expit(-0.5 + 2 * scores))
    table = pl.DataFrame({"study_id": range(1500), "score": scores, "level": levels})
    unequal = run_proportional_odds_test(build_ordinal_sample(table, rater=None))
    equal = run_proportional_odds_test(build_ordinal_sample(simulate_ordinal_study(rng, 1.0, 400)))
    assert unequal["p_value"] < 0.001 < equal["p_value"]


def test_standard_errors_approximate_jackknife_of_statsmodels_refits(rng):
    table = simulate_ordinal_study(rng, 1.0, 40)
    scores = table["score"].to_numpy()
    levels = table["level"].to_numpy() // 2

    def fit_parameters(mask):
        model = OrderedModel(levels[mask], stats.zscore(scores[mask], ddof=1), distr="logit")
        parameters = model.fit(method="bfgs", disp=False).params
        return [parameters[0], *model.transform_threshold_params(parameters)[1:-1]]

    expected = clustered.compute_jackknife_error(fit_parameters, table["study_id"].to_numpy())
    table = table.drop("rater").with_columns(level=levels)
    result = mv.stats.ordinal(build_ordinal_sample(table, rater=None))
    assert result["std_error"].to_numpy() == pytest.approx(expected, rel=0.03)


def test_proportional_odds_test_equals_one_step_jackknife_of_statsmodels_logits(rng):
    table = simulate_ordinal_study(rng, 1.0, 30, 8)
    studies = table["study_id"].to_numpy()
    design = sm.add_constant(table["score"].to_numpy())
    slopes = []
    steps = np.empty((30, 4))
    for cut in range(4):
        outcome = (table["level"] > cut).to_numpy()
        parameters = sm.Logit(outcome, design).fit(disp=False, tol=1e-12).params
        slopes.append(parameters[1])
        for study in range(30):
            model = sm.Logit(outcome[studies != study], design[studies != study])
            step = np.linalg.solve(model.hessian(parameters), model.score(parameters))
            steps[study, cut] = step[1]
    # The test is invariant to the choice of contrasts, so these differ from those under test.
    contrasts = np.array(slopes[1:]) - slopes[0]
    covariance = 29 * np.cov((steps[:, 1:] - steps[:, :1]).T, ddof=0)
    wald = contrasts @ np.linalg.solve(covariance, contrasts)
    sample = build_ordinal_sample(table.drop("rater"), rater=None)
    row = run_proportional_odds_test(sample)
    # With d degrees of freedom, F = W (d - 2) / (3 d). The slope's interval has the same d.
    degrees_of_freedom = 2 / (1 - 3 * row["estimate"] / wald)
    slope = mv.stats.ordinal(sample).row(0, named=True)
    quantile = (slope["ci_high"] - slope["estimate"]) / slope["std_error"]
    assert quantile == pytest.approx(stats.t.ppf(0.975, degrees_of_freedom), rel=1e-5)
    expected_p_value = stats.f.sf(row["estimate"], 3, degrees_of_freedom - 2)
    assert row["p_value"] == pytest.approx(expected_p_value, rel=1e-5)


@pytest.mark.slow
def test_slope_and_proportional_odds_test_are_calibrated_with_unbalanced_clusters(rng):
    clusters = clustered.build_clusters(clustered.UNBALANCED_SIZES)
    slopes = []
    p_values = []
    for _ in range(200):
        scores = clustered.draw_latent_values(rng, clusters)
        quality = scores + logit(ndtr(clustered.draw_latent_values(rng, clusters)))
        levels = np.searchsorted([-1, 0, 1], quality)
        table = pl.DataFrame({"patient": clusters, "score": scores, "level": levels})
        sample = build_ordinal_sample(table, rater=None, cluster="patient")
        slopes.append(mv.stats.ordinal(sample).head(1))
        p_values.append(run_proportional_odds_test(sample)["p_value"])
    assert clustered.compute_coverage(pl.concat(slopes), 1.0) >= 0.92
    assert (pl.Series(p_values) < 0.05).mean() <= 0.07


def test_level_that_occurs_in_one_cluster_leaves_the_slope_an_interval(rng):
    table = simulate_ordinal_study(rng, 1.0)
    table[0, "level"] = 5
    result = mv.stats.ordinal(build_ordinal_sample(table))
    assert result["ci_low"][0] > 0
    assert result.filter(term="4|5")["note"][0].startswith("no interval")


def test_continuous_rating_is_rejected(rng):
    table = simulate_ordinal_study(rng, 1.0).with_columns(level=rng.random(240))
    with pytest.raises(mv.InputError, match="at most 20"):
        mv.stats.ordinal(build_ordinal_sample(table))
