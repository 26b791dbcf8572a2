"""Time each metric against its peers: python -m benchmarks.metrics [PATH/reports.csv]

The file needs a `findings` column, as in the Indiana University collection. Without a file, the
reports are synthetic. All texts are distinct, so metricval gains nothing from deduplication.
Models are loaded before timing starts, and the score cache is disabled. Both implementations use
the same threads, and the GPU if there is one.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from benchmarks.timing import Comparison, measure_command, print_comparisons, time_interleaved
from metricval.datasets import synthetic_pairs
from metricval.metrics import plan_scoring
from metricval.metrics.builtin import bertscore, chexbert
from metricval.metrics.weights import locate_model_files
from metricval.options import ScoringOptions
from metricval.tables import Table

type ModelPaths = dict[str, Path]

# For BERTScore, and for the two BERT-base models. A GPU needs more pairs to be saturated.
_MODEL_PAIR_COUNTS = {"cpu": (200, 60), "cuda": (1_200, 600)}
_LARGE_PAIR_COUNT = 1_000_000
_MAX_GIGABYTES = 2


def run_comparisons(reports_path: Path | None) -> Iterator[Comparison]:
    pairs = _build_distinct_pairs(reports_path)
    yield _compare_bleu(pairs)
    yield _compare_rouge(pairs)
    yield _compare_table_sizes(pairs)
    yield from run_model_comparisons(pairs)


def run_model_comparisons(pairs: pl.DataFrame) -> Iterator[Comparison]:
    from benchmarks.peers import DEVICE

    bertscore_pairs, bert_base_pairs = map(pairs.head, _MODEL_PAIR_COUNTS[DEVICE])
    yield _compare_bertscore(bertscore_pairs)
    yield _compare_precisions(bertscore_pairs)
    with TemporaryDirectory() as directory:
        model_paths = _write_synthetic_models(Path(directory))
        yield _compare_chexbert(bert_base_pairs, model_paths)
        yield _compare_radgraph(bert_base_pairs, model_paths)
        yield _compare_joint_scoring(bert_base_pairs, model_paths)


def _build_distinct_pairs(reports_path: Path | None) -> pl.DataFrame:
    if reports_path is None:
        texts = synthetic_pairs(2_500, 1)["reference"]
    else:
        texts = pl.read_csv(reports_path, infer_schema=False)["findings"].drop_nulls()
    texts = texts.str.replace_all(r"\s+", " ").str.strip_chars()
    texts = texts.filter(texts != "").unique(maintain_order=True).shuffle(seed=0)
    count = len(texts) // 2
    return pl.DataFrame({"reference": texts[:count], "candidate": texts[count : 2 * count]})


def _prepare_scoring(
    pairs: pl.DataFrame, metrics: list[str], **options: Any
) -> Callable[[], pl.DataFrame]:
    """Hash the weights and load the models, and return a function that only scores."""
    scoring = ScoringOptions(cache=False, **options)
    plan_scoring(Table.from_frame(pairs.head(1)), metrics, scoring).run()
    plan = plan_scoring(Table.from_frame(pairs), metrics, scoring)
    return lambda: plan.run().frame


def _plan_and_score(pairs: pl.DataFrame, metric: str) -> pl.Series:
    return plan_scoring(Table.from_frame(pairs), [metric]).run().frame[metric]


def _check_agreement(actual: object, expected: object, tolerance: float) -> str:
    """Describe the maximum absolute difference. Exit if it exceeds `tolerance`."""
    difference = np.abs(np.asarray(actual, dtype=float) - np.asarray(expected, dtype=float)).max()
    if not difference <= tolerance:
        raise SystemExit(f"The difference {difference:.1e} exceeds the tolerance {tolerance:.0e}.")
    return f"within {difference:.0e}" if difference else "equal"


def _get_texts(pairs: pl.DataFrame) -> tuple[list[str], list[str]]:
    return pairs["reference"].to_list(), pairs["candidate"].to_list()


def _compare_bleu(pairs: pl.DataFrame) -> Comparison:
    import fast_bleu
    import sacrebleu
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    smoothing = SmoothingFunction().method1
    weights = (0.5, 0.5)
    sacrebleu_metric = sacrebleu.BLEU(
        tokenize="none", smooth_method="floor", max_ngram_order=2, effective_order=True
    )

    def score_nltk(reference: str, candidate: str) -> float:
        return sentence_bleu([reference.split()], candidate.split(), weights, smoothing)

    def score_sacrebleu(reference: str, candidate: str) -> float:
        return sacrebleu_metric.sentence_score(candidate, [reference]).score / 100

    def score_fast_bleu(reference: str, candidate: str) -> float:
        scorer = fast_bleu.BLEU([reference.split()], {2: weights})
        return scorer.get_score([candidate.split()])[2][0]

    def normalize_text(text: str) -> str:
        return text.lower().replace(".", " .")

    def wrap_scorer(score: Callable[[str, str], float]) -> Callable[[], list[float]]:
        return lambda: [
            score(normalize_text(reference), normalize_text(candidate))
            for reference, candidate in pairs.iter_rows()
        ]

    peers = {"NLTK": score_nltk, "sacreBLEU": score_sacrebleu, "fast-bleu": score_fast_bleu}
    # Planning is timed too: validating the texts is a substantial share of so short a run.
    (seconds, actual), *peer_runs = time_interleaved(
        lambda: _plan_and_score(pairs, "bleu2"), *map(wrap_scorer, peers.values()), rounds=5
    )
    runs_by_peer = dict(zip(peers, peer_runs, strict=True))
    fastest = min(peers, key=lambda name: runs_by_peer[name][0])
    peer_seconds, expected = runs_by_peer[fastest]
    peer = f"{fastest}, the fastest of {', '.join(peers)}"
    agreement = _check_agreement(actual, expected, 1e-6)
    return Comparison(f"BLEU-2, {len(pairs):,} pairs", peer, seconds, peer_seconds, 2, agreement)


def _compare_rouge(pairs: pl.DataFrame) -> Comparison:
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rougeL"])
    (seconds, actual), (peer_seconds, expected) = time_interleaved(
        lambda: _plan_and_score(pairs, "rouge_l"),
        lambda: [scorer.score(*pair)["rougeL"].fmeasure for pair in pairs.iter_rows()],
        rounds=5,
    )
    workload = f"ROUGE-L, {len(pairs):,} pairs"
    agreement = _check_agreement(actual, expected, 1e-12)
    return Comparison(workload, "rouge-score", seconds, peer_seconds, 10, agreement)


def _compare_table_sizes(pairs: pl.DataFrame) -> Comparison:
    """Time the command from CSV to CSV. The rows repeat, but lexical metrics do not deduplicate."""
    metrics = ["bleu2", "bleu4", "rouge_l"]
    expected = plan_scoring(Table.from_frame(pairs), metrics).run().frame

    def measure_scoring(row_count: int) -> tuple[float, float]:
        rows = np.arange(row_count) % len(pairs)
        with TemporaryDirectory() as directory:
            input_path = Path(directory, "pairs.csv")
            output_path = Path(directory, "scores.csv")
            pairs[rows].write_csv(input_path)
            arguments = ("--metrics", ",".join(metrics), "--out", output_path)
            measurement = measure_command("score", input_path, *arguments)
            _check_agreement(pl.read_csv(output_path, columns=metrics), expected[rows], 1e-12)
        return measurement

    small_table_seconds, _ = measure_scoring(_LARGE_PAIR_COUNT // 10)
    seconds, gigabytes = measure_scoring(_LARGE_PAIR_COUNT)
    suffix = "" if gigabytes < _MAX_GIGABYTES else ", missed"
    return Comparison(
        f"`metricval score`, BLEU and ROUGE-L, {_LARGE_PAIR_COUNT:,} pairs",
        "ten times our time for a tenth",
        seconds,
        10 * small_table_seconds,
        1 / 1.1,
        f"as for the pairs alone; peak memory {gigabytes:.2f} GB "
        f"(goal {_MAX_GIGABYTES} GB{suffix})",
    )


def _compare_bertscore(pairs: pl.DataFrame) -> Comparison:
    from benchmarks.peers import create_bert_scorer

    scorer = create_bert_scorer(locate_model_files(bertscore.SPEC.weights, {}).encoder_directory)
    references, candidates = _get_texts(pairs)
    (seconds, actual), (peer_seconds, expected) = time_interleaved(
        _prepare_scoring(pairs, ["bertscore"]),
        lambda: scorer.score(candidates, references)[2].tolist(),
    )
    workload = f"BERTScore, {len(pairs)} pairs"
    agreement = _check_agreement(actual["bertscore"], expected, 1e-5)
    return Comparison(workload, "bert-score", seconds, peer_seconds, 2.5, agreement)


def _compare_precisions(pairs: pl.DataFrame) -> Comparison:
    (seconds, bfloat16_frame), (peer_seconds, float32_frame) = time_interleaved(
        _prepare_scoring(pairs, ["bertscore"], precision="bfloat16"),
        _prepare_scoring(pairs, ["bertscore"]),
    )
    bfloat16 = bfloat16_frame["bertscore"]
    float32 = float32_frame["bertscore"]
    # These pairs have no human ratings, so the correlation is measured with another metric.
    rouge = _plan_and_score(pairs, "rouge_l")
    change = abs(spearmanr(bfloat16, rouge).statistic - spearmanr(float32, rouge).statistic)
    agreement = (
        f"{_check_agreement(bfloat16, float32, 0.02)}; Spearman with float32 "
        f"{spearmanr(bfloat16, float32).statistic:.5f}; with ROUGE-L, changed by {change:.0e}"
    )
    workload = f"BERTScore in bfloat16, {len(pairs)} pairs"
    return Comparison(workload, "our float32", seconds, peer_seconds, 1.5, agreement)


def _write_synthetic_models(directory: Path) -> ModelPaths:
    """Write full-size CheXbert and RadGraph checkpoints: bert-base-uncased with random heads."""
    from transformers import BertModel

    from benchmarks.synthetic_checkpoints import write_chexbert, write_radgraph

    bert = BertModel.from_pretrained(chexbert.SPEC.weights.encoder_repository)
    paths = {"chexbert": write_chexbert(directory / "chexbert.pth", bert)}
    encoder_directory = locate_model_files(chexbert.SPEC.weights, paths).encoder_directory
    return paths | {
        "chexbert_encoder": encoder_directory,
        "radgraph": write_radgraph(directory, bert, encoder_directory),
    }


def _encode_texts(metric: str, model_paths: ModelPaths, texts: list[str]) -> list[Any]:
    """Return metricval's encoding of each text."""
    table = Table.from_frame(pl.DataFrame({"reference": texts, "candidate": texts}))
    plan = plan_scoring(table, [metric], ScoringOptions(model=model_paths))
    model: Any = plan.steps[0].scorer.load()
    return list(model.encode_texts(texts))


def _compare_chexbert(pairs: pl.DataFrame, model_paths: ModelPaths) -> Comparison:
    from benchmarks.peers import CheXbertLoop

    loop = CheXbertLoop(model_paths["chexbert"], model_paths["chexbert_encoder"])
    (seconds, actual), *peer_runs = time_interleaved(
        _prepare_scoring(pairs, ["chexbert", "chexbert_f1"], model=model_paths),
        lambda: loop.score(*_get_texts(pairs), batch_size=18),
        lambda: loop.score(*_get_texts(pairs), batch_size=1),
        rounds=2,
    )
    peer_seconds, expected = min(peer_runs, key=lambda run: run[0])
    encodings = _encode_texts("chexbert", model_paths, [*pairs["reference"], *pairs["candidate"]])
    labels = [[label in encoding.labels for label in chexbert.LABELS] for encoding in encodings]
    _check_agreement(labels, expected["labels"], 0)
    _check_agreement(actual["chexbert_f1"], expected["chexbert_f1"], 1e-12)
    cosine_agreement = _check_agreement(actual["chexbert"], expected["chexbert"], 1e-5)
    return Comparison(
        f"CheXbert with random heads, {len(pairs)} pairs",
        "CheXbert's loop on transformers, the faster of batch sizes 1 and 18",
        seconds,
        peer_seconds,
        2.5,
        f"the same labels; cosine {cosine_agreement}",
    )


def _compare_radgraph(pairs: pl.DataFrame, model_paths: ModelPaths) -> Comparison:
    from benchmarks.peers import create_radgraph_scorer

    scorer = create_radgraph_scorer(model_paths["radgraph"])
    metrics = ["radgraph_simple", "radgraph_partial", "radgraph_complete"]
    (seconds, actual), (peer_seconds, peer_result) = time_interleaved(
        _prepare_scoring(pairs, metrics, model=model_paths),
        lambda: scorer(*_get_texts(pairs)),
        rounds=2,
    )
    _, rewards, candidate_annotations, reference_annotations = peer_result
    # With random heads two reports rarely share an entity, so equal rewards are a weak check.
    graphs = _encode_texts("radgraph", model_paths, [*pairs["candidate"], *pairs["reference"]])
    annotations = candidate_annotations + reference_annotations
    is_equal = [
        graph.annotation["entities"] == annotation["entities"]
        for graph, annotation in zip(graphs, annotations, strict=True)
    ]
    _check_agreement(is_equal, True, 0)
    reward_agreement = _check_agreement(actual.to_numpy().T, rewards, 0)
    workload = f"RadGraph with random heads, {len(pairs)} pairs"
    agreement = f"the same entities and relations; rewards {reward_agreement}"
    return Comparison(workload, "radgraph", seconds, peer_seconds, 2.5, agreement)


def _compare_joint_scoring(pairs: pl.DataFrame, model_paths: ModelPaths) -> Comparison:
    model_metrics = ["bertscore", "chexbert", "radgraph"]
    other_metrics = ["bleu2", "bleu4", "rouge_l", "chexbert_f1"]
    other_metrics += ["radcliq", "radcliq_v0", "radcliq_2022"]
    scorers = [_prepare_scoring(pairs, [metric], model=model_paths) for metric in model_metrics]
    (seconds, joint_scores), (peer_seconds, separate_scores) = time_interleaved(
        _prepare_scoring(pairs, model_metrics + other_metrics, model=model_paths),
        lambda: pl.concat([score() for score in scorers], how="horizontal"),
        rounds=5,  # The target allows 10% overhead, which is within the noise of two rounds.
    )
    return Comparison(
        f"Ten metrics together, with random heads, {len(pairs)} pairs",
        "our BERTScore, CheXbert and RadGraph, one by one",
        seconds,
        peer_seconds,
        1 / 1.1,
        _check_agreement(joint_scores.select(model_metrics), separate_scores, 1e-5),
    )


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else None
    print(f"Reports: {path.name if path else 'synthetic'}\n")
    print_comparisons(run_comparisons(path))
