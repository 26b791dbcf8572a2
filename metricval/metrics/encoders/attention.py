"""Self-attention within each text of a packed batch, whose texts are concatenated unpadded."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

type Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
"""A function of queries, keys and values. All tensors have the shape (tokens, heads, head size)."""


def create_attention(
    query_lengths: list[int], key_lengths: list[int], device: torch.device
) -> Attention:
    """Return the faster implementation on `device`, given each text's query and key counts."""
    if device.type == "cpu":
        return partial(_compute_per_text_attention, query_lengths, key_lengths)
    return BucketedAttention(query_lengths, key_lengths, device)


def _compute_per_text_attention(
    query_lengths: list[int], key_lengths: list[int], queries: Tensor, keys: Tensor, values: Tensor
) -> Tensor:
    """Call the kernel once per text, which needs no copy, padding or mask."""
    inputs = (queries, query_lengths), (keys, key_lengths), (values, key_lengths)
    splits = [tensor.transpose(0, 1)[None].split(lengths, dim=2) for tensor, lengths in inputs]
    outputs = [scaled_dot_product_attention(*tensors) for tensors in zip(*splits, strict=True)]
    return torch.cat([output[0].transpose(0, 1) for output in outputs])


class BucketedAttention:
    """One kernel call per bucket of texts whose lengths are within a factor of two.

    A bucket has one row of token indices per text, padded to its longest text.

    On a GPU, one call per text would cost more than the rest of the layer, and one call per batch
    would pad every text to the longest.
    """

    def __init__(
        self, query_lengths: list[int], key_lengths: list[int], device: torch.device
    ) -> None:
        self._buckets = []
        bucket_ids = np.ceil(np.log2(key_lengths))
        output_indices = np.empty(sum(query_lengths), dtype=np.int64)
        offset = 0
        for bucket_id in np.unique(bucket_ids):
            query_indices, query_mask = _pad_token_indices(query_lengths, bucket_ids == bucket_id)
            key_indices, key_mask = _pad_token_indices(key_lengths, bucket_ids == bucket_id)
            output_indices[query_indices[query_mask]] = offset + np.flatnonzero(query_mask)
            offset += query_indices.size
            arrays = query_indices, key_indices, key_mask[:, None, None]
            self._buckets.append([torch.as_tensor(array, device=device) for array in arrays])
        self._output_indices = torch.as_tensor(output_indices, device=device)

    # cuDNN, the default in 16 bits, builds a plan per shape, which takes longer than the kernel.
    @sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        outputs = [
            scaled_dot_product_attention(
                _gather_tokens(queries, query_indices),
                _gather_tokens(keys, key_indices),
                _gather_tokens(values, key_indices),
                key_mask,
            )
            for query_indices, key_indices, key_mask in self._buckets
        ]
        padded_rows = torch.cat([output.transpose(1, 2).flatten(0, 1) for output in outputs])
        return padded_rows.index_select(0, self._output_indices)


def _pad_token_indices(lengths: list[int], text_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the token indices of the texts in `text_mask`, and a mask that is False for padding.

    Padding repeats a text's last token.
    """
    selected_lengths = np.array(lengths)[text_mask, None]
    ends = np.cumsum(lengths)[text_mask, None]
    indices = ends - selected_lengths + np.arange(selected_lengths.max())
    return np.minimum(indices, ends - 1), indices < ends


def _gather_tokens(vectors: Tensor, indices: Tensor) -> Tensor:
    """Return `vectors[indices]` in the shape (texts, heads, tokens, head size)."""
    return vectors.index_select(0, indices.flatten()).unflatten(0, indices.shape).transpose(1, 2)
