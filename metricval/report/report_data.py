"""The content of a report, which the output formats read."""

# `inspect.signature` would otherwise evaluate the matplotlib names, which are not imported.
from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from metricval.errors import InputError, suggest_name
from metricval.notes import Note
from metricval.report.section import Section
from metricval.tables.table import Origin

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SYNTHETIC_NOTICE = "Synthetic data, with no radiologist's judgement in it."
DEFAULT_NOTE_CODE = "unclassified"


@dataclass(frozen=True, eq=False, repr=False)
class ReportData:
    """The fields of `Report`, which documents them, and the values derived from them."""

    title: str
    sections: tuple[Section, ...] = ()
    notes: tuple[Note, ...] = ()
    methods: str = ""
    credit: str = ""
    synthetic: bool = False
    provenance: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    style: dict[str, Any] = field(default_factory=dict)
    inputs: tuple[Origin, ...] = ()

    def __post_init__(self) -> None:
        # A user may append a plain string with `dataclasses.replace`.
        notes = (Note(getattr(note, "code", DEFAULT_NOTE_CODE), note) for note in self.notes)
        object.__setattr__(self, "notes", tuple(notes))

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Each table by name."""
        return {section.name: section.table for section in self.sections}

    @cached_property
    def figures(self) -> Mapping[str, Figure]:
        """Each figure by name, drawn on first access. `save` includes changes made to it."""
        return _LazyFigures(self)

    @cached_property
    def captions(self) -> dict[str, str]:
        """Each figure's caption by name."""
        plots = (plot for section in self.sections for plot in section.plots)
        return {plot.name: self.marked(plot.caption) for plot in plots}

    @property
    def findings(self) -> list[str]:
        """The warnings, followed by the findings of the primary sections."""
        warnings = [warning for section in self.sections for warning in section.warnings]
        findings = [section.finding for section in self.sections if section.is_primary]
        return [*warnings, *filter(None, findings)]

    def marked(self, caption: str) -> str:
        """Prefix a caption with the synthetic-data notice, if the report's data are synthetic.

        Parameters
        ----------
        caption
            Text that describes a result of this report.

        Returns
        -------
        str
            `caption`, after the notice if one applies.
        """
        return f"{SYNTHETIC_NOTICE} {caption}" if self.synthetic else caption

    def draw(self, name: str, ax: Axes | None = None, **row_filter: str) -> Figure:
        """Draw a new copy of a figure with this report's labels, colours and width.

        Parameters
        ----------
        name
            A key of `figures`.
        ax
            Axes to draw in. By default a new figure is created.
        **row_filter
            The value to keep in each key column, as in ``target="significant"``.

        Returns
        -------
        matplotlib.figure.Figure
            The new figure, or the one that contains `ax`.
        """
        # matplotlib is slow to import, and a report may be used for its tables only.
        from metricval.report import figures

        for section in self.sections:
            for plot in section.plots:
                if plot.name == name:
                    table = section.table.filter(**row_filter) if row_filter else section.table
                    style = {"labels": self.labels, "synthetic": self.synthetic} | self.style
                    return getattr(figures, plot.function)(table, ax, **plot.options | style)
        raise InputError(f'The report has no figure "{name}". {suggest_name(name, self.captions)}')


class _LazyFigures(Mapping[str, "Figure"]):
    def __init__(self, report: ReportData) -> None:
        self._report = report
        self._cache: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> Figure:
        if name not in self:
            raise KeyError(name)
        if name not in self._cache:
            self._cache[name] = self._report.draw(name)
        return self._cache[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._report.captions)

    def __len__(self) -> int:
        return len(self._report.captions)

    def __contains__(self, name: object) -> bool:
        return name in self._report.captions
