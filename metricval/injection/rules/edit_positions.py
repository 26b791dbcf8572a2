"""Find the positions in a report that a rule can edit, and make random changes at them."""

from collections.abc import Iterable, Iterator, Sequence

from numpy.random import Generator

from metricval.injection.edits import Change
from metricval.injection.parsed_report import ParsedReport, Sentence
from metricval.injection.phrases import Span
from metricval.injection.random_sampling import choose_item, shuffle_items
from metricval.injection.text_edits import append_sentence, replace_phrase

type Position = tuple[Sentence, Span]


def find_phrases(sentences: Iterable[Sentence], kind: str) -> list[Position]:
    return [
        (sentence, span) for sentence in sentences for span in sentence.statement.get_spans(kind)
    ]


def sample_phrases(sentences: list[Sentence], kind: str, rng: Generator) -> Iterator[Position]:
    """Yield the phrases of `kind` that have a replacement, in random order."""
    positions = find_phrases(sentences, kind)
    return shuffle_items([(sentence, span) for sentence, span in positions if span.value], rng)


def substitute_phrases(
    report: ParsedReport, positions: Sequence[Position], rng: Generator
) -> list[Change]:
    """Draw one replacement for the first of `positions`, and substitute it at all of them."""
    text = choose_item(positions[0][1].value, rng)
    return [replace_phrase(report, sentence, span, text) for sentence, span in positions]


def insert_sentence(report: ParsedReport, texts: Sequence[str], rng: Generator) -> Change:
    """Insert a random one of `texts` at a random insertion point."""
    sentence = choose_item(report.insertion_points, rng)
    return append_sentence(report, sentence, choose_item(texts, rng))
