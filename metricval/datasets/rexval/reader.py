"""Read the files of ReXVal."""

import polars as pl

from metricval.datasets.benchmark import Benchmark, derive_table, read_dataset_file
from metricval.errors import format_value_list
from metricval.notes import Note
from metricval.options import ParsingOptions, SampleRoles, StrPath
from metricval.tables.keys import check_unique_keys
from metricval.taxonomy import ERROR_CATEGORIES

TEXT_FILE = "50_samples_gt_and_candidates.csv"
COUNT_FILE = "6_valid_raters_per_rater_error_categories.csv"
CANDIDATES = ("radgraph", "bertscore", "s_emb", "bleu")
_KEYS = (
    "study_number",
    "candidate_type",
    "rater_index",
    "error_category",
    "clinically_significant",
)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def read_rexval(folder: StrPath, parsing: ParsingOptions | None = None) -> Benchmark:
    texts = read_dataset_file(folder, TEXT_FILE, ["study_id", "gt_report", *CANDIDATES], parsing)
    counts = read_dataset_file(folder, COUNT_FILE, [*_KEYS, "num_errors"], parsing)
    check_unique_keys(texts, ["study_id"])
    check_unique_keys(counts, _KEYS)
    study = counts.get_numbers("study_number")
    category = counts.get_numbers("error_category")
    system = counts.get_identifiers("candidate_type").str.to_lowercase()
    flags = counts.get_identifiers("clinically_significant").str.to_lowercase()
    significant = flags.replace_strict(_BOOLEANS, default=None)
    is_study = study.is_in([float(index) for index in range(len(texts))])
    is_category = category.is_in([float(number) for number in range(1, 7)])
    for name, is_valid, problem in (
        ("study_number", is_study, f"is not a zero-based row index of {texts.name}"),
        ("error_category", is_category, "is not a category from 1 to 6"),
        ("candidate_type", system.is_in(CANDIDATES), f"is not one of {', '.join(CANDIDATES)}"),
        ("clinically_significant", significant.is_not_null(), "is neither true nor false"),
    ):
        message = f"{{}} {problem}. Correct the cell."
        counts.raise_on_invalid_rows(~is_valid.fill_null(False), name, message)

    def sum_errors(row_mask: pl.Expr) -> pl.Expr:
        errors = pl.col("errors").filter(row_mask)
        return pl.when(~errors.has_nulls()).then(errors.sum())

    rows = pl.DataFrame(
        {
            "study": study.cast(pl.Int64),
            "system": system,
            "rater": counts.get_identifiers("rater_index"),
            "category": category,
            "is_significant": significant,
            "errors": counts.get_counts("num_errors"),
            "row": counts.rows,
        }
    )
    is_significant = pl.col("is_significant")
    judgements = rows.group_by("study", "system", "rater", maintain_order=True).agg(
        pl.first("row"),
        cells=pl.len(),
        significant=sum_errors(is_significant),
        insignificant=sum_errors(~is_significant),
        **{
            name: sum_errors(is_significant & (pl.col("category") == index + 1))
            for index, name in enumerate(ERROR_CATEGORIES[:6])
        },
    )
    pairs = pl.concat(
        pl.select(
            study_id=texts.get_identifiers("study_id"),
            reference=texts.get_text("gt_report"),
            candidate=texts.get_text(name),
        ).with_columns(
            study=pl.int_range(pl.len()),
            system=pl.lit(name),
            pair_id=pl.col("study_id") + f"-{name}",
        )
        for name in CANDIDATES
    )
    frame = judgements.join(pairs, ["study", "system"], maintain_order="left")
    table = derive_table(frame.drop("study", "row", "cells"), counts, texts, rows=frame["row"])
    if unrated := pairs.join(frame, "pair_id", "anti")["pair_id"].sort().to_list():
        text = f"{counts.name} has no counts for {len(unrated):,} pairs, which were excluded"
        table = table.with_notes(Note("unrated_pairs", f"{text}: {format_value_list(unrated)}."))
    if count := (frame["cells"] < 12).sum():
        text = f"{counts.name}: {count:,} judgements lack a category's row, which was counted as 0."
        table = table.with_notes(Note("missing_categories", text))
    roles = SampleRoles(
        errors="significant",
        insignificant="insignificant",
        categories=ERROR_CATEGORIES[:6],
        rater="rater",
        system="system",
        cluster="study_id",
        blank="unrated",
    )
    return Benchmark(table, roles)
