"""Shared inputs of the statistics' tests."""

import polars as pl

import metricval as mv

BOOTSTRAP = mv.stats.Bootstrap(500)


def build_sample(columns, metrics=("m",), **roles):
    """Build a sample of independent rows whose target is the column "errors", unless overridden."""
    default_roles = {"errors": "errors", "cluster": "none"}
    return mv.Sample(pl.DataFrame(columns, strict=False), metrics, **default_roles | roles)


def get_first_row(table):
    return table.row(0, named=True)
