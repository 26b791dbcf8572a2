"""The phrases that findings and captions share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from metricval.report.display import Row, format_number, get_interval_columns
from metricval.report.labels import get_metric_label

_TARGET_PHRASES = {"errors": "the error counts", "mes": "MES"}


@dataclass(frozen=True)
class TextFormatter:
    """Formats names, estimates and captions with one study's labels and confidence level."""

    labels: Mapping[str, str] = field(default_factory=dict)
    confidence: float = 0.95
    counts_errors: bool = False
    unit: str = "report pairs"
    """What the column `n` counts, unless a caption says otherwise."""

    @property
    def confidence_label(self) -> str:
        return f"{self.confidence * 100:g}%"

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)

    def format_metric(self, metric: str) -> str:
        return get_metric_label(metric, self.labels)

    def format_metrics(self, rows: pl.DataFrame, conjunction: str = "and") -> str:
        metrics = rows["metric"].unique(maintain_order=True)
        return join_words(map(self.format_metric, metrics), conjunction)

    def format_target(self, name: str) -> str:
        if self.counts_errors and name in ("significant", "insignificant", "total"):
            return f"{name} errors"
        return _TARGET_PHRASES.get(name, f'"{name}"')

    def format_estimate(self, row: Row, column: str = "estimate", percent: bool = False) -> str:
        """Format an estimate as "0.41, 95% CI 0.23 to 0.57"."""

        def format_value(name: str) -> str:
            if percent and row[name] is not None:
                return f"{format_number(row[name] * 100, 1)}%"
            return format_number(row[name])

        low, high = get_interval_columns(column)
        if row.get(low) is None:
            return f"{format_value(column)}, with no interval"
        interval = f"{format_value(low)} to {format_value(high)}"
        return f"{format_value(column)}, {self.confidence_label} CI {interval}"

    def format_simultaneous_estimate(self, row: Row, family_size: int) -> str:
        """Format an estimate whose interval holds for a family of `family_size` at once."""
        label = f"{self.confidence_label} CI"
        return self.format_estimate(row).replace(label, "simultaneous " * (family_size > 1) + label)

    def format_caption(
        self, table: pl.DataFrame, subject: str, direction: str | None = None, unit: str = ""
    ) -> str:
        """Join `subject`, the confidence level, the sample size and how to read the `direction`."""
        size = f"n = {_format_count_range(table['n'])} {unit or self.unit}"
        if (table["n_clusters"] < table["n"]).any():
            size += f" in {_format_count_range(table['n_clusters'])} clusters"
        if direction is None:
            explanation = ": higher scores go with fewer errors" if self.counts_errors else ""
            direction = f"Positive values mean agreement with the humans{explanation}."
        if any(column.count() for column in table if column.name.endswith("ci_low")):
            subject += f", with {self.confidence_label} confidence intervals"
        return f"{subject} ({size}). {direction}".strip()

    def format_direction_warnings(
        self, table: pl.DataFrame, null_value: float, statistic_template: str, family_size: int = 1
    ) -> tuple[str, ...]:
        """Return a warning for each metric that has an interval entirely below `null_value`.

        `family_size` is the number of rows for which the intervals hold simultaneously.
        """
        rows = table.filter(pl.col("ci_high") < null_value)
        return tuple(
            f"{self.format_metric(row['metric'])} runs against {self.format_target(row['target'])} "
            f"({statistic_template.format(**row)} "
            f"{self.format_simultaneous_estimate(row, family_size)}). Is its column "
            "lower-is-better? Check its direction (`lower_is_better=`), and that of the human "
            "column (`errors=` or `rating=`)."
            for row in rows.unique("metric", keep="first", maintain_order=True).to_dicts()
        )


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    *leading, last = list(words) or [""]
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last


def _format_count_range(counts: pl.Series) -> str:
    nonzero = counts.filter(counts > 0).to_list() or [0]
    return " to ".join(f"{count:,}" for count in dict.fromkeys([min(nonzero), max(nonzero)]))
