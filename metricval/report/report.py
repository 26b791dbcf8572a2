"""The result of every study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from metricval.errors import InputError, suggest_name
from metricval.options import StrPath, TableSource
from metricval.report.html import render_html
from metricval.report.report_data import ReportData
from metricval.report.storage import read_report_fields, write_report
from metricval.tables import Table, read_table
from metricval.tables.keys import match_rows


@dataclass(frozen=True, eq=False, repr=False)
class Report(ReportData):
    """Named tidy tables and figures, with findings, notes, methods and provenance.

    Parameters
    ----------
    title
        Heading of the report.
    sections
        The tables in display order, each with its text and figures.
    notes
        Inferences and limitations. Each is a string with a `code` attribute.
    methods
        Paragraphs that describe the analysis. ``[@key]`` cites an entry of `references.bib`.
    credit
        The data's licence and citation.
    synthetic
        Whether the data are synthetic, in which case every figure and caption says so.
    provenance
        Versions, options, input checksums and metric signatures, as written to `run.json`.
    labels
        Display label of each metric or target in figures and formatted tables.
    style
        The `colours` and `width` passed to every figure function.
    inputs
        The files that were read, which `save` never replaces.
    """

    def restyle(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        colours: Mapping[str, str] | None = None,
        width: str | float | None = None,
    ) -> Self:
        """Change the appearance of the figures and formatted tables without recomputing them.

        Parameters
        ----------
        labels
            Display label by metric or target name. Findings and captions are unchanged.
        colours
            matplotlib colour by metric name.
        width
            Figure width: "single" (3.35 in), "double" (7 in) or a number of inches.

        Returns
        -------
        Report
            A copy with the same results and the new style.
        """
        from matplotlib.colors import is_color_like

        labels = dict(labels or {})
        colours = dict(colours or {})
        targets = (table["target"] for table in self.tables.values() if "target" in table.columns)
        valid_names = [*self.labels, *(name for column in targets for name in column.unique())]
        for name in labels | colours:
            if name not in valid_names:
                hint = suggest_name(name, valid_names)
                raise InputError(f'The report has no metric or target "{name}". {hint}')
        for colour in colours.values():
            if not is_color_like(colour):
                raise InputError(
                    f'`colours=` has the invalid colour "{colour}". Use a name such as "black", '
                    'or a hex code such as "#0072B2".'
                )
        style = self.style | {"colours": self.style.get("colours", {}) | colours}
        if width is not None:
            style["width"] = width
        return replace(self, labels=self.labels | labels, style=style)

    def with_texts(self, pairs: TableSource) -> pl.DataFrame:
        """Join the `disagreements` table with the report texts, which a report does not store.

        Parameters
        ----------
        pairs
            The table that was validated, or a benchmark's export: a path or a data frame.

        Returns
        -------
        polars.DataFrame
            The rows of `disagreements`, with the other columns of `pairs` appended.
        """
        if "disagreements" not in self.tables:
            raise InputError('The report has no table "disagreements".')
        rows = self.tables["disagreements"]
        table = read_table(pairs)
        keys = rows.columns[2 : rows.columns.index("score")]
        if "row" in keys:
            table = table.with_columns(table.rows.alias("row"))
        # Identifiers must match as well as row numbers, so that a re-sorted table is rejected.
        join_keys = [key for key in keys if table.find_column(key) and not rows[key].has_nulls()]
        matched = match_rows(Table.from_frame(rows, "the disagreements"), table, join_keys or keys)
        return rows.hstack(matched.to_typed_frame().drop(rows.columns, strict=False))

    def save(self, folder: StrPath) -> Path:
        """Write the HTML page, tables, figures, methods and `run.json` atomically.

        Parameters
        ----------
        folder
            Output directory. A previous run's files in it are replaced, and no others.

        Returns
        -------
        pathlib.Path
            Path of `report.html`.
        """
        return write_report(self, Path(folder).expanduser())

    @classmethod
    def load(cls, folder: StrPath) -> Self:
        """Read a saved report, for example to restyle it.

        Parameters
        ----------
        folder
            A directory written by `save`, in this release or an earlier one.

        Returns
        -------
        Report
            The saved tables and text. Figures are redrawn on first access.
        """
        return cls(**read_report_fields(Path(folder).expanduser()))

    def __repr__(self) -> str:
        return f"Report({self.title!r}, tables={list(self.tables)}, figures={list(self.figures)})"

    def _repr_html_(self) -> str:
        from metricval.report.figures.style import render_figure

        images = {name: render_figure(self.figures[name], "svg")["svg"] for name in self.figures}
        return render_html("body.html", self, images)
