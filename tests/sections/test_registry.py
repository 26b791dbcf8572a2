"""Which sections apply to a sample, and the order of their tables."""

import re

import polars as pl
import pytest

import metricval as mv
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import registry
from metricval.sections.registry import SECTIONS, build_sections
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap
from metricval.stats.sample import AnalysisSettings

UNCONDITIONAL = [
    "correlation",
    "scores_by_level",
    "tertiles",
    "calibration",
    "leave_one_out",
    "disagreements",
]


def list_applicable(sample):
    return [name for name, spec in SECTIONS.items() if spec.applies_to(sample)]


@pytest.fixture(scope="module")
def minimal_sample():
    table = mv.datasets.demo().select("bertscore", "significant")
    return mv.Sample(table, "bertscore", rating="significant")


@pytest.fixture(scope="module")
def full_sample():
    """A sample with every optional column, and two raters."""
    pairs = mv.datasets.demo().with_columns(
        predicted=pl.col("significant") + pl.int_range(pl.len()) % 2,
        omission=pl.col("significant") // 2,
    )
    second_rating = pl.col("significant") + (pl.int_range(pl.len()) % 5 == 0)
    table = pl.concat(
        [
            pairs.with_columns(rater=pl.lit("a")),
            pairs.with_columns(rater=pl.lit("b"), significant=second_rating),
        ]
    )
    sample = mv.Sample(
        table,
        "bertscore,predicted",
        errors="significant",
        insignificant="insignificant",
        categories="omission",
        rater="rater",
        pair="study_id,system",
        system="system",
        by="system",
        lower_is_better="predicted",
    )
    settings = AnalysisSettings(fits_ordinal_model=True, count_targets={"predicted": "significant"})
    return mv.Sample.from_data(sample, settings)


@pytest.fixture(scope="module")
def all_sections(full_sample):
    formatter = TextFormatter(counts_errors=True)
    return list(build_sections(full_sample, Bootstrap(resamples=200), formatter))


def test_spec_name_is_its_registry_key():
    assert [spec.name for spec in SECTIONS.values()] == list(SECTIONS)


def test_minimal_sample_gets_only_unconditional_sections(minimal_sample):
    assert list_applicable(minimal_sample) == UNCONDITIONAL


def test_full_sample_gets_every_section(full_sample):
    assert list_applicable(full_sample) == list(SECTIONS)


def test_preferences_get_only_within_study_tables_with_paper_view(full_sample):
    sample = mv.Sample.from_data(full_sample, AnalysisSettings(is_preference=True))
    sections = list(build_sections(sample, Bootstrap(resamples=200), TextFormatter()))
    assert [section.name for section in sections] == [
        "within_study",
        "within_study_comparison",
        "tie_calibration",
        "minimal_difference",
    ]
    assert [pivot.name for pivot in sections[0].pivots] == ["paper"]


def test_tables_have_released_names_and_order(all_sections):
    assert " ".join(section.name for section in all_sections) == (
        "correlation rank_groups comparison scores_by_level ordinal level_probabilities "
        "ordinal_checks leave_one_rater_out within_study within_study_comparison tie_calibration "
        "minimal_difference separation report_kinds count_accuracy count_calibration "
        "discrimination roc tertiles calibration categories reliability noninferiority systems "
        "system_means strata strata_comparison length_control leave_one_out "
        "redundancy blend disagreements"
    )


def test_pivot_views_have_distinct_file_names(all_sections):
    names = [pivot.name for section in all_sections for pivot in section.pivots]
    assert names == ["paper", "paper_kendall", "paper_pearson"]


def test_figure_captions_state_size_interval_and_direction(all_sections):
    plots = {plot.name: plot for section in all_sections for plot in section.plots}
    # The identity line of a calibration plot replaces a direction.
    assert "The grey line is equality." in plots["count_calibration"].caption
    for name, plot in plots.items():
        assert "n = " in plot.caption
        assert "95% confidence" in plot.caption
        assert name == "count_calibration" or re.search("(?i)positive|higher", plot.caption)


def test_registered_spec_is_computed_and_described(monkeypatch, minimal_sample):
    spec = SectionSpec(
        "size",
        lambda sample, bootstrap: pl.DataFrame({"n": [len(sample), bootstrap.resamples]}),
        lambda table, formatter: Section("size", "Size", table, formatter.unit),
    )
    monkeypatch.setattr(registry, "SECTIONS", {"size": spec})
    (section,) = build_sections(minimal_sample, Bootstrap(resamples=200), TextFormatter(unit="x"))
    assert section.table["n"].to_list() == [120, 200]
    assert section.caption == "x"
