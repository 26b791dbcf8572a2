from itertools import compress

import numpy as np
import polars as pl
import pytest

import metricval as mv
from metricval.metrics import MetricSpec, Scorer
from metricval.metrics.builtin.chexbert_labels import CORPUS_OUTPUTS, LABELS, compare_labels
from tests.metrics.support import build_pairs, generate_pairs, load_model

pytestmark = pytest.mark.slow

NAMES = [output.name for output in CORPUS_OUTPUTS]
FIVE_LABELS = ["Cardiomegaly", "Edema", "Consolidation", "Atelectasis", "Pleural Effusion"]


def check_against_scikit_learn(tables, references, candidates):
    from sklearn.metrics import f1_score, precision_recall_fscore_support

    values = dict(tables["system_scores"].select("metric", "estimate").rows())
    for labels in (LABELS, FIVE_LABELS):
        indices = list(map(LABELS.index, labels))
        for average in ("micro", "macro"):
            expected = f1_score(
                references, candidates, labels=indices, average=average, zero_division=0
            )
            assert values[f"chexbert_{average}_f1_{len(labels)}"] == pytest.approx(expected)
    label_scores = precision_recall_fscore_support(
        references, candidates, average=None, zero_division=np.nan
    )
    for statistic, expected in zip(("precision", "recall", "f1"), label_scores[:3], strict=True):
        rows = tables["label_scores"].filter(statistic=statistic)
        assert rows["label"].to_list() == list(LABELS)
        assert rows["estimate"].to_numpy() == pytest.approx(expected, nan_ok=True)


def test_scores_of_synthetic_labels_equal_scikit_learn(rng):
    def score_label_lists(batch):
        return pl.DataFrame(
            compare_labels(*(set(text.split(",")) for text in pair)) for pair in batch.rows()
        )

    # The first label never occurs.
    references = rng.random((200, 14)) < np.linspace(0, 0.5, 14)
    candidates = np.where(rng.random((200, 14)) < 0.6, references, references[::-1])
    texts = [
        [",".join(["text", *compress(LABELS, flags)]) for flags in matrix]
        for matrix in (references, candidates)
    ]
    spec = MetricSpec(
        name="labels", outputs=CORPUS_OUTPUTS, loader=lambda _: Scorer(score_label_lists, "1")
    )
    tables = mv.studies.summarize_scores(build_pairs(*texts), [spec], resamples=100)
    check_against_scikit_learn(tables, references, candidates)


def test_scores_of_model_labels_equal_scikit_learn_also_from_the_cache(model_paths):
    pairs = pl.concat([generate_pairs(40), build_pairs(["The heart is mildly enlarged."], [" "])])
    model = load_model("chexbert", model_paths)
    references, candidates = (
        np.array(
            [[label in item.labels for label in LABELS] for item in model.encode_texts(list(texts))]
        )
        for texts in pairs
    )
    assert references[-1].any()
    assert not candidates[-1].any()
    for _ in range(2):
        tables = mv.studies.summarize_scores(pairs, NAMES, model=model_paths, resamples=100)
        check_against_scikit_learn(tables, references, candidates)
    scored = mv.score(pairs, [*NAMES, "chexbert_f1"], model=model_paths)
    assert scored["chexbert_micro_f1_14"].to_list() == scored["chexbert_f1"].to_list()
    assert scored["chexbert_macro_f1_14"].is_null().all()
