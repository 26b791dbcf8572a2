"""A site's own protocol: read its TOML file, validate it, and build the `Protocol`."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from metricval import limits
from metricval.errors import InputError, quote_value, suggest_name
from metricval.options import StrPath
from metricval.rating.protocols import COLLECTED_COLUMNS, DEFAULT_TITLE, PROTOCOLS, Protocol
from metricval.tables.table import normalize_column_name
from metricval.taxonomy import SIGNIFICANCE_LEVELS

type ProtocolRecord = str | dict[str, Any]
"""A built-in protocol's name, or the content of a site's TOML file."""

_MAX_COUNT_COLUMNS = 200
# Excel's limit for the comma-separated choices of a cell.
_MAX_CHOICE_CHARACTERS = 255
# Columns that `collect` also uses while it matches the entries to their pairs.
_RESERVED_COLUMNS = (*COLLECTED_COLUMNS, "pair_id", "pair_index", "system", "done", "file")


class Term(NamedTuple):
    """A level or a category."""

    name: str
    label: str
    definition: str


def read_protocol_record(source: StrPath) -> ProtocolRecord:
    """Return `source` if it names a built-in protocol, or else its file's validated content."""
    if isinstance(source, str) and source in PROTOCOLS:
        return source
    if not (isinstance(source, os.PathLike) or str(source).lower().endswith(".toml")):
        hint = suggest_name(str(source), PROTOCOLS)
        problem = f"Unknown protocol {quote_value(source)}."
        raise InputError(f"{problem} {hint} `protocol=` also takes a .toml file.")
    path = Path(source).expanduser()
    try:
        record = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        build_protocol(record)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check `protocol=`.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = "A name with spaces or with letters other than A to Z needs quotation marks."
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return record


def build_protocol(record: ProtocolRecord) -> Protocol:
    """Return the protocol of `record`. Raise `InputError` if a site's record is invalid."""
    if isinstance(record, str):
        return PROTOCOLS[record]
    _check_keys(record, ("title", "instructions", "levels", "categories"), "")
    title = _get_text(record, "title", "", DEFAULT_TITLE)
    task = _get_text(record, "instructions", "")
    levels = _parse_terms(record, "levels")
    if "categories" in record:
        return _build_count_protocol(title, task, levels, _parse_terms(record, "categories"))
    return _build_choice_protocol(title, task, levels)


def _build_count_protocol(
    title: str, task: str, levels: list[Term], categories: list[Term]
) -> Protocol:
    if (column_count := len(levels) * len(categories)) > _MAX_COUNT_COLUMNS:
        raise InputError(
            f"levels and categories give {column_count:,} columns, and the limit is "
            f"{_MAX_COUNT_COLUMNS}. Merge some of them."
        )
    columns = [
        (f"{level.name}_{category.name}", f"{level.label}\n{category.label}")
        for level in levels
        for category in categories
    ]
    totals = {
        level.name: tuple(f"{level.name}_{category.name}" for category in categories)
        for level in levels
    }
    _check_unique([*_RESERVED_COLUMNS, *totals, *(name for name, _ in columns)], "column name")
    _check_unique((heading for _, heading in columns), "heading")
    entries = dict(columns)
    # `validate` itself adds the significant and the insignificant errors.
    if set(totals) != set(SIGNIFICANCE_LEVELS):
        totals["total"] = tuple(entries)
    definitions = {
        heading: {term.label: term.definition for term in terms}
        for heading, terms in (("Levels", levels), ("Categories", categories))
    }
    return Protocol(task, entries, definitions, totals=totals, title=title)


def _build_choice_protocol(title: str, task: str, levels: list[Term]) -> Protocol:
    if not 2 <= len(levels) <= limits.MAX_ORDINAL_LEVELS:
        raise InputError(
            f"without categories, levels must have from 2 to {limits.MAX_ORDINAL_LEVELS} entries, "
            f"got {len(levels)}."
        )
    for level in levels:
        # A choice starts with its index, and commas separate the choices of a cell.
        if re.search(r'^\d+(\s|$)|[,"]', level.label):
            raise InputError(
                f"levels.{level.name} needs a label that does not start with a number, and has no "
                "comma or quotation mark."
            )
    choices = tuple(f"{index} {level.label}" for index, level in enumerate(levels))
    if (length := len(",".join(choices))) > _MAX_CHOICE_CHARACTERS:
        raise InputError(
            f"the numbered labels of levels have {length:,} characters, and Excel's limit is "
            f"{_MAX_CHOICE_CHARACTERS}. Shorten them."
        )
    definitions = {choice: level.definition for choice, level in zip(choices, levels, strict=True)}
    return Protocol(task, {"severity": "Severity"}, {"Levels": definitions}, choices, title=title)


def _parse_terms(record: dict[str, Any], key: str) -> list[Term]:
    if not (isinstance(table := record.get(key), dict) and table):
        raise InputError(f'expected a table [{key}], with lines of the form name = "definition".')
    terms = []
    for name, value in table.items():
        prefix = f"{key}.{name}."
        if not re.fullmatch(r"\w[^,\n]*", name):
            problem = "must start with a letter or a digit, and have no comma"
            raise InputError(f"the name {quote_value(name)} in {key} {problem}.")
        fields = value if isinstance(value, dict) else {"definition": value}
        _check_keys(fields, ("label", "definition"), prefix)
        label = " ".join(_get_text(fields, "label", prefix, name.replace("_", " ")).split())
        terms.append(Term(name, label, _get_text(fields, "definition", prefix)))
    _check_unique((term.label for term in terms), f"label in {key}")
    return terms


def _get_text(table: dict[str, Any], key: str, prefix: str, default: str | None = None) -> str:
    value = table.get(key, default)
    if not (isinstance(value, str) and value.strip()):
        raise InputError(f"{prefix}{key} must be given, as text in quotation marks.")
    return value.strip()


def _check_keys(table: dict[str, Any], valid_keys: Collection[str], prefix: str) -> None:
    for key in table:
        if key not in valid_keys:
            raise InputError(f"{prefix}{key} is not a valid key. {suggest_name(key, valid_keys)}")


def _check_unique(names: Iterable[str], kind: str) -> None:
    """Compare `names` as columns are matched, ignoring letter case and separators."""
    seen_names = set()
    for name in names:
        if normalize_column_name(name) in seen_names:
            problem = f"the {kind} {quote_value(' '.join(name.split()))} is already in use."
            raise InputError(f"{problem} Rename the level or the category.")
        seen_names.add(normalize_column_name(name))
