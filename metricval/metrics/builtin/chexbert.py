"""CheXbert (Smit et al., 2020): the similarity of two reports' embeddings and of their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from metricval.metrics.builtin import compute_set_f1
from metricval.metrics.builtin.chexbert_labels import CORPUS_OUTPUTS, LABELS, compare_labels
from metricval.metrics.encoders.model_scorer import TOKEN_LIMIT, ModelConfig, ModelMetricSpec
from metricval.metrics.spec import TRUNCATED_COLUMN, KnownAnswer, SimilarityOutput
from metricval.metrics.weights import WeightsSpec

# A head's classes are blank, positive, negative and uncertain. No Finding has the first two.
_POSITIVE_OR_UNCERTAIN = (1, 3)


@dataclass(frozen=True)
class LabelledEmbedding:
    vector: np.ndarray
    """The last layer's [CLS] vector, averaged over windows by their length, L2-normalized."""
    labels: frozenset[str]
    exceeds_limit: bool

    @property
    def nbytes(self) -> int:
        return self.vector.nbytes


class CheXbert:
    def __init__(self, config: ModelConfig) -> None:
        from metricval.metrics.encoders.checkpoint import load_checkpoint, select_by_prefix

        state_dict = load_checkpoint(config.files.weights_path)["model_state_dict"]
        tensors = select_by_prefix(state_dict, "module.") or state_dict
        self.encoder = config.create_encoder(select_by_prefix(tensors, "bert."))
        self.splitter = self.encoder.create_splitter(TOKEN_LIMIT, config.long_texts)
        heads = [f"linear_heads.{head_index}" for head_index in range(len(LABELS))]
        self.weights = [tensors[f"{head}.weight"].float() for head in heads]
        self.biases = [tensors[f"{head}.bias"].float() for head in heads]

    def encode_texts(self, texts: Sequence[str]) -> Iterator[LabelledEmbedding]:
        import torch

        sequences = self.encoder.tokenize([" ".join(text.split()) for text in texts])
        windowed_texts = list(map(self.splitter.split_tokens, sequences))
        windows = [window for text in windowed_texts for window in text.windows]
        vectors = torch.cat(list(self.encoder.encode(windows, start_only=True))).cpu()
        heads = zip(self.weights, self.biases, strict=True)
        predictions = [(vectors @ weight.T + bias).argmax(dim=1) for weight, bias in heads]
        is_positive = np.isin(torch.stack(predictions, dim=1).numpy(), _POSITIVE_OR_UNCERTAIN)
        window_vectors = vectors.double().numpy()
        start = 0
        for raw_text, text in zip(texts, windowed_texts, strict=True):
            rows = slice(start, start + len(text.windows))
            start = rows.stop
            token_counts = [max(len(window) - 2, 1) for window in text.windows]
            vector = np.average(window_vectors[rows], axis=0, weights=token_counts)
            labels = _merge_window_labels(is_positive[rows]) if raw_text.strip() else frozenset()
            yield LabelledEmbedding(vector / np.linalg.norm(vector), labels, text.exceeds_limit)

    def score_pair(self, reference: LabelledEmbedding, candidate: LabelledEmbedding) -> dict:
        return {
            **compare_labels(reference.labels, candidate.labels),
            "chexbert": float(reference.vector @ candidate.vector),
            "chexbert_f1": compute_set_f1(reference.labels, candidate.labels, both_empty=1.0),
            TRUNCATED_COLUMN: reference.exceeds_limit or candidate.exceeds_limit,
        }


def _merge_window_labels(is_positive: np.ndarray) -> frozenset[str]:
    """Return the labels that are positive in any row (window) of `is_positive`.

    No Finding, the last label, describes the whole report, so it must be positive in every row.
    """
    flags = [*is_positive[:, :-1].any(axis=0), is_positive[:, -1].all()]
    return frozenset(compress(LABELS, flags))


_COSINE_NAMES = ("sembscore", "semb", "chexbert_similarity", "chexbert_vector")
_F1_VARIANT = "F1 of 14 labels, uncertain counts as positive"
# This test gives the mean F1 of five pairs and each label's matches, which determine two pairs.
_SOURCE = "jbdel/RadEval, tests/test_f1chexbert.py"
_CASES = (
    ("No pleural effusion. Normal heart size.", "No pleural effusions.", 1.0),
    ("Normal heart size.", "Enlarged heart.", 0.0),
)

SPEC = ModelMetricSpec(
    name="chexbert",
    outputs=(
        SimilarityOutput(
            "chexbert",
            "CheXbert",
            "#D55E00",
            "cosine of the [CLS] vectors",
            suggested_for=_COSINE_NAMES,
        ),
        SimilarityOutput(
            "chexbert_f1", "CheXbert F1", "#882255", _F1_VARIANT, suggested_for=("f1chexbert",)
        ),
        *CORPUS_OUTPUTS,
    ),
    model_class=CheXbert,
    weights=WeightsSpec(
        "chexbert",
        "StanfordAIMI/RRG_scorers",
        ("chexbert.pth",),
        # This hash is a third party's: the publisher gives none.
        sha256="6550703c92d640e1e04d8105a7a185d76ece0f25fcbf033d292785bf22c0fde1",
        encoder_repository="google-bert/bert-base-uncased",
    ),
    citations=("chexbert",),
    known_answers=tuple(KnownAnswer("chexbert_f1", *case, _SOURCE) for case in _CASES),
)
