"""Samples from fixed populations of two systems' outputs, for the corpus-level intervals."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

import metricval as mv
from benchmarks.calibration.designs import Design
from benchmarks.calibration.tally import Result
from metricval.data.groups import Groups
from metricval.metrics import plan_scoring
from metricval.metrics.builtin.chexbert_labels import CORPUS_OUTPUTS
from metricval.stats import Bootstrap
from metricval.stats.label_scores import estimate_label_scores
from metricval.stats.system_scores import PairStatistics, estimate_system_scores
from metricval.studies.score_summary import build_pair_statistics
from metricval.tables import Table

_STUDY_COUNT = 3_000
_PREVALENCES = (0.07, 0.3, 0.35, 0.06, 0.2, 0.05, 0.08, 0.25, 0.02, 0.3, 0.03, 0.04, 0.4, 0.15)


@cache
def _build_population() -> dict[str, PairStatistics]:
    """Return each metric's statistics: all studies of one system, and then of the other."""
    pairs = mv.datasets.synthetic_pairs(_STUDY_COUNT, 2).sort("system", "study_id")
    metrics = ["bleu4", "coco_bleu4", "coco_rouge_l", "cider"]
    columns = plan_scoring(Table.from_frame(pairs), metrics).run().columns
    population = {column.name: build_pair_statistics(column) for column in columns}
    rng = np.random.default_rng(0)
    shape = (2, _STUDY_COUNT, len(_PREVALENCES))
    reference = rng.random(shape[1:]) < _PREVALENCES
    candidate = rng.random(shape) < np.where(reference, 0.5, 0.4 * np.array(_PREVALENCES))
    outcomes = [reference & candidate, ~reference & candidate, reference & ~candidate]
    terms = np.stack(outcomes, axis=-1).reshape(pairs.height, -1).astype(float)
    for output in CORPUS_OUTPUTS[:2]:
        population[output.name] = PairStatistics(
            terms, output.aggregate.compute_scores, perfect_terms=output.perfect_pair
        )
    return population


def sample_studies(rng: Generator, design: Design) -> np.ndarray:
    if len(design.sizes) > _STUDY_COUNT:
        return np.arange(_STUDY_COUNT)
    return rng.integers(_STUDY_COUNT, size=len(design.sizes))


def analyze_corpus(indices: np.ndarray, bootstrap: Bootstrap) -> Result:
    rows = np.concatenate([indices, indices + _STUDY_COUNT])
    scores = {
        name: replace(statistics, terms=statistics.terms[rows])
        for name, statistics in _build_population().items()
    }
    studies = np.tile(np.arange(len(indices)), 2)
    systems = Groups("system", np.repeat([0, 1], len(indices)), ("first", "second"))
    values, differences = estimate_system_scores(scores, systems, studies, studies, bootstrap)
    # The true positives, false positives and false negatives of a rare and of a common label.
    counts = scores[CORPUS_OUTPUTS[0].name].terms
    label_counts = {("chexbert", "rare"): counts[:, :3], ("chexbert", "common"): counts[:, 3:6]}
    labels = estimate_label_scores(label_counts, systems, studies, bootstrap)
    return Result(
        {"system_scores": values, "system_differences": differences, "label_scores": labels}
    )
