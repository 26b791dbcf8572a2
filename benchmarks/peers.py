"""Other implementations of the model metrics: the baselines of the benchmarks and the tests."""

import contextlib
import io
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, BertConfig, BertModel

# Imports radgraph without its changes to global state.
from metricval.metrics.encoders import radgraph_imports  # noqa: F401
from metricval.metrics.encoders.radgraph_archive import read_encoder_name

# metricval's default device.
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def create_bert_scorer(directory: Path) -> Any:
    """Return bert-score with CXR-Report-Metric's settings.

    On transformers 5 it omits the leading space, which this restores.
    """
    import bert_score

    baseline_path = Path(bert_score.__file__).parent / "rescale_baseline/en/distilroberta-base.tsv"
    scorer = bert_score.BERTScorer(
        str(directory),
        num_layers=5,
        lang="en",
        rescale_with_baseline=True,
        baseline_path=baseline_path,
        use_fast_tokenizer=True,
    )
    scorer._tokenizer = AutoTokenizer.from_pretrained(directory, add_prefix_space=True)
    return scorer


class CheXbertLoop:
    """CheXbert on transformers' `BertModel`.

    The published loop uses unsorted batches of 18 reports, padded to the longest. The f1chexbert
    package, which does not run on transformers 5, uses batches of 1.
    """

    def __init__(self, checkpoint_path: Path, encoder_directory: Path) -> None:
        self._tensors = torch.load(checkpoint_path, DEVICE, weights_only=False)["model_state_dict"]
        self._tokenizer = AutoTokenizer.from_pretrained(encoder_directory)
        self._bert = BertModel(BertConfig.from_pretrained(encoder_directory)).to(DEVICE).eval()
        names = self._bert.state_dict()
        self._bert.load_state_dict({name: self._tensors[f"module.bert.{name}"] for name in names})

    @torch.no_grad()
    def encode(self, reports: list[str], batch_size: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each report's [CLS] vector, and a mask of its positive or uncertain labels."""
        batch_vectors = []
        for start in range(0, len(reports), batch_size):
            tokens = self._tokenizer(
                reports[start : start + batch_size],
                padding=True,
                truncation=True,
                max_length=512,
                return_tensors="pt",
            )
            batch_vectors.append(self._bert(**tokens.to(DEVICE)).last_hidden_state[:, 0])
        vectors = torch.cat(batch_vectors)
        heads = [f"module.linear_heads.{head_index}" for head_index in range(14)]
        head_logits = [
            vectors @ self._tensors[f"{head}.weight"].T + self._tensors[f"{head}.bias"]
            for head in heads
        ]
        classes = torch.stack([logits.argmax(dim=1) for logits in head_logits], dim=1)
        return vectors.cpu(), ((classes == 1) | (classes == 3)).cpu()

    def score(
        self, references: list[str], candidates: list[str], batch_size: int = 18
    ) -> dict[str, Any]:
        from sklearn.metrics import f1_score

        reference_vectors, reference_labels = self.encode(references, batch_size)
        candidate_vectors, candidate_labels = self.encode(candidates, batch_size)
        f1_scores = f1_score(reference_labels.T, candidate_labels.T, average=None, zero_division=1)
        return {
            "chexbert": torch.cosine_similarity(reference_vectors, candidate_vectors).tolist(),
            "chexbert_f1": f1_scores.tolist(),
            "labels": torch.cat([reference_labels, candidate_labels]).tolist(),
        }


def create_radgraph_scorer(model_directory: Path) -> Any:
    """Return the radgraph package's scorer. `model_directory` is named after the model type."""
    from radgraph import F1RadGraph
    from radgraph.allennlp.common.cached_transformers import get_tokenizer

    # transformers 5 removed two methods that the package calls. Its tokenizers are cached by
    # their arguments, so the patched instances are the ones that it uses.
    for options in ({}, {"cache_dir": None}):
        tokenizer = get_tokenizer(read_encoder_name(model_directory), use_fast=True, **options)
        if not hasattr(tokenizer, "encode_plus"):
            tokenizer.encode_plus = tokenizer.__call__
        if not hasattr(tokenizer, "build_inputs_with_special_tokens"):
            tokenizer.build_inputs_with_special_tokens = partial(_add_special_tokens, tokenizer)
    with contextlib.redirect_stdout(io.StringIO()):
        return F1RadGraph("all", model_directory.name, model_cache_dir=str(model_directory.parent))


def _add_special_tokens(tokenizer: Any, token_ids: list[int]) -> list[int]:
    return [tokenizer.cls_token_id, *token_ids, tokenizer.sep_token_id]
