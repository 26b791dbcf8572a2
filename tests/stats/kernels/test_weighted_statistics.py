"""Each weighted statistic equals another library's statistic on the expanded rows."""

import krippendorff
import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from metricval.stats.kernels.agreement import (
    build_ordinal_alpha,
    build_variance_components,
    compute_iccs,
)
from metricval.stats.kernels.concordance import build_auc, build_kendall
from metricval.stats.kernels.detection import build_detection
from metricval.stats.kernels.moments import build_pearson
from metricval.stats.kernels.ranks import build_partial_spearman, build_spearman


@st.composite
def weighted_columns(draw, column_count=2, min_rows=4):
    """Columns with ties, their weights, and the columns with each row repeated by its weight."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    row_count = draw(st.integers(min_rows, 40))
    level_counts = [draw(st.sampled_from([2, 3, 7, 1000])) for _ in range(column_count)]
    columns = np.array([rng.integers(count, size=row_count) / 7 for count in level_counts])
    weights = rng.integers(4, size=row_count).astype(np.int32)
    expanded = columns.repeat(weights, axis=1)
    assume(expanded.shape[1] > min_rows and np.ptp(expanded, axis=1).all())
    # Two resamples exercise the packed 64-bit addition in `accumulate_weights`.
    return columns, np.column_stack([weights, np.ones_like(weights)]), expanded


@pytest.mark.parametrize(
    ("build_statistic", "reference"),
    [
        (build_spearman, stats.spearmanr),
        (build_kendall, stats.kendalltau),
        (build_pearson, stats.pearsonr),
    ],
)
@given(case=weighted_columns())
def test_correlations_equal_scipy(build_statistic, reference, case):
    (x, y), weights, expanded = case
    expected = [reference(*expanded).statistic, reference(x, y).statistic]
    assert build_statistic(x[:, None], y)(weights)[0] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("total_weight", [1_290, 1_291, 3_000, 100_000])
def test_spearman_does_not_overflow_with_large_weights(total_weight):
    rng = np.random.default_rng(total_weight)
    x = rng.random(50)
    y = x + rng.random(50) / 10
    weights = rng.multinomial(total_weight, np.full(50, 0.02)).astype(np.int32)
    expected = stats.spearmanr(x.repeat(weights), y.repeat(weights)).statistic
    assert build_spearman(x[:, None], y)(weights[:, None])[0, 0] == pytest.approx(expected)


@given(weighted_columns())
def test_auc_equals_scikit_learn(case):
    (x, y), weights, (expanded_x, expanded_y) = case
    threshold = expanded_y.min()
    expected = roc_auc_score(expanded_y > threshold, expanded_x)
    assert build_auc(x[:, None], y > threshold)(weights)[0, 0] == pytest.approx(expected)


@given(weighted_columns(column_count=3))
def test_grouped_auc_counts_only_within_group_pairs(case):
    (x, y, groups), weights, (expanded_x, expanded_y, expanded_groups) = case
    threshold = expanded_y.min()
    pair_mask = np.outer(expanded_y > threshold, expanded_y <= threshold)
    pair_mask &= np.equal.outer(expanded_groups, expanded_groups)
    assume(pair_mask.any())
    expected = (np.sign(np.subtract.outer(expanded_x, expanded_x))[pair_mask].mean() + 1) / 2
    statistic = build_auc(x[:, None], y > threshold, np.unique(groups, return_inverse=True)[1])
    with np.errstate(all="ignore"):
        assert statistic(weights)[0, 0] == pytest.approx(expected)


@given(weighted_columns(column_count=4, min_rows=15))
def test_partial_spearman_equals_pingouin(case):
    (x, y, *controls), weights, expanded = case
    assume(np.linalg.cond(np.corrcoef(stats.rankdata(expanded, axis=1))) < 1e4)
    frame = pd.DataFrame(expanded.T, columns=list("xyab"))
    expected = pingouin.partial_corr(frame, "x", "y", ["a", "b"], method="spearman")["r"].item()
    statistic = build_partial_spearman(x[:, None], y, *controls)
    assert statistic(weights)[0, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_icc_equals_pingouin_on_balanced_data(seed):
    rng = np.random.default_rng(seed)
    ratings = rng.normal(size=(15, 1)) + rng.normal(size=(15, 3)) + [0, 0.5, 1]
    weights = rng.integers(3, size=15)
    frame = pd.DataFrame(ratings.repeat(weights, axis=0)).reset_index().melt("index")
    expected = pingouin.intraclass_corr(frame, "index", "variable", "value")["ICC"].iloc[[1, 4]]
    pairs, raters = np.indices(ratings.shape).reshape(2, -1)
    statistic = build_variance_components(ratings.ravel(), pairs, raters)
    assert compute_iccs(statistic(weights[:, None]))[:, 0] == pytest.approx(expected.to_numpy())


def test_icc_recovers_simulated_value_with_sparse_ratings(rng):
    ratings = rng.normal(size=(6000, 1)) + rng.normal(size=(6000, 6))
    pairs, raters = np.nonzero(rng.random(ratings.shape).argsort(axis=1) < 2)
    statistic = build_variance_components(ratings[pairs, raters], pairs, raters)
    assert compute_iccs(statistic(np.ones((6000, 1))))[0, 0] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_alpha_equals_krippendorff_with_missing_ratings(seed):
    rng = np.random.default_rng(seed)
    ratings = (rng.integers(3, size=(20, 1)) + rng.integers(3, size=(20, 4))).astype(float)
    ratings[rng.random(ratings.shape).argsort(axis=1) < rng.integers(3, size=(20, 1))] = np.nan
    weights = rng.integers(3, size=20).astype(np.int32)
    pairs, raters = np.nonzero(~np.isnan(ratings))
    expected = krippendorff.alpha(ratings.repeat(weights, axis=0).T, level_of_measurement="ordinal")
    statistic = build_ordinal_alpha(ratings[pairs, raters], pairs)
    assert statistic(weights[pairs, None])[0] == pytest.approx(expected)


def test_detection_threshold_is_recomputed_in_each_resample(rng):
    drops = rng.integers(30, size=90) / 30
    classes = np.arange(90) % 3
    weights = rng.integers(4, size=(90, 6)).astype(np.int32)
    expected = []
    for column in weights.T:
        clinical = drops[classes == 0].repeat(column[classes == 0])
        harmless = drops[classes == 1].repeat(column[classes == 1])
        expected.append((clinical > np.quantile(harmless, 0.95) + 1e-9).mean())
    statistic = build_detection(np.array([[1.0, 0]]), drops[:, None], classes, classes == 1)
    assert statistic(weights)[0, 0, 2] == pytest.approx(expected)
