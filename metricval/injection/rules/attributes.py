"""Errors in a finding's attributes: its severity, location or size."""

import re
from collections.abc import Iterator
from decimal import Decimal

from numpy.random import Generator

from metricval.injection.edits import Change, Edit
from metricval.injection.parsed_report import ParsedReport, Sentence
from metricval.injection.phrases import Span, make_bits
from metricval.injection.random_sampling import shuffle_items
from metricval.injection.rules.edit_positions import (
    find_phrases,
    sample_phrases,
    substitute_phrases,
)
from metricval.injection.statement import QUALIFIERS, Mention, Statement
from metricval.injection.text_edits import replace_phrase
from metricval.injection.vocabulary import Concept

# Far enough from 1 that the difference cannot be taken for measurement variability.
_SCALE_FACTORS = tuple(map(Decimal, ("0.4", "0.5", "2", "3")))
_NUMBER = re.compile(r"\d{1,3}(?:[.,]\d{1,2})?")


def swap_severity(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Change the grade of an asserted finding, in its restatements too."""
    for sentence, span in sample_phrases(report.editable_sentences, "severity", rng):
        concepts = _find_graded_concepts(sentence.statement, span)
        if not concepts or not _can_regrade(sentence.statement, span):
            continue
        restated = [
            (other, grade)
            for other, grade in find_phrases(report.find_restatements(sentence), "severity")
            if _find_graded_concepts(other.statement, grade) & concepts
        ]
        if all(
            grade.value == span.value and _can_regrade(other.statement, grade)
            for other, grade in restated
        ):
            changes = substitute_phrases(report, [(sentence, span), *restated], rng)
            yield Edit(changes, topics=sentence.statement.topics)


def _can_regrade(statement: Statement, grade: Span) -> bool:
    # One end of "mild to moderate" cannot change alone, nor can the grade of a measured finding.
    window_bits = make_bits(max(grade.start - 2, 0), grade.end + 2) & ~grade.bits
    is_range = statement.get_bits("severity") & window_bits
    return statement.is_affirmed(grade) and not is_range and not statement.get_bits("unit")


def _find_graded_concepts(statement: Statement, grade: Span) -> set[Concept]:
    mentions = statement.affirmed
    return {mention.concept for mention in mentions if _is_graded_by(statement, mention, grade)}


def _is_graded_by(statement: Statement, mention: Mention, grade: Span) -> bool:
    if mention.concept.is_device or grade.end >= mention.span.end:
        return False
    if grade.start >= mention.span.start:
        state_bits = statement.get_form_bits(mention.concept, "states")
        return mention.form == "states" and not grade.bits & state_bits
    allowed_bits = statement.get_bits(*QUALIFIERS, "region", "comparison")
    for other in statement.mentions:
        allowed_bits |= statement.get_form_bits(other.concept, "hints")
    return not make_bits(grade.end, mention.span.start) & ~allowed_bits


def swap_location(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Move an asserted finding to the other side, or to another level."""
    candidates = [
        (sentence, kind)
        for sentence in report.editable_sentences
        if sentence.statement.affirmed
        and not any(mention.concept.is_device for mention in sentence.statement.mentions)
        for kind in ("side", "level")
        if sentence.statement.get_spans(kind)
    ]
    for sentence, kind in shuffle_items(candidates, rng):
        if changes := swap_side_or_level(report, sentence, kind, rng):
            yield Edit(changes, topics=sentence.statement.topics)


def swap_side_or_level(
    report: ParsedReport, sentence: Sentence, kind: str, rng: Generator
) -> list[Change]:
    """Swap the phrases of `kind` in `sentence` and its restatements, if all have one value."""
    spans = sentence.statement.get_spans(kind)
    if not spans or not spans[0].value or not _can_move(sentence.statement, kind):
        return []
    # With "left and right", or the same finding on each side, a swap may change nothing.
    related = report.find_assertions(sentence.statement.topics)
    if any(span.value != spans[0].value for _, span in find_phrases(related, kind)):
        return []
    restatements = report.find_restatements(sentence)
    restatements = [other for other in restatements if other.statement.get_spans(kind)]
    if not all(_can_move(other.statement, kind) for other in restatements):
        return []
    return substitute_phrases(report, find_phrases([sentence, *restatements], kind), rng)


def _can_move(statement: Statement, kind: str) -> bool:
    spans = statement.get_spans(kind)
    if statement.get_bits("normal", "one_sided") or not all(map(statement.is_affirmed, spans)):
        return False
    # The side in "Left lung: small effusion" also governs the sentences that follow.
    if ":" in statement.tokens[spans[0].end :]:
        return False
    if kind == "side":
        return not statement.get_bits("bilateral")
    # The "lower lobes" of "upper and lower lobes" cannot change alone.
    return not any(statement.is_preceded_by(span, "and", "or") for span in spans)


def scale_measurement(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Scale a measurement. All the numbers of "2 x 3 cm" or "4 to 5 mm" get the same factor."""
    for sentence, indices in shuffle_items(_find_measurements(report.editable_sentences), rng):
        numbers = [sentence.statement.tokens[index] for index in indices]
        measurements = [(sentence, indices)] + [
            (other, other_indices)
            for other, other_indices in _find_measurements(report.find_restatements(sentence))
            if [other.statement.tokens[index] for index in other_indices] == numbers
        ]
        for factor in shuffle_items(_SCALE_FACTORS, rng):
            scaled_numbers = [_scale_number(number, factor) for number in numbers]
            # Halved and rounded, "3-4 mm" would be "2-2 mm".
            if all(scaled_numbers) and len(set(scaled_numbers)) == len(set(numbers)):
                changes = [
                    replace_phrase(report, target, Span(index, index + 1), number)
                    for target, target_indices in measurements
                    for index, number in zip(target_indices, scaled_numbers, strict=True)
                ]
                yield Edit(changes, topics=sentence.statement.topics)
                break


def _find_measurements(sentences: list[Sentence]) -> list[tuple[Sentence, list[int]]]:
    """Return each asserted measurement's sentence, and the token indices of its numbers."""
    measurements: list[tuple[Sentence, list[int]]] = []
    previous_end = 0
    for sentence, unit in find_phrases(sentences, "unit"):
        statement = sentence.statement
        if statement.is_affirmed(unit) and (indices := _find_numbers_before(statement, unit.start)):
            # "2 cm x 3 cm" is one measurement.
            is_continued = measurements and measurements[-1][0] is sentence
            has_separator = statement.get_bits("dimension") >> previous_end & 1
            if is_continued and has_separator and indices[-1] == previous_end + 1:
                indices += measurements.pop()[1]
            measurements.append((sentence, indices))
            previous_end = unit.end
    return measurements


def _find_numbers_before(statement: Statement, index: int) -> list[int]:
    """Return the token indices of the run of numbers before `index`, from last to first."""
    offsets = statement.offsets
    indices = []
    while _NUMBER.fullmatch(statement.tokens[index - 1]):
        index -= 1
        indices.append(index)
        if statement.get_bits("dimension") >> (index - 1) & 1:
            index -= 1
        elif "-" not in statement.text[offsets[index - 1][1] : offsets[index][0]]:
            break
    # The 5 of ".5 cm" or "1/5 cm" is only part of a number.
    return [] if statement.tokens[index - 1] in (".", "/") else indices


def _scale_number(number: str, factor: Decimal) -> str:
    """Multiply `number` by `factor` at the same precision.

    Return an empty string if the rounded result is 0, or differs by a factor of less than 1.5.
    """
    value = Decimal(number.replace(",", "."))
    scaled = (value * factor).quantize(value)
    if not scaled or max(scaled, value) < Decimal("1.5") * min(scaled, value):
        return ""
    return str(scaled).replace(".", "," if "," in number else ".")
