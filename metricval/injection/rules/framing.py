"""Errors in a finding's comparison with a prior study, or in its certainty."""

from collections.abc import Iterator
from itertools import chain

from numpy.random import Generator

from metricval.injection.edits import Change, Edit
from metricval.injection.parsed_report import ParsedReport, Sentence
from metricval.injection.phrases import Span, make_bits
from metricval.injection.random_sampling import choose_item, shuffle_items
from metricval.injection.rules.edit_positions import sample_phrases, substitute_phrases
from metricval.injection.statement import QUALIFIERS, SIZES, STOPWORDS, VERBS, Statement
from metricval.injection.text_edits import apply_style, replace_tokens


def edit_comparison(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Remove a finding's comparison with a prior study, or add one if the report has none."""
    sentences = _find_unambiguous_sentences(report, "comparison")
    for sentence, span in sample_phrases(sentences, "drop_comparison", rng):
        is_removable = _is_removable(report, sentence.statement, span)
        if is_removable and _is_sole_cue(report, sentence, span, "comparison"):
            yield _make_edit(sentence, substitute_phrases(report, [(sentence, span)], rng))
    if _select_by_kind(report.sentences, "comparison"):
        return
    abnormal = _find_single_finding_sentences(report)
    normal = [sentence for sentence in report.sentences if sentence.statement.is_strictly_normal]
    for sentence in chain(shuffle_items(abnormal, rng), shuffle_items(normal, rng)):
        statement = sentence.statement
        can_change = statement.sole_finding and not statement.get_bits("longstanding")
        if suffixes := report.vocabulary.templates["changed" if can_change else "unchanged"]:
            suffix = apply_style(report, sentence, choose_item(suffixes, rng))
            yield _make_edit(sentence, [Change(sentence.end, sentence.end, suffix)])


def _is_removable(report: ParsedReport, statement: Statement, span: Span) -> bool:
    """Return True if `statement` is grammatical without `span`, unlike "is grossly (stable)"."""
    if statement.tokens[span.start] == ",":
        return span.end >= statement.end_index
    is_initial = span.start <= 1 or statement.tokens[span.start - 1] in report.vocabulary.articles
    starts_phrase = is_initial or statement.is_preceded_by(span, *VERBS)
    return starts_phrase and _is_premodifier(statement, span)


def edit_uncertainty(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Make a hedged finding certain, or hedge a certain one."""
    hedged = _select_by_kind(_find_unambiguous_sentences(report, "hedge"), "hedge")
    for sentence in shuffle_items(hedged + _find_single_finding_sentences(report), rng):
        toggle_hedge = _drop_hedge if sentence.statement.get_bits("hedge") else _add_hedge
        if changes := toggle_hedge(report, sentence, rng):
            yield _make_edit(sentence, changes)


def _drop_hedge(report: ParsedReport, sentence: Sentence, rng: Generator) -> list[Change]:
    for span in sentence.statement.get_spans("drop_hedge"):
        # "Represents scar or atelectasis" would still be uncertain.
        if (
            span.value
            and not sentence.statement.get_bits("or") >> span.end
            and _is_premodifier(sentence.statement, span)
            and _is_sole_cue(report, sentence, span, "hedge")
        ):
            return substitute_phrases(report, [(sentence, span)], rng)
    return []


def _add_hedge(report: ParsedReport, sentence: Sentence, rng: Generator) -> list[Change]:
    statement = sentence.statement
    finding = statement.sole_finding
    # A finding that is measured, was seen before, or is asserted again cannot be uncertain.
    if not finding or statement.get_bits("comparison", "unit"):
        return []
    if len(report.find_assertions(finding.concept.families)) > 1:
        return []
    for span in statement.get_spans("add_hedge"):
        if span.value:
            return substitute_phrases(report, [(sentence, span)], rng)
    templates = report.vocabulary.templates["hedge"]
    first_token = Span(1, 2)
    rejects_prefix = statement.get_bits("filler", "add_hedge") & first_token.bits
    if not templates or rejects_prefix or statement.get_bits(*VERBS):
        return []
    # "Heart enlarged" is a verbless clause: unlike "enlarged heart", it takes no adjective.
    if statement.get_form_bits(finding.concept, "states") >> (finding.span.end - 1) & 1:
        return []
    word = statement.get_text(first_token)
    text = choose_item(templates, rng).replace("{}", word if word.isupper() else word.lower())
    return [replace_tokens(report, sentence, first_token, text)]


def _is_premodifier(statement: Statement, span: Span) -> bool:
    """Return True if `span` modifies a following asserted finding: "stable mild cardiomegaly"."""
    allowed_bits = statement.get_bits(*QUALIFIERS, *SIZES, "region")
    if statement.get_bits("hedge") & span.bits:
        allowed_bits |= statement.get_bits(*STOPWORDS)
    return any(
        mention.span.start >= span.end
        and not mention.concept.is_device
        and not make_bits(span.end, mention.span.start) & ~allowed_bits
        for mention in statement.affirmed
    )


def _is_sole_cue(report: ParsedReport, sentence: Sentence, span: Span, kind: str) -> bool:
    """Return True if `span` is the report's only phrase of `kind` for the sentence's findings."""
    statement = sentence.statement
    has_other_cue = statement.get_bits(kind) & ~span.bits
    if not statement.affirmed or not statement.is_affirmed(span) or has_other_cue:
        return False
    related = _select_by_kind(report.find_assertions(statement.topics), kind)
    return all(other is sentence for other in related)


def _find_unambiguous_sentences(report: ParsedReport, kind: str) -> list[Sentence]:
    """Return the editable sentences to which no other sentence's phrase of `kind` may refer.

    A dependent sentence, such as "This is stable", may refer to any finding.
    """
    sentences = _select_by_kind(report.sentences, kind)
    dependents = [sentence for sentence in sentences if not sentence.statement.is_self_contained]
    return [
        sentence
        for sentence in report.editable_sentences
        if all(dependent is sentence for dependent in dependents)
    ]


def _find_single_finding_sentences(report: ParsedReport) -> list[Sentence]:
    return [sentence for sentence in report.editable_sentences if sentence.statement.sole_finding]


def _select_by_kind(sentences: list[Sentence], kind: str) -> list[Sentence]:
    return [sentence for sentence in sentences if sentence.statement.get_bits(kind)]


def _make_edit(sentence: Sentence, changes: list[Change]) -> Edit:
    return Edit(changes, [sentence.char_range], sentence.statement.topics)
