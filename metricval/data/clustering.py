"""Grouping of rows into rated pairs, studies and resampling clusters."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from metricval.data.arrays import Codes
from metricval.data.groups import Groups, factorize_columns, factorize_identifiers, find_first_rows
from metricval.data.report_text import may_reveal_reports
from metricval.errors import InputError
from metricval.tables import cells
from metricval.tables.table import Table, normalize_column_name

PATIENT_COLUMNS = ("subject_id", "patient_id")
STUDY_COLUMNS = ("study_id", "report_id", "id")
IDENTIFIER_COLUMNS = (*PATIENT_COLUMNS, *STUDY_COLUMNS)

# A column with fewer distinct values is assumed to be categorical.
MIN_IDENTIFIER_VALUES = 10
_STUDY_NAME_PATTERN = re.compile("study|case|exam|report|accession|doc")


@dataclass(frozen=True)
class ClusterRule:
    """The rule that determined the clusters. The methods paragraph states only `choice`."""

    choice: str = "Rows were taken as independent"
    reason: str = ""
    is_independent: bool = True

    def __str__(self) -> str:
        return f"{', '.join(filter(None, [self.choice, self.reason]))}."


def find_nonempty_columns(table: Table, names: Sequence[str] = IDENTIFIER_COLUMNS) -> list[str]:
    """Return the columns among `names` that exist and have at least one value."""
    columns = (table.find_column(name) for name in names)
    return [name for name in columns if name and table.get_labels(name).is_not_null().any()]


def find_identifier_columns(table: Table) -> list[str]:
    """Return the standard identifier columns of `table`."""
    return find_nonempty_columns(table, ("pair_id", *IDENTIFIER_COLUMNS))


def find_pair_columns(table: Table) -> list[str]:
    """Like `find_identifier_columns`, but omit a unique `id`, which numbers rows and not pairs."""
    return [
        name
        for name in find_identifier_columns(table)
        if normalize_column_name(name) != "id" or table.get_labels(name).is_duplicated().any()
    ]


def find_clusters(
    table: Table,
    cluster: str | None = None,
    reference: str = "reference",
    study: str | None = None,
) -> tuple[Groups, ClusterRule]:
    """Return the clusters to resample, and the rule that determined them.

    If `cluster` is None, the caller verifies the result with the checks in `unused_columns`.
    """
    if cluster is not None and (cluster.lower() != "none" or table.find_column(cluster)):
        column = table.resolve_column(cluster)
        is_text = column in (table.find_column(reference), table.find_column("candidate"))
        rule = _build_rule(f'"{column}"', "as requested")
        return _group_by_column(table, cluster, is_text), rule
    if cluster is not None:
        return _group_by_row(table, reference), ClusterRule(reason="as requested")
    identifier_names = (*PATIENT_COLUMNS, *filter(None, [study]), *STUDY_COLUMNS)
    identifiers = find_nonempty_columns(table, identifier_names)
    for name in identifiers:
        if table.get_identifiers(name).n_unique() < len(table):
            rule = _build_rule(f'"{name}"', "the first identifier that has repeats")
            return _group_by_column(table, name, name == table.find_column(reference)), rule
    row_groups = _group_by_row(table, reference)
    if any(normalize_column_name(name) != "id" for name in identifiers):
        return row_groups, ClusterRule(reason=f'since "{identifiers[0]}" has no repeats')
    reference_codes = _factorize_references(table, reference)
    if reference_codes is not None and _has_duplicates(reference_codes):
        # Clusters are ordered by their first row, so duplicating each row keeps the same draws.
        first_rows = np.full(reference_codes.max() + 1, len(table))
        np.minimum.at(first_rows, reference_codes, row_groups.codes)
        codes = np.unique(first_rows[reference_codes], return_inverse=True)[1]
        reason = "since no standard identifier has repeats"
        groups = Groups(table.resolve_column(reference), codes, _format_row_names(table, codes))
        return groups, _build_rule("identical references", reason)
    return row_groups, ClusterRule(reason="since no identifier or reference has repeats")


def find_studies(
    table: Table, study: str | None, clusters: Groups, reference: str, system: str | None
) -> Codes | None:
    """Return each row's study, or None if no study is known to have several candidates."""
    patient_columns = [
        name for name in find_nonempty_columns(table, PATIENT_COLUMNS) if name == clusters.column
    ]
    study_columns = [study] if study else find_nonempty_columns(table, STUDY_COLUMNS)
    for name in study_columns:
        codes = factorize_identifiers(table, [*patient_columns, name])
        if not study:
            codes = _split_by_reference(table, codes, reference)
        if _has_duplicates(codes):
            return codes
    if study or any(normalize_column_name(name) != "id" for name in study_columns):
        return None
    codes = clusters.codes
    reference_codes = _factorize_references(table, reference)
    if reference_codes is not None:
        codes = factorize_columns(pl.Series(codes), pl.Series(reference_codes))
        if _has_mixed_studies(table, codes, system):
            return None
    elif patient_columns or not (
        _STUDY_NAME_PATTERN.search(normalize_column_name(clusters.column))
        or (system and _count_subgroups(table, codes, system) == len(table))
    ):
        return None
    return codes if _has_duplicates(codes) else None


def find_pairs(
    table: Table, pair: Sequence[str], others: Sequence[str], texts: Sequence[str]
) -> Codes:
    """Return each row's pair: by `pair`, else by the identifiers and `others`, else by `texts`."""
    if names := pair or [*find_pair_columns(table), *others]:
        return factorize_identifiers(table, names)
    if all(table.find_column(name) for name in texts):
        return factorize_columns(*(table.get_text(name) for name in texts))
    raise InputError(
        f"{table.name} has no column that identifies the rated pair. Name the columns with `pair=`."
    )


def _split_by_reference(table: Table, studies: Codes, reference: str) -> Codes:
    """Split each study whose rows have different references, such as findings and impression."""
    if not table.find_column(reference):
        return studies
    texts = table.get_text(reference).str.to_lowercase().str.replace_all(r"\W", "")
    frame = pl.DataFrame({"study": studies, "text": texts.replace("", None)})
    has_several = pl.col("text").drop_nulls().n_unique().over("study") > 1
    return factorize_columns(*frame.select("study", pl.when(has_several).then("text")))


def _build_rule(key: str, reason: str) -> ClusterRule:
    return ClusterRule(f"Rows were clustered by {key}", reason, is_independent=False)


def _has_duplicates(codes: Codes) -> bool:
    return int(codes.max()) + 1 < len(codes)


def _count_subgroups(table: Table, codes: Codes, name: str) -> int:
    """Count the distinct combinations of `codes` and the column `name`."""
    return int(factorize_columns(pl.Series(codes), table.get_labels(name)).max()) + 1


def _has_mixed_studies(table: Table, codes: Codes, system: str | None) -> bool:
    """Return True if several studies share a code, as those with a templated normal report do."""
    if system and _count_subgroups(table, codes, system) < len(table):
        return True
    for name in iterate_repeating_columns(table, ["candidate"]):
        value_count = table.get_labels(name).n_unique()
        is_refinement = codes.max() + 1 < value_count == _count_subgroups(table, codes, name)
        if is_refinement and value_count <= len(table) * 2 / 3:
            return True
    return False


def _group_by_column(table: Table, name: str, is_text: bool = False) -> Groups:
    codes = factorize_identifiers(table, [name])
    names = tuple(table.get_identifiers(name).gather(find_first_rows(codes)))
    if is_text or may_reveal_reports(table, name):
        names = _format_row_names(table, codes)
    return Groups(table.resolve_column(name), codes, names)


def _format_row_names(table: Table, codes: Codes) -> tuple[str, ...]:
    return tuple(f"row {row}" for row in table.rows.gather(find_first_rows(codes)))


def _group_by_row(table: Table, reference: str) -> Groups:
    """Return one cluster per row, ordered by the rows' contents."""
    for name in find_identifier_columns(table):
        labels = table.get_labels(name)
        if not labels.has_nulls() and labels.n_unique() == len(table):
            return _group_by_column(table, name)
    # Numbers sort numerically, whether or not the source has data types.
    keys = [table.get_numbers(name, strict=False) for name in list_scalar_columns(table)]
    # The reference is the primary key, so a column computed from it cannot change the order.
    keys = [table.get_text(reference), *keys] if table.find_column(reference) else keys
    codes = factorize_columns(*keys, table.rows, pl.int_range(len(table), eager=True))
    return Groups("", codes, _format_row_names(table, codes))


def list_scalar_columns(table: Table) -> list[str]:
    schema = table.frame.schema
    return [name for name, dtype in schema.items() if not dtype.is_nested() and dtype != pl.Object]


def _factorize_references(table: Table, reference: str) -> Codes | None:
    if not table.find_column(reference):
        return None
    texts = table.get_text(reference).str.strip_chars()
    # Empty references are not evidence of one study, so each gets a distinct code.
    return factorize_columns(texts, pl.int_range(len(table), eager=True) * (texts == ""))


def iterate_repeating_columns(
    table: Table, used: Collection[str], min_value_count: int = MIN_IDENTIFIER_VALUES
) -> Iterator[str]:
    """Yield the text and integer columns, except `used`, that have duplicates."""
    used_names = set(map(normalize_column_name, used))
    for name in list_scalar_columns(table):
        if normalize_column_name(name) in used_names:
            continue
        values = table.get_labels(name).drop_nulls()
        if not min_value_count <= values.n_unique() < len(values):
            continue
        numbers = cells.parse_numbers(values, table.decimal_comma)
        is_numeric = (numbers.is_not_null() | cells.is_missing_marker(values)).all()
        if not (is_numeric and (numbers % 1 != 0).any()):
            yield name
