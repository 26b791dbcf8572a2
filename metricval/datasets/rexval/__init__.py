"""ReXVal 1.0.0: four candidates for each of 50 studies, with six radiologists' error counts."""

from metricval.datasets.spec import DatasetSpec, DirectoryInput
from metricval.options import RatedBenchmarkOptions, define_options


@define_options
class ReXValOptions(RatedBenchmarkOptions, DirectoryInput):
    """Validate metrics on ReXVal.

    Parameters
    ----------
    folder
        Directory of its two files.
    """


SPEC = DatasetSpec(
    title="ReXVal",
    citation=(
        "We used ReXVal [@rexval; @radcliq; @physionet], in which radiologists counted the errors "
        "in candidate reports for MIMIC-CXR studies [@mimiccxr]. Counts were summed over "
        "categories."
    ),
    licence=(
        "ReXVal 1.0.0 is under the PhysioNet Credentialed Health Data License 1.5.0. Cite it, "
        "PhysioNet and MIMIC-CXR."
    ),
    cautions=(
        "RadCliQ was fitted on ReXVal, so its agreement here is in-sample.",
        "Each candidate was chosen to maximise the metric that its system is named after.",
        "The categories hold significant errors only.",
    ),
    options=ReXValOptions,
    reader="metricval.datasets.rexval.reader:read_rexval",
    synthetic_writer="metricval.datasets.rexval.synthetic:generate_files",
    primary_statistic="kendall",
    fitted_metrics=("radcliq",),
)
