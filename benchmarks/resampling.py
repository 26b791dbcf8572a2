"""Time the bootstrap against other libraries, on simulated error counts and six metrics.

Run it as `python -m benchmarks.resampling`.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl
from scipy import stats

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from benchmarks.timing import Comparison, print_comparisons, time_interleaved

METRICS = {f"metric{index}": 0.1 * index for index in range(1, 7)}
RESAMPLES_BY_ROW_COUNT = {100: 10_000, 2_000: 2_000}
TARGET_SPEEDUPS = {
    ("spearman", 100): 20,
    ("spearman", 2_000): 20,
    ("kendall", 100): 50,
    ("kendall", 2_000): 5,
}

type ReferenceImplementation = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def run_metricval(table: pl.DataFrame, method: str, resamples: int) -> np.ndarray:
    """Compute the intervals from the table, including all input validation."""
    sample = mv.Sample(table, list(METRICS), errors="errors")
    result = mv.stats.correlate(sample, method=method, resamples=resamples)
    return result.select("ci_low", "ci_high").to_numpy()


def run_scipy_spearman(scores: np.ndarray, human: np.ndarray, resamples: int) -> np.ndarray:
    """Vectorize over resamples, and rank the human values once for all six metrics."""
    rng = np.random.default_rng(0)
    batches = []
    batch_size = max(1, 200_000 // len(human))
    for start in range(0, resamples, batch_size):
        rows = rng.integers(len(human), size=(min(batch_size, resamples - start), len(human)))
        ranks = stats.rankdata(human[rows], axis=1)
        score_ranks = (stats.rankdata(column[rows], axis=1) for column in scores)
        batches.append([stats.pearsonr(x, ranks, axis=1).statistic for x in score_ranks])
    return np.quantile(np.hstack(batches), [0.025, 0.975], axis=1).T


def run_scipy_bootstrap(
    statistic: Callable, vectorized: bool, scores: np.ndarray, human: np.ndarray, resamples: int
) -> np.ndarray:
    options = {
        "paired": True,
        "vectorized": vectorized,
        "n_resamples": resamples,
        "method": "percentile",
        "batch": 500,
        "rng": 0,
    }
    results = (stats.bootstrap((column, human), statistic, **options) for column in scores)
    return np.array([result.confidence_interval for result in results])


def run_pingouin_spearman(scores: np.ndarray, human: np.ndarray, resamples: int) -> np.ndarray:
    import pingouin

    options = {
        "func": "spearman",
        "paired": True,
        "method": "per",
        "n_boot": resamples,
        "decimals": 6,
        "seed": 0,
    }
    return np.array([pingouin.compute_bootci(column, human, **options) for column in scores])


def run_nlpstats_spearman(scores: np.ndarray, human: np.ndarray, resamples: int) -> np.ndarray:
    from nlpstats.correlations import bootstrap

    results = (
        bootstrap(column[None], human[None], "global", "spearman", "inputs", n_resamples=resamples)
        for column in scores
    )
    return np.array([(result.lower, result.upper) for result in results])


REFERENCES: dict[str, dict[str, ReferenceImplementation]] = {
    "spearman": {
        "scipy, `rankdata` and `pearsonr`": run_scipy_spearman,
        "scipy, `bootstrap` of `spearmanrho`": partial(
            run_scipy_bootstrap,
            lambda x, y, axis: stats.spearmanrho(x, y, axis=axis).statistic,
            True,
        ),
        "pingouin": run_pingouin_spearman,
        "nlpstats": run_nlpstats_spearman,
    },
    "kendall": {
        "scipy, `bootstrap` of `kendalltau`": partial(
            run_scipy_bootstrap, lambda x, y: stats.kendalltau(x, y).statistic, False
        )
    },
}


def run_comparisons() -> Iterator[Comparison]:
    for (method, row_count), target_speedup in TARGET_SPEEDUPS.items():
        table = simulate_rating_study(np.random.default_rng(row_count), row_count, **METRICS)
        resamples = RESAMPLES_BY_ROW_COUNT[row_count]
        scores = table.select(list(METRICS)).to_numpy().T.copy()
        human = -table["errors"].to_numpy().astype(float)
        for name, reference in REFERENCES[method].items():
            (seconds, intervals), (reference_seconds, reference_intervals) = time_interleaved(
                partial(run_metricval, table, method, resamples),
                partial(reference, scores, human, resamples),
                rounds=15 if reference is run_scipy_spearman else 3,
            )
            # The tolerance allows four Monte Carlo errors, plus the expansion of the interval.
            difference = np.abs(intervals - reference_intervals).max()
            if difference > (15 / np.sqrt(resamples) + 0.05) / np.sqrt(row_count):
                raise SystemExit(f"{name}'s intervals differ from metricval's by {difference:.3f}.")
            workload = f"{method.capitalize()}, {row_count:,} rows, {resamples:,} resamples"
            agreement = f"interval ends within {difference:.3f}"
            yield Comparison(workload, name, seconds, reference_seconds, target_speedup, agreement)


if __name__ == "__main__":
    print_comparisons(run_comparisons())
