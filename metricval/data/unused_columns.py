"""Checks that no column without a role identifies patients, raters or systems.

A column is suspected because of its values. Its name can only clear it.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from metricval import limits
from metricval.data import clustering
from metricval.data.arrays import (
    Codes,
    Floats,
    Mask,
    is_constant,
    standardize_columns,
    sum_by_group,
)
from metricval.data.groups import Groups, factorize_columns, find_first_rows
from metricval.errors import InputError, is_report_text
from metricval.tables import Table
from metricval.tables.table import normalize_column_name

# A 95% interval that should be 1.15 times as wide has a coverage of 91%.
_MATERIAL_WIDTH_RATIO = 1.15
# The observed widening must exceed that of every permutation, which is p = 0.001.
_PERMUTATION_COUNT = 999
# A few groups that are larger than this are strata, such as sites or diagnosis codes.
_MAX_CLUSTERS_PER_IDENTIFIER = 25
# Words without digits are labels, unless there are more than a list of categories would have.
_MAX_WORD_LABELS = 30
# Twelve coded sites of ten studies have the same values as twelve patients, so only the name can
# distinguish them. A "hospital number" or "hospital ID" often identifies a patient.
_STRATUM_NAME_PATTERN = re.compile(
    r"(site|cent(er|re)|institution|diagnosis|dx|icd_?\d*)(_?(id|code|number|no))?"
    r"|hospital(_?code)?"
)
_TREND_DEGREE = 3
# One or two ties between scores can be chance.
_CHANCE_THRESHOLD = 1e-5
_MIN_TIED_GROUPS = 3


def check_unused_identifiers(
    table: Table, clusters: Groups, influences: Iterable[Floats], used: Collection[str]
) -> None:
    """Raise if clustering by a column outside `used` would widen an interval.

    Each of `influences` has every row's influence on one headline estimate. The variance of the
    estimate is proportional to the sum of the clusters' squared totals. The widening must be
    material, and beyond what a random assignment of the clusters to the column's values gives.
    """
    columns = [influence for influence in influences if not is_constant(influence)]
    is_patient = normalize_column_name(clusters.column) in clustering.PATIENT_COLUMNS
    if not columns or (is_patient and len(clusters.names) < len(table)):
        return
    influence = np.column_stack(columns)
    ratios = {
        name: _estimate_width_ratio(table, name, clusters.codes, influence)
        for name in clustering.iterate_repeating_columns(table, [*used, clusters.column])
        if not _STRATUM_NAME_PATTERN.fullmatch(normalize_column_name(name))
        and _has_identifier_values(table.get_labels(name))
    }
    name = max(ratios, key=ratios.__getitem__, default=None)
    if name is not None and ratios[name] >= _MATERIAL_WIDTH_RATIO:
        # Names in parentheses are the internal columns that reshaping adds.
        is_named = len(clusters.names) < len(table) and not clusters.column.startswith("(")
        raise InputError(
            f'{table.name}: rows that share a value of "{name}" are not independent: clustering '
            f"by it would make the confidence interval about {ratios[name]:.1f} times as wide. If "
            f'it identifies the patient or study, set `cluster="{name}"`. Otherwise set '
            f'`cluster="{clusters.column if is_named else "none"}"`.'
        )


def check_duplicated_scores(table: Table, scores: Iterable[pl.Series]) -> None:
    """Raise if a continuous score of supposedly independent rows ties in every row."""
    for score in scores:
        values = score.drop_nulls()
        is_continuous = (values.round(2) != values).any()
        is_continuous &= values.n_unique() >= clustering.MIN_IDENTIFIER_VALUES
        if is_continuous and values.is_duplicated().all():
            raise InputError(
                f'{table.name}: every value of "{score.name}" appears more than once, so rows may '
                'be duplicated. Name the grouping column with `cluster=`, or set `cluster="none"`.'
            )


def check_unused_raters(
    table: Table, studies: Codes, contents: Sequence[pl.Series], used: Collection[str]
) -> None:
    """Raise if a column outside `used` distinguishes rows with the same study and `contents`.

    `contents` are the scores and the candidate's text.
    """
    ties = factorize_columns(pl.Series(studies), *contents)
    is_tied = np.bincount(ties)[ties] > 1
    is_tied &= np.any([content.is_not_null().to_numpy() for content in contents], axis=0)
    if len(np.unique(ties[is_tied])) < _MIN_TIED_GROUPS:
        return
    has_study_peer = np.bincount(studies)[studies] > 1
    # Two systems write the same report for some studies, but not for nearly all.
    ties_are_occasional = is_tied.sum() < 0.9 * has_study_peer.sum()
    # Coarse scores tie by chance, within a study as between studies.
    first_rows = np.unique(ties, return_index=True)[1]
    is_coarse = factorize_columns(*contents).max() + 1 < len(first_rows) / 2
    repeat_count = len(ties) - len(first_rows)
    value_counts = {}
    for name, codes in _iterate_label_columns(table, used):
        if ties_are_occasional and not _find_repeats(studies, codes).any():
            return
        chance_of_difference = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()
        is_by_chance = is_coarse and chance_of_difference**repeat_count > _CHANCE_THRESHOLD
        if not is_by_chance and _find_repeats(ties, codes)[is_tied].mean() <= 0.02:
            value_counts[name] = codes.max()
    if value_counts:
        name = min(value_counts, key=value_counts.__getitem__)
        raise InputError(
            f"{table.name}: {is_tied.sum():,} rows have the same study and scores as another, and "
            f'column "{name}" distinguishes them. Set `rater="{name}"` if it names raters, '
            f'`system="{name}"` if it names generators, or `sum_over="{name}"` if it names '
            "categories of error. If every row is a different pair, name its key with `pair=`."
        )


def find_tied_identifiers(
    table: Table, contents: Sequence[pl.Series], used: Collection[str]
) -> Codes | None:
    """Return the codes of a column outside `used` that most rows with equal `contents` share.

    In a table with no known study, such a column identifies the studies that were rated twice.
    """
    ties = factorize_columns(*contents)
    is_tie = np.bincount(ties) > 1
    if is_tie.sum() < clustering.MIN_IDENTIFIER_VALUES:
        return None
    first_rows = find_first_rows(ties)
    for name in clustering.iterate_repeating_columns(table, used):
        labels = table.get_labels(name)
        if labels.has_nulls():
            continue
        codes = factorize_columns(labels)
        is_shared = is_tie & (np.bincount(ties, codes != codes[first_rows][ties]) == 0)
        value_count = len(np.unique(codes[first_rows][is_shared]))
        if is_shared.sum() >= is_tie.sum() / 2 and value_count >= clustering.MIN_IDENTIFIER_VALUES:
            return codes
    return None


def _find_repeats(groups: Codes, codes: Codes) -> Mask:
    """Mask the rows whose code is in an earlier row of their group."""
    return ~pl.Series(groups * (codes.max() + 1) + codes).is_first_distinct().to_numpy()


def _iterate_label_columns(table: Table, used: Collection[str]) -> Iterator[tuple[str, Codes]]:
    """Yield the codes of each nearly full column whose values could name raters or systems."""
    # Stacking repeats a row number, so the source rows are counted.
    max_count = min(limits.MAX_RATERS, table.rows.n_unique() // 2)
    for name in clustering.iterate_repeating_columns(table, used, min_value_count=2):
        labels = table.get_labels(name)
        if labels.null_count() <= len(labels) / 10 and labels.n_unique() <= max_count:
            yield name, factorize_columns(labels)


def _has_identifier_values(labels: pl.Series) -> bool:
    values = labels.drop_nulls().unique()
    if any(map(is_report_text, values.filter(values.str.contains(r"[^!-~]")))):
        return False
    if values.str.contains(r"\d").sum() >= 0.9 * len(values):
        return True
    return len(values) > _MAX_WORD_LABELS and values.str.contains(r"^[\w.-]+$").all()


def _estimate_width_ratio(table: Table, name: str, clusters: Codes, influence: Floats) -> float:
    """Return the largest widening by clustering on `name`, or 1 if it is immaterial or chance."""
    labels = table.get_labels(name)
    # An empty cell is no evidence of a shared patient.
    row_groups = factorize_columns(labels, pl.Series(clusters) * labels.is_null())
    # A cell is the rows that share both a cluster and a value.
    cells = factorize_columns(pl.Series(clusters), pl.Series(row_groups))
    first_rows = find_first_rows(cells)
    groups = row_groups[first_rows]
    is_crossed = np.bincount(clusters[first_rows])[clusters] > 1
    group_size = np.bincount(groups)[groups].mean()
    is_stratum = group_size > max(_MAX_CLUSTERS_PER_IDENTIFIER, len(groups) / group_size)
    # A column that varies within nearly every cluster, as the system does, is not a patient.
    if is_crossed.mean() > 0.9 or is_stratum:
        return 1.0
    variance = (sum_by_group(influence, clusters) ** 2).sum(axis=0)
    totals = sum_by_group(influence, cells)
    numbers = table.get_numbers(name, strict=False).gather(first_rows)
    if numbers.null_count() * 2 < len(numbers):
        totals = _remove_trend(totals, numbers)
    cell_variance = (totals**2).sum(axis=0)

    def compute_variance_ratio(assignment: Codes) -> float:
        covariance = (sum_by_group(totals, assignment) ** 2).sum(axis=0) - cell_variance
        return 1 + float(np.max(covariance / np.maximum(variance, np.finfo(float).tiny)))

    observed = compute_variance_ratio(groups)
    # The seed is fixed, so that whether a file is accepted does not depend on `seed=`.
    rng = np.random.default_rng(0)
    permuted = (compute_variance_ratio(rng.permutation(groups)) for _ in range(_PERMUTATION_COUNT))
    if observed < _MATERIAL_WIDTH_RATIO**2 or any(ratio >= observed for ratio in permuted):
        return 1.0
    return float(np.sqrt(observed))


def _remove_trend(totals: Floats, numbers: pl.Series) -> Floats:
    """Subtract a smooth function of `numbers`.

    A quantity, such as age or a word count, acts through its magnitude. An identifier does not.
    """
    ranks = standardize_columns(numbers.rank().fill_null(strategy="mean").to_numpy())
    basis = np.vander(ranks, _TREND_DEGREE + 1)
    return totals - basis @ np.linalg.lstsq(basis, totals)[0]
