"""ChestAgentBench: six-choice questions on chest cases, and models' saved answers."""

from collections.abc import Mapping, Sequence
from dataclasses import field

from metricval.datasets.spec import DatasetSpec
from metricval.options import (
    PATHS,
    POSITIONAL_PATH,
    ParsingOptions,
    StudyOptions,
    TableSource,
    define_options,
)


@define_options
class ChestAgentBenchOptions(StudyOptions, ParsingOptions):
    """Score models' saved answers to ChestAgentBench.

    Parameters
    ----------
    metadata
        Path of metadata.jsonl.
    predictions
        One file of question_id and model_answer per model, named after the model. In Python,
        also a dict from model name to table.
    """

    metadata: TableSource = field(kw_only=False, metadata=POSITIONAL_PATH)
    predictions: TableSource | Sequence[TableSource] | Mapping[str, TableSource] = field(
        kw_only=False, metadata=PATHS
    )


SPEC = DatasetSpec(
    title="ChestAgentBench",
    citation="We scored saved answers to ChestAgentBench [@medrax], clustered by case.",
    licence=(
        "ChestAgentBench (wanglab/chest-agent-bench) is under CC BY-NC-SA 4.0. Cite the MedRAX "
        "paper."
    ),
    cautions=(
        "The true letters are skewed, so chance is the best constant answer, and not one in six.",
        "A missing, failed or unreadable answer is wrong. The benchmark's own script drops "
        'failures and reads the article "a" as answer A, so its figures, such as MedRAX\'s 63.1%, '
        "can differ.",
    ),
    options=ChestAgentBenchOptions,
    reader="metricval.datasets.chestagentbench.reader:read_chestagentbench",
)
