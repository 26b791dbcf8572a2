"""Simulated studies with known properties.

Counts are Poisson with a log-normal rate. About half are 0, and a study effect carries half of the
latent variance.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import expit, logit, ndtr

from metricval.stats.trials import Trials

USELESS_METRICS = [f"noise{index}" for index in range(8)]
RATER_VARIANCE = 0.25
SLOPE = 0.8
RATER_EFFECT = 0.3
THRESHOLDS = (-1.8, -0.5, 0.4, 1.6)
_POPULATION_ROWS = 60_000


@dataclass(frozen=True)
class Design:
    name: str
    sizes: tuple[int, ...]
    """Number of candidates of each study."""
    rater_count: int = 1
    overlap: float = 1.0
    """Share of the studies that every rater sees. Each other study has one rater."""

    @property
    def studies(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def to_population(self) -> Design:
        """Repeat the design until an estimate's sampling error is negligible."""
        return replace(self, sizes=self.sizes * (_POPULATION_ROWS // sum(self.sizes)))

    def draw_latent(self, rng: Generator) -> np.ndarray:
        study_effects = np.repeat(rng.normal(size=len(self.sizes)), self.sizes)
        return (study_effects + rng.normal(size=len(study_effects))) / np.sqrt(2)


DESIGNS = (
    Design("30 x 1", (1,) * 30),
    Design("100 x 1", (1,) * 100),
    Design("20 x 4", (4,) * 20),
    Design("50 x 4", (4,) * 50),
    Design("208 x 3", (3,) * 208),
    Design("unbalanced", (30, 20, 10, 8, 6, *(3,) * 5, *(2,) * 5, *(1,) * 15)),
)
RATER_DESIGNS = (
    Design("50 x 4 x 6", (4,) * 50, 6),
    Design("60 x 1 x 4", (1,) * 60, 4),
    Design("sheets", (4,) * 48, 3, overlap=0.25),
)
SYSTEM_DESIGN = Design("30 x 8", (8,) * 30)


def draw_counts(rng: Generator, design: Design, rate: np.ndarray | float = 1.0) -> np.ndarray:
    return rng.poisson(rate * np.exp(design.draw_latent(rng) - 0.3))


def draw_scores(rng: Generator, design: Design, counts: np.ndarray) -> dict[str, np.ndarray]:
    """Draw scores with a linear and with a saturating response to `counts`."""
    return {
        "linear": -0.5 * counts + design.draw_latent(rng),
        "saturating": 2 * np.exp(-counts / 2) + 0.6 * design.draw_latent(rng),
    }


def simulate_counts(rng: Generator, design: Design, is_useless: bool = False) -> pl.DataFrame:
    """Simulate one count per pair. One site has 2.5 times the error rate of the other."""
    site = rng.integers(2, size=len(design.sizes))[design.studies]
    counts = draw_counts(rng, design, np.where(site, 1.45, 0.58))
    significant = rng.binomial(counts, expit(0.8 - 0.35 * counts))
    scores = draw_scores(rng, design, counts)
    if is_useless:
        scores = {name: design.draw_latent(rng) for name in USELESS_METRICS}
    words = pl.Series(["word " * count for count in range(60)])
    return pl.DataFrame(
        {
            "study_id": design.studies,
            "site": site,
            "errors": counts,
            # Reports with many errors have mostly insignificant ones.
            "significant": significant,
            "insignificant": counts - significant,
            "category": rng.binomial(counts, 0.6),
            "severity_aware": -0.2 * counts - 0.8 * significant + 0.6 * design.draw_latent(rng),
            "predicted": rng.poisson(0.3 + 0.7 * counts),
            "reference": words.gather(rng.integers(20, 60, len(design.sizes))[design.studies]),
            "candidate": words.gather(rng.integers(20, 60, len(counts))),
            **scores,
        }
    )


def simulate_rounded_scores(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate a score, its rounded version, an equally good score and useless ones."""
    counts = draw_counts(rng, design)
    best, equal = (-counts + 0.7 * design.draw_latent(rng) for _ in range(2))
    useless = {name: design.draw_latent(rng) for name in USELESS_METRICS[:5]}
    scores = {"best": best, "equal": equal, "rounded": np.minimum(best.round(), 0), **useless}
    return pl.DataFrame({"study_id": design.studies, "errors": counts, **scores})


def simulate_systems(rng: Generator, design: Design, spread: float) -> pl.DataFrame:
    """Simulate systems whose log error rates span `spread`."""
    systems = np.tile(np.arange(design.sizes[0]), len(design.sizes))
    counts = draw_counts(rng, design, np.exp(spread * (systems / systems.max() - 0.5)))
    columns = {"study_id": design.studies, "system": systems, "errors": counts}
    return pl.DataFrame(columns | draw_scores(rng, design, counts))


def simulate_raters(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate each rater's counts, and a Gaussian rating with a random effect per rater."""
    pairs = simulate_counts(rng, design).with_row_index("pair_id")
    pairs = pairs.with_columns(quality=design.draw_latent(rng))
    table = pairs.join(pl.DataFrame({"rater": range(design.rater_count)}), how="cross")
    is_shared = pl.col("study_id") < design.overlap * len(design.sizes)
    table = table.filter(is_shared | (pl.col("study_id") % design.rater_count == pl.col("rater")))
    significant, insignificant = (
        table[name].to_numpy() for name in ("significant", "insignificant")
    )
    # Insignificant errors are counted less reliably.
    significant = rng.binomial(significant, 0.9) + rng.poisson(0.05, table.height)
    insignificant = rng.binomial(insignificant, 0.9) + rng.poisson(0.6, table.height)
    rater_effects = rng.normal(0, RATER_VARIANCE**0.5, design.rater_count)[table["rater"]]
    return table.drop("reference", "candidate").with_columns(
        significant=significant,
        insignificant=insignificant,
        errors=significant + insignificant,
        quality=pl.col("quality") + rater_effects + rng.normal(size=table.height),
    )


def simulate_levels(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate five levels that follow a proportional-odds model, with a Gaussian copula."""
    studies = np.repeat(design.studies, design.rater_count)
    raters = np.tile(np.arange(design.rater_count), len(design.studies))
    scores = np.repeat(design.draw_latent(rng), design.rater_count)
    latent = (rng.normal(size=len(design.sizes))[studies] + rng.normal(size=len(studies))) / 2**0.5
    quality = SLOPE * scores + RATER_EFFECT * (raters - raters.mean()) + logit(ndtr(latent))
    return pl.DataFrame(
        {
            "study_id": studies,
            "pair_id": np.arange(len(studies)) // design.rater_count,
            "rater": raters,
            "linear": scores,
            "level": np.searchsorted(THRESHOLDS, quality),
        }
    )


def simulate_trials(rng: Generator, design: Design) -> Trials:
    """Simulate versions of reports. `blind` penalises every change alike."""
    versions = pl.DataFrame(
        [
            ("original", 0, None, None),
            ("unrelated", 8, None, None),
            *[("single", 1, name, False) for name in ("severity", "location")],
            *[("single", 1, name, True) for name in ("typo", "reorder")],
            *[(series, dose, None, None) for series in ("mixed", "clinical") for dose in (1, 2)],
        ],
        ["series", "dose", "error_type", "harmless"],
        orient="row",
    )
    reports = pl.DataFrame({"cluster": design.studies}).with_row_index("report")
    table = reports.join(versions, how="cross", maintain_order="left_right")
    table = table.with_columns(size=rng.integers(3, size=table.height))
    scale = np.exp(0.3 * design.draw_latent(rng))[table["report"]] * table["dose"].to_numpy()
    is_clinical = ~table["harmless"].fill_null(False).to_numpy()
    blind, aware = scale * rng.gamma(4, 0.01, (2, table.height))
    return Trials(table, {"blind": 1 - blind, "aware": 1 - aware * (1 + is_clinical)})


def simulate_answers(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate two equally accurate models' answers, on three ordered levels."""
    truth = rng.choice(3, len(design.studies), p=[0.5, 0.3, 0.2])
    answers = {
        name: np.where(design.draw_latent(rng) < 0.3, truth, rng.integers(3, size=len(truth)))
        for name in ("first", "second")
    }
    return pl.DataFrame({"study_id": design.studies, "truth": truth, **answers})


def simulate_missing_scores(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate a judge that fails mostly on bad reports, and a metric that fails at random."""
    table = simulate_counts(rng, design)
    counts = table["errors"].to_numpy()
    judge = -counts + 0.7 * design.draw_latent(rng)
    judge[rng.random(len(counts)) < expit(counts - 2.8)] = np.nan
    is_missing = pl.Series(rng.random(len(counts)) < 0.2)
    return table.with_columns(judge=judge, linear=table["linear"].set(is_missing, None))


def simulate_nonrandom_raters(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate two raters whose texts differ in score and whose counts differ in rate."""
    raters = design.studies % 2
    return pl.DataFrame(
        {
            "study_id": design.studies,
            "pair_id": np.arange(len(raters)),
            "rater": raters,
            "errors": draw_counts(rng, design, 1 + raters),
            "noise0": design.draw_latent(rng) - 0.6 * raters,
        }
    )


def simulate_annotations(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate ReFiSco's annotations, from two sources of equal quality."""
    size = len(design.studies)
    levels = np.searchsorted([-0.9, -0.3, 0.2, 1.0], design.draw_latent(rng))
    lines = 1 + rng.poisson(3, size)
    edits = (
        "deletions comparison_deletions substitutions insertions edited_scored_0 scored_not_edited"
    )
    return pl.DataFrame(
        {
            "id": design.studies,
            "annotator": np.arange(size) % 4,
            "source": rng.choice(["first", "second"], size),
            "mes": levels,
            "aes": levels * rng.random(size),
            "aes_all_lines": levels * rng.random(size),
            "lines": lines,
            **{name: rng.binomial(lines, 0.1 + 0.05 * levels) for name in edits.split()},
        }
    )


def simulate_error_classes(rng: Generator, design: Design) -> pl.DataFrame:
    """Simulate the error classes that ReXErr requests and labels, and the clinicians' review."""
    is_requested = design.draw_latent(rng) < 0.2
    is_labelled = is_requested & (design.draw_latent(rng) < 0.5)
    classes = pl.Series([[], ["typo"]], dtype=pl.List(pl.String))
    return pl.DataFrame(
        {
            "cluster": design.studies,
            "asked": classes.gather(is_requested.astype(int)),
            "labelled": classes.gather(is_labelled.astype(int)),
            "acceptable": rng.random(len(is_requested)) < 0.83,
        }
    )
