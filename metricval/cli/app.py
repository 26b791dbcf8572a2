"""The cyclopts application, generated from the commands' options dataclasses."""

import inspect
import logging
import re
import sys
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any, NamedTuple

from cyclopts import App, Group, Parameter

from metricval.datasets.spec import StandInOptions
from metricval.errors import InputError, render_option_flags
from metricval.names import parse_name_list
from metricval.option_binding import build_docstring
from metricval.registry import DATASETS
from metricval.studies.options import injection, planning, rating, scoring, validation
from metricval.version import __version__

_USER_DATA = Group("Your own data", sort_key=1)
_PUBLISHED_DATA = Group("Published data sets", sort_key=2)
_RATING_STUDY = Group("A rating study at your site", sort_key=3)
_OPTION_HEADINGS = (
    "Metrics",
    "Columns",
    "Reading files",
    "Computing metrics",
    "Analysis",
    "Resampling",
    "Output",
)
_OPTION_GROUPS = {name: Group(name, sort_key=index) for index, name in enumerate(_OPTION_HEADINGS)}


class _Command(NamedTuple):
    group: Group
    options: Any
    handler: str = "study:run_study"
    """Path of a function, relative to `cli.commands`."""


_COMMANDS = {
    "demo": _Command(_USER_DATA, validation.DemoOptions, "study:run_demo"),
    "score": _Command(_USER_DATA, scoring.ScoreCommandOptions, "files:run_score"),
    "validate": _Command(_USER_DATA, validation.ValidateOptions),
    "inject": _Command(_USER_DATA, injection.InjectOptions, "files:run_inject"),
    "sensitivity": _Command(_USER_DATA, injection.SensitivityOptions),
    "metrics": _Command(_USER_DATA, scoring.MetricsCommandOptions, "inventory:run_metrics"),
    "summary": _Command(_USER_DATA, validation.SummaryOptions),
    "stand-in": _Command(_PUBLISHED_DATA, StandInOptions, "files:run_stand_in"),
    "plan": _Command(_RATING_STUDY, planning.PlanOptions),
    "sheets": _Command(_RATING_STUDY, rating.SheetsOptions, "rating:run_sheets"),
    "collect": _Command(_RATING_STUDY, rating.CollectOptions, "rating:run_collect"),
}


class FlagFormatter(logging.Formatter):
    """Writes the options in a log message as flags."""

    def format(self, record: logging.LogRecord) -> str:
        return render_option_flags(record.getMessage(), list_option_names())


def create_app() -> App:
    app = App(
        name="metricval",
        help="Test how well automatic radiology-report metrics agree with radiologists.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    for index, (name, command) in enumerate(_list_commands().items()):
        summary = command.options.__doc__.partition("\n")[0]
        # Registered by import path, so that only the command that runs builds its parameters.
        app.command(
            f"{__name__}:{name}", name=name, help=summary, group=command.group, sort_key=index
        )
    return app


def __getattr__(name: str) -> Callable[..., None]:
    if name.startswith("_") or name not in _list_commands():
        raise AttributeError(name)
    _, options_class, handler = _list_commands()[name]
    return _create_command(name, options_class, handler)


def list_option_names() -> set[str]:
    return {
        field.name for command in _list_commands().values() for field in fields(command.options)
    }


@cache
def _list_commands() -> dict[str, _Command]:
    commands = {}
    for name in DATASETS:
        try:
            commands[name] = _Command(_PUBLISHED_DATA, DATASETS[name].options)
        except InputError as error:
            # A broken plug-in must not disable the other commands.
            print(error, file=sys.stderr)
    return commands | _COMMANDS


def _create_command(name: str, options_class: Any, handler: str) -> Callable[..., None]:
    parameters = [_create_parameter(options_class, field) for field in fields(options_class)]
    signature = inspect.Signature(sorted(parameters, key=lambda parameter: parameter.kind))

    def run_command(*args: Any, **kwargs: Any) -> None:
        options = options_class(**signature.bind(*args, **kwargs).arguments)
        resolve_name(f"metricval.cli.commands.{handler}")(name, options)

    # Plain-text help keeps line breaks, so each parameter's description becomes one line.
    run_command.__doc__ = re.sub(r"(?m)^ +.*(\n +.*)+", _join_lines, build_docstring(options_class))
    run_command.__signature__ = signature  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _create_parameter(options_class: type, field: Field[Any]) -> inspect.Parameter:
    settings: dict[str, Any] = {}
    owner = next(
        base for base in options_class.__mro__ if field.name in inspect.get_annotations(base)
    )
    is_positional = field.metadata.get("positional")
    if (heading := vars(owner).get("help_group")) and not is_positional:
        settings["group"] = _OPTION_GROUPS[heading]
    if field.metadata.get("comma_separated"):
        settings["converter"] = _split_tokens
    if field.default is True:
        settings["negative"] = f"--no-{field.name.replace('_', '-')}"
    is_required = field.default is MISSING or field.metadata.get("required_on_command_line")
    annotation = field.metadata.get("cli_type", field.type)
    if "cli_type" in field.metadata and field.default is None and not is_required:
        # Once pydantic is imported, as by openai, cyclopts validates defaults against this type.
        annotation |= None
    return inspect.Parameter(
        field.name,
        inspect.Parameter.POSITIONAL_ONLY if is_positional else inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if is_required else field.default,
        annotation=Annotated[annotation, Parameter(**settings)],
    )


def _split_tokens(_: object, tokens: list[Any]) -> list[str]:
    return [name for token in tokens for name in parse_name_list(token.value)]


def _join_lines(match: re.Match[str]) -> str:
    return "    " + " ".join(match[0].split())
