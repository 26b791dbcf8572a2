"""Synthetic files in the layout of ReXErr."""

from collections.abc import Iterator

import polars as pl
from numpy.random import Generator

from metricval.datasets.rexerr import reader
from metricval.datasets.spec import SyntheticFiles
from metricval.datasets.synthetic.pairs import draw_case, generate_report, join_sentences
from metricval.injection.random_sampling import choose_item

_LABELS = {
    "false_finding": "False prediction",
    "omitted_finding": "False negation",
    "wrong_location": "Change location",
    "wrong_severity": "Change severity",
}
_HARMLESS_LABELS = ("Add typo", "Add repetitions", "Change to homophone")
_HOMOPHONES = {
    "There ": "Their ",
    " seen": " scene",
    " no ": " know ",
    "No ": "Know ",
    " in ": " inn ",
}


def _generate_sentences(rng: Generator) -> Iterator[tuple[str, str, str | None]]:
    """Yield each sentence's original, its version with any error, and that error's label."""
    lines = generate_report(draw_case(rng), rng, 0.55, 0.0)
    eligible_lines = [line for line in lines if line.reference and line.category not in _LABELS]
    harmless_line = choose_item(eligible_lines or [None], rng)
    for line in lines:
        text = line.reference
        label = choose_item(_HARMLESS_LABELS, rng)
        word = next((word for word in _HOMOPHONES if word in text), None)
        if line.category in _LABELS:
            yield text, line.candidate, _LABELS[line.category]
        elif line is not harmless_line:
            yield text, text, None
        elif label == "Add repetitions":
            yield from [(text, text, None), ("", text, label)]
        elif label == "Change to homophone" and word:
            yield text, text.replace(word, _HOMOPHONES[word], 1), label
        else:
            yield text, text[:-3] + text[-2:], "Add typo"
    if rng.random() < 0.33:
        yield "", "A pacemaker projects over the left chest.", "Add medical device"


def generate_files(rng: Generator, size: int = 300) -> SyntheticFiles:
    """Generate the test split, with three reports per patient."""
    reports = []
    sentences = []
    for study in range(size):
        keys = (f"D{study}", str(50_000_000 + study), str(10_000_000 + study // 3))
        rows = list(_generate_sentences(rng))
        requested = sorted({label for _, _, label in rows if label and rng.random() < 0.9})
        original_report = join_sentences(original for original, _, _ in rows)
        error_report = join_sentences(altered for _, altered, _ in rows)
        reports.append((*keys, original_report, error_report, str(requested)))
        sentences += [
            (*keys, original, altered, int(label is not None), label or "Not applicable")
            for original, altered, label in rows
        ]
    keys = ("dicom_id", "study_id", "subject_id")
    report_frame = pl.DataFrame(
        reports, [*keys, "original_report", "error_report", "errors_sampled"], orient="row"
    )
    review = report_frame.head(100).drop(keys)
    verdicts = pl.Series(rng.choice(["Yes", "No"], review.height, p=[0.7, 0.3]))
    sentence_columns = [*keys, "original_sentence", "error_sentence", "error_present", "error_type"]
    return {
        reader.REPORT_FILE.format("test"): report_frame,
        reader.SENTENCE_FILE.format("test"): pl.DataFrame(
            sentences, sentence_columns, orient="row"
        ),
        reader.REVIEW_FILE: review.with_columns(acceptable=verdicts, comments=pl.lit("")),
    }
