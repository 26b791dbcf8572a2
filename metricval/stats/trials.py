"""The scores of reports into which known changes were injected."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from metricval.data.arrays import Codes, Floats, Mask, merge_near_ties


@dataclass(frozen=True, eq=False)
class Trials:
    """Scores with one row per version of a report.

    `design` has the report's index (`report`), its `cluster`, the `series` ("original",
    "single", "mixed", "clinical", "harmless" or "unrelated"), the `dose`, and for a single change
    its `error_type`, whether it is `harmless` (null if unknown) and a code for its `size`.
    """

    design: pl.DataFrame
    scores: Mapping[str, Floats]
    """Each metric's scores, with their original sign."""
    lower_is_better: Collection[str] = ()

    @property
    def clusters(self) -> Codes:
        return self.design["cluster"].to_numpy()

    def select_series(self, *series: str) -> Mask:
        return self.design["series"].is_in(series).to_numpy()

    def compute_score_drops(self) -> dict[str, Floats]:
        """Return how much worse each version scores than its unchanged original."""
        reports = self.design["report"].to_numpy()
        is_original = self.select_series("original")
        original_rows = np.zeros(reports.max() + 1, np.intp)
        original_rows[reports[is_original]] = np.flatnonzero(is_original)
        return {
            name: merge_near_ties(scores[original_rows[reports]] - scores)
            * (-1 if name in self.lower_is_better else 1)
            for name, scores in self.scores.items()
        }
