"""Helpers for the tests of the metrics."""

import os
import random
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from metricval.metrics import Scores, plan_scoring
from metricval.metrics.execution.plan import ScoringPlan
from metricval.options import ScoringOptions
from metricval.tables import Table

ROOT = Path(__file__).parents[2]

CORPUS_LEXICAL_NAMES = [*(f"coco_bleu{order}" for order in range(1, 5)), "coco_rouge_l", "cider"]

SENTENCES = [
    "The heart is mildly enlarged.",
    "Heart size is normal.",
    "There is a small left pleural effusion.",
    "No pneumothorax is seen.",
    "The lungs are clear.",
    "Patchy opacity at the right base (new), likely pneumonia.",
    "The tube ends 4.5 cm above the carina.",
    "Degenerative changes of the thoracic spine are noted.",
    "Impression: edema and/or atelectasis?",
    "Stable mediastinal contours!",
]


def generate_reports(count: int, seed: int = 0) -> list[str]:
    generator = random.Random(seed)
    return [" ".join(generator.sample(SENTENCES, generator.randint(1, 5))) for _ in range(count)]


def build_pairs(references: list, candidates: list, **columns: list) -> pl.DataFrame:
    texts = {"reference": references, "candidate": candidates}
    return pl.DataFrame(texts | columns, schema_overrides=dict.fromkeys(texts, pl.String))


def generate_pairs(count: int = 12) -> pl.DataFrame:
    return build_pairs(generate_reports(count, seed=1), generate_reports(count, seed=2))


def plan_metrics(frame: pl.DataFrame, *metrics, recompute=(), texts=None, **options) -> ScoringPlan:
    table = Table.from_frame(frame)
    return plan_scoring(table, metrics, ScoringOptions(**options), texts, recompute=recompute)


def score_pairs(frame: pl.DataFrame, *metrics, **options) -> Scores:
    return plan_metrics(frame, *metrics, **options).run()


def load_model(metric: str, model_paths: dict[str, Path]):
    return plan_metrics(generate_pairs(1), metric, model=model_paths).steps[0].scorer.load()


def list_note_codes(scores: Scores) -> list[str]:
    return [note.code for note in scores.notes]


def read_upstream_scores() -> pl.DataFrame:
    """Read 590 pairs that CXR-Report-Metric scored with the published weights, or skip the test."""
    path = ROOT.parent / "shared/data/iu_xray/scored_pairs.csv"
    if not path.exists():
        pytest.skip("the Indiana University pairs are not beside the checkout")
    return pl.read_csv(path)


def start_script(code: str, *arguments: object, **environment: str) -> subprocess.Popen:
    """Run `code` in a subprocess, which can import this module as `support`.

    Outside pytest, `tests` resolves to a package that radgraph installs.
    """
    paths = [str(ROOT), str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def read_stdout(process: subprocess.Popen) -> str:
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == 0, stderr
    return stdout.strip()
