"""Clustered designs with skewed counts, and a jackknife by refitting."""

import numpy as np

UNBALANCED_SIZES = [30, 20, 10, 8, 6, *[3] * 5, *[2] * 5, *[1] * 15]


def build_clusters(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def draw_latent_values(rng, clusters):
    """Draw standard normal values, half of whose variance is shared within a cluster."""
    effects = rng.normal(size=clusters.max() + 1)[clusters]
    return (effects + rng.normal(size=len(clusters))) / np.sqrt(2)


def draw_counts(rng, clusters, scale=1.0):
    """Draw Poisson counts with a log-normal rate. About half are 0 if `scale` is 1."""
    return rng.poisson(scale * np.exp(0.9 * draw_latent_values(rng, clusters) - 0.3))


def compute_jackknife_error(statistic, clusters):
    """Return the standard error of `statistic`, a function of a row mask, by refitting."""
    values = [statistic(clusters != cluster) for cluster in np.unique(clusters)]
    return np.sqrt((len(values) - 1) * np.var(values, axis=0))


def compute_standardized_error(coefficient, scores, clusters):
    """Return the larger standard error of `coefficient` per SD: with the SD fixed, or refitted."""
    fixed_sd = compute_jackknife_error(coefficient, clusters) / scores.std(ddof=1)
    refitted_sd = compute_jackknife_error(
        lambda mask: coefficient(mask) / scores[mask].std(ddof=1), clusters
    )
    return max(fixed_sd, refitted_sd)


def count_effective_clusters(row_weights, clusters):
    weights = np.bincount(clusters, row_weights)
    return weights.sum() ** 2 / (weights**2).sum()


def compute_coverage(table, true_value, prefix=""):
    """Return the proportion of the intervals that are not null and include `true_value`."""
    return (
        (table[f"{prefix}ci_low"] <= true_value) & (table[f"{prefix}ci_high"] >= true_value)
    ).mean()
