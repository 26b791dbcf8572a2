import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch")]

LENGTH_LISTS = st.lists(st.integers(1, 70), min_size=1, max_size=12)


def run_attention(is_bucketed, query_lengths, key_lengths, *arrays):
    import torch

    from metricval.metrics.encoders.attention import BucketedAttention, create_attention
    from metricval.metrics.encoders.hardware import Hardware

    device = Hardware.select(None if is_bucketed else "cpu", "float32").device
    create = BucketedAttention if is_bucketed else create_attention
    tensors = (torch.tensor(array, dtype=torch.float32, device=device) for array in arrays)
    return create(query_lengths, key_lengths, device)(*tensors).cpu().numpy()


def compute_reference_attention(queries, keys, values):
    weights = softmax(np.einsum("qhw,khw->hqk", queries, keys) / 4, axis=2)
    return np.einsum("hqk,khw->qhw", weights, values)


def split_texts(array, lengths):
    return np.split(array, np.cumsum(lengths)[:-1])


@given(LENGTH_LISTS, st.booleans(), st.booleans())
def test_packed_attention_equals_attention_on_each_text(key_lengths, start_only, is_bucketed):
    rng = np.random.default_rng(0)
    query_lengths = [1] * len(key_lengths) if start_only else key_lengths
    queries = rng.normal(size=(sum(query_lengths), 2, 16))
    keys, values = rng.normal(size=(2, sum(key_lengths), 2, 16))
    expected = map(
        compute_reference_attention,
        split_texts(queries, query_lengths),
        split_texts(keys, key_lengths),
        split_texts(values, key_lengths),
        strict=True,
    )
    actual = run_attention(is_bucketed, query_lengths, key_lengths, queries, keys, values)
    np.testing.assert_allclose(actual, np.concatenate(list(expected)), atol=1e-5)


def test_padding_does_not_read_the_next_text(rng):
    vectors = rng.normal(size=(13, 2, 16))
    vectors[5:] = np.nan
    assert np.isfinite(run_attention(True, [5, 8], [5, 8], vectors, vectors, vectors)[:5]).all()
