"""Select the rows that a finding reports, and the sentences that several sections share."""

from collections.abc import Sequence

import polars as pl

from metricval.report.display import Row, format_number
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.stats.correlation import get_lead_method

HIGHER_IS_BETTER = "Higher is better."
SCORE_DIRECTION = "Higher scores are better unless marked."
CHANCE_DIRECTION = "Higher is better, and 0.5 is chance."
DIFFERENCE_DIRECTION = "Positive values favour the first metric."
BEST_GROUP = "Bold: the metrics that are not significantly worse than the best."
LEAD_TEST = (
    "Kendall's tau favours a score with ties, so a lead is tested by Spearman's correlation."
)
WITHIN_RATER_TESTS = (
    "Raters saw different pairs, so the tests use percentiles within each rater. The estimates and "
    "intervals pool the raters, and include the differences between them."
)
# `best_group` is null if no test was possible, and then no metric is excluded.
IS_IN_BEST_GROUP = pl.col("best_group").fill_null(True)


def find_highest_row(table: pl.DataFrame, column: str = "estimate") -> Row | None:
    """Return the row with the maximum of `column`, or None if all its values are null."""
    index = table[column].arg_max()
    return None if index is None else table.row(index, named=True)


def select_highest_rows(table: pl.DataFrame) -> pl.DataFrame:
    """Return the rows whose estimate is printed as the maximum is, in descending order."""
    rows = table.drop_nulls("estimate").sort("estimate", descending=True, maintain_order=True)
    printed = [format_number(estimate) for estimate in rows["estimate"]]
    return rows.head(printed.count(printed[0]) if printed else 0)


def describe_highest(names: Sequence[str], quantity: str) -> str:
    """Return "A had the highest AUC", or "A and B tied for the highest AUC"."""
    return f"{join_words(names)} {'tied for' if len(names) > 1 else 'had'} the highest {quantity}"


def select_significant_rows(family: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """Return the rows whose p-value is under `alpha` after Bonferroni's correction."""
    return family.filter(pl.col("p_value") * pl.col("p_value").count() < alpha)


def find_lowest_row(table: pl.DataFrame, column: str = "estimate") -> Row | None:
    index = table[column].arg_min()
    return None if index is None else table.row(index, named=True)


def select_primary_rows(table: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of the first target and the first statistic."""
    keys = {name: table[name][0] for name in ("target", "statistic") if name in table.columns}
    return table.filter(**keys) if keys else table


def list_claims(code: str, rows: pl.DataFrame) -> tuple[str, ...]:
    """Return "code:metric" for each metric of `rows`, for `Section.claims`."""
    return tuple(f"{code}:{metric}" for metric in rows["metric"].unique(maintain_order=True))


def list_difference_claims(
    table: pl.DataFrame, formatter: TextFormatter, key: str = "metric"
) -> tuple[str, ...]:
    """Return "exceeds:name" for the better of each pair that `describe_differences` counts."""
    rows = select_primary_rows(table).filter(pl.col("p_adjusted") < formatter.alpha)
    better = pl.when(pl.col("estimate") > 0).then(key).otherwise("other")
    return list_claims("exceeds", rows.select(metric=better))


def describe_best_group(statistic: str) -> str:
    """Return the legend of the bold cells in a table of `statistic`."""
    return BEST_GROUP + f" {LEAD_TEST}" * (get_lead_method(statistic) != statistic)


def describe_undefined(table: pl.DataFrame) -> str:
    reasons = table["note"].drop_nulls().unique(maintain_order=True)
    return f"This could not be estimated: {'; '.join(reasons)}."


def describe_differences(table: pl.DataFrame, formatter: TextFormatter, key: str = "metric") -> str:
    """Count the significant paired differences among the primary rows, and name the largest."""
    rows = select_primary_rows(table)
    tested = rows.drop_nulls("p_adjusted")
    if tested.is_empty():
        return describe_undefined(rows)
    significant = tested.filter(pl.col("p_adjusted") < formatter.alpha)
    scope = f" for {formatter.format_target(rows['target'][0])}" if "target" in rows.columns else ""
    count = f"{significant.height} of {tested.height}"
    finding = f"Paired differences{scope} that hold after Holm's correction: {count}."
    if largest := find_highest_row(significant.with_columns(size=pl.col("estimate").abs()), "size"):
        pair = " minus ".join(formatter.format_metric(largest[name]) for name in (key, "other"))
        # The pointwise interval of a selected maximum is too narrow, so it is left to the table.
        estimate = format_number(largest["estimate"])
        if tested.height == 1:
            estimate = formatter.format_estimate(largest)
        finding += f" The largest is {pair} ({estimate})."
    return finding
