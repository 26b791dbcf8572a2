"""One statistic for each of several columns, and the paired differences between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from metricval.data.arrays import Codes, Floats, Mask, Statistic, is_constant
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import CONSTANT_SCORES, BootstrapDistribution, check_support
from metricval.stats.intervals import Row, adjust_p_values, widen_boundary_interval
from metricval.stats.kernels.moments import build_mean


@dataclass(eq=False, repr=False)
class Estimates:
    """The bootstrap distributions of one statistic of several columns.

    `estimates[name]` is a column's distribution on its complete rows, which are
    `estimates.row_masks[name]`. It is computed on first access.

    Parameters
    ----------
    bootstrap
        Resample count, seed and confidence level.
    columns
        The values of each column by name, with NaN where one is missing.
    clusters
        Each row's cluster, as an integer.
    statistic
        Function of a matrix of columns, the `human` arrays and the `covariates`. It returns a
        function of the weights, with one result per column.
    human
        Human values. If there are any, neither they nor the column may be constant.
    covariates
        Further arguments of `statistic`, with one element per row.
    row_mask
        The rows to use. Defaults to all.
    refine_support
        Function that adds the statistic's specific null reasons to the result of `check_support`
        on a mask of rows.
    """

    bootstrap: Bootstrap
    columns: Mapping[str, Floats]
    clusters: Codes
    statistic: Callable[..., Statistic]
    human: Sequence[Floats] = ()
    covariates: Sequence[NDArray[Any]] = ()
    row_mask: Mask | None = None
    refine_support: Callable[[BootstrapDistribution, Mask], BootstrapDistribution] | None = None

    def __post_init__(self) -> None:
        mask = np.ones(len(self.clusters), bool) if self.row_mask is None else self.row_mask
        for values in (*self.human, *self.covariates):
            mask = mask & ~np.isnan(values)
        self.row_masks = {name: mask & ~np.isnan(values) for name, values in self.columns.items()}
        self._cache: dict[tuple[str, bytes], BootstrapDistribution] = {}

    def __getitem__(self, name: str) -> BootstrapDistribution:
        mask = self.row_masks[name]
        batch = [other for other in self.columns if np.array_equal(self.row_masks[other], mask)]
        return self._resample_rows(mask, name, batch)

    def select_rows(self, row_mask: Mask) -> Self:
        """Restrict the estimates to a subset of the rows.

        Parameters
        ----------
        row_mask
            A Boolean mask over the rows.

        Returns
        -------
        Estimates
            This object if the mask excludes none of its complete rows, or else a new one.
        """
        if all(row_mask[mask].all() for mask in self.row_masks.values()):
            return self
        return replace(self, row_mask=row_mask & (True if self.row_mask is None else self.row_mask))

    def compute_difference(self, name: str, other: str) -> BootstrapDistribution:
        """Resample one column's statistic minus another's, on the rows that both have.

        Parameters
        ----------
        name
            The column whose statistic is the minuend.
        other
            The column whose statistic is the subtrahend.

        Returns
        -------
        BootstrapDistribution
            The paired difference on the data and on each resample.
        """
        if np.array_equal(self.row_masks[name], self.row_masks[other]):
            return self[name] - self[other]
        mask = self.row_masks[name] & self.row_masks[other]
        batch = [name, other]
        return self._resample_rows(mask, name, batch) - self._resample_rows(mask, other, batch)

    def summaries(self, key: str = "metric", null: float | None = 0.0, **keys: Any) -> list[Row]:
        """Compute each column's estimate, interval and p-value.

        Parameters
        ----------
        key
            The key under which a row has its column's name.
        null
            Value under the null hypothesis, or None for no p-value.
        **keys
            Constant entries of every row.

        Returns
        -------
        list of dict
            One row per column, for `tidy`.
        """
        return [
            {key: name, **keys} | self[name].summarize(self.bootstrap, null)
            for name in self.columns
        ]

    def compare_columns(self, key: str = "metric", **keys: Any) -> list[Row]:
        """Test the difference of each pair of columns, with Holm's correction [1]_ over all pairs.

        Parameters
        ----------
        key
            The key under which a row has its first column's name. The second is under "other".
        **keys
            Constant entries of every row.

        Returns
        -------
        list of dict
            One row per pair of columns, with `p_adjusted`, for `tidy`.

        References
        ----------
        .. [1] Holm, S. (1979). A simple sequentially rejective multiple test procedure.
           Scandinavian Journal of Statistics, 6(2), 65–70.
        """
        rows = [
            {key: name, "other": other, **keys}
            | self.compute_difference(name, other).summarize(self.bootstrap)
            for name, other in combinations(self.columns, 2)
        ]
        return adjust_p_values(rows, self.bootstrap)

    def _resample_rows(self, mask: Mask, name: str, batch: Sequence[str]) -> BootstrapDistribution:
        """Return the distribution of `name`, and cache those of `batch` from the same pass."""
        mask_key = np.packbits(mask).tobytes()
        if (name, mask_key) not in self._cache:
            human = [values[mask] for values in self.human]
            support = check_support(self.clusters[mask], *human)
            if self.refine_support:
                support = self.refine_support(support, mask)
            pending = []
            for column in batch:
                if support.no_estimate:
                    self._cache[column, mask_key] = support
                elif human and is_constant(self.columns[column][mask]):
                    self._cache[column, mask_key] = replace(support, no_estimate=CONSTANT_SCORES)
                elif (column, mask_key) not in self._cache:
                    pending.append(column)
            if pending:
                matrix = np.column_stack([self.columns[column][mask] for column in pending])
                covariates = [values[mask] for values in self.covariates]
                statistic = self.statistic(matrix, *human, *covariates)
                results = self.bootstrap.resample(statistic, self.clusters[mask])
                for column, values in zip(pending, results, strict=True):
                    self._cache[column, mask_key] = support.with_values(values)
        return self._cache[name, mask_key]


def resample_means(columns: Floats, clusters: Codes, bootstrap: Bootstrap) -> BootstrapDistribution:
    """Return the distribution of each column's mean. `columns` has no NaN, and may have no rows."""
    support = check_support(clusters)
    if support.no_estimate:
        return support
    return support.with_values(bootstrap.resample(build_mean(columns), clusters))


def estimate_mean(values: Floats, clusters: Codes, bootstrap: Bootstrap) -> Row:
    """Return the mean of the values that are not NaN, with its interval."""
    is_observed = ~np.isnan(values)
    means = resample_means(values[is_observed, None], clusters[is_observed], bootstrap)
    return means[0].summarize(bootstrap, null=None)


def estimate_proportion(indicators: Floats, clusters: Codes, bootstrap: Bootstrap) -> Row:
    """Return the proportion of ones among the indicators that are not NaN, with its interval."""
    return widen_boundary_interval(estimate_mean(indicators, clusters, bootstrap), bootstrap.alpha)
