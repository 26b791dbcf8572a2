"""ReXErr 1.0.0: MIMIC-CXR reports into which GPT-4o wrote errors."""

from metricval.datasets.spec import DatasetSpec, DownloadableInput
from metricval.options import BenchmarkOptions, define_options


@define_options
class ReXErrOptions(BenchmarkOptions, DownloadableInput):
    """Estimate metrics' sensitivity to ReXErr's injected errors.

    Parameters
    ----------
    folder
        Directory of the release. By default the split is downloaded into the cache.
    split
        "train", "val" or "test".
    limit
        Number of patients to sample at random. By default all are used.
    """

    split: str = "test"
    limit: int | None = None


SPEC = DatasetSpec(
    title="ReXErr",
    citation=(
        "We used ReXErr [@rexerr; @physionet], in which GPT-4o wrote errors into MIMIC-CXR "
        "reports [@mimiccxr], and rebuilt each report from its sentences with subsets of its "
        "errors."
    ),
    licence=(
        "ReXErr 1.0.0 (doi:10.13026/9dns-vd94) is under the ODC Attribution licence. Cite it, "
        "PhysioNet and MIMIC-CXR."
    ),
    cautions=(
        "Each error's class is a model's later label. By a third party's count it never says "
        "contradiction and misses most homophones and repetitions, so some harmless changes pass "
        "for clinical errors: compare the table of errors whose class was also asked for.",
        "The published shares of the classes are the paper's, from which the files are said to "
        "differ.",
    ),
    options=ReXErrOptions,
    reader="metricval.datasets.rexerr.reader:read_rexerr",
    synthetic_writer="metricval.datasets.rexerr.synthetic:generate_files",
    report_title="ReXErr, {split} split",
)
