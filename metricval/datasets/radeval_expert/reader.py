"""Read the files of RadEval Expert."""

import re

import polars as pl

from metricval.datasets.benchmark import (
    Benchmark,
    compute_content_ids,
    deduplicate_ids,
    derive_table,
    read_required_columns,
)
from metricval.notes import Note
from metricval.options import ParsingOptions, SampleRoles, TableSource
from metricval.taxonomy import ERROR_CATEGORIES

FILE = "reader_study_final_with_annotationsv3.csv"
CATEGORIES = (*ERROR_CATEGORIES[:6], "grammar")
_CANDIDATE_NUMBERS = (1, 2, 3)
_NUMBERED_LINE_PATTERN = re.compile(r"\W*([1-7])\s*[.):]\s*(.*)")
_INSIGNIFICANT_PATTERN = re.compile(
    r"insignificant|\bno[nt]\W+(clinically\W+)?significant|nonsignificant"
)


type Counts = dict[str, list[int | None]]


def parse_annotation(text: str) -> Counts | None:
    """Return both headings' seven counts, or None if one is absent. A malformed count is None."""
    counts_by_level: dict[str, dict[int, int | None]] = {}
    section = None
    for line in text.lower().splitlines():
        match = _NUMBERED_LINE_PATTERN.fullmatch(line.strip())
        if match and section is not None:
            number = int(match[1])
            count = re.fullmatch(r".*[:=]\s*([0-9]{1,4})|[^:=0-9]*?(?:^|\s)([0-9]{1,4})", match[2])
            section[number] = int(count[1] or count[2]) if count and number not in section else None
        elif "significant" in line:
            level = "insignificant" if _INSIGNIFICANT_PATTERN.search(line) else "significant"
            section = counts_by_level.setdefault(level, {})
    if len(counts_by_level) < 2:
        return None
    return {
        level: [counts.get(number + 1) for number in range(len(CATEGORIES))]
        for level, counts in counts_by_level.items()
    }


def read_radeval_expert(file: TableSource, parsing: ParsingOptions | None = None) -> Benchmark:
    columns = ["annotator", "type", "ground_truth", "images_path"]
    for prefix in ("prediction", "annotation"):
        columns += [f"{prefix}{number}" for number in _CANDIDATE_NUMBERS]
    source = read_required_columns(file, columns, parsing)
    section_values = {
        "images_path": source.get_identifiers("images_path"),
        "type": source.get_identifiers("type"),
        "annotator": source.get_identifiers("annotator"),
        "reference": source.get_text("ground_truth"),
    }
    section = deduplicate_ids(compute_content_ids(*section_values.values()))
    frames = []
    malformed_count = 0
    for number in _CANDIDATE_NUMBERS:
        texts = source.get_text(f"annotation{number}")
        annotations = [parse_annotation(text) for text in texts]
        source.raise_on_invalid_rows(
            pl.Series([annotation is None for annotation in annotations])
            & texts.str.contains(r"\S"),
            texts.name,
            "the annotation lacks a heading line for significant errors, or one for "
            "insignificant errors.",
        )
        for annotation in filter(None, annotations):
            malformed_count += sum(counts.count(None) for counts in annotation.values())
        significant = _build_count_frame(annotations, "significant")
        insignificant = _build_count_frame(annotations, "insignificant")
        candidate_values = {
            "pair_id": section + f"-c{number}",
            "section": section,
            "candidate": source.get_text(f"prediction{number}"),
            "significant": significant.sum_horizontal(ignore_nulls=False),
            "insignificant": insignificant.sum_horizontal(ignore_nulls=False),
        }
        frames.append(pl.DataFrame(section_values | candidate_values).hstack(significant))
    table = derive_table(pl.concat(frames), source, rows=pl.concat([source.rows] * len(frames)))
    if malformed_count:
        text = (
            f"{source.name}: {malformed_count:,} counts are malformed. They, and the sums that "
            "include them, are missing, not 0."
        )
        table = table.with_notes(Note("malformed_counts", text))
    roles = SampleRoles(
        errors="significant",
        insignificant="insignificant",
        categories=CATEGORIES,
        cluster="images_path",
        rater="annotator",
        pair="pair_id",
        study="section",
        by="type",
        blank="unrated",
    )
    return Benchmark(table, roles, context=("type",))


def _build_count_frame(annotations: list[Counts | None], level: str) -> pl.DataFrame:
    rows = [counts[level] if counts else [None] * len(CATEGORIES) for counts in annotations]
    return pl.DataFrame(rows, dict.fromkeys(CATEGORIES, pl.Int64), orient="row")
