"""Changes that preserve a report's meaning."""

from collections.abc import Iterator

from numpy.random import Generator

from metricval.injection.edits import Change, Edit
from metricval.injection.parsed_report import ParsedReport, Sentence
from metricval.injection.phrases import Span
from metricval.injection.random_sampling import choose_item, shuffle_items
from metricval.injection.rules.edit_positions import sample_phrases, substitute_phrases
from metricval.injection.statement import VERBS, Statement
from metricval.injection.text_edits import append_verbatim, replace_tokens

# A typo in a shorter word too often produces another word, or an unrecognizable one.
_TYPO_LENGTHS = range(6, 41)
# Words that determine the meaning, and that a reader could not infer from their context.
_PROTECTED_KINDS = ("negation", "negation_after", "side", "severity", "unit", "mask")


def insert_typo(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Delete, double or transpose a letter inside a long word, without producing another word."""
    lexicon_words = report.vocabulary.lexicon.words
    report_words = {token for sentence in report.sentences for token in sentence.statement.tokens}
    for sentence in shuffle_items(report.sentences, rng):
        tokens = sentence.statement.tokens
        protected_bits = sentence.statement.get_bits(*_PROTECTED_KINDS)
        indices = [index for index, token in enumerate(tokens) if len(token) in _TYPO_LENGTHS]
        for index in shuffle_items(indices, rng):
            span = Span(index, index + 1)
            word = sentence.statement.get_text(span)
            if protected_bits & span.bits or not word.isalpha() or len(word) not in _TYPO_LENGTHS:
                continue
            for typo in _generate_typos(word, rng):
                if typo.lower() not in lexicon_words and typo.lower() not in report_words:
                    yield Edit([Change(*sentence.locate(span), typo)])
                    break


def _generate_typos(word: str, rng: Generator) -> Iterator[str]:
    # The first two letters are kept, because they distinguish "abnormal" from "normal".
    for index in shuffle_items(range(2, len(word) - 1), rng):
        letter = word[index]
        tail = word[index + 1 :]
        for suffix in shuffle_items([tail, 2 * letter + tail, tail[0] + letter + tail[1:]], rng):
            yield word[:index] + suffix


def substitute_homophone(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Replace a word with a homophone, as speech recognition might."""
    for sentence, span in sample_phrases(report.sentences, "homophone", rng):
        if not span.bits & sentence.statement.get_bits(*_PROTECTED_KINDS):
            yield Edit([replace_tokens(report, sentence, span, choose_item(span.value, rng))])


def substitute_paraphrase(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Replace one phrase with a synonymous one."""
    for position in sample_phrases(report.sentences, "paraphrase", rng):
        yield Edit(substitute_phrases(report, [position], rng))


def repeat_sentence(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Duplicate a sentence. "There is another nodule" is skipped: it would add a nodule."""
    for sentence in shuffle_items(report.sentences, rng):
        if _is_movable(sentence.statement):
            change = append_verbatim(report, sentence, sentence.statement.text)
            yield Edit([change], [sentence.char_range])


def reorder_sentences(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Swap two adjacent sentences of a section, if the meaning does not depend on their order."""
    for first in shuffle_items(report.sentences, rng):
        second = report.get_neighbor(first, 1)
        if second is not None and _can_swap(report, first, second):
            first_change = Change(*first.char_range, second.statement.text)
            yield Edit([first_change, Change(*second.char_range, first.statement.text)])


def _can_swap(report: ParsedReport, first: Sentence, second: Sentence) -> bool:
    return (
        _is_movable(first.statement)
        and _is_movable(second.statement)
        and first.statement.tokens != second.statement.tokens
        and first.statement.topics.isdisjoint(second.statement.topics)
        and not report.has_dependent_sentence(second)
        # A swap across a list item's boundary would move a sentence to another item.
        and first.is_list_item == second.is_list_item
        and ":" not in first.statement.tokens + second.statement.tokens
    )


def _is_movable(statement: Statement) -> bool:
    """Return True for a self-contained claim, and False for a title such as "Left ribs"."""
    is_claim = statement.affirmed or statement.get_bits("name", "normal", "negation", *VERBS)
    return statement.is_self_contained and bool(is_claim) and not statement.is_heading
