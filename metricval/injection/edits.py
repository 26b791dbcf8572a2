"""Edits, conflicts between them, and their application to a text."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_encode_json = json.JSONEncoder(ensure_ascii=False).encode


class Change(NamedTuple):
    """The replacement of `reference[start:end]` by `after`."""

    start: int
    end: int
    after: str


class Edit(NamedTuple):
    """One error or harmless change, which may replace several ranges of the reference."""

    changes: Sequence[Change]
    # Further character ranges that must stay unchanged for the label to be correct.
    protected_ranges: Sequence[tuple[int, int]] = ()
    # The families of finding or device whose meaning the edit changes.
    topics: frozenset[str] = frozenset()

    def has_conflict(self, other: Edit) -> bool:
        """Return True if this edit could revert, duplicate or corrupt `other`."""
        return not self.topics.isdisjoint(other.topics) or any(
            start < other_end and other_start < end
            for start, end in self._list_ranges()
            for other_start, other_end in other._list_ranges()
        )

    def _list_ranges(self) -> list[tuple[int, int]]:
        return [*[(start, end) for start, end, _ in self.changes], *self.protected_ranges]


def apply_edits(reference: str, edits: Iterable[tuple[str, Edit]]) -> tuple[str, str]:
    """Apply (class name, edit) pairs. Return the candidate, and its changes as JSON by offset."""
    changes = [(change, name) for name, edit in edits for change in edit.changes]
    changes.sort(key=lambda entry: entry[0][:2])
    segments = []
    records = []
    offset = 0
    for (start, end, after), name in changes:
        segments += [reference[offset:start], after]
        records.append(
            f'{{"error_type": "{name}", "start": {start}, "end": {end}, '
            f'"before": {_encode_json(reference[start:end])}, "after": {_encode_json(after)}}}'
        )
        offset = end
    return "".join(segments) + reference[offset:], f"[{', '.join(records)}]"
