import numpy as np
import polars as pl
import pytest

import metricval as mv
from metricval.data.human_values import read_levels
from metricval.options import ParsingOptions
from metricval.tables import read_table
from tests.tables.support import write_lines


def read_column(directory, cells, separator=";", **parsing):
    lines = [f"s{index}{separator}{cell}" for index, cell in enumerate(cells)]
    path = write_lines(directory, "t.csv", [f"id{separator}x", *lines])
    return read_table(path, ["x"], parsing=ParsingOptions(**parsing))


@pytest.mark.parametrize(
    ("cells", "parsing", "expected"),
    [
        (["950", "1.088", "2.000,5"], {"decimal": ","}, [950, 1088, 2000.5]),
        (["950", "1.088"], {"decimal": "."}, [950, 1.088]),
        (["950", "1,088", "1,000,000.5"], {"decimal": "."}, [950, 1088, 1000000.5]),
        (["0.25", "1.088"], {"decimal": ","}, [0.25, 1.088]),
        (["100", "91.088", "45.125"], {}, [100, 91.088, 45.125]),
        (["79.1%", "5 %", "", "0,5%"], {}, [0.791, 0.05, None, 0.005]),
        (["TRUE", "FALSE", "NA", "True"], {}, [1, 0, None, 1]),
        (["0", "1", "3", "99", "-99"], {"missing_values": "99,-99"}, [0, 1, 3, None, None]),
        (["0", "1", "3", "99.0", "?"], {"missing_values": [99, "?"]}, [0, 1, 3, None, None]),
        (["0", "1", "3", "99"], {"missing_values": "none"}, [0, 1, 3, 99]),
        (["12", "55", "80", "99"], {}, [12, 55, 80, 99]),
        (["100", "100", "100", "99"], {}, [100, 100, 100, 99]),
    ],
)
def test_cells_are_parsed_as_numbers(tmp_path, cells, parsing, expected):
    assert read_column(tmp_path, cells, **parsing).get_counts("x").to_list() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["950", "1.088"], "row 3.*`decimal="),
        (["950", "1,088"], "row 3.*`decimal="),
        (["0.5", "79.1%"], "row 3.*percentage"),
        *[(["0", "1", "3", code], "row 5.*`missing_values=`") for code in ("99", "999", "-99")],
    ],
)
def test_ambiguous_number_is_refused(tmp_path, cells, message):
    with pytest.raises(mv.InputError, match=message):
        read_column(tmp_path, cells).get_numbers("x")


def test_decimal_comma_in_a_comma_separated_file_needs_the_option(tmp_path):
    cells = ['"0,5"', '"1,25"']
    with pytest.raises(mv.InputError, match="`decimal=`"):
        read_column(tmp_path, cells, ",").get_numbers("x")
    assert read_column(tmp_path, cells, ",", decimal=",").get_numbers("x").to_list() == [0.5, 1.25]


def test_missing_code_applies_to_source_columns_and_not_to_computed_ones():
    table = read_table(pl.DataFrame({"x": [1, 9]}), parsing=ParsingOptions(missing_values="9"))
    assert table.get_numbers("x").to_list() == [1, None]
    assert table.with_columns(pl.Series("x", [1, 9])).get_numbers("x").to_list() == [1, 9]


def test_missing_code_gives_the_result_of_an_empty_cell():
    demo = mv.datasets.demo()
    coded, empty = (
        demo.with_columns(demo["significant"].clone().scatter([3, 8], value))
        for value in (99, None)
    )
    options = {"metrics": "bertscore", "errors": "significant", "resamples": 20}
    with pytest.raises(mv.InputError, match="`missing_values=`"):
        mv.validate(coded, **options)
    actual = mv.validate(coded, missing_values="99", **options).tables["correlation"]
    assert actual.equals(mv.validate(empty, **options).tables["correlation"])


def test_missing_code_is_not_an_unknown_level(tmp_path):
    table = read_column(tmp_path, ["1", "99", "2"], missing_values="99")
    assert np.isnan(read_levels(table, "x", {"1": 1, "2": 2})).tolist() == [False, True, False]


def test_sample_requires_a_missing_code_to_be_listed():
    table = {"m": [0.1, 0.5, 0.3, 0.9, 0.7], "errors": [3, 1, 2, 0, 99]}
    with pytest.raises(mv.InputError, match="`missing_values=`"):
        mv.Sample(pl.DataFrame(table), "m", errors="errors")
    assert len(mv.Sample(pl.DataFrame(table), "m", errors="errors", missing_values=99)) == 4
