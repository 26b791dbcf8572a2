"""The statistics of injected errors against numpy and scikit-learn, on synthetic score drops."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from metricval.stats import Bootstrap
from metricval.stats.dose import estimate_dose_response, estimate_dose_slope
from metricval.stats.sensitivity import compute_harm_auc, estimate_sensitivity
from metricval.stats.trials import Trials

BOOTSTRAP = Bootstrap(300)


@pytest.fixture
def design(rng):
    """Versions of 60 reports. The first 40 have doses up to 3, and the others up to 1."""
    rows = []
    for report in range(60):
        original_score = rng.uniform(0.9, 1)
        versions = [
            ("original", 0, None, None, 0.0),
            ("unrelated", 0, None, None, rng.uniform(0.4, 0.8)),
            ("single", 1, "typo", True, rng.uniform(0, 0.1)),
            ("single", 1, "location", False, rng.uniform(0, 0.3)),
        ]
        for dose in range(1, 4 if report < 40 else 2):
            versions.append(("mixed", dose, None, None, dose * rng.uniform(0, 0.2)))
        rows += [(report, report // 2, *row, original_score - row[-1], 0) for row in versions]
    names = ["report", "cluster", "series", "dose", "error_type", "harmless", "drop", "m", "size"]
    return pl.DataFrame(rows, names, orient="row")


def build_trials(design):
    return Trials(design, {"m": design["m"].to_numpy(), "loss": -design["m"].to_numpy()}, ["loss"])


def test_mean_drop_relative_drop_and_detection_rate_equal_numpy(design):
    drops = design.filter(error_type="location")["drop"]
    threshold = np.quantile(design.filter(harmless=True)["drop"], 0.95)
    unrelated_drop = design.filter(series="unrelated")["drop"].mean()
    sets = {"location": ["location"], "absent": ["severity"]}
    table, comparison = estimate_sensitivity(build_trials(design), BOOTSTRAP, sets=sets)
    expected = (drops.mean(), drops.mean() / unrelated_drop, (drops > threshold).mean(), 60, 30)
    rows = table.select("estimate", "relative_drop", "detection_rate", "n", "n_clusters").rows()
    assert rows == [pytest.approx(expected)] * 2
    assert comparison["p_value"].to_list() == [1, 1]


def test_doses_share_one_cohort_and_slope_equals_least_squares(design):
    cohort = design.filter(pl.col("report") < 40, pl.col("series").is_in(["original", "mixed"]))
    curve = estimate_dose_response(build_trials(design), BOOTSTRAP).filter(metric="m")
    expected_means = cohort.group_by("dose").agg(pl.mean("m")).sort("dose")["m"].to_list()
    assert curve["estimate"].to_list() == pytest.approx(expected_means)
    assert curve["n"].to_list() == [40] * 4
    slopes = estimate_dose_slope(build_trials(design), BOOTSTRAP)["estimate"].to_list()
    assert slopes == pytest.approx([-stats.linregress(cohort["dose"], cohort["m"]).slope] * 2)


def test_harm_auc_equals_scikit_learn(design):
    single = design.filter(series="single")
    table, _ = compute_harm_auc(build_trials(design), BOOTSTRAP)
    expected = roc_auc_score(~single["harmless"], single["drop"])
    assert table["estimate"].to_list() == pytest.approx([expected] * 4)


def test_harm_auc_without_harmless_changes_is_null_with_reason(design):
    tables = compute_harm_auc(build_trials(design.remove(error_type="typo")), BOOTSTRAP)
    for table in tables:
        assert table["estimate"].is_null().all()
        assert set(table["note"]) == {"no clinical error has a harmless change to be compared with"}
