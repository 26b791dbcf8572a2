"""Display labels of metrics, targets and statistics."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from metricval.registry import find_metric_output
from metricval.taxonomy import ERROR_CATEGORIES

_HEADINGS = {
    "significant": "Significant errors",
    "insignificant": "Insignificant errors",
    "mes": "MES",
    "aes": "AES",
    "aes_all_lines": "AES over all lines",
    "comparison_deletions": "Invented comparisons deleted",
} | {
    name: name.replace("_", " ").capitalize()
    for name in (*ERROR_CATEGORIES, "grammar", "total", "deletions", "substitutions")
}
_STATISTIC_LABELS = {
    "spearman": "Spearman",
    "kendall": "Kendall",
    "kendall_c": "Kendall’s tau-c",
    "somers_d": "Somers’ D",
    "pearson": "Pearson",
    "partial_spearman": "partial Spearman",
    "dx_update": "DxUpdate",
    "dx_trajectory": "DxTrajectory",
    "final_dx": "FinalDx",
    "top_1": "top-1",
    "top_3": "top-3",
    "exact": "exact match",
    "three_character": "three-character match",
    "ccsr": "CCSR match",
    "under_triage": "under-triage",
    "over_triage": "over-triage",
    "rouge_1": "ROUGE-1",
    "rouge_2": "ROUGE-2",
    "rouge_l": "ROUGE-L",
    "f1": "F1",
    "auc": "AUC",
    "auc_same_size": "AUC, same edit size",
    "icc_agreement": "ICC(A,1)",
    "icc_of_mean": "ICC(A,k)",
    "krippendorff_alpha": "Krippendorff’s alpha",
}


def build_metric_labels(
    metrics: Iterable[str], negated: Collection[str] = (), stored: Collection[str] = ()
) -> dict[str, str]:
    """Return each metric's label, or its name if it has none or the label would be ambiguous."""
    labels = {}
    for metric in metrics:
        stem = metric.lower().removesuffix("_recomputed")
        output = find_metric_output(stem)
        label = output.label if output else None
        if label and metric in negated:
            label = None if label.startswith("−") else f"−{label}"
        if label and stem != metric.lower():
            label += " (recomputed)"
        labels[metric] = label or metric
    counts = Counter(labels.values())
    labels |= {name: f"{labels[name]} (stored)" for name in stored if counts[labels[name]] > 1}
    counts = Counter(labels.values())
    return {metric: label if counts[label] == 1 else metric for metric, label in labels.items()}


def get_metric_label(
    metric: str, labels: Mapping[str, str], higher_is_better: bool | None = True
) -> str:
    """Return a metric's label. A negated metric's means keep their raw sign, so have no minus."""
    label = labels.get(metric, metric)
    return f"{label.removeprefix('−')} (lower is better)" if higher_is_better is False else label


def get_heading(name: str) -> str:
    """Return the label of a built-in target, category or edit. Other names are unchanged."""
    return _HEADINGS.get(name, name)


def get_statistic_label(name: str) -> str:
    return _STATISTIC_LABELS.get(name) or name.replace("_", " ")


def sort_metrics(metrics: Collection[str], labels: Mapping[str, str]) -> list[str]:
    """Return the distinct `metrics` in the order of `labels`, followed by the unlabelled ones."""
    return list(dict.fromkeys([*(metric for metric in labels if metric in metrics), *metrics]))
