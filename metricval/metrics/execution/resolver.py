"""Resolve the entries of `metrics=` against a table, and name the result columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace

from metricval.errors import InputError, quote_value, suggest_name
from metricval.limits import MAX_METRICS
from metricval.metrics.catalog import MetricCatalog, MetricRequest
from metricval.metrics.scores import ScoreColumn
from metricval.metrics.spec import OutputSpec
from metricval.metrics.user_function import build_user_spec
from metricval.notes import Note
from metricval.options import MetricArgument
from metricval.tables.table import Table, normalize_column_name

type ScoreSource = ScoreColumn | MetricRequest
"""A column of the table, or a metric to compute."""

# Allows for rounding in stored scores.
_MAX_SCORE_TOLERANCE = 0.001


@dataclass(frozen=True)
class MetricResolver:
    """Maps metric names to columns of `table` or to metrics, and records substitutions."""

    table: Table
    recompute: Collection[str]
    """Columns that are never used instead of computing a metric."""
    catalog: MetricCatalog = field(default_factory=MetricCatalog)
    notes: list[Note] = field(default_factory=list)

    def resolve_metrics(
        self, metrics: Sequence[MetricArgument], categories: Collection[str] | None = None
    ) -> list[ScoreSource]:
        """Resolve each of `metrics`, and check the names of the outputs that they declare."""
        if isinstance(metrics, str):
            metrics = metrics.split(",")
        elif not isinstance(metrics, Sized):
            metrics = [metrics]
        if len(metrics) > MAX_METRICS:
            raise InputError(f"`metrics=` has {len(metrics):,} names; the limit is {MAX_METRICS}.")
        requested = list(map(self._resolve_metric, metrics))
        requested_names = {source.output.name for source in requested if source.output}
        sources = []
        for source in requested:
            companions = self._list_companions(source, categories)
            sources.append(source)
            sources += [
                self._resolve_metric(name) for name in companions if name not in requested_names
            ]
        self.allocate_column_names(
            item
            for source in sources
            for item in ([source] if isinstance(source, ScoreColumn) else source.outputs)
        )
        return sources

    def allocate_column_names(self, items: Iterable[ScoreColumn | OutputSpec]) -> list[str]:
        """Return the result name of each stored column and computed output. All must be unique."""
        names: dict[str, str] = {}
        for item in items:
            name = item.name if isinstance(item, ScoreColumn) else self._allocate_column_name(item)
            if normalize_column_name(name) in names:
                hint = "Remove one from `metrics=`, or rename it with Metric(name, function)."
                raise InputError(f"Two metrics have the output {quote_value(name)}. {hint}")
            names[normalize_column_name(name)] = name
        return list(names.values())

    def _list_companions(
        self, source: ScoreSource, categories: Collection[str] | None
    ) -> Iterator[str]:
        """Yield the companions of `source`. A stored column brings only stored companions."""
        for name in source.output.companions if source.output else ():
            (output,) = self.catalog.find_required_metric(name).outputs
            is_unrated = categories is not None and not output.find_category(categories)
            is_available = isinstance(source, MetricRequest) or self._find_stored_column(name)
            if is_available and not (output.categories and is_unrated):
                yield name

    def _resolve_metric(self, argument: MetricArgument) -> ScoreSource:
        """Match `argument` to a column, else to a registered metric, else to a user's function."""
        if not isinstance(argument, str):
            return MetricRequest(build_user_spec(argument))
        request = self.catalog.find_request(argument)
        outputs = request.outputs if request else ()
        column = self._find_stored_column(argument)
        if column is None and len(outputs) == 1:
            column = self._find_stored_column(outputs[0].column_name)
        if column and request:
            name = (request.output or request.spec).name
            text = f'The column "{column}" was used instead of computing {name}.'
            self.notes.append(Note("stored_column_used", text))
        if column:
            return ScoreColumn(self.table.get_numbers(column), _describe_column(column, outputs))
        if not request and ":" not in argument:
            raise self._make_unknown_metric_error(argument)
        return request or MetricRequest(build_user_spec(argument.strip()))

    def resolve_required_metric(self, name: str) -> ScoreSource:
        """Match an entry of `MetricSpec.required_metrics` to a column, else to a metric."""
        request = self.catalog.find_required_metric(name)
        (output,) = request.outputs
        if not (column := self._find_stored_column(output.column_name)):
            return request
        values = self.table.get_numbers(column)
        # Percentages would give a plausible but wrong result.
        problem = (
            f"{{}} exceeds {output.max_score:g}, the maximum of the required metric {name}. Divide "
            f"percentages by 100, or rename the column so that {name} is computed."
        )
        is_too_large = values > output.max_score + _MAX_SCORE_TOLERANCE
        self.table.raise_on_invalid_rows(is_too_large, column, problem)
        return ScoreColumn(values, output)

    def _allocate_column_name(self, output: OutputSpec) -> str:
        """Return the result column of `output`. Raise rather than overwrite a column."""
        name = output.column_name
        name += "_recomputed" if self._is_recomputed(name) else ""
        if existing_column := self.table.find_column(name):
            raise InputError(
                f'{self.table.name} already has a column "{existing_column}", which the metric of '
                "that name would overwrite. Rename one of them, or name the column in `metrics=`."
            )
        return name

    def _find_stored_column(self, name: str) -> str | None:
        return None if self._is_recomputed(name) else self.table.find_column(name)

    def _is_recomputed(self, name: str) -> bool:
        return normalize_column_name(name) in map(normalize_column_name, self.recompute)

    def _make_unknown_metric_error(self, name: str) -> InputError:
        if self._is_recomputed(name):
            problem = f"is stored in {self.table.name}, and no registered metric recomputes it"
            hint = "Remove it from `metrics=`: it is always reported."
        else:
            problem = f"is not registered, a column of {self.table.name} or a module:function path"
            names = [output.name for spec in self.catalog.specs for output in spec.outputs]
            names += [spec.name for spec in self.catalog.builtins if "." in spec.name]
            hint = suggest_name(name, [*names, *self.catalog.plugins, *self.table.columns])
            if equivalents := self.catalog.find_equivalents(name):
                hint = f"Did you mean {' or '.join(map(quote_value, equivalents))}?"
        # `name` may be an output of a plug-in that failed to load.
        plugins = self.catalog.plugins.values()
        errors = [str(plugin) for plugin in plugins if isinstance(plugin, InputError)]
        return InputError("\n".join([f"The metric {quote_value(name)} {problem}. {hint}", *errors]))


def _describe_column(column: str, outputs: Iterable[OutputSpec]) -> OutputSpec:
    """Describe a stored column that is used instead of computing one of `outputs`.

    Another tool may have written the column, so the study's options decide its direction. The
    exceptions are a name that states the sign, such as `neg_radcliq_v1`, and a lower-is-better
    output, which the default direction would reverse.
    """
    for output in outputs:
        if normalize_column_name(output.column_name) == normalize_column_name(column):
            keeps_direction = output.column or output.higher_is_better is False
            return output if keeps_direction else replace(output, higher_is_better=None)
    return OutputSpec(column)
