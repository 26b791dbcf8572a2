"""Analyse the scope of a negation, and remove a finding from a negated list."""

from metricval.injection.edits import Change
from metricval.injection.parsed_report import ParsedReport, Sentence
from metricval.injection.phrases import Span, make_bits
from metricval.injection.statement import (
    QUALIFIERS,
    SEPARATORS,
    STOPWORDS,
    VERBS,
    Mention,
    Statement,
)
from metricval.injection.text_edits import apply_style


def is_unqualified_negation(sentence: Sentence, mention: Mention) -> bool:
    """Return True if the negation covers every case: "no large effusion" allows a small one."""
    statement = sentence.statement
    separators = make_bits(mention.span.end, statement.end_index) & statement.get_bits(*SEPARATORS)
    # A qualifier before the finding may apply to the entire list, one after it only to its item.
    scope_end = (separators & -separators).bit_length() if separators else statement.end_index
    allowed_bits = _get_neutral_bits(statement, mention)
    allowed_bits |= statement.get_bits(*STOPWORDS, "name", "negation", "normal")
    is_qualified = make_bits(1, scope_end) & ~allowed_bits
    if mention.form != "names" or is_qualified or statement.get_bits("side", "reference"):
        return False
    label = sentence.label
    return label is None or label.contains_only(_get_neutral_bits(label, mention))


def _get_neutral_bits(statement: Statement, mention: Mention) -> int:
    """Return the bitset of the separators and the finding's own regions.

    Any other region restricts a negation: "No mediastinal mass" does not cover the lungs.
    """
    regions = mention.concept.regions
    region_bits = sum(span.bits for span in statement.get_spans("region") if span.value in regions)
    return region_bits | statement.get_bits(*SEPARATORS)


def is_sole_negation(statement: Statement, mention: Mention) -> bool:
    """Return True if `statement` negates `mention` and has no other content."""
    allowed_bits = statement.get_bits(*STOPWORDS, *QUALIFIERS, "negation") | mention.span.bits
    return statement.contains_only(allowed_bits)


def remove_list_item(report: ParsedReport, sentence: Sentence, mention: Mention) -> Change | None:
    """Remove `mention` from "no A, B or C". Return None if `sentence` is not such a list."""
    statement = sentence.statement
    items = _parse_negated_list(statement)
    texts = [statement.get_text(item) for item in items if not item.bits & mention.span.bits]
    if not texts or len(texts) == len(items) or not _has_verb_agreement(report, statement, texts):
        return None
    text = texts[-1]
    if len(texts) > 1:
        comma = apply_style(report, sentence, ",")
        serial_comma = comma if len(texts) > 2 and statement.tokens[items[-2].end] == "," else ""
        conjunction = statement.get_text(statement.get_spans("or")[-1])
        text = f"{f'{comma} '.join(texts[:-1])}{serial_comma} {conjunction} {text}"
    return Change(*sentence.locate(Span(items[0].start, items[-1].end)), text)


def _parse_negated_list(statement: Statement) -> list[Span]:
    """Return each negated finding's span with its qualifiers, or [] if the parse is ambiguous."""
    mentions = [mention for mention in statement.mentions if mention.form == "names"]
    cues = statement.get_spans("negation")
    if len(cues) != 1 or len(statement.get_spans("or")) != 1 or len(mentions) < 2:
        return []
    separator_bits = statement.get_bits(*SEPARATORS)
    stopword_bits = statement.get_bits(*STOPWORDS)
    has_suffix = make_bits(mentions[-1].span.end, statement.end_index) & ~stopword_bits
    if has_suffix or not all(mention.is_negated for mention in mentions):
        return []
    items: list[Span] = []
    start = cues[0].end
    for mention in mentions:
        if items and not separator_bits >> start & 1:
            return []
        skipped_bits = separator_bits if items else stopword_bits
        while start < mention.span.start and skipped_bits >> start & 1:
            start += 1
        items.append(Span(start, mention.span.end))
        start = mention.span.end
    # "Pleural or pericardial effusion" is one item that contains a separator.
    return [] if any(item.bits & separator_bits for item in items) else items


def _has_verb_agreement(report: ParsedReport, statement: Statement, items: list[str]) -> bool:
    """Return True if the verb, where the list is its subject, agrees in number with `items`."""
    if statement.normal_regions or not statement.get_bits(*VERBS):
        return True
    is_plural = bool(statement.get_bits("plural_verb"))
    return all(bool(report.vocabulary.plural.search(item)) == is_plural for item in items)
