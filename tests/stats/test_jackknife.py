import numpy as np
import pytest
import statsmodels.api as sm

import metricval as mv
from metricval.stats.distribution import check_support
from metricval.stats.kernels.leave_one_out import MAX_GROUPS
from metricval.stats.regression import ScoreRegression
from tests.stats.helpers import build_sample


def test_pooled_clusters_give_the_standard_error_of_statsmodels(rng):
    clusters = np.arange(3 * MAX_GROUPS)
    term = rng.normal(size=len(clusters))
    scores = rng.normal(size=len(clusters)) * term
    estimate = ScoreRegression(scores, clusters).estimate_coefficient(check_support(clusters), term)
    fit = sm.OLS(scores / scores.std(ddof=1), sm.add_constant(term)).fit(cov_type="HC3")
    assert estimate.estimate == pytest.approx(fit.params[1])
    assert estimate.std_error == pytest.approx(fit.bse[1], rel=0.03)


def test_coefficient_that_one_cluster_determines_has_no_interval(rng):
    clusters = np.arange(30)
    regression = ScoreRegression(rng.normal(size=30), clusters)
    row = regression.estimate_coefficient(check_support(clusters), (clusters == 0) * 1.0).summarize(
        0.05
    )
    assert row["note"] == "no interval: the estimate is undefined without one of the clusters"


@pytest.mark.parametrize("scores", [[0.5] * 40, [None] * 39 + [1.0], [0.0] * 39 + [1.0]])
@pytest.mark.parametrize(
    "function",
    ["separate", "stratify", "compare_strata", "within_study", "discriminate", "ordinal"],
)
def test_degenerate_scores_give_an_interval_or_a_note(rng, function, scores):
    errors, minor = rng.poisson(1, (2, 40))
    columns = {"study_id": np.arange(40) // 2, "site": np.arange(40) % 2, "m": scores}
    columns |= {"errors": errors, "minor": minor}
    sample = build_sample(columns, insignificant="minor", by="site", cluster=None)
    table = getattr(mv.stats, function)(sample, resamples=200)
    assert (
        (table["ci_low"] < table["ci_high"]).fill_null(False) | table["note"].is_not_null()
    ).all()
