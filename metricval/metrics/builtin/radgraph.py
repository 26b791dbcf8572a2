"""RadGraph (Jain et al., 2021) and RadGraph-XL: the overlap of entities and relations."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import chain, product
from typing import TYPE_CHECKING

from metricval.metrics.builtin import compute_set_f1
from metricval.metrics.encoders import radgraph_archive
from metricval.metrics.encoders.model_scorer import ModelConfig, ModelMetricSpec
from metricval.metrics.spec import KnownAnswer, SimilarityOutput
from metricval.metrics.weights import WeightsSpec

if TYPE_CHECKING:
    import torch

    from metricval.metrics.encoders.dygie import Entity, Relation

_ENCODER_PREFIX = "_embedder.token_embedder_bert._matched_embedder.transformer_model."

# In the order in which the radgraph package returns them, each with its symbol in the paper.
_REWARD_SYMBOLS = {"simple": "RG_E", "partial": "RG_ER", "complete": "RG_ER bar"}
# The package's dataset reader reverses these escapes.
_UNESCAPED_WORDS = {"/.": ".", "/?": "?"}


class ReportGraph:
    """One report's entities and relations: as sets, and in the package's `annotation` format."""

    def __init__(self, words: list[str], entities: list[Entity], relations: list[Relation]) -> None:
        phrases = {entity: " ".join(words[entity.start : entity.end + 1]) for entity in entities}
        nodes = {entity: (phrases[entity], entity.label) for entity in entities}
        self.entities = set(nodes.values())
        self.relations = {(nodes[head], nodes[tail], label) for head, tail, label in relations}
        entity_ids = {entity: str(number) for number, entity in enumerate(entities, start=1)}
        annotations: dict[str, dict] = {
            entity_ids[entity]: {
                "tokens": phrases[entity],
                "label": entity.label,
                "start_ix": entity.start,
                "end_ix": entity.end,
                "relations": [],
            }
            for entity in entities
        }
        for head, tail, label in relations:
            annotations[entity_ids[head]]["relations"].append([label, entity_ids[tail]])
        self.annotation = {"entities": annotations}
        # An estimate of the size of the Python objects.
        self.nbytes = 1000 + 600 * len(entities) + 300 * len(self.relations)


class RadGraph:
    def __init__(self, config: ModelConfig) -> None:
        from metricval.metrics.encoders.checkpoint import load_checkpoint, select_by_prefix
        from metricval.metrics.encoders.dygie import DyGIEHeads

        self.name = config.files.spec.name
        self.model_type = self.name.replace("_", "-")
        contents = radgraph_archive.read_model_files(config.files.weights_path)
        tensors = load_checkpoint(BytesIO(contents.pop(radgraph_archive.WEIGHTS_FILE)))
        self.encoder = config.create_encoder(select_by_prefix(tensors, _ENCODER_PREFIX))
        self.heads = DyGIEHeads(contents, tensors, self.encoder, self.model_type)
        # The radgraph package also splits a longer report, so `long_texts` does not apply.
        token_limit = radgraph_archive.parse_indexer_config(contents)["max_length"]
        self.splitter = self.encoder.create_splitter(token_limit)

    def encode_texts(self, texts: Sequence[str]) -> Iterator[ReportGraph]:
        from metricval.metrics.encoders.radgraph_imports import preprocess_reports

        documents = preprocess_reports(texts, self.model_type)
        reports = [document["sentences"][0] for document in documents]
        for words, vectors in zip(reports, self._embed_words(reports), strict=True):
            entities, relations = self.heads.predict_graph(vectors) if words else ([], [])
            yield ReportGraph(words, entities, relations)

    def score_pair(self, reference: ReportGraph, candidate: ReportGraph) -> dict:
        from metricval.metrics.encoders.radgraph_imports import compute_reward

        entity_f1 = compute_set_f1(reference.entities, candidate.entities, both_empty=0.0)
        relation_f1 = compute_set_f1(reference.relations, candidate.relations, both_empty=0.0)
        rewards = compute_reward(candidate.annotation, reference.annotation, "all")
        names = [self.name, *(f"{self.name}_{level}" for level in _REWARD_SYMBOLS)]
        return dict(zip(names, [(entity_f1 + relation_f1) / 2, *rewards], strict=True))

    def _embed_words(self, reports: list[list[str]]) -> Iterator[torch.Tensor]:
        """Yield each report's word vectors: the mean over a word's tokens, or zeros if none."""
        import torch

        vocabulary = list(set(chain.from_iterable(reports)))
        unescaped = [_UNESCAPED_WORDS.get(word, word) for word in vocabulary]
        token_ids = dict(zip(vocabulary, self.encoder.tokenize(unescaped), strict=True))
        texts = [
            self.splitter.split_tokens([token_id for word in words for token_id in token_ids[word]])
            for words in reports
        ]
        for words, windows in zip(reports, self.encoder.encode_windows(texts), strict=True):
            vectors = torch.cat([window[1:-1] for window in windows])
            counts = vectors.new_tensor([len(token_ids[word]) for word in words], dtype=torch.long)
            indices = torch.arange(len(vectors), device=vectors.device)
            offsets = counts.cumsum(0) - counts
            # Unlike `index_add_`, this is deterministic on a GPU.
            yield torch.nn.functional.embedding_bag(indices, vectors, offsets, mode="mean")


def _build_spec(f1_output: SimilarityOutput, citation: str, *cases: KnownAnswer) -> ModelMetricSpec:
    """Declare one model, whose outputs are `f1_output` and the package's three rewards."""
    name = f1_output.name
    outputs = [f1_output]
    for level, symbol in _REWARD_SYMBOLS.items():
        variant = f"{level} reward ({symbol})"
        citations = ("radgraphrewards",)
        outputs.append(SimilarityOutput(f"{name}_{level}", variant=variant, citations=citations))
    return ModelMetricSpec(
        name=name,
        outputs=tuple(outputs),
        model_class=RadGraph,
        token_limit=None,
        weights=WeightsSpec(
            name,
            "StanfordAIMI/RRG_scorers",
            (f"{name.replace('_', '-')}.tar.gz",),
            encoder_repository=radgraph_archive.read_encoder_name,
            list_unpacked_files=radgraph_archive.list_unpacked_files,
        ),
        libraries=(*ModelMetricSpec.libraries, "radgraph"),
        citations=(citation,),
        known_answers=cases,
    )


_F1_VARIANT = "mean of entity F1 and relation F1, case kept"
_F1_SOURCE = "jbdel/RadEval, tests/test_radgraph_radcliq.py"
_F1_CASES = (
    ("No acute findings.", "No acute cardiopulmonary process.", 0.2),
    (
        "Bilateral pleural effusions and basilar atelectasis.",
        "Small bilateral pleural effusions with bibasilar atelectasis.",
        0.2727,
    ),
    ("Mild cardiomegaly with clear lungs.", "Mild cardiomegaly. No pleural effusion.", 0.25),
    ("No acute cardiopulmonary process.", "No acute cardiopulmonary process.", 1.0),
)
_REWARD_CASES = (
    ("no acute cardiopulmonary abnormality", "no acute cardiopulmonary abnormality", 1.0),
    ("no acute cardiopulmonary process", "no acute intrathoracic process", 0.4),
)

SPEC = _build_spec(
    SimilarityOutput("radgraph", "RadGraph F1", "#009E73", _F1_VARIANT, ("radgraph_f1",)),
    "radgraph",
    *(KnownAnswer("radgraph", *case, _F1_SOURCE, 1e-3) for case in _F1_CASES),
    *(
        KnownAnswer(f"radgraph_{level}", *case, "Stanford-AIMI/radgraph, tests/radgraph_test.py")
        for level, case in product(_REWARD_SYMBOLS, _REWARD_CASES)
    ),
)
XL_SPEC = _build_spec(SimilarityOutput("radgraph_xl", variant=_F1_VARIANT), "radgraphxl")
