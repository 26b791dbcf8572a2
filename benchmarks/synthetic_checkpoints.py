"""Checkpoints in the published formats of CheXbert and RadGraph, with random heads.

They test the code and its speed. Their scores are meaningless.
"""

import json
import re
import tarfile
from pathlib import Path

import torch
from transformers import AutoTokenizer, BertModel

from metricval.metrics.encoders.radgraph_imports import DyGIE, Vocabulary

_ENCODER_PREFIX = "_embedder.token_embedder_bert._matched_embedder.transformer_model."

_LABELS = {
    "ner_labels": ["", "ANAT-DP", "OBS-DP", "OBS-DA", "OBS-U"],
    "relation_labels": ["", "modify", "located_at", "suggestive_of"],
}

_CALIBRATION_REPORT = (
    "the heart is mildly enlarged . there is a small left pleural effusion with basilar "
    "atelectasis . no pneumothorax is seen . the lungs are otherwise clear , and the mediastinal "
    "contours are stable . degenerative changes of the thoracic spine are noted ."
)


def write_chexbert(path: Path, bert: BertModel) -> Path:
    tensors = {f"module.bert.{name}": tensor for name, tensor in bert.state_dict().items()}
    generator = torch.Generator().manual_seed(0)
    for head_index, class_count in enumerate([4] * 13 + [2]):
        weight = torch.randn(class_count, bert.config.hidden_size, generator=generator)
        tensors[f"module.linear_heads.{head_index}.weight"] = weight
        tensors[f"module.linear_heads.{head_index}.bias"] = torch.randn(
            class_count, generator=generator
        )
    # The published file predates torch's zip format.
    checkpoint = {"epoch": 1, "model_state_dict": tensors, "optimizer_state_dict": {}}
    torch.save(checkpoint, path, _use_new_zipfile_serialization=False)
    return path


def write_radgraph(
    directory: Path,
    bert: BertModel,
    encoder_directory: Path,
    model_type: str = "radgraph",
    max_length: int = 512,
) -> Path:
    """Write `directory/model_type` with DyGIE++'s default sizes, and return its path.

    `encoder_directory` contains the configuration and vocabulary of `bert`.
    """
    model_directory = directory / model_type
    (model_directory / "vocabulary").mkdir(parents=True)
    (model_directory / "vocabulary/non_padded_namespaces.txt").write_text("*labels\n*tags\n")
    for namespace, labels in _LABELS.items():
        (model_directory / f"vocabulary/{model_type}__{namespace}.txt").write_text(
            "\n".join(labels) + "\n"
        )
    arguments = {
        "feature_size": 20,
        "max_span_width": 8,
        "target_task": "relation",
        "feedforward_params": {"num_layers": 2, "hidden_dims": 150, "dropout": 0.4},
        "loss_weights": {"ner": 0.2, "relation": 1.0, "coref": 0.0, "events": 0.0},
        "modules": {
            "ner": {},
            "relation": {"spans_per_word": 0.5},
            "coref": {"spans_per_word": 0.3, "max_antecedents": 100, "coref_prop": 0},
            "events": {
                "trigger_spans_per_word": 0.3,
                "argument_spans_per_word": 0.8,
                "loss_weights": {"trigger": 0.2, "arguments": 1.0},
            },
        },
    }
    indexers = {"bert": {"model_name": str(encoder_directory), "max_length": max_length}}
    config = {
        "dataset_reader": {"max_span_width": 8, "token_indexers": indexers},
        "model": {
            "type": "dygie",
            "embedder": {"token_embedders": indexers},
            "initializer": {},
            "module_initializer": {},
            **arguments,
        },
    }
    (model_directory / "config.json").write_text(json.dumps(config))
    bert.get_output_dim = lambda: bert.config.hidden_size
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        vocabulary = Vocabulary.from_files(str(model_directory / "vocabulary"))
        dygie = DyGIE(vocabulary, bert, **arguments).eval()
    _calibrate_heads(dygie, bert, encoder_directory, model_type)
    tensors = {
        re.sub(r"^_embedder\.", _ENCODER_PREFIX, name): tensor
        for name, tensor in dygie.state_dict().items()
    }
    torch.save(tensors, model_directory / "weights.th")
    return model_directory


def write_archive(model_directory: Path) -> Path:
    """Archive `model_directory` in the published format, and return the archive's path."""
    path = model_directory.with_suffix(".tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        archive.add(model_directory, arcname=".")
    return path


@torch.no_grad()
def _calibrate_heads(
    dygie: DyGIE, bert: BertModel, encoder_directory: Path, model_type: str
) -> None:
    """Shift the biases so that the heads predict one entity per two words, like a trained model.

    Uncalibrated heads label all spans or none, which would distort timings and weaken tests.
    """
    tokenizer = AutoTokenizer.from_pretrained(encoder_directory)
    tokens = tokenizer(_CALIBRATION_REPORT, return_tensors="pt")
    word_vectors = bert.eval()(**tokens).last_hidden_state[:, 1:-1]
    count = word_vectors.shape[1]
    spans = [(start, end) for start in range(count) for end in range(start, min(start + 8, count))]
    span_vectors = dygie._endpoint_span_extractor(word_vectors, torch.tensor([spans]))

    entity_scorer = dygie._ner._ner_scorers[f"{model_type}__ner_labels"]
    entity_bias = entity_scorer[1]._module.bias
    entity_bias -= entity_scorer(span_vectors)[0].mean(dim=0)
    entity_bias -= entity_scorer(span_vectors)[0].amax(dim=1).quantile(1 - 1 / 16)

    # In a trained model, the highest-scoring mentions are the entities.
    relation_head = dygie._relation
    namespace = f"{model_type}__relation_labels"
    mention_scorer = relation_head._mention_pruners[namespace]._scorer
    mention_scorer[0].load_state_dict(entity_scorer[0].state_dict())
    mention_scorer[1]._module.weight.copy_(entity_scorer[1]._module.weight[:1])
    mention_scores, top_indices = mention_scorer(span_vectors).topk(count // 2, dim=1)

    relation_head._active_namespace = namespace
    pairs = relation_head._compute_span_pair_embeddings(span_vectors[:, top_indices.flatten()])
    scores = relation_head._compute_relation_scores(pairs, mention_scores)[..., 1:].flatten(0, 2)
    means = scores.mean(dim=0)
    threshold = (scores - means).amax(dim=1).quantile(0.8)
    relation_head._relation_scorers[namespace].bias -= means + threshold
