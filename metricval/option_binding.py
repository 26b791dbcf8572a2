"""Derive a function's signature, docstring and provenance from its options dataclass."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

_SECTION_HEADING = re.compile(r"^(?=[A-Z][\w ]+\n-{3,}$)", re.MULTILINE)
_PARAMETERS_HEADING = "Parameters\n----------\n"


def accept_options[**P, O, R](
    options_class: Callable[P, O],
) -> Callable[[Callable[[O], R]], Callable[P, R]]:
    """Turn a function of one options object into a function of that object's fields."""

    def wrap_function(function: Callable[[O], R]) -> Callable[P, R]:
        @wraps(function)
        def call_function(*args: P.args, **kwargs: P.kwargs) -> R:
            return function(options_class(*args, **kwargs))

        _set_public_interface(call_function, options_class)
        return call_function

    return wrap_function


def accept_init_options[**P, O, S](
    options_class: Callable[P, O],
) -> Callable[[Callable[[S, O], None]], Callable[Concatenate[S, P], None]]:
    """Like `accept_options`, for `__init__`."""

    def wrap_method(method: Callable[[S, O], None]) -> Callable[Concatenate[S, P], None]:
        @wraps(method)
        def call_method(self: S, /, *args: P.args, **kwargs: P.kwargs) -> None:
            method(self, options_class(*args, **kwargs))

        self_parameter = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        _set_public_interface(call_method, options_class, self_parameter)
        return call_method

    return wrap_method


def build_docstring(options_class: Any, function_docstring: str | None = None) -> str:
    """Join the class's summary, every inherited parameter, and the function's own sections."""
    summary = _SECTION_HEADING.split(inspect.cleandoc(options_class.__doc__))[0]
    description, *sections = _SECTION_HEADING.split(inspect.cleandoc(function_docstring or ""))
    entries: dict[str, str] = {}
    for base in reversed(options_class.__mro__):
        for section in _SECTION_HEADING.split(inspect.cleandoc(base.__doc__ or "")):
            if section.startswith(_PARAMETERS_HEADING):
                body = section.removeprefix(_PARAMETERS_HEADING) + "\n"
                entries |= dict(re.findall(r"^(\w+)\n((?: +.*\n)+)", body, re.MULTILINE))
    names = inspect.signature(options_class).parameters
    parameters = "".join(f"{name}\n{entries[name]}" for name in names if name in entries)
    parts = [summary, description, _PARAMETERS_HEADING + parameters, *sections]
    return "\n\n".join(part.strip() for part in parts if part.strip()) + "\n"


def select_options[T](options_class: type[T], source: Any, **overrides: Any) -> T:
    """Build an `options_class` from the fields of `source` that have the same names."""
    names = {field.name for field in fields(source)}
    target_fields = fields(options_class)  # type: ignore[arg-type]
    values = {
        field.name: getattr(source, field.name) for field in target_fields if field.name in names
    }
    return options_class(**values | overrides)


def record_options(options: Any) -> dict[str, Any]:
    """Return the options as JSON values for `run.json`, with no directory and no secret."""
    values = ((field, getattr(options, field.name)) for field in fields(options))
    return {
        field.name: _record_value(field, value)
        for field, value in values
        if value is not None and field.name != "out"
    }


def _set_public_interface(function: Any, options_class: Any, *leading: inspect.Parameter) -> None:
    parameters = [*leading, *inspect.signature(options_class).parameters.values()]
    result_type = inspect.signature(function).return_annotation
    function.__doc__ = build_docstring(options_class, function.__doc__)
    function.__signature__ = inspect.Signature(parameters, return_annotation=result_type)
    function.__annotations__ = {field.name: field.type for field in fields(options_class)}
    function.__annotations__["return"] = result_type


def _record_value(field: Field[Any], value: Any) -> Any:
    if field.metadata.get("secret"):
        return "given"
    if isinstance(value, os.PathLike) or (isinstance(value, str) and field.metadata.get("path")):
        return Path(value).name
    if isinstance(value, str | bool | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): _record_value(field, item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_record_value(field, item) for item in value]
    if getattr(value, "ndim", None) == 0:
        return value.item()
    # A table is recorded by its type alone: in pandas, `name` can be a column.
    name = None if field.metadata.get("path") else getattr(value, "name", None)
    return name or getattr(value, "__name__", type(value).__name__)
