"""RadEvalX 1.0.0: 100 generated reports, with errors counted by two radiologists' consensus."""

from metricval.datasets.spec import DatasetSpec, DownloadableInput
from metricval.options import RatedBenchmarkOptions, define_options


@define_options
class RadEvalXOptions(RatedBenchmarkOptions, DownloadableInput):
    """Reproduce RadEvalX's correlation table, with your own metrics beside its six.

    Parameters
    ----------
    folder
        Directory of its three files. By default they are downloaded into the cache.
    """


SPEC = DatasetSpec(
    title="RadEvalX",
    citation=(
        "We used RadEvalX [@radevalx; @calamida2023; @physionet], in which two radiologists "
        "counted by consensus the errors in reports generated for IU X-ray studies [@iuxray]."
    ),
    licence=(
        "RadEvalX 1.0.0 (doi:10.13026/tp88-q278) is under CC BY-NC-SA 4.0. Cite it, PhysioNet and "
        "IU X-ray."
    ),
    cautions=(
        "RadEvalX holds one generator's reports from one hospital, and its counts weigh all "
        "errors alike.",
        "Its sample was stratified by RadCliQ, which bears on RadCliQ's own correlation.",
        "It records only the radiologists' consensus, so there is no rater agreement.",
        "Only categories 1, 2 and 6 (false finding, omitted finding, omitted comparison) have "
        "enough errors to analyse. Their significant errors are used.",
        "The reference correlations are a third party's computation, to two places, not the "
        "authors'.",
    ),
    options=RadEvalXOptions,
    reader="metricval.datasets.radevalx.reader:read_radevalx",
    synthetic_writer="metricval.datasets.radevalx.synthetic:generate_files",
    metric_aliases={
        "bleu_2": "bleu2",
        "CheXbert": "chexbert",
        "radgraph_f1": "radgraph",
        "radcliq": "neg_radcliq_2022",
    },
)
