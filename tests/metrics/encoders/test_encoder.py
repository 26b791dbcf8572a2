from unittest.mock import Mock

import pytest
from polars.testing import assert_frame_equal

from metricval import InputError
from metricval.metrics.encoders import model_scorer
from tests.metrics.support import generate_pairs, score_pairs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch")]

HARDWARE = "metricval.metrics.encoders.hardware.Hardware"
OUT_OF_MEMORY = r"^\S+ is out of memory\. Free"


@pytest.fixture
def reload_and_score(model_paths):
    """A function that scores on newly loaded models, which no other test reuses."""

    def score_metrics(*extra_metrics, **options):
        model_scorer._load_cached_model.cache_clear()
        metrics = ("chexbert", "radgraph", *extra_metrics)
        pairs = generate_pairs(20)
        return score_pairs(pairs, *metrics, model=model_paths, cache=False, **options).frame

    yield score_metrics
    model_scorer._load_cached_model.cache_clear()


def limit_memory(monkeypatch, max_tokens: int) -> list[int]:
    """Simulate a GPU that fits `max_tokens`. The returned list records each batch's size."""
    import torch

    from metricval.metrics.encoders.encoder import Encoder

    batch_sizes = []
    run_layers = Encoder._run_layers

    def run_with_limit(encoder, batch, start_only):
        batch_sizes.append(sum(map(len, batch)))
        if batch_sizes[-1] > max_tokens:
            raise torch.OutOfMemoryError
        return run_layers(encoder, batch, start_only)

    monkeypatch.setattr(Encoder, "_run_layers", run_with_limit)
    return batch_sizes


def test_batch_size_is_halved_until_it_fits_and_stays_reduced(reload_and_score, monkeypatch):
    expected = reload_and_score()
    batch_sizes = limit_memory(monkeypatch, 300)
    assert_frame_equal(reload_and_score(device="cpu"), expected, abs_tol=1e-5)
    assert sum(size > 300 for size in batch_sizes) == 4  # Two halvings from 1,024, for two models.


def test_out_of_memory_on_one_report_raises_input_error(reload_and_score, monkeypatch):
    limit_memory(monkeypatch, 3)
    with pytest.raises(InputError, match=OUT_OF_MEMORY):
        reload_and_score()


@pytest.mark.parametrize(
    ("error_name", "message"),
    [
        ("OutOfMemoryError", OUT_OF_MEMORY),
        ("AcceleratorError", r'failed \(CUDA error: busy\)\. Set `device="cpu"`'),
    ],
)
def test_device_error_while_loading_is_not_reported_as_a_corrupt_file(
    torch, reload_and_score, monkeypatch, error_name, message
):
    error = getattr(torch, error_name)("CUDA error: busy\nAdvice")
    monkeypatch.setattr(f"{HARDWARE}.convert_linear", Mock(side_effect=error))
    with pytest.raises(InputError, match=message):
        reload_and_score()


@pytest.mark.download
@pytest.mark.usefixtures("distilroberta")
def test_autocast_and_matmul_precision_change_no_score_and_are_restored(torch, reload_and_score):
    expected = reload_and_score("bertscore")
    device_type = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device_type):
            assert reload_and_score("bertscore").equals(expected)
            assert torch.is_autocast_enabled(device_type)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")


def test_default_backend_gives_the_scores_of_onednn(reload_and_score, monkeypatch):
    expected = reload_and_score(device="cpu")
    monkeypatch.setattr(f"{HARDWARE}.has_onednn", lambda hardware: False)
    assert_frame_equal(reload_and_score(), expected, abs_tol=1e-5)
    bfloat16 = reload_and_score(precision="bfloat16")
    assert_frame_equal(bfloat16[["chexbert"]], expected[["chexbert"]], abs_tol=0.05)


def test_cuda_is_the_default_if_available(torch, monkeypatch):
    from metricval.metrics.encoders.hardware import Hardware

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert Hardware.select(None, "float32").device.type == "cuda"
    assert Hardware.select("cpu", "float32").device.type == "cpu"


def test_unavailable_device_raises_input_error(reload_and_score):
    with pytest.raises(InputError, match="cuda:99 is not available"):
        reload_and_score(device="cuda:99")


def test_encoding_cache_is_bounded(model_paths, monkeypatch):
    cache_sizes = []
    score_batch = model_scorer.ModelBatchFunction.__call__

    def record_cache_size(batch_function, pairs):
        cache_sizes.append(len(batch_function._cache))
        return score_batch(batch_function, pairs)

    monkeypatch.setattr(model_scorer.ModelBatchFunction, "__call__", record_cache_size)
    monkeypatch.setattr(model_scorer, "_BATCH_BYTES", 1_000)
    monkeypatch.setattr(model_scorer, "_ENCODING_CACHE_BYTES", 5 * 32 * 8)
    score_pairs(generate_pairs(60), "chexbert", model=model_paths, cache=False)
    assert max(cache_sizes) == 5
