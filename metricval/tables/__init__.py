"""Read a file or a data frame as a validated table."""

from metricval.tables.read import read_table
from metricval.tables.table import Table

__all__ = ["Table", "read_table"]
