"""Read the files of ReFiSco."""

import re
from collections.abc import Sequence

import polars as pl

from metricval import limits
from metricval.data.groups import build_groups
from metricval.datasets.benchmark import (
    Benchmark,
    compute_content_ids,
    derive_table,
    read_required_columns,
)
from metricval.datasets.refisco.lines import COLUMNS, read_lines
from metricval.datasets.refisco.reference_values import PUBLISHED
from metricval.errors import InputError, format_value_list, suggest_name
from metricval.notes import Note
from metricval.options import ParsingOptions, SampleRoles, TableSource
from metricval.tables import Table
from metricval.tables.keys import check_keys_matched, check_unique_keys

FILE = "refisco-v0.csv"
_KEYS = ("id", "annotator", "source")
_SOURCE_PATTERNS = {
    "X-REM": r"x.?rem",
    "CXR-RePaiR": r"repair",
    "human": r"human|expert|radiologist|ground.?truth|^gt$|^reference$|^original$",
}


def read_annotations(file: TableSource, parsing: ParsingOptions | None = None) -> Table:
    """Return one row per radiologist's annotation of an impression, with its scores and edits."""
    table = read_required_columns(file, COLUMNS, parsing)
    for name in ("annotator", "source"):
        build_groups(table, name, limits.MAX_STRATA)  # raises on report text
    lines, notes = read_lines(table)
    action = pl.col("action")
    score = pl.col("score")
    is_original = action.is_in(["keep", "delete", "substitute"])
    is_edited = action.is_in(["insert", "delete", "substitute"])
    total = pl.when(~score.has_nulls()).then(score.sum())
    corrected = (
        pl.when(action == "keep")
        .then("original")
        .when(action.is_in(["insert", "substitute"]))
        .then("edited")
    )
    frame = (
        lines.group_by(_KEYS, maintain_order=True)
        .agg(
            pl.first("row"),
            indication=pl.col("indication").max(),
            candidate=pl.col("original").filter(is_original).str.join(" "),
            corrected=corrected.drop_nulls().str.join(" "),
            mes=pl.when(~score.has_nulls()).then(score.max()),
            aes=pl.when(is_original.any()).then(total / is_original.sum()),
            aes_all_lines=pl.when((action != "none").any()).then(total / (action != "none").sum()),
            lines=is_original.sum(),
            insertions=(action == "insert").sum(),
            deletions=(action == "delete").sum(),
            substitutions=(action == "substitute").sum(),
            comparison_deletions=((action == "delete") & pl.col("has_comparison")).sum(),
            edited_scored_0=(is_edited & (score == 0)).sum(),
            scored_not_edited=((action == "keep") & (score > 0)).sum(),
        )
        .with_columns(
            words=pl.col("candidate").str.count_matches(r"\S+"),
            indication=pl.col("indication").max().over("id"),
        )
        .with_columns(has_reason=(pl.col("indication") != "").cast(pl.Int64))
    )
    return derive_table(frame.drop("row"), table, rows=frame["row"]).with_notes(*notes)


def match_published_sources(annotations: Table, human_source: str | None) -> dict[str, str]:
    """Map the published sources X-REM, CXR-RePaiR and human to their names in the file."""
    sources: Sequence[str] = annotations.frame["source"].unique().sort().to_list()
    matches = {
        name: [source for source in sources if re.search(pattern, source.lower())]
        for name, pattern in _SOURCE_PATTERNS.items()
    }
    if human_source is not None:
        matches["human"] = [source for source in sources if source.lower() == human_source.lower()]
        if not matches["human"] and human_source.lower() != "none":
            raise InputError(
                f'{annotations.name} has no source "{human_source}". '
                f"{suggest_name(human_source, sources)}"
            )
    elif len(matches["human"]) != 1:
        raise InputError(
            f"{annotations.name}: cannot identify the human source among "
            f'{format_value_list(sources)}. Set `human_source=`, or `human_source="none"`.'
        )
    names = {name: candidates[0] for name, candidates in matches.items() if len(candidates) == 1}
    value_counts = annotations.frame["source"].value_counts().rows()
    source_by_count = {count: source for source, count in value_counts}
    published_counts = {name: int(values["annotations"]) for name, values in PUBLISHED.items()}
    # A renamed generator is identified by its annotation count, if all three counts match.
    if sorted(source_by_count) == sorted(published_counts.values()):
        by_count = {name: source_by_count[count] for name, count in published_counts.items()}
        return by_count if names.items() <= by_count.items() else names
    return names


def build_benchmark(
    annotations: Table,
    human: str | None,
    references: TableSource | None,
    corrected: bool,
    parsing: ParsingOptions | None = None,
) -> Benchmark:
    """Pair each generated impression with its reference. The last note states the rule."""
    if corrected and references is not None:
        raise InputError("Set `references=` or `corrected_reference=True`, not both.")
    frame = annotations.frame.with_columns(row=annotations.rows)
    sources = [annotations]
    is_human = pl.col("source").eq_missing(pl.lit(human, pl.String))
    generated = frame.filter(~is_human)
    if corrected:
        generated = generated.with_columns(reference="corrected")
        rule = (
            "The reference is the radiologist's corrected text, which is circular: an unedited "
            "impression gets both a perfect score and no error, so agreement is overstated."
        )
    else:
        impressions = frame.filter(is_human).sort("annotator").select("id", reference="candidate")
        rule = "The reference is the human impression of the same study."
        if references is not None:
            source = read_required_columns(references, ["id", "reference"], parsing)
            check_unique_keys(source, ["id"])
            rows = pl.select(
                id=source.get_identifiers("id"), reference=source.get_text("reference")
            )
            check_keys_matched(source, annotations, ["id"])
            rows = rows.filter(pl.col("reference").str.contains(r"\S"))
            impressions = pl.concat([rows, impressions])
            rule = (
                f"The reference is from {source.name}, or else the human impression of the same "
                "study."
            )
            sources.append(source)
        impressions = impressions.unique("id", keep="first")
        generated = generated.join(impressions, "id", "left", maintain_order="left")
    pairs = generated.filter(pl.col("reference") != "")
    pairs = pairs.with_columns(
        compute_content_ids(*pairs.select("id", "source", "reference", "candidate"))
    )
    table = derive_table(pairs.drop("row", "corrected"), *sources, rows=pairs["row"])
    text = (
        f"{rule} Of the entire file's {generated.height:,} annotations of generated impressions, "
        f"{generated.height - pairs.height:,} have no reference and were excluded from the "
        f"metrics' results, as were {frame.height - generated.height:,} of human impressions."
    )
    roles = SampleRoles(
        errors="mes",
        also=["aes", "aes_all_lines"],
        levels="0,1,2,3,4",
        rater="annotator",
        pair=["pair_id"],
        cluster="id",
        study="id",
        by="source",
        blank="unrated",
    )
    return Benchmark(table.with_notes(Note("reference_rule", text)), roles, context=("indication",))
