"""Look up the registered metrics, built-in and plug-in, and their models by name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from metricval.errors import InputError, quote_value, suggest_name
from metricval.metrics.metric import Metric
from metricval.metrics.spec import MetricSpec, OutputSpec
from metricval.metrics.user_function import build_user_spec
from metricval.options import ModelOptions
from metricval.registry import METRICS
from metricval.tables.table import normalize_column_name


class MetricRequest(NamedTuple):
    """One output of a metric, or all of them if `output` is None."""

    spec: MetricSpec
    output: OutputSpec | None = None

    @property
    def outputs(self) -> tuple[OutputSpec, ...]:
        return (self.output,) if self.output else self.spec.outputs


class MetricCatalog:
    """The registered specs. Plug-ins are imported only when first needed."""

    def __init__(self) -> None:
        self.builtins: list[MetricSpec] = [METRICS[name] for name in METRICS.builtins]

    @cached_property
    def plugins(self) -> dict[str, MetricSpec | InputError]:
        """Each plug-in's spec, or the error that it failed with, by entry-point name."""
        return {name: _load_plugin(name) for name in METRICS.plugins}

    @property
    def specs(self) -> list[MetricSpec]:
        """The built-in specs, then those of the plug-ins that loaded."""
        plugin_specs = [spec for spec in self.plugins.values() if isinstance(spec, MetricSpec)]
        return [*self.builtins, *plugin_specs]

    def find_request(self, name: str) -> MetricRequest | None:
        """Match `name` to a built-in output, else to an entry point, else to a plug-in's output."""
        if request := _find_output(self.builtins, name):
            return request
        for spec in self.builtins:
            # A qualified name, such as radeval.rouge, requests all outputs of that metric.
            if "." in spec.name and spec.name == normalize_column_name(name):
                return MetricRequest(spec, spec.outputs[0] if len(spec.outputs) == 1 else None)
        for entry_name, plugin in self.plugins.items():
            if normalize_column_name(entry_name) == normalize_column_name(name):
                if isinstance(plugin, InputError):
                    raise plugin
                return MetricRequest(plugin)
        return _find_output(self.specs, name)

    def find_required_metric(self, name: str) -> MetricRequest:
        """Match an entry of `MetricSpec.required_metrics` to an output."""
        request = _find_output(self.builtins, name) or _find_output(self.specs, name)
        if request is None or request.spec.required_metrics:
            raise InputError(f'No registered metric computes the required "{name}" from the texts.')
        return request

    def find_equivalents(self, name: str) -> list[str]:
        """Return the names of the outputs that correspond to another tool's metric `name`."""
        key = _remove_punctuation(name)
        outputs = [output for spec in self.specs for output in spec.outputs]
        # A declared name has precedence: RadEval's radeval_bertscore is not radeval.bertscore.
        declared_names = [
            output.name
            for output in outputs
            if key in map(_remove_punctuation, (*output.aliases, *output.suggested_for))
        ]
        return declared_names or [
            output.name for output in outputs if key == _remove_punctuation(output.name)
        ]

    def parse_model_paths(self, options: ModelOptions) -> dict[str, Path]:
        """Return the absolute path of each local model copy in `options.model`."""
        paths: dict[str, Path] = {}
        for name, path in _split_model_entries(options.model or ()):
            weights_specs = [spec.weights for spec in self.specs if spec.weights]
            valid_names = [key for weights in weights_specs for key in weights.path_names]
            if name not in valid_names:
                hint = suggest_name(str(name), valid_names)
                raise InputError(f"`model=` names the unknown model {quote_value(name)}. {hint}")
            if name in paths:
                raise InputError(f"`model=` names {name} twice. Remove one entry.")
            if not (isinstance(path, str | PathLike) and path):
                raise InputError(f'The model {name} has no path. Set `model="{name}=PATH"`.')
            paths[name] = Path(path).expanduser().absolute()
        return paths


def list_builtin_outputs() -> list[OutputSpec]:
    return [output for spec in MetricCatalog().builtins for output in spec.outputs]


def list_builtin_columns() -> set[str]:
    """Return the name of every column that a built-in metric writes."""
    return {output.column_name for output in list_builtin_outputs()}


def _find_output(specs: Iterable[MetricSpec], name: str) -> MetricRequest | None:
    for spec in specs:
        for output in spec.outputs:
            names = map(normalize_column_name, (output.name, output.column_name))
            if normalize_column_name(name) in names:
                return MetricRequest(spec, output)
    return None


def _remove_punctuation(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _load_plugin(name: str) -> MetricSpec | InputError:
    try:
        entry = METRICS[name]
    except InputError as error:
        return error
    if isinstance(entry, Metric | MetricSpec):
        return build_user_spec(entry)
    return InputError(f'The plug-in "{name}" is not a Metric or a MetricSpec. Fix or uninstall it.')


def _split_model_entries(model: Mapping | Sequence[str]) -> Iterable[tuple[str, object]]:
    if isinstance(model, Mapping):
        return model.items()
    entries = [model] if isinstance(model, str | Path) else model
    partitions = [str(entry).partition("=") for entry in entries]
    if not all(separator for _, separator, _ in partitions):
        raise InputError('`model=` takes NAME=PATH, as in `model="chexbert=chexbert.pth"`.')
    return [(name.strip(), path) for name, _, path in partitions]
