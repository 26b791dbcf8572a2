"""ER-Reason: a model's saved answers on emergency-department encounters, and the physicians'."""

from metricval.datasets.spec import DatasetSpec, DirectoryInput
from metricval.options import ParsingOptions, StudyOptions, define_options


@define_options
class ErReasonOptions(StudyOptions, ParsingOptions, DirectoryInput):
    """Score a model's saved answers to ER-Reason.

    Parameters
    ----------
    folder
        Directory of the answer files and of the physicians' label files.
    """


SPEC = DatasetSpec(
    title="ER-Reason",
    citation=(
        "We scored saved answers to ER-Reason [@erreason; @physionet], clustered by patient where "
        "the file names one and else by encounter. Kappa has linear weights [@cohen1968]."
    ),
    licence=(
        "ER-Reason (doi:10.13026/55s7-3c27) is under the PhysioNet Contributor Review Health Data "
        "License 1.5.0. Cite it and PhysioNet."
    ),
    cautions=(
        "A missing, failed or unreadable answer is wrong in an accuracy, scores 0 in ROUGE, and "
        "is left out of kappa, Spearman and the triage rates.",
    ),
    options=ErReasonOptions,
    reader="metricval.datasets.er_reason.reader:read_er_reason",
)
