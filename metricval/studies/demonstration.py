"""A complete analysis of the synthetic pairs that ship with the package."""

from metricval import datasets
from metricval.notes import Note
from metricval.option_binding import select_options
from metricval.report import Report
from metricval.studies.content import ReportContent, build_report, define_study
from metricval.studies.options.validation import DemoOptions, ValidateOptions
from metricval.studies.validation import analyze_ratings

_SYNTHETIC_NOTE = Note(
    "synthetic_data",
    'The reports were made up, and the "human" counts are the errors that were put into them.',
)


@define_study(DemoOptions)
def demo(options: DemoOptions) -> Report:
    """It validates BLEU, ROUGE-L and a stored BERTScore.

    Returns
    -------
    Report
        The report of `validate`.
    """
    validate_options = select_options(
        ValidateOptions,
        options,
        table=datasets.demo(),
        metrics=["bleu2", "rouge_l", "bertscore"],
        errors="significant",
        insignificant="insignificant",
        system="system",
    )
    content = ReportContent.from_notes(_SYNTHETIC_NOTE) + analyze_ratings(validate_options)
    return build_report("demo", "metricval demo", validate_options, content)
