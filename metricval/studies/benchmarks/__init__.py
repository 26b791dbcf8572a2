"""The studies of published data sets.

A data set gets the agreement analysis, unless this package has a module of its name. Such a module
defines `analyze_dataset(spec, options)`, which returns the report's content.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from metricval.datasets import DatasetSpec
from metricval.notes import Note
from metricval.report import Report
from metricval.studies.content import ReportContent, build_report, define_study


def build_dataset_study[**P](command: str, spec: DatasetSpec[P]) -> Callable[P, Report]:
    """Generate the public function of a data set."""

    def run_dataset_study(options: Any) -> Report:
        """
        Returns
        -------
        Report
            Tables, figures, findings and methods, with the data set's licence and cautions.
        """
        module_name = f"{__name__}.{function_name}"
        module = import_module(module_name if find_spec(module_name) else f"{__name__}.rated_pairs")
        content = module.analyze_dataset(spec, options)
        title = spec.report_title.format_map(vars(options)) or spec.title
        if content.is_synthetic:
            title = f"Synthetic {title}"
        description = _describe_dataset(spec, content.is_synthetic)
        cautions = ReportContent.from_notes(*(Note("caution", text) for text in spec.cautions))
        return build_report(command, title, options, description + content + cautions)

    function_name = command.replace("-", "_")
    run_dataset_study.__name__ = run_dataset_study.__qualname__ = function_name
    run_dataset_study.__module__ = "metricval.studies"
    return define_study(spec.options)(run_dataset_study)


def _describe_dataset(spec: DatasetSpec[...], is_synthetic: bool) -> ReportContent:
    if not is_synthetic:
        return ReportContent(methods=(spec.citation,), licences=(spec.licence,))
    return ReportContent(
        methods=(f"The data were made up, in the layout of {spec.title}.",),
        licences=(f"These are not {spec.title}'s data. For the real files: {spec.licence}",),
    )
