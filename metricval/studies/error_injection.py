"""Inject errors into a user's own reports, and estimate metrics' sensitivity to them."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from metricval import injection, limits
from metricval.data import clustering
from metricval.data.arrays import Codes, Floats
from metricval.data.influence import compute_auc_influence, compute_mean_influence
from metricval.data.reshape import filter_rows, sample_clusters
from metricval.data.unused_columns import check_unused_identifiers
from metricval.datasets.benchmark import compute_content_ids
from metricval.names import parse_name_list
from metricval.notes import Note
from metricval.option_binding import accept_options
from metricval.report import Report
from metricval.sections.injection import describe_applied
from metricval.stats.bootstrap import RandomStream
from metricval.stats.trials import Trials
from metricval.studies.content import (
    ReportContent,
    build_report,
    create_bootstrap,
    create_formatter,
    define_study,
    filter_input,
)
from metricval.studies.input_summary import log_input_summary
from metricval.studies.options.injection import InjectionInput, InjectOptions, SensitivityOptions
from metricval.studies.sensitivity_curves import add_unrelated_pairs, analyze_trials, score_trials
from metricval.studies.supplied_pairs import export_pairs
from metricval.tables import Table, read_table
from metricval.tables.read import read_reports
from metricval.tables.write import validate_output_path, write_table

_REXERR_CITATION = "The classes and their sampling extend those of ReXErr [@rexerr]."


@accept_options(InjectOptions)
def inject(options: InjectOptions) -> pl.DataFrame:
    """The notes go to the logger "metricval".

    Returns
    -------
    polars.DataFrame
        One row per version of a report, with the input's identifiers and row number.
    """
    table = filter_rows(_read_reports(options), options.where)
    path = None
    if options.out:
        path = validate_output_path(options.out, table.origins, options.overwrite, "inject")
    table, notes = _drop_empty_reports(table, options.text)
    log_input_summary(table, [options.text])
    table = _sample_reports(table, np.arange(len(table)), options)
    injected = _inject_errors(table.get_text(options.text), options)
    identifiers = clustering.find_identifier_columns(table)
    key_columns = [
        name
        for name in table.columns
        if name in identifiers or name.lower().endswith("_id") or name == "synthetic"
    ]
    keys = pl.DataFrame([*table.frame.select(key_columns), table.rows.alias("row")])
    keys = keys[injected.pairs["report"]].rename({"pair_id": "source_pair_id"}, strict=False)
    pairs = keys.hstack(injected.pairs.drop("report"))

    notes = [*table.notes, *notes, *injected.notes]
    skipped = ", ".join(f"{name} {count:,}" for name, _, count in injected.skipped.rows() if count)
    if skipped:
        notes.append(Note("classes_skipped", f"Reports to which a class did not apply: {skipped}."))
    for note in notes:
        logging.getLogger("metricval").warning(note)
    if path:
        write_table(Table.from_frame(pairs), path, "inject")
    return pairs


@define_study(SensitivityOptions)
def sensitivity(options: SensitivityOptions) -> Report:
    """No ratings are needed.

    Returns
    -------
    Report
        The score decrease by class of error and by dose, and the AUC for clinical errors.
    """
    table, content = filter_input(_read_reports(options), options)
    table, notes = _drop_empty_reports(table, options.text)
    clusters, rule = clustering.find_clusters(table, options.cluster, options.text)
    summary = log_input_summary(table, [options.text], clusters)
    content = ReportContent.from_notes(summary) + content
    source = table
    frame = pl.DataFrame({"text": table.get_text(options.text), "cluster": clusters.codes})
    table = replace(table, frame=frame.with_row_index().sort("cluster", "text"))
    table = _sample_reports(table, table.frame["cluster"].to_numpy(), options)
    injected = _inject_errors(table.frame["text"], options)
    sampling = "" if options.limit is None else ", drawn at random"
    text = (
        f"Errors and harmless changes were injected by rule into {len(table):,} reports{sampling}."
    )
    content += ReportContent.from_statements(
        Note("injection", text), *notes, Note("cluster_rule", str(rule))
    )
    content += ReportContent(notes=tuple(injected.notes), methods=(_REXERR_CITATION,))

    bootstrap = create_bootstrap(options)
    version_clusters = table.frame["cluster"].gather(injected.pairs["report"])
    frame = injected.pairs.drop("changes").with_columns(cluster=version_clusters)
    frame = add_unrelated_pairs(frame, bootstrap)
    frame = frame.with_columns(compute_content_ids(frame["reference"], frame["candidate"]))
    pairs = Table.from_frame(frame, "the injected pairs")
    content += export_pairs(pairs, options, content)
    if not options.is_export_only:
        trials, scoring_content = score_trials(pairs, options)
        if options.cluster is None:
            indices = table.frame["index"]
            check_unused_identifiers(
                source.select_rows(indices),
                clusters.select_rows(indices.to_numpy()),
                _compute_influences(trials, len(table)),
                [options.text],
            )
        content += scoring_content
        content += analyze_trials(trials, bootstrap, create_formatter(options, content))
        content += ReportContent.from_sections(describe_applied(injected.skipped))
    return build_report(
        "sensitivity", "Sensitivity of metrics to injected errors", options, content
    )


def _compute_influences(trials: Trials, report_count: int) -> Iterator[Floats]:
    """Yield each report's influence on each metric's AUC and mean decrease for clinical errors."""
    is_single = trials.select_series("single") & trials.design["harmless"].is_not_null().to_numpy()
    singles = trials.design.filter(is_single)
    is_clinical = ~singles["harmless"].to_numpy().astype(bool)
    for all_drops in trials.compute_score_drops().values():
        drops = all_drops[is_single]
        for influence in (
            compute_auc_influence(drops, is_clinical),
            compute_mean_influence(np.where(is_clinical, drops, np.nan)),
        ):
            yield np.bincount(singles["report"].to_numpy(), influence, report_count).astype(float)


def _read_reports(options: InjectionInput) -> Table:
    if options.sheet:
        return read_table(options.reports, [options.text], options.sheet, parsing=options)
    return read_reports(options.reports, [options.text], parsing=options)


def _drop_empty_reports(table: Table, column: str) -> tuple[Table, list[Note]]:
    texts = table.get_reports(column)
    table.raise_on_invalid_rows(
        texts.str.len_chars() > limits.MAX_REPORT_CHARACTERS,
        column,
        f"the report is longer than the limit of {limits.MAX_REPORT_CHARACTERS:,} characters.",
    )
    has_text = texts.str.contains(r"\S")
    if not has_text.any():
        problem = (
            "the cell is empty, as are all the others. Name the column of reports with `text=`."
        )
        raise table.make_error(0, column, problem)
    if has_text.all():
        return table, []
    text = f"{(~has_text).sum():,} of {len(table):,} reports are empty and were left out."
    return table.filter(has_text), [Note("empty_reports", text)]


def _sample_reports(
    table: Table, clusters: Codes, options: InjectOptions | SensitivityOptions
) -> Table:
    if options.limit is None:
        return table
    rng = create_bootstrap(options).create_generator(RandomStream.SUBSAMPLE)
    return sample_clusters(table, clusters, options.limit, rng)


def _inject_errors(
    texts: pl.Series, options: InjectOptions | SensitivityOptions
) -> injection.Injected:
    classes = parse_name_list(options.classes) or None
    return injection.inject(
        texts.to_list(), seed=options.seed, vocabulary=options.vocabulary, classes=classes
    )
