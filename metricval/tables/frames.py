"""Conversion of in-memory data frames to tables."""

from typing import Any

import polars as pl

from metricval.errors import InputError
from metricval.tables.grid import combine_columns
from metricval.tables.table import Table


def convert_frame(frame: Any) -> Table:
    if isinstance(frame, pl.LazyFrame):
        return Table.from_frame(frame.collect())
    if isinstance(frame, pl.DataFrame):
        return Table.from_frame(frame)
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        return _from_pandas(frame)
    raise InputError(f"Expected a path, or a polars or pandas frame, got {type(frame).__name__}.")


def _from_pandas(frame: Any) -> Table:
    """Convert column by column: `pl.from_pandas` needs pyarrow, and rejects mixed types."""
    # A named index is usually the identifier, which the clusters depend on.
    index_names = [
        name for name in frame.index.names if name is not None and name not in frame.columns
    ]
    if index_names:
        frame = frame.reset_index(index_names)
    columns = []
    for name, column in frame.items():
        values = column.to_numpy()
        if values.dtype.kind not in "biufM":
            values = column.astype(object).where(column.notna(), None).tolist()
            if len({type(value) for value in values if value is not None}) > 1:
                values = [None if value is None else str(value) for value in values]
        columns.append(pl.Series(str(name), values, nan_to_null=True))
    return combine_columns("the table", columns)
