"""The agreement analysis of a data set of rated report pairs."""

from dataclasses import replace

from metricval.data.sample import NO_LAYOUT_CHECKS, build_sample_data
from metricval.datasets import Benchmark, DatasetSpec
from metricval.options import RatedBenchmarkOptions
from metricval.stats import Sample
from metricval.stats.sample import AnalysisSettings
from metricval.studies.agreement import analyze_agreement
from metricval.studies.content import ReportContent, create_bootstrap, filter_input
from metricval.studies.count_targets import match_count_targets
from metricval.studies.input_summary import log_sample_summary
from metricval.studies.metric_scores import OrientedScores
from metricval.studies.supplied_pairs import export_pairs, score_supplied_pairs
from metricval.tables import Table


def analyze_dataset(spec: DatasetSpec[...], options: RatedBenchmarkOptions) -> ReportContent:
    benchmark: Benchmark = spec.read(options)
    rows, content = filter_input(benchmark.table, options)
    content = ReportContent.from_statements(*benchmark.statements) + content
    content += export_pairs(rows, options, content, benchmark.context)
    if options.is_export_only:
        return content
    settings = AnalysisSettings.from_options(
        options, spec.primary_statistic, has_nonrandom_raters=spec.has_nonrandom_raters
    )
    _, _, agreement = analyze_rated_pairs(benchmark, rows, options, settings)
    return content + agreement


def analyze_rated_pairs(
    benchmark: Benchmark, rows: Table, options: RatedBenchmarkOptions, settings: AnalysisSettings
) -> tuple[Sample, OrientedScores, ReportContent]:
    """Score `rows`, a subset of the benchmark, and compute the agreement sections."""
    # This raises for any invalid rating before the slow work.
    unscored = build_sample_data(rows, [], benchmark.roles, checks=NO_LAYOUT_CHECKS)
    summary = ReportContent.from_notes(log_sample_summary(rows, benchmark.roles, unscored))
    scores = score_supplied_pairs(benchmark, rows, options)
    data = scores.build_sample(rows, benchmark.roles)
    # A benchmark's pairs are located by their identifiers in the export, not by row number.
    data = replace(data, identifiers=data.identifiers.select("pair_id"))
    if benchmark.roles.cluster:
        # The reason would say that the user chose the column.
        data = replace(data, cluster_rule=replace(data.cluster_rule, reason=""))
    count_targets, count_notes = match_count_targets(data, scores)
    sample = Sample.from_data(data, replace(settings, count_targets=count_targets))
    agreement = analyze_agreement(sample, scores, create_bootstrap(options))
    return sample, scores, summary + scores.content + agreement + count_notes
