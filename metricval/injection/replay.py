"""Rebuild reports from their sentences, with subsets of the errors recorded for those sentences."""

from collections.abc import Iterator

import polars as pl
from numpy.random import Generator

from metricval.injection.sampling import MAX_DOSE
from metricval.progress import track_progress
from metricval.taxonomy import EDIT_CLASS_GROUPS, HARMLESS_CLASSES

_BATCH_SIZE = 10_000
_CLINICAL_CLASSES = EDIT_CLASS_GROUPS.keys() - HARMLESS_CLASSES
# `reference` and `candidate` are indices into the batch's distinct texts.
_SCHEMA = {
    "pair_id": pl.String,
    "study_id": pl.String,
    "series": pl.String,
    "dose": pl.Int64,
    "error_type": pl.String,
    "reference": pl.Int64,
    "candidate": pl.Int64,
}


def replay_errors(sentences: pl.DataFrame, rng: Generator) -> Iterator[pl.DataFrame]:
    """Yield batches of pairs, in the series that `inject` produces.

    `sentences` has the columns `study_id, original, error, error_type`. A `pair_id` lists the
    one-based numbers of the sentences whose errors were applied.
    """
    order = sentences.select("study_id").with_row_index().sort("study_id", maintain_order=True)
    order = order.with_columns(sort_key=rng.random(order.height))
    reports = order.group_by("study_id", maintain_order=True).all()
    with track_progress("Rebuilding reports", reports.height) as advance:
        for batch in reports.iter_slices(_BATCH_SIZE):
            rows = batch.explode("index", "sort_key")
            yield _build_pairs(sentences[rows["index"]].with_columns(rows["sort_key"]))
            advance(batch.height)


def _build_pairs(sentences: pl.DataFrame) -> pl.DataFrame:
    columns = ["original", "error", "error_type", "sort_key"]
    reports = sentences.group_by("study_id", maintain_order=True).agg(columns)
    rows = []
    texts: list[str] = []
    for study_id, originals, errors, classes, sort_keys in reports.iter_rows():
        # A version that is in several series is stored once.
        text_indices: dict[str, int] = {}
        for series, indices in _iterate_versions(classes, sort_keys):
            name = "+".join(str(index + 1) for index in sorted(indices)) or "none"
            if name not in text_indices:
                text_indices[name] = len(texts)
                version = originals.copy()
                for index in indices:
                    version[index] = errors[index]
                texts.append(" ".join(filter(None, version)))
            error_type = classes[indices[0]] if len(indices) == 1 else None
            design = (f"{study_id}:{name}", study_id, series, len(indices), error_type)
            rows.append((*design, text_indices["none"], text_indices[name]))
    pairs = pl.DataFrame(list(zip(*rows, strict=True)), _SCHEMA, orient="col")
    text_series = pl.Series(texts)
    pairs = pairs.filter((text_series != "").gather(pairs["reference"]))
    return pairs.with_columns(
        text_series.gather(pairs[column]).alias(column) for column in ("reference", "candidate")
    )


def _iterate_versions(
    classes: list[str | None], sort_keys: list[float]
) -> Iterator[tuple[str, list[int]]]:
    """Yield each version's series, and the indices of the sentences whose errors it applies."""
    mixed = sorted((index for index, name in enumerate(classes) if name), key=sort_keys.__getitem__)
    harmless = [index for index in mixed if classes[index] in HARMLESS_CLASSES]
    clinical = [index for index in mixed if classes[index] in _CLINICAL_CLASSES]
    yield "original", []
    for index in mixed:
        yield "single", [index]
    for series, indices in (("mixed", mixed), ("clinical", clinical), ("harmless", harmless)):
        for dose in range(1, min(len(indices), MAX_DOSE) + 1):
            yield series, indices[:dose]
