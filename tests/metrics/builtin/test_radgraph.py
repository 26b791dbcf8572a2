import polars as pl
import pytest

from metricval.metrics.builtin.radgraph import ReportGraph
from tests.metrics.support import (
    SENTENCES,
    build_pairs,
    generate_pairs,
    load_model,
    read_stdout,
    score_pairs,
    start_script,
)

pytestmark = pytest.mark.slow

EDGE_CASES = build_pairs(
    [
        "Clear",
        "no \u200b mass\u200b",
        "HEART is\nenlarged/.",
        " ".join(SENTENCES * 4),
        "éé 胸水 (5%).",
    ],
    ["Clear", "no mass", "heart is enlarged /?", " ".join(SENTENCES), "é 胸水"],
)


def compute_f1(reference: set, candidate: set) -> float:
    if not (match_count := len(reference & candidate)):
        return 0
    return 2 / (len(reference) / match_count + len(candidate) / match_count)


def extract_graph(annotation: dict) -> tuple[set, set]:
    entities = annotation["entities"]
    nodes = {key: (entity["tokens"], entity["label"]) for key, entity in entities.items()}
    relations = {
        (nodes[head], label, nodes[tail])
        for head, entity in entities.items()
        for label, tail in entity["relations"]
    }
    return set(nodes.values()), relations


@pytest.mark.filterwarnings("ignore:Document .* has a sentence with a single token")
@pytest.mark.parametrize("metric", ["radgraph", "radgraph_xl"])
def test_graphs_and_scores_equal_the_radgraph_package(model_paths, metric):
    """The synthetic XL model has a limit of 24 tokens, so most reports need several windows."""
    from benchmarks.peers import create_radgraph_scorer

    pairs = pl.concat([generate_pairs(25), EDGE_CASES])
    references = pairs["reference"].to_list()
    candidates = pairs["candidate"].to_list()
    peer = create_radgraph_scorer(model_paths[metric])
    _, rewards, candidate_annotations, reference_annotations = peer(references, candidates)

    graphs = load_model(metric, model_paths).encode_texts(references + candidates)
    assert [graph.annotation["entities"] for graph in graphs] == [
        annotation["entities"] for annotation in reference_annotations + candidate_annotations
    ]

    reward_names = [f"{metric}_{level}" for level in ("simple", "partial", "complete")]
    scores = score_pairs(pairs, metric, *reward_names, model=model_paths).frame
    assert [scores[name].to_list() for name in reward_names] == list(rewards)
    f1_pairs = [
        list(map(compute_f1, extract_graph(reference), extract_graph(candidate), strict=True))
        for reference, candidate in zip(reference_annotations, candidate_annotations, strict=True)
    ]
    assert any(0 < entity_f1 < 1 and 0 < relation_f1 < 1 for entity_f1, relation_f1 in f1_pairs)
    assert scores[metric].to_list() == pytest.approx([sum(f1_pair) / 2 for f1_pair in f1_pairs])


def test_relations_do_not_depend_on_the_span_pair_batch_size(model_paths, monkeypatch):
    from metricval.metrics.encoders import dygie

    expected = score_pairs(generate_pairs(), "radgraph", model=model_paths, cache=False).frame
    monkeypatch.setattr(dygie, "_SPAN_PAIR_BATCH_SIZE", 3)
    actual = score_pairs(generate_pairs(), "radgraph", model=model_paths, cache=False).frame
    assert actual.equals(expected)


def test_matching_is_case_sensitive_and_a_graph_without_relations_scores_half(model_paths):
    from metricval.metrics.encoders.dygie import Entity

    model = load_model("radgraph", model_paths)
    lower = ReportGraph(["mass"], [Entity(0, 0, "OBS-DP")], [])
    upper = ReportGraph(["Mass"], [Entity(0, 0, "OBS-DP")], [])
    assert model.score_pair(lower, lower)["radgraph"] == 0.5
    assert model.score_pair(lower, upper)["radgraph"] == 0


@pytest.mark.parametrize("metric", ["radgraph", "radgraph_xl"])
def test_text_without_tokens_scores_zero(model_paths, metric):
    pairs = build_pairs(["Clear."] * 2, ["\u200b", "\\n"])
    assert score_pairs(pairs, metric, model=model_paths).frame[metric].to_list() == [0, 0]


def test_scoring_prints_nothing_and_changes_no_global_state(model_paths):
    script = """
import logging, os, random, sys, warnings
import torch, tqdm
from transformers import AutoTokenizer, BertModel
from support import generate_pairs, score_pairs

def get_state():
    levels = [logging.getLogger(name).level for name in ("", "radgraph", "allennlp")]
    return [list(warnings.filters), logging.getLoggerClass(), levels, list(logging.root.handlers),
            dict(os.environ), random.getstate(), torch.get_rng_state().tolist(), list(sys.path),
            torch.is_grad_enabled(), torch.get_num_threads(), tqdm.tqdm.monitor_interval]

pairs = generate_pairs(2)
score_pairs(pairs, "bleu2")
initial_state = get_state()
score_pairs(pairs, "radgraph", model={"radgraph": sys.argv[1]})
print([index for index, value in enumerate(get_state()) if value != initial_state[index]])
"""
    assert read_stdout(start_script(script, model_paths["radgraph"])) == "[]"
