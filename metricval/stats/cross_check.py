"""Compare a report's point estimates with those of scipy, statsmodels and pingouin."""

import math
import warnings
from collections.abc import Iterator, Mapping

import polars as pl

from metricval.stats.intervals import Row, tidy
from metricval.stats.sample import Sample

_KEYS = ("table", "metric", "target", "statistic")
_SCHEMA = {
    "detail": pl.String,
    "library": pl.String,
    "reference": pl.Float64,
    "matches": pl.Boolean,
}
_DETAIL_COLUMNS = ("stratum", "other")
# The columns that are constant within one family of Holm's correction.
_HOLM_FAMILIES = {
    "comparison": ("target", "statistic"),
    "within_study_comparison": ("target",),
    "strata_comparison": ("metric", "target"),
}
_HOLM_TOLERANCE = 1e-9


def cross_check(sample: Sample, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Recompute the estimates in `tables`, which were computed from `sample`.

    Parameters
    ----------
    sample
        Scores and human ratings.
    tables
        Result tables by their name in a report. Those that no library covers are ignored.

    Returns
    -------
    polars.DataFrame
        One row per value. `estimate` is copied from its table, and `reference` is the `library`'s.
        `matches` is null if the library cannot compute the value. `detail` has any further keys.
    """
    from metricval.stats.reference_estimates import RECOMPUTE_BY_TABLE

    rows: list[Row] = []
    # The libraries warn about constant input and slow convergence, which the rows record.
    with warnings.catch_warnings(action="ignore"):
        for name, table in tables.items():
            if name in RECOMPUTE_BY_TABLE:
                rows += _check_estimates(sample, name, table)
            if name in _HOLM_FAMILIES:
                rows += _check_holm(sample, name, table)
    return tidy(rows, _KEYS, _SCHEMA)


def _copy_keys(sample: Sample, table_name: str, row: Row) -> Row:
    implicit_target = sample.targets[0] if table_name in ("ordinal", "separation") else None
    details = (f"{column}={row[column]}" for column in _DETAIL_COLUMNS if column in row)
    return {
        "table": table_name,
        "metric": row["metric"],
        "target": row.get("target", row.get("category", implicit_target)),
        "detail": ", ".join(details) or None,
        "n": row["n"],
        "n_clusters": row["n_clusters"],
    }


def _check_estimates(sample: Sample, name: str, table: pl.DataFrame) -> Iterator[Row]:
    from metricval.stats.reference_estimates import RECOMPUTE_BY_TABLE

    for row in table.iter_rows(named=True):
        keys = _copy_keys(sample, name, row)
        try:
            references = list(RECOMPUTE_BY_TABLE[name](sample, row))
        except (ValueError, AssertionError) as error:
            # pingouin asserts its minimum sample sizes. The report must still be saved.
            note = f"not checked: the library raised {type(error).__name__}"
            yield keys | {
                "statistic": row.get("statistic"),
                "estimate": row["estimate"],
                "note": note,
            }
            continue
        for reference in references:
            estimate = row[reference.column]
            result = keys | {
                "statistic": reference.statistic,
                "estimate": estimate,
                "library": reference.library,
                "reference": reference.value,
            }
            if reference.skip_reason:
                yield result | {"note": f"not checked: {reference.skip_reason}"}
            elif estimate is not None or not math.isnan(reference.value):
                tolerance = reference.tolerance
                matches = estimate is not None and math.isclose(
                    estimate, reference.value, rel_tol=tolerance, abs_tol=tolerance
                )
                yield result | {"matches": matches}


def _check_holm(sample: Sample, name: str, table: pl.DataFrame) -> Iterator[Row]:
    from statsmodels.stats.multitest import multipletests

    for family in table.drop_nulls("p_value").partition_by(*_HOLM_FAMILIES[name]):
        references = multipletests(family["p_value"].to_numpy(), method="holm")[1]
        for row, reference in zip(family.iter_rows(named=True), references, strict=True):
            if row["p_adjusted"] is not None:
                yield _copy_keys(sample, name, row) | {
                    "statistic": "_".join(filter(None, [row.get("statistic"), "p_adjusted"])),
                    "estimate": row["p_adjusted"],
                    "library": "statsmodels",
                    "reference": reference,
                    "matches": math.isclose(row["p_adjusted"], reference, rel_tol=_HOLM_TOLERANCE),
                }
