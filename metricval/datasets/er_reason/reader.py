"""Read the files of ER-Reason."""

from metricval.datasets.er_reason.decisions import read_decisions
from metricval.datasets.er_reason.reasoning import read_reasoning
from metricval.datasets.er_reason.summaries import read_summaries
from metricval.datasets.er_reason.task import ErReasonTask
from metricval.errors import InputError
from metricval.options import ParsingOptions, StrPath


def read_er_reason(folder: StrPath, parsing: ParsingOptions | None = None) -> list[ErReasonTask]:
    """Read each task that has an answer file in `folder`."""
    tasks = [
        *read_reasoning(folder, parsing),
        *read_decisions(folder, parsing),
        *read_summaries(folder, parsing),
    ]
    if not tasks:
        raise InputError(
            f"{folder} has none of ER-Reason's answer files: sct_results.csv, "
            "clinical_knowledge_results.csv, acuity_results.csv, disposition_results.csv, "
            "diagnosis_results.csv or *_ehr_review.csv."
        )
    return tasks
