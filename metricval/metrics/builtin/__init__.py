"""The built-in metrics: one module each, listed in `metricval.registry.METRICS`.

This module holds what several of them share.

Every report imports these modules for their labels, so they import torch only inside functions.
"""

from collections.abc import Set

# Candidate and reference of the known answers that several metrics share.
NO_ACUTE_PAIR = ("No acute cardiopulmonary process.", "No acute cardiopulmonary abnormality.")
HEART_PAIR = (
    "Heart size is normal. Lungs are clear.",
    "The lungs are clear. The heart is not enlarged.",
)


def compute_set_f1(reference: Set[object], candidate: Set[object], both_empty: float) -> float:
    """Return the F1 score of two sets, or `both_empty` if neither has an element."""
    total_size = len(reference) + len(candidate)
    return 2 * len(reference & candidate) / total_size if total_size else both_empty
