"""METEOR 1.5 (Denkowski and Lavie, 2014), aligned by the Java program in pycocoevalcap."""

import subprocess
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from shutil import which

import numpy as np
import polars as pl

from metricval.errors import InputError, format_install_hint
from metricval.metrics.aggregate import CorpusAggregate, Sums
from metricval.metrics.builtin import HEART_PAIR
from metricval.metrics.builtin.coco import ORACLE, PERFECT_PAIR_LENGTH, TOKENIZATION, tokenize_texts
from metricval.metrics.errors import BatchError
from metricval.metrics.spec import (
    KnownAnswer,
    MetricSpec,
    Scorer,
    SimilarityOutput,
    build_signature,
)

# The parameters for English, as in the program's ranking task.
_ALPHA = 0.85
_BETA = 0.2
_GAMMA = 0.6
_DELTA = 0.75
# Exact, stem, synonym and paraphrase matches.
_MATCHER_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])

_FIELD_COUNT = 23
_FIELD_SEPARATOR = "|||"
# Each batch starts a JVM, which takes seconds to load the paraphrase table.
_BATCH_ROWS = 5_000
_STATISTICS = (
    "candidate_length",
    "reference_length",
    "candidate_matches",
    "reference_matches",
    "matched_words",
    "chunks",
)


def _compute_meteor(sums: Sums) -> np.ndarray:
    with np.errstate(all="ignore"):
        precision = sums["candidate_matches"] / sums["candidate_length"]
        recall = sums["reference_matches"] / sums["reference_length"]
        f_measure = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        penalty = _GAMMA * (sums["chunks"] / sums["matched_words"]) ** _BETA
    return np.where(sums["matched_words"] > 0, f_measure * (1 - penalty), 0.0)


def _score_meteor(pairs: pl.DataFrame) -> pl.DataFrame:
    # Each group of fields has the candidate's count, then the reference's.
    fields = _align_pairs(pairs).T
    lengths, function_words = fields[:4].reshape(2, 2, -1)
    matches = np.tensordot(_MATCHER_WEIGHTS, fields[4:20].reshape(4, 2, 2, -1), 1)
    chunks = fields[20]
    matched_words = fields[21:]
    # A complete match in one chunk adds no fragmentation.
    is_complete = (matched_words == lengths).all(axis=0) & (chunks == 1)
    columns = (
        *(_DELTA * (lengths - function_words) + (1 - _DELTA) * function_words),
        *(_DELTA * matches[0] + (1 - _DELTA) * matches[1]),
        matched_words.mean(axis=0),
        np.where(is_complete, 0.0, chunks),
    )
    statistics = dict(zip(_STATISTICS, columns, strict=True))
    return pl.DataFrame({"meteor": _compute_meteor(statistics)} | statistics)


def _align_pairs(pairs: pl.DataFrame) -> np.ndarray:
    """Return the alignment counts that METEOR prints, with one row per pair."""
    references, candidates = (
        tokenize_texts(texts.str.replace_all(_FIELD_SEPARATOR, "", literal=True)).list.join(" ")
        for texts in pairs.select("reference", "candidate")
    )
    requests = "".join(
        f"SCORE {_FIELD_SEPARATOR} {reference} {_FIELD_SEPARATOR} {candidate}\n"
        for reference, candidate in zip(references, candidates, strict=True)
    )
    command = ["java", "-Xmx2G", "-Dfile.encoding=UTF-8", "-jar", str(_find_jar())]
    command += ["-", "-", "-stdio", "-l", "en", "-norm"]
    process = subprocess.run(command, input=requests.encode(), capture_output=True, check=False)
    fields = process.stdout.split()
    if process.returncode or len(fields) != _FIELD_COUNT * len(pairs):
        # The JVM's own message is omitted, because it can quote a report.
        raise BatchError(
            f"failed: Java exited with status {process.returncode} after "
            f"{len(fields) // _FIELD_COUNT:,} of {len(pairs):,} pairs. Check that `java -version` "
            "runs, and that 2 GB of memory are free."
        )
    return np.array(fields, dtype=np.float64).reshape(len(pairs), _FIELD_COUNT)


def _find_jar() -> Path:
    package = find_spec("pycocoevalcap")
    if package is None or not package.submodule_search_locations:
        raise InputError(f"meteor requires pycocoevalcap. {format_install_hint('meteor')}")
    return Path(package.submodule_search_locations[0], "meteor", "meteor-1.5.jar")


@dataclass(frozen=True, eq=False, kw_only=True)
class _JavaMetricSpec(MetricSpec):
    @property
    def missing_libraries(self) -> list[str]:
        java = [] if which("java") else ["a Java runtime on PATH, which is installed separately"]
        return [*super().missing_libraries, *java]


SPEC = _JavaMetricSpec(
    name="meteor",
    outputs=(
        SimilarityOutput(
            "meteor",
            "METEOR",
            variant=f"version 1.5, English, {TOKENIZATION}",
            aggregate=CorpusAggregate(_STATISTICS, _compute_meteor),
            # Every word matches, and a complete match has no chunks.
            perfect_pair=(*[PERFECT_PAIR_LENGTH] * 5, 0),
        ),
    ),
    loader=lambda _: Scorer(
        _score_meteor, build_signature("pycocoevalcap"), batch_rows=_BATCH_ROWS, cached=True
    ),
    extra="meteor",
    libraries=("pycocoevalcap",),
    citations=("meteor", "cococaptions"),
    known_answers=(KnownAnswer("meteor", *HEART_PAIR, 0.317154, ORACLE),),
)
