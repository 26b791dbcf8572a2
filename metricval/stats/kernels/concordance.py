"""Statistics of concordant pairs: Kendall's tau, Somers' D, pairwise accuracy, AUC and ROC."""

import numpy as np

from metricval.data.arrays import Codes, Floats, Statistic, Weights, compute_dense_ranks
from metricval.stats.kernels.ranks import WeightedRanks, accumulate_weights, sum_products

FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)


def _build_concordance(
    scores: Floats, human: Codes, groups: Codes | None = None
) -> tuple[Codes, WeightedRanks]:
    """Return row indices and ranks whose weighted sum is concordant minus discordant pairs.

    Two human levels first differ at one bit. So at each bit, the rows in which it is set are
    ranked among those in which it is clear and the higher bits are equal. The cost is
    O(n log levels) instead of O(n**2).
    """
    levels = compute_dense_ranks(scores)
    span = int(levels.max()) + 1
    bit_count = max(int(human.max()).bit_length(), 1)
    codes = human if groups is None else (groups << bit_count) + human
    bit_keys = []
    offset = 0
    for bit in range(bit_count):
        prefix = compute_dense_ranks(codes >> (bit + 1)) + offset
        offset = int(prefix.max()) + 1
        bit_keys.append(prefix * span + levels)
    keys = np.concatenate(bit_keys)
    is_set = np.concatenate([(human >> bit) & 1 == 1 for bit in range(bit_count)])
    rows = np.tile(np.arange(len(human)), bit_count)
    return rows[is_set], WeightedRanks(rows[~is_set], keys[~is_set], keys[is_set], span)


def _build_untied_pair_count(values: Floats) -> Statistic:
    levels = compute_dense_ranks(values)
    order = np.argsort(levels, kind="stable")
    bounds = np.concatenate([[0], np.cumsum(np.bincount(levels))])

    def compute_statistic(weights: Weights) -> Floats:
        cumulative = accumulate_weights(weights, order).take(bounds, axis=0)
        tie_sizes = np.diff(cumulative, axis=0).astype(np.float64)
        return (cumulative[-1].astype(np.float64) ** 2 - sum_products(tie_sizes, tie_sizes)) / 2

    return compute_statistic


def _build_net_pair_count(scores: Floats, human: Floats) -> Statistic:
    """Build each column's number of concordant minus discordant pairs."""
    levels = compute_dense_ranks(human)
    concordances = [_build_concordance(column, levels) for column in scores.T]

    def compute_statistic(weights: Weights) -> Floats:
        # The row indices depend only on the human levels, so all metrics share them.
        counts = weights.take(concordances[0][0], axis=0).astype(np.float64)
        return np.array([sum_products(counts, ranks(weights)) for _, ranks in concordances])

    return compute_statistic


def build_kendall(scores: Floats, human: Floats) -> Statistic:
    """Build Kendall's tau-b."""
    count_net_pairs = _build_net_pair_count(scores, human)
    count_human_pairs, *pair_counters = map(_build_untied_pair_count, (human, *scores.T))

    def compute_statistic(weights: Weights) -> Floats:
        score_pairs = np.array([count_pairs(weights) for count_pairs in pair_counters])
        return count_net_pairs(weights) / np.sqrt(score_pairs * count_human_pairs(weights))

    return compute_statistic


def build_kendall_c(scores: Floats, human: Floats) -> Statistic:
    """Build Stuart's tau-c. Every resample keeps the data's numbers of distinct values."""
    count_net_pairs = _build_net_pair_count(scores, human)
    level_counts = np.minimum(
        [len(np.unique(column)) for column in scores.T], len(np.unique(human))
    )
    factors = 2 * level_counts[:, None] / (level_counts[:, None] - 1)
    return lambda weights: factors * count_net_pairs(weights) / weights.sum(axis=0) ** 2


def build_somers_d(scores: Floats, human: Floats) -> Statistic:
    """Build Somers' D over the pairs whose human values differ."""
    count_net_pairs = _build_net_pair_count(scores, human)
    count_human_pairs = _build_untied_pair_count(human)
    return lambda weights: count_net_pairs(weights) / count_human_pairs(weights)


def count_net_concordant_pairs(scores: Floats, human: Floats, studies: Codes) -> Floats:
    """Count each row's concordant minus discordant pairs with lower-rated rows of its study."""
    rows, ranks = _build_concordance(scores, compute_dense_ranks(human), studies)
    return np.bincount(rows, ranks(np.ones((len(scores), 1), np.int32))[:, 0], len(scores))


def build_auc(scores: Floats, is_positive: Floats, groups: Codes | None = None) -> Statistic:
    """Build P(a positive row scores above a negative row of its group). A tie counts 0.5."""
    labels = is_positive.astype(np.intp)
    score_ranks = [_build_concordance(column, labels, groups)[1] for column in scores.T]
    rows, count_negatives = _build_concordance(labels.astype(np.float64), labels, groups)

    def compute_statistic(weights: Weights) -> Floats:
        counts = weights.take(rows, axis=0).astype(np.float64)
        net_pairs = np.array([sum_products(counts, ranks(weights)) for ranks in score_ranks])
        return 0.5 + net_pairs / (2 * sum_products(counts, count_negatives(weights)))

    return compute_statistic


def build_roc_curve(scores: Floats, is_positive: Floats) -> Statistic:
    """Build the true positive rate at `FALSE_POSITIVE_RATES`, interpolated linearly in ties."""
    class_rows = [np.flatnonzero(is_positive == label) for label in (0, 1)]
    sort_indices = []
    for column in scores.T:
        levels = compute_dense_ranks(-column)
        thresholds = np.arange(levels.max() + 2)
        orders = [rows[np.argsort(levels[rows], kind="stable")] for rows in class_rows]
        sort_indices.append([(order, levels[order].searchsorted(thresholds)) for order in orders])

    def compute_statistic(weights: Weights) -> Floats:
        curves = []
        for class_indices in sort_indices:
            false_positives, true_positives = (
                accumulate_weights(weights, order).take(ends, axis=0).T
                for order, ends in class_indices
            )
            # An offset per resample makes `x` monotonic, so one search serves all resamples.
            offsets = np.arange(len(false_positives))[:, None] * (false_positives.max() + 1.0)
            x = (false_positives + offsets).ravel()
            y = true_positives.ravel()
            grid = FALSE_POSITIVE_RATES * false_positives[:, -1:] + offsets
            left = x.searchsorted(grid + 1e-9, "right") - 1
            right = np.minimum(left + 1, len(x) - 1)
            fraction = np.clip((grid - x[left]) / np.maximum(x[right] - x[left], 1), 0, 1)
            rates = (y[left] + fraction * (y[right] - y[left])) / true_positives[:, -1:]
            curves.append(np.where(false_positives[:, -1:] > 0, rates, np.nan).T)
        return np.array(curves)

    return compute_statistic
