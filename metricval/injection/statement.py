"""Parse one sentence into phrases and mentions of concepts.

The parse is conservative. A finding counts as negated, or a sentence as having a single finding,
only if every word that could imply otherwise is in the vocabulary. The rules skip the rest.
"""

from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from metricval.injection import phrases
from metricval.injection.phrases import Span, make_bits
from metricval.injection.vocabulary import GENERAL_REGION, Concept, Vocabulary

# A longer sentence has probably lost its terminators, so negation scopes in it are unreliable.
_MAX_TOKENS = 120

# Groups of phrase kinds. The kinds are the keys of the vocabulary's [words] and [swaps].
VERBS = ("verb", "plural_verb")
STOPWORDS = ("filler", *VERBS)
_LOCATIONS = ("place", "side", "level", "bilateral")
QUALIFIERS = ("severity", "descriptor", "longstanding", "fixed", *_LOCATIONS)
SIZES = ("number", "unit", "dimension")
SEPARATORS = ("comma", "and", "or")


class Status(Enum):
    AFFIRMED = "affirmed"
    NEGATED = "negated"
    UNDETERMINED = "undetermined"


class Mention(NamedTuple):
    concept: Concept
    span: Span
    status: Status
    # "names" for a noun, "states" for "the heart is enlarged", "hints" for indirect evidence.
    form: str

    @property
    def is_negated(self) -> bool:
        return self.status is Status.NEGATED


class Statement:
    """A sentence without its terminator: its tokens, phrases, and mentions of concepts."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        matches = list(phrases.TOKEN_PATTERN.finditer(text))
        words = [match[0].lower() for match in matches]
        self.text = text
        self.tokens = [phrases.START_TOKEN, *words, phrases.END_TOKEN]
        self.end_index = len(self.tokens) - 1
        # Each token's start and end in `text`.
        self.offsets = [(0, 0), *[match.span() for match in matches], (len(text), len(text))]
        self._spans = _drop_inside_fixed_phrases(vocabulary.lexicon.find(self.tokens))
        commas = [Span(index, index + 1) for index, word in enumerate(words, 1) if word == ","]
        numbers = [
            Span(index, index + 1) for index, word in enumerate(words, 1) if word[0].isdigit()
        ]
        self._bits = {
            kind: phrases.merge_spans(spans, len(self.tokens))
            for kind, spans in {"comma": commas, "number": numbers, **self._spans}.items()
        }
        self.mentions = list(self._find_mentions())

    def get_spans(self, kind: str) -> list[Span]:
        return self._spans.get(kind, [])

    def get_bits(self, *kinds: str) -> int:
        """Return the bitset of the tokens that are in a phrase of any of `kinds`."""
        bits = 0
        for kind in kinds:
            bits |= self._bits.get(kind, 0)
        return bits

    def get_form_bits(self, concept: Concept, form: str) -> int:
        """Return the bitset of the tokens that match the concept's "hints", "parts" or "states"."""
        return self.get_bits(f"{form} {concept.key}")

    def get_text(self, span: Span) -> str:
        return self.text[self.offsets[span.start][0] : self.offsets[span.end - 1][1]]

    def contains_only(self, allowed_bits: int) -> bool:
        """Return True if every token but the two sentinels is in `allowed_bits`."""
        return not make_bits(1, self.end_index) & ~allowed_bits

    def is_preceded_by(self, span: Span, *kinds: str) -> bool:
        """Return True if the token before `span` is of any of `kinds`."""
        return bool(self.get_bits(*kinds) << 1 >> span.start & 1)

    def is_affirmed(self, span: Span) -> bool:
        """Return True if `span` is outside the scope of every negation and condition."""
        if not self._has_reliable_scope:
            return False
        prefix_bits = make_bits(0, span.end)
        cue_end = (self.get_bits("negation") & prefix_bits).bit_length()
        return not cue_end or (self.get_bits("break") & prefix_bits).bit_length() > cue_end

    def is_contralateral_to(self, other: Statement) -> bool:
        """Return True if both statements name a side, and they have none in common."""
        sides = {span.value for span in self.get_spans("side")}
        other_sides = {span.value for span in other.get_spans("side")}
        return bool(sides and other_sides) and sides.isdisjoint(other_sides)

    def can_restate(self, other: Statement) -> bool:
        """Return True if one's concepts are a subset of the other's, and their sites can match."""
        smaller, larger = sorted((self.concepts, other.concepts), key=len)
        sites_differ = self._sites and other._sites and self._sites.isdisjoint(other._sites)
        return bool(smaller) and smaller <= larger and not sites_differ

    @cached_property
    def _sites(self) -> frozenset[str]:
        bits = self.get_bits("place", "region") & ~self.get_bits("name")
        return frozenset(token for index, token in enumerate(self.tokens) if bits >> index & 1)

    @property
    def is_heading(self) -> bool:
        return self.tokens[-2] == ":"

    @cached_property
    def _has_reliable_scope(self) -> bool:
        is_sentence = len(self.tokens) <= _MAX_TOKENS and not self.is_heading
        return is_sentence and not self.get_bits("conditional", "negation_after")

    @cached_property
    def families(self) -> frozenset[str]:
        """The families of the mentioned concepts, including the negated ones."""
        return frozenset().union(*(mention.concept.families for mention in self.mentions))

    @cached_property
    def affirmed(self) -> list[Mention]:
        return [mention for mention in self.mentions if mention.status is Status.AFFIRMED]

    @cached_property
    def concepts(self) -> frozenset[Concept]:
        """The affirmed concepts."""
        return frozenset(mention.concept for mention in self.affirmed)

    @cached_property
    def topics(self) -> frozenset[str]:
        """The families of the concepts that the sentence may assert."""
        concepts = (mention.concept for mention in self.mentions if not mention.is_negated)
        return frozenset().union(*(concept.families for concept in concepts))

    @cached_property
    def sole_finding(self) -> Mention | None:
        """The finding's mention, if the sentence asserts one finding and nothing else."""
        if not self.affirmed or self.get_bits("hedge", "normal", "reference", "or"):
            return None
        finding = self.affirmed[0]
        if finding.concept.is_device or (self.get_bits("comparison") and self.get_bits("and")):
            return None
        kinds = (*STOPWORDS, *QUALIFIERS, *SIZES, *SEPARATORS, "comparison", "region")
        allowed_bits = self.get_bits(*kinds)
        for mention in self.mentions:
            if mention.form != "hints" and mention.concept is not finding.concept:
                return None
            if mention.concept.is_related_to(finding.concept):
                allowed_bits |= mention.span.bits
        return finding if self.contains_only(allowed_bits) else None

    @cached_property
    def normal_regions(self) -> frozenset[str]:
        """The regions that the sentence may describe as normal."""
        negates_abnormality = self.get_bits("negation") and self.get_bits("abnormality")
        if not self.get_bits("normal") and not negates_abnormality:
            return frozenset()
        name_bits = self.get_bits("name")
        regions = [span.value for span in self.get_spans("region") if not span.bits & name_bits]
        return frozenset(regions or ([] if self.get_bits("name", "mask") else [GENERAL_REGION]))

    @cached_property
    def is_strictly_normal(self) -> bool:
        """Whether the sentence describes its regions as normal, with no exception or addition."""
        allowed_bits = self.get_bits(*STOPWORDS, "comma", "and", "region")
        if self.get_bits("abnormality"):
            # In "chronic lung disease without acute abnormality", only the second is negated.
            cue_start = next((cue.start for cue in self.get_spans("negation")), len(self.tokens))
            scope_bits = make_bits(cue_start, len(self.tokens))
            allowed_bits |= self.get_bits("negation", "abnormality", "descriptor") & scope_bits
        else:
            allowed_bits |= self.get_bits("normal")
        is_normal = bool(self.normal_regions) and not self.get_bits("name")
        return is_normal and self.contains_only(allowed_bits)

    @cached_property
    def is_self_contained(self) -> bool:
        """Whether the sentence has a subject and refers to no other sentence."""
        has_subject = self.get_bits("name", "region") or self.affirmed or self.normal_regions
        return bool(has_subject) and not self.get_bits("reference", "conditional")

    def _find_mentions(self) -> Iterator[Mention]:
        if len(self.tokens) > _MAX_TOKENS:
            span_by_value = {span.value: span for spans in self._spans.values() for span in spans}
            for value, span in span_by_value.items():
                if isinstance(value, Concept):
                    yield Mention(value, span, Status.UNDETERMINED, "hints")
            return
        name_bits = self.get_bits("name")
        for span in self.get_spans("name"):
            yield Mention(span.value, span, self._get_status(span), "names")
        for kind, spans in self._spans.items():
            if kind.startswith("hints "):
                for span in spans:
                    if span.bits & ~name_bits:
                        is_negated = self._get_status(span) is Status.NEGATED
                        status = Status.NEGATED if is_negated else Status.UNDETERMINED
                        yield Mention(span.value, span, status, "hints")
            elif kind.startswith("states "):
                for span in spans:
                    parts = self.get_spans(f"parts {span.value.key}")
                    if parts and not span.bits & name_bits:
                        yield self._match_state(span, parts)

    def _match_state(self, state: Span, parts: list[Span]) -> Mention:
        """Pair `state`, such as "enlarged", with the one of `parts` that it describes."""
        allowed_bits = self.get_bits(*STOPWORDS, "severity", "comparison", "side", "descriptor")
        for part in parts:
            span = Span(min(part.start, state.start), max(part.end, state.end))
            if not span.bits & ~(allowed_bits | part.bits | state.bits):
                return Mention(state.value, span, self._get_status(span), "states")
        return Mention(state.value, state, Status.UNDETERMINED, "hints")

    def _get_status(self, span: Span) -> Status:
        if self.is_affirmed(span):
            return Status.AFFIRMED
        cue_end = (self.get_bits("negation") & make_bits(0, span.start)).bit_length()
        if not self._has_reliable_scope or not cue_end:
            return Status.UNDETERMINED
        # An unknown word may be the cue's real target, as in "no change in the effusion".
        gap_bits = make_bits(cue_end, span.start)
        if gap_bits & ~self.get_bits("filler", *QUALIFIERS, *SEPARATORS, "name"):
            return Status.UNDETERMINED
        # "No pneumothorax, small effusion" is not a list: only "or" extends the cue's scope.
        separator_end = (gap_bits & self.get_bits(*SEPARATORS)).bit_length()
        if separator_end and not self.get_bits("or") >> (separator_end - 1):
            return Status.UNDETERMINED
        return Status.NEGATED


def _drop_inside_fixed_phrases(spans_by_kind: dict[str, list[Span]]) -> dict[str, list[Span]]:
    """Drop the spans inside a fixed phrase: the "small" of "small bowel" is not a severity."""
    fixed_spans = spans_by_kind.get("fixed")
    if not fixed_spans:
        return spans_by_kind
    indices = {index for start, end, _ in fixed_spans for index in range(start, end)}
    return {
        kind: [span for span in spans if not indices.issuperset(range(span.start, span.end))]
        for kind, spans in spans_by_kind.items()
    } | {"fixed": fixed_spans}
