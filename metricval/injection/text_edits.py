"""Build changes that match the report's letter case, articles and punctuation."""

import re

from metricval.injection.edits import Change
from metricval.injection.parsed_report import ParsedReport, Sentence
from metricval.injection.phrases import Span

# "COPD." is an acronym, not an uppercase sentence.
_MAX_ACRONYM_LENGTH = 6
_UNSPACED_COMMA = re.compile(r"(?<! ),(?!\d)")


def apply_style(report: ParsedReport, sentence: Sentence, text: str) -> str:
    """Convert `text` to the style of `sentence`: lowercase, uppercase or tokenized."""
    if report.is_tokenized:
        text = _UNSPACED_COMMA.sub(" ,", text)
    if report.is_lowercase:
        return text.lower()
    if not sentence.statement.text.isupper():
        return text
    uppercase_text = report.uppercase_text or report.remove_masks(sentence.statement.text).strip()
    return text.upper() if len(uppercase_text) > _MAX_ACRONYM_LENGTH else text


def replace_tokens(report: ParsedReport, sentence: Sentence, span: Span, text: str) -> Change:
    """Replace `span` with `text`, preserving a sentence-initial capital."""
    start, end = sentence.locate(span)
    text = apply_style(report, sentence, text)
    is_initial = start == sentence.start or sentence.statement.tokens[span.start - 1] in (":", ")")
    if is_initial and report.text[start].isupper() and not report.is_lowercase:
        text = _capitalize_initial(text)
    return Change(start, end, text)


def replace_phrase(report: ParsedReport, sentence: Sentence, span: Span, text: str) -> Change:
    """Replace `span`, or delete it if `text` is empty, and correct the preceding article."""
    statement = sentence.statement
    articles = report.vocabulary.articles
    if not text:
        if span.end >= statement.end_index:
            return Change(sentence.start + statement.offsets[span.start - 1][1], sentence.end, "")
        text = statement.get_text(Span(span.end, span.end + 1))
        span = Span(span.start, span.end + 1)
    if span.start and statement.tokens[span.start - 1] in articles:
        article = articles[bool(report.vocabulary.vowel_sound.match(text))]
        if article != statement.tokens[span.start - 1]:
            span = Span(span.start - 1, span.end)
            text = f"{article} {text}"
    return replace_tokens(report, sentence, span, text)


def replace_sentence(report: ParsedReport, sentence: Sentence, text: str) -> Change:
    return Change(*sentence.char_range, apply_style(report, sentence, _capitalize_initial(text)))


def append_sentence(report: ParsedReport, sentence: Sentence, text: str) -> Change:
    """Insert `text` as a new sentence after `sentence`, in the same style."""
    text = apply_style(report, sentence, _capitalize_initial(text))
    return append_verbatim(report, sentence, text)


def append_verbatim(report: ParsedReport, sentence: Sentence, text: str) -> Change:
    terminator = " ." if report.is_tokenized else "."
    if sentence.is_terminated:
        return Change(sentence.outer_end, sentence.outer_end, f" {text}{terminator}")
    # Including the last character makes any other edit that terminates this sentence a conflict.
    start = sentence.end - 1
    return Change(start, sentence.end, f"{report.text[start]}{terminator} {text}")


def remove_sentence(report: ParsedReport, sentence: Sentence) -> list[Change] | None:
    """Delete `sentence` and renumber its list. Return None if that would empty its section."""
    previous = report.get_neighbor(sentence, -1)
    following = report.get_neighbor(sentence, 1)
    if following is None:
        return None if previous is None else [Change(previous.outer_end, sentence.outer_end, "")]
    if not following.is_list_item:
        return [Change(sentence.start, following.start, "")]
    if not sentence.is_list_item and previous is not None:
        return [Change(previous.outer_end, sentence.outer_end, "")]
    changes = [Change(sentence.outer_start, following.outer_start, "")]
    number = sentence.list_number
    while following is not None and number is not None:
        if (next_number := following.list_number) is not None:
            if int(next_number) != int(number) + 1:
                break
            start = following.outer_start
            changes.append(Change(start, start + len(next_number), number))
            number = next_number
        following = report.get_neighbor(following, 1)
    return changes


def _capitalize_initial(text: str) -> str:
    return text[:1].upper() + text[1:]
