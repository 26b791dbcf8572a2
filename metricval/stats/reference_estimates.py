"""Recompute one row of a result table with scipy, statsmodels or pingouin.

Nothing here may use metricval's kernels. The libraries are slow to import, and pingouin is
optional, so only `stats.cross_check` imports this module, and only when it runs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pingouin
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.linear_model import OLS

from metricval.data.arrays import Floats, Mask, find_complete_rows, is_constant
from metricval.stats.intervals import Row
from metricval.stats.sample import Sample

_CLOSED_FORM_TOLERANCE = 1e-6
_OPTIMIZER_TOLERANCE = 1e-3  # statsmodels' ordinal fit uses numerical derivatives
_MAX_MEAN_GRADIENT = 1e-5


@dataclass(frozen=True)
class ReferenceEstimate:
    """A library's value for the cell `column` of a row. `value` is NaN if it is undefined."""

    statistic: str
    library: str
    value: float
    column: str = "estimate"
    tolerance: float = _CLOSED_FORM_TOLERANCE
    skip_reason: str | None = None
    """Why the library cannot compute the value, if it cannot."""


type References = Iterator[ReferenceEstimate]


def _select_complete_rows(*columns: Floats) -> Floats:
    return np.array(columns)[:, find_complete_rows(columns)]


def _count_untied_pairs(values: Floats) -> float:
    tie_sizes = np.unique(values, return_counts=True)[1].astype(np.float64)
    return float(len(values) ** 2 - tie_sizes @ tie_sizes) / 2


def _compute_correlation(method: str, scores: Floats, human: Floats) -> float:
    scores, human = _select_complete_rows(scores, human)
    if len(scores) < 3 or is_constant(scores) or is_constant(human):
        return np.nan
    if method == "spearman":
        return float(stats.spearmanr(scores, human).statistic)
    if method == "pearson":
        return float(stats.pearsonr(scores, human).statistic)
    tau = stats.kendalltau(scores, human, variant="c" if method == "kendall_c" else "b").statistic
    if method == "somers_d":
        # scipy's `somersd` is quadratic in the number of distinct scores, so tau-b is rescaled.
        tau *= np.sqrt(_count_untied_pairs(scores) / _count_untied_pairs(human))
    return float(tau)


def _mask_stratum(sample: Sample, stratum: str) -> Mask:
    assert sample.strata is not None
    return np.asarray(sample.strata.codes == list(sample.strata.names).index(stratum))


def _recompute_correlation(sample: Sample, row: Row) -> References:
    method = row.get("statistic", "spearman")
    human = sample.human[row["target"] if "target" in row else row["category"]]
    if "stratum" in row:
        human = np.where(_mask_stratum(sample, row["stratum"]), human, np.nan)
    value = _compute_correlation(method, sample.scores[row["metric"]], human)
    yield ReferenceEstimate(method, "scipy", value)


def _recompute_difference(sample: Sample, row: Row) -> References:
    scores, other, human = _select_complete_rows(
        sample.scores[row["metric"]], sample.scores[row["other"]], sample.human[row["target"]]
    )
    method = row["statistic"]
    difference = _compute_correlation(method, scores, human) - _compute_correlation(
        method, other, human
    )
    yield ReferenceEstimate(method, "scipy", difference)


def _recompute_redundancy(sample: Sample, row: Row) -> References:
    value = _compute_correlation(
        "spearman", sample.scores[row["metric"]], sample.scores[row["other"]]
    )
    yield ReferenceEstimate("spearman", "scipy", value)


def _recompute_auc(sample: Sample, row: Row) -> References:
    scores, human = _select_complete_rows(sample.scores[row["metric"]], sample.human[row["target"]])
    error_free = scores[human == 0]
    with_errors = scores[human != 0]
    if pair_count := len(error_free) * len(with_errors):
        u = stats.mannwhitneyu(error_free, with_errors, method="asymptotic").statistic
        yield ReferenceEstimate("auc", "scipy", u / pair_count)


def _recompute_partial_correlation(sample: Sample, row: Row) -> References:
    if row["statistic"] != "partial_spearman" or row["estimate"] is None:
        return
    assert sample.lengths is not None
    scores, human, *lengths = _select_complete_rows(
        sample.scores[row["metric"]], sample.human[row["target"]], *sample.lengths
    )
    # pingouin rejects a constant or duplicated covariate, and neither changes the result.
    ranks = np.unique([stats.rankdata(length) for length in lengths], axis=0)
    controls = {f"length{index}": rank for index, rank in enumerate(ranks) if np.ptp(rank)}
    frame = pd.DataFrame({"score": scores, "human": human, **controls})
    if np.linalg.matrix_rank(frame.corr("spearman"), tol=1e-10) < frame.shape[1]:
        reason = "pingouin needs ranks that are not collinear"
        yield ReferenceEstimate("partial_spearman", "pingouin", np.nan, skip_reason=reason)
    elif controls:
        result = pingouin.partial_corr(frame, "score", "human", list(controls), method="spearman")
        yield ReferenceEstimate("partial_spearman", "pingouin", result["r"].iloc[0])
    else:
        yield ReferenceEstimate(
            "partial_spearman", "scipy", _compute_correlation("spearman", scores, human)
        )


def _recompute_icc(sample: Sample, row: Row) -> References:
    icc_type = {"icc_agreement": "ICC(A,1)", "icc_of_mean": "ICC(A,k)"}.get(row["statistic"])
    ratings = sample.ratings
    if icc_type is None or row["estimate"] is None or ratings.raters is None:
        return
    values = ratings.human[row["target"]]
    frame = pd.DataFrame({"pair": ratings.pairs, "rater": ratings.raters.codes, "value": values})
    frame = frame.dropna()
    frame = frame[frame["pair"].duplicated(keep=False)]
    if len(frame) < frame["pair"].nunique() * frame["rater"].nunique():
        reason = "pingouin needs every rater to rate every shared pair"
        yield ReferenceEstimate(row["statistic"], "pingouin", np.nan, skip_reason=reason)
    else:
        iccs = pingouin.intraclass_corr(frame, "pair", "rater", "value").set_index("Type")["ICC"]
        yield ReferenceEstimate(row["statistic"], "pingouin", iccs[icc_type])


def _recompute_ordinal_slope(sample: Sample, row: Row) -> References:
    if row["kind"] != "effect" or row["estimate"] is None:
        return
    ratings = sample.ratings
    raters = ratings.raters.codes if ratings.raters else np.zeros(len(ratings.pairs))
    human, raters, *numeric = _select_complete_rows(
        ratings.human[sample.targets[0]],
        raters.astype(np.float64),
        sample.scores[row["metric"]][ratings.pairs],
        *ratings.covariates.values(),
    )
    indicators = raters[:, None] == np.unique(raters)[1:]
    terms = np.column_stack([*stats.zscore(numeric, axis=1, ddof=1), indicators])
    model = OrderedModel(human, terms, distr="logit")
    fit = model.fit(method="bfgs", gtol=1e-7, maxiter=1000, disp=False, skip_hessian=True)
    has_converged = np.abs(fit.mle_retvals["gopt"]).max() < _MAX_MEAN_GRADIENT
    yield ReferenceEstimate(
        "slope",
        "statsmodels",
        fit.params[0] if has_converged else np.nan,
        tolerance=_OPTIMIZER_TOLERANCE,
        skip_reason=None if has_converged else "statsmodels' fit did not converge",
    )


def _fit_coefficient(scores: Floats, term: Floats, *controls: Floats) -> float:
    """Return the coefficient of `term`. The pseudo-inverse tolerates collinear `controls`."""
    design = np.column_stack([term, np.ones(len(term)), *controls])
    return float(OLS(scores, design).fit().params[0])


def _recompute_separation(sample: Sample, row: Row) -> References:
    scores, significant, insignificant = _select_complete_rows(
        sample.scores[row["metric"]], *(-sample.human[target] for target in sample.targets[:2])
    )
    total = significant + insignificant
    models = {
        "estimate": (significant, total, np.log1p(total), 1 / (1 + total)),
        "fall_significant": (significant, insignificant),
        "fall_insignificant": (insignificant, significant),
    }
    for column, terms in models.items():
        if row[column] is not None:
            decrease = -_fit_coefficient(stats.zscore(scores, ddof=1), *terms)
            statistic = "separation" if column == "estimate" else column
            yield ReferenceEstimate(statistic, "statsmodels", decrease, column)


def _recompute_interaction(sample: Sample, row: Row) -> References:
    if row["estimate"] is None:
        return
    scores, human, in_stratum, in_other = _select_complete_rows(
        sample.scores[row["metric"]],
        sample.human[row["target"]],
        *(_mask_stratum(sample, row[key]).astype(np.float64) for key in ("stratum", "other")),
    )
    best_level = 0 if sample.counts_errors else np.nanmax(sample.ratings.human[row["target"]])
    counts = best_level - human
    curve = (counts, np.log1p(counts), 1 / (1 + counts))
    columns = np.array([stats.zscore(scores, ddof=1), curve[1] * in_stratum, in_stratum, *curve])
    decrease = -_fit_coefficient(*columns[:, in_stratum + in_other > 0])
    yield ReferenceEstimate("interaction", "statsmodels", decrease)


RECOMPUTE_BY_TABLE: dict[str, Callable[[Sample, Row], References]] = {
    "correlation": _recompute_correlation,
    "rank_groups": _recompute_correlation,
    "comparison": _recompute_difference,
    "ordinal": _recompute_ordinal_slope,
    "separation": _recompute_separation,
    "discrimination": _recompute_auc,
    "categories": _recompute_correlation,
    "reliability": _recompute_icc,
    "strata": _recompute_correlation,
    "strata_comparison": _recompute_interaction,
    "length_control": _recompute_partial_correlation,
    "redundancy": _recompute_redundancy,
}
