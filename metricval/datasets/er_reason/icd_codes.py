"""ICD-10-CM codes, and AHRQ's CCSR categories of them."""

from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import polars as pl

from metricval.errors import InputError
from metricval.options import StrPath
from metricval.tables import Table, read_table

CCSR_FILE_PATTERN = "DXCCSR-Reference-File-*.xlsx"
_COLUMNS = (
    "ICD-10-CM Code",
    "CCSR Category Description",
    "Inpatient Default CCSR (Y/N/X)",
    "Outpatient Default CCSR (Y/N/X)",
)


@dataclass(frozen=True, eq=False)
class CcsrMapping:
    source: Table
    categories_by_code: dict[str, list[str]]
    inpatient_codes: set[str]
    """The codes that have the flag Y on any of their rows."""
    outpatient_codes: set[str]


def normalize_codes(codes: pl.Series) -> pl.Series:
    return codes.str.to_uppercase().str.replace_all(r"[.'\s]", "")


def extract_predicted_codes(answers: pl.Series) -> pl.Series:
    """Extract the code at the start of each answer, as in `J18.9 ...` or `[J18.9] ...`."""
    pattern = r"(?i)^[\s*\[(]*([A-Z][0-9][0-9A-Z](?:\.?[0-9A-Z]{1,4})?)\b"
    return normalize_codes(answers.str.extract(pattern))


def read_ccsr_mapping(directory: StrPath) -> CcsrMapping | None:
    paths = Path(directory).expanduser().rglob("*")
    files = sorted(path for path in paths if path.name.lower().startswith("dxccsr"))
    if not files:
        return None
    workbooks = [path for path in files if fnmatch(path.name.lower(), "*reference*.xlsx")]
    if len(workbooks) > 1:
        raise InputError(f"Both {workbooks[0].name} and {workbooks[1].name} match. Keep one.")
    if not workbooks:
        raise InputError(
            f"{files[0].name} has an unsupported layout. Use AHRQ's {CCSR_FILE_PATTERN}."
        )
    table = read_table(workbooks[0], _COLUMNS, "DX_to_CCSR_Mapping")
    codes = normalize_codes(table.get_identifiers(_COLUMNS[0]))
    rows = pl.DataFrame({"code": codes, "category": table.get_identifiers(_COLUMNS[1])})
    categories_by_code = dict(rows.group_by("code").agg("category").rows())
    inpatient_codes, outpatient_codes = (
        set(codes.filter(table.get_labels(name).str.to_uppercase() == "Y")) for name in _COLUMNS[2:]
    )
    return CcsrMapping(table, categories_by_code, inpatient_codes, outpatient_codes)
