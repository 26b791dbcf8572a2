"""Synthetic files in the layout of RadEvalX."""

import polars as pl
from numpy.random import Generator

from metricval.datasets.radevalx import reader
from metricval.datasets.spec import SyntheticFiles
from metricval.datasets.synthetic.pairs import draw_pairs
from metricval.taxonomy import ERROR_CATEGORIES, SIGNIFICANCE_LEVELS


def generate_files(rng: Generator, size: int = 100) -> SyntheticFiles:
    """Simulate each stored score as a baseline, minus a penalty per error, plus noise."""
    pairs = draw_pairs(rng, round(size * 5.9), 2).filter(system="verbatim")
    pairs = pairs.rename({"study_id": "report_id"})
    weighted_errors = pairs["significant"] + 0.5 * pairs["insignificant"]
    shared_noise = rng.normal(0, 1, pairs.height)
    baselines = (0.3, 0.4, 0.6, 0.7, 0.45)
    noise_scales = (0.1, 0.1, 0.08, 0.04, 0.07)
    scores = {}
    for name, baseline, scale in zip(reader.METRICS, baselines, noise_scales, strict=False):
        noise = scale * (shared_noise + rng.normal(0, 1, pairs.height))
        scores[name] = (baseline - 0.05 * weighted_errors + noise).clip(0, 0.99)
    scores["radcliq"] = 3.4 - 1.8 * (scores["bleu_2"] + scores["radgraph_f1"])
    files = {reader.SCORES: pairs.select("report_id", id=pl.int_range(pl.len()), **scores)}
    file_names = (reader.SIGNIFICANT_FILE, reader.INSIGNIFICANT_FILE)
    for level, name in zip(SIGNIFICANCE_LEVELS, file_names, strict=True):
        counts = {
            str(number): pl.col(f"{level}_{category}").replace(0, None)
            for number, category in enumerate(ERROR_CATEGORIES, 1)
        }
        files[name] = pairs.head(size).select(
            "report_id", ground_truth="reference", **{"M2Tr-Generation": "candidate"}, **counts
        )
    return files
