"""The synthetic pairs that ship with the package."""

from importlib.resources import files

import polars as pl


def demo() -> pl.DataFrame:
    """Load 120 synthetic chest X-ray report pairs.

    Returns
    -------
    polars.DataFrame
        The pairs, the counts of the errors that were inserted, and their real BERTScore.
    """
    return pl.read_csv(files("metricval.datasets").joinpath("demo.csv").read_bytes())
