"""Statistics without each group of rows, in closed form from the groups' sums.

Along the last axis, a result has the value on all rows and then the value without each group.
"""

import numpy as np

from metricval.data.arrays import Codes, Floats, compute_dense_ranks, sum_by_group

# Omitting groups of clusters is still a cluster jackknife. With this many groups, pooling changes
# a standard error by about 1%.
MAX_GROUPS = 10_000
_COLLINEARITY_TOLERANCE = 1e-9
_VARIANCE_TOLERANCE = 1e-12


def assign_groups(clusters: Codes, max_count: int = MAX_GROUPS) -> Codes:
    """Return consecutive cluster codes, pooled into at most `max_count` groups."""
    return compute_dense_ranks(clusters) % max_count


def compute_leave_one_out_sums(group_sums: Floats) -> Floats:
    """Convert sums with one group per index of the first axis to leave-one-out sums."""
    total = group_sums.sum(axis=0, keepdims=True)
    return np.moveaxis(np.concatenate([total, total - group_sums]), 0, -1)


def sum_outer_products(left: Floats, right: Floats, groups: Codes, group_count: int) -> Floats:
    """Return each group's `left.T @ right`. The product must be symmetric."""
    size = left.shape[1]
    sums = np.empty((group_count, size, size))
    left = np.asfortranarray(left)
    right = np.asfortranarray(right)
    for index in range(size):
        products = left[:, [index]] * right[:, index:]
        sums[:, index, index:] = sum_by_group(products, groups, group_count)
        sums[:, index:, index] = sums[:, index, index:]
    return sums


def compute_means_and_sds(columns: Floats, groups: Codes) -> tuple[Floats, Floats]:
    """Return the leave-one-out means and sample SDs of `columns`, which are standardized."""
    terms = np.column_stack([np.ones(len(columns)), columns, columns**2])
    row_counts, sums, squares = np.split(
        compute_leave_one_out_sums(sum_by_group(terms, groups)), [1, 1 + columns.shape[1]]
    )
    means = sums / np.maximum(row_counts, 1)
    variances = (squares - sums * means) / np.maximum(row_counts - 1, 1)
    return means, np.sqrt(np.where(variances > _VARIANCE_TOLERANCE, variances, np.nan))


def compute_comoments(columns: Floats, groups: Codes, group_count: int) -> Floats:
    """Return the leave-one-out matrices of the centred sums of products of `columns`."""
    design = np.column_stack([np.ones(len(columns)), columns - columns.mean(axis=0)])
    sums = compute_leave_one_out_sums(sum_outer_products(design, design, groups, group_count))
    return _eliminate_controls(sums, 1)


def _eliminate_controls(products: Floats, control_count: int) -> Floats:
    """Return the products of the later columns' residuals on the first `control_count` columns.

    This is Gaussian elimination. It skips a control that is collinear with the earlier ones.
    """
    for total in np.diag(products[..., 0])[:control_count]:
        pivot = products[0, 0]
        pivot = np.where(pivot > _COLLINEARITY_TOLERANCE * total, pivot, np.inf)
        products = products[1:, 1:] - products[1:, :1] * (products[:1, 1:] / pivot)
    return products


def compute_coefficient(
    outcome: Floats, term: Floats, controls: Floats, groups: Codes, group_count: int
) -> tuple[Floats, Floats]:
    """Regress `outcome` on `term`, `controls` and an intercept by least squares.

    Return the leave-one-out coefficients of `term`, which are NaN where it is collinear with the
    controls, and each group's sum of its squared residuals on the controls.
    """
    design = np.column_stack([np.ones(len(term)), controls])
    # An orthonormal basis drops collinear controls, and keeps the elimination well conditioned.
    basis, singular_values, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, singular_values > _COLLINEARITY_TOLERANCE * singular_values[0]]
    residuals = term - basis @ (basis.T @ term)
    columns = np.column_stack([basis, residuals, outcome])
    sums = compute_leave_one_out_sums(sum_outer_products(columns, columns, groups, group_count))
    variation, covariation = _eliminate_controls(sums, basis.shape[1])[0]
    is_identified = variation > _COLLINEARITY_TOLERANCE * max(
        np.var(term) * len(term), _VARIANCE_TOLERANCE
    )
    coefficients = covariation / np.where(is_identified, variation, np.nan)
    return coefficients, np.bincount(groups, residuals**2, group_count)
