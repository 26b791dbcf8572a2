"""The BERT encoder that BERTScore, CheXbert and RadGraph share."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from metricval.metrics.encoders.attention import Attention, create_attention
from metricval.metrics.encoders.hardware import Hardware
from metricval.metrics.encoders.windows import WindowedText, WindowSplitter

type Tensors = Mapping[str, Tensor]

_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 32_768


class Encoder:
    """Runs the layers of a transformers BERT or RoBERTa on packed sequences.

    Only attention mixes tokens, so the linear layers, which dominate the cost, compute no padding.
    """

    def __init__(
        self, directory: Path, tensors: Tensors, hardware: Hardware, layer_count: int | None
    ) -> None:
        self.hardware = hardware
        is_cpu = hardware.device.type == "cpu"
        self.max_batch_tokens = _CPU_BATCH_TOKENS if is_cpu else _GPU_BATCH_TOKENS
        tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        self.start_token_id = tokenizer.cls_token_id
        self.end_token_id = tokenizer.sep_token_id
        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        model = _build_model(directory, tensors, layer_count)
        config = model.config
        self.hidden_size: int = config.hidden_size
        self._roberta_pad_id = config.pad_token_id if config.model_type == "roberta" else None
        self._embeddings = model.embeddings.to(hardware.device)
        self._layers = [_TransformerLayer(layer, hardware) for layer in model.encoder.layer]

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token IDs, without the start and end tokens."""
        encodings = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def create_splitter(self, token_limit: int, long_texts: str = "window") -> WindowSplitter:
        return WindowSplitter(token_limit, [self.start_token_id], [self.end_token_id], long_texts)

    def encode_windows(
        self, texts: Sequence[WindowedText], start_only: bool = False
    ) -> Iterator[list[Tensor]]:
        """Yield, for each of `texts`, the result of `encode` for each of its windows."""
        vectors = self.encode([window for text in texts for window in text.windows], start_only)
        return (list(islice(vectors, len(text.windows))) for text in texts)

    def encode(self, sequences: Sequence[list[int]], start_only: bool = False) -> Iterator[Tensor]:
        """Yield each sequence's float32 vectors: one row per token, or only the start token's."""
        start = 0
        while start < len(sequences):
            batch = self._select_batch(sequences, start)
            try:
                vectors = self._run_layers(batch, start_only)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.max_batch_tokens = sum(map(len, batch)) // 2
                continue
            start += len(batch)
            yield from vectors

    def _select_batch(self, sequences: Sequence[list[int]], start: int) -> Sequence[list[int]]:
        """Return as many sequences from `start` as fit in `max_batch_tokens`, and at least one."""
        token_count = len(sequences[start])
        for stop in range(start + 1, len(sequences)):
            token_count += len(sequences[stop])
            if token_count > self.max_batch_tokens:
                return sequences[start:stop]
        return sequences[start:]

    def _compute_position_ids(self, sequence: list[int]) -> np.ndarray:
        if self._roberta_pad_id is None:
            return np.arange(len(sequence))
        # RoBERTa counts from the padding token's ID, and skips a literal "<pad>" in the text.
        is_counted = np.array(sequence) != self._roberta_pad_id
        return is_counted.cumsum() * is_counted + self._roberta_pad_id

    @torch.inference_mode()
    def _run_layers(self, batch: Sequence[list[int]], start_only: bool) -> Sequence[Tensor]:
        device = self.hardware.device
        lengths = [len(sequence) for sequence in batch]
        token_ids = torch.as_tensor(np.concatenate(batch)[None], device=device)
        position_ids = np.concatenate(list(map(self._compute_position_ids, batch)))
        attention = create_attention(lengths, lengths, device)
        hidden = self._embeddings(
            input_ids=token_ids,
            token_type_ids=torch.zeros_like(token_ids),
            position_ids=torch.as_tensor(position_ids[None], device=device),
        )[0]
        for layer in self._layers[:-1]:
            hidden = layer(hidden, hidden, attention)
        if start_only:
            attention = create_attention([1] * len(batch), lengths, device)
            start_indices = torch.as_tensor(np.cumsum([0, *lengths[:-1]]), device=device)
            return self._layers[-1](hidden[start_indices], hidden, attention).split(1)
        return self._layers[-1](hidden, hidden, attention).split(lengths)


class _TransformerLayer:
    """One layer. The residual sums and layer norms are float32 at any precision."""

    def __init__(self, layer: torch.nn.Module, hardware: Hardware) -> None:
        attention = layer.attention.self
        self._head_shape = (attention.num_attention_heads, -1)
        self._query = hardware.convert_linear(attention.query)
        self._key = hardware.convert_linear(attention.key)
        self._value = hardware.convert_linear(attention.value)
        self._attention_output = hardware.convert_linear(layer.attention.output.dense)
        self._intermediate = hardware.convert_linear(layer.intermediate.dense, "gelu")
        self._output = hardware.convert_linear(layer.output.dense)
        self._attention_norm = layer.attention.output.LayerNorm.to(hardware.device)
        self._output_norm = layer.output.LayerNorm.to(hardware.device)

    def __call__(self, query_hidden: Tensor, hidden: Tensor, attention: Attention) -> Tensor:
        """Return the next hidden states of `query_hidden`, a subset of the rows of `hidden`."""
        projections = self._query(query_hidden), self._key(hidden), self._value(hidden)
        context = attention(*(tensor.unflatten(1, self._head_shape) for tensor in projections))
        hidden = self._attention_norm(query_hidden + self._attention_output(context.flatten(1)))
        return self._output_norm(hidden + self._output(self._intermediate(hidden)))


def _build_model(directory: Path, tensors: Tensors, layer_count: int | None) -> torch.nn.Module:
    """Build the architecture in `directory` from `tensors`. A missing tensor is an error."""
    config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
    position_type = getattr(config, "position_embedding_type", None) or "absolute"
    if config.model_type not in ("bert", "roberta") or position_type != "absolute":
        raise ValueError("its encoder is not a BERT or RoBERTa with absolute position embeddings")
    if config.hidden_act != "gelu":
        raise ValueError("its encoder's activation is not GELU")
    if f"encoder.layer.{config.num_hidden_layers}.output.dense.bias" in tensors:
        raise ValueError("it has more layers than its encoder's config.json")
    config.num_hidden_layers = layer_count or config.num_hidden_layers
    with torch.device("meta"):
        model = AutoModel.from_config(config, add_pooling_layer=False)
    model.load_state_dict({name: tensors[name].float() for name in model.state_dict()}, assign=True)
    # These buffers hold defaults for arguments that `_run_layers` always passes.
    model.embeddings.position_ids = None
    model.embeddings.token_type_ids = None
    return model.eval()
