"""Result rows: their closed-form intervals, adjusted p-values, and conversion to a tidy table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtr

from metricval.stats.bootstrap import Bootstrap

type Row = dict[str, Any]

INTERVAL_COLUMNS = ("estimate", "ci_low", "ci_high")
HOLM_SCHEMA = {"p_adjusted": pl.Float64}
_RESULT_SCHEMA: dict[str, Any] = dict.fromkeys([*INTERVAL_COLUMNS, "p_value"], pl.Float64)
_RESULT_SCHEMA |= {"n": pl.Int64, "n_clusters": pl.Int64}


def compute_p_value(tail_count: int, resample_count: int, cluster_count: int) -> float:
    """Return the two-sided p-value if `tail_count` resamples are at or beyond the null value."""
    z = ndtri((tail_count + 1) / (resample_count + 1))
    t = z * np.sqrt((cluster_count - 1) / cluster_count)
    return float(min(1.0, 2 * stdtr(cluster_count - 1, t)))


def compute_wilson_interval(success_count: float, trial_count: int, alpha: float) -> Row:
    """Return a proportion of independent trials, with Wilson's (1927) score interval."""
    row: Row = {"n": trial_count, "n_clusters": trial_count}
    if not trial_count:
        return row | {"note": "no rows"}
    proportion = success_count / trial_count
    scaled_z2 = ndtri(1 - alpha / 2) ** 2 / trial_count
    center = proportion + scaled_z2 / 2
    margin = np.sqrt(scaled_z2 * proportion * (1 - proportion) + scaled_z2**2 / 4)
    low, high = np.clip(np.array([center - margin, center + margin]) / (1 + scaled_z2), 0, 1)
    return row | {"estimate": proportion, "ci_low": low, "ci_high": high}


def widen_boundary_interval(row: Row, alpha: float) -> Row:
    """Widen the interval of a proportion of 0 or 1 to Wilson's, with each cluster as one trial.

    Such a proportion is equal in every resample, so its percentile interval has zero width.
    """
    if "ci_low" not in row or row["estimate"] not in (0, 1):
        return row
    trial_count = row["n_clusters"]
    wilson = compute_wilson_interval(int(row["estimate"]) * trial_count, trial_count, alpha)
    low = min(row["ci_low"], wilson["ci_low"])
    return row | {"ci_low": low, "ci_high": max(row["ci_high"], wilson["ci_high"])}


def append_note(row: Row, note: str | None) -> Row:
    """Return a copy of `row` whose note also has `note`, unless they are equal."""
    return row | {"note": "; ".join(dict.fromkeys(filter(None, [row.get("note"), note]))) or None}


def prefix_interval(name: str, row: Row) -> Row:
    """Return the estimate and interval of `row` as `name`, `name_ci_low` and `name_ci_high`."""
    return dict(zip(build_interval_schema(name), map(row.get, INTERVAL_COLUMNS), strict=True))


def build_interval_schema(*names: str) -> dict[str, Any]:
    return {name + suffix: pl.Float64 for name in names for suffix in ("", "_ci_low", "_ci_high")}


def adjust_p_values(rows: Sequence[Row], bootstrap: Bootstrap | None = None) -> list[Row]:
    """Add Holm's (1979) `p_adjusted` to one family of tests, unless none could be significant.

    Only p-values from a `bootstrap` have a floor that can prevent significance.
    """
    rows = [dict(row) for row in rows]
    tests = sorted((row for row in rows if "p_value" in row), key=lambda row: row["p_value"])
    is_floor_too_high = bootstrap is not None and any(
        compute_p_value(0, bootstrap.resamples, row["n_clusters"]) * len(tests) >= bootstrap.alpha
        for row in tests
    )
    p_adjusted = 0.0
    for rank, row in enumerate(tests):
        if is_floor_too_high:
            reason = f"no adjusted p: too few resamples or clusters for {len(tests)} tests"
            row |= append_note(row, reason)
        else:
            p_adjusted = max(p_adjusted, min(1.0, row["p_value"] * (len(tests) - rank)))
            row["p_adjusted"] = p_adjusted
    return rows


def tidy(
    rows: Iterable[Row],
    keys: Sequence[str] | Mapping[str, Any],
    extras: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """Convert result rows to a table with the standard columns.

    Parameters
    ----------
    rows
        One dictionary per row, such as `Estimates.summaries` returns. A key that is not a column
        is ignored.
    keys
        Names of the key columns, which are then strings, or each one's polars type by name.
    extras
        The polars type of each further column, by name.

    Returns
    -------
    polars.DataFrame
        The `keys`; `estimate`, `ci_low`, `ci_high`, `p_value`, `n` and `n_clusters`; the `extras`;
        `p_is_floor` and `note`. A value that is missing, NaN or infinite is null.
    """
    schema = dict(keys) if isinstance(keys, Mapping) else dict.fromkeys(keys, pl.String)
    schema |= _RESULT_SCHEMA | dict(extras or {}) | {"p_is_floor": pl.Boolean, "note": pl.String}
    cells = [[_convert_to_python_scalar(row.get(column)) for column in schema] for row in rows]
    return pl.DataFrame(cells, schema, orient="row")


def _convert_to_python_scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value + 0.0 if np.isfinite(value) else None  # adding 0 turns -0 into 0
    return value
