"""Comparison of computed values with published ones."""

from collections.abc import Mapping

import polars as pl

from metricval.stats.intervals import Row, tidy
from metricval.stats.sample import Sample

type QuantityKey = tuple[str, str | None]
"""The name of a quantity, and its metric if it has one."""


def build_reproduction_table(
    found: Mapping[QuantityKey, Row | float | None], published: Mapping[QuantityKey, str]
) -> pl.DataFrame:
    """Mark each value of `found` that equals `published` to the published decimal places."""
    rows = []
    for key, text in published.items():
        value = found.get(key)
        row: Row = dict(value) if isinstance(value, dict) else {"estimate": value}
        row |= {"quantity": key[0], "metric": key[1], "reference": float(text)}
        if row.get("estimate") is None:
            row["note"] = row.get("note") or "not in these data"
        else:
            tolerance = 0.5 * 10.0 ** -len(text.partition(".")[2]) + 1e-12
            row["matches"] = abs(row["estimate"] - float(text)) <= tolerance
        rows.append(row)
    return tidy(rows, ("quantity", "metric"), {"reference": pl.Float64, "matches": pl.Boolean})


def restore_raw_sign(row: Row, sample: Sample) -> Row:
    """Convert an oriented correlation to that of the two columns with their original signs."""
    if sample.counts_errors == (row["metric"] in sample.lower_is_better):
        return row
    mirrored = {"estimate": row["estimate"], "ci_low": row["ci_high"], "ci_high": row["ci_low"]}
    return row | {column: None if value is None else -value for column, value in mirrored.items()}
