"""The agreement analysis that `validate` and the rated benchmarks share."""

from collections.abc import Iterable

from metricval.data.sample import SampleData
from metricval.notes import Note
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.cross_check import build_cross_check_section
from metricval.sections.methods import describe_sample
from metricval.sections.registry import SECTIONS, build_sections
from metricval.stats import Bootstrap, Sample
from metricval.studies.content import ReportContent
from metricval.studies.metric_scores import OrientedScores

_UNUSED_MARGIN = Note(
    "unused_margin",
    "`margin=` was not used: non-inferiority needs a metric, and several raters' counts or ratings "
    "of the same pairs (`rater=`).",
)


def create_sample_formatter(
    sample: SampleData, scores: OrientedScores, bootstrap: Bootstrap
) -> TextFormatter:
    return TextFormatter(scores.content.labels, bootstrap.confidence, sample.counts_errors)


def analyze_agreement(
    sample: Sample, scores: OrientedScores, bootstrap: Bootstrap
) -> ReportContent:
    """Describe the sample, and compute every section that applies to it."""
    formatter = create_sample_formatter(sample, scores, bootstrap)
    return _build_content(sample, build_sections(sample, bootstrap, formatter), formatter)


def analyze_reliability(sample: Sample, bootstrap: Bootstrap) -> ReportContent:
    """Describe a sample that has no metric, and compute the agreement among its raters."""
    formatter = TextFormatter({}, bootstrap.confidence, sample.counts_errors)
    spec = SECTIONS["reliability"]
    sections = spec.describe(spec.compute(sample, bootstrap), formatter)
    return _build_content(
        sample, [sections] if isinstance(sections, Section) else sections, formatter
    )


def _build_content(
    sample: Sample, sections: Iterable[Section], formatter: TextFormatter
) -> ReportContent:
    sections = tuple(sections)
    if sample.settings.cross_check:
        sections += (build_cross_check_section(sample, sections),)
    notes = [*sample.notes, Note("cluster_rule", str(sample.cluster_rule))]
    has_verdict = any(section.name == "noninferiority" for section in sections)
    if sample.settings.margin is not None and not has_verdict:
        notes.append(_UNUSED_MARGIN)
    return ReportContent(
        sections=sections,
        notes=tuple(notes),
        methods=(
            describe_sample(sample, formatter),
            *sample.notes,
            f"{sample.cluster_rule.choice}.",
        ),
    )
