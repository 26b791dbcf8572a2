"""ReFiSco v0: impressions that radiologists scored and fixed line by line."""

from dataclasses import field

from metricval.datasets.spec import DatasetSpec, FileInput
from metricval.options import PATH, RatedBenchmarkOptions, TableSource, define_options


@define_options
class ReFiScoOptions(RatedBenchmarkOptions, FileInput):
    """Describe ReFiSco's severity scores, and validate metrics against them.

    Parameters
    ----------
    file
        Path of refisco-v0.csv.
    human_source
        The source that is the human report, or "none". By default it is identified by name.
    references
        Table with the columns id and reference, holding each study's own impression.
    corrected_reference
        Use each radiologist's corrected text as the reference, which is circular.
    """

    human_source: str | None = None
    references: TableSource | None = field(default=None, metadata=PATH)
    corrected_reference: bool = False


SPEC = DatasetSpec(
    title="ReFiSco",
    citation=(
        "We used ReFiSco [@refisco; @xrem; @physionet], in which radiologists scored and fixed "
        "each line of impressions for MIMIC-CXR studies [@mimiccxr]. MES is an annotation's "
        "highest score, and AES its scores' sum over its number of original lines."
    ),
    licence=(
        "ReFiSco v0 (doi:10.13026/cneg-zk64) is under the PhysioNet Credentialed Health Data "
        "License 1.5.0. Cite it, PhysioNet and MIMIC-CXR."
    ),
    cautions=(
        "Raters are fixed effects, so the conclusions hold for these raters.",
        "AES is 0 exactly when MES is, so the two published distributions cannot both follow "
        "these definitions, and ours were not adjusted to match. The published AES may count "
        "inserted lines, as aes_all_lines does. The X-REM paper gives 2.29 for CXR-RePaiR's mean "
        "MES.",
    ),
    options=ReFiScoOptions,
    reader="metricval.datasets.refisco.reader:read_annotations",
    synthetic_writer="metricval.datasets.refisco.synthetic:generate_files",
)
