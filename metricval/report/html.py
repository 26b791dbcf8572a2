"""Render a report as one self-contained HTML page."""

from base64 import b64encode
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from metricval.report import citations
from metricval.report.display import format_long_table, format_pivot_table
from metricval.report.report_data import SYNTHETIC_NOTICE, ReportData

_MAX_ROWS = 400
_MAX_EXPANDED_ROWS = 40


def render_html(template: str, report: ReportData, svg_images: Mapping[str, bytes]) -> str:
    """Render `template`: "page.html" for a file, or "body.html" for a notebook cell."""
    environment = Environment(
        loader=PackageLoader("metricval.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    cited_keys = citations.find_cited_keys(report.methods)
    parts = [
        {
            "section": section,
            "table": format_long_table(section.table.head(_MAX_ROWS), report.labels),
            "pivots": [
                (format_pivot_table(section.table, pivot, report.labels), pivot.caption)
                for pivot in section.pivots[:1]
            ],
            "is_open": not (section.is_detail or section.plots or section.pivots)
            and section.table.height <= _MAX_EXPANDED_ROWS,
        }
        for section in report.sections
    ]
    return environment.get_template(template).render(
        report=report,
        parts=parts,
        synthetic_notice=SYNTHETIC_NOTICE,
        images={name: b64encode(svg).decode() for name, svg in svg_images.items()},
        methods=citations.render_text(
            report.methods, str, lambda keys: f" {[cited_keys.index(key) + 1 for key in keys]}"
        ),
        references=[citations.format_reference(key) for key in cited_keys],
    )
