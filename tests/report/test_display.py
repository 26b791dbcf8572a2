"""The formatting of tables for display."""

import polars as pl
import pytest
from rich.console import Console

from metricval.report.display import format_long_table, format_p_value, format_pivot_table
from metricval.report.section import PivotView
from metricval.report.terminal import print_table

PIVOT = PivotView("paper", "target", "")


def create_table(**columns):
    table = pl.DataFrame(columns)
    metric = pl.format("m{}", pl.int_range(pl.len()))
    return table.with_columns(metric=metric, target=pl.lit("errors"), estimate=0.5)


@pytest.mark.parametrize(
    ("value", "is_floor", "expected"),
    [(0.000351, True, "<0.00036"), (0.0312, False, "0.031"), (None, False, "–")],
)
def test_p_value_floor_is_formatted_as_upper_bound(value, is_floor, expected):
    assert format_p_value(value, is_floor) == expected


@pytest.mark.parametrize(
    ("notes", "expected_footnotes", "expected_numbers"),
    [
        (
            ["9 resamples dropped", None, "1,200 resamples dropped", "no rows"],
            ["9 to 1,200 resamples dropped (the CSV has each row's note)", "no rows"],
            [1, None, 1, 2],
        ),
        (
            ["ungültig in 12.5% von 200", "ungültig in 8% von 200"],
            ["ungültig in 8 to 12.5% von 200 (the CSV has each row's note)"],
            [1, 1],
        ),
        (["fewer than 10 rows"] * 2, ["fewer than 10 rows"], [1, 1]),
        (["no bleu2", "no bleu4"], ["no bleu2", "no bleu4"], [1, 2]),
        (["no top-1", "no top-3"], ["no top-1", "no top-3"], [1, 2]),
    ],
)
def test_footnotes_merge_if_only_numbers_differ(notes, expected_footnotes, expected_numbers):
    table = create_table(note=notes)
    for formatted in (format_long_table(table, {}), format_pivot_table(table, PIVOT, {})):
        assert formatted.footnotes == expected_footnotes
        assert [row[-1].footnote for row in formatted.rows] == expected_numbers


def test_p_value_floor_has_footnote():
    formatted = format_long_table(create_table(p_value=[0.002, 0.3], p_is_floor=[True, False]), {})
    assert [row[0].footnote for row in formatted.rows] == [1, None]
    assert "least p-value" in formatted.footnotes[0]


@pytest.mark.parametrize("is_best", [True, False])
def test_terminal_explains_asterisk_only_if_a_cell_is_bold(is_best):
    formatted = format_pivot_table(create_table(best_group=[is_best, False]), PIVOT, {})
    console = Console()
    with console.capture() as capture:
        print_table(formatted, "Any caption.", console)
    assert ("*0.50" in capture.get()) == is_best
    assert ("* marks a bold cell." in capture.get()) == is_best
