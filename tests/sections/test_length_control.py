import polars as pl
import pytest

from benchmarks.simulation import simulate_rating_study
from tests.sections.helpers import build_sample, describe_sample


@pytest.mark.parametrize("words_per_error", [-3, 0, 3])
def test_length_baseline_that_exceeds_every_metric_is_a_primary_finding(rng, words_per_error):
    table = simulate_rating_study(rng, 100, a=0.6)
    lengths = rng.integers(30, 33, 100) + words_per_error * table["errors"].to_numpy()
    table = table.with_columns(
        reference=pl.format("study {}", "study_id"),
        candidate=pl.Series(["word " * length for length in lengths]),
    )
    (section,) = describe_sample("length_control", build_sample(table))
    assert section.is_primary == bool(words_per_error)
    assert section.finding.startswith("Length alone") == bool(words_per_error)
    assert ("length_predicts" in section.claims) == bool(words_per_error)
