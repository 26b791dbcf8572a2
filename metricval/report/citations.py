"""The references that a methods paragraph cites, as `[@key]`."""

import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

_CITATION_PATTERN = re.compile(r"\s?\[(@\w+(?:; @\w+)*)\]")


@cache
def read_entries() -> dict[str, str]:
    """Return the BibTeX entries of `references.bib` by key."""
    paths = sorted(files("metricval.report").joinpath("references").iterdir(), key=str)
    text = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    entries = [entry.strip() for entry in re.split(r"\n(?=@)", text)]
    return {entry[entry.index("{") + 1 : entry.index(",")]: entry for entry in entries}


def format_citation(*keys: str) -> str:
    return f"[{'; '.join(f'@{key}' for key in dict.fromkeys(keys))}]"


def render_text(
    text: str, render_prose: Callable[[str], str], render_keys: Callable[[list[str]], str]
) -> str:
    """Apply `render_keys` to each citation of known keys, and `render_prose` to the rest."""
    parts = []
    offset = 0
    for match in _CITATION_PATTERN.finditer(text):
        keys = re.findall(r"\w+", match[1])
        if all(key in read_entries() for key in keys):
            parts += [render_prose(text[offset : match.start()]), render_keys(keys)]
            offset = match.end()
    return "".join(parts) + render_prose(text[offset:])


def find_cited_keys(text: str) -> list[str]:
    return list(dict.fromkeys(render_text(text, lambda _: " ", " ".join).split()))


def build_bibliography(text: str) -> str:
    return "".join(f"{read_entries()[key]}\n\n" for key in find_cited_keys(text))


def format_reference(key: str) -> str:
    """Return an entry's first author, year and title."""
    fields = dict(re.findall(r"(\w+)\s*=\s*\{(.*)\},?$", read_entries()[key], re.MULTILINE))
    authors = fields["author"].split(" and ")
    author = authors[0].split(",")[0] + (" et al." if len(authors) > 1 else "")
    return re.sub(r"[{}]|\\.", "", f"{author} ({fields['year']}). {fields['title']}.")
