"""Build pairs of a report and an edited copy."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Integral

import numpy as np
import polars as pl

from metricval import limits
from metricval.errors import InputError, quote_value, suggest_name
from metricval.injection.edits import apply_edits
from metricval.injection.parser import ReportParser
from metricval.injection.random_sampling import create_report_generator
from metricval.injection.sampling import EditCandidates, sample_versions
from metricval.injection.vocabulary import load_vocabulary
from metricval.notes import Note
from metricval.options import StrPath
from metricval.progress import track_progress
from metricval.tables.scripts import find_non_latin_texts
from metricval.taxonomy import CONTEXT_CLASS_TAGS, EDIT_CLASS_GROUPS

_SCHEMA = {
    "report": pl.Int64,
    "series": pl.String,
    "dose": pl.Int64,
    "error_type": pl.String,
    "candidate": pl.String,
    "changes": pl.String,
}
# Rows take far less memory in a frame than as Python objects.
_ROWS_PER_FRAME = 50_000


@dataclass(frozen=True)
class Injected:
    """The result of `inject`.

    Parameters
    ----------
    pairs
        One row per version of a report: `report` (its index in the input), `series`, `dose`,
        `error_type`, `reference`, `candidate` and `changes` (JSON, with offsets into `reference`).
    skipped
        For each `error_type`, the numbers of reports to which it did and did not apply:
        `n_applied` and `n_skipped`.
    notes
        Notes with the codes ``"empty_reports"`` and ``"classes_not_applicable"``.
    """

    pairs: pl.DataFrame
    skipped: pl.DataFrame
    notes: tuple[Note, ...]


def inject(
    texts: Sequence[str],
    *,
    seed: int = 0,
    vocabulary: StrPath | None = None,
    classes: Collection[str] | None = None,
) -> Injected:
    """Edit each report with every applicable class, singly and in series of up to three edits.

    A report's edits depend on `seed`, its text, the number of earlier duplicates of that text, and
    each tag's frequency in `texts`. They do not depend on the order of the other reports.

    Parameters
    ----------
    texts
        The reports. Those that are None or only whitespace are skipped.
    seed
        Seed of the random draws.
    vocabulary
        Path of a TOML vocabulary. Defaults to `BUILT_IN_VOCABULARY`, with which a report that is
        mostly not in Latin script is an error.
    classes
        Names of the edit classes to apply. Defaults to all.

    Returns
    -------
    Injected
        The `pairs`, the counts of `skipped` reports by class, and the `notes`.

    Examples
    --------
    >>> pairs = inject(["Small left pleural effusion."], classes=["location"]).pairs
    >>> pairs.filter(series="single")["candidate"].item()
    'Small right pleural effusion.'
    """
    if not isinstance(seed, Integral):
        raise InputError(f"`seed=` must be an integer, got {quote_value(seed)}.")
    class_names = _validate_classes(classes)
    reports = _validate_reports(texts)
    if vocabulary is None:
        _check_latin_script(reports)
    parser = ReportParser(load_vocabulary(vocabulary))
    tag_counts = _count_tags(Counter(reports.values()), parser, class_names)

    applied_counts: Counter[str] = Counter()
    duplicate_counts: Counter[str] = Counter()
    frames = []
    rows = []
    with track_progress("Injecting errors", len(reports)) as advance:
        for index, text in reports.items():
            rng = create_report_generator(seed, text, duplicate_counts[text])
            duplicate_counts[text] += 1
            candidates = EditCandidates(parser.parse(text), class_names, rng)
            applied_counts.update(candidates.classes)
            for series, edits in sample_versions(candidates, tag_counts, rng):
                error_type = edits[0][0] if len(edits) == 1 else None
                rows.append((index, series, len(edits), error_type, *apply_edits(text, edits)))
            if len(rows) >= _ROWS_PER_FRAME:
                frames.append(_build_frame(rows))
                rows = []
            advance(1)
    pairs = pl.concat([*frames, _build_frame(rows)])
    references = pl.Series("reference", list(map(reports.get, range(len(texts)))), pl.String)
    pairs.insert_column(pairs.get_column_index("candidate"), references.gather(pairs["report"]))
    counts = [(name, applied_counts[name]) for name in class_names]
    skipped = pl.DataFrame(counts, ["error_type", "n_applied"], orient="row")
    skipped = skipped.with_columns(n_skipped=len(reports) - pl.col("n_applied"))
    unused_classes = [name for name, count in counts if not count]
    return Injected(pairs, skipped, tuple(_iterate_notes(len(texts), len(reports), unused_classes)))


def _validate_classes(classes: Collection[str] | None) -> list[str]:
    """Return the requested class names in the order of `EDIT_CLASS_GROUPS`."""
    if classes is None:
        return list(EDIT_CLASS_GROUPS)
    requested_classes = [classes] if isinstance(classes, str) else list(classes)
    if not requested_classes:
        raise InputError("`classes=` is empty. Name a class, or omit the option to use all.")
    for name in sorted(map(str, requested_classes)):
        if name not in EDIT_CLASS_GROUPS:
            hint = suggest_name(name, EDIT_CLASS_GROUPS)
            raise InputError(f"Unknown class {quote_value(name)} in `classes=`. {hint}")
    return [name for name in EDIT_CLASS_GROUPS if name in requested_classes]


def _validate_reports(texts: Sequence[str]) -> dict[int, str]:
    """Return the nonempty reports by their index in `texts`."""
    if isinstance(texts, str):
        raise InputError("`texts=` must be a list of strings, got a single string.")
    reports = {}
    for index, text in enumerate(texts):
        label = f"Report {index + 1:,}"
        if text is None:
            continue
        if not isinstance(text, str):
            raise InputError(f"{label} is of type {type(text).__name__}. Convert it to a string.")
        if len(text) > limits.MAX_REPORT_CHARACTERS:
            raise InputError(
                f"{label} has {len(text):,} characters, and the limit is "
                f"{limits.MAX_REPORT_CHARACTERS:,}. Check that it is a single report."
            )
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InputError(f"{label} is not valid Unicode. Check its file's encoding.") from None
        if text.strip():
            reports[index] = text
    return reports


def _check_latin_script(reports: Mapping[int, str]) -> None:
    """Reject reports in another script, in which the English vocabulary would match no finding."""
    is_non_latin = find_non_latin_texts(pl.Series(list(reports.values()), dtype=pl.String))
    if indices := list(compress(reports, is_non_latin)):
        raise InputError(
            f"Report {indices[0] + 1:,} is mostly not in Latin script ({len(indices):,} of "
            f"{len(reports):,} reports), and the built-in vocabulary is English. Remove those "
            "reports, or set `vocabulary=` to a vocabulary of their language."
        )


def _count_tags(texts: Mapping[str, int], parser: ReportParser, classes: list[str]) -> Counter[str]:
    """Count, for each tag, the reports to which one of its classes applies.

    `texts` maps each distinct report to its number of occurrences.
    """
    context_classes = [name for name in classes if name in CONTEXT_CLASS_TAGS]
    # The seed determines which edit a class yields, never whether it yields one.
    rng = np.random.default_rng(0)
    tag_counts: Counter[str] = Counter()
    with track_progress("Parsing reports", len(texts)) as advance:
        for text, count in texts.items():
            candidates = EditCandidates(parser.parse(text), context_classes, rng)
            tag_counts.update({CONTEXT_CLASS_TAGS[name]: count for name in candidates.classes})
            advance(1)
    return tag_counts


def _build_frame(rows: list[tuple]) -> pl.DataFrame:
    return pl.DataFrame(list(zip(*rows, strict=True)) or None, _SCHEMA, orient="col")


def _iterate_notes(text_count: int, report_count: int, unused_classes: list[str]) -> Iterator[Note]:
    if empty_count := text_count - report_count:
        verb = "is empty and was" if empty_count == 1 else "are empty and were"
        yield Note("empty_reports", f"{empty_count:,} of {text_count:,} reports {verb} left out.")
    if report_count and unused_classes:
        yield Note(
            "classes_not_applicable",
            f"These classes apply to none of the reports: {', '.join(unused_classes)}. The reports "
            "lack what those classes change, or the vocabulary lacks the reports' words.",
        )
