"""The cluster bootstrap, as a matrix of weights."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from metricval.data.arrays import Codes, Floats, Statistic, sum_by_group
from metricval.option_binding import select_options
from metricval.options import ResamplingOptions
from metricval.progress import track_progress
from metricval.stats.kernels.moments import SumStatistic

_BLOCK_CELLS = 60_000  # this many weights fit in the CPU cache
_COUNT_CACHE_BYTES = 256 * 2**20
# Further clusters are pooled at random into this many groups, which are resampled. That is
# still a cluster bootstrap, and it changes a standard error by less than 1%.
_MAX_CLUSTERS = 10_000
_MIN_THREADED_CELLS = 500_000  # below this, thread overhead exceeds the gain


class RandomStream(IntEnum):
    """Independent random streams. The values are spawn keys, so changing one changes results."""

    RESAMPLES = 0
    BLEND_FOLDS = 1
    SYSTEM_PERMUTATIONS = 2
    CLUSTER_BLOCKS = 3
    UNRELATED_REPORTS = 4
    SUBSAMPLE = 5
    ERROR_ORDER = 6
    RATING_SAMPLE = 7
    RATER_VARIANCE = 20
    TIE_FOLDS = 40
    CANDIDATE_PAIRS = 41


@dataclass(frozen=True)
class Bootstrap:
    """Settings of the cluster bootstrap.

    Each resample draws as many clusters as the data have, with replacement. The draws depend
    only on `seed` and the cluster count, so all metrics share them and differences are paired.
    Intervals are expanded percentile intervals [1]_, and a p-value inverts its interval.

    Parameters
    ----------
    resamples
        Number of bootstrap resamples.
    seed
        Seed of every random draw.
    confidence
        Confidence level of the intervals.

    References
    ----------
    .. [1] Hesterberg, T. C. (2015). What teachers should know about the bootstrap: resampling in
       the undergraduate statistics curriculum. The American Statistician, 69(4), 371–386.
    """

    resamples: int = ResamplingOptions.resamples
    seed: int = ResamplingOptions.seed
    confidence: float = ResamplingOptions.confidence
    _count_cache: dict[tuple[int, int], NDArray[np.uint8]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        select_options(ResamplingOptions, self)

    @cached_property
    def alpha(self) -> float:
        """The significance level, 1 - `confidence`."""
        return select_options(ResamplingOptions, self).alpha

    def create_generator(self, *spawn_key: int) -> np.random.Generator:
        """Create the generator of one independent random stream.

        Parameters
        ----------
        *spawn_key
            A `RandomStream` member, then the indices of any substream.

        Returns
        -------
        numpy.random.Generator
            A generator that depends only on `seed` and `spawn_key`.
        """
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=spawn_key))

    def resample(self, statistic: Statistic, clusters: Codes) -> Floats:
        """Evaluate a statistic on the data and on each resample.

        Parameters
        ----------
        statistic
            Function of a weight matrix with one row per data row and one column per resample.
            It may be called from several threads at once.
        clusters
            Each data row's cluster, as an integer.

        Returns
        -------
        numpy.ndarray
            Along the last axis, the value on the data and then the value on each resample.
        """
        observed_clusters, clusters = np.unique(clusters, return_inverse=True)
        cluster_count = min(len(observed_clusters), _MAX_CLUSTERS)
        if len(observed_clusters) > _MAX_CLUSTERS:
            rng = self.create_generator(RandomStream.CLUSTER_BLOCKS)
            clusters = rng.permutation(len(observed_clusters))[clusters] % _MAX_CLUSTERS
        with np.errstate(all="ignore"):
            if isinstance(statistic, SumStatistic):
                sums = _build_exact_sums(sum_by_group(statistic.terms, clusters))
                return statistic.finalize(self._evaluate(sums, cluster_count, None))
            return self._evaluate(statistic, cluster_count, clusters)

    def _evaluate(self, statistic: Statistic, cluster_count: int, clusters: Codes | None) -> Floats:
        row_count = cluster_count if clusters is None else len(clusters)
        block_size = _choose_block_size(cluster_count)
        chunk_size = min(block_size, _choose_block_size(row_count))
        rows = None if clusters is None or (clusters == np.arange(row_count)).all() else clusters

        def evaluate_chunk(start: int) -> Floats:
            block_index, offset = divmod(start, block_size)
            counts = self._draw_counts(cluster_count, block_index)
            weights = counts[:, offset : offset + chunk_size].astype(np.int32)
            with np.errstate(all="ignore"):
                return statistic(weights if rows is None else weights.take(rows, axis=0))

        starts = [
            block_start + offset
            for block_start in range(0, self.resamples, block_size)
            for offset in range(0, min(block_size, self.resamples - block_start), chunk_size)
        ]
        chunks = [statistic(np.ones((row_count, 1), np.int32))]
        # Freeing an allocation this large raises glibc's mmap threshold, so smaller ones are
        # reused. Otherwise page faults for each chunk's arrays take a quarter of the time.
        np.empty(30 * 2**20, np.uint8)
        # BLAS already parallelizes the matrix product of a SumStatistic.
        use_threads = clusters is not None and row_count * self.resamples > _MIN_THREADED_CELLS
        chunks += map_with_progress(evaluate_chunk, starts, use_threads)
        return np.concatenate(chunks, axis=-1)[..., : 1 + self.resamples]

    def _draw_counts(self, cluster_count: int, block_index: int) -> NDArray[np.uint8]:
        """Return how often each cluster is drawn in each resample of one block."""
        counts = self._count_cache.get((cluster_count, block_index))
        if counts is None:
            block_size = _choose_block_size(cluster_count)
            rng = self.create_generator(RandomStream.RESAMPLES, block_index)
            cells = rng.integers(cluster_count, size=(cluster_count, block_size))
            cells *= block_size
            cells += np.arange(block_size)
            counts = np.bincount(cells.ravel(), minlength=cells.size).astype(np.uint8)
            counts = counts.reshape(cells.shape)
            if len(self._count_cache) * max(counts.size, _BLOCK_CELLS) < _COUNT_CACHE_BYTES:
                self._count_cache[cluster_count, block_index] = counts
        return counts


class BootstrapOptions(TypedDict, total=False):
    """The parameters of `Bootstrap`, as keyword arguments of a statistic."""

    resamples: int
    seed: int
    confidence: float


def resolve_bootstrap(bootstrap: Bootstrap | None, options: BootstrapOptions) -> Bootstrap:
    """Return `bootstrap`, or else build one from `options`. Raise TypeError for an unknown key."""
    if unknown_names := options.keys() - BootstrapOptions.__optional_keys__:
        raise TypeError(f"Unexpected keyword argument `{min(unknown_names)}=`.")
    if bootstrap is not None and options:
        raise TypeError(f"Pass either `bootstrap=` or `{min(options)}=`, not both.")
    return bootstrap or Bootstrap(**options)


def map_with_progress(
    function: Callable[[int], Floats], tasks: Sequence[int], use_threads: bool
) -> Iterator[Floats]:
    """Yield `function(task)` for each task, in order. numpy releases the GIL, so threads suffice.

    `function` must not import a module: concurrent imports can deadlock.
    """
    with ExitStack() as stack:
        results: Iterator[Floats] = map(function, tasks)
        if use_threads and (core_count := os.process_cpu_count() or 1) > 1:
            pool = ThreadPoolExecutor(min(core_count, 16))
            stack.callback(pool.shutdown, cancel_futures=True)
            results = pool.map(function, tasks)
        advance_progress = stack.enter_context(track_progress("Resampling", len(tasks)))
        for result in results:
            yield result
            advance_progress(1)


def _choose_block_size(row_count: int) -> int:
    """Return an odd multiple of 8, because a power-of-two stride causes cache conflict misses."""
    return 8 * (min(_BLOCK_CELLS // row_count // 8, 75) | 1)


def _build_exact_sums(terms: Floats) -> Statistic:
    """Build weighted sums that are independent of the order in which BLAS adds.

    Each term is split into two parts, each quantized so coarsely that its sums are exact. Neither
    the thread count nor the other columns can then change the last digit of a result.
    """
    parts = []
    for _ in range(2):
        exponent = np.frexp(np.abs(terms).max(axis=0) * len(terms))[1]
        parts.append(np.ldexp(np.round(np.ldexp(terms, 51 - exponent)), exponent - 51))
        terms = terms - parts[-1]
    stacked_parts = np.ascontiguousarray(np.hstack(parts).T)
    return lambda weights: np.add(*np.split(stacked_parts @ weights.astype(np.float64), 2))
