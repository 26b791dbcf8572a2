import numpy as np
import polars as pl
import pytest
from scipy import stats

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from metricval.stats.systems import compute_friedman_p_value
from tests.stats.helpers import BOOTSTRAP, get_first_row


@pytest.mark.parametrize("system_count", [4, 6])
def test_system_concordance_equals_scipy_and_p_value_requires_five_systems(rng, system_count):
    table = simulate_rating_study(rng, 30, system_count, m=0.5).with_columns(
        system=pl.int_range(pl.len()) % system_count,
        errors=pl.col("errors")
        + rng.random(30 * system_count)
        + pl.int_range(pl.len()) % system_count,
    )
    means = table.group_by("system").mean()
    expected = stats.kendalltau(means["m"], -means["errors"], method="exact")
    sample = mv.Sample(table, ["m"], errors="errors", system="system")
    row = get_first_row(mv.stats.rank_systems(sample, resamples=1000))
    assert row["estimate"] == pytest.approx(expected.statistic)
    assert row["p_value"] == (pytest.approx(expected.pvalue) if system_count > 4 else None)


def test_system_means_use_only_studies_rated_for_every_system():
    columns = {
        "study_id": [1, 1, 2, 2, 3, 3],
        "system": list("ababab"),
        "m": [1, 2, 1, 2, 100, 0],
        "h": [1, 2, 1, 2, 5, None],
    }
    sample = mv.Sample(pl.DataFrame(columns), ["m"], rating="h", system="system")
    means = mv.stats.system_means(sample, resamples=10)
    assert means.select("estimate", "human", "n").rows() == [(1, 1, 2), (2, 2, 2)]


def simulate_systems(rng, effect):
    """Simulate 60 studies of 6 systems, each with `effect` more errors than the previous one."""
    systems = np.tile(np.arange(6), 60)
    errors = rng.poisson(1 + effect * systems)
    columns = {"study_id": np.repeat(np.arange(60), 6), "system": systems, "errors": errors}
    return pl.DataFrame(columns | {"m": rng.normal(-errors, 0.3)})


def build_system_sample(table):
    return mv.Sample(table, "m", errors="errors", system="system")


def test_friedman_test_equals_scipy(rng):
    ratings = rng.poisson([1, 1, 1.5, 2], (30, 4)).astype(float)
    expected = stats.friedmanchisquare(*ratings.T).pvalue
    assert compute_friedman_p_value(ratings) == pytest.approx(expected)


def test_identical_systems_have_no_p_value(rng):
    sample = build_system_sample(simulate_systems(rng, effect=0))
    row = get_first_row(mv.stats.rank_systems(sample, BOOTSTRAP))
    assert row["estimate"] > 0.7
    assert row["p_value"] is None
    assert "do not differ" in row["note"]


@pytest.mark.parametrize(("missing_count", "is_significant"), [(1, True), (45, False)])
def test_system_order_is_significant_only_if_missing_scores_cannot_reverse_it(
    rng, missing_count, is_significant
):
    scores = pl.when(pl.col("study_id") >= missing_count).then("m")
    sample = build_system_sample(simulate_systems(rng, effect=1).with_columns(scores))
    row = get_first_row(mv.stats.rank_systems(sample, BOOTSTRAP))
    assert row["estimate"] > 0.8
    assert (row["p_value"] < 0.05) == is_significant


def test_system_means_count_missing_scores_and_have_no_interval_if_biased(rng):
    table = simulate_systems(rng, effect=0.2).with_columns(pl.when(pl.col("errors") < 4).then("m"))
    means = mv.stats.system_means(build_system_sample(table), BOOTSTRAP)
    expected = table.group_by("system").agg(pl.col("m").null_count()).sort("system")["m"]
    assert means["n_missing"].to_list() == expected.to_list()
    assert means["ci_low"].null_count() == 6
    assert "missing scores are related" in means["note"][0]
