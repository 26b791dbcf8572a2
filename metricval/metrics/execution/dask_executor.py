"""Score batches on a Dask cluster, which reschedules the batches of a lost worker."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl

from metricval.errors import InputError
from metricval.metrics.errors import BatchError
from metricval.metrics.execution import local_executor
from metricval.metrics.execution.local_executor import Batches, BatchResults, score_batch
from metricval.metrics.spec import Scorer

_CONNECT_TIMEOUT_SECONDS = 10
# Unpickling imports modules, and concurrent imports can raise _DeadlockError.
_UNPICKLE_LOCK = threading.Lock()


@contextmanager
def connect_client(scheduler: Any) -> Iterator[Any]:
    """Yield a temporary client if `scheduler` is an address, and otherwise `scheduler` itself."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "`scheduler=` must be a Dask scheduler's address, such as tcp://host:8786."
        raise InputError(f"Could not connect to {scheduler} ({error}). {hint}") from None
    with client:
        yield client


def should_run_remotely(scorer: Scorer, client: Any) -> bool:
    """Return True if `client` is set and `scorer` is batched, not threaded and not local-only.

    A threaded scorer is faster than the transfer of its texts, and one batch cannot be distributed.
    """
    is_batched = bool(scorer.batch_bytes or scorer.batch_rows)
    return client is not None and is_batched and not (scorer.threaded or scorer.local_only)


def score_remotely(client: Any, name: str, scorer: Scorer, batches: Batches) -> BatchResults:
    """Score `batches` of the metric `name` on the workers of `client`."""
    import cloudpickle
    from distributed import KilledWorker

    try:
        score = partial(score_batch, partial(_score_on_worker, cloudpickle.dumps(scorer.score)))
    except Exception as error:
        hint = "Open connections and load models inside its function."
        raise InputError(f'The metric "{name}" cannot be pickled ({error}). {hint}') from error
    try:
        with client.get_executor(pure=False) as executor:
            # A cluster whose jobs are still queued has no threads.
            yield from local_executor.map_as_completed(
                executor, score, batches, lambda: sum(client.nthreads().values()) or 1
            )
    except KilledWorker:
        hint = "Increase their memory limit and run again: completed batches are cached."
        raise InputError(f'One batch of "{name}" killed several workers. {hint}') from None


def _score_on_worker(pickled_function: bytes, batch: pl.DataFrame) -> pl.DataFrame:
    """Leave no error for `score_batch` to raise: Dask logs the arguments of a task that raises."""
    try:
        with _UNPICKLE_LOCK:
            score = pickle.loads(pickled_function)
        return score(batch)
    except InputError as error:
        raise BatchError(f"failed on a worker: {error}") from None
