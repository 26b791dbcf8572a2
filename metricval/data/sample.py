"""Validate and orient a table's scores, human ratings and clusters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from metricval import limits
from metricval.data import clustering, human_values, unused_columns
from metricval.data.arrays import Codes, Floats, Mask, average_by_group, merge_near_ties
from metricval.data.groups import Groups, build_groups, factorize_columns, find_first_rows
from metricval.data.influence import compute_correlation_influence
from metricval.data.orientation import find_lower_is_better
from metricval.data.report_text import may_reveal_reports
from metricval.errors import InputError
from metricval.names import NameList, parse_name_list
from metricval.notes import Note
from metricval.options import ParsingOptions, SampleRoles, TableSource
from metricval.tables import Table, read_table
from metricval.tables.keys import build_row_keys

# A model metric's score varies by about this much between batches.
_SCORE_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Ratings:
    """The individual judgements of a sample's pairs, sorted by pair."""

    pairs: Codes
    raters: Groups | None
    human: dict[str, Floats]
    covariates: dict[str, Floats]


@dataclass(frozen=True, eq=False, repr=False)
class SampleData:
    """Arrays with one element per rated pair. Higher is better in `scores` and in `human`."""

    scores: dict[str, Floats]
    human: dict[str, Floats]
    """Each target's and each category's mean over raters."""
    targets: tuple[str, ...]
    categories: tuple[str, ...]
    lower_is_better: tuple[str, ...]
    """The metrics that were negated."""
    counts_errors: bool
    has_both_counts: bool
    levels: dict[str, float]
    ratings: Ratings
    clusters: Groups
    cluster_rule: clustering.ClusterRule
    studies: Codes | None
    systems: Groups | None
    strata: Groups | None
    lengths: tuple[Floats, ...] | None
    """Word counts of the references and of the candidates."""
    identifiers: pl.DataFrame
    is_rated: Mask
    """One element per row of the input table."""
    notes: tuple[Note, ...]

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(self.scores)

    @property
    def has_unbounded_counts(self) -> bool:
        """Whether the human values are error counts, and not levels of a fixed scale."""
        return self.counts_errors and not self.levels

    def __len__(self) -> int:
        return len(self.clusters.codes)


@dataclass(frozen=True)
class LayoutChecks:
    """The kinds of column that must not be among a table's unused columns."""

    identifiers: bool
    raters: bool


# A data set's reader assigns every role.
NO_LAYOUT_CHECKS = LayoutChecks(identifiers=False, raters=False)


def build_sample_data(
    source: TableSource,
    metrics: NameList,
    roles: SampleRoles,
    lower_is_better: NameList = None,
    higher_is_better: NameList = None,
    *,
    checks: LayoutChecks | None = None,
    parsing: ParsingOptions | None = None,
) -> SampleData:
    """Read `source`, drop its unrated rows, and average each pair's ratings.

    By default `checks` has every check of a role that `roles` leaves unset.
    """
    if bool(roles.errors) == bool(roles.rating):
        raise InputError(
            "Name the human column once: `errors=` if higher is worse, `rating=` if higher is "
            "better."
        )
    expected_columns = [*parse_name_list(metrics), *roles.human_columns.values()]
    table = read_table(source, expected_columns, parsing=parsing)
    metrics = [table.resolve_column(name) for name in parse_name_list(metrics)]
    _check_distinct_roles(table, metrics, roles)
    negated = find_lower_is_better(
        metrics, parse_name_list(lower_is_better), parse_name_list(higher_is_better)
    )

    levels = human_values.parse_levels(parse_name_list(roles.levels)) if roles.levels else {}
    human = _read_human_values(table, roles, levels)
    categories = tuple(map(table.resolve_column, parse_name_list(roles.categories)))
    targets = tuple(name for name in human if name not in categories)
    is_rated = np.any([~np.isnan(human[target]) for target in targets], axis=0)
    table = table.filter(pl.Series(is_rated))
    human = {name: merge_near_ties(values[is_rated]) for name, values in human.items()}

    raters = build_groups(table, roles.rater, limits.MAX_RATERS) if roles.rater else None
    pairs = _find_pairs(table, roles, raters, metrics) if raters else np.arange(len(table))
    if roles.pair and not raters:
        _check_unique_pairs(table, parse_name_list(roles.pair))
    pair_table = table.select_rows(pl.Series(find_first_rows(pairs)))
    score_columns = [pair_table.get_numbers(name) for name in metrics]
    covariates = parse_name_list(roles.covariates)
    clusters, cluster_rule = clustering.find_clusters(
        pair_table, roles.cluster, roles.reference, roles.study
    )
    studies = clustering.find_studies(
        pair_table, roles.study, clusters, roles.reference, roles.system
    )

    # A canonical order makes every sum, to its last digit, independent of the file's row order.
    means = {name: merge_near_ties(average_by_group(human[name], pairs)) for name in human}
    scores = {column.name: column.to_numpy() for column in score_columns}
    checks = checks or LayoutChecks(identifiers=roles.cluster is None, raters=True)
    used_columns = [*metrics, *human, *covariates, roles.reference, roles.candidate_column]
    used_columns += filter(None, (roles.rater, roles.system, roles.by))
    if checks.raters and not roles.rater and not roles.pair:
        # Stacked candidates have one study per input row, so a second rater's row is another.
        is_stacked = (roles.study or "").startswith("(")
        study_codes = clusters.codes if studies is None or is_stacked else studies
        _check_unused_raters(pair_table, roles, study_codes, score_columns, used_columns)
    if checks.identifiers:
        influences = (
            compute_correlation_influence(values, means[targets[0]]) for values in scores.values()
        )
        unused_columns.check_unused_identifiers(pair_table, clusters, influences, used_columns)
        if cluster_rule.is_independent and not clustering.find_pair_columns(pair_table):
            unused_columns.check_duplicated_scores(pair_table, score_columns)
    text_codes = []
    if pair_table.find_column(roles.candidate_column):
        text_codes = [factorize_columns(pair_table.get_text(roles.candidate_column))]
    order = np.lexsort([*scores.values(), *text_codes, *means.values(), clusters.codes])
    pair_table = pair_table.select_rows(pl.Series(order))

    return SampleData(
        scores={name: scores[name][order] * (-1.0 if name in negated else 1.0) for name in scores},
        human={name: values[order] for name, values in means.items()},
        targets=targets,
        categories=categories,
        lower_is_better=negated,
        counts_errors=bool(roles.errors),
        has_both_counts=bool(roles.insignificant),
        levels=levels,
        ratings=_build_ratings(table, np.argsort(order)[pairs], raters, human, covariates),
        clusters=clusters.select_rows(order),
        cluster_rule=cluster_rule,
        studies=None if studies is None else studies[order],
        systems=build_groups(pair_table, roles.system, limits.MAX_SYSTEMS)
        if roles.system
        else None,
        strata=build_groups(pair_table, roles.by, limits.MAX_STRATA) if roles.by else None,
        lengths=_count_words(pair_table, roles),
        identifiers=_select_identifiers(pair_table, roles),
        is_rated=is_rated,
        notes=tuple(_generate_notes(roles, negated, levels, is_rated, scores | means)),
    )


def _get_text_columns(table: Table, roles: SampleRoles) -> list[str | None]:
    return [table.find_column(name) for name in (roles.reference, roles.candidate_column)]


def _list_secondary_columns(roles: SampleRoles) -> list[str]:
    return [*parse_name_list(roles.also), *parse_name_list(roles.categories)]


def _check_distinct_roles(table: Table, metrics: Sequence[str], roles: SampleRoles) -> None:
    if len(metrics) > limits.MAX_METRICS:
        raise InputError(f"{len(metrics):,} metrics exceed the limit of {limits.MAX_METRICS}.")
    human_columns = [*roles.human_columns.values(), *_list_secondary_columns(roles)]
    names = [*metrics, *map(table.resolve_column, human_columns)]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'The column "{name}" is named twice. Give each column one role.')
    if roles.insignificant and "total" in names:
        raise InputError(
            'With `insignificant=`, "total" names the sum of both counts. Rename that column.'
        )
    for name in filter(None, (roles.system, roles.by, roles.rater)):
        if table.resolve_column(name) in _get_text_columns(table, roles):
            raise InputError(f'"{name}" contains report text, which must not be shown as a group.')


def _read_human_values(
    table: Table, roles: SampleRoles, levels: dict[str, float]
) -> dict[str, Floats]:
    """Return each human column, oriented so that higher is better."""

    def read_column(name: str, column_levels: dict[str, float]) -> Floats:
        if column_levels:
            values = human_values.read_levels(table, name, column_levels)
        elif roles.errors:
            values = human_values.read_error_counts(table, name, roles.blank)
        else:
            values = table.get_numbers(name).to_numpy()
        return (-values if roles.errors else values) + 0.0  # adding 0 turns -0 into 0

    primary_columns = map(table.resolve_column, roles.human_columns.values())
    human = {name: read_column(name, levels) for name in primary_columns}
    for name, values in human.items():
        if np.isnan(values).all():
            raise InputError(
                f'{table.name}: no row is rated in column "{name}". Check the column name.'
            )
    if roles.insignificant:
        human["total"] = np.add(*human.values())
    secondary_columns = map(table.resolve_column, _list_secondary_columns(roles))
    return human | {name: read_column(name, {}) for name in secondary_columns}


def _check_unique_pairs(table: Table, pair: Sequence[str]) -> None:
    table.raise_on_invalid_rows(
        ~build_row_keys(table, pair).is_first_distinct(),
        pair[0],
        "an earlier row has the same values of `pair=`. Name the raters with `rater=`, or add the "
        "column that distinguishes the rows to `pair=`.",
    )


def _check_unused_raters(
    table: Table,
    roles: SampleRoles,
    studies: Codes,
    scores: Sequence[pl.Series],
    used_columns: Sequence[str],
) -> None:
    contents = list(scores)
    if table.find_column(roles.candidate_column):
        contents.append(table.get_labels(roles.candidate_column))
    if not contents:
        return
    if len(np.unique(studies)) == len(studies) and not clustering.find_pair_columns(table):
        identifiers = unused_columns.find_tied_identifiers(table, contents, used_columns)
        if identifiers is not None:
            studies = identifiers
            # Age or a date can distinguish two templated reports by chance, unlike a few raters.
            used_columns = [*used_columns, *clustering.iterate_repeating_columns(table, ())]
    # Different studies, systems or references are different pairs, whatever their scores are.
    keys = ["study_id", roles.system or "system", roles.reference]
    names = clustering.find_nonempty_columns(table, keys)
    studies = factorize_columns(pl.Series(studies), *map(table.get_labels, names))
    unused_columns.check_unused_raters(table, studies, contents, used_columns)


def _find_pairs(table: Table, roles: SampleRoles, raters: Groups, metrics: Sequence[str]) -> Codes:
    """Return each row's pair. Averaging rows of different pairs would inflate the correlations."""
    systems = (
        [roles.system] if roles.system else clustering.find_nonempty_columns(table, ["system"])
    )
    texts = (roles.reference, roles.candidate_column)
    pairs = clustering.find_pairs(table, parse_name_list(roles.pair), systems, texts)

    hint = "Name the columns that together identify a pair with `pair=`."
    first_rows = find_first_rows(pairs)[pairs]
    is_repeat = ~pl.Series(pairs * len(raters.names) + raters.codes).is_first_distinct()
    table.raise_on_invalid_rows(is_repeat, raters.column, f"{{}} rates the same pair twice. {hint}")
    for name in metrics:
        scores = table.get_numbers(name).to_numpy()
        tolerance = _SCORE_TOLERANCE * np.nanmax(np.abs(scores), initial=0)
        is_equal = np.isclose(
            scores, scores[first_rows], _SCORE_TOLERANCE, tolerance, equal_nan=True
        )
        table.raise_on_invalid_rows(
            pl.Series(~is_equal), name, f"the score differs within one pair. {hint}"
        )
    for column in (roles.cluster, roles.system, roles.by, roles.study):
        if column and table.find_column(column):
            labels = table.get_identifiers(column)
            table.raise_on_invalid_rows(
                labels != labels.gather(first_rows), column, f"{{}} differs within one pair. {hint}"
            )
    return pairs


def _build_ratings(
    table: Table,
    pairs: Codes,
    raters: Groups | None,
    human: Mapping[str, Floats],
    covariates: Sequence[str],
) -> Ratings:
    order = np.lexsort([raters.codes, pairs] if raters else [pairs])
    terms = (human_values.build_covariate_terms(table, name) for name in covariates)
    return Ratings(
        pairs[order],
        raters.select_rows(order) if raters else None,
        {name: values[order] for name, values in human.items()},
        {name: values[order] for term in terms for name, values in term.items()},
    )


def _count_words(table: Table, roles: SampleRoles) -> tuple[Floats, ...] | None:
    columns = list(filter(None, _get_text_columns(table, roles)))
    if len(columns) < 2:
        return None
    counts = (table.get_text(name).str.count_matches(r"\S+") for name in columns)
    return tuple(count.cast(pl.Float64).to_numpy() for count in counts)


def _select_identifiers(table: Table, roles: SampleRoles) -> pl.DataFrame:
    """Return the columns that locate a pair in the user's table, without any report text."""
    role_names = [*parse_name_list(roles.pair), roles.cluster, roles.study, roles.system]
    # Names in parentheses are the internal columns that reshaping adds.
    role_columns = [table.find_column(name) for name in role_names if name and name[0] != "("]
    text_columns = _get_text_columns(table, roles)
    names = clustering.find_identifier_columns(table)
    names += [name for name in role_columns if name and name not in text_columns]
    identifiers = [
        table.get_labels(name)
        for name in dict.fromkeys(names)
        if name != "row" and not may_reveal_reports(table, name)
    ]
    return pl.DataFrame([table.rows.alias("row"), *identifiers])


def _generate_notes(
    roles: SampleRoles,
    negated: Sequence[str],
    levels: Mapping[str, float],
    is_rated: Mask,
    columns: Mapping[str, Floats],
) -> Iterator[Note]:
    for name in negated:
        yield Note("negated_metric", f'"{name}" is lower-is-better, so it was flipped.')
    if levels:
        order = "best to worst" if roles.errors else "worst to best"
        yield Note("levels", f"The levels, from {order}, are {', '.join(levels)}.")
    if unrated_count := (~is_rated).sum():
        yield Note(
            "unrated_rows",
            f"{unrated_count:,} of {len(is_rated):,} rows were not rated and were left out.",
        )
    for name, values in columns.items():
        if missing_count := int(np.isnan(values).sum()):
            yield Note(
                "missing_values",
                f'"{name}" has no value for {missing_count:,} of {len(values):,} pairs, which '
                "were left out of its results.",
            )
