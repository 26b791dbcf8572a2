"""Synthetic files in the layout of ReXVal."""

import polars as pl
from numpy.random import Generator

from metricval.datasets.rexval import reader
from metricval.datasets.spec import SyntheticFiles
from metricval.datasets.synthetic.pairs import draw_pairs, simulate_rater_count
from metricval.taxonomy import ERROR_CATEGORIES, SIGNIFICANCE_LEVELS


def generate_files(rng: Generator, size: int = 50) -> SyntheticFiles:
    pairs = draw_pairs(rng, size, 4)
    texts = pairs.gather_every(4).select("study_id", gt_report="reference")
    texts = texts.with_columns(
        pairs["candidate"].gather_every(4, index).alias(name)
        for index, name in enumerate(reader.CANDIDATES)
    )
    counts = [
        {
            "study_number": index // 4,
            "candidate_type": reader.CANDIDATES[index % 4],
            "error_category": number,
            "rater_index": rater,
            "clinically_significant": level == "significant",
            "num_errors": simulate_rater_count(rng, pair[f"{level}_{name}"]),
        }
        for index, pair in enumerate(pairs.iter_rows(named=True))
        for number, name in enumerate(ERROR_CATEGORIES[:6], 1)
        for rater in range(6)
        for level in SIGNIFICANCE_LEVELS
    ]
    return {reader.TEXT_FILE: texts, reader.COUNT_FILE: pl.DataFrame(counts)}
