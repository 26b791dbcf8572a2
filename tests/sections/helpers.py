"""Compute and describe one section, without the rest of a report."""

import metricval as mv
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.registry import SECTIONS
from metricval.stats.sample import AnalysisSettings

_ROLE_COLUMNS = {"study_id", "errors", "reference", "candidate"}


def build_sample(table, **settings):
    """Build a sample in which every column without a role is a metric."""
    metrics = [name for name in table.columns if name not in _ROLE_COLUMNS]
    data = mv.Sample(table, metrics, errors="errors")
    return mv.Sample.from_data(data, AnalysisSettings(**settings))


def describe_sample(name, sample):
    spec = SECTIONS[name]
    result = spec.compute(sample, mv.stats.Bootstrap(500))
    sections = spec.describe(result, TextFormatter(counts_errors=True))
    return [sections] if isinstance(sections, Section) else list(sections)
