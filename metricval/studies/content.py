"""What the stages of a study return, and the report that is built from it."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import wraps
from importlib.metadata import version
from typing import Any, Self

from metricval.data.reshape import filter_rows
from metricval.notes import Note
from metricval.option_binding import accept_options, record_options, select_options
from metricval.options import OutputOptions, ResamplingOptions, SeedOption, StudyOptions
from metricval.report import Report
from metricval.report.output_directory import check_output_directory
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.methods import build_methods_text
from metricval.stats import Bootstrap
from metricval.studies.input_summary import remove_summarized_notes
from metricval.tables import Table
from metricval.tables.table import Origin
from metricval.version import __version__


@dataclass(frozen=True)
class ReportContent:
    """One stage's contribution to a report. Contributions are joined in order with `+`."""

    sections: tuple[Section, ...] = ()
    notes: tuple[Note, ...] = ()
    methods: tuple[str, ...] = ()
    """Opening sentences of the methods paragraph: the data, the exclusions and the metrics."""
    licences: tuple[str, ...] = ()
    origins: tuple[Origin, ...] = ()
    signatures: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    is_synthetic: bool = False

    def __add__(self, other: ReportContent) -> ReportContent:
        merged: dict[str, Any] = {}
        for name in (content_field.name for content_field in fields(self)):
            left = getattr(self, name)
            right = getattr(other, name)
            merged[name] = left + right if isinstance(left, tuple) else left | right
        return ReportContent(**merged)

    @classmethod
    def from_sections(cls, *sections: Section) -> Self:
        return cls(sections=sections)

    @classmethod
    def from_notes(cls, *notes: Note) -> Self:
        return cls(notes=notes)

    @classmethod
    def from_statements(cls, *notes: Note) -> Self:
        """Return content that has `notes` both in the notes and in the methods paragraph."""
        return cls(notes=notes, methods=notes)


def define_study[**P, O: OutputOptions](
    options_class: Callable[P, O],
) -> Callable[[Callable[[O], Report]], Callable[P, Report]]:
    """Make the public function of a study, which saves the report if `out` is set.

    The command line calls the undecorated function, so that it can print before it saves.
    """

    def wrap_study(build: Callable[[O], Report]) -> Callable[P, Report]:
        @wraps(build)
        def run_study(options: O) -> Report:
            check_output(options)
            report = build(options)
            if options.output_directory:
                report.save(options.output_directory)
            return report

        return accept_options(options_class)(run_study)

    return wrap_study


def check_output(options: OutputOptions, *origins: Origin) -> None:
    """Raise before the slow work if the report could not be saved, or would replace an input."""
    if options.output_directory:
        check_output_directory(options.output_directory, ["report.html"], origins)


def record_input(table: Table, options: OutputOptions) -> ReportContent:
    """Return the files and the notes of an input table."""
    check_output(options, *table.origins)
    return ReportContent(notes=table.notes, origins=table.origins, is_synthetic=table.is_synthetic)


def filter_input(table: Table, options: StudyOptions) -> tuple[Table, ReportContent]:
    """Apply `options.where` to a study's main input."""
    filtered = filter_rows(table, options.where)
    statements = ReportContent.from_statements(*filtered.notes[len(table.notes) :])
    return filtered, record_input(table, options) + statements


def create_bootstrap(options: Any) -> Bootstrap:
    return select_options(Bootstrap, options)


def create_formatter(options: ResamplingOptions, content: ReportContent) -> TextFormatter:
    return TextFormatter(content.labels, options.confidence)


def build_report(
    command: str, title: str, options: OutputOptions, content: ReportContent
) -> Report:
    """Assemble the report, with its methods paragraphs and its provenance."""
    origins = tuple(dict.fromkeys(content.origins))
    libraries = {name: version(name) for name in ("numpy", "scipy", "polars", "matplotlib")}
    provenance = {
        "command": command,
        "versions": {"metricval": __version__, "python": platform.python_version(), **libraries},
        "seed": int(select_options(SeedOption, options).seed),
        "options": record_options(options),
        "inputs": [{"file": origin.path.name, "sha256": origin.sha256} for origin in origins],
        "signatures": dict(content.signatures),
    }
    resampling = options if isinstance(options, ResamplingOptions) else None
    return Report(
        title,
        sections=content.sections,
        notes=remove_summarized_notes(filter(None, dict.fromkeys(content.notes))),
        methods=build_methods_text(content.methods, content.sections, resampling),
        credit=" ".join(filter(None, dict.fromkeys(content.licences))),
        synthetic=content.is_synthetic,
        provenance=provenance,
        labels=dict(content.labels),
        inputs=origins,
    )
