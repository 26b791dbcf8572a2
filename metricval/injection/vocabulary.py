"""Load and validate a vocabulary: the injector's data for one language and body part."""

import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metricval.errors import InputError, quote_value, suggest_name
from metricval.injection.phrases import Lexicon, expand_pattern
from metricval.options import StrPath

BUILT_IN_VOCABULARY = Path(__file__).with_name("chest_english.toml")

# The region of a normal statement that names none, such as "No acute disease".
GENERAL_REGION = "general"

_WORD_KINDS = """negation negation_after conditional break hedge comparison normal abnormality
    filler descriptor longstanding place and or verb plural_verb reference bilateral one_sided
    fixed mask unit dimension tip real_word"""
_SWAP_KINDS = "side level severity homophone paraphrase add_hedge drop_hedge drop_comparison"
_VALID_KEYS = {
    "words": _WORD_KINDS.split(),
    "layout": ["headings", "ignored_headings", "abbreviations", "unfinished"],
    "grammar": ["articles", "vowel_sound", "plural"],
    "swaps": _SWAP_KINDS.split(),
    "templates": ["denial", "hedge", "changed", "unchanged"],
    "regions": ["names", "opposites"],
    "findings": ["names", "parts", "states", "hints", "families", "regions", "present", "absent"],
    "devices": ["names", "hints", "families", "present", "instead", "positions"],
}


@dataclass(frozen=True, eq=False)
class Concept:
    """A finding or a device. Two concepts that share a family may denote the same thing."""

    key: str
    is_device: bool
    families: frozenset[str]
    regions: frozenset[str]
    assertions: tuple[str, ...]
    """Sentences that assert the concept: the key `present`."""
    negations: tuple[str, ...]
    """Sentences that negate the concept: the key `absent`."""
    wrong_names: tuple[str, ...]
    """Names of other devices: the key `instead`."""
    positions: tuple[str, ...]
    """Names of the [positions] tables that list the device's sites."""

    def is_related_to(self, other: Concept) -> bool:
        return not self.families.isdisjoint(other.families)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    lexicon: Lexicon
    findings: dict[str, Concept]
    devices: dict[str, Concept]
    opposites: dict[str, tuple[str, ...]]
    templates: dict[str, tuple[str, ...]]
    layout: dict[str, tuple[str, ...]]
    masks: tuple[str, ...]
    articles: tuple[str, ...]
    vowel_sound: re.Pattern[str]
    plural: re.Pattern[str]


def load_vocabulary(path: StrPath | None = None) -> Vocabulary:
    """Load the TOML file at `path`, by default the vocabulary for English chest radiographs."""
    path = BUILT_IN_VOCABULARY if path is None else Path(path)
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        hint = "Set `vocabulary=` to the path of a TOML file."
        raise InputError(f"{path}: cannot read the vocabulary ({error.strerror}). {hint}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the vocabulary is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: the vocabulary is not valid TOML: {error}.") from None
    return _build_vocabulary(_TomlTable(content, path, "").check_keys([*_VALID_KEYS, "positions"]))


@dataclass(frozen=True)
class _TomlTable:
    """A TOML table, with the file path and the dotted key prefix for its error messages."""

    content: dict[str, Any]
    path: Path
    prefix: str

    def make_error(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.path}: {self.prefix}{key} {problem}")

    @contextmanager
    def translate_errors(self, key: str) -> Iterator[None]:
        """Convert a ValueError to an InputError that names `key`."""
        try:
            yield
        except ValueError as error:
            raise self.make_error(key, f"{error}.") from None

    def check_keys(self, valid_keys: Collection[str]) -> _TomlTable:
        for key in self.content:
            if key not in valid_keys:
                raise self.make_error(key, f"is not a valid key. {suggest_name(key, valid_keys)}")
        return self

    def get_table(self, key: str) -> _TomlTable:
        content = self.content.get(key, {})
        if not isinstance(content, dict):
            raise self.make_error(key, f"must be a table. Start it with [{self.prefix}{key}].")
        return _TomlTable(content, self.path, f"{self.prefix}{key}.")

    def get_entries(self, key: str) -> dict[str, _TomlTable]:
        table = self.get_table(key)
        return {name: table.get_table(name).check_keys(_VALID_KEYS[key]) for name in table.content}

    def get_phrases(self, key: str) -> tuple[str, ...]:
        patterns = self.content.get(key, [])
        if not isinstance(patterns, list) or not all(isinstance(item, str) for item in patterns):
            raise self.make_error(key, 'must be a list of strings, such as ["left", "right"].')
        with self.translate_errors(key):
            return tuple(phrase for pattern in patterns for phrase in expand_pattern(pattern))

    def get_nonempty_phrases(self, key: str) -> tuple[str, ...]:
        """Return the phrases without trailing periods, for insertion into a report."""
        phrases = self.get_phrases(key)
        if not all(phrase.strip(" .") for phrase in phrases):
            raise self.make_error(key, "has an empty phrase. Remove it.")
        return tuple(phrase.rstrip(" .") for phrase in phrases)

    def get_names(self, key: str, valid_names: Collection[str], table: str) -> tuple[str, ...]:
        """Return the phrases, each of which must name an entry of `table`."""
        names = self.get_phrases(key)
        for name in names:
            if name not in valid_names:
                hint = suggest_name(name, valid_names) if valid_names else "Add it there."
                problem = f"names {quote_value(name)}, which is not in [{table}]. {hint}"
                raise self.make_error(key, problem)
        return names

    def compile_pattern(self, key: str) -> re.Pattern[str]:
        """Compile the regular expression. If `key` is missing, the result never matches."""
        try:
            return re.compile(self.content.get(key, "(?!)"), re.IGNORECASE)
        except re.error, TypeError:
            raise self.make_error(key, "must be a regular expression, in quotes.") from None

    def register_phrases(self, lexicon: Lexicon, key: str, kind: str, value: object = None) -> None:
        phrases = self.get_phrases(key)
        with self.translate_errors(key):
            for phrase in phrases:
                lexicon.add(phrase, kind, value)


def _build_vocabulary(root: _TomlTable) -> Vocabulary:
    lexicon = Lexicon()
    words, layout, grammar, swaps, templates = (
        root.get_table(name).check_keys(_VALID_KEYS[name])
        for name in ("words", "layout", "grammar", "swaps", "templates")
    )
    if not words.get_phrases("negation"):
        raise words.make_error("negation", 'is missing. List the negation cues, such as ["no"].')
    for kind in words.content:
        words.register_phrases(lexicon, kind, kind)
    for kind in swaps.content:
        _register_substitutions(lexicon, swaps.get_table(kind), kind)
    positions = root.get_table("positions")
    for name in positions.content:
        _register_substitutions(lexicon, positions.get_table(name), f"position {name}")

    regions = root.get_entries("regions")
    findings = root.get_entries("findings")
    for name, region in regions.items():
        region.register_phrases(lexicon, "names", "region", name)
    assertable_names = [name for name, entry in findings.items() if entry.get_phrases("present")]
    if len(grammar.get_phrases("articles")) not in (0, 2):
        raise grammar.make_error("articles", 'must have two words, as in ["a", "an"], or none.')
    for key in ("denial", "hedge"):
        if not all("{}" in template for template in templates.get_phrases(key)):
            raise templates.make_error(key, "must contain {}, the placeholder for report text.")
    return Vocabulary(
        lexicon=lexicon,
        findings=_build_concepts(root, "findings", lexicon),
        devices=_build_concepts(root, "devices", lexicon),
        opposites={
            name: entry.get_names("opposites", assertable_names, "findings, with the key present")
            for name, entry in regions.items()
        },
        templates={key: templates.get_nonempty_phrases(key) for key in _VALID_KEYS["templates"]},
        layout={key: layout.get_nonempty_phrases(key) for key in _VALID_KEYS["layout"]},
        masks=words.get_phrases("mask"),
        articles=grammar.get_nonempty_phrases("articles"),
        vowel_sound=grammar.compile_pattern("vowel_sound"),
        plural=grammar.compile_pattern("plural"),
    )


def _register_substitutions(lexicon: Lexicon, table: _TomlTable, kind: str) -> None:
    """Register each key of `table`. Only a "drop_" kind may have an empty replacement."""
    get_replacements = table.get_phrases if kind.startswith("drop_") else table.get_nonempty_phrases
    for pattern in table.content:
        replacements = get_replacements(pattern)
        with table.translate_errors(pattern):
            for phrase in expand_pattern(pattern):
                if phrase.strip("^$ ").lower() in map(str.lower, replacements):
                    raise ValueError("is its own replacement. Remove it from the list")
                lexicon.add(phrase, kind, replacements)


def _build_concepts(root: _TomlTable, key: str, lexicon: Lexicon) -> dict[str, Concept]:
    regions = [*root.get_table("regions").content, GENERAL_REGION]
    positions = root.get_table("positions").content
    concepts = {}
    for name, entry in root.get_entries(key).items():
        if not any(entry.get_phrases(form) for form in ("names", "hints", "parts")):
            raise entry.make_error("names", "is missing. List the phrases that reports use for it.")
        if bool(entry.get_phrases("parts")) != bool(entry.get_phrases("states")):
            raise entry.make_error("parts", "and states require each other. Set both, or neither.")
        concept = concepts[name] = Concept(
            key=f"{key}.{name}",
            is_device=key == "devices",
            families=frozenset((name, *entry.get_phrases("families"))),
            regions=frozenset(entry.get_names("regions", regions, "regions")),
            assertions=entry.get_nonempty_phrases("present"),
            negations=entry.get_nonempty_phrases("absent"),
            wrong_names=entry.get_nonempty_phrases("instead"),
            positions=entry.get_names("positions", positions, "positions"),
        )
        entry.register_phrases(lexicon, "names", "name", concept)
        # Several concepts may share a hint, a part or a state, so each has its own kinds.
        for form in ("hints", "parts", "states"):
            entry.register_phrases(lexicon, form, f"{form} {concept.key}", concept)
    return concepts
