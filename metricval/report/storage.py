"""Write a report to a results directory, and read it back."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from metricval.errors import InputError
from metricval.notes import Note
from metricval.progress import track_progress
from metricval.report import citations, latex, markdown
from metricval.report.display import format_long_table, format_pivot_table
from metricval.report.html import render_html
from metricval.report.output_directory import (
    MANIFEST_NAME,
    list_files,
    recover_interrupted_saves,
    stage_output_directory,
)
from metricval.report.report_data import DEFAULT_NOTE_CODE, ReportData
from metricval.report.section import PivotView, Plot, Section
from metricval.tables.formulas import escape_formulas, unescape_formulas
from metricval.tables.write import compute_checksum, write_workbook

FORMAT_VERSION = 1
_DTYPES = {str(dtype): dtype for dtype in (pl.String, pl.Float64, pl.Int64, pl.Boolean)}
_REPORT_FIELDS = ("title", "synthetic", "notes", "methods", "credit", "labels", "style")
# The keys of run.json are released names, so they do not follow the fields when those are renamed.
_KEY_BY_FIELD = {
    "is_primary": "lead",
    "is_detail": "detail",
    "pivots": "wide",
    "key_column": "across",
    "row_filter": "only",
}
# A manifest without "note_codes" has this wording, which can no longer change.
_LEGACY_NOTE_CODES = {
    "Only rows where": "row_filter",
    "These are not the published": "unpublished_files",
}


def write_report(report: ReportData, directory: Path) -> Path:
    """Replace the results in `directory`, and return the path of the HTML page."""
    with stage_output_directory(directory, report.inputs) as staging:
        _write_tables(report, staging / "tables")
        svg_images = _write_figures(report, staging / "figures")
        _write_methods(report, staging)
        _write_text(staging / "report.html", render_html("page.html", report, svg_images))
        about = [report.title, *filter(None, [report.marked(""), report.credit]), *report.notes]
        about += [f"{section.name}: {section.caption}" for section in report.sections]
        sheets = report.tables | {"about": pl.DataFrame({"about": about})}
        write_workbook(sheets, staging / "tables.xlsx")
        manifest = {
            "format": FORMAT_VERSION,
            **report.provenance,
            **{name: getattr(report, name) for name in _REPORT_FIELDS},
            "note_codes": [note.code for note in report.notes],
            "findings": report.findings,
            "sections": [_serialize_fields(section) for section in report.sections],
            "files": {name: compute_checksum(staging / name) for name in list_files(staging)},
        }
        tables = report.tables.items()
        if names := [name for name, table in tables if not escape_formulas(table).equals(table)]:
            manifest["escaped_tables"] = names
        text = json.dumps(manifest, indent=1, ensure_ascii=False)
        _write_text(staging / MANIFEST_NAME, text + "\n")
    return directory / "report.html"


def read_report_fields(directory: Path) -> dict[str, Any]:
    """Return the constructor arguments of the report saved in `directory`."""
    recover_interrupted_saves(directory)
    try:
        manifest = json.loads((directory / MANIFEST_NAME).read_text(encoding="utf-8"))
        if manifest.pop("format") > FORMAT_VERSION:
            raise InputError(f"{directory} was saved by a newer metricval. Upgrade to open it.")
        del manifest["findings"]
        checksums = manifest.pop("files")
        fields = {name: manifest.pop(name) for name in _REPORT_FIELDS}
        codes = manifest.pop("note_codes", map(_infer_note_code, fields["notes"]))
        fields["notes"] = tuple(map(Note, codes, fields["notes"], strict=True))
        entries = manifest.pop("sections")
        escaped_names = manifest.pop("escaped_tables", ())
        fields["sections"] = tuple(
            _read_section(directory, entry, checksums, entry["name"] in escaped_names)
            for entry in entries
        )
    except InputError:
        raise
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        raise InputError(
            f"{directory} is not a complete results directory: {MANIFEST_NAME} or a table is "
            "missing or corrupt. Give a study's output directory, or run the study again."
        ) from None
    return fields | {"provenance": manifest}


def _infer_note_code(text: str) -> str:
    codes = (code for prefix, code in _LEGACY_NOTE_CODES.items() if text.startswith(prefix))
    return next(codes, DEFAULT_NOTE_CODE)


def _serialize_fields(instance: Section | Plot | PivotView) -> dict[str, Any]:
    entry = dict(vars(instance))
    if isinstance(instance, Section):
        entry["plots"] = [_serialize_fields(plot) for plot in instance.plots]
        entry["pivots"] = [_serialize_fields(pivot) for pivot in instance.pivots]
        entry["columns"] = {name: str(dtype) for name, dtype in entry.pop("table").schema.items()}
        if not instance.claims:
            del entry["claims"]  # A released directory is saved again with the same keys.
    return {_KEY_BY_FIELD.get(name, name): value for name, value in entry.items()}


def _deserialize_fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    # "name" becomes part of a path, and "function" an attribute name.
    if not all(re.fullmatch(r"[a-z]\w*", entry[key]) for key in {"name", "function"} & set(entry)):
        raise ValueError("name and function must be identifiers")
    field_by_key = {key: name for name, key in _KEY_BY_FIELD.items()}
    return {field_by_key.get(key, key): value for key, value in entry.items()}


def _read_section(
    directory: Path, entry: dict[str, Any], checksums: dict[str, str], is_escaped: bool
) -> Section:
    fields = _deserialize_fields(entry)
    name = f"tables/{fields['name']}.csv"
    if compute_checksum(directory / name) != checksums[name]:
        raise InputError(f"{directory / name} has changed since it was saved. Run the study again.")
    schema = {column: _DTYPES[dtype] for column, dtype in fields.pop("columns").items()}
    fields["plots"] = tuple(Plot(**_deserialize_fields(plot)) for plot in fields["plots"])
    fields["pivots"] = tuple(PivotView(**_deserialize_fields(pivot)) for pivot in fields["pivots"])
    fields["warnings"] = tuple(fields["warnings"])
    fields["claims"] = tuple(fields.get("claims", ()))
    empty_table = pl.DataFrame(schema=schema)
    stored_schema = (escape_formulas(empty_table) if is_escaped else empty_table).schema
    table = pl.read_csv((directory / name).read_bytes(), schema=stored_schema)
    return Section(**fields, table=unescape_formulas(table) if is_escaped else table)


def _write_text(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def _write_tables(report: ReportData, directory: Path) -> None:
    for section in report.sections:
        name = section.name
        table = format_long_table(section.table, report.labels)
        caption = report.marked(section.caption)
        _write_text(directory / f"{name}.csv", escape_formulas(section.table).write_csv())
        _write_text(directory / f"{name}.tex", latex.format_table(table, caption, name))
        for pivot in section.pivots:
            name = pivot.name
            table = format_pivot_table(section.table, pivot, report.labels)
            caption = report.marked(pivot.caption)
            _write_text(directory / f"{name}.tex", latex.format_table(table, caption, name))
            _write_text(directory / f"{name}.md", markdown.format_table(table, caption))


def _write_figures(report: ReportData, directory: Path) -> dict[str, bytes]:
    """Write each figure and its caption, and return the SVG images by name."""
    from metricval.report.figures.style import render_figure

    svg_images = {}
    with track_progress("Drawing figures", len(report.figures)) as advance:
        for name, figure in report.figures.items():
            caption = latex.escape_text(report.captions[name])
            _write_text(directory / f"{name}_caption.tex", caption + "\n")
            images = render_figure(figure, "png", "pdf", "svg")
            for suffix, image in images.items():
                (directory / f"{name}.{suffix}").write_bytes(image)
            svg_images[name] = images["svg"]
            advance(1)
    return svg_images


def _write_methods(report: ReportData, directory: Path) -> None:
    text = report.marked(report.methods)

    def render_paragraphs(escape: Callable[[str], str], cite: Callable[[list[str]], str]) -> str:
        return "\n\n".join(citations.render_text(part, escape, cite) for part in text.split("\n\n"))

    latex_text = render_paragraphs(latex.escape_text, lambda keys: f"~\\cite{{{','.join(keys)}}}")
    markdown_text = render_paragraphs(
        markdown.escape_text, lambda keys: f" {citations.format_citation(*keys)}"
    )
    _write_text(
        directory / "methods.tex", f"\\begin{{sloppypar}}\n{latex_text}\n\\end{{sloppypar}}\n"
    )
    _write_text(directory / "methods.md", markdown_text + "\n")
    _write_text(directory / "references.bib", citations.build_bibliography(text))
