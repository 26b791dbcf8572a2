"""Any model of the bert-score library, extended to texts over the model's token limit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from bert_score import utils as bert_score_utils
from transformers import AutoConfig

from metricval.errors import InputError
from metricval.metrics.encoders.hardware import Hardware
from metricval.metrics.encoders.model_scorer import TOKEN_LIMIT
from metricval.metrics.encoders.windows import WindowSplitter

# bert-score always truncates at the tokenizer's limit, so that limit is raised to this.
_UNLIMITED_TOKENS = 10**9


@dataclass(frozen=True)
class WindowEmbeddings:
    vectors: list[torch.Tensor]
    """For each window, one row per token."""
    weights: list[torch.Tensor]
    """For each window, the unnormalized weight of each token."""
    exceeds_limit: bool

    @property
    def nbytes(self) -> int:
        return sum(vectors.nbytes for vectors in self.vectors)


class BertScoreModel:
    """bert-score's tokenization, layer selection, idf weights and matching, applied by window."""

    def __init__(self, source: str, layer: int, hardware: Hardware, long_texts: str) -> None:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if "t5" in source and "t5" not in config.model_type:
            raise InputError(
                f"bert-score would load {source} as a T5 model with random weights, because its "
                'path contains "t5". Copy the model to a directory with another path.'
            )
        self._device = hardware.device
        self._model = bert_score_utils.get_model(source, layer).to(hardware.device, hardware.dtype)
        self._tokenizer = bert_score_utils.get_tokenizer(source, use_fast=True)
        position_count = getattr(config, "max_position_embeddings", TOKEN_LIMIT)
        # The RoBERTa family reserves the position IDs up to that of the padding token.
        position_count -= getattr(getattr(self._model, "embeddings", None), "padding_idx", -1) + 1
        token_limit = min(self._tokenizer.model_max_length, position_count)
        self._tokenizer.model_max_length = _UNLIMITED_TOKENS
        probe = self._tokenizer("a", return_special_tokens_mask=True)
        special_mask = probe["special_tokens_mask"]
        prefix_ids = probe["input_ids"][: special_mask.index(0)]
        suffix_ids = probe["input_ids"][len(special_mask) - special_mask[::-1].index(0) :]
        self._splitter = WindowSplitter(token_limit, prefix_ids, suffix_ids, long_texts)
        special_ids = (self._tokenizer.cls_token_id, self._tokenizer.sep_token_id)
        self.uniform_weights = defaultdict(lambda: 1.0, dict.fromkeys(special_ids, 0.0))

    def compute_idf_weights(self, references: Sequence[str]) -> Mapping[int, float]:
        """Return each token ID's inverse document frequency in the scored part of `references`."""
        is_truncated = self._splitter.long_texts == "truncate"
        limit = self._splitter.token_limit if is_truncated else _UNLIMITED_TOKENS
        self._tokenizer.model_max_length = limit
        try:
            return bert_score_utils.get_idf_dict(references, self._tokenizer, nthreads=0)
        finally:
            self._tokenizer.model_max_length = _UNLIMITED_TOKENS

    def encode_text(self, text: str, token_weights: Mapping[int, float]) -> WindowEmbeddings:
        """Embed `text`, which must not be blank. `token_weights` maps each token ID to a weight."""
        token_ids = bert_score_utils.sent_encode(self._tokenizer, text)
        stop = len(token_ids) - len(self._splitter.suffix_ids)
        split = self._splitter.split_tokens(token_ids[len(self._splitter.prefix_ids) : stop])
        weights = [
            torch.tensor([token_weights[token_id] for token_id in window])
            for window in split.windows
        ]
        return WindowEmbeddings(list(self._embed(split.windows)), weights, split.exceeds_limit)

    def _embed(self, windows: list[list[int]]) -> Iterator[torch.Tensor]:
        for window in windows:
            inputs = torch.tensor([window], device=self._device)
            yield bert_score_utils.bert_encode(self._model, inputs, torch.ones_like(inputs))[0]


def compute_f1(reference: WindowEmbeddings, candidate: WindowEmbeddings) -> float:
    """Return the F1 score of the greedy matching over all windows, or 0 if a text has no weight."""
    if not all(torch.cat(text.weights).any() for text in (reference, candidate)):
        return 0.0
    precision = _compute_precision(reference, candidate)
    recall = _compute_precision(candidate, reference)
    return 2 * precision * recall / (precision + recall)


def _compute_precision(reference: WindowEmbeddings, candidate: WindowEmbeddings) -> float:
    """Match one window of `candidate` at a time, which bounds the similarity matrix's size."""
    reference_inputs = _build_inputs(torch.cat(reference.vectors), torch.cat(reference.weights))
    weighted_sum = 0.0
    for vectors, weights in zip(candidate.vectors, candidate.weights, strict=True):
        if weights.any():
            inputs = _build_inputs(vectors, weights)
            precision, _, _ = bert_score_utils.greedy_cos_idf(*reference_inputs, *inputs)
            weighted_sum += precision.item() * weights.sum().item()
    return weighted_sum / torch.cat(candidate.weights).sum().item()


def _build_inputs(vectors: torch.Tensor, weights: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Return one text's arguments of `greedy_cos_idf`. They are copies, since it modifies them."""
    mask = torch.ones(1, len(vectors), device=vectors.device)
    return vectors.to(torch.float32, copy=True)[None], mask, weights.clone()[None]
