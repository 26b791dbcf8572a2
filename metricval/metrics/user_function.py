"""Adapt a user's function to a `MetricSpec`: import it, call it and validate its results."""

import importlib
import inspect
import math
import sys
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

import polars as pl

from metricval.errors import InputError, format_value_list, suggest_name
from metricval.metrics.errors import BatchError, format_redacted_error
from metricval.metrics.metric import Metric, build_output_specs, list_declared_outputs
from metricval.metrics.spec import LoaderContext, MetricSpec, OutputSpec, Scorer, build_signature
from metricval.tables import Table

_TEXT_PARAMETERS = {"reference": "references", "candidate": "candidates"}
_CACHED_BATCH_ROWS = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class UserMetricSpec(MetricSpec):
    """The spec of a `Metric`, whose outputs are known only after its function has run."""

    metric: Metric

    def resolve_outputs(self, returned_names: Sequence[str]) -> tuple[OutputSpec, ...]:
        # A misspelt declaration would silently reverse an output's direction.
        if list_declared_outputs(self.metric):
            super().resolve_outputs(returned_names)
        outputs = build_output_specs(self.metric, returned_names)
        undirected = [output.name for output in outputs if output.higher_is_better is None]
        if undirected and isinstance(self.metric.higher_is_better, Mapping):
            names = format_value_list(undirected)
            raise InputError(f"{self.name}: add the direction of {names} to higher_is_better.")
        return outputs


def build_user_spec(argument: object) -> MetricSpec:
    """Convert a `MetricSpec`, a `Metric`, a function or its ``module:name`` path to a spec."""
    metric = _import_attribute(argument) if isinstance(argument, str) else argument
    if isinstance(metric, MetricSpec):
        return metric
    if callable(metric):
        name = argument.split(":")[-1] if isinstance(argument, str) else _get_function_name(metric)
        metric = Metric("custom" if name == "<lambda>" else name, metric)
    if not isinstance(metric, Metric):
        type_name = type(metric).__name__
        raise InputError(f"A metric must be a name, a function or a Metric, got {type_name}.")
    outputs = build_output_specs(metric)
    loader = partial(_create_scorer, metric)
    return UserMetricSpec(name=metric.name, outputs=outputs, loader=loader, metric=metric)


def _create_scorer(metric: Metric, context: LoaderContext) -> Scorer:
    cached = metric.version is not None
    version = metric.version if cached else "none"
    settings = {"function": _get_function_name(metric.function), "version": version}
    if columns := _find_context_columns(metric, context.table):
        settings["columns"] = ",".join(columns)
    batch_rows = metric.batch_size or (_CACHED_BATCH_ROWS if cached else None)
    score = partial(_score_and_validate, metric)
    return Scorer(score, build_signature(**settings), columns, batch_rows, cached=cached)


def _find_context_columns(metric: Metric, table: Table) -> tuple[str, ...]:
    """Return the parameters of `metric.function` that receive a further column of `table`."""
    try:
        # An annotation may refer to a name that is imported only under TYPE_CHECKING.
        signature = inspect.signature(metric.function, annotation_format=Format.FORWARDREF)
    except ValueError:
        return ()
    names = tuple(
        name
        for name, parameter in signature.parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in (*_TEXT_PARAMETERS, *_TEXT_PARAMETERS.values())
        if parameter.default is parameter.empty
        or (parameter.default is None and table.find_column(name))
    )
    try:
        signature.bind(**dict.fromkeys([*_TEXT_PARAMETERS.values(), *names]))
    except TypeError:
        raise InputError(
            f"{metric.name}: the function must accept the keywords `references` and `candidates`, "
            f"each a list of texts. It takes {format_value_list(signature.parameters) or 'none'}."
        ) from None
    if missing := [name for name in names if not table.find_column(name)]:
        raise InputError(
            f"{metric.name}: the parameter `{missing[0]}` matches no column of {table.name}. Add "
            f"it, or give the parameter a default. {suggest_name(missing[0], table.columns)}"
        )
    return names


def _score_and_validate(metric: Metric, batch: pl.DataFrame) -> pl.DataFrame:
    """Call `metric.function`. Raise `BatchError` for an exception or an invalid result."""
    try:
        outputs = _call_function(metric, batch)
    except BatchError:
        raise
    except Exception as error:
        raise _bisect_error(metric, batch, error, start=0) from None
    if not outputs or not all(isinstance(name, str) and name.strip() for name in outputs):
        raise BatchError("must return a list of scores, or a dict from names to such lists.")
    columns = {}
    for name, values in outputs.items():
        suffix = "" if name == metric.name else f' for "{name}"'
        if len(values) != len(batch):
            problem = f"returned {len(values):,} scores{suffix} for {len(batch):,} pairs"
            raise BatchError(f"{problem}. Return one per pair, with None for a missing score.")
        columns[name] = [_convert_score(value, suffix, row) for row, value in enumerate(values)]
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64))


def _call_function(metric: Metric, batch: pl.DataFrame) -> dict[str, list[Any]]:
    result = metric.function(**batch.rename(_TEXT_PARAMETERS).to_dict(as_series=False))
    if hasattr(result, "columns"):
        result = {name: result[name] for name in result.columns}
    outputs = result if isinstance(result, Mapping) else {metric.name: result}
    return {name: _convert_to_list(values) for name, values in outputs.items()}


def _bisect_error(metric: Metric, batch: pl.DataFrame, error: Exception, start: int) -> BatchError:
    """Return the error for the row of `batch` that raises, or for the batch if no row does.

    `start` is the index of the first row of `batch` in the original batch.
    """
    if len(batch) == 1:
        return BatchError(format_redacted_error(error, batch), start)
    midpoint = len(batch) // 2
    for offset, half in ((0, batch[:midpoint]), (midpoint, batch[midpoint:])):
        try:
            _call_function(metric, half)
        except Exception as half_error:
            if type(half_error) is type(error):
                return _bisect_error(metric, half, half_error, start + offset)
    return BatchError(format_redacted_error(error, batch))


def _convert_to_list(values: Any) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise BatchError(f"returned a {type(values).__name__}. Return a list, one score per pair.")
    return list(values)


def _convert_score(value: Any, output_suffix: str, row_index: int) -> float:
    """Return `value` as a finite float, or NaN if it is missing."""
    if value is None or type(value).__name__ == "NAType":
        return math.nan
    try:
        number = None if isinstance(value, str | bytes) else float(value)
    except TypeError, ValueError, OverflowError, RuntimeError:
        number = None
    if number is not None and not math.isinf(number):
        return number
    problem = f"returned {'infinity' if number else f'a {type(value).__name__}'}{output_suffix}"
    raise BatchError(f"{problem}. Return a finite number, or None for a missing score.", row_index)


def _get_function_name(function: Callable[..., Any]) -> str:
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def _import_attribute(import_path: str) -> object:
    module_name, _, attribute = import_path.rpartition(":")
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in f"{module_name}.{attribute}".split(".")):
        raise InputError(
            f'"{import_path}" is not of the form package.module:function. For my_metric.py in the '
            "working directory, write my_metric:function."
        )
    # A console script, unlike `python`, does not have the working directory on `sys.path`. It is
    # appended permanently, because the function may import further modules when it is called.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        raise InputError(f'The metric "{import_path}" could not be imported: {reason}') from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = suggest_name(attribute, [name for name in vars(module) if not name.startswith("_")])
        location = getattr(module, "__file__", None) or module_name
        raise InputError(f'{location} has no attribute "{attribute}". {hint}') from None
