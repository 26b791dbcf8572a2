"""The public declaration of a user's metric."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from metricval.errors import InputError
from metricval.metrics.aggregate import CorpusAggregate
from metricval.metrics.spec import OutputSpec


@dataclass(frozen=True)
class Metric:
    """A function that scores report pairs, with its name and direction.

    Parameters
    ----------
    name
        Name of the metric, and of its column if it returns one score per pair.
    function
        Called as ``function(references=[...], candidates=[...])``. It returns one number per pair,
        or a dict of such lists. A further parameter without a default, such as ``indication``,
        receives the column of that name. So does one whose default is None, if the column exists.
    higher_is_better
        The direction of all outputs, or a dict with each output's. By default higher is better.
    version
        Enables the score cache. Change it whenever the scores would change.
    predicts_errors
        True, or the names of the outputs that are error counts. Those are lower-is-better.
    batch_size
        Maximum number of pairs per call. Defaults to 32 with `version`, and to all pairs without.
    aggregate
        The corpus value of the output `name`, if it is not the mean, or a dict with each output's.
        `function` then returns a dict that also has the aggregate's statistics. If that dict lacks
        the output itself, the metric has no per-pair value.

    Examples
    --------
    >>> import polars as pl
    >>> import metricval as mv
    >>> def count_added_words(references, candidates):
    ...     pairs = zip(references, candidates)
    ...     return [len(set(new.split()) - set(old.split())) for old, new in pairs]
    >>> metric = Metric("added_words", count_added_words, higher_is_better=False)
    >>> pairs = pl.DataFrame({"reference": ["Small effusion"], "candidate": ["Large effusion"]})
    >>> mv.score(pairs, [metric])["added_words"].to_list()
    [1.0]
    """

    name: str
    function: Callable[..., Any]
    higher_is_better: bool | Mapping[str, bool] | None = None
    version: str | None = None
    predicts_errors: bool | Collection[str] = False
    batch_size: int | None = None
    aggregate: CorpusAggregate | Mapping[str, CorpusAggregate] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip() and callable(self.function)):
            raise InputError('Metric takes a name, then a function: Metric("my_metric", function).')
        if isinstance(self.predicts_errors, str):
            object.__setattr__(self, "predicts_errors", (self.predicts_errors,))
        declared = self.higher_is_better
        directions = declared.values() if isinstance(declared, Mapping) else [declared]
        if not all(isinstance(direction, bool | None) for direction in directions):
            raise InputError(f"{self.name}: higher_is_better must be a bool or a dict of bools.")
        aggregates = get_aggregates(self)
        if not all(isinstance(aggregate, CorpusAggregate) for aggregate in aggregates.values()):
            raise InputError(f"{self.name}: aggregate must be a CorpusAggregate or a dict of them.")
        build_output_specs(self)
        size = self.batch_size
        if size is not None and not (isinstance(size, int) and size > 0):
            raise InputError(f"{self.name}: batch_size must be a positive integer, got {size!r}.")


def get_aggregates(metric: Metric) -> Mapping[str, CorpusAggregate]:
    """Return the corpus aggregate of each output that has one."""
    if metric.aggregate is None or isinstance(metric.aggregate, Mapping):
        return metric.aggregate or {}
    return {metric.name: metric.aggregate}


def list_declared_outputs(metric: Metric) -> list[str]:
    """Return the output names that `higher_is_better`, `predicts_errors` and `aggregate` have."""
    fields = (metric.higher_is_better, metric.predicts_errors, get_aggregates(metric))
    return [name for field in fields if isinstance(field, Collection) for name in field]


def build_output_specs(metric: Metric, names: Sequence[str] = ()) -> tuple[OutputSpec, ...]:
    """Return the outputs among the returned columns `names`, by default the declared ones."""
    aggregates = get_aggregates(metric)
    statistic_names = {name for item in aggregates.values() for name in item.statistics}
    output_names = [name for name in names if name in aggregates or name not in statistic_names]
    output_names += aggregates if names else list_declared_outputs(metric)
    directions = metric.higher_is_better
    count_names = metric.predicts_errors
    outputs = []
    for name in dict.fromkeys(output_names or [metric.name]):
        is_count = name in count_names if isinstance(count_names, Collection) else bool(count_names)
        direction = directions.get(name) if isinstance(directions, Mapping) else directions
        direction = bool(direction) if is_count else direction
        output = OutputSpec(name, higher_is_better=direction, predicts_errors=is_count)
        if name in aggregates:
            output = replace(output, aggregate=aggregates[name], has_pair_scores=name in names)
        outputs.append(output)
    return tuple(outputs)
