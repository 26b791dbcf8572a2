"""RaTE-Eval: radiologists' ratings of sentence pairs and of paragraph pairs."""

from metricval.datasets.spec import DatasetSpec, DirectoryInput
from metricval.options import RatedBenchmarkOptions, define_options


@define_options
class RateEvalOptions(RatedBenchmarkOptions, DirectoryInput):
    """Validate metrics on RaTE-Eval.

    Parameters
    ----------
    folder
        Directory that contains Task1_sentence_rate and Task2_paragraph_rate.
    task
        "sentence" or "paragraph".
    split
        "test", or "train" for the sentence task.
    """

    task: str = "sentence"
    split: str = "test"


SPEC = DatasetSpec(
    title="RaTE-Eval",
    citation="We used RaTE-Eval [@ratescore], in which radiologists rated pairs of report texts.",
    licence=(
        "RaTE-Eval (Angelakeke/RaTE-Eval) is under CC BY 4.0, but holds text from MIMIC: treat it "
        "as credentialed. Cite the RaTEScore paper."
    ),
    options=RateEvalOptions,
    reader="metricval.datasets.rate_eval.reader:read_rate_eval",
    synthetic_writer="metricval.datasets.rate_eval.synthetic:generate_files",
    report_title="RaTE-Eval {task}s",
)
