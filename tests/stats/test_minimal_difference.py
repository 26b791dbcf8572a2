from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtri
from sklearn.isotonic import IsotonicRegression

import metricval as mv
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row

ROLES = {"errors": None, "rating": "quality", "cluster": "study", "study": "study"}


def simulate_ratings(rng, study_sizes, strength=1.0):
    studies = np.repeat(np.arange(len(study_sizes)), study_sizes)
    scores = rng.normal(size=len(studies))
    quality = strength * scores + rng.normal(0, 0.7, len(studies))
    return pl.DataFrame({"study": studies, "m": scores, "quality": quality})


def estimate_row(table, **roles):
    sample = build_sample(table, **ROLES, **roles)
    return get_first_row(mv.stats.minimal_difference(sample, BOOTSTRAP))


def test_estimate_matches_isotonic_regression_of_individual_judgements(rng):
    pairs = simulate_ratings(rng, [4] * 60).with_columns((pl.col("m") * 5).round())
    table = pairs.with_row_index("pair_id").join(pl.DataFrame({"rater": range(3)}), how="cross")
    table = table.with_columns((pl.col("quality") + rng.normal(0, 0.4, table.height)).round())
    table = table.sample(fraction=0.8, seed=0)
    differences = np.array(
        [
            np.subtract(first, second)
            for group in table.partition_by("study", "rater")
            for first, second in combinations(group.select("m", "quality").rows(), 2)
        ]
    )
    differences = differences[differences.all(axis=1)]
    gaps = np.abs(differences[:, 0])
    fitted = IsotonicRegression().fit_transform(gaps, (differences.prod(axis=1) > 0) * 1.0)
    row = estimate_row(table, rater="rater", pair="pair_id")
    assert row["estimate"] == gaps[fitted >= 0.8].min()
    assert row["n_comparisons"] == len(gaps)


def test_interval_covers_known_gap(rng):
    truth = ndtri(0.8) * 0.7 * np.sqrt(2)
    rows = [estimate_row(simulate_ratings(rng, [4] * 80)) for _ in range(40)]
    assert sum(row["ci_low"] < truth < row["ci_high"] for row in rows) >= 37
    assert np.median([row["ci_high"] - row["ci_low"] for row in rows]) < 1


def test_duplicate_raters_do_not_narrow_interval(rng):
    table = simulate_ratings(rng, [2] * 300).with_row_index("pair_id")
    copies = table.join(pl.DataFrame({"rater": range(6)}), how="cross")
    single = estimate_row(table)
    repeated = estimate_row(copies, rater="rater", pair="pair_id")
    assert repeated["ci_low"] == single["ci_low"]
    assert repeated["ci_high"] == single["ci_high"]


@pytest.mark.parametrize("strength", [0.0, -1.0])
def test_uninformative_metric_has_no_estimate(rng, strength):
    row = estimate_row(simulate_ratings(rng, [4] * 200, strength))
    assert row["estimate"] is None
    assert "80%" in row["note"]


def test_dominant_cluster_gives_no_interval(rng):
    row = estimate_row(simulate_ratings(rng, [40] + [4] * 30))
    assert row["estimate"] is not None
    assert row["ci_low"] is None


@pytest.mark.parametrize("column", ["m", "quality"])
def test_constant_column_gives_reason(rng, column):
    row = estimate_row(simulate_ratings(rng, [4] * 20).with_columns(pl.lit(1.0).alias(column)))
    assert row["estimate"] is None
    assert row["note"].startswith("fewer than 10 clusters")
