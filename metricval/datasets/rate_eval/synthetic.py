"""Synthetic files in the layout of RaTE-Eval."""

import polars as pl
from numpy.random import Generator

from metricval.datasets.rate_eval import reader
from metricval.datasets.spec import SyntheticFiles
from metricval.datasets.synthetic.pairs import draw_pairs


def generate_files(rng: Generator, size: int = 370) -> SyntheticFiles:
    def draw_rated_pairs(**columns: pl.Expr) -> pl.DataFrame:
        pairs = draw_pairs(rng, size, 2).filter(system="verbatim")
        return pairs.select(gt_report="reference", similar_report="candidate", **columns)

    errors = pl.col("significant") + 0.5 * pl.col("insignificant")
    sentence_columns = {
        "normalized": errors / pl.col("reference").str.count_matches(r"\."),
        "file_name": pl.lit("chest"),
    }
    directories = reader.TASK_DIRECTORIES
    return {
        f"{directories['sentence']}/rate_train.csv": draw_rated_pairs(**sentence_columns),
        f"{directories['sentence']}/rate_test.csv": draw_rated_pairs(**sentence_columns),
        f"{directories['paragraph']}/rate_test.csv": draw_rated_pairs(
            Score=(5 - errors).floor().clip(0), type=pl.lit("chest")
        ),
    }
