"""Time and peak memory of each command, on synthetic inputs of typical and of large size.

Run `python -m benchmarks.scale [KEYWORD ...]`. Keywords select the cases whose names contain them.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

import metricval as mv
from benchmarks.simulation import simulate_ordinal_study, simulate_rating_study
from benchmarks.timing import measure_command

# A faster command is run three times, and its minimum is reported.
_REPEAT_THRESHOLD_SECONDS = 15


class Case(NamedTuple):
    name: str
    command: str
    write_input: Callable[[], object] = lambda: None
    """Writes the command's input into the working directory."""


def build_validate_case(row_count: int, metric_count: int) -> Case:
    correlations = {f"m{index}": 0.6 / (index + 1) for index in range(metric_count)}

    def write_ratings() -> None:
        ratings = simulate_rating_study(np.random.default_rng(0), row_count // 4, 4, **correlations)
        ratings.write_csv("in.csv")

    name = f"`validate`, {row_count:,} rows, {metric_count} metrics"
    command = f"validate in.csv --metrics {','.join(correlations)} --errors errors"
    return Case(name, command, write_ratings)


def write_pairs(row_count: int) -> None:
    pairs = mv.datasets.synthetic_pairs(min(row_count // 4, 5_000), 4)["reference", "candidate"]
    pairs = pairs[np.arange(row_count) % pairs.height].with_row_index("study_id")
    # The suffix makes every pair distinct.
    suffix = pl.format(" Film {}.", "study_id")
    pairs.with_columns(pl.col("reference", "candidate") + suffix).write_csv("in.csv")


def write_ordinal_ratings(study_count: int, rater_count: int) -> None:
    simulate_ordinal_study(np.random.default_rng(0), 0.8, study_count, rater_count).write_csv(
        "in.csv"
    )


def write_dataset(name: str, size: int | None = None) -> None:
    mv.datasets.stand_in(name, "in", size=size)


def iter_cases() -> Iterator[Case]:
    yield Case("`--help`", "--help")
    yield Case("`demo`", "demo")
    for name, path in (("radevalx", "in"), ("rexval", "in"), ("refisco", "in/refisco-v0.csv")):
        yield Case(f"`{name}`", f"{name} {path}", partial(write_dataset, name))
    for row_count, metric_count in ((200, 3), (2_000, 3), (200, 30), (100_000, 3)):
        yield build_validate_case(row_count, metric_count)
    name, command, write_input = build_validate_case(200, 3)
    yield Case(f"{name}, 100,000 resamples", f"{command} --resamples 100000", write_input)
    for study_count, rater_count in ((60, 4), (600, 40)):
        yield Case(
            f"`validate --ordinal`, {study_count} pairs, {rater_count} raters",
            "validate in.csv --metrics score --rating level --rater rater --ordinal",
            partial(write_ordinal_ratings, study_count, rater_count),
        )
    for row_count in (1_000, 1_000_000):
        yield Case(
            f"`score`, {row_count:,} pairs, BLEU and ROUGE-L",
            "score in.csv --metrics bleu2,bleu4,rouge_l --out out.csv",
            partial(write_pairs, row_count),
        )
    for row_count in (500, 5_000):
        yield Case(
            f"`sensitivity`, {row_count:,} reports, BLEU-2",
            "sensitivity in.csv --text reference --metrics bleu2",
            partial(write_pairs, row_count),
        )
    yield Case(
        "`sheets`, 2,000 pairs, 10 raters",
        "sheets in.csv --raters A,B,C,D,E,F,G,H,I,J --out out",
        partial(write_pairs, 2_000),
    )
    for size in (2_700, 200_000):
        yield Case(
            f"`rexerr`, {size:,} reports, BLEU-2",
            "rexerr in --metrics bleu2",
            partial(write_dataset, "rexerr", size),
        )


def measure_case(case: Case) -> tuple[float, float]:
    with TemporaryDirectory() as directory, chdir(directory):
        case.write_input()
        return measure_command(*case.command.split())


def main(keywords: list[str]) -> None:
    print("| Command | Seconds | Peak GB |\n|---|--:|--:|")
    for case in iter_cases():
        if all(keyword in case.name for keyword in keywords):
            measurements = [measure_case(case)]
            if measurements[0][0] < _REPEAT_THRESHOLD_SECONDS:
                measurements += [measure_case(case) for _ in range(2)]
            seconds, gigabytes = min(measurements)
            print(f"| {case.name} | {seconds:.3g} | {gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
