"""Synthetic files in the layout of RadEval Expert."""

import polars as pl
from numpy.random import Generator

from metricval.datasets.radeval_expert import reader
from metricval.datasets.spec import SyntheticFiles
from metricval.datasets.synthetic.pairs import draw_pairs, simulate_rater_count
from metricval.taxonomy import SIGNIFICANCE_LEVELS


def generate_files(rng: Generator, size: int = 208) -> SyntheticFiles:
    def format_annotation(pair: dict) -> str:
        lines = []
        for level in SIGNIFICANCE_LEVELS:
            lines.append(f"{level.capitalize()}:")
            for number, name in enumerate(reader.CATEGORIES, 1):
                count = simulate_rater_count(rng, pair.get(f"{level}_{name}", 0))
                lines.append(f"{number}. {name.replace('_', ' ').capitalize()}: {count}")
        return "\n".join(lines)

    rows = [
        {
            "annotator": f"rater{index % 4 + 1}",
            "type": ("findings", "impression")[index % 3 == 0],
            "ground_truth": study["reference"][0],
            "images_path": f"images/{study['study_id'][0]}.jpg",
            **{f"prediction{number}": text for number, text in enumerate(study["candidate"], 1)},
            **{
                f"annotation{number}": format_annotation(pair)
                for number, pair in enumerate(study.to_dicts(), 1)
            },
        }
        for index, study in enumerate(draw_pairs(rng, size, 3).partition_by("study_id"))
    ]
    return {reader.FILE: pl.DataFrame(rows)}
