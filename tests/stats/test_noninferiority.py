import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import metricval as mv
from metricval.report.text_formatter import TextFormatter
from metricval.sections.noninferiority import SPEC
from metricval.stats.sample import AnalysisSettings
from tests.stats.helpers import BOOTSTRAP, build_sample, get_first_row


def simulate_ratings(rng, pair_count=80, rater_count=4, **noise_levels):
    quality = rng.normal(size=pair_count)
    scores = {name: quality + rng.normal(0, sd, pair_count) for name, sd in noise_levels.items()}
    pairs = pl.DataFrame({"pair_id": range(pair_count), "quality": quality, **scores})
    table = pairs.join(pl.DataFrame({"rater": range(rater_count)}), how="cross")
    return table.with_columns((pl.col("quality") + rng.normal(size=table.height)).round())


def build_rater_sample(table, metrics=("m",)):
    roles = {"errors": None, "rating": "quality", "rater": "rater", "pair": "pair_id"}
    return build_sample(table, metrics, **roles)


def describe_sample(sample, margin):
    sample = mv.Sample.from_data(sample, AnalysisSettings(margin=margin))
    return SPEC.describe(SPEC.compute(sample, BOOTSTRAP), TextFormatter())


def test_estimate_matches_scipy_with_missing_ratings_and_scores(rng):
    table = simulate_ratings(rng, m=0.5, partial=1).sample(fraction=0.7, seed=0)
    table = table.with_columns(pl.when(pl.col("pair_id") > 9).then("partial"))
    result = mv.stats.noninferiority(build_rater_sample(table, ["m", "partial"]), BOOTSTRAP)
    rest = (pl.sum("quality") - pl.col("quality")) / (pl.len() - 1)
    shared = table.with_columns(rest=rest.over("pair_id")).filter(pl.len().over("pair_id") > 1)
    for row in result.iter_rows(named=True):
        rows = shared.drop_nulls(row["metric"])
        differences = [
            spearmanr(group[row["metric"]], group["rest"])[0]
            - spearmanr(group["quality"], group["rest"])[0]
            for group in rows.partition_by("rater")
        ]
        assert row["estimate"] == pytest.approx(np.mean(differences))
        assert row["n"] == rows["pair_id"].n_unique()


def test_verdict_needs_margin(rng):
    sample = build_rater_sample(simulate_ratings(rng, good=0.2, noise=9), ["good", "noise"])
    assert mv.stats.noninferiority(sample, BOOTSTRAP)["noninferior"].to_list() == [None, None]
    assert describe_sample(sample, None).claims == ()
    table = mv.stats.noninferiority(sample, BOOTSTRAP, margin=0.1)
    assert table["noninferior"].to_list() == [True, False]
    section = describe_sample(sample, 0.1)
    assert section.claims == ("noninferior:good",)
    assert section.table.equals(table)


def test_finding_is_corrected_for_metric_count(rng):
    noise_levels = {f"m{index}": 1.5 for index in range(8)}
    sample = build_rater_sample(simulate_ratings(rng, **noise_levels), list(noise_levels))
    margin = 0.001 - mv.stats.noninferiority(sample, BOOTSTRAP)["ci_low"].max()
    section = describe_sample(sample, margin)
    assert section.table["noninferior"].any()
    assert section.claims == ()


def test_rater_with_few_pairs_is_not_held_out(rng):
    table = simulate_ratings(rng, m=0.5).filter((pl.col("rater") > 0) | (pl.col("pair_id") < 4))
    row = get_first_row(mv.stats.noninferiority(build_rater_sample(table), BOOTSTRAP))
    assert row["n_raters"] == 3
    assert row["note"].startswith("1 of 4 raters")


@pytest.mark.parametrize(
    ("transform", "reason"),
    [
        (lambda table: table.with_columns(m=1.0), "constant"),
        (lambda table: table.with_columns(quality=1.0), "no rater's correlation"),
        (lambda table: table.filter(pl.col("pair_id") % 4 == pl.col("rater")), "two raters"),
        (lambda table: table.filter(pl.col("pair_id") < 6), "no interval"),
    ],
)
def test_insufficient_data_give_reason_and_no_verdict(rng, transform, reason):
    section = describe_sample(build_rater_sample(transform(simulate_ratings(rng, m=0.5))), 0.1)
    assert section.table["noninferior"][0] is None
    assert reason in section.finding


def test_invalid_margin_and_missing_raters_are_rejected(rng):
    with pytest.raises(mv.InputError, match="`margin=`"):
        mv.stats.noninferiority(build_rater_sample(simulate_ratings(rng, m=1)), margin=-0.1)
    with pytest.raises(mv.InputError, match="`rater=`"):
        mv.stats.noninferiority(build_sample({"m": [1, 2], "errors": [0, 1]}))


def test_margin_without_raters_is_noted(rng):
    table = pl.DataFrame({"m": rng.random(12), "errors": rng.poisson(1, 12)})
    report = mv.validate(table, "m", errors="errors", margin=0.1, resamples=200)
    assert "unused_margin" in [note.code for note in report.notes]
