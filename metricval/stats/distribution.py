"""A statistic's bootstrap distribution, and its interval and p-value."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from metricval.data.arrays import Codes, Floats, compute_dense_ranks, is_constant
from metricval.notes import Note
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.intervals import Row, compute_p_value

MIN_CLUSTERS = 10
_MIN_ROWS = 3
_MAX_UNDEFINED_FRACTION = 0.05
_NULL_TOLERANCE = 1e-12

NO_ROWS = Note("no_rows", "no rows")
CONSTANT_SCORES = Note("constant_scores", "the scores are constant")
CONSTANT_TARGET = Note("constant_target", "the human values are constant")
SPARSE_TARGET = Note(
    "sparse_target", f"fewer than {MIN_CLUSTERS} clusters differ from the modal human value"
)
# Rare large counts determine a linear statistic, and most samples contain too few of them.
HEAVY_TAILS = Note("heavy_tails", "error counts are too heavy-tailed for this statistic")
_TOO_FEW_ROWS = Note("too_few_rows", f"fewer than {_MIN_ROWS} rows")
_TOO_FEW_CLUSTERS = Note("too_few_clusters", f"fewer than {MIN_CLUSTERS} clusters")


@dataclass(frozen=True, eq=False)
class BootstrapDistribution:
    """A statistic's values on the data and on each resample.

    Parameters
    ----------
    values
        Along the last axis, the estimate and then the value on each resample.
    n
        Number of rows.
    n_clusters
        Number of clusters.
    no_estimate
        Reason why the rows are insufficient for an estimate, if they are.
    no_interval
        Reason why the rows are insufficient for an interval, if they are.
    """

    values: Floats
    n: int
    n_clusters: int
    no_estimate: Note | None = None
    no_interval: Note | None = None

    def __getitem__(self, index: int) -> Self:
        """Select one of several statistics that were resampled together."""
        return self if self.values.ndim == 1 else self.with_values(self.values[index])

    def __sub__(self, other: Self) -> BootstrapDistribution:
        """Return the paired difference, which has the null reasons of both operands."""
        no_estimate = self.no_estimate or other.no_estimate
        return BootstrapDistribution(
            np.full(1, np.nan) if no_estimate else self.values - other.values,
            min(self.n, other.n),
            min(self.n_clusters, other.n_clusters),
            no_estimate,
            self.no_interval or other.no_interval,
        )

    def with_values(self, values: Floats) -> Self:
        """Replace the values.

        Parameters
        ----------
        values
            The result of `Bootstrap.resample`.

        Returns
        -------
        BootstrapDistribution
            A copy with the same counts and null reasons.
        """
        return replace(self, values=values)

    def without_interval(self, reason: Note) -> Self:
        """Withhold the interval and the p-value.

        Parameters
        ----------
        reason
            Why there is none, unless the distribution already has a reason.

        Returns
        -------
        BootstrapDistribution
            A copy with the same values.
        """
        return replace(self, no_interval=self.no_interval or reason)

    def with_reasons(self, texts: dict[str, str]) -> Self:
        """Use a statistic's specific wording for the null reasons.

        Parameters
        ----------
        texts
            The text of a reason, by its `Note.code`. Other reasons are unchanged.

        Returns
        -------
        BootstrapDistribution
            A copy with the same codes.
        """
        no_estimate, no_interval = (
            None if reason is None else Note(reason.code, texts.get(reason.code, reason))
            for reason in (self.no_estimate, self.no_interval)
        )
        return replace(self, no_estimate=no_estimate, no_interval=no_interval)

    def summarize(
        self, bootstrap: Bootstrap, null: float | None = 0.0, undefined_reason: str | None = None
    ) -> Row:
        """Compute the expanded percentile interval [1]_, and the p-value that inverts it.

        Parameters
        ----------
        bootstrap
            The bootstrap that produced the values.
        null
            Value under the null hypothesis, or None for no p-value.
        undefined_reason
            Note for an estimate that is not finite.

        Returns
        -------
        dict
            The result columns that are defined, and a `note` if any is not.

        References
        ----------
        .. [1] Hesterberg, T. C. (2015). What teachers should know about the bootstrap: resampling
           in the undergraduate statistics curriculum. The American Statistician, 69(4), 371–386.
        """
        row: Row = {"n": self.n, "n_clusters": self.n_clusters}
        if self.no_estimate or not np.isfinite(self.values[0]):
            return row | {
                "note": self.no_estimate or undefined_reason or "undefined for these data"
            }
        row["estimate"] = float(self.values[0])
        if self.no_interval:
            return row | {"note": f"no interval: {self.no_interval}"}
        values = np.sort(self.values[1:][np.isfinite(self.values[1:])])
        undefined_count = bootstrap.resamples - len(values)
        if undefined_count > _MAX_UNDEFINED_FRACTION * bootstrap.resamples:
            fraction = undefined_count / bootstrap.resamples
            return row | {"note": f"no interval: undefined in {fraction:.0%} of resamples"}
        if undefined_count:
            row["note"] = f"{undefined_count:,} undefined resamples left out"
        if null is not None:
            # A metric minus its rescaled copy must be 0, without rounding error of either sign.
            values[np.abs(values - null) < _NULL_TOLERANCE] = null
        expansion = np.sqrt(self.n_clusters / (self.n_clusters - 1))
        tail = ndtr(-expansion * stdtrit(self.n_clusters - 1, 1 - bootstrap.alpha / 2))
        # This order statistic excludes `null` if and only if the p-value is under alpha.
        index = int(np.ceil(tail * (len(values) + 1))) - 2
        if index < 0:
            return row | {"note": "no interval: too few resamples"}
        row |= {"ci_low": float(values[index]), "ci_high": float(values[-1 - index])}
        if null is not None:
            tail_count = int(min((values <= null).sum(), (values >= null).sum()))
            row["p_value"] = compute_p_value(tail_count, len(values), self.n_clusters)
            row["p_is_floor"] = tail_count == 0
        return row


def check_support(clusters: Codes, *human: Floats) -> BootstrapDistribution:
    """Return a distribution without values that records whether these rows are sufficient."""
    support = BootstrapDistribution(np.full(1, np.nan), len(clusters), len(np.unique(clusters)))
    if not support.n:
        return replace(support, no_estimate=NO_ROWS)
    if human and support.n < _MIN_ROWS:
        return replace(support, no_estimate=_TOO_FEW_ROWS)
    if any(map(is_constant, human)):
        return replace(support, no_estimate=CONSTANT_TARGET)
    if support.n_clusters < MIN_CLUSTERS:
        return replace(support, no_interval=_TOO_FEW_CLUSTERS)
    for levels in map(compute_dense_ranks, human):
        if len(np.unique(clusters[levels != np.bincount(levels).argmax()])) < MIN_CLUSTERS:
            return replace(support, no_interval=SPARSE_TARGET)
    return support
