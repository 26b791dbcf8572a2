"""The cluster jackknife, with t intervals on the effective number of clusters."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, stdtr, stdtrit

from metricval.data.arrays import Floats
from metricval.stats.distribution import BootstrapDistribution
from metricval.stats.intervals import Row

# With fewer, one cluster determines most of the estimate, and its variance cannot be estimated.
MIN_EFFECTIVE_CLUSTERS = 2
_ZERO_TOLERANCE = 1e-12
_MIN_P_VALUE = float(np.finfo(float).tiny)


def count_effective_clusters(weights: Floats) -> float:
    """Return Kish's (Σw)² / Σw², which is the number of clusters if their `weights` are equal."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def compute_covariance(replicates: Floats) -> Floats:
    """Return the jackknife covariance of `replicates`, which has one row per omitted cluster."""
    deviations = replicates - replicates.mean(axis=0)
    return deviations.T @ deviations * (1 - 1 / len(replicates))


@dataclass(frozen=True, eq=False)
class JackknifeEstimate:
    """An estimate, its standard error, and the counts and null reasons in `support`."""

    support: BootstrapDistribution
    estimate: float = np.nan
    std_error: float = np.nan
    effective_clusters: float = 0.0

    @classmethod
    def from_values(
        cls, support: BootstrapDistribution, values: Floats, effective_clusters: float
    ) -> JackknifeEstimate:
        """Build the estimate from its value on all rows, then its value without each cluster."""
        std_error = np.sqrt(compute_covariance(values[1:, None]).item())
        return cls(support, float(values[0]), float(std_error), effective_clusters)

    def summarize(
        self, alpha: float, null: float | None = 0.0, undefined_reason: str | None = None
    ) -> Row:
        """Return the t interval, and the p-value of `null` unless it is None."""
        row: Row = {"n": self.support.n, "n_clusters": self.support.n_clusters}
        if self.support.no_estimate or not np.isfinite(self.estimate):
            reason = self.support.no_estimate or undefined_reason or "undefined for these data"
            return row | {"note": reason}
        row["estimate"] = self.estimate
        if self.no_interval:
            return row | {"note": f"no interval: {self.no_interval}"}
        degrees_of_freedom = self.effective_clusters - 1
        # An exact fit leaves rounding error in both the estimate and its standard error.
        std_error = max(self.std_error, _ZERO_TOLERANCE)
        margin = stdtrit(degrees_of_freedom, 1 - alpha / 2) * std_error
        row |= {"ci_low": self.estimate - margin, "ci_high": self.estimate + margin}
        row["std_error"] = self.std_error
        if null is not None:
            t = abs(self.estimate - null) / std_error
            row |= _build_p_value_columns(2 * stdtr(degrees_of_freedom, -t))
        return row

    @property
    def no_interval(self) -> str | None:
        """The reason why there is no interval, if there is none."""
        if self.support.no_interval:
            return self.support.no_interval
        if not np.isfinite(self.std_error):
            return "the estimate is undefined without one of the clusters"
        if self.effective_clusters < MIN_EFFECTIVE_CLUSTERS:
            return f"fewer than {MIN_EFFECTIVE_CLUSTERS} effective clusters determine the estimate"
        return None

    def summarize_proportion(self, alpha: float) -> Row:
        """Return the interval of a proportion on the logit scale, and the p-value of 0.5."""
        variance = self.estimate * (1 - self.estimate)
        if not (variance > 0 and self.std_error > _ZERO_TOLERANCE):
            return self.summarize_bounded(alpha, 0, 1)
        on_logit_scale = replace(
            self, estimate=logit(self.estimate), std_error=self.std_error / variance
        )
        row = on_logit_scale.summarize(alpha)
        row |= {column: expit(row[column]) for column in ("ci_low", "ci_high") if column in row}
        return row | {"estimate": self.estimate} if "estimate" in row else row

    def summarize_bounded(self, alpha: float, minimum: float, maximum: float) -> Row:
        """Return the interval of a mean of bounded values, and the p-value of the range's midpoint.

        If all clusters have one value, the standard error is 0. Wilson's (1927) interval then
        bounds the proportion of clusters that could have another value, such as either extreme.
        """
        null = (minimum + maximum) / 2
        row = self.summarize(alpha, null)
        if "ci_low" not in row:
            return row
        if self.std_error > _ZERO_TOLERANCE:
            low = max(row["ci_low"], minimum)
            return row | {"ci_low": low, "ci_high": min(row["ci_high"], maximum)}
        z_squared = ndtri(alpha / 2) ** 2
        proportion = z_squared / (self.effective_clusters + z_squared)
        row["ci_low"] = self.estimate + proportion * (minimum - self.estimate)
        row["ci_high"] = self.estimate + proportion * (maximum - self.estimate)
        z = np.sqrt(self.effective_clusters * abs(self.estimate - null) / (maximum - null))
        return row | _build_p_value_columns(2 * ndtr(-z))


def _build_p_value_columns(p_value: float) -> Row:
    return {"p_value": max(p_value, _MIN_P_VALUE), "p_is_floor": p_value < _MIN_P_VALUE}
