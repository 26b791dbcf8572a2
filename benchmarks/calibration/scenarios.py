"""The scenarios of the calibration benchmark, and the tables that each one checks."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

import metricval as mv
from benchmarks.calibration import corpus, designs
from benchmarks.calibration.designs import DESIGNS, RATER_DESIGNS, USELESS_METRICS
from benchmarks.calibration.tally import FALSE_POSITIVE, POWER, Cell, Result, Row, Scenario
from metricval.data.sample import build_sample_data
from metricval.options import SampleRoles
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections import injection
from metricval.sections.registry import SECTIONS
from metricval.stats import Bootstrap, Sample, dose, frequencies, severity
from metricval.stats.sample import AnalysisSettings
from metricval.stats.sensitivity import compute_harm_auc, estimate_sensitivity
from metricval.stats.trials import Trials

METRICS = ["linear", "saturating"]


def analyze_sections(
    names: str, metrics: list[str], settings: AnalysisSettings | None = None, **roles: Any
) -> Callable[[pl.DataFrame, Bootstrap], Result]:
    """Return a function that computes and describes the named sections, as a report does."""

    def analyze_table(table: pl.DataFrame, bootstrap: Bootstrap) -> Result:
        lower_is_better = [name for name in metrics if name == "predicted"]
        sample_roles = SampleRoles(cluster="study_id", **roles)
        columns = ("study_id", "pair_id", "reference", "candidate", *metrics, *roles.values())
        table = table.select(name for name in table.columns if name in columns)
        data = build_sample_data(table, metrics, sample_roles, lower_is_better)
        sample = Sample.from_data(data, settings)
        formatter = TextFormatter(counts_errors=sample.counts_errors)
        sections: list[Section] = []
        for spec in (SECTIONS[name] for name in names.split()):
            if spec.applies_to(sample):
                described = spec.describe(spec.compute(sample, bootstrap), formatter)
                sections += [described] if isinstance(described, Section) else described
        return _collect_sections(sections)

    return analyze_table


def _collect_sections(sections: list[Section]) -> Result:
    claims = [claim for section in sections for claim in section.claims]
    return Result({section.name: section.table for section in sections}, claims)


def _analyze_trials(trials: Trials, bootstrap: Bootstrap) -> Result:
    formatter = TextFormatter()
    aucs, auc_differences = compute_harm_auc(trials, bootstrap)
    sets = {name: [name] for name in ("severity", "typo")}
    drops, drop_differences = estimate_sensitivity(trials, bootstrap, sets=sets)
    slopes = dose.estimate_dose_slope(trials, bootstrap)
    tables, claims = _collect_sections(
        [
            injection.describe_harm(aucs, formatter),
            injection.describe_sensitivity(drops, formatter),
            injection.describe_dose_slope(slopes, formatter),
        ]
    )
    tables["harm_comparison"] = auc_differences
    tables["sensitivity_comparison"] = drop_differences
    tables["dose_response"] = dose.estimate_dose_response(trials, bootstrap)
    return Result(tables, claims)


def _analyze_answers(table: pl.DataFrame, bootstrap: Bootstrap) -> Result:
    answers = mv.stats.Answers(
        table, truth="truth", predicted="first,second", cluster="study_id", levels="0,1,2"
    )
    names = "accuracy,balanced_accuracy,weighted_kappa,too_high"
    return Result(
        {
            "accuracy": mv.stats.label_agreement(answers, bootstrap, statistic=names),
            "accuracy_comparison": mv.stats.compare_models(answers, bootstrap, statistic=names),
            "confusion": mv.stats.confusion(answers, bootstrap),
        }
    )


_populations: dict[int, pl.DataFrame] = {}


def _find_count_truth(population: pl.DataFrame, table: str, row: Row) -> float | None:
    """Return the conditional means that a large sample's table would report at other keys."""
    _populations[id(population)] = population
    if table == "scores_by_level":
        low, _, high = row["level"].partition("–")
        return _average_scores(id(population), row["metric"], float(low), float(high or low))
    if table == "calibration":
        return float(np.interp(row["score"], *_bin_errors(id(population), row["metric"])))
    return None


@cache
def _average_scores(key: int, metric: str, low: float, high: float) -> Any:
    return _populations[key].filter(pl.col("errors").is_between(low, high))[metric].mean()


@cache
def _bin_errors(key: int, metric: str) -> np.ndarray:
    rows = _populations[key].sort(metric).select(metric, "errors").to_numpy()
    return np.transpose([part.mean(axis=0) for part in np.array_split(rows, 40)])


def _find_level_truth(population: pl.DataFrame, table: str, row: Row) -> float | None:
    """Return the model's probability of a level, averaged over the raters."""
    if table != "level_probabilities":
        return None
    raters = np.arange(population["rater"][-1] + 1)
    cuts = np.array([-np.inf, *designs.THRESHOLDS, np.inf])[:, None]
    predictor = designs.SLOPE * row["score"] + designs.RATER_EFFECT * (raters - raters.mean())
    return np.diff(expit(cuts - predictor).mean(axis=1))[int(row["level"])]


def _analyze_iccs(table: pl.DataFrame, bootstrap: Bootstrap) -> Result:
    """Keep the ICCs, which generalize to new raters. The other rows describe the given raters."""
    sample = Sample(table, [], rating="quality", rater="rater", cluster="study_id")
    rows = mv.stats.reliability(sample, bootstrap)
    return Result({"reliability": rows.filter(pl.col("statistic").str.starts_with("icc"))})


def _find_icc_truth(population: pl.DataFrame, table: str, row: Row) -> float:
    rater_count = 1 if row["statistic"] == "icc_agreement" else population["rater"].max() + 1
    return 1 / (1 + (1 + designs.RATER_VARIANCE) / rater_count)


def check_claims(**kinds: str) -> Callable[[Result], dict[Cell, bool]]:
    """Return a function that looks for each claim. `code__metric` is the claim "code:metric"."""

    def find_claims(result: Result) -> dict[Cell, bool]:
        claims = {*result.claims, *(claim.partition(":")[0] for claim in result.claims)}
        names = {name.replace("__", ":"): kind for name, kind in kinds.items()}
        return {Cell(kind, FINDINGS, name): name in claims for name, kind in names.items()}

    return find_claims


def _check_useless_claims(result: Result) -> dict[Cell, bool]:
    codes = {claim.partition(":")[0] for claim in result.claims}
    events = {code: code in codes for code in (*_AGREEMENT_CLAIMS, *_NULL_CLAIMS)}
    events["any positive claim"] = bool(codes - {"runs_against", "length_predicts"})
    return {Cell(FALSE_POSITIVE, FINDINGS, name): value for name, value in events.items()}


def _check_best_group(result: Result) -> dict[Cell, bool]:
    rows = result.tables["rank_groups"].filter(statistic="kendall")
    is_dropped = dict(rows.select("metric", ~pl.col("best_group").fill_null(True)).rows())
    return {
        Cell(FALSE_POSITIVE, FINDINGS, "drops a tied best"): is_dropped["best"],
        Cell(POWER, FINDINGS, "drops a useless metric"): is_dropped["noise0"],
        **check_claims(leads=FALSE_POSITIVE)(result),
    }


def _check_identical_systems(result: Result) -> dict[Cell, bool]:
    """Friedman's test is the first stage of this test, so a run that it stops counts too."""
    rows = result.tables["systems"].filter(statistic="kendall").fill_null(1.0)
    return check_claims(ranks_systems=FALSE_POSITIVE)(result) | {
        Cell(FALSE_POSITIVE, "systems", f"{metric} p_value"): p_value < 0.05
        for metric, p_value in rows.select("metric", "p_value").rows()
    }


def _analyze_annotations(table: pl.DataFrame, bootstrap: Bootstrap) -> Result:
    sample = Sample(
        table,
        [],
        errors="mes",
        levels="0,1,2,3,4",
        rater="annotator",
        pair="id,source",
        cluster="id",
        by="source",
    )
    order = ["first", "second"]
    return Result(
        {
            "severity": severity.estimate_severity(table, bootstrap),
            "source_counts": severity.count_sources(table, dict.fromkeys(order, 0.5)),
            "paired_sources": severity.compare_paired_sources(table, bootstrap, order=order),
            "edit_profile": severity.estimate_edit_profile(table, bootstrap),
            "source_effect": severity.estimate_stratum_effect(sample, bootstrap),
        }
    )


def _analyze_error_classes(table: pl.DataFrame, bootstrap: Bootstrap) -> Result:
    return Result(
        {
            "class_frequencies": frequencies.estimate_class_frequencies(table, bootstrap),
            "clinician_review": frequencies.estimate_acceptability(table, bootstrap.alpha),
        }
    )


FINDINGS = "findings"
_AGREEMENT_CLAIMS = (
    "agrees",
    "orders_candidates",
    "discriminates",
    "follows_category",
    "agrees_given_length",
)
_NULL_CLAIMS = ("leads", "exceeds", "runs_against", "length_predicts")
_BOTH_COUNTS: dict[str, Any] = {"errors": "significant", "insignificant": "insignificant"}

SCENARIOS = (
    Scenario(
        "informative metrics",
        DESIGNS,
        designs.simulate_counts,
        analyze_sections(
            "correlation scores_by_level within_study tie_calibration minimal_difference "
            "discrimination tertiles calibration categories strata length_control redundancy blend",
            METRICS,
            AnalysisSettings(statistic="somers_d"),
            errors="errors",
            categories="category",
            by="site",
        ),
        lambda table, row: {"strata_comparison": FALSE_POSITIVE}.get(table, POWER),
        check_claims(strata_differ=FALSE_POSITIVE, **dict.fromkeys(_AGREEMENT_CLAIMS, POWER)),
        _find_count_truth,
    ),
    Scenario(
        "8 useless metrics",
        (DESIGNS[0], DESIGNS[3], DESIGNS[5]),
        partial(designs.simulate_counts, is_useless=True),
        analyze_sections(
            "correlation within_study discrimination categories length_control",
            USELESS_METRICS,
            errors="errors",
            categories="category",
        ),
        lambda table, row: FALSE_POSITIVE if row["metric"] == "noise0" else None,
        _check_useless_claims,
        checks_intervals=False,
    ),
    Scenario(
        "rounded and tied scores",
        (DESIGNS[1], DESIGNS[2], DESIGNS[5]),
        designs.simulate_rounded_scores,
        analyze_sections(
            "correlation",
            ["best", "equal", "rounded", *USELESS_METRICS[:5]],
            AnalysisSettings(statistic="kendall"),
            errors="errors",
        ),
        check_findings=_check_best_group,
        checks_intervals=False,
    ),
    Scenario(
        "severity",
        DESIGNS,
        designs.simulate_counts,
        analyze_sections("separation", [*METRICS, "severity_aware"], **_BOTH_COUNTS),
        lambda table, row: POWER if row["metric"] == "severity_aware" else FALSE_POSITIVE,
        check_claims(
            separates__linear=FALSE_POSITIVE,
            separates__saturating=FALSE_POSITIVE,
            separates__severity_aware=POWER,
        ),
    ),
    Scenario(
        "predicted counts",
        DESIGNS,
        designs.simulate_counts,
        analyze_sections(
            "count_accuracy",
            ["predicted"],
            AnalysisSettings(count_targets={"predicted": "errors"}),
            errors="errors",
        ),
    ),
    Scenario(
        "raters' counts",
        RATER_DESIGNS,
        designs.simulate_raters,
        analyze_sections(
            "separation reliability noninferiority",
            ["linear"],
            AnalysisSettings(margin=0.1),
            rater="rater",
            **_BOTH_COUNTS,
        ),
        check_findings=check_claims(separates=FALSE_POSITIVE, noninferior=FALSE_POSITIVE),
    ),
    Scenario(
        "raters' Gaussian ratings",
        RATER_DESIGNS,
        designs.simulate_raters,
        _analyze_iccs,
        find_truth=_find_icc_truth,
    ),
    Scenario(
        "ordinal levels",
        (RATER_DESIGNS[1], DESIGNS[2], DESIGNS[5]),
        designs.simulate_levels,
        analyze_sections(
            "ordinal",
            ["linear"],
            AnalysisSettings(fits_ordinal_model=True),
            rating="level",
            rater="rater",
        ),
        lambda table, row: FALSE_POSITIVE if row.get("statistic") == "proportional_odds" else POWER,
        check_claims(nonproportional_odds=FALSE_POSITIVE, predicts_level=POWER),
        _find_level_truth,
    ),
    Scenario(
        "identical systems",
        [designs.SYSTEM_DESIGN],
        partial(designs.simulate_systems, spread=0),
        analyze_sections("systems", METRICS, errors="errors", system="system"),
        check_findings=_check_identical_systems,
        checks_intervals=False,
    ),
    Scenario(
        "different systems",
        [designs.SYSTEM_DESIGN],
        partial(designs.simulate_systems, spread=2),
        analyze_sections("systems", METRICS, errors="errors", system="system"),
        lambda table, row: POWER,
        check_claims(ranks_systems=POWER),
    ),
    Scenario("corpus values", DESIGNS[:2], corpus.sample_studies, corpus.analyze_corpus),
    Scenario(
        "injected errors",
        (DESIGNS[0], DESIGNS[2], DESIGNS[5]),
        designs.simulate_trials,
        _analyze_trials,
        lambda table, row: (
            {"blind": FALSE_POSITIVE, "aware": POWER}[row["metric"]] if table == "harm" else None
        ),
        check_claims(
            detects_harm__blind=FALSE_POSITIVE,
            detects_harm__aware=POWER,
            runs_against=FALSE_POSITIVE,
            misses_class__aware=FALSE_POSITIVE,
        ),
    ),
    Scenario(
        "models' answers",
        (DESIGNS[0], DESIGNS[2], DESIGNS[5]),
        designs.simulate_answers,
        _analyze_answers,
        lambda table, row: FALSE_POSITIVE,
    ),
    Scenario(
        "missing scores",
        (DESIGNS[1], DESIGNS[3]),
        designs.simulate_missing_scores,
        analyze_sections("correlation", ["judge", "linear"], errors="errors"),
        check_findings=check_claims(
            informative_missingness__linear=FALSE_POSITIVE,
            informative_missingness__judge=POWER,
            leads__linear=FALSE_POSITIVE,
        ),
        checks_intervals=False,
    ),
    Scenario(
        "raters with different texts",
        [DESIGNS[4]],
        designs.simulate_nonrandom_raters,
        analyze_sections(
            "correlation",
            ["noise0"],
            AnalysisSettings(has_nonrandom_raters=True),
            errors="errors",
            rater="rater",
        ),
        lambda table, row: FALSE_POSITIVE,
        check_claims(agrees=FALSE_POSITIVE),
        checks_intervals=False,
    ),
    Scenario(
        "annotated edits",
        [DESIGNS[3]],
        designs.simulate_annotations,
        _analyze_annotations,
        lambda table, row: None if row.get("kind") == "threshold" else FALSE_POSITIVE,
    ),
    Scenario(
        "error classes",
        (DESIGNS[1], DESIGNS[5]),
        designs.simulate_error_classes,
        _analyze_error_classes,
    ),
)

# Tables whose intervals and p-values come from the same function as a simulated table's.
EQUIVALENT_TABLES = {
    "leave_one_out": "correlation",
    "without_perfect": "correlation",
    "reproduction": "correlation",
    "radcliq_parts": "comparison",
    "rater_agreement": "reliability",
    "ordinal_by_source": "ordinal",
    "sensitivity_groups": "sensitivity",
    "sensitivity_confirmed": "sensitivity",
    "dose_by_kind": "dose_response",
    "report_level": "system_scores",
}
