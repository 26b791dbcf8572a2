"""Corpus-level scores, declared as a function of summed per-pair statistics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metricval.errors import InputError

type Sums = Mapping[str, NDArray[np.float64]]
"""Each statistic's sums by name, with one element per corpus."""


class LabelCounts(NamedTuple):
    """The statistics that hold one label's true positives, false positives and false negatives."""

    labeler: str
    label: str
    statistics: tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class CorpusAggregate:
    """A corpus-level score that is a function of sums over the pairs, such as corpus BLEU.

    The same function gives the corpus value and each bootstrap resample's value.

    Parameters
    ----------
    statistics
        Names of the per-pair sufficient statistics, which the metric returns beside its scores.
    function
        Called with a dict from each name in `statistics` to an array of sums, with one element per
        resample. It returns an array of the same length, with NaN where the score is undefined.
    label_counts
        The labels whose precision, recall and F1 are reported with the score.

    Examples
    --------
    >>> import numpy as np
    >>> recall = CorpusAggregate(["found", "total"], lambda sums: sums["found"] / sums["total"])
    >>> recall.compute_scores(np.array([[3.0], [4.0]])).tolist()
    [0.75]
    """

    statistics: Sequence[str]
    function: Callable[[Sums], Any]
    label_counts: Sequence[LabelCounts] = ()

    def __post_init__(self) -> None:
        names = self.statistics
        is_list = isinstance(names, Sequence) and not isinstance(names, str) and len(names) > 0
        if not (
            is_list and all(isinstance(name, str) for name in names) and callable(self.function)
        ):
            raise InputError(
                "CorpusAggregate takes a list of statistic names, then a function of their sums: "
                'CorpusAggregate(["found", "total"], lambda sums: sums["found"] / sums["total"]).'
            )
        object.__setattr__(self, "statistics", tuple(dict.fromkeys(names)))

    def compute_scores(self, sums: NDArray[np.float64]) -> NDArray[np.float64]:
        """Evaluate `function` on several corpora.

        Parameters
        ----------
        sums
            Matrix with one row per name in `statistics` and one column per corpus.

        Returns
        -------
        numpy.ndarray
            The score of each corpus.
        """
        subject = f"The function of CorpusAggregate({list(self.statistics)})"
        hint = "It receives an array of sums per statistic, and must return an array of that length"
        try:
            with np.errstate(all="ignore"):
                # The copy protects `sums` from in-place operations.
                result = self.function(dict(zip(self.statistics, sums.copy(), strict=True)))
            scores = np.asarray(result, dtype=np.float64)
        except Exception as error:
            raise InputError(f"{subject} raised {error!r}. {hint}.") from error
        if scores.shape != sums.shape[1:]:
            raise InputError(f"{subject} returned the shape {scores.shape}. {hint}.")
        return scores
