"""Agreement coefficients: the ICC, Krippendorff's alpha, balanced accuracy and Cohen's kappa."""

import numpy as np

from metricval.data.arrays import Codes, Floats, Statistic, Weights, standardize_columns
from metricval.stats.kernels.moments import SumStatistic
from metricval.stats.kernels.ranks import WeightedRanks, sum_products


def build_variance_components(values: Floats, pairs: Codes, raters: Codes) -> SumStatistic:
    """Build the pair, rater and residual variances, and the mean of 1 / (raters of a pair).

    Weights are per pair. The components are by Henderson's method I, which equals the two-way
    ANOVA if every rater rated every pair, and is unbiased otherwise too.
    """
    y = standardize_columns(values)
    size, total, squares = (np.bincount(pairs, term) for term in (np.ones_like(y), y, y * y))
    is_rated, ratings = np.zeros((2, len(size), raters.max() + 1))
    is_rated[pairs, raters] = 1
    ratings[pairs, raters] = y

    def finalize_sums(sums: Floats) -> Floats:
        pair_count, n, size_squares, inverse_sizes, total, squares, pair_squares = sums[:7]
        rater_sizes, rater_totals = np.split(sums[7:], 2)
        rater_squares = (rater_totals**2 / np.maximum(rater_sizes, 1)).sum(axis=0)
        within_pair = (squares - pair_squares) / (n - pair_count)
        within_rater = (squares - rater_squares) / (n - (rater_sizes > 0).sum(axis=0))
        pair_factor = n - size_squares / n
        rater_factor = n - (rater_sizes**2).sum(axis=0) / n
        explained = pair_factor * within_rater + rater_factor * within_pair
        residual = (explained - (squares - total**2 / n)) / (pair_factor + rater_factor - n + 1)
        components = [within_rater - residual, within_pair - residual, residual]
        return np.array([*components, inverse_sizes / pair_count])

    terms = [np.ones_like(size), size, size**2, 1 / size, total, squares, total**2 / size]
    return SumStatistic(np.column_stack([*terms, is_rated, ratings]), finalize_sums)


def compute_iccs(components: Floats) -> Floats:
    """Return ICC(A,1) and ICC(A,k) (McGraw and Wong 1996) from `build_variance_components`."""
    pair, rater, residual, inverse_size = components
    within_pair = np.where(pair + rater + residual > 1e-12, rater + residual, np.nan)
    with np.errstate(all="ignore"):
        return pair / (pair + np.array([within_pair, within_pair * inverse_size]))


def build_ordinal_alpha(values: Floats, pairs: Codes) -> Statistic:
    """Build Krippendorff's alpha, whose ordinal distance is the squared difference of mid-ranks.

    `values` are individual ratings, sorted by `pairs`.
    """
    compute_ranks = WeightedRanks.from_values(values)
    starts = np.unique(pairs, return_index=True)[1]
    sizes = np.bincount(pairs)[:, None]

    def compute_statistic(weights: Weights) -> Floats:
        ranks = compute_ranks(weights)
        counts = weights.astype(np.float64)
        squares = ranks * ranks
        within_pair = sizes * np.add.reduceat(squares, starts) - np.add.reduceat(ranks, starts) ** 2
        observed = sum_products(counts[starts], within_pair / (sizes - 1))
        total = counts.sum(axis=0)
        return 1 - (total - 1) * observed / (total * sum_products(counts, squares))

    return compute_statistic


def build_balanced_accuracy(is_correct: Floats, classes: Codes) -> SumStatistic:
    """Build the mean recall over the classes that occur in a resample."""
    indicators = np.equal.outer(classes, np.unique(classes)).astype(np.float64)

    def finalize_sums(sums: Floats) -> Floats:
        sizes, *correct_counts = np.split(sums, 1 + is_correct.shape[1])
        recall_sums = [(counts / np.maximum(sizes, 1)).sum(axis=0) for counts in correct_counts]
        return np.array(recall_sums) / (sizes > 0).sum(axis=0)

    terms = [indicators, *(indicators * column[:, None] for column in is_correct.T)]
    return SumStatistic(np.hstack(terms), finalize_sums)


def build_kappa(costs: Floats, answers: Floats, truth: Codes, steps: Codes) -> SumStatistic:
    """Build Cohen's (1968) weighted kappa, averaged over the steps that have two or more rows."""
    one_hot = np.eye(len(costs))
    in_step = np.equal.outer(steps, np.unique(steps))
    terms = []
    for answer in answers.T.astype(np.intp):
        model_terms = np.column_stack([one_hot[truth], one_hot[answer], costs[truth, answer]])
        terms.append((in_step[:, :, None] * model_terms[:, None, :]).reshape(len(answer), -1))

    def finalize_sums(sums: Floats) -> Floats:
        sums = sums.reshape(len(terms), in_step.shape[1], 2 * len(costs) + 1, -1)
        true_counts, answer_counts = np.split(sums[:, :, :-1], 2, axis=2)
        row_counts = true_counts.sum(axis=2)
        expected_cost = np.einsum("msib,ij,msjb->msb", true_counts, costs, answer_counts)
        kappa = 1 - sums[:, :, -1] * row_counts / expected_cost
        is_defined = np.isfinite(kappa) & (row_counts > 1)
        return np.where(is_defined, kappa, 0).sum(axis=1) / is_defined.sum(axis=1)

    return SumStatistic(np.hstack(terms), finalize_sums)
