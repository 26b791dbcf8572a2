"""A parsed report: its sentences, and queries that span several of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from metricval.injection.phrases import Span
from metricval.injection.statement import Mention, Statement
from metricval.injection.vocabulary import Concept, Vocabulary

# An edit is checked against every sentence on its topic. Skipping a topic with more sentences
# than any real report has keeps the running time linear in the report's length.
_MAX_SENTENCES_PER_TOPIC = 40


@dataclass(slots=True)
class Sentence:
    """A statement and its character offsets: `<outer_start>2. <start>No edema<end>.<outer_end>`."""

    statement: Statement
    index: int
    section: int
    # The label that governs it in a structured report, such as "Left lung:".
    label: Statement | None
    outer_start: int
    start: int
    end: int
    outer_end: int
    list_number: str | None

    @property
    def char_range(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def is_list_item(self) -> bool:
        return self.outer_start != self.start

    @property
    def is_terminated(self) -> bool:
        return self.outer_end > self.end

    def locate(self, span: Span) -> tuple[int, int]:
        """Return the start and end offsets of `span` in the report."""
        offsets = self.statement.offsets
        return self.start + offsets[span.start][0], self.start + offsets[span.end - 1][1]


@dataclass
class ParsedReport:
    """A report's text, and its sentences outside the ignored sections."""

    text: str
    sentences: list[Sentence]
    vocabulary: Vocabulary

    @cached_property
    def mentions(self) -> list[tuple[Sentence, Mention]]:
        return list_mentions(self.sentences)

    @cached_property
    def concepts(self) -> frozenset[Concept]:
        """The mentioned concepts, including the negated ones."""
        return frozenset(mention.concept for _, mention in self.mentions)

    @cached_property
    def negated_concepts(self) -> frozenset[Concept]:
        return frozenset(mention.concept for _, mention in self.mentions if mention.is_negated)

    @cached_property
    def topics(self) -> frozenset[str]:
        """The families of the concepts that the report may assert."""
        return frozenset().union(*(sentence.statement.topics for sentence in self.sentences))

    @cached_property
    def editable_sentences(self) -> list[Sentence]:
        """The sentences in which an edit may change the meaning."""
        return [
            sentence
            for sentence in self.sentences
            if not self.exceeds_topic_limit(sentence.statement.families)
        ]

    @cached_property
    def insertion_points(self) -> list[Sentence]:
        """The sentences that a new one can follow without separating a dependent sentence."""
        return [
            sentence
            for sentence in self.sentences
            if not sentence.statement.is_heading and not self.has_dependent_sentence(sentence)
        ]

    @cached_property
    def is_lowercase(self) -> bool:
        return self.remove_masks(self.text).islower()

    @cached_property
    def uppercase_text(self) -> str:
        """The text without masks if it is all uppercase, and otherwise an empty string."""
        return self.remove_masks(self.text).strip() if self.text.isupper() else ""

    @cached_property
    def is_tokenized(self) -> bool:
        """Whether a space precedes most sentence terminators."""
        ends = [sentence.end for sentence in self.sentences if sentence.is_terminated]
        return 2 * sum(self.text[end].isspace() for end in ends) > len(ends)

    @cached_property
    def _indices_by_family(self) -> defaultdict[str, list[int]]:
        indices = defaultdict(list)
        for sentence in self.sentences:
            for family in sentence.statement.families:
                indices[family].append(sentence.index)
        return indices

    def remove_masks(self, text: str) -> str:
        """Remove de-identification placeholders, such as "XXXX", from `text`."""
        for mask in self.vocabulary.masks:
            text = text.replace(mask, "")
        return text

    def exceeds_topic_limit(self, families: Iterable[str]) -> bool:
        indices = self._indices_by_family
        return any(len(indices[family]) > _MAX_SENTENCES_PER_TOPIC for family in families)

    def find_sentences(self, families: Iterable[str]) -> list[Sentence]:
        """Return the sentences that mention any of `families`, in order."""
        indices = {index for family in families for index in self._indices_by_family[family]}
        return [self.sentences[index] for index in sorted(indices)]

    def find_assertions(self, families: frozenset[str]) -> list[Sentence]:
        """Return the sentences that may assert a concept of `families`."""
        sentences = self.find_sentences(families)
        return [sentence for sentence in sentences if families & sentence.statement.topics]

    def find_restatements(self, sentence: Sentence) -> list[Sentence]:
        """Return the other sentences that may describe the same concept, as an impression does.

        Changing one description and not the others would create a contradiction.
        """
        statement = sentence.statement
        others = [
            other for other in self.find_assertions(statement.topics) if other is not sentence
        ]
        section_concepts = frozenset().union(
            *(other.statement.concepts for other in others if other.section == sentence.section)
        )

        def is_restatement(other: Sentence) -> bool:
            if other.statement.is_contralateral_to(statement):
                return False
            if other.section == sentence.section:
                return other.statement.can_restate(statement)
            # "Thoracic spine:" and "Lumbar spine:" describe different structures.
            if other.label and sentence.label:
                return False
            # An impression may call a consolidation pneumonia, unless the findings list both.
            concepts = other.statement.concepts
            return bool(concepts & statement.concepts) or concepts.isdisjoint(section_concepts)

        return list(filter(is_restatement, others))

    def get_neighbor(self, sentence: Sentence, step: int) -> Sentence | None:
        """Return the sentence at `sentence.index + step`, if it is in the same section."""
        index = sentence.index + step
        if 0 <= index < len(self.sentences) and self.sentences[index].section == sentence.section:
            return self.sentences[index]
        return None

    def has_dependent_sentence(self, sentence: Sentence) -> bool:
        """Return True if the next sentence may refer to `sentence`."""
        following = self.get_neighbor(sentence, 1)
        return following is not None and not following.statement.is_self_contained


def list_mentions(sentences: Iterable[Sentence]) -> list[tuple[Sentence, Mention]]:
    return [
        (sentence, mention) for sentence in sentences for mention in sentence.statement.mentions
    ]
