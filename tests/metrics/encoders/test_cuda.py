"""The models on a GPU. These tests are skipped without one."""

import gc

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from metricval import InputError
from metricval.metrics.encoders import model_scorer
from tests.metrics.support import build_pairs, generate_pairs, score_pairs

pytestmark = [pytest.mark.slow, pytest.mark.download]

METRICS = ("bertscore", "chexbert", "chexbert_f1", "radgraph", "radgraph_xl")


@pytest.fixture(scope="session")
def cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    return torch.cuda


@pytest.fixture
def score_uncached(cuda, model_paths, distilroberta):
    def score_metrics(pairs, *metrics, **options):
        return score_pairs(pairs, *metrics, model=model_paths, cache=False, **options).frame

    yield score_metrics
    model_scorer._load_cached_model.cache_clear()
    cuda.set_per_process_memory_fraction(1.0)


def limit_free_memory(cuda, megabytes: int) -> None:
    gc.collect()  # An earlier test's traceback may still reference a model.
    cuda.empty_cache()
    limit_bytes = cuda.memory_reserved() + megabytes * 2**20
    cuda.set_per_process_memory_fraction(limit_bytes / cuda.mem_get_info()[1])


def test_gpu_scores_equal_cpu_scores_and_are_deterministic(cuda, score_uncached):
    edge_cases = build_pairs(["No mass. " * 300, "a"], ["\u200b", "Clear."])
    pairs = pl.concat([generate_pairs(60), edge_cases])
    gpu_scores = score_uncached(pairs, *METRICS)
    assert cuda.memory_allocated() > 0
    assert_frame_equal(gpu_scores, score_uncached(pairs, *METRICS, device="cpu"), abs_tol=1e-5)
    assert gpu_scores.equals(score_uncached(pairs, *METRICS))


def test_out_of_memory_halves_the_batch(cuda, score_uncached):
    pairs = generate_pairs(300)
    expected = score_uncached(pairs, "bertscore")
    initial_error_count = cuda.memory_stats()["num_ooms"]
    limit_free_memory(cuda, 100)
    assert_frame_equal(score_uncached(pairs, "bertscore"), expected, abs_tol=1e-5)
    assert cuda.memory_stats()["num_ooms"] > initial_error_count


def test_out_of_memory_while_scoring_raises_input_error(cuda, score_uncached):
    score_uncached(generate_pairs(), "bertscore")
    limit_free_memory(cuda, 10)
    with pytest.raises(InputError, match=r"is out of memory\. Free"):
        score_uncached(generate_pairs(3000), "bertscore")


def test_out_of_memory_while_loading_is_not_reported_as_a_corrupt_file(cuda, score_uncached):
    limit_free_memory(cuda, 20)
    with pytest.raises(InputError, match=r"is out of memory\. Free"):
        score_uncached(generate_pairs(), "bertscore")
