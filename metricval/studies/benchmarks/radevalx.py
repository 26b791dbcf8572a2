"""RadEvalX: the agreement analysis, and the comparison with the published values."""

from dataclasses import replace

import polars as pl

from metricval import stats
from metricval.datasets import Benchmark, DatasetSpec
from metricval.datasets.radevalx import RadEvalXOptions, reader, reference_values
from metricval.metrics import plan_scoring
from metricval.sections import published
from metricval.stats import Bootstrap, Sample
from metricval.stats.correlation import compare_with_baselines
from metricval.stats.reproduction import build_reproduction_table, restore_raw_sign
from metricval.stats.sample import AnalysisSettings
from metricval.studies.agreement import create_sample_formatter
from metricval.studies.benchmarks.rated_pairs import analyze_rated_pairs
from metricval.studies.content import ReportContent, create_bootstrap, filter_input
from metricval.studies.supplied_pairs import export_pairs
from metricval.tables import Table

_RADCLIQ_V1 = "neg_radcliq_v1"
_RADCLIQ_PARTS = {"radcliq": ["bleu_2", "radgraph_f1"], _RADCLIQ_V1: list(reader.PARTS)}
_RADCLIQ_METHOD = "RadCliQ v1 [@radcliq] was made from the stored scores of its four parts."


def analyze_dataset(spec: DatasetSpec[...], options: RadEvalXOptions) -> ReportContent:
    files: reader.RadEvalX = spec.read(options)
    benchmark = _add_radcliq_v1(files.benchmark)
    rows, content = filter_input(benchmark.table, options)
    content += export_pairs(rows, options, content)
    if options.is_export_only:
        return content

    sample, scores, agreement = analyze_rated_pairs(
        benchmark, rows, options, AnalysisSettings.from_options(options)
    )
    bootstrap = create_bootstrap(options)
    formatter = create_sample_formatter(sample, scores, bootstrap)
    is_perfect = reader.is_perfect(rows)
    without_perfect = sample
    if is_perfect.any():
        remaining = replace(scores, frame=scores.frame.filter(~is_perfect))
        without_perfect = Sample.from_data(
            remaining.build_sample(rows.filter(~is_perfect), benchmark.roles)
        )
    sections = (
        published.describe_radcliq_parts(
            compare_with_baselines(sample, bootstrap, others=_RADCLIQ_PARTS), formatter
        ),
        published.describe_without_perfect(
            stats.correlate(without_perfect, bootstrap), int(is_perfect.sum()), formatter
        ),
        published.describe_reproduction(
            _compare_with_published(files, bootstrap), content.is_synthetic
        ),
    )
    return content + agreement + ReportContent(sections=sections, methods=(_RADCLIQ_METHOD,))


def _add_radcliq_v1(benchmark: Benchmark) -> Benchmark:
    table = benchmark.table
    parts = table.frame.select(list(reader.PARTS)).rename(reader.PARTS)
    scores = plan_scoring(Table.from_frame(parts, reader.SCORES), ["radcliq"]).run()
    return replace(
        benchmark,
        table=table.with_columns(scores.frame[_RADCLIQ_V1]),
        stored=(*benchmark.stored, _RADCLIQ_V1),
    )


def _compare_with_published(files: reader.RadEvalX, bootstrap: Bootstrap) -> pl.DataFrame:
    """The published values describe all rows, whatever subset was analysed."""
    sample = Sample(
        files.benchmark.table,
        reader.METRICS,
        errors="significant",
        lower_is_better="radcliq",
        cluster="report_id",
    )
    correlations = {
        (reference_values.CORRELATION, row["metric"]): restore_raw_sign(row, sample)
        for row in stats.correlate(sample, bootstrap).to_dicts()
    }
    return build_reproduction_table({**correlations, **files.described}, reference_values.PUBLISHED)
