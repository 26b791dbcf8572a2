"""ReFiSco: the sources' severity and edits, and each metric's agreement with them."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from metricval import stats
from metricval.datasets import Benchmark, DatasetSpec
from metricval.datasets.refisco import ReFiScoOptions, reader, reference_values
from metricval.errors import InputError
from metricval.notes import Note
from metricval.report.text_formatter import TextFormatter
from metricval.sections import published, severity
from metricval.stats import Bootstrap, Sample
from metricval.stats import severity as severity_stats
from metricval.stats.intervals import Row
from metricval.stats.reproduction import QuantityKey, build_reproduction_table
from metricval.stats.sample import AnalysisSettings
from metricval.studies.agreement import create_sample_formatter
from metricval.studies.benchmarks.rated_pairs import analyze_rated_pairs
from metricval.studies.content import ReportContent, create_bootstrap, filter_input, record_input
from metricval.studies.supplied_pairs import export_pairs
from metricval.tables import Table


def analyze_dataset(spec: DatasetSpec[...], options: ReFiScoOptions) -> ReportContent:
    all_annotations: Table = spec.read(options)
    sources = reader.match_published_sources(all_annotations, options.human_source)
    # The pairs are built before filtering, which could remove the human references.
    benchmark = reader.build_benchmark(
        all_annotations,
        sources.get("human"),
        options.references,
        options.corrected_reference,
        options,
    )
    annotations, content = filter_input(all_annotations, options)
    rows = benchmark.table.filter(benchmark.table.rows.is_in(annotations.rows.implode()))
    content += record_input(rows, options) + ReportContent.from_statements(
        *(note for note in rows.notes if note.code == "reference_rule")
    )
    if not len(rows) and (options.metrics or options.export or options.scores is not None):
        raise InputError(
            f"{all_annotations.name}: no generated impression has a reference. Supply them with "
            "`references=`."
        )
    content += export_pairs(rows, options, content, benchmark.context)
    if options.is_export_only:
        return content
    if len(rows):
        content += _analyze_metrics(benchmark, rows, options)
    formatter = TextFormatter(content.labels, options.confidence, True, "annotations")
    return content + _analyze_sources(annotations, sources, create_bootstrap(options), formatter)


def _analyze_metrics(benchmark: Benchmark, rows: Table, options: ReFiScoOptions) -> ReportContent:
    settings = AnalysisSettings.from_options(options, fits_ordinal_model=True)
    sample, scores, content = analyze_rated_pairs(benchmark, rows, options, settings)
    bootstrap = create_bootstrap(options)
    slopes = []
    for source in sample.strata.names if sample.strata else ():
        row_mask = rows.frame["source"] == source
        source_scores = replace(scores, frame=scores.frame.filter(row_mask))
        data = source_scores.build_sample(rows.filter(row_mask), benchmark.roles)
        effects = stats.ordinal(Sample.from_data(data), bootstrap).filter(kind="effect")
        slopes.append(effects.select(pl.lit(source).alias("source"), pl.all()))
    formatter = replace(create_sample_formatter(sample, scores, bootstrap), unit="ratings")
    section = severity.describe_ordinal_by_source(pl.concat(slopes), formatter)
    return content + ReportContent.from_sections(section)


def _analyze_sources(
    annotations: Table, sources: Mapping[str, str], bootstrap: Bootstrap, formatter: TextFormatter
) -> ReportContent:
    """`sources` maps each published source name to its spelling in the file."""
    frame = annotations.frame
    all_sources = dict.fromkeys([*sources.values(), *frame["source"].sort()])
    order = [source for source in all_sources if source in frame["source"]]
    levels = severity_stats.estimate_severity(frame, bootstrap)
    paired = severity_stats.compare_paired_sources(frame, bootstrap, order=order)
    counts = severity_stats.count_sources(
        frame,
        {source: reference_values.SOURCE_PROBABILITIES[name] for name, source in sources.items()},
    )
    sample = Sample(
        annotations,
        [],
        errors="mes",
        levels="0,1,2,3,4",
        rater="annotator",
        pair="id,source",
        cluster="id",
        by="source",
        covariates=[name for name in ("words", "has_reason") if frame[name].n_unique() > 1],
    )
    sections = [
        severity.describe_severity(levels, formatter),
        severity.describe_source_counts(counts),
        severity.describe_edit_profile(
            severity_stats.estimate_edit_profile(frame, bootstrap), formatter
        ),
    ]
    if len(order) > 1:
        effects = severity_stats.estimate_stratum_effect(
            sample, bootstrap, baseline=sources.get("human")
        )
        sections.append(severity.describe_paired_sources(paired, formatter))
        sections.append(severity.describe_source_effect(effects, formatter))
    reproduction = _compare_with_published(levels, counts, paired, sources)
    sections += [
        severity.describe_rater_agreement(
            stats.reliability(sample, bootstrap), replace(formatter, unit="impressions")
        ),
        published.describe_reproduction(reproduction, annotations.is_synthetic),
    ]
    notes = [
        Note("source_alias", f'The source "{source}" was taken for {name}.')
        for name, source in sources.items()
        if source != name
    ]
    return ReportContent(sections=tuple(sections), notes=tuple(notes))


def _compare_with_published(
    levels: pl.DataFrame, counts: pl.DataFrame, paired: pl.DataFrame, sources: Mapping[str, str]
) -> pl.DataFrame:
    observed: dict[QuantityKey, Row | float | None] = {}
    expected: dict[QuantityKey, str] = {}
    for name, quantities in reference_values.PUBLISHED.items():
        is_source = pl.col("source") == sources.get(name, "")
        for row in levels.filter(is_source).to_dicts():
            observed[f"{name}: {row['quantity']}", None] = row
        annotation_counts = counts.filter(is_source)["annotations"]
        observed[f"{name}: annotations", None] = next(iter(annotation_counts), None)
        for quantity, value in quantities.items():
            all_lines_quantity = quantity.replace("AES", severity_stats.SCORES["aes_all_lines"])
            expected[f"{name}: {quantity}", None] = value
            expected[f"{name}: {all_lines_quantity}", None] = value
    generators = paired.filter(source=sources.get("X-REM", ""), other=sources.get("CXR-RePaiR", ""))
    for row in generators.to_dicts():
        observed[f"X-REM no worse than CXR-RePaiR by {row['score']}", None] = row
    observed["studies with both generators", None] = next(iter(generators["n"]), None)
    expected |= {
        (quantity, None): value for quantity, value in reference_values.PUBLISHED_PAIRED.items()
    }
    return build_reproduction_table(observed, expected)
