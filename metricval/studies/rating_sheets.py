"""Sample report pairs, and write the raters' workbooks."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from metricval import limits
from metricval.data import clustering
from metricval.data.arrays import Codes, average_by_group
from metricval.data.groups import factorize_columns
from metricval.data.reshape import add_row_numbers, filter_rows
from metricval.errors import InputError
from metricval.metrics import list_builtin_columns, plan_scoring
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.option_binding import accept_options
from metricval.options import MetricArgument, TextColumns
from metricval.rating import assignment
from metricval.rating.key import KEY_FILE_NAME, RatingKey, generate_item_codes, get_workbook_names
from metricval.rating.protocols import COLLECTED_COLUMNS, Protocol
from metricval.rating.site_protocol import build_protocol, read_protocol_record
from metricval.rating.workbook import write_sheets
from metricval.stats.bootstrap import RandomStream
from metricval.stats.means import assign_tertiles
from metricval.studies.content import create_bootstrap
from metricval.studies.input_summary import log_input_summary
from metricval.studies.options.rating import SheetsOptions
from metricval.studies.pair_input import read_pairs
from metricval.tables import Table
from metricval.tables.table import normalize_column_name
from metricval.tables.write import check_writable
from metricval.taxonomy import SIGNIFICANCE_LEVELS


@dataclass(frozen=True)
class RatingWorkbooks:
    workbooks: dict[str, Path]
    """Each rater's file."""
    key: Path
    notes: list[Note]


@accept_options(SheetsOptions)
def sheets(options: SheetsOptions) -> RatingWorkbooks:
    """No existing file is overwritten.

    Returns
    -------
    RatingWorkbooks
        The paths of the `workbooks` by rater, the path of the `key`, and the `notes`.
    """
    directory = Path(options.out).expanduser()
    paths = _validate_workbook_paths(directory, parse_name_list(options.raters))
    protocol_record = read_protocol_record(options.protocol)
    protocol = build_protocol(protocol_record)
    table, texts = read_pairs(options)
    source = filter_rows(table, options.where)
    table = _standardize_columns(source, texts, protocol)
    context = _resolve_context_columns(table, parse_name_list(options.context))
    studies = _find_studies(table, options.study)
    details = [f"studies: {studies.max() + 1:,}", f"raters: {len(paths):,}"]
    log_input_summary(source, (texts.reference, texts.candidate_column), details=details)

    rng = create_bootstrap(options).create_generator(RandomStream.RATING_SAMPLE)
    # A child generator breaks ties, so that the sample is unchanged where there are none.
    strata, sampling = _stratify_studies(table, studies, options.stratify, rng.spawn(1)[0])
    sampled = assignment.draw_studies(strata, len(strata) if options.n is None else options.n, rng)
    row_mask = np.isin(studies, sampled)
    assigned = assignment.assign_raters(
        studies[row_mask], sampled, len(paths), options.overlap, rng
    )
    rows = {rater: indices.tolist() for rater, indices in zip(paths, assigned, strict=True)}
    sample = table.filter(pl.Series(row_mask))
    cells = {name: sample.get_text(name).replace("", None).to_list() for name in sample.columns}
    items = generate_item_codes(rows, [cells, protocol_record])
    metrics = [name for name in table.columns if name in list_builtin_columns()]
    if isinstance(options.stratify, str) and options.stratify not in metrics:
        metrics.append(options.stratify)
    _write_study(
        directory, paths, RatingKey(protocol_record, sampling, cells, items, context, metrics)
    )

    overlap_count = len(set.intersection(*map(set, rows.values())))
    notes = [
        *table.notes,
        Note(
            "sampling",
            f"{len(sample):,} pairs of {len(sampled):,} studies were drawn ({sampling}). "
            f"{overlap_count:,} of them go to every rater.",
        ),
        *(
            Note("workbook", f"{paths[rater].name}: {len(rows[rater]):,} pairs for {rater}.")
            for rater in rows
        ),
        Note(
            "patient_data",
            "The workbooks and the key hold report text: keep and send them as patient data.",
        ),
        Note(
            "blinding",
            f"Keep {KEY_FILE_NAME} from the raters. It has the systems, scores and identifiers.",
        ),
    ]
    return RatingWorkbooks(paths, directory / KEY_FILE_NAME, notes)


def _validate_workbook_paths(directory: Path, raters: list[str]) -> dict[str, Path]:
    if not 0 < len({name.casefold() for name in raters}) == len(raters) <= limits.MAX_RATERS:
        raise InputError(
            f'Give `raters=` from 1 to {limits.MAX_RATERS} different names, as in `raters="A,B"`.'
        )
    check_writable(directory)
    paths = {rater: directory / name for rater, name in get_workbook_names(raters).items()}
    for path in (*paths.values(), directory / KEY_FILE_NAME):
        if path.exists():
            raise InputError(
                f"{path} exists, and may hold ratings. Set `out=` to another directory."
            )
    return paths


def _standardize_columns(table: Table, texts: TextColumns, protocol: Protocol) -> Table:
    """Use the column names of the collected table, and give each row a unique `pair_id`."""
    names = {
        table.resolve_column(texts.reference): "reference",
        table.resolve_column(texts.candidate_column): "candidate",
    }
    if len(names) < 2:
        raise InputError("Name two different columns with `reference=` and `candidate=`.")
    table.raise_on_invalid_rows(
        ~table.get_text(texts.reference).str.contains(r"\S"),
        texts.reference,
        "the reference is empty, so the pair cannot be rated. Remove the row.",
    )
    reserved_names = {*COLLECTED_COLUMNS, *SIGNIFICANCE_LEVELS}
    reserved_names |= set(map(normalize_column_name, [*protocol.entries, *protocol.totals]))
    if table.find_column("pair_id"):
        pair_ids = table.get_labels("pair_id")
        if pair_ids.has_nulls() or pair_ids.is_duplicated().any():
            reserved_names.add("pair_id")
    for name in table.columns:
        if normalize_column_name(name) in reserved_names:
            names.setdefault(name, f"{name}_input")
    reports = map(table.get_reports, (texts.reference, texts.candidate_column))
    frame = table.to_text_frame().with_columns(report.replace("", None) for report in reports)
    renamed = Table(frame.rename(names), table.name, table.rows, table.origins, table.notes)
    return renamed if renamed.find_column("pair_id") else add_row_numbers(renamed, "pair_id")


def _resolve_context_columns(table: Table, names: list[str]) -> list[str]:
    columns = [table.resolve_column(name) for name in names]
    identifiers = clustering.find_identifier_columns(table)
    for name in columns:
        if name in identifiers or normalize_column_name(name) in (
            "system",
            "reference",
            "candidate",
        ):
            raise InputError(f'Raters are blinded, so "{name}" cannot be shown with `context=`.')
    return columns


def _find_studies(table: Table, study_column: str | None) -> Codes:
    """Return each row's study: by its identifier, or else by its reference."""
    if study_column:
        return factorize_columns(table.get_identifiers(study_column))
    study_columns = [
        name
        for name in clustering.find_nonempty_columns(table, clustering.STUDY_COLUMNS)
        if name in clustering.find_pair_columns(table)
    ]
    patient_columns = clustering.find_nonempty_columns(table, clustering.PATIENT_COLUMNS)
    studies = (
        table.get_identifiers(study_columns[0]) if study_columns else table.get_text("reference")
    )
    return factorize_columns(*map(table.get_identifiers, patient_columns), studies)


def _stratify_studies(
    table: Table, studies: Codes, metric: MetricArgument | None, rng: np.random.Generator
) -> tuple[Codes, str]:
    """Return each study's stratum, and the name of the sampling design."""
    if metric is None:
        return np.zeros(studies.max() + 1, np.intp), "simple random"
    scores = plan_scoring(table, [metric]).run().frame.to_series()
    table.raise_on_invalid_rows(
        scores.is_null(),
        table.find_column(scores.name) or "reference",
        "the pair has no score to stratify by. Remove the row.",
    )
    ranks = assignment.rank_with_random_ties(average_by_group(scores.to_numpy(), studies), rng)
    return assign_tertiles(ranks), f"stratified by tertiles of {scores.name}"


def _write_study(directory: Path, paths: dict[str, Path], key: RatingKey) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".sheets-", dir=directory) as temporary_directory:
        key.save(Path(temporary_directory, KEY_FILE_NAME))
        for rater, path in paths.items():
            write_sheets(Path(temporary_directory, path.name), key, rater)
        for path in Path(temporary_directory).iterdir():
            path.rename(directory / path.name)
