import numpy as np
import polars as pl
import pytest
from scipy import stats

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from metricval.options import CORRELATION_METHODS, AnalysisOptions
from metricval.stats.correlation import METHODS
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def correlate_columns(scores, ratings, method="spearman"):
    """Correlate two columns. A rating is not negated, so the sign is that of scipy."""
    sample = build_sample({"m": scores, "h": ratings}, errors=None, rating="h")
    return get_first_row(mv.stats.correlate(sample, method=method, resamples=2000))


def test_missing_value_does_not_change_ranks_of_other_rows():
    row = correlate_columns([0.1, 0.4, 0.4, 0.9, np.nan], [3, 1, 2, 0, 5])
    assert round(row["estimate"], 4) == -0.9487
    assert row["n"] == 4


def test_scores_and_ratings_are_resampled_jointly(rng):
    scores = rng.normal(size=40)
    assert correlate_columns(scores, scores + rng.normal(size=40) / 3)["ci_low"] > 0


def test_sparse_target_gives_null_interval_with_reason():
    row = correlate_columns(np.arange(10.0), [0] * 9 + [1])
    assert row["estimate"] > 0
    assert row["ci_low"] is None
    assert row["p_value"] is None
    assert "fewer than 10" in row["note"]


def test_comparison_p_value_is_positive_symmetric_and_one_for_rescaled_copy(rng):
    table = simulate_rating_study(rng, 100, a=0.9, b=0.0).with_columns(copy=pl.col("a") * 3 + 1)

    def compute_p_values(*metrics):
        sample = mv.Sample(table, metrics, rating="errors")
        result = mv.stats.compare(sample, method=["spearman", "pearson"], resamples=1000)
        return result["p_value"].to_list()

    assert compute_p_values("a", "copy") == [1, 1]
    assert compute_p_values("a", "b") == compute_p_values("b", "a")
    assert min(compute_p_values("a", "b")) > 0


def test_small_scores_are_not_tied():
    row = correlate_columns([1e-9, 2e-7, 3e-5, 0.2], [3, 2, 1, 0], "kendall")
    assert row["estimate"] == pytest.approx(-1)


def test_ratings_that_differ_by_rounding_error_are_tied():
    row = correlate_columns([1, 2, 3, 4], [0.1 + 0.2, 0.3, 1, 1], "kendall")
    assert row["estimate"] == pytest.approx(0.8165, abs=1e-4)


def test_scores_that_differ_by_rounding_error_are_ranked_as_in_scipy():
    columns = {"m": [0.1 + 0.2, 0.3, 0.5, 0.1], "errors": [0, 2, 1, 3]}
    row = get_first_row(mv.stats.correlate(build_sample(columns), BOOTSTRAP))
    assert row["estimate"] == pytest.approx(-stats.spearmanr(*columns.values()).statistic)


def test_kendall_is_tau_b():
    row = correlate_columns([1, 2, 3, 4], [0, 0, 1, 1], "kendall")
    assert row["estimate"] == pytest.approx(0.8165, abs=1e-4)


def test_kendall_interval_matches_null_variance_of_tau(rng):
    row = correlate_columns(rng.normal(size=400), rng.normal(size=400), "kendall")
    expected_width = 2 * 1.96 * np.sqrt(4 / 9 / 400)
    assert row["ci_high"] - row["ci_low"] == pytest.approx(expected_width, rel=0.12)


def test_category_correlation_and_redundancy_equal_scipy(rng):
    table = simulate_rating_study(rng, 80, a=0.7, b=-0.4).with_columns(
        omitted=pl.col("errors") // 2
    )
    sample = mv.Sample(table, "a,b", errors="errors", categories="omitted", lower_is_better="b")
    expected = -stats.spearmanr(table["a"], table["omitted"]).statistic
    assert mv.stats.by_category(sample, BOOTSTRAP)["estimate"][0] == pytest.approx(expected)
    expected = -stats.spearmanr(table["a"], table["b"]).statistic
    assert mv.stats.redundancy(sample, BOOTSTRAP)["estimate"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "note"),
    [
        ([1] * 20, "the scores are constant"),
        ([0] * 19 + [1], "no interval: fewer than 10 clusters differ from the modal score"),
    ],
)
def test_redundancy_note_refers_to_scores(scores, note):
    sample = build_sample({"a": scores, "b": range(20), "errors": range(20)}, "a,b")
    assert mv.stats.redundancy(sample, BOOTSTRAP)["note"].item() == note


@pytest.mark.parametrize("level_count", [3, 1000])
def test_tau_c_and_somers_d_equal_scipy(rng, level_count):
    ratings = rng.poisson(2, 80)
    scores = np.round((rng.random(80) + ratings / 20) * level_count)
    expected = stats.kendalltau(scores, ratings, variant="c").statistic
    assert correlate_columns(scores, ratings, "kendall_c")["estimate"] == pytest.approx(expected)
    expected = stats.somersd(ratings, scores).statistic
    assert correlate_columns(scores, ratings, "somers_d")["estimate"] == pytest.approx(expected)


def test_statistic_option_accepts_exactly_the_correlation_methods():
    assert tuple(METHODS) == CORRELATION_METHODS
    with pytest.raises(mv.InputError, match=r"must be one of spearman, .* got .*tau"):
        AnalysisOptions(statistic="tau")


def test_pearson_correlation_with_error_counts_has_no_interval(rng):
    table = simulate_rating_study(rng, 100, a=0.5)
    with_counts, with_ratings = (
        mv.stats.correlate(mv.Sample(table, "a", **role), method="pearson").row(0, named=True)
        for role in ({"errors": "errors"}, {"rating": "errors"})
    )
    assert with_counts["estimate"] == pytest.approx(-with_ratings["estimate"])
    assert with_counts["ci_low"] is None
    assert "error counts" in with_counts["note"]
    assert with_ratings["ci_low"] is not None
