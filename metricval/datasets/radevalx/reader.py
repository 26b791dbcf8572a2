"""Read the files of RadEvalX."""

from dataclasses import dataclass

import polars as pl

from metricval.datasets.benchmark import Benchmark, derive_table, read_dataset_file
from metricval.datasets.download import download_release
from metricval.datasets.radevalx.reference_values import COUNTS_BY_CATEGORY, MEAN
from metricval.errors import InputError
from metricval.notes import Note
from metricval.options import ParsingOptions, SampleRoles, StrPath
from metricval.tables import Table
from metricval.tables.keys import check_keys_matched, check_unique_keys, match_rows
from metricval.taxonomy import ERROR_CATEGORIES

URL = "https://physionet.org/files/rad-eval-x/1.0.0/"
# The hyphen and the misspelling are the release's. The checksums are from a third party.
SIGNIFICANT_FILE = "RadEval_clinically_significant_errors.csv"
INSIGNIFICANT_FILE = "RadEval-clinically_insignificant_errors.csv"
SCORES = "metrcis_scores_m2tr.csv"
CHECKSUMS = {
    SIGNIFICANT_FILE: "e52c23e49cae9e782668fd6f59ba13a130068768e0d206b5cb42f603d4430cac",
    INSIGNIFICANT_FILE: "8192a51b1fc126f04caed9a766fa74bf7b0676f0daa8dde24036af5507b9f5a2",
    SCORES: "b3cf1814b1ba501a2dbaae4247219b40e02d6c4135d5a3c9b60a8e57d7e70a39",
}
METRICS = ("bleu4", "bleu_2", "bertscore", "CheXbert", "radgraph_f1", "radcliq")
# Maps the stored columns to the names of RadCliQ's component metrics.
PARTS = {
    "bleu_2": "bleu2",
    "bertscore": "bertscore",
    "CheXbert": "chexbert",
    "radgraph_f1": "radgraph",
}
_CATEGORY_COLUMNS = [str(number) for number in range(1, 9)]
_TEXT_COLUMNS = ("ground_truth", "M2Tr-Generation")


@dataclass(frozen=True, eq=False)
class RadEvalX:
    benchmark: Benchmark
    described: dict[tuple[str, str | None], float | None]
    """The observed value of each reference quantity, except the correlations."""


def read_radevalx(
    folder: StrPath | None = None, url: str | None = None, parsing: ParsingOptions | None = None
) -> RadEvalX:
    """Read the files in `folder`, or else in the cache, downloading them if necessary."""
    directory = folder or download_release("radevalx-1.0.0", url or URL, list(CHECKSUMS))
    parsing = parsing if folder else None  # The options describe only the user's files.
    on = ["report_id"]
    columns = [*on, *_TEXT_COLUMNS, *_CATEGORY_COLUMNS]
    significant = read_dataset_file(directory, SIGNIFICANT_FILE, columns, parsing)
    insignificant = read_dataset_file(directory, INSIGNIFICANT_FILE, columns, parsing)
    scores = read_dataset_file(directory, SCORES, [*on, *METRICS], parsing)
    check_unique_keys(significant, on)
    check_keys_matched(insignificant, significant, on)
    insignificant = match_rows(significant, insignificant, on)
    counts = {
        level: pl.DataFrame(
            [
                table.get_counts(column).fill_null(0).alias(name)
                for column, name in zip(_CATEGORY_COLUMNS, ERROR_CATEGORIES, strict=True)
            ]
        )
        for level, table in (("significant", significant), ("insignificant", insignificant))
    }
    checksum = significant.origins[0].sha256
    totals = [frame.sum().row(0) for frame in counts.values()]
    file_names = f"{SIGNIFICANT_FILE} and {INSIGNIFICANT_FILE}"
    if checksum == CHECKSUMS[INSIGNIFICANT_FILE] or totals[::-1] == [*COUNTS_BY_CATEGORY.values()]:
        raise InputError(f"{file_names} have each other's names. Swap them.")
    if checksum == insignificant.origins[0].sha256:
        raise InputError(f"{file_names} are identical. Download both again.")
    rated_scores = match_rows(significant, scores, on)
    identifiers = significant.get_identifiers("report_id")
    frame = pl.DataFrame(
        {
            "pair_id": identifiers,
            "report_id": identifiers,
            "reference": significant.get_text(_TEXT_COLUMNS[0]),
            "candidate": significant.get_text(_TEXT_COLUMNS[1]),
            **{level: columns.sum_horizontal() for level, columns in counts.items()},
            **counts["significant"].to_dict(),
            **{name: rated_scores.get_numbers(name) for name in METRICS},
        }
    )
    table = derive_table(frame, significant, insignificant, scores, rows=significant.rows)
    origins = zip(CHECKSUMS, table.origins, strict=True)
    if mismatched := [name for name, origin in origins if origin.sha256 != CHECKSUMS[name]]:
        text = (
            "These are not the published files as we know them: the checksum differs for "
            f"{', '.join(mismatched)}."
        )
        table = table.with_notes(Note("unpublished_files", text))
    roles = SampleRoles(
        errors="significant",
        insignificant="insignificant",
        categories=["false_finding", "omitted_finding", "omitted_comparison"],
        cluster="report_id",
    )
    benchmark = Benchmark(table, roles, stored=METRICS, lower_is_better=("radcliq",))
    return RadEvalX(benchmark, _compute_descriptive_values(frame, counts, scores))


def is_perfect(table: Table) -> pl.Series:
    """Mask the rows whose stored BLEU-4 is 1: the candidate has the reference's exact tokens."""
    return (table.get_numbers("bleu4") > 1 - 1e-9).fill_null(False)


def _compute_descriptive_values(
    frame: pl.DataFrame, counts: dict[str, pl.DataFrame], scores: Table
) -> dict:
    significant = frame["significant"]
    insignificant = frame["insignificant"]
    totals = {
        **{
            f"{level} errors: {column.name}": column.sum()
            for level in counts
            for column in counts[level]
        },
        "significant errors": significant.sum(),
        "insignificant errors": insignificant.sum(),
        "reports with no significant error": (significant == 0).sum(),
        "reports with no insignificant error": (insignificant == 0).sum(),
        "reports with both kinds": ((significant > 0) & (insignificant > 0)).sum(),
        "mean words, reference": frame["reference"].str.count_matches(r"\S+").mean(),
        "mean words, generated": frame["candidate"].str.count_matches(r"\S+").mean(),
        "scored rows with BLEU-4 of 1": is_perfect(scores).sum(),
    }
    means = {(MEAN, name): scores.get_numbers(name).mean() for name in METRICS}
    return {(quantity, None): value for quantity, value in totals.items()} | means
