"""Decimal and thousands marks, percentages and missing-value codes in a column of numbers."""

import numpy as np
import polars as pl

from metricval.tables.cells import parse_numbers

_MISSING_CODES = [
    -99999.0,
    -9999.0,
    -999.0,
    -99.0,
    -9.0,
    99.0,
    777.0,
    888.0,
    999.0,
    9999.0,
    99999.0,
]
# The forms in which programs print a number, so that a cast changes no digit.
_CANONICAL_PATTERN = r"^-?(0|[1-9]\d{0,14})(\.0|\.\d{0,20}[1-9])?$|^-?\d(\.\d*[1-9])?e[-+]\d+$"


def standardize_marks(text: pl.Series, decimal: str) -> pl.Series:
    """Remove thousands marks, and replace the `decimal` mark with a point."""
    group_marks = f"[{'.' if decimal == ',' else ','} '\u00a0\u202f]"
    is_grouped = text.str.contains(
        rf"^[-+−]?[1-9]\d{{0,2}}({group_marks}\d{{3}})+([{decimal}]\d+)?$"
    ).fill_null(False)
    # `decimal=` applies to every file of a command, and a cell such as 0.25 proves a point.
    has_decimal_point = (text.str.contains(r"\d\.\d") & ~is_grouped).any()
    if decimal == "," and has_decimal_point and not text.str.contains(",").any():
        return text
    text = text.str.replace_all(group_marks, "").zip_with(is_grouped, text)
    return text.str.replace(decimal, ".", literal=True)


def find_ambiguous_numbers(text: pl.Series) -> pl.Series:
    """Mask cells such as `1,234`, if the column suggests that the mark is a thousands separator."""
    has_digit_group = text.str.contains(r"^-?[1-9]\d{0,2}[.,]\d{3}$").fill_null(False)
    if not has_digit_group.any():
        return has_digit_group
    has_comma = text.str.contains(r"\d,\d")
    has_point = text.str.contains(r"\d\.\d")
    if has_comma.any() and has_point.any():
        return has_digit_group
    hundreds = text.filter(text.str.contains(r"^-?\d{3}$")).cast(pl.Float64, strict=False)
    if hundreds.is_empty() or ((has_comma | has_point) & ~has_digit_group).any():
        return has_digit_group & False
    # A score from 0 to 100 with three decimal places may include the integer 100.
    median = np.median(np.abs(parse_numbers(text.filter(has_digit_group), decimal_comma=True)))
    return has_digit_group & bool(has_comma.any() or (hundreds.abs() > 5 * median).any())


def expand_percentages(text: pl.Series) -> pl.Series:
    """Rewrite `79.1%` as `79.1e-2`, the value that a spreadsheet stores for it."""
    return text.str.replace(r"(\d)\s*%$", "${1}e-2")


def find_missing_codes(numbers: pl.Series) -> pl.Series:
    """Mask conventional codes such as 99 and -999 that lie far outside the other values."""
    is_code = numbers.is_in(_MISSING_CODES).fill_null(False)
    if not is_code.any():
        return is_code
    others = numbers.filter(~is_code).drop_nulls().to_numpy()
    if len(others) < 3:
        return is_code & False
    values = numbers.to_numpy()
    distances = np.maximum(others.min() - values, values - others.max())
    return is_code & pl.Series(distances > np.maximum(np.ptp(others), np.abs(values)) / 2)


def infer_numeric_type(series: pl.Series) -> pl.Series:
    """Cast a text column to numbers, unless that would change a cell such as `007` or `1.10`."""
    text = series.str.strip_chars()
    present = text.filter(~text.fill_null("").is_in(["", "NA", "NaN", "nan"]))
    if present.is_empty() or not present.str.contains(_CANONICAL_PATTERN).all():
        return series
    numbers = parse_numbers(text, decimal_comma=False)
    if numbers.is_infinite().any() or numbers.count() < len(present):
        return series
    return numbers if present.str.contains(r"[.e]").any() else numbers.cast(pl.Int64)
