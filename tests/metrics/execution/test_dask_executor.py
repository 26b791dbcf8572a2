import os
import threading

import pytest
from polars.testing import assert_frame_equal

from metricval import InputError
from metricval.metrics import Metric, stemmed_rouge, weights
from metricval.metrics.encoders import model_scorer
from metricval.metrics.execution import dask_executor
from tests.metrics.support import build_pairs, generate_pairs, score_pairs

pytestmark = pytest.mark.slow

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
NUMBER_PAIRS = build_pairs(["MARKER"] * 40, [str(number) for number in range(40)])


@pytest.fixture(scope="module")
def distributed():
    return pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(distributed):
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_killed_worker_loses_no_batch_and_results_are_cached(client, tmp_path):
    pid_path = tmp_path / "killed_pid"
    client_pid = os.getpid()

    def parse_numbers(references, candidates):
        assert os.getpid() != client_pid
        if "21" in candidates and not pid_path.exists():
            pid_path.write_text(str(os.getpid()))
            os._exit(9)
        return [int(candidate) for candidate in candidates]

    metric = Metric("number", parse_numbers, version="1", batch_size=2)
    scores = score_pairs(NUMBER_PAIRS, metric, scheduler=client).frame
    assert scores["number"].to_list() == list(range(40))
    assert int(pid_path.read_text()) not in client.run(os.getpid).values()
    # The function raises in this process, so these scores can only come from the cache.
    assert score_pairs(NUMBER_PAIRS, metric).frame.equals(scores)


def test_each_worker_loads_a_model_once_and_matches_local_scores(client, model_paths, monkeypatch):
    def get_load_counts():
        from metricval.metrics.encoders import model_scorer

        return model_scorer._load_cached_model.cache_info()

    monkeypatch.setattr(model_scorer, "_BATCH_BYTES", 500)
    pairs = generate_pairs(30)
    options = {"model": model_paths, "cache": False}
    local_counts = get_load_counts()
    remote = score_pairs(pairs, "chexbert", "bleu2", scheduler=client.scheduler.address, **options)
    assert get_load_counts() == local_counts
    worker_counts = client.run(get_load_counts).values()
    assert max(counts.misses for counts in worker_counts) == 1
    assert sum(counts.hits for counts in worker_counts) > 5
    local = score_pairs(pairs, "chexbert", "bleu2", **options)
    assert_frame_equal(remote.frame, local.frame, abs_tol=1e-5)


def test_stemmed_rouge_on_workers_matches_local_scores(client):
    remote = score_pairs(generate_pairs(), stemmed_rouge(), scheduler=client)
    assert remote.frame.equals(score_pairs(generate_pairs(), stemmed_rouge()).frame)


def test_worker_with_different_weights_is_rejected(client, model_paths, monkeypatch):
    monkeypatch.setattr(weights, "hash_model_files", lambda files: ("other", "files"))
    with pytest.raises(InputError, match=r"failed on a worker: .* Install the same files"):
        score_pairs(generate_pairs(2), "chexbert", model=model_paths, scheduler=client)


def test_error_on_a_worker_names_the_row_and_logs_no_text(client):
    def fail_on_seven(references, candidates):
        return [float(references[0]) if candidate == "7" else 0 for candidate in candidates]

    metric = Metric("failing", fail_on_seven, batch_size=4)
    with pytest.raises(InputError, match='row 8: the metric "failing" raised ValueError') as error:
        score_pairs(NUMBER_PAIRS, metric, scheduler=client)
    logs = [error.value, client.get_worker_logs(), client.get_scheduler_logs()]
    assert "MARKER" not in str(logs)


def test_unpicklable_function_raises_input_error(client):
    lock = threading.Lock()
    metric = Metric("locked", lambda references, candidates: [lock.locked()], batch_size=1)
    with pytest.raises(InputError, match='"locked" cannot be pickled'):
        score_pairs(NUMBER_PAIRS, metric, scheduler=client)


def test_stopped_scheduler_raises_input_error(distributed, monkeypatch):
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        address = cluster.scheduler_address
    monkeypatch.setattr(dask_executor, "_CONNECT_TIMEOUT_SECONDS", 0.5)
    with pytest.raises(InputError, match=r"Could not connect .* `scheduler=`"):
        score_pairs(NUMBER_PAIRS, "bleu2", scheduler=address)
