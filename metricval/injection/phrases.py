"""Tokenize text, and match a vocabulary's phrases against the tokens.

A set of tokens is an integer bitset, called "bits" in names: bit i is set for token i.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

# A hyphen is a separator, so "air-space" matches "air space" and "left-sided" contains "left".
TOKEN_PATTERN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+(?:['’][^\W\d]+)?|[^\w\s-]")
# Sentinels around every sentence, written ^ and $ in a phrase.
START_TOKEN = "<s>"
END_TOKEN = "</s>"
_ANCHORS = {"^": START_TOKEN, "$": END_TOKEN}
_ALTERNATION = re.compile(r"\[([^\[\]]*)\]")
_MAX_EXPANSIONS = 5_000


class Span(NamedTuple):
    """The tokens from `start` up to but excluding `end`, and their value in the lexicon."""

    start: int
    end: int
    value: Any = None

    @property
    def bits(self) -> int:
        return make_bits(self.start, self.end)


def make_bits(start: int, end: int) -> int:
    """Return the bitset of the tokens from `start` up to but excluding `end`."""
    return (1 << end) - (1 << start) if end > start else 0


def merge_spans(spans: Iterable[Span], token_count: int) -> int:
    """Return the union of the bitsets of `spans`, in time linear in `token_count`."""
    digits = bytearray(b"0" * token_count)
    for start, end, _ in spans:
        digits[start:end] = b"1" * (end - start)
    return int(digits[::-1], 2)


def expand_pattern(pattern: str) -> list[str]:
    """Expand the alternations in `pattern`: "[left|right] rib[s|]" gives four phrases."""
    segments = _ALTERNATION.split(pattern)
    if any(symbol in literal for literal in segments[::2] for symbol in "[]|"):
        raise ValueError("has unmatched or nested brackets. Write alternatives as [left|right]")
    alternatives = [segment.split("|") for segment in segments]
    if prod(map(len, alternatives)) > _MAX_EXPANSIONS:
        raise ValueError(f"expands to more than {_MAX_EXPANSIONS:,} phrases. Split the pattern")
    return ["".join(combination) for combination in product(*alternatives)]


class Lexicon:
    """A trie of tokens that matches phrases of every kind in one pass over a sentence."""

    def __init__(self) -> None:
        # A node maps a token to its child, and None to {kind: value} where a phrase ends.
        self._root: dict[str | None, Any] = {}
        self.words: set[str] = set()

    def add(self, phrase: str, kind: str, value: object = None) -> None:
        tokens = [_ANCHORS.get(token, token) for token in TOKEN_PATTERN.findall(phrase.lower())]
        if not set(tokens) - {START_TOKEN, END_TOKEN}:
            raise ValueError("has an empty phrase. Remove it")
        self.words.update(tokens)
        node = self._root
        for token in tokens:
            node = node.setdefault(token, {})
        if node.setdefault(None, {}).setdefault(kind, value) != value:
            raise ValueError(f'redefines "{phrase}". Remove one of the two definitions')

    def find(self, tokens: Sequence[str]) -> dict[str, list[Span]]:
        """Return each kind's leftmost-longest matches. Those of different kinds may overlap."""
        spans_by_kind: dict[str, list[Span]] = {}
        for start, token in enumerate(tokens):
            node = self._root.get(token)
            end = start + 1
            while node is not None:
                for kind, value in node.get(None, {}).items():
                    spans = spans_by_kind.setdefault(kind, [])
                    if spans and spans[-1].start == start:
                        spans[-1] = Span(start, end, value)
                    elif not spans or spans[-1].end <= start:
                        spans.append(Span(start, end, value))
                node = node.get(tokens[end]) if end < len(tokens) else None
                end += 1
        return spans_by_kind
