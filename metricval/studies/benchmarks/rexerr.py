"""ReXErr: the sensitivity curves, and the comparison with the published values."""

from dataclasses import replace

import polars as pl

from metricval.data.clustering import find_clusters
from metricval.data.groups import factorize_identifiers
from metricval.data.reshape import sample_clusters
from metricval.datasets import DatasetSpec
from metricval.datasets.rexerr import ReXErrOptions, reader, reference_values
from metricval.errors import InputError
from metricval.injection.replay import replay_errors
from metricval.notes import Note
from metricval.report.text_formatter import TextFormatter
from metricval.sections import injection as injection_sections
from metricval.sections import published
from metricval.stats import Bootstrap
from metricval.stats.bootstrap import RandomStream
from metricval.stats.frequencies import estimate_acceptability, estimate_class_frequencies
from metricval.stats.intervals import Row
from metricval.stats.means import estimate_score_means
from metricval.stats.reproduction import build_reproduction_table
from metricval.stats.sensitivity import estimate_sensitivity
from metricval.stats.trials import Trials
from metricval.studies.content import (
    ReportContent,
    create_bootstrap,
    create_formatter,
    filter_input,
    record_input,
)
from metricval.studies.input_summary import log_input_summary
from metricval.studies.sensitivity_curves import (
    add_unrelated_pairs,
    analyze_trials,
    get_class_sets,
    score_trials,
)
from metricval.studies.supplied_pairs import export_pairs
from metricval.tables import Table


def analyze_dataset(spec: DatasetSpec[...], options: ReXErrOptions) -> ReportContent:
    files: reader.ReXErr = spec.read(options)
    bootstrap = create_bootstrap(options)
    all_reports = _add_design_columns(files.reports, files.sentences)
    reports, content = _select_reports(all_reports, options, bootstrap)
    clusters, _ = find_clusters(reports, "subject_id")
    summary = log_input_summary(reports, ("reference", "candidate"), clusters)
    content = ReportContent.from_notes(summary) + content
    pairs = _build_pairs(reports.frame, files.sentences, bootstrap)
    content += export_pairs(pairs, options, content)
    if options.is_export_only:
        return content

    trials, scoring_content = score_trials(pairs, options)
    content += scoring_content
    formatter = create_formatter(options, content)
    content += analyze_trials(trials, bootstrap, formatter)
    content += _analyze_labels_and_reports(trials, pairs, bootstrap, formatter)
    if files.review is not None:
        content += record_input(files.review, options)
    return content + _compare_with_published(
        all_reports.frame, files.review, options, formatter, content.is_synthetic
    )


def _add_design_columns(reports: Table, sentences: pl.DataFrame) -> Table:
    """Add each report's index, its cluster and the classes of its errors."""
    labels = sentences.group_by("study_id").agg(labelled=pl.col("error_type").drop_nulls())
    frame = reports.frame.with_columns(
        report=factorize_identifiers(reports, ["study_id"]),
        cluster=factorize_identifiers(reports, ["subject_id"]),
    )
    return replace(reports, frame=frame.join(labels, "study_id", "left", maintain_order="left"))


def _select_reports(
    all_reports: Table, options: ReXErrOptions, bootstrap: Bootstrap
) -> tuple[Table, ReportContent]:
    reports, content = filter_input(all_reports, options)
    if options.limit is not None:
        patients = factorize_identifiers(reports, ["subject_id"])
        rng = bootstrap.create_generator(RandomStream.SUBSAMPLE)
        reports = sample_clusters(reports, patients, options.limit, rng)
    sampling = "" if options.limit is None else ", drawn at random"
    text = (
        f"The {options.split} split gave {len(reports):,} reports of "
        f"{reports.frame['cluster'].n_unique():,} patients{sampling}. Rows were clustered by "
        "patient."
    )
    return reports, content + ReportContent.from_statements(Note("dataset_selection", text))


def _build_pairs(reports: pl.DataFrame, sentences: pl.DataFrame, bootstrap: Bootstrap) -> Table:
    keys = reports.select("study_id", "report", "cluster", "asked")
    sentences = sentences.filter(pl.col("study_id").is_in(keys["study_id"].implode()))
    if sentences.is_empty():
        raise InputError(
            "None of these reports has rows in the sentence file. Increase `limit=`, or check the "
            "files."
        )
    batches = []
    for batch in replay_errors(sentences, bootstrap.create_generator(RandomStream.ERROR_ORDER)):
        # Joining the keys alone avoids a copy of the texts.
        design = batch.select("study_id", "error_type").join(
            keys, "study_id", maintain_order="left"
        )
        is_confirmed = pl.col("asked").list.contains(pl.col("error_type"))
        batches.append(batch.hstack(design.select("report", "cluster", confirmed=is_confirmed)))
    report_level = reports.sort("report").select(
        "study_id",
        "report",
        "cluster",
        "reference",
        "candidate",
        series=pl.lit("report"),
        dose=pl.lit(0, pl.Int64),
        pair_id=pl.col("study_id") + ":report",
    )
    versions = add_unrelated_pairs(pl.concat(batches), bootstrap)
    return Table.from_frame(pl.concat([versions, report_level], how="diagonal"), "ReXErr's pairs")


def _analyze_labels_and_reports(
    trials: Trials, pairs: Table, bootstrap: Bootstrap, formatter: TextFormatter
) -> ReportContent:
    """Analyse the errors whose label was also requested, and the report-level pairs."""
    sections = []
    is_confirmed = pairs.frame["confirmed"].fill_null(False).to_numpy()
    if is_confirmed.any():
        drops, _ = estimate_sensitivity(
            trials, bootstrap, sets=get_class_sets(trials), rows=is_confirmed
        )
        sections.append(injection_sections.describe_sensitivity_confirmed(drops, formatter))
    row_mask = trials.select_series("report")
    scores = {name: values[row_mask] for name, values in trials.scores.items()}
    means = estimate_score_means(scores, trials.clusters[row_mask], bootstrap)
    sections.append(injection_sections.describe_report_level(means.drop("system"), formatter))
    return ReportContent.from_sections(*sections)


def _compare_with_published(
    reports: pl.DataFrame,
    review: Table | None,
    options: ReXErrOptions,
    formatter: TextFormatter,
    is_synthetic: bool,
) -> ReportContent:
    """The published values describe the whole split, whatever sample was scored."""
    classes = estimate_class_frequencies(reports.sort("report"), create_bootstrap(options))
    sections = [injection_sections.describe_class_frequencies(classes, formatter)]
    observed: dict[str, Row | float | None] = {
        f"share of reports asked for {row['error_type']}": row for row in classes.to_dicts()
    }
    observed |= reports.select(
        pl.len().alias("reports"),
        pl.n_unique("cluster").alias("patients"),
        pl.col("labelled").list.len().mean().alias("errors per report"),
    ).row(0, named=True)
    if review is not None:
        acceptability = estimate_acceptability(review.frame, options.alpha)
        sections.append(injection_sections.describe_clinician_review(acceptability, formatter))
        observed["share acceptable to clinicians"] = acceptability.row(0, named=True)
    table = build_reproduction_table(
        {(quantity, None): value for quantity, value in observed.items()},
        reference_values.get_published_values(options.split),
    )
    return ReportContent.from_sections(
        *sections, published.describe_reproduction(table, is_synthetic)
    )
