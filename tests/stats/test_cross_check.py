import sys

import numpy as np
import polars as pl
import pytest
from scipy.stats import somersd

import metricval as mv
from metricval.report import Report
from metricval.stats import correlation
from metricval.stats.cross_check import cross_check
from metricval.stats.kernels.moments import build_pearson
from tests.stats.helpers import BOOTSTRAP, build_sample

pytest.importorskip("pingouin")
pytestmark = pytest.mark.slow

ROLES = {
    "errors": "significant",
    "insignificant": "insignificant",
    "categories": "omission",
    "rater": "rater",
    "pair": "study_id,system",
    "by": "site",
    "covariates": "age",
    "lower_is_better": "predicted",
}
METRICS = ["bertscore", "predicted", "constant"]


@pytest.fixture(scope="module")
def ratings():
    rng = np.random.default_rng(0)
    pairs = mv.datasets.demo()
    predicted = rng.poisson(0.3 + pairs["significant"].to_numpy())
    pairs = pairs.with_columns(
        predicted=np.where(rng.random(pairs.height) < 0.1, np.nan, predicted),
        constant=1.0,
        age=rng.normal(60, 10, pairs.height),
        site=pl.col("study_id").rank("dense") % 3,
    )
    table = pairs.join(pl.DataFrame({"rater": ["a", "b", "c"]}), how="cross")
    noisy = pl.col("significant") + rng.poisson(0.2, table.height)
    return table.with_columns(significant=noisy, omission=pl.col("significant") // 2)


@pytest.fixture(scope="module")
def report(ratings):
    options = {"ordinal": True, "statistic": "kendall_c", "resamples": 500}
    return mv.validate(ratings, METRICS, cross_check=True, **ROLES, **options)


def test_every_covered_table_matches(report):
    table = report.tables["cross_check"]
    assert table["matches"].all(ignore_nulls=False)
    assert set(table["table"]) == {
        *("correlation", "rank_groups", "comparison", "categories", "redundancy", "strata"),
        *("strata_comparison", "within_study_comparison", "discrimination", "length_control"),
        *("reliability", "ordinal", "separation"),
    }
    assert (
        not table.select("table", "metric", "target", "statistic", "detail").is_duplicated().any()
    )


def test_altered_value_is_caught_in_every_table(ratings, report):
    sample = mv.Sample(ratings, METRICS, **ROLES)
    altered = pl.col("^(estimate|p_adjusted|fall_.*significant)$") + 0.01
    tables = {name: table.with_columns(altered) for name, table in report.tables.items()}
    table = cross_check(sample, tables)
    assert table.height == report.tables["cross_check"].height
    assert not table["matches"].any()


def test_missing_estimate_is_mismatch_if_library_has_one(rng):
    sample = build_sample({"m": rng.random(40), "errors": rng.poisson(1, 40)})
    table = mv.stats.correlate(sample, BOOTSTRAP).with_columns(estimate=None)
    assert cross_check(sample, {"correlation": table})["matches"].to_list() == [False]


def test_somers_d_reference_equals_scipy(rng):
    columns = {"m": rng.integers(6, size=40), "errors": rng.poisson(1, 40)}
    sample = build_sample(columns)
    tables = {"correlation": mv.stats.correlate(sample, BOOTSTRAP, method="somers_d")}
    table = cross_check(sample, tables)
    assert table["reference"][0] == pytest.approx(
        somersd(-columns["errors"], columns["m"]).statistic
    )
    assert table["matches"][0]


def test_unbalanced_icc_is_reported_as_not_checked(ratings):
    sample = mv.Sample(ratings[1:], METRICS, **ROLES)
    table = cross_check(sample, {"reliability": mv.stats.reliability(sample, BOOTSTRAP)})
    assert table["matches"].to_list() == [None, None]
    assert table["note"].str.starts_with("not checked").all()


@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_degenerate_data_give_no_false_mismatch(seed):
    rng = np.random.default_rng(seed)
    size = 4 + 2 * seed
    words = pl.Series(["a", "a b", "a b c"])
    pairs = pl.DataFrame(
        {
            "pair_id": range(size),
            "m": rng.integers(3, size=size) * 10.0 ** rng.integers(-9, 9),
            "sparse": np.where(np.arange(size) % 3, np.nan, rng.random(size)),
            "site": np.arange(size) % 2,
            "reference": words.gather(rng.integers(1 + seed % 3, size=size)),
            "candidate": words.gather(rng.integers(1 + seed % 2, size=size)),
        }
    )
    table = pairs.join(pl.DataFrame({"rater": ["a", "b"]}), how="cross")
    table = table.with_columns(y=rng.poisson(0.6, 2 * size), minor=rng.poisson(0.3, 2 * size))
    roles = {"rating": "y"} if seed % 2 else {"errors": "y", "insignificant": "minor"}
    options = {"rater": "rater", "pair": "pair_id", "by": "site", "cluster": "pair_id"}
    report = mv.validate(
        table, "m,sparse", cross_check=True, ordinal=True, resamples=200, **roles, **options
    )
    assert report.tables["cross_check"].filter(matches=False).rows() == []


@pytest.mark.parametrize("is_kernel_wrong", [False, True])
def test_wrong_kernel_gives_exit_status_1_after_saving(cli, monkeypatch, rng, is_kernel_wrong):
    if is_kernel_wrong:
        monkeypatch.setitem(correlation.METHODS, "spearman", build_pearson)
    pl.DataFrame({"m": rng.random(15), "y": rng.normal(size=15)}).write_csv("t.csv")
    options = ("--metrics", "m", "--rating", "y", "--resamples", 200, "--cross-check")
    status, output = cli("validate", "t.csv", *options, "--out", "out")
    assert status == int(is_kernel_wrong)
    assert ("cross-check failed" in output) == is_kernel_wrong
    mismatches = Report.load("out").tables["cross_check"].filter(matches=False)
    assert set(mismatches["statistic"]) == ({"spearman"} if is_kernel_wrong else set())


def test_missing_library_is_reported_before_input_is_read(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pingouin", None)
    status, output = cli(
        "validate", "absent.csv", "--metrics", "m", "--errors", "y", "--cross-check"
    )
    assert status == 2
    assert "--cross-check needs pingouin" in output
    assert 'pip install ".[cross-check]"' in output
