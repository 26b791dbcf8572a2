"""RadEval Expert: three candidates for each report section, with one radiologist's counts."""

from metricval.datasets.spec import DatasetSpec, FileInput
from metricval.options import RatedBenchmarkOptions, define_options


@define_options
class RadEvalExpertOptions(RatedBenchmarkOptions, FileInput):
    """Validate metrics on the RadEval Expert annotations.

    Parameters
    ----------
    file
        Path of reader_study_final_with_annotationsv3.csv.
    """


SPEC = DatasetSpec(
    title="RadEval Expert",
    citation=(
        "We used the RadEval Expert data [@radeval], in which one radiologist counted the errors "
        "in each candidate report."
    ),
    licence=(
        "RadEval Expert (IAMJB/RadEvalExpertDataset) is under the MIT licence, but probably holds "
        "text from MIMIC-CXR: treat it as credentialed. Cite the RadEval paper."
    ),
    cautions=(
        "Each pair has one rater, so there is no rater agreement.",
        "The categories hold significant errors only.",
    ),
    options=RadEvalExpertOptions,
    reader="metricval.datasets.radeval_expert.reader:read_radeval_expert",
    synthetic_writer="metricval.datasets.radeval_expert.synthetic:generate_files",
    has_nonrandom_raters=True,
)
