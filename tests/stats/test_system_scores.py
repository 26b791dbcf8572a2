from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from metricval.data.groups import Groups
from metricval.stats import Bootstrap
from metricval.stats.system_scores import PairStatistics, estimate_system_scores

BOOTSTRAP = Bootstrap(resamples=2_000)


def estimate_grid(statistics, system_count=2, bootstrap=BOOTSTRAP, **options):
    """Estimate from rows that are ordered by system, and then by study."""
    row_count = len(statistics.terms if isinstance(statistics, PairStatistics) else statistics)
    codes, studies = np.divmod(np.arange(row_count), row_count // system_count)
    systems = Groups("system", codes, tuple("abcdef"[:system_count]))
    return estimate_system_scores(
        {"m": statistics}, systems, studies, studies, bootstrap, **options
    )


def build_ratio(numerators, denominators):
    terms = np.column_stack([numerators.ravel(), denominators.ravel()]).astype(float)
    return PairStatistics(terms, lambda sums: sums[0] / sums[1])


def test_corpus_intervals_agree_with_scipy(rng):
    totals = rng.integers(5, 60, (2, 300))
    matches = rng.binomial(totals, [[0.5], [0.45]])
    values, differences = estimate_grid(build_ratio(matches, totals))

    def compute_statistics(indices):
        ratios = matches[:, indices].sum(axis=1) / totals[:, indices].sum(axis=1)
        return np.array([*ratios, ratios[0] - ratios[1]])

    result = stats.bootstrap([np.arange(300)], compute_statistics, method="percentile", rng=rng)
    columns = ("estimate", "ci_low", "ci_high")
    estimates, *bounds = ([*values[name], *differences[name]] for name in columns)
    assert estimates == pytest.approx(compute_statistics(np.arange(300)))
    assert np.array(bounds) == pytest.approx(np.array(result.confidence_interval), abs=0.0015)
    assert values["aggregation"].to_list() == ["corpus"] * 2


def test_adjusted_p_values_equal_statsmodels(rng):
    _, differences = estimate_grid(rng.normal([[0], [0.2], [0.5]], size=(3, 80)).ravel(), 3)
    expected = multipletests(differences["p_value"].to_numpy(), method="holm")[1]
    assert differences["p_adjusted"].to_list() == pytest.approx(expected)


def test_resampling_cost_is_linear_in_the_system_count(rng, monkeypatch):
    calls = []
    resample = Bootstrap.resample
    monkeypatch.setattr(Bootstrap, "resample", lambda *args: calls.append(1) or resample(*args))
    _, differences = estimate_grid(rng.random(6 * 20), 6)
    assert differences.height == 15
    assert len(calls) == 2 * 6


def test_difference_uses_shared_studies_and_counts_each_once():
    systems = Groups("system", np.array([0, 0, 0, 0, 1, 1]), ("a", "b"))
    studies = np.array([0, 0, 1, 2, 0, 1])
    scores = {"m": np.array([1.0, 3, 4, 100, 1, 1])}
    values, differences = estimate_system_scores(scores, systems, studies, studies, BOOTSTRAP)
    assert values["estimate"].to_list() == [27, 1]
    assert differences.select("estimate", "n", "n_missing").row(0) == (2, 2, 0)


@pytest.mark.parametrize("is_corpus", [False, True])
def test_difference_that_missing_scores_could_reverse_is_not_significant(rng, is_corpus):
    scores = np.clip(rng.normal([[0.6], [0.5]], 0.05, (2, 200)), 0, 1)
    scores[0, :60] = np.nan
    statistics = PairStatistics.from_scores(scores.ravel(), (0, 1))
    if is_corpus:
        scores[1, 0] = 0
        statistics = build_ratio(scores, np.ones_like(scores))
    values, differences = estimate_grid(statistics)
    row = differences.row(0, named=True)
    assert values["n_missing"].to_list() == [60, 0]
    assert values["ci_low"][0] < np.nan_to_num(scores[0]).mean()
    assert row["estimate"] == pytest.approx(np.nanmean(scores[0] - scores[1]))
    assert row["ci_low"] < 0
    assert row["p_adjusted"] == 1
    assert row["n_missing"] == 60


def test_difference_that_missing_scores_cannot_reverse_is_significant(rng):
    scores = rng.normal([[0.6], [0.5]], 0.05, (2, 200))
    scores[0, :3] = np.nan
    _, differences = estimate_grid(PairStatistics.from_scores(scores.ravel(), (0, 1)))
    assert differences["p_adjusted"].item() < 0.01
    assert differences["ci_low"].item() > 0


def test_unscorable_pairs_are_counted_and_widen_no_interval(rng):
    scores = rng.random((2, 50))
    expected = estimate_grid(scores[:, 10:].ravel())
    scores[:, :10] = np.nan
    tables = estimate_grid(scores.ravel(), is_scorable=~np.isnan(scores.ravel()))
    assert tables[0]["n_missing"].to_list() == [10, 10]
    for table, expected_table in zip(tables, expected, strict=True):
        assert table.drop("n_missing").equals(expected_table.drop("n_missing"))


def test_system_without_scores_has_no_estimate(rng):
    values, differences = estimate_grid(np.hstack([np.full(20, np.nan), rng.random(20)]))
    assert values.select("estimate", "n_missing", "note").row(0) == (None, 20, "no rows")
    assert differences["estimate"].item() is None


def test_perfect_pair_covers_a_mean_that_rare_scores_dominate(rng):
    # The mean is 0.3, and a third of the samples of 50 have no score of 10.
    statistics = PairStatistics.from_scores(10 * (rng.random(50 * 200) < 0.02) + 0.1)
    systems = Groups("run", np.arange(200).repeat(50), tuple(map(str, range(200))))
    scores = {"plain": statistics, "augmented": replace(statistics, perfect_terms=(1, 10))}
    values, _ = estimate_system_scores(scores, systems, None, np.arange(50 * 200), Bootstrap(500))
    is_covered = (values["ci_low"] <= 0.3) & (values["ci_high"] >= 0.3)
    assert is_covered[:200].mean() < 0.8
    assert is_covered[200:].mean() > 0.92
