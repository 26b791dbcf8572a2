import numpy as np
import polars as pl

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from tests.stats.helpers import BOOTSTRAP, build_sample


def get_membership(table):
    return dict(table.select("metric", "best_group").rows())


def test_best_group_excludes_only_significantly_worse_metrics(rng):
    table = simulate_rating_study(rng, 300, poor=0.0, a=0.7, b=0.7)
    groups = mv.stats.rank_groups(mv.Sample(table, "poor,a,b", errors="errors"), resamples=2000)
    assert get_membership(groups) == {"a": True, "b": True, "poor": False}


def test_strong_metric_excludes_seven_useless_ones_on_twenty_studies(rng):
    correlations = {"strong": 0.98} | {f"noise{index}": 0 for index in range(7)}
    table = simulate_rating_study(rng, 20, 4, **correlations)
    sample = mv.Sample(table, list(correlations), errors="errors")
    groups = mv.stats.rank_groups(sample, resamples=2000)
    assert groups["best_group"].to_list() == [True] + [False] * 7


def test_best_group_is_null_if_no_metric_agrees(rng):
    sample = mv.Sample(simulate_rating_study(rng, 60, a=0, b=0), "a,b", errors="errors")
    groups = mv.stats.rank_groups(sample, BOOTSTRAP)
    assert groups["best_group"].null_count() == 2
    assert "no correlation is significantly positive" in groups["note"][0]


def test_rounded_score_does_not_exclude_its_unrounded_version(rng):
    errors = rng.poisson(1, 300)
    scores = rng.normal(-errors, 0.5)
    columns = {"errors": errors, "exact": scores, "rounded": scores.round()}
    sample = build_sample(columns, "exact,rounded")
    assert mv.stats.compare(sample, BOOTSTRAP, method="kendall")["ci_high"].item() < 0
    assert get_membership(mv.stats.rank_groups(sample, BOOTSTRAP, method="kendall"))["exact"]


def test_metric_with_missing_scores_is_ranked_on_shared_rows(rng):
    human, noise = rng.normal(size=(2, 600))
    is_easy = np.arange(600) < 300
    columns = {
        "h": human,
        "judge": np.where(is_easy, human + noise / 2, np.nan),
        "other": np.where(is_easy, human, 2 * noise),
    }
    sample = mv.Sample(pl.DataFrame(columns), "judge,other", rating="h")
    groups = mv.stats.rank_groups(sample, BOOTSTRAP)
    expected = [("other", 1, True), ("judge", 2, False)]
    assert groups.select("metric", "rank", "best_group").rows() == expected
    assert groups["estimate"][0] < groups["estimate"][1]
