"""Results on SummEval's real ratings, against reference values from scipy and R."""

import polars as pl
import pytest

import metricval as mv
from tests.stats.helpers import BOOTSTRAP


@pytest.fixture(scope="module")
def sample(real_data):
    path = real_data / "summeval/ratings.csv"
    return mv.Sample(
        path, "bertscore_f1,qaeval", rating="relevance", rater="rater", system="system"
    )


def test_correlations_equal_reference_values(sample):
    table = mv.stats.correlate(sample, BOOTSTRAP, method="spearman,kendall,pearson")
    expected = [0.367672, 0.233199, 0.264253, 0.166544, 0.372079, 0.240472]
    assert table["estimate"].to_list() == pytest.approx(expected, abs=1e-6)
    assert table["n_clusters"][0] == 100


def test_system_concordance_equals_reference_value(sample):
    table = mv.stats.rank_systems(sample, BOOTSTRAP)
    assert table["estimate"][0] == pytest.approx(0.283333, abs=1e-6)


def test_reliability_equals_reference_values(sample):
    is_selected = pl.col("statistic").is_in(
        ["icc_agreement", "krippendorff_alpha", "rater_vs_rest"]
    )
    table = mv.stats.reliability(sample, BOOTSTRAP).filter(is_selected)
    expected = [0.468299, 0.396696, 0.562216, 0.567816, 0.499898]
    assert table["estimate"].to_list() == pytest.approx(expected, abs=1e-6)


def test_ordinal_model_equals_reference_values(sample):
    table = mv.stats.ordinal(sample).filter(pl.col("kind") != "adjustment", metric="bertscore_f1")
    expected = [0.5824226, -4.635866, -2.564503, -0.922508, 0.874055]
    assert table["estimate"].to_list() == pytest.approx(expected, abs=1e-4)
