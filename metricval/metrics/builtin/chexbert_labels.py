"""CheXbert's labels, and the micro and macro F1 scores over a corpus."""

from collections.abc import Sequence, Set
from functools import partial

import numpy as np

from metricval.metrics.aggregate import CorpusAggregate, LabelCounts, Sums
from metricval.metrics.builtin import compute_set_f1
from metricval.metrics.spec import SimilarityOutput

# In the order of the checkpoint's heads.
LABELS = (
    "Enlarged Cardiomediastinum", "Cardiomegaly", "Lung Opacity", "Lung Lesion", "Edema",
    "Consolidation", "Pneumonia", "Atelectasis", "Pneumothorax", "Pleural Effusion",
    "Pleural Other", "Fracture", "Support Devices", "No Finding",
)  # fmt: skip
# The labels of the CheXpert competition.
COMPETITION_LABELS = ("Cardiomegaly", "Edema", "Consolidation", "Atelectasis", "Pleural Effusion")

_LABEL_SETS = (LABELS, COMPETITION_LABELS)
_LABEL_COUNTS = {
    label: LabelCounts("chexbert", label, (f"{label} TP", f"{label} FP", f"{label} FN"))
    for label in LABELS
}


def compare_labels(reference: Set[str], candidate: Set[str]) -> dict[str, float]:
    """Return one pair's micro F1 scores, and each label's TP, FP and FN."""
    columns = {
        f"chexbert_micro_f1_{len(labels)}": compute_set_f1(
            reference & set(labels), candidate & set(labels), both_empty=1.0
        )
        for labels in _LABEL_SETS
    }
    outcomes = (reference & candidate, candidate - reference, reference - candidate)
    for label, counts in _LABEL_COUNTS.items():
        flags = (float(label in outcome) for outcome in outcomes)
        columns.update(zip(counts.statistics, flags, strict=True))
    return columns


def _compute_f1(sums: Sums, labels: Sequence[str], average: str) -> np.ndarray:
    """Return scikit-learn's `f1_score`, in which a label that no report has scores 0."""
    counts = np.array([[sums[name] for name in _LABEL_COUNTS[key].statistics] for key in labels])
    counts = counts.sum(axis=0, keepdims=True) if average == "micro" else counts
    doubled_matches = 2 * counts[:, 0]
    totals = doubled_matches + counts[:, 1] + counts[:, 2]
    return (doubled_matches / np.where(totals > 0, totals, 1)).mean(axis=0)


def _build_output(labels: Sequence[str], average: str) -> SimilarityOutput:
    label_counts = [_LABEL_COUNTS[label] for label in labels]
    statistics = [name for counts in label_counts for name in counts.statistics]
    function = partial(_compute_f1, labels=labels, average=average)
    label_set = "all" if len(labels) == len(_LABEL_COUNTS) else len(labels)
    return SimilarityOutput(
        f"chexbert_{average}_f1_{len(labels)}",
        f"CheXbert {average} F1-{len(labels)}",
        variant=f"{average} F1 of {len(labels)} labels, uncertain counts as positive",
        suggested_for=("f1chexbert", f"f1chexbert_{label_set}_{average}_f1"),
        aggregate=CorpusAggregate(statistics, function, label_counts),
        # Within one pair, most labels are absent from both reports and have no F1 to average.
        has_pair_scores=average == "micro",
        # A rare label's first true positive changes a macro average, but hardly a micro average.
        perfect_pair=(1, 0, 0) * len(labels) if average == "macro" else (),
    )


CORPUS_OUTPUTS = tuple(
    _build_output(labels, average) for labels in _LABEL_SETS for average in ("micro", "macro")
)
