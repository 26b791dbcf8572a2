from itertools import combinations

import numpy as np
import pytest

import metricval as mv
from metricval.report.text_formatter import TextFormatter
from metricval.sections.tie_calibration import SPEC
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def build_study_sample(scores, errors, size=4):
    columns = {"m": scores, "errors": errors, "study": np.arange(len(scores)) // size}
    return build_sample(columns, cluster="study", study="study")


def estimate_row(scores, errors, size=4):
    sample = build_study_sample(scores, errors, size)
    return get_first_row(mv.stats.tie_calibration(sample, BOOTSTRAP))


def count_correct(comparisons, threshold):
    return sum(np.sign(gap) * (abs(gap) > threshold) == sign for _, gap, sign in comparisons)


def tune_threshold(comparisons):
    thresholds = sorted({0, *(abs(gap) for _, gap, _ in comparisons)})
    return max(thresholds, key=lambda threshold: count_correct(comparisons, threshold))


@pytest.mark.parametrize("seed", range(4))
def test_estimate_matches_brute_force_leave_one_study_out(seed):
    rng = np.random.default_rng(seed)
    errors = rng.poisson(1, 50)
    # With 10 studies, each fold is one study.
    scores = (4 * (rng.normal(0, 0.6, 50) - errors)).round()
    scores[3] = np.nan
    comparisons = [
        (i // 5, scores[i] - scores[j], np.sign(errors[j] - errors[i]))
        for i, j in combinations(np.flatnonzero(~np.isnan(scores)), 2)
        if i // 5 == j // 5
    ]
    correct_count = sum(
        count_correct(
            [comparison for comparison in comparisons if comparison[0] == study],
            tune_threshold([comparison for comparison in comparisons if comparison[0] != study]),
        )
        for study in range(10)
    )
    row = estimate_row(scores / 10, errors, size=5)
    assert row["estimate"] == pytest.approx(correct_count / len(comparisons))
    assert row["tie_threshold"] == pytest.approx(tune_threshold(comparisons) / 10)
    assert row["n_comparisons"] == len(comparisons)


def test_constant_score_has_accuracy_of_tied_share(rng):
    row = estimate_row(np.ones(120), rng.poisson(1, 120))
    assert row["estimate"] == row["tied_share"]


def test_perfect_metric_has_interval_of_nonzero_width(rng):
    errors = rng.poisson(1, 120)
    row = estimate_row(-errors, errors)
    assert row["estimate"] == 1
    assert 0.8 < row["ci_low"] < 0.95


def test_interval_covers_known_accuracy(rng):
    def simulate_row(row_count):
        errors = rng.poisson(1, row_count)
        return estimate_row(rng.normal(size=row_count) - errors, errors)

    truth = simulate_row(20_000)["estimate"]
    rows = [simulate_row(120) for _ in range(40)]
    assert sum(row["ci_low"] < truth < row["ci_high"] for row in rows) >= 37
    assert max(row["ci_high"] - row["ci_low"] for row in rows) < 0.35


@pytest.mark.parametrize(
    ("scores", "errors"),
    [([1, 2, 3, 4], [0, 1, 2, 3]), (range(8), [0] * 8), ([np.nan] * 7 + [1], range(8))],
)
def test_insufficient_data_give_reason_and_no_figure(scores, errors):
    sample = build_study_sample(np.array(scores, float), errors)
    section = SPEC.describe(SPEC.compute(sample, BOOTSTRAP), TextFormatter())
    assert section.table["estimate"][0] is None
    assert section.table["note"][0] in section.finding
    assert not section.plots
