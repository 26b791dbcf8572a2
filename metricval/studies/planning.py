"""Plan a rating study, from assumed values or from a pilot."""

from metricval.data.sample import build_sample_data
from metricval.errors import InputError
from metricval.notes import Note
from metricval.option_binding import select_options
from metricval.options import MetricOptions, SampleRoles
from metricval.report import Report
from metricval.report.text_formatter import TextFormatter
from metricval.sections.planning import describe_plan, describe_plan_curve
from metricval.stats import Sample, sample_size
from metricval.stats.sample_size import Design
from metricval.studies.content import ReportContent, build_report, define_study, record_input
from metricval.studies.input_summary import log_sample_summary
from metricval.studies.metric_scores import compute_scores
from metricval.studies.options.planning import PlanOptions
from metricval.tables import Table, read_table


@define_study(PlanOptions)
def plan(options: PlanOptions) -> Report:
    """The goal is an interval's width, a comparison's power, or both.

    Returns
    -------
    Report
        The required sample size, and the expected width and power against the sample size.

    Examples
    --------
    >>> plan(rho=0.4, width=0.3).tables["plan"]["n"].to_list()
    [132]
    """
    design, content = _build_design(options)
    content += ReportContent.from_statements(_describe_design(design))
    required = sample_size.compute_required_studies(
        design, options.alpha, width=options.width, power=options.power
    )
    curve = sample_size.compute_precision_curve(design, options.alpha, max(required["n_clusters"]))
    formatter = TextFormatter(content.labels, options.confidence)
    content += ReportContent.from_sections(
        describe_plan(required, formatter), describe_plan_curve(curve, required, formatter)
    )
    return build_report("plan", "Size of a rating study", options, content)


def _build_design(options: PlanOptions) -> tuple[Design, ReportContent]:
    iccs = (options.icc_score, options.icc_human)
    if options.pilot is not None:
        assumptions = (options.rho, options.other_rho, options.between, *iccs)
        if options.per_study != 1 or any(value is not None for value in assumptions):
            raise InputError(
                "A pilot determines the correlations and the clustering. Omit either the assumed "
                "values or `pilot=`."
            )
        roles = select_options(SampleRoles, options)
        table = read_table(
            options.pilot, list(roles.human_columns.values()), options.sheet, parsing=options
        )
        return _estimate_design(table, options)
    if options.rho is None:
        raise InputError(
            "Give the expected correlation with `rho=`, or a table of ratings with `pilot=`."
        )
    if options.per_study > 1 and None in iccs:
        raise InputError(
            "With several reports per study, give `icc_score=` and `icc_human=`: the intraclass "
            "correlations of the scores and of the ratings, from 0 to 1. 1 is the worst case."
        )
    correlations = (options.rho, options.other_rho, options.between)
    design = Design(*correlations, options.per_study, iccs[0] or 0, iccs[1] or 0)
    return design, ReportContent()


def _estimate_design(table: Table, options: PlanOptions) -> tuple[Design, ReportContent]:
    content = record_input(table, options)
    # `collect` writes this column, and further raters are not further reports.
    roles = select_options(SampleRoles, options, rater=options.rater or table.find_column("rater"))
    summary = log_sample_summary(table, roles, build_sample_data(table, [], roles))
    content += ReportContent.from_notes(summary)
    scores = compute_scores(table, select_options(MetricOptions, options), roles)
    sample = Sample.from_data(scores.build_sample(table, roles, checks=None))
    text = f"The values are estimates from a pilot of {len(sample):,} pairs."
    statements = ReportContent.from_statements(
        Note("pilot", text), *sample.notes, Note("cluster_rule", str(sample.cluster_rule))
    )
    return sample_size.estimate_pilot_design(sample), content + scores.content + statements


def _describe_design(design: Design) -> Note:
    text = f"We assumed a Spearman correlation of {design.rho:.2f}"
    if design.other_rho is not None:
        text += (
            f" for one metric, {design.other_rho:.2f} for the other and {design.between:.2f} "
            "between them"
        )
    if design.per_study > 1:
        text += (
            f", and {design.per_study:.3g} reports a study with ICCs of {design.icc_score:.2f} "
            f"for scores and {design.icc_human:.2f} for ratings"
        )
    return Note("assumptions", f"{text}.")
