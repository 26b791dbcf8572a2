"""Errors in a report's set of findings: added, negated, omitted or contradicted."""

from collections.abc import Iterator
from itertools import pairwise

from numpy.random import Generator

from metricval.injection.edits import Change, Edit
from metricval.injection.parsed_report import ParsedReport, Sentence, list_mentions
from metricval.injection.random_sampling import choose_item, shuffle_by_weight, shuffle_items
from metricval.injection.rules import negation
from metricval.injection.rules.edit_positions import insert_sentence
from metricval.injection.statement import Mention, Status
from metricval.injection.text_edits import append_sentence, remove_sentence, replace_sentence
from metricval.injection.vocabulary import Concept

# A report negates the findings that are clinically relevant. With equal weights, most false
# findings would be incidental ones, because no statement in a report conflicts with those.
_NEGATED_FINDING_WEIGHT = 5
# Replacing more sentences than this would no longer be one error.
_MAX_REPLACED_SENTENCES = 6


def add_false_finding(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Assert a finding that the report lacks, and remove every negation of it.

    If a negation remained, the error would be a contradiction.
    """
    if not report.insertion_points:
        return
    weights = {
        finding: _NEGATED_FINDING_WEIGHT if finding in report.concepts else 1
        for finding in report.vocabulary.findings.values()
        if finding.assertions
        and finding.families.isdisjoint(report.topics)
        and not report.exceeds_topic_limit(finding.families)
    }
    for finding in shuffle_by_weight(weights, rng):
        if changes := _assert_finding(report, finding, rng):
            yield Edit(changes, topics=finding.families)


def _assert_finding(report: ParsedReport, finding: Concept, rng: Generator) -> list[Change] | None:
    replaced: dict[int, Sentence] = {}
    for sentence in report.sentences:
        statement = sentence.statement
        # Even "the heart is borderline" may assert the finding, so a part counts as its region.
        if finding.regions & statement.normal_regions or statement.get_form_bits(finding, "parts"):
            if not statement.is_strictly_normal or len(statement.normal_regions) > 1:
                return None
            replaced[sentence.index] = sentence
    removals: dict[int, Change] = {}
    for sentence, mention in list_mentions(report.find_sentences(finding.families)):
        if not mention.is_negated or not mention.concept.is_related_to(finding):
            continue
        if mention.concept is not finding or sentence.index in removals:
            return None
        if negation.is_sole_negation(sentence.statement, mention):
            replaced[sentence.index] = sentence
        elif change := negation.remove_list_item(report, sentence, mention):
            removals[sentence.index] = change
        else:
            return None

    # "Specifically, no effusion" would no longer follow from the sentence before it.
    successors = (report.get_neighbor(sentence, 1) for sentence in replaced.values())
    if any(other and other.statement.get_bits("reference") for other in successors):
        return None
    if not replaced and not removals:
        return [insert_sentence(report, finding.assertions, rng)]
    text = choose_item(finding.assertions, rng)
    if replaced:
        changes = _replace_sentences(report, list(replaced.values()), text)
        return changes and [*changes, *removals.values()]
    points = report.insertion_points
    point = next((point for point in points if point.index >= min(removals)), points[-1])
    changes = [*removals.values(), append_sentence(report, point, text)]
    return changes if _are_disjoint(changes) else None


def negate_finding(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Negate a finding in every sentence that asserts it."""
    for mention, sentences in _sample_separable_findings(report, rng):
        text = _build_negation(report, sentences[0], mention, rng)
        # In "No acute fracture. Old rib fracture." the report would negate the finding twice.
        is_new = text and mention.concept not in report.negated_concepts
        if is_new and (changes := _replace_sentences(report, sentences, text)):
            yield Edit(changes, topics=mention.concept.families)


def remove_finding(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Delete every sentence that asserts a finding."""
    for mention, sentences in _sample_separable_findings(report, rng):
        if changes := _replace_sentences(report, sentences, None):
            yield Edit(changes, topics=mention.concept.families)


def add_contradiction(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Add the opposite of a statement that stays in the report."""
    if not report.insertion_points:
        return
    claims: list[tuple[Sentence, Concept, Mention | None]] = [
        (sentence, mention.concept, mention)
        for sentence, mention in report.mentions
        if not mention.concept.is_device and mention.status is not Status.UNDETERMINED
    ]
    claims += [
        (sentence, report.vocabulary.findings[name], None)
        for sentence in report.sentences
        if sentence.statement.is_strictly_normal
        if sentence.statement.get_bits("normal") and not sentence.label
        for region in sorted(sentence.statement.normal_regions)
        for name in report.vocabulary.opposites.get(region, ())
    ]
    for sentence, finding, mention in shuffle_items(claims, rng):
        texts = finding.assertions
        if mention is not None and mention.status is Status.AFFIRMED:
            # A mask may hide a hedge, and negating an uncertain finding is not a contradiction.
            is_uncertain = sentence.statement.get_bits("hedge", "or", "mask")
            if is_uncertain or finding in report.negated_concepts:
                continue
            text = _build_negation(report, sentence, mention, rng)
            texts = (text,) if text else ()
        elif finding.families & report.topics or (
            mention and not negation.is_unqualified_negation(sentence, mention)
        ):
            continue
        if texts:
            change = insert_sentence(report, texts, rng)
            yield Edit([change], [sentence.char_range], finding.families)


def _sample_separable_findings(
    report: ParsedReport, rng: Generator
) -> Iterator[tuple[Mention, list[Sentence]]]:
    """Yield, in random order, each removable finding and the sentences that assert it.

    Each of those sentences has that finding as its sole content, and has no dependent sentence.
    """
    mentions: dict[Concept, Mention] = {}
    for sentence in report.editable_sentences:
        if mention := sentence.statement.sole_finding:
            mentions.setdefault(mention.concept, mention)
    for finding, mention in shuffle_items(mentions.items(), rng):
        sentences = report.find_assertions(finding.families)
        if all(
            (sole_finding := sentence.statement.sole_finding)
            and sole_finding.concept is finding
            and not report.has_dependent_sentence(sentence)
            for sentence in sentences
        ):
            yield mention, sentences


def _build_negation(
    report: ParsedReport, sentence: Sentence, mention: Mention, rng: Generator
) -> str | None:
    """Return a sentence that negates `mention`: the vocabulary's, or else a filled template."""
    if mention.concept.negations:
        return choose_item(mention.concept.negations, rng)
    templates = report.vocabulary.templates["denial"]
    if mention.form == "names" and templates:
        name = " ".join(sentence.statement.get_text(mention.span).split())
        if mention.span.start == 1 and name[1:2].islower():
            name = name[0].lower() + name[1:]
        return choose_item(templates, rng).replace("{}", name)
    return None


def _replace_sentences(
    report: ParsedReport, sentences: list[Sentence], text: str | None
) -> list[Change] | None:
    """Replace the first of `sentences` in each section with `text`, if any. Delete the others."""
    if len(sentences) > _MAX_REPLACED_SENTENCES:
        return None
    changes: list[Change] = []
    sections = set()
    for sentence in sorted(sentences, key=lambda sentence: sentence.index):
        if text and sentence.section not in sections:
            sections.add(sentence.section)
            changes.append(replace_sentence(report, sentence, text))
        elif removal := remove_sentence(report, sentence):
            changes += removal
        else:
            return None
    return changes if _are_disjoint(changes) else None


def _are_disjoint(changes: list[Change]) -> bool:
    return all(previous.end <= change.start for previous, change in pairwise(sorted(changes)))
