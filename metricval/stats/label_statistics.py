"""The definitions of the statistics of predicted labels and rankings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import sumprod

import numpy as np

from metricval.data.answers import AnswerData, Ranking
from metricval.data.arrays import Codes, Statistic
from metricval.errors import InputError, suggest_name
from metricval.stats.kernels.agreement import build_balanced_accuracy, build_kappa
from metricval.stats.kernels.moments import build_mean

NON_PROPORTIONS = ("weighted_kappa", "quadratic_kappa", "rank_agreement", "mean_answer")
_ORDINAL_STATISTICS = ("weighted_kappa", "quadratic_kappa", "too_high", "too_low")


@dataclass(frozen=True)
class LabelStatistic:
    """A value for each true and predicted answer (NaN excludes the item), and their aggregate."""

    score_item: Callable[[Ranking, Ranking], float]
    aggregate: Callable[..., Statistic] = build_mean
    covariates: Sequence[Codes] = ()


def get_top_labels(ranking: Ranking, k: int = 1) -> list[str]:
    """Return the labels that fewer than `k` others outrank."""
    max_rank = max(sorted(ranking.values())[:k], default=0)
    return [label for label, rank in ranking.items() if rank <= max_rank]


def _score_top_k(truth: Ranking, answer: Ranking, k: int = 1) -> float:
    return float(not set(get_top_labels(truth)).isdisjoint(get_top_labels(answer, k)))


def _correlate_rankings(truth: Ranking, answer: Ranking) -> float:
    """Return Spearman's correlation over the shared labels, or NaN if either side is constant."""
    labels = [label for label in truth if label in answer]
    x, y = (
        [sum((ranks[a] > ranks[b]) - (ranks[a] < ranks[b]) for b in labels) for a in labels]
        for ranks in (truth, answer)
    )
    variance_product = sumprod(x, x) * sumprod(y, y)
    return sumprod(x, y) / variance_product**0.5 if variance_product else np.nan


_ITEM_SCORERS: dict[str, Callable[[Ranking, Ranking], float]] = {
    "accuracy": _score_top_k,
    "accuracy_if_answered": lambda truth, answer: _score_top_k(truth, answer) if answer else np.nan,
    "rank_agreement": _correlate_rankings,
    "mean_answer": lambda _, answer: float(next(iter(answer), 0)),
}


def _index_labels(answers: AnswerData) -> dict[str, int]:
    """Return each label's index in `answers.levels`, or else in numerical order."""
    labels = [level.casefold() for level in answers.levels]
    if not labels:
        rankings = chain(answers.truth, *answers.predicted.values())
        try:
            labels = sorted({label for ranking in rankings for label in ranking}, key=float)
        except ValueError:
            raise InputError("The labels are not numbers. Set `levels=` to their order.") from None
    return {label: index for index, label in enumerate(labels)}


def build_label_statistic(name: str, answers: AnswerData) -> LabelStatistic:
    """Build the statistic `name`. A missing answer is incorrect in an accuracy, or excluded."""
    if match := re.fullmatch(r"top_([1-9]\d*)", name):
        return LabelStatistic(partial(_score_top_k, k=int(match[1])))
    if name in _ITEM_SCORERS:
        return LabelStatistic(_ITEM_SCORERS[name])
    true_labels = [get_top_labels(ranking)[0] for ranking in answers.truth]
    if name == "balanced_accuracy":
        classes = np.unique(true_labels, return_inverse=True)[1]
        return LabelStatistic(_score_top_k, build_balanced_accuracy, [classes])
    if name not in _ORDINAL_STATISTICS:
        names = [*_ITEM_SCORERS, "balanced_accuracy", *_ORDINAL_STATISTICS, "top_3"]
        raise InputError(f'Unknown statistic "{name}". {suggest_name(name, names)}')
    indices = _index_labels(answers)

    def get_index(ranking: Ranking) -> float:
        return indices[get_top_labels(ranking)[0]] if ranking else np.nan

    def score_direction(truth: Ranking, answer: Ranking) -> float:
        difference = get_index(answer) - get_index(truth)
        return float(difference > 0 if name == "too_high" else difference < 0) if answer else np.nan

    if name in ("too_high", "too_low"):
        return LabelStatistic(score_direction)
    distances = np.abs(np.subtract.outer(*[np.arange(len(indices), dtype=np.float64)] * 2))
    kappa = partial(build_kappa, distances**2 if name == "quadratic_kappa" else distances)
    true_indices = np.array([indices[label] for label in true_labels])
    return LabelStatistic(lambda _, answer: get_index(answer), kappa, [true_indices, answers.steps])
