import gzip
import subprocess
import sys

import openpyxl
import pytest

import metricval as mv
from metricval import limits
from metricval.tables import read_table
from tests.tables.support import write_file, write_workbook

READ_WITH_MEMORY_LIMIT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from metricval.errors import InputError
from metricval.tables import read_table
for path in sys.argv[1:]:
    try:
        read_table(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_oversized_input_is_refused_within_two_gigabytes(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "id"
    workbook.active["XFD1048576"] = 1
    workbook.save(tmp_path / "far.xlsx")
    archive = write_file(tmp_path, "t.csv.gz", gzip.compress(b"0" * 10**7) * 300)
    command = [sys.executable, "-c", READ_WITH_MEMORY_LIMIT, tmp_path / "far.xlsx", archive]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "row 1,048,576 and column 16,384" in output
    assert "1 GiB when decompressed" in output


def test_formatted_empty_cell_does_not_count_towards_the_limit(tmp_path):
    path = write_workbook(tmp_path, data=[["id", "errors"], ["s1", 1]])
    workbook = openpyxl.load_workbook(path)
    workbook["data"]["XFD1048576"].number_format = "0.00"
    workbook.save(path)
    assert len(read_table(path)) == 1


def test_huge_json_integer_is_refused(tmp_path):
    with pytest.raises(mv.InputError, match="integer of over 4,300 digits"):
        read_table(write_file(tmp_path, "t.json", f'[{{"id": {"9" * 5000}}}]'))


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("MAX_FILE_BYTES", "t.csv"),
        ("MAX_COLUMNS", "t.csv"),
        ("MAX_COLUMNS", "t.json"),
        ("MAX_PARQUET_ROWS", "t.parquet"),
        ("MAX_DECOMPRESSED_BYTES", "t.xlsx"),
    ],
)
def test_each_limit_is_enforced(tmp_path, monkeypatch, limit, name):
    write = getattr(mv.datasets.demo(), "write_" + name[2:].replace("xlsx", "excel"))
    write(tmp_path / name)
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(mv.InputError, match="exceeds the limit"):
        read_table(tmp_path / name)
