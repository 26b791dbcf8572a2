import numpy as np
import polars as pl
import pytest

import metricval as mv
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.registry import SECTIONS
from metricval.sections.secondary_findings import describe_agreement
from metricval.stats.sample import AnalysisSettings
from tests.stats import clustered

STUDIES = clustered.build_clusters([4] * 50)
SECTION_NAMES = ("within_study", "discrimination", "ordinal", "separation", "strata")


def describe_sections(sample, names, resamples=1, **settings):
    sample = mv.Sample.from_data(sample, AnalysisSettings(**settings))
    sections = []
    for spec in (SECTIONS[name] for name in names):
        result = spec.compute(sample, mv.stats.Bootstrap(resamples))
        described = spec.describe(result, TextFormatter(counts_errors=sample.counts_errors))
        sections += [described] if isinstance(described, Section) else described
    return {section.name: section for section in sections}


def simulate_counts(rng):
    counts = {
        name: np.minimum(clustered.draw_counts(rng, STUDIES), 3) for name in ("major", "minor")
    }
    return pl.DataFrame({"study_id": STUDIES, "site": STUDIES % 2} | counts)


def build_sample(table, **scores):
    roles = {"errors": "major", "insignificant": "minor", "by": "site"}
    return mv.Sample(table.with_columns(**scores), list(scores), **roles)


@pytest.mark.slow
def test_eight_useless_metrics_rarely_get_any_claim(rng):
    claim_count = 0
    for _ in range(20):
        scores = {f"m{index}": clustered.draw_latent_values(rng, STUDIES) for index in range(8)}
        sample = build_sample(simulate_counts(rng), **scores)
        sections = describe_sections(sample, ["within_study", "separation", "strata"])
        claim_count += any(section.claims for section in sections.values())
    assert claim_count <= 2


@pytest.mark.parametrize(("metric_count", "expected_count"), [(1, 1), (4, 0)])
def test_agreement_is_corrected_for_the_number_of_metrics(metric_count, expected_count):
    columns = {"metric": list("abcd"), "estimate": 0.6, "p_value": [0.004, 0.02, 0.5, 0.5]}
    rows = pl.DataFrame(columns).head(metric_count)
    assert describe_agreement(rows, TextFormatter(), "AUC", 0.5)[1].height == expected_count


def test_planted_effects_are_claimed_only_for_their_metrics(rng):
    table = simulate_counts(rng)
    noise = rng.normal(size=(3, 200))
    sample = build_sample(
        table,
        aware=noise[0] - 2 * table["major"].to_numpy(),
        useless=noise[1],
        opposite=noise[2] + 3 * (table["major"] * table["site"]).to_numpy(),
    )
    sections = describe_sections(sample, SECTION_NAMES)
    assert sections["within_study"].claims == ("orders_candidates:aware", "runs_against:opposite")
    assert len(sections["within_study"].warnings) == 1
    assert sections["discrimination"].claims == ("discriminates:aware",)
    assert sections["ordinal"].claims == ("predicts_level:aware",)
    assert sections["separation"].claims == ("separates:aware",)
    assert "recorded as significant" in sections["separation"].finding
    assert sections["strata"].claims == ("strata_differ:opposite",)


@pytest.mark.parametrize("name", ["within_study", "discrimination", "ordinal"])
def test_tied_metrics_are_not_called_the_highest(rng, name):
    table = simulate_counts(rng)
    scores = rng.normal(size=200) - table["major"].to_numpy()
    sections = describe_sections(build_sample(table, a=scores, b=2 * scores), [name])
    assert sections[name].finding.startswith("a and b tied for the highest")


def test_leader_is_quoted_with_bonferroni_interval(rng):
    table = simulate_counts(rng)
    noise = rng.normal(size=(2, 200))
    sample = build_sample(table, a=noise[0] - table["major"].to_numpy(), b=noise[1])
    row = mv.stats.discriminate(sample, confidence=0.975).row(0, named=True)
    finding = describe_sections(sample, ["discrimination"])["discrimination"].finding
    assert f"simultaneous 95% CI {row['ci_low']:.2f} to {row['ci_high']:.2f}" in finding


def test_auc_is_not_claimed_if_raters_saw_different_pairs(rng):
    table = simulate_counts(rng)
    sample = build_sample(table, a=rng.normal(size=200) - table["major"].to_numpy())
    sections = describe_sections(sample, ["discrimination"], has_nonrandom_raters=True)
    assert sections["discrimination"].claims == ()


def test_reliability_leads_with_alpha_and_labels_the_extremes_over_raters(rng):
    pairs, raters = np.indices((60, 3)).reshape(2, -1)
    quality = rng.normal(size=60)[pairs]
    ratings = quality + (0.3 + raters) * rng.normal(size=180)
    table = pl.DataFrame({"id": pairs, "rater": raters, "h": ratings, "a": quality, "b": quality})
    sample = mv.Sample(table, "a,b", rating="h", rater="rater")
    finding = describe_sections(sample, ["reliability"], 500)["reliability"].finding
    agreement, comparison = finding.split(" A rater's ")
    assert agreement.startswith("Between raters, Krippendorff's ordinal alpha")
    assert " to " not in comparison
    assert "lowest rater" in comparison
    assert "a and b tied for the highest average" in comparison
