"""BERTScore (Zhang et al., 2020), with the settings of CXR-Report-Metric."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricval.metrics.builtin import HEART_PAIR, NO_ACUTE_PAIR
from metricval.metrics.encoders.model_scorer import TOKEN_LIMIT, ModelConfig, ModelMetricSpec
from metricval.metrics.spec import TRUNCATED_COLUMN, KnownAnswer, SimilarityOutput
from metricval.metrics.weights import WeightsSpec

# bert-score's layer for distilroberta-base, and its baseline F1 between unrelated sentences.
_LAYER = 5
_BASELINE = 0.8473319
# Bounds the memory of the similarity matrix of two long texts.
_MATCHING_CHUNK_TOKENS = 1024


@dataclass(frozen=True)
class TokenEmbeddings:
    vectors: Any
    """A torch tensor with one L2-normalized row per token."""
    weights: np.ndarray
    """They sum to 1. The start and end tokens have weight 0, but can be matched."""
    exceeds_limit: bool

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes


class BertScore:
    def __init__(self, config: ModelConfig) -> None:
        from metricval.metrics.encoders.checkpoint import load_checkpoint, select_by_prefix

        tensors = load_checkpoint(config.files.weights_path)
        prefixed = select_by_prefix(tensors, "roberta.") or select_by_prefix(tensors, "bert.")
        self.encoder = config.create_encoder(prefixed or tensors, layer_count=_LAYER)
        self.splitter = self.encoder.create_splitter(TOKEN_LIMIT, config.long_texts)

    def encode_texts(self, texts: Sequence[str]) -> Iterator[TokenEmbeddings]:
        import torch

        # RoBERTa tokenizes a word differently after a space, and the published scores have one.
        texts = [" " + re.sub(" +", " ", text).strip() for text in texts]
        windowed_texts = list(map(self.splitter.split_tokens, self.encoder.tokenize(texts)))
        special_ids = (self.encoder.start_token_id, self.encoder.end_token_id)
        window_vectors = self.encoder.encode_windows(windowed_texts)
        for text, windows in zip(windowed_texts, window_vectors, strict=True):
            is_weighted = ~np.isin(np.concatenate(text.windows), special_ids)
            weights = is_weighted / max(int(is_weighted.sum()), 1)
            vectors = torch.nn.functional.normalize(torch.cat(windows))
            yield TokenEmbeddings(vectors, weights, text.exceeds_limit)

    def score_pair(self, reference: TokenEmbeddings, candidate: TokenEmbeddings) -> dict:
        candidate_maxima = []
        reference_maxima = []
        for chunk in candidate.vectors.split(_MATCHING_CHUNK_TOKENS):
            # The reductions cost less on the CPU than their GPU kernel launches would.
            similarity = (chunk @ reference.vectors.T).cpu().numpy()
            candidate_maxima.append(similarity.max(axis=1))
            reference_maxima.append(similarity.max(axis=0))
        precision = float(np.concatenate(candidate_maxima) @ candidate.weights)
        recall = float(np.max(reference_maxima, axis=0) @ reference.weights)
        # A text with only special tokens has no weight, and scores 0 like an empty text.
        f1 = 2 * precision * recall / (precision + recall) if precision * recall else _BASELINE
        exceeds_limit = reference.exceeds_limit or candidate.exceeds_limit
        return {"bertscore": (f1 - _BASELINE) / (1 - _BASELINE), TRUNCATED_COLUMN: exceeds_limit}


_VARIANT = "F1, layer 5, no idf, rescaled, leading space"
_SOURCE = "bert-score 0.3.13, with the leading space"
_CASES = (
    (*NO_ACUTE_PAIR, 0.862659),
    ("Small left pleural effusion.", "Large right pleural effusion with atelectasis.", 0.728616),
    (*HEART_PAIR, 0.583811),
    ("Pneumothorax.", "Endotracheal tube ends 4 cm above the carina.", 0.161288),
)

SPEC = ModelMetricSpec(
    name="bertscore",
    outputs=(SimilarityOutput("bertscore", "BERTScore", "#0072B2", _VARIANT, ("bertscore_f1",)),),
    model_class=BertScore,
    weights=WeightsSpec(
        "bertscore",
        "distilbert/distilroberta-base",
        ("model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"),
        sha256="2b11ca9cf3d2cbb44cc1a93ad96aedc2894231ae6e33e2d2268c3d7b1ff97663",
        alternative_names=("pytorch_model.bin",),
    ),
    citations=("bertscore",),
    known_answers=tuple(KnownAnswer("bertscore", *case, _SOURCE, 1e-4) for case in _CASES),
)
