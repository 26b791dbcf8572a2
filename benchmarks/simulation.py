"""Simulated rating studies with known parameters, for the benchmarks and the tests."""

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import logit, ndtr
from scipy.stats import poisson

LATENT_ICC = 0.5
"""The proportion of each latent variable's variance that is shared within a study."""


def draw_latent_values(rng: Generator, study_count: int, per_study: int) -> np.ndarray:
    """Draw standard normal values that have the correlation `LATENT_ICC` within a study."""
    study_effects = np.repeat(rng.normal(size=study_count), per_study)
    residuals = rng.normal(size=len(study_effects))
    return np.sqrt(LATENT_ICC) * study_effects + np.sqrt(1 - LATENT_ICC) * residuals


def simulate_rating_study(
    rng: Generator, study_count: int, per_study: int = 1, **correlations: float
) -> pl.DataFrame:
    """Simulate Poisson error counts like RadEvalX's, and a metric for each latent correlation."""
    severity = draw_latent_values(rng, study_count, per_study)
    scores = {
        name: -rho * severity
        + np.sqrt(1 - rho**2) * draw_latent_values(rng, study_count, per_study)
        for name, rho in correlations.items()
    }
    errors = poisson.cdf(np.arange(20), 1.1).searchsorted(ndtr(severity))
    study_ids = np.repeat(np.arange(study_count), per_study)
    return pl.DataFrame({"study_id": study_ids, "errors": errors, **scores})


def simulate_ordinal_study(
    rng: Generator, slope: float, study_count: int = 60, rater_count: int = 4
) -> pl.DataFrame:
    """Simulate five-level ratings whose marginal log odds ratio per SD of the score is `slope`.

    A Gaussian copula correlates a study's logistic errors, because a random effect would
    attenuate the marginal slope.
    """
    scores = rng.normal(size=study_count)
    scores = np.repeat(scores - scores.mean(), rater_count)
    scores /= scores.std(ddof=1)
    raters = np.tile(np.arange(rater_count), study_count)
    noise = logit(ndtr(draw_latent_values(rng, study_count, rater_count)))
    quality = slope * scores + 0.3 * (raters - raters.mean()) + noise
    levels = np.searchsorted([-1.8, -0.5, 0.4, 1.6], quality)
    study_ids = np.repeat(np.arange(study_count), rater_count)
    return pl.DataFrame({"study_id": study_ids, "rater": raters, "score": scores, "level": levels})
