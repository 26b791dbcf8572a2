"""Split a report into sections and sentences."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from metricval.injection.parsed_report import ParsedReport, Sentence
from metricval.injection.statement import Statement
from metricval.injection.vocabulary import Vocabulary

# Reports are formulaic, so most sentences are cache hits.
_CACHE_SIZE = 20_000
_LOOKBEHIND_CHARACTERS = 40

# A terminator that is not a decimal point, or a line break.
_BOUNDARY = re.compile(
    r"(?P<terminator>[.!?](?:[ ]?[.!?]){0,9})(?:(?=\s|$)|(?<=[^\W\d].)(?=[A-Z][a-z]))|\n"
)
_SPACED_DECIMAL = re.compile(r"\d \. \d")
_LIST_MARKER = re.compile(r"(?:(?P<number>\d{1,2})[ ]?[.)]|[-*•])(?:\s+(?=\S)|(?=[A-Z][a-z]))")
_LABEL = re.compile(r"[^\W\d][\w /]{0,40}(?<!\d):\s*")
_TERMINATED_WORD = re.compile(r"[^\W\d]\s?[.!?](?:\s|$)")
# A line that starts a block: a blank line, a list item or a label.
_NEW_BLOCK = re.compile(rf"[^\S\n]*(?:\n|[-*•]\s|\d{{1,2}}[.)]\s|(?=[A-Z]){_LABEL.pattern})")
_CAPITALIZED_WORD = re.compile(r"[^\S\n]*[A-Z][a-z]")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_LETTER = re.compile(r"[^\W\d_]")
_NON_WHITESPACE = re.compile(r"\S")

# The last five fields of `Sentence`.
type _SentenceLayout = tuple[int, int, int, int, str | None]


class ReportParser:
    """Parses reports with one vocabulary, and caches the parsed sentences."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        layout = vocabulary.layout
        self._vocabulary = vocabulary
        self._parse_statement = lru_cache(_CACHE_SIZE)(partial(Statement, vocabulary=vocabulary))
        self._heading_pattern = re.compile(
            rf"\b(?:(?P<ignored>{_build_alternation(layout['ignored_headings'])})"
            rf"|{_build_alternation(layout['headings'])})[ ]?:",
            re.IGNORECASE,
        )
        self._abbreviations = tuple(f" {word.lower()}" for word in layout["abbreviations"])
        self._continuations = (",", ":", *(f" {word.lower()}" for word in layout["unfinished"]))

    def parse(self, text: str) -> ParsedReport:
        sentences: list[Sentence] = []
        section = 0
        for section_start, section_end, is_ignored in self._split_sections(text):
            section += 1
            label = None
            previous_end = None
            layouts = self._split_sentences(text, section_start, section_end)
            for outer_start, start, end, outer_end, number in layouts:
                match = _LABEL.match(text, start, end)
                # An ignored section also ends at any label, or with its paragraph.
                if match or (previous_end and _BLANK_LINE.search(text, previous_end, outer_start)):
                    is_ignored = False
                previous_end = outer_end
                if is_ignored or not _LETTER.search(text, start, end):
                    continue
                if match:
                    section += 1
                    label = self._parse_statement(match[0].rstrip()[:-1])
                    if _is_redundant_label(label, self._parse_statement(text[match.end() : end])):
                        outer_start = start = match.end()
                        number = None
                statement = self._parse_statement(text[start:end])
                layout = (outer_start, start, end, outer_end, number)
                sentences.append(Sentence(statement, len(sentences), section, label, *layout))
        return ParsedReport(text, sentences, self._vocabulary)

    def _split_sections(self, text: str) -> Iterator[tuple[int, int, bool]]:
        """Yield each section's start offset, its end offset and whether it is ignored."""
        start = 0
        is_ignored = False
        for heading in self._heading_pattern.finditer(text) if ":" in text else ():
            yield start, heading.start(), is_ignored
            start = heading.end()
            is_ignored = heading["ignored"] is not None
        yield start, len(text), is_ignored

    def _split_sentences(self, text: str, offset: int, limit: int) -> Iterator[_SentenceLayout]:
        """Yield the layout of each sentence in `text[offset:limit]`."""
        next_marker = ""
        is_punctuated = bool(_TERMINATED_WORD.search(text, offset, limit))
        while first_character := _NON_WHITESPACE.search(text, offset, limit):
            outer_start = first_character.start()
            marker = _LIST_MARKER.match(text, outer_start, limit)
            start = marker.end() if marker else outer_start
            boundary = _BOUNDARY.search(text, start, limit)
            while boundary and self._is_inside_sentence(text, boundary, is_punctuated):
                boundary = _BOUNDARY.search(text, boundary.end(), limit)
            end, offset = boundary.span() if boundary else (limit, limit)
            is_terminated = boundary is not None and boundary["terminator"] is not None
            if number := marker["number"] if marker else None:
                next_marker = f" {int(number) + 1}"
            # In "1. Cardiomegaly 2. Edema", the second period belongs to the list marker.
            if next_marker and offset < limit and text.endswith(next_marker, start, end):
                end = offset = end - len(next_marker)
                is_terminated = False
                next_marker = ""
            end = start + len(text[start:end].rstrip())
            yield outer_start, start, end, offset if is_terminated else end, number

    def _is_inside_sentence(self, text: str, boundary: re.Match[str], is_punctuated: bool) -> bool:
        offset = boundary.start()
        prefix = text[max(offset - _LOOKBEHIND_CHARACTERS, 0) : offset]
        prefix = " " + prefix.lower().replace("\n", " ")
        if boundary["terminator"]:
            is_decimal = bool(_SPACED_DECIMAL.match(text, offset - 2))
            return boundary[0] == "." and (is_decimal or prefix.endswith(self._abbreviations))
        if _NEW_BLOCK.match(text, offset + 1):
            return False
        # In punctuated text, a line break is a soft wrap unless a capitalized word follows.
        is_wrapped = is_punctuated and not _CAPITALIZED_WORD.match(text, offset + 1)
        return is_wrapped or prefix.rstrip().endswith(self._continuations)


def _is_redundant_label(label: Statement, body: Statement) -> bool:
    """Return True if `body` means the same without `label`: "Pleura:", but not "Left lung:"."""
    is_region = label.contains_only(label.get_bits("region", "and", "or")) and not label.mentions
    return is_region and bool(body.get_bits("name")) and not body.get_bits("normal")


def _build_alternation(phrases: Iterable[str]) -> str:
    return "|".join(map(re.escape, phrases)) or "(?!)"
