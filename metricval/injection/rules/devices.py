"""Errors about lines, tubes and implants."""

from collections.abc import Iterator

from numpy.random import Generator

from metricval.injection.edits import Edit
from metricval.injection.parsed_report import ParsedReport, Sentence, list_mentions
from metricval.injection.phrases import Span
from metricval.injection.random_sampling import shuffle_items
from metricval.injection.rules.attributes import swap_side_or_level
from metricval.injection.rules.edit_positions import Position, insert_sentence, substitute_phrases
from metricval.injection.statement import Mention, Statement, Status
from metricval.injection.text_edits import replace_phrase
from metricval.injection.vocabulary import Concept


def add_device(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Add a device of a family that the report does not mention, even as removed."""
    if not report.insertion_points:
        return
    for device in shuffle_items(report.vocabulary.devices.values(), rng):
        if device.assertions and not any(map(device.is_related_to, report.concepts)):
            yield Edit([insert_sentence(report, device.assertions, rng)], topics=device.families)


def rename_device(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Replace every name of a device with the name of one that the report lacks."""
    for _, device in shuffle_items(_find_asserted_devices(report), rng):
        mentions = [
            (sentence, mention)
            for sentence, mention in list_mentions(report.find_sentences(device.families))
            if mention.concept is device and mention.form == "names"
        ]
        if not all(_can_rename(sentence.statement, mention) for sentence, mention in mentions):
            continue
        for name in shuffle_items(device.wrong_names, rng):
            added = Statement(name, report.vocabulary)
            concepts = (mention.concept for mention in added.mentions if mention.form == "names")
            if report.concepts.isdisjoint(concepts):
                changes = [
                    replace_phrase(report, sentence, mention.span, name)
                    for sentence, mention in mentions
                ]
                yield Edit(changes, topics=device.families | added.families)
                break


def _can_rename(statement: Statement, mention: Mention) -> bool:
    """Return True if `mention` is affirmed, and is not part of a compound like "pacemaker/ICD"."""
    adjacent_bits = mention.span.bits << 1 | mention.span.bits >> 1
    return mention.status is Status.AFFIRMED and not any(
        other is not mention
        and other.concept.is_device
        and other.form == "names"
        and (other.concept.is_related_to(mention.concept) or other.span.bits & adjacent_bits)
        for other in statement.mentions
    )


def move_device(report: ParsedReport, rng: Generator) -> Iterator[Edit]:
    """Move a device's tip to another site or, failing that, the device to the other side."""
    for sentence, device in shuffle_items(_find_asserted_devices(report), rng):
        sites = _find_sites(report, sentence, device)
        # With two sites, as in "from the atrium to the SVC", a swap could duplicate one.
        if len(sites) == 1 and (replacements := sites[0][1].value):
            for other in report.find_restatements(sentence):
                if device in other.statement.concepts:
                    sites += _find_sites(report, other, device)
            if all(site.value == replacements and _can_swap(other, site) for other, site in sites):
                yield Edit(substitute_phrases(report, sites, rng), topics=device.families)
                continue
        has_only_devices = all(concept.is_device for concept in sentence.statement.concepts)
        if has_only_devices and (changes := swap_side_or_level(report, sentence, "side", rng)):
            yield Edit(changes, topics=device.families)


def _find_sites(report: ParsedReport, sentence: Sentence, device: Concept) -> list[Position]:
    """Return the sites of `device` in `sentence`, and in the next one if that describes the tip."""
    following = report.get_neighbor(sentence, 1)
    scope = [sentence]
    if (
        following
        and following.statement.get_bits("tip")
        and not following.statement.get_bits("name")
    ):
        scope.append(following)
    return [
        (other, span)
        for other in scope
        for table in device.positions
        for span in other.statement.get_spans(f"position {table}")
    ]


def _can_swap(sentence: Sentence, site: Span) -> bool:
    """Return True if `site` is affirmed, with no modifier like "distal" to mismatch a new site."""
    has_modifier = sentence.statement.is_preceded_by(site, "side", "place", "level", "mask")
    return sentence.statement.is_affirmed(site) and not has_modifier


def _find_asserted_devices(report: ParsedReport) -> list[tuple[Sentence, Concept]]:
    return [
        (sentence, mention.concept)
        for sentence in report.editable_sentences
        for mention in sentence.statement.affirmed
        if mention.concept.is_device and not sentence.statement.get_bits("hedge")
    ]
