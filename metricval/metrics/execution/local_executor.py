"""Score batches in this process, sequentially or in a thread pool."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from copy import copy
from functools import partial
from itertools import islice

import polars as pl

from metricval.errors import InputError
from metricval.metrics.errors import BatchError, format_redacted_error
from metricval.metrics.spec import BatchFunction, Scorer

type BatchResult = pl.DataFrame | BatchError
type Batches = Iterator[tuple[int, pl.DataFrame]]
"""Each batch's index and rows."""
type BatchResults = Generator[tuple[int, BatchResult]]
"""Each batch's index and result, in order of completion."""

_POLL_INTERVAL_SECONDS = 5


def score_locally(scorer: Scorer, batches: Batches) -> BatchResults:
    # A copy of a model's batch function starts with an empty encoding cache.
    score = partial(score_batch, copy(scorer.score))
    if scorer.threaded:
        # Threads, unlike processes, need no `__main__` guard and no copy of the texts.
        thread_count = scorer.thread_count or pl.thread_pool_size()
        executor = ThreadPoolExecutor(thread_count)
        try:
            yield from map_as_completed(executor, score, batches, lambda: thread_count)
        finally:
            # An error or an interrupt must not wait for a slow request.
            executor.shutdown(wait=False)
    else:
        yield from ((batch_index, score(batch)) for batch_index, batch in batches)


def score_batch(score: BatchFunction, batch: pl.DataFrame) -> BatchResult:
    """Return the scores, or the error with the text of `batch` redacted."""
    try:
        return score(batch)
    except BatchError as error:
        return error
    except InputError:
        raise
    except Exception as error:
        return BatchError(format_redacted_error(error, batch))


def map_as_completed(
    executor: Executor, score: Callable, batches: Batches, count_threads: Callable[[], int]
) -> BatchResults:
    """Submit at most two batches per thread at a time, so that memory use is bounded."""
    running: dict[Future[BatchResult], int] = {}
    try:
        while True:
            for batch_index, batch in islice(batches, max(2 * count_threads() - len(running), 0)):
                running[executor.submit(score, batch)] = batch_index
            if not running:
                return
            # The timeout lets workers that joined the cluster meanwhile receive batches.
            for future in wait(running, _POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        for future in running:
            future.cancel()
