import numpy as np
import pytest

from metricval import CorpusAggregate, InputError, Metric
from tests.metrics.support import build_pairs, score_pairs

PAIRS = build_pairs(["a b", "", "c", "d e f"], ["a b", "x", "", "d"])
RECALL = CorpusAggregate(["found", "total"], lambda sums: sums["found"] / sums["total"])


def count_words(references, candidates):
    pairs = zip(references, candidates, strict=True)
    found = [len({*reference.split()} & {*candidate.split()}) for reference, candidate in pairs]
    return {"found": found, "total": [len(reference.split()) for reference in references]}


def compute_recall(references, candidates):
    counts = count_words(references, candidates)
    return counts | {"recall": np.divide(counts["found"], counts["total"])}


def test_statistics_accompany_the_scores_and_are_not_outputs():
    (column,) = score_pairs(PAIRS, Metric("recall", compute_recall, aggregate=RECALL)).columns
    assert column.values.to_list() == [1, None, 0, 1 / 3]
    assert column.statistics.rows() == [(2, 2), (None, None), (0, 1), (1, 3)]


def test_output_that_is_not_returned_has_no_pair_scores():
    (column,) = score_pairs(PAIRS, Metric("recall", count_words, aggregate=RECALL)).columns
    assert not column.output.has_pair_scores
    assert column.values.to_list() == [None] * 4
    assert column.statistics["total"].sum() == 6


def test_statistics_are_cached():
    batch_sizes = []

    def record_batch(references, candidates):
        batch_sizes.append(len(references))
        return count_words(references, candidates)

    metric = Metric("words", record_batch, version="1", aggregate={"recall": RECALL})
    first, second = (score_pairs(PAIRS, metric).columns[0] for _ in range(2))
    assert batch_sizes == [3]
    assert second.statistics.equals(first.statistics)


def test_missing_statistic_is_named():
    aggregate = CorpusAggregate(["found", "totl"], RECALL.function)
    with pytest.raises(InputError, match='declares "totl"'):
        score_pairs(PAIRS, Metric("recall", count_words, aggregate=aggregate))


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda sums: sums["other"], "raised KeyError"), (lambda sums: 1.0, "returned the shape")],
)
def test_invalid_function_is_rejected(function, message):
    with pytest.raises(InputError, match=message):
        CorpusAggregate(["found"], function).compute_scores(np.ones((1, 3)))


def test_invalid_declarations_are_rejected():
    with pytest.raises(InputError, match="list of statistic names"):
        CorpusAggregate("found", len)
    with pytest.raises(InputError, match="must be a CorpusAggregate"):
        Metric("recall", count_words, aggregate=len)
