"""The sections of an agreement report, in display order."""

from collections.abc import Iterator
from typing import Any

from metricval.registry import Registry
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.spec import SectionSpec
from metricval.stats import Bootstrap, Sample

SECTIONS: Registry[SectionSpec[Any]] = Registry(
    {
        "correlation": "metricval.sections.correlation:SPEC",
        "scores_by_level": "metricval.sections.scores_by_level:SPEC",
        "ordinal": "metricval.sections.ordinal:SPEC",
        "within_study": "metricval.sections.within_study:SPEC",
        "tie_calibration": "metricval.sections.tie_calibration:SPEC",
        "minimal_difference": "metricval.sections.minimal_difference:SPEC",
        "separation": "metricval.sections.separation:SPEC",
        "count_accuracy": "metricval.sections.count_accuracy:SPEC",
        "discrimination": "metricval.sections.discrimination:SPEC",
        "tertiles": "metricval.sections.tertiles:SPEC",
        "calibration": "metricval.sections.calibration:SPEC",
        "categories": "metricval.sections.categories:SPEC",
        "reliability": "metricval.sections.reliability:SPEC",
        "noninferiority": "metricval.sections.noninferiority:SPEC",
        "systems": "metricval.sections.systems:SPEC",
        "strata": "metricval.sections.strata:SPEC",
        "length_control": "metricval.sections.length_control:SPEC",
        "leave_one_out": "metricval.sections.leave_one_out:SPEC",
        "redundancy": "metricval.sections.redundancy:SPEC",
        "blend": "metricval.sections.blend:SPEC",
        "disagreements": "metricval.sections.disagreements:SPEC",
    }
)


def build_sections(
    sample: Sample, bootstrap: Bootstrap, formatter: TextFormatter
) -> Iterator[Section]:
    """Compute and describe every section that applies to `sample`."""
    for spec in SECTIONS.values():
        if spec.applies_to(sample):
            sections = spec.describe(spec.compute(sample, bootstrap), formatter)
            yield from [sections] if isinstance(sections, Section) else sections
