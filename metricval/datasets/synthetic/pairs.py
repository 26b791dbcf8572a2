"""Generation of synthetic report pairs, sentence by sentence, with known errors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.random import Generator

from metricval.datasets.synthetic.findings import (
    ASSERTION_TEMPLATES,
    COMPARISON_SUFFIXES,
    FINDINGS,
    HEDGE_TEMPLATES,
    Finding,
)
from metricval.injection.random_sampling import choose_item
from metricval.taxonomy import ERROR_CATEGORIES, SIGNIFICANCE_LEVELS

# Each synthetic system's error rate and paraphrase rate per finding.
SYSTEMS = {
    "careful": (0.18, 0.6),
    "verbatim": (0.42, 0.25),
    "hasty": (0.62, 0.6),
    "fluent": (0.32, 0.85),
}
_FALSE_FINDING_FACTOR = 0.13  # multiplies the error rate for a finding that is absent
_SIDES = ("left", "right")


@dataclass(frozen=True)
class Statement:
    """A report's statement about one finding. `variant` selects its templates."""

    finding: Finding
    present: bool
    size: str
    side: str
    hedged: bool
    compared: bool
    variant: int

    def __str__(self) -> str:
        if not self.present:
            return self._select_template(self.finding.negations)
        phrase = self._select_template(self.finding.phrases).format(size=self.size, side=self.side)
        template = self._select_template(HEDGE_TEMPLATES if self.hedged else ASSERTION_TEMPLATES)
        text = template.format(phrase) + self._select_template(COMPARISON_SUFFIXES) * self.compared
        return f"{text[0].upper()}{text[1:]}."

    def _select_template(self, templates: tuple[str, ...]) -> str:
        return templates[self.variant % len(templates)] if templates else ""


@dataclass(frozen=True)
class Line:
    reference: str
    candidate: str
    category: str | None = None
    is_significant: bool = False


def draw_case(rng: Generator) -> list[Statement]:
    prevalence_factor = rng.uniform(0.5, 1.9)
    draws = rng.random((len(FINDINGS), 4)).tolist()
    return [
        Statement(
            finding,
            presence_draw < finding.prevalence * prevalence_factor,
            choose_item(finding.sizes, rng),
            choose_item(_SIDES, rng),
            hedge_draw < 0.12,
            comparison_draw < 0.2,
            int(variant_draw * 30),
        )
        for finding, (presence_draw, hedge_draw, comparison_draw, variant_draw) in zip(
            FINDINGS, draws, strict=True
        )
    ]


def generate_report(
    case: list[Statement], rng: Generator, error_rate: float, paraphrase_rate: float
) -> list[Line]:
    """Return each reference sentence of `case`, with a simulated system's version of it."""
    lines = []
    for truth in case:
        statement = truth
        if rng.random() < paraphrase_rate:
            statement = replace(truth, variant=int(rng.integers(30)))
        category = None
        if rng.random() < error_rate * (1 if truth.present else _FALSE_FINDING_FACTOR):
            category, statement = choose_item(_list_possible_errors(statement), rng)
        if str(truth) or str(statement):
            # An omitted finding has no sentence, not a negation.
            text = "" if category == "omitted_finding" else str(statement)
            lines.append(Line(str(truth), text, category, truth.finding.is_significant))
    return lines


def _list_possible_errors(statement: Statement) -> list[tuple[str, Statement]]:
    if not statement.present:
        return [("false_finding", replace(statement, present=True, hedged=False, compared=False))]
    phrase = statement.finding.phrases[0]
    sizes = statement.finding.sizes
    other_size = sizes[(sizes.index(statement.size) + 1) % len(sizes)]
    return [
        *[("omitted_finding", replace(statement, present=False))] * 4,
        *[("wrong_location", replace(statement, side=_SIDES[statement.side == "left"]))]
        * ("{side}" in phrase),
        *[("wrong_severity", replace(statement, size=other_size))] * ("{size}" in phrase),
        *[("omitted_comparison", replace(statement, compared=False))] * 4 * statement.compared,
        *[("spurious_comparison", replace(statement, compared=True))] * (not statement.compared),
        (
            "omitted_uncertainty" if statement.hedged else "spurious_uncertainty",
            replace(statement, hedged=not statement.hedged),
        ),
    ]


def join_sentences(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def synthetic_pairs(studies: int = 40, systems: int = 3, seed: int = 0) -> pl.DataFrame:
    """Generate synthetic chest X-ray report pairs with known error counts.

    Parameters
    ----------
    studies
        Number of studies. Each has one reference report.
    systems
        Number of simulated report generators, of which at most four are used. Each writes one
        candidate per study.
    seed
        Seed of the random generator.

    Returns
    -------
    polars.DataFrame
        One row per study and system, with `study_id`, `system`, `reference`, `candidate`, the
        counts `significant` and `insignificant`, each count by category (as in
        `significant_false_finding`), and `synthetic`.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for study in range(1, studies + 1):
        case = draw_case(rng)
        for system, rates in list(SYSTEMS.items())[:systems]:
            lines = generate_report(case, rng, *rates)
            texts = {
                "reference": join_sentences(line.reference for line in lines),
                "candidate": join_sentences(line.candidate for line in lines),
            }
            keys = {"study_id": f"S{study:03}", "system": system}
            rows.append({**keys, **texts, **_count_errors(lines), "synthetic": True})
    return pl.DataFrame(rows)


def _count_errors(lines: list[Line]) -> dict[str, int]:
    """Count the errors by significance level, and by level and category."""
    names = [f"{level}_{name}" for level in SIGNIFICANCE_LEVELS for name in ERROR_CATEGORIES]
    counts = dict.fromkeys([*SIGNIFICANCE_LEVELS, *names], 0)
    for line in lines:
        if line.category:
            level = "significant" if line.is_significant else "insignificant"
            counts[level] += 1
            counts[f"{level}_{line.category}"] += 1
    return counts


def draw_pairs(rng: Generator, studies: int, systems: int) -> pl.DataFrame:
    return synthetic_pairs(studies, systems, int(rng.integers(2**31)))


def simulate_rater_count(rng: Generator, count: int) -> int:
    """Return `count` as observed by a rater with false negatives and rare false positives."""
    return int(rng.binomial(count, 0.85) + (rng.random() < 0.02))
