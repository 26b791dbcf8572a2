"""The sensitivity analysis of report versions with known changes."""

import numpy as np
import polars as pl

from metricval.datasets import Benchmark
from metricval.errors import InputError
from metricval.injection.controls import compute_edit_sizes, draw_unrelated_reports
from metricval.notes import Note
from metricval.options import BenchmarkOptions, SampleRoles
from metricval.report.text_formatter import TextFormatter
from metricval.sections import injection as injection_sections
from metricval.stats import Bootstrap, dose
from metricval.stats.bootstrap import RandomStream
from metricval.stats.sensitivity import compute_harm_auc, estimate_sensitivity
from metricval.stats.trials import Trials
from metricval.studies.content import ReportContent
from metricval.studies.supplied_pairs import score_supplied_pairs
from metricval.tables import Table
from metricval.taxonomy import EDIT_CLASS_GROUPS, HARMLESS_CLASSES

_CLINICAL_CLASSES = [name for name in EDIT_CLASS_GROUPS if name not in HARMLESS_CLASSES]
_GROUP_SETS = {
    group: [name for name in EDIT_CLASS_GROUPS if EDIT_CLASS_GROUPS[name] == group]
    for group in EDIT_CLASS_GROUPS.values()
} | {"all clinical": _CLINICAL_CLASSES, "all harmless": sorted(HARMLESS_CLASSES)}


def add_unrelated_pairs(pairs: pl.DataFrame, bootstrap: Bootstrap) -> pl.DataFrame:
    """Pair each original report with a report from another cluster."""
    if not (pairs["series"] == "single").any():
        raise InputError(
            "None of the reports has an error to measure. Check the text column, and the "
            "vocabulary's language."
        )
    originals = pairs.filter(series="original")
    rng = bootstrap.create_generator(RandomStream.UNRELATED_REPORTS)
    indices = draw_unrelated_reports(originals["cluster"].to_numpy(), rng)
    others = originals[np.maximum(indices, 0)]
    unrelated = originals.with_columns(series=pl.lit("unrelated"), candidate=others["reference"])
    if "pair_id" in pairs.columns:
        pair_id = pl.format("{}:against:{}", "study_id", others["study_id"])
        unrelated = unrelated.with_columns(pair_id=pair_id)
    return pl.concat([pairs, unrelated.filter(indices >= 0)])


def score_trials(pairs: Table, options: BenchmarkOptions) -> tuple[Trials, ReportContent]:
    """Score the pairs, and keep only the columns that the statistics need."""
    scores = score_supplied_pairs(Benchmark(pairs, SampleRoles()), pairs, options)
    is_single = (pairs.frame["series"] == "single").to_numpy()
    sizes = np.zeros(len(pairs), np.intp)
    sizes[is_single] = compute_edit_sizes(
        *pairs.frame.select("reference", "candidate").filter(is_single)
    )
    error_type = pl.col("error_type")
    is_harmless = pl.when(error_type.is_in(list(EDIT_CLASS_GROUPS))).then(
        error_type.is_in(list(HARMLESS_CLASSES))
    )
    design = pairs.frame.select(
        "report", "cluster", "series", "dose", "error_type", harmless=is_harmless, size=sizes
    )
    columns = {column.name: column.to_numpy() for column in scores.frame}
    return Trials(design, columns, scores.lower_is_better), scores.content


def get_class_sets(trials: Trials) -> dict[str, list[str]]:
    """Return each class as its own set: the clinical ones, the harmless ones, then the unknown."""
    harmless = [name for name in EDIT_CLASS_GROUPS if name in HARMLESS_CLASSES]
    observed = trials.design["error_type"].drop_nulls().unique().sort()
    return {name: [name] for name in (*_CLINICAL_CLASSES, *harmless, *observed)}


def analyze_trials(trials: Trials, bootstrap: Bootstrap, formatter: TextFormatter) -> ReportContent:
    """Compute the harm, class and dose sections."""
    has_several_metrics = len(trials.scores) > 1
    aucs, differences = compute_harm_auc(trials, bootstrap)
    sections = [injection_sections.describe_harm(aucs, formatter)]
    if has_several_metrics:
        sections.append(
            injection_sections.describe_comparison("harm_comparison", differences, formatter)
        )

    class_sets = get_class_sets(trials)
    drops, differences = estimate_sensitivity(trials, bootstrap, sets=_GROUP_SETS | class_sets)
    is_class = pl.col("error_type").is_in(list(class_sets))
    sections.append(injection_sections.describe_sensitivity(drops.filter(is_class), formatter))
    if (by_group := drops.filter(~is_class)).height:
        sections.append(injection_sections.describe_sensitivity_groups(by_group, formatter))
    if has_several_metrics:
        sections.append(
            injection_sections.describe_comparison("sensitivity_comparison", differences, formatter)
        )

    response = dose.estimate_dose_response(trials, bootstrap)
    sections.append(injection_sections.describe_dose_response(response, formatter))
    if (by_kind := dose.estimate_dose_by_kind(trials, bootstrap)).height:
        sections.append(injection_sections.describe_dose_by_kind(by_kind, formatter))
    slopes = dose.estimate_dose_slope(trials, bootstrap)
    sections.append(injection_sections.describe_dose_slope(slopes, formatter))
    return ReportContent(
        sections=tuple(sections), notes=(Note("caution", injection_sections.CAUTION),)
    )
