"""Synthetic files in the layout of ReFiSco."""

from dataclasses import replace

import polars as pl
from numpy.random import Generator

from metricval.datasets.refisco import lines, reader
from metricval.datasets.refisco.reference_values import SOURCE_PROBABILITIES
from metricval.datasets.spec import SyntheticFiles
from metricval.datasets.synthetic.findings import INDICATIONS
from metricval.datasets.synthetic.pairs import Line, Statement, draw_case, generate_report
from metricval.injection.random_sampling import choose_item

# Each source's error rate and paraphrase rate per finding.
_SOURCE_RATES = {"X-REM": (0.35, 0.6), "CXR-RePaiR": (0.55, 0.6), "human": (0.15, 0.0)}


def _generate_impression(case: list[Statement], rng: Generator, source: str) -> list[Line]:
    """No study has a prior, so any comparison in a generated impression is spurious."""
    statements = [replace(statement, compared=False) for statement in case]
    impression = generate_report(statements, rng, *_SOURCE_RATES[source])
    if source != "human" and rng.random() < 0.2:
        impression.append(Line("", "No change from the prior study.", "spurious_comparison"))
    return impression


def generate_files(rng: Generator, size: int = 60) -> SyntheticFiles:
    """The sources have the published names, but their text and error rates are synthetic."""
    rows = []
    for study in range(1, size + 1):
        case = draw_case(rng)
        keys = (f"S{study:03}", choose_item(INDICATIONS, rng))
        impressions = {source: _generate_impression(case, rng, source) for source in _SOURCE_RATES}
        for rater, strictness in enumerate((-0.3, -0.1, 0.1, 0.3), 1):
            probabilities = list(SOURCE_PROBABILITIES.values())
            source = str(rng.choice(list(SOURCE_PROBABILITIES), p=probabilities))
            for line in impressions[source]:
                edit = "[no edit]"
                score = 0
                if line.category and rng.random() < 0.9:
                    edit = line.reference or "[delete]"
                    severity = rng.normal(2.7 if line.is_significant else 0.9, 0.7) + strictness
                    score = min(max(round(severity), 0), 4)
                if line.candidate or edit != "[no edit]":
                    rows.append((*keys, line.candidate, edit, score, f"rater{rater}", source))
    return {reader.FILE: pl.DataFrame(rows, list(lines.COLUMNS), orient="row")}
