import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import metricval as mv
from metricval.report.text_formatter import TextFormatter
from metricval.sections.calibration import SPEC
from tests.stats.helpers import BOOTSTRAP, build_sample


@pytest.mark.parametrize("role", ["errors", "rating"])
def test_discrete_score_gives_mean_of_each_level(rng, role):
    scores = rng.integers(4, size=200)
    table = pl.DataFrame({"m": scores, "human": rng.poisson(scores)})
    sample = build_sample(table, lower_is_better="m", **{"errors": None} | {role: "human"})
    result = mv.stats.calibration(sample, BOOTSTRAP)
    expected = table.group_by("m").mean().sort("m")
    assert result["score"].to_list() == [0, 1, 2, 3]
    assert result["estimate"].to_list() == pytest.approx(expected["human"].to_list(), abs=1e-6)
    assert result["ci_low"][0] == 0
    assert result["ci_high"][0] > 0


@pytest.mark.parametrize(
    "compute_mean", [lambda x: np.exp(-x), lambda x: 3 * expit(-4 * x), lambda x: 0.3 + x**2]
)
def test_intervals_cover_known_conditional_mean(rng, compute_mean):
    samples = (
        build_sample({"m": scores, "errors": rng.poisson(compute_mean(scores))})
        for scores in rng.normal(size=(25, 600))
    )
    table = pl.concat(mv.stats.calibration(sample, BOOTSTRAP) for sample in samples)
    truth = compute_mean(table["score"].to_numpy())
    assert ((table["ci_low"] <= truth) & (table["ci_high"] >= truth)).mean() >= 0.92
    assert (table["ci_high"] - table["ci_low"]).median() < 0.7


def test_duplicate_rows_do_not_narrow_interval(rng):
    scores = rng.integers(3, size=300)
    errors = rng.negative_binomial(1, 1 / (2 + scores))
    table = pl.DataFrame({"m": scores, "errors": errors, "study": range(300)})
    single, repeated = (
        mv.stats.calibration(build_sample(rows, cluster="study"), BOOTSTRAP)
        for rows in (table, pl.concat([table] * 4))
    )
    assert repeated["ci_high"].to_list() == pytest.approx(single["ci_high"].to_list())


def test_requested_scores_are_not_extrapolated(rng):
    sample = build_sample({"m": rng.random(100), "errors": rng.poisson(1, 100)})
    table = mv.stats.calibration(sample, scores=[0.5, 2])
    assert table["note"].to_list() == [None, "outside the observed scores"]
    with pytest.raises(mv.InputError, match="`scores=`"):
        mv.stats.calibration(sample, scores=[np.nan])


def test_separated_binary_rating_stays_in_range():
    columns = {"m": np.arange(100) * 1e-9, "ok": (np.arange(100) > 49) * 1}
    table = mv.stats.calibration(build_sample(columns, errors=None, rating="ok"))
    assert table["estimate"][[0, -1]].to_list() == pytest.approx([0, 1], abs=0.05)
    assert table["ci_low"].min() == 0
    assert table["ci_high"].max() == 1


@pytest.mark.parametrize(
    ("scores", "errors", "reason"),
    [
        ([1] * 30, range(30), "the scores are constant"),
        (range(30), [0] * 30, "the human values are constant"),
        ([1, 2, *[None] * 28], range(30), "fewer than 3 rows"),
        (range(8), range(8), "fewer than 20 rows"),
    ],
)
def test_insufficient_data_give_reason_and_no_figure(scores, errors, reason):
    sample = build_sample({"m": scores, "errors": errors})
    section = SPEC.describe(SPEC.compute(sample, BOOTSTRAP), TextFormatter())
    assert section.table["note"].to_list() == [reason]
    assert not section.plots


@pytest.mark.slow
def test_importing_statistics_does_not_import_statsmodels():
    code = "import sys, metricval.stats; sys.exit('statsmodels' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
