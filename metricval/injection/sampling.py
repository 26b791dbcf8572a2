"""Sample the edits of each dose series."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from numpy.random import Generator

from metricval.injection.edits import Edit
from metricval.injection.parsed_report import ParsedReport
from metricval.injection.random_sampling import shuffle_by_weight, shuffle_items
from metricval.injection.rules import RULES
from metricval.taxonomy import CONTEXT_CLASS_TAGS, EDIT_CLASS_GROUPS, HARMLESS_CLASSES

MAX_DOSE = 3
# A long report has an edit for nearly every word. If this many conflict, the rest will too.
_MAX_RETRIES = 50

# Pairs of a class name and an edit.
type EditSeries = list[tuple[str, Edit]]


class EditCandidates:
    """Each class's possible edits to one report, generated lazily."""

    def __init__(self, report: ParsedReport, classes: Iterable[str], rng: Generator) -> None:
        self._generated: dict[str, list[Edit]] = {}
        self._pending: dict[str, Iterator[Edit]] = {}
        for name in classes:
            edits = RULES[name](report, rng)
            if (first_edit := next(edits, None)) is not None:
                self._generated[name] = [first_edit]
                self._pending[name] = islice(edits, _MAX_RETRIES)
        # The classes that apply to the report.
        self.classes = list(self._generated)

    def get_first_edit(self, name: str) -> Edit:
        return self._generated[name][0]

    def extend_series(self, series: EditSeries, classes: Iterable[str]) -> bool:
        """Append a compatible edit of the first of `classes` that is not yet in `series`.

        Return False if there is no such edit.
        """
        for name in classes:
            if any(name == used_name for used_name, _ in series):
                continue
            for edit in self._iterate_edits(name):
                if not any(edit.has_conflict(other) for _, other in series):
                    series.append((name, edit))
                    return True
        return False

    def _iterate_edits(self, name: str) -> Iterator[Edit]:
        yield from self._generated[name]
        for edit in self._pending[name]:
            self._generated[name].append(edit)
            yield edit


def sample_versions(
    candidates: EditCandidates, tag_counts: Mapping[str, int], rng: Generator
) -> Iterator[tuple[str, EditSeries]]:
    """Yield the series name and the edits of each version of a report."""
    yield "original", []
    for name in candidates.classes:
        yield "single", [(name, candidates.get_first_edit(name))]
    for series_name, series in (
        ("mixed", _sample_mixed_series(candidates, tag_counts, rng)),
        ("clinical", _sample_uniform_series(candidates, rng, harmless=False)),
        ("harmless", _sample_uniform_series(candidates, rng, harmless=True)),
    ):
        for dose in range(1, len(series) + 1):
            yield series_name, series[:dose]


def _sample_mixed_series(
    candidates: EditCandidates, tag_counts: Mapping[str, int], rng: Generator
) -> EditSeries:
    """Sample by ReXErr's scheme: one error from each of its three groups, in random order.

    A context class's weight is the inverse of its tag's frequency in the corpus. A report with no
    tag draws its third error from the other two groups.
    """
    addition, context, linguistic = (
        [name for name in candidates.classes if EDIT_CLASS_GROUPS[name] == group]
        for group in ("addition", "context", "linguistic")
    )
    weights = {name: 1 / tag_counts[CONTEXT_CLASS_TAGS[name]] for name in context}
    series: EditSeries = []
    # The context error is drawn first, because it has the fewest possible positions.
    has_context_error = candidates.extend_series(series, shuffle_by_weight(weights, rng))
    candidates.extend_series(series, shuffle_items(addition, rng))
    candidates.extend_series(series, shuffle_items(linguistic, rng))
    if not has_context_error:
        candidates.extend_series(series, shuffle_items(addition + linguistic, rng))
    return list(shuffle_items(series, rng))


def _sample_uniform_series(
    candidates: EditCandidates, rng: Generator, *, harmless: bool
) -> EditSeries:
    """Sample distinct classes uniformly, from either the harmless or the clinical ones."""
    classes = [name for name in candidates.classes if (name in HARMLESS_CLASSES) == harmless]
    remaining_classes = shuffle_items(classes, rng)
    series: EditSeries = []
    while len(series) < MAX_DOSE and candidates.extend_series(series, remaining_classes):
        pass
    return series
