"""One section of a report: a table with its text, figures and pivot views."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Plot:
    """A serializable description of a figure of a section's table."""

    name: str
    function: str
    """Name of a function of `metricval.figures`."""
    caption: str
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PivotView:
    """A view of a section's table with a row per metric and a column per value of `key_column`."""

    name: str
    key_column: str
    caption: str
    row_filter: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Section:
    """A table and its description. In `method`, `[@key]` cites an entry of `references.bib`."""

    name: str
    title: str
    table: pl.DataFrame
    caption: str
    finding: str = ""
    method: str = ""
    plots: tuple[Plot, ...] = ()
    pivots: tuple[PivotView, ...] = ()
    warnings: tuple[str, ...] = ()
    """Findings that precede all others."""
    is_primary: bool = False
    """Whether `finding` is also listed at the top of the report."""
    is_detail: bool = False
    """Whether the table supports the preceding section, and is initially collapsed."""
    claims: tuple[str, ...] = ()
    """Each hypothesis test that `finding` or `warnings` reject, as "code" or "code:metric"."""
