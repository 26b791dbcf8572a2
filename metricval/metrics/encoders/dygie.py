"""The heads of RadGraph's DyGIE++ model (Wadden et al., 2019): from word vectors to a graph.

The radgraph package builds the heads and validates their weights. They are run here, because the
package's forward pass includes its encoder, takes one report at a time and scores every pair of
spans. This uses private attributes, so the package is pinned and a test compares both passes.
"""

import json
import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import NamedTuple

import torch

from metricval.metrics.encoders.encoder import Encoder
from metricval.metrics.encoders.hardware import Hardware
from metricval.metrics.encoders.radgraph_archive import CONFIG_FILE
from metricval.metrics.encoders.radgraph_imports import DyGIE, Vocabulary

_IGNORED_KEYS = {"type", "embedder", "initializer", "module_initializer"}
# Bounds the memory for a long report, since the number of span pairs is quadratic in its length.
_SPAN_PAIR_BATCH_SIZE = 2048


class Entity(NamedTuple):
    start: int
    end: int
    """Index of the last word, inclusive."""
    label: str


class Relation(NamedTuple):
    head: Entity
    tail: Entity
    label: str


class DyGIEHeads:
    """The entity and relation classifiers of a RadGraph checkpoint."""

    def __init__(
        self, contents: Mapping[str, bytes], tensors: dict, encoder: Encoder, model_type: str
    ) -> None:
        config = json.loads(contents[CONFIG_FILE])
        vocabulary = _load_vocabulary(contents)
        arguments = {key: config["model"][key] for key in config["model"].keys() - _IGNORED_KEYS}
        # DyGIE's constructor reads only the embedder's output size.
        embedder = SimpleNamespace(get_output_dim=lambda: encoder.hidden_size)
        with torch.random.fork_rng(devices=[]):
            model = DyGIE(vocab=vocabulary, embedder=embedder, **arguments)
        head_names = [name for name in tensors if not name.startswith("_embedder.")]
        model.load_state_dict({name: tensors[name] for name in head_names})
        if model._coref.coref_prop:
            raise ValueError("it uses coreference propagation, which metricval does not support")
        model.to(encoder.hardware.device).eval()

        entity_namespace = f"{model_type}__ner_labels"
        relation_namespace = f"{model_type}__relation_labels"
        self._entity_labels = vocabulary.get_index_to_token_vocabulary(entity_namespace)
        self._relation_labels = vocabulary.get_index_to_token_vocabulary(relation_namespace)
        self._max_span_width = config["dataset_reader"]["max_span_width"]
        self._spans_per_word = model._relation._spans_per_word
        self._embed_spans = model._endpoint_span_extractor
        # Rounding can flip a label at a near tie, so the heads are float32 at any precision.
        build_mlp = partial(_build_mlp, Hardware(encoder.hardware.device, torch.float32))
        self._score_entities = build_mlp(model._ner._ner_scorers[entity_namespace])
        self._score_mentions = build_mlp(model._relation._mention_pruners[relation_namespace])
        self._score_relations = build_mlp(
            model._relation._relation_feedforwards[relation_namespace],
            model._relation._relation_scorers[relation_namespace],
        )

    @torch.inference_mode()
    def predict_graph(self, word_vectors: torch.Tensor) -> tuple[list[Entity], list[Relation]]:
        """Return the entities and relations of one report."""
        word_count = len(word_vectors)
        starts = torch.arange(word_count).repeat_interleave(self._max_span_width)
        ends = starts + torch.arange(self._max_span_width).repeat(word_count)
        spans = torch.stack([starts, ends], dim=1)[ends < word_count].to(word_vectors.device)
        span_vectors = self._embed_spans(word_vectors[None], spans[None])[0]

        entity_scores, labels = self._score_entities(span_vectors).max(dim=1)
        is_entity = entity_scores > 0
        indices = is_entity.nonzero()[:, 0]
        rows = torch.column_stack([indices, spans[indices], labels[indices]]).tolist()
        # Label 0 is "no entity", whose score is fixed at 0.
        entities = {
            span_index: Entity(start, end, self._entity_labels[label + 1])
            for span_index, start, end, label in rows
        }

        mention_scores = self._score_mentions(span_vectors)[:, 0]
        # The package computes this product in float32 before rounding up.
        mention_count = math.ceil(torch.tensor(float(word_count)) * self._spans_per_word)
        top_indices = mention_scores.topk(mention_count).indices.sort().values
        # The package discards a relation unless both spans are entities, so others are not scored.
        top_indices = top_indices[is_entity[top_indices]]
        relations = self._predict_relations(top_indices, span_vectors, mention_scores)
        return list(entities.values()), [
            Relation(entities[head], entities[tail], self._relation_labels[label])
            for head, tail, label in relations
        ]

    def _predict_relations(
        self, span_indices: torch.Tensor, span_vectors: torch.Tensor, mention_scores: torch.Tensor
    ) -> Iterator[list[int]]:
        """Yield the head index, tail index and label of each relation among `span_indices`."""
        if not len(span_indices):
            return
        for chunk in span_indices.split(max(_SPAN_PAIR_BATCH_SIZE // len(span_indices), 1)):
            heads, tails = torch.cartesian_prod(chunk, span_indices).T
            head_vectors = span_vectors[heads]
            tail_vectors = span_vectors[tails]
            features = torch.cat([head_vectors, tail_vectors, head_vectors * tail_vectors], dim=1)
            pair_scores = (mention_scores[heads] + mention_scores[tails])[:, None]
            max_scores, labels = (self._score_relations(features) + pair_scores).max(dim=1)
            yield from torch.stack([heads, tails, labels], dim=1)[max_scores > 0].tolist()


def _build_mlp(hardware: Hardware, *modules: torch.nn.Module) -> torch.nn.Module:
    """Chain the linear layers in `modules`, with DyGIE's ReLU between them."""
    layers = (layer for module in modules for layer in module.modules())
    *hidden_layers, output_layer = (layer for layer in layers if isinstance(layer, torch.nn.Linear))
    converted_layers = [hardware.convert_linear(layer, "relu") for layer in hidden_layers]
    return torch.nn.Sequential(*converted_layers, hardware.convert_linear(output_layer))


def _load_vocabulary(contents: Mapping[str, bytes]) -> Vocabulary:
    # The package reads labels only from a directory, and writes a lock file into it.
    with TemporaryDirectory() as directory:
        for name, content in contents.items():
            if name.startswith("vocabulary/"):
                (Path(directory) / Path(name).name).write_bytes(content)
        return Vocabulary.from_files(directory)
