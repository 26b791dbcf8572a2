"""A rating study in format 1 opens in every later release.

Commit 8da5d6f wrote `format_1/study` from the synthetic demo pairs, with `raters="A,B"`, `n=4` and
`overlap=0.5`. The ratings in its workbooks are random numbers. One row has entries but no done
mark, and one is blank. `format_1/expected` is the output of that commit's `collect`. Never
regenerate these files.
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import metricval as mv

STUDY_DIRECTORY = Path(__file__).parent / "format_1" / "study"
EXPECTED_DIRECTORY = STUDY_DIRECTORY.with_name("expected")
# The released `collect` returns these as strings, which a CSV file does not record.
STRING_COLUMNS = pl.selectors.by_name("pair_id", "synthetic", require_all=False)


@pytest.fixture
def study_directory(tmp_path):
    return shutil.copytree(STUDY_DIRECTORY, tmp_path / "study")


@pytest.mark.parametrize("name", ["ratings", "progress", "disagreements"])
def test_collect_returns_the_released_table(study_directory, name):
    actual = getattr(mv.studies.collect(study_directory), name)
    expected = pl.read_csv(EXPECTED_DIRECTORY / f"{name}.csv")
    expected = expected.cast({STRING_COLUMNS: pl.String})
    assert_frame_equal(actual, expected, check_exact=True)


def test_collect_replaces_the_released_output_with_the_same_content(study_directory, tmp_path):
    expected_path = EXPECTED_DIRECTORY / "ratings.csv"
    output_path = Path(shutil.copy(expected_path, tmp_path))
    mv.studies.collect(study_directory, out=output_path)
    assert output_path.read_bytes() == expected_path.read_bytes()


def test_sheets_regenerates_the_released_key(tmp_path):
    study = mv.studies.sheets(mv.datasets.demo(), "A,B", n=4, overlap=0.5, out=tmp_path)
    expected = json.loads((STUDY_DIRECTORY / "key.json").read_bytes())
    assert json.loads(study.key.read_bytes()) == expected


@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 3}', "newer metricval"), ('{"format": 1', "is corrupt")]
)
def test_unreadable_key_is_an_input_error(study_directory, content, message):
    (study_directory / "key.json").write_text(content)
    with pytest.raises(mv.InputError, match=message):
        mv.studies.collect(study_directory)
