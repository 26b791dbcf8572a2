import json

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sklearn_metrics

import metricval as mv
from metricval.stats import Answers
from metricval.stats.label_statistics import build_label_statistic
from tests.stats.helpers import BOOTSTRAP

LEVELS = ["low", "mild", "high", "worst"]
WEIGHTED_ITEMS = st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 3))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@given(st.lists(WEIGHTED_ITEMS, min_size=4, max_size=40))
def test_weighted_label_statistics_equal_scikit_learn(rows):
    truth, predicted, weights = np.array(rows).T
    assume(np.ptp(truth))
    table = pl.DataFrame({"t": truth, "p": predicted})
    answers = Answers(table, truth="t", predicted="p", cluster="none", levels="0,1,2,3")

    def compute_kappa(weighting):
        return sklearn_metrics.cohen_kappa_score(
            truth, predicted, labels=range(4), weights=weighting, sample_weight=weights
        )

    expected_values = {
        "accuracy": sklearn_metrics.accuracy_score(truth, predicted, sample_weight=weights),
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(
            truth, predicted, sample_weight=weights
        ),
        "weighted_kappa": compute_kappa("linear"),
        "quadratic_kappa": compute_kappa("quadratic"),
        "too_high": np.average(predicted > truth, weights=weights),
        "too_low": np.average(predicted < truth, weights=weights),
    }
    for name, expected in expected_values.items():
        spec = build_label_statistic(name, answers)
        scores = np.fromiter(
            map(spec.score_item, answers.truth, answers.predicted["p"], strict=True), float
        )
        statistic = spec.aggregate(scores[:, None], *spec.covariates)
        assert statistic(weights[:, None])[0, 0] == pytest.approx(expected), name


def test_ranking_statistics_equal_scipy_and_scikit_learn(rng):
    true_ranks = rng.integers(1, 4, (50, 5)) + 1
    scores = rng.random((50, 5))
    true_ranks[:, 0] = 1  # a unique first choice, with ties among the other labels
    true_ranks = rng.permuted(true_ranks, axis=1)
    columns = {
        "t": [json.dumps(dict(zip("abcde", row.tolist(), strict=True))) for row in true_ranks],
        "p": [["ABCDE"[index] for index in np.argsort(-row)] for row in scores],
    }
    answers = Answers(pl.DataFrame(columns), truth="t", predicted="p", cluster="none")
    expected = stats.spearmanrho(true_ranks, -scores, axis=1).statistic.mean()
    assert mv.stats.rank_agreement(answers, BOOTSTRAP)["estimate"][0] == pytest.approx(expected)
    expected = sklearn_metrics.top_k_accuracy_score(true_ranks.argmin(axis=1), scores, k=3)
    assert mv.stats.top_k(answers, BOOTSTRAP, k=3)["estimate"][0] == pytest.approx(expected)


def test_missing_answer_is_incorrect_in_accuracy_and_excluded_from_kappa():
    columns = {"t": [*LEVELS, "low", "low", None], "p": [*LEVELS, None, "invalid", "low"]}
    answers = Answers(pl.DataFrame(columns), truth="t", predicted="p", levels=LEVELS)
    accuracy = mv.stats.accuracy(answers, BOOTSTRAP)
    assert accuracy.select("estimate", "n", "n_unanswered").row(0) == (4 / 6, 6, 2)
    assert mv.stats.weighted_kappa(answers, BOOTSTRAP).select("estimate", "n").row(0) == (1, 4)
    balanced_accuracy = mv.stats.balanced_accuracy(answers, BOOTSTRAP)["estimate"][0]
    assert balanced_accuracy == pytest.approx((1 / 3 + 3) / 4)
    assert answers.without_truth == 1


def test_long_format_equals_wide_format(rng):
    labels = {name: rng.choice(LEVELS, 60) for name in ("t", "a", "b")}
    wide = pl.DataFrame({"id": range(60), "case": np.arange(60) // 3, **labels})
    wide = wide.with_columns(b=pl.when(pl.col("id") > 4).then("b"))
    long = wide.unpivot(["a", "b"], index=["id", "case", "t"]).drop_nulls()
    long = long.sample(fraction=1, shuffle=True, seed=0)
    wide_answers = Answers(wide, truth="t", predicted="a,b", cluster="case")
    long_answers = Answers(
        long, truth="t", predicted="value", model="variable", item="id", cluster="case"
    )
    comparison = mv.stats.compare_models(wide_answers, BOOTSTRAP)
    assert_frame_equal(mv.stats.compare_models(long_answers, BOOTSTRAP), comparison)
    expected = ((wide["t"] == wide["a"]).sum() - (wide["t"] == wide["b"]).sum()) / 60
    assert comparison["estimate"][0] == pytest.approx(expected)


def test_confusion_matrix_equals_scikit_learn(rng):
    table = pl.DataFrame({name: rng.choice(LEVELS, 200) for name in "tp"})
    result = mv.stats.confusion(Answers(table, truth="t", predicted="p", levels=LEVELS), BOOTSTRAP)
    expected = sklearn_metrics.confusion_matrix(
        table["t"], table["p"], labels=LEVELS, normalize="true"
    )
    assert result["estimate"].to_numpy() == pytest.approx(expected.ravel())


def test_kappa_of_non_numeric_labels_requires_levels():
    answers = Answers(pl.DataFrame({"t": LEVELS, "p": LEVELS}), truth="t", predicted="p")
    with pytest.raises(mv.InputError, match="`levels=`"):
        mv.stats.weighted_kappa(answers, BOOTSTRAP)


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (["low", "low"], {"model": "model"}, "`item=`"),
        (["low", "invalid"], {"levels": LEVELS}, "not one of the levels"),
        (["low", "high"], {"model": "model", "item": "id"}, "true answer differs"),
        (["{", "{"], {}, "no row has a true answer"),
    ],
)
def test_invalid_answer_table_is_rejected(truth, options, message):
    table = pl.DataFrame({"id": [1, 1], "model": ["a", "b"], "t": truth, "p": ["low", "low"]})
    with pytest.raises(mv.InputError, match=message):
        Answers(table, truth="t", predicted="p", **options)
