import json

import numpy as np
import polars as pl
import pytest

import metricval as mv
from metricval.rating.assignment import assign_raters, rank_with_random_ties


@pytest.mark.parametrize(("study_count", "expected"), [(4, 4), (20, 10), (39, 10), (100, 25)])
def test_default_overlap_is_a_quarter_and_at_least_10_studies(study_count, expected):
    studies = np.arange(study_count)
    first, second = assign_raters(studies, studies, 2, None, np.random.default_rng(0))
    assert len(set(first) & set(second)) == expected


def test_ties_are_ranked_at_random_and_other_scores_in_order():
    scores = np.array([5.0, 1.0, 1.0, 0.0])
    rng = np.random.default_rng(0)
    rankings = {tuple(rank_with_random_ties(scores, rng)) for _ in range(20)}
    assert rankings == {(3, 1, 2, 0), (3, 2, 1, 0)}


def test_stratified_sample_has_the_populations_share_of_tied_scores(tmp_path):
    scores = np.minimum(np.arange(1200), 300)
    texts = [f"Film {index}." for index in range(len(scores))]
    pairs = pl.DataFrame({"reference": texts, "candidate": "Clear.", "rank": scores})
    study = mv.studies.sheets(pairs, "A", n=300, stratify="rank", out=tmp_path)
    sampled_scores = json.loads(study.key.read_bytes())["pairs"]["rank"]
    # The standard error is 0.013. Tertiles that keep ties together give 0.5.
    assert sampled_scores.count("300") / 300 == pytest.approx(0.75, abs=0.05)
