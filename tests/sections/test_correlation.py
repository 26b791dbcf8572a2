"""The correlation finding claims only what simultaneous tests support."""

import numpy as np
import polars as pl
import pytest

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from metricval.errors import render_option_flags
from metricval.stats.sample import AnalysisSettings
from tests.sections.helpers import build_sample, describe_sample


def describe_correlation(table, **settings):
    return describe_sample("correlation", build_sample(table, **settings))[0]


def test_weak_correlation_is_not_agreement(rng):
    section = describe_correlation(simulate_rating_study(rng, 40, a=0))
    assert section.finding.startswith("These data do not show that a agrees")
    assert section.claims == ()


def test_single_metric_has_pointwise_interval_in_finding(rng):
    section = describe_correlation(simulate_rating_study(rng, 80, a=0.7))
    estimate, low, high = section.table.select("estimate", "ci_low", "ci_high").row(0)
    assert section.finding == (
        f"a agrees with the error counts (Spearman {estimate:.2f}, 95% CI {low:.2f} to "
        f"{high:.2f}; 80 report pairs)."
    )
    assert section.claims == ("agrees:a",)


@pytest.mark.parametrize(
    ("correlation", "expected", "claims"),
    [
        (0.8, "did not differ significantly from", ["agrees"]),
        (0.1, "significantly better than every other", ["agrees", "leads"]),
    ],
)
def test_lead_is_claimed_only_after_significant_comparison(rng, correlation, expected, claims):
    section = describe_correlation(simulate_rating_study(rng, 100, a=0.8, b=correlation))
    assert expected in section.finding
    assert "simultaneous 95% CI" in section.finding
    assert [claim.partition(":")[0] for claim in section.claims] == claims


def test_tied_metric_is_not_called_the_highest(rng):
    table = simulate_rating_study(rng, 80, a=0.8).with_columns(b=pl.col("a") * 2)
    assert "highest" not in describe_correlation(table).finding


def test_negative_correlation_warns_and_names_keywords(rng):
    section = describe_correlation(simulate_rating_study(rng, 80, a=-0.7, b=0))
    (warning,) = section.warnings
    assert warning.startswith("a runs against the error counts")
    assert "`lower_is_better=`" in warning
    assert "(--errors or --rating)" in render_option_flags(warning, ["errors", "rating"])
    assert section.claims == ("runs_against:a",)


@pytest.mark.slow
def test_eight_useless_metrics_rarely_get_a_claim(rng):
    correlations = {f"m{index}": 0 for index in range(8)}
    claim_count = 0
    pointwise_count = 0
    for _ in range(30):
        sample = build_sample(simulate_rating_study(rng, 50, **correlations))
        sections = describe_sample("correlation", sample)
        claim_count += any(section.claims for section in sections)
        pointwise_count += (sections[0].table["p_value"] < 0.05).any()
    assert pointwise_count >= 8
    assert claim_count <= 3


def test_informative_missingness_is_the_first_finding(rng):
    table = simulate_rating_study(rng, 200, judge=0.8, other=0.5)
    table = table.with_columns(pl.when(pl.col("errors") < 2).then("judge"))
    report = mv.validate(table, "judge,other", errors="errors", resamples=500)
    assert report.findings[0].startswith(f"judge has no score for {table['judge'].null_count()} of")
    assert "informative_missingness:judge" in report.sections[0].claims
    assert "different pairs" in report.findings[1]


def test_kendall_headline_tests_a_lead_by_spearman(rng):
    errors = rng.poisson(1, 300)
    scores = rng.normal(-errors, 0.5)
    table = pl.DataFrame({"errors": errors, "exact": scores, "rounded": scores.round()})
    sections = describe_sample("correlation", build_sample(table, statistic="kendall"))
    claims = {claim for section in sections for claim in section.claims}
    assert not claims & {"leads:rounded", "exceeds:rounded"}
    assert "tested by Spearman" in sections[0].finding


def test_headline_statistic_is_added_to_the_three_defaults(rng):
    section = describe_correlation(simulate_rating_study(rng, 50, a=0.8), statistic="somers_d")
    assert section.table["statistic"].to_list() == ["somers_d", "spearman", "kendall", "pearson"]
    assert "Somers’ D" in section.finding


@pytest.mark.parametrize("has_nonrandom_raters", [False, True])
def test_nonrandom_raters_are_tested_within_rater(rng, has_nonrandom_raters):
    raters = np.arange(200) % 4
    errors = rng.poisson(0.5 + raters)
    columns = {"id": range(200), "rater": raters, "errors": errors, "useless": rng.normal(-raters)}
    data = mv.Sample(pl.DataFrame(columns), "useless", errors="errors", rater="rater", pair="id")
    settings = AnalysisSettings(has_nonrandom_raters=has_nonrandom_raters)
    section = describe_sample("correlation", mv.Sample.from_data(data, settings))[0]
    assert section.table["estimate"][0] > 0.3
    assert (section.table["p_value"][0] > 0.05) == has_nonrandom_raters
    assert section.claims == (() if has_nonrandom_raters else ("agrees:useless",))
