"""The study of each row, for a metric that counts each study's reference once.

Rows belong to one study if they have the same code and the same reference.
"""

import numpy as np
import polars as pl

from metricval.data.arrays import Codes
from metricval.data.clustering import PATIENT_COLUMNS, STUDY_COLUMNS, find_nonempty_columns
from metricval.data.groups import factorize_columns
from metricval.option_binding import select_options
from metricval.options import ColumnRoles, Options
from metricval.tables.table import Table, normalize_column_name


def factorize_studies(table: Table, options: Options) -> Codes:
    """Number the rows by their identifiers, or else by the repeats of a reference within a system.

    Different studies can have the same normal report, so equal references do not prove one study.
    `options` names the columns, in the fields that it shares with `ColumnRoles`.
    """
    roles = select_options(ColumnRoles, options)
    if columns := _find_study_columns(table, roles):
        return factorize_columns(*map(table.get_labels, columns))
    groups = find_nonempty_columns(table, [roles.system or "system", roles.rater or "rater"])
    codes = factorize_columns(table.get_text(roles.reference), *map(table.get_labels, groups))
    return pl.DataFrame({"code": codes}).select(pl.row_index().over("code")).to_series().to_numpy()


def factorize_benchmark_studies(table: Table, roles: ColumnRoles) -> Codes:
    """Number the rows by their identifiers. Without any, each distinct reference is one study."""
    columns = _find_study_columns(table, roles)
    return factorize_columns(pl.Series(np.zeros(len(table))), *map(table.get_labels, columns))


def _find_study_columns(table: Table, roles: ColumnRoles) -> list[str]:
    # A unique `id` numbers the rows, and not the studies.
    studies = [
        name
        for name in find_nonempty_columns(table, [roles.study] if roles.study else STUDY_COLUMNS)
        if normalize_column_name(name) != "id" or table.get_labels(name).is_duplicated().any()
    ]
    clusters = find_nonempty_columns(table, [*PATIENT_COLUMNS, *filter(None, [roles.cluster])])
    return studies[:1] or clusters
