"""Terminal output."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl
from rich.console import Console

from metricval.cli.app import list_option_names
from metricval.errors import render_option_flags
from metricval.notes import Note
from metricval.report import Report
from metricval.report.display import format_long_table
from metricval.report.terminal import print_list, print_report, print_table


def render_report_flags(report: Report) -> Report:
    """Return `report` with the options in its notes and warnings written as flags."""
    names = list_option_names()
    sections = tuple(
        replace(
            section, warnings=tuple(render_option_flags(text, names) for text in section.warnings)
        )
        for section in report.sections
    )
    return replace(report, notes=_render_note_flags(report.notes), sections=sections)


def print_study(report: Report) -> None:
    print_report(report, Console())


def print_tidy_table(
    table: pl.DataFrame, caption: str, labels: Mapping[str, str] | None = None
) -> None:
    print_table(format_long_table(table, labels or {}), caption, Console())


def print_notes(notes: Iterable[Note]) -> None:
    print_list(list(_render_note_flags(dict.fromkeys(notes))), Console())


def _render_note_flags(notes: Iterable[Note]) -> tuple[Note, ...]:
    names = list_option_names()
    return tuple(Note(note.code, render_option_flags(note, names)) for note in notes)
