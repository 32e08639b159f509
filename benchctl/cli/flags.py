"""Make flags from the fields in `benchctl.options`, and list them under headings in the help."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable
from dataclasses import Field
from types import NoneType
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand

from benchctl.base.errors import InputError
from benchctl.options.fields import (
    COMPUTING,
    DATA,
    METHODS,
    OUTPUT,
    PROBLEM,
    SPLITS,
    about,
    flag_of,
)
from benchctl.options.shared import Options

_HEADINGS = ["Arguments", PROBLEM, METHODS, DATA, SPLITS, OUTPUT, COMPUTING]


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[Any]] = {heading: [] for heading in _HEADINGS}
        for parameter in self.get_params(ctx):
            is_argument = parameter.param_type_name == "argument"
            heading = "Arguments" if is_argument else getattr(parameter, "rich_help_panel", None)
            if entry := parameter.get_help_record(ctx):
                groups[heading or COMPUTING].append(entry)
        for heading, entries in groups.items():
            if entries:
                with formatter.section(heading):
                    formatter.write_dl(entries)


def parameter(name: str, annotation: Any) -> inspect.Parameter:
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=None, annotation=annotation)


def flag(field: Field[Any]) -> inspect.Parameter:
    """Make the flag. One with a value is read as a list, so that a repeated one is noticed."""
    facts, name, default = about(field), flag_of(field.name), field.default
    kinds = [kind for kind in get_args(field.type) or [field.type] if kind not in (NoneType, ...)]
    kind: Any = str if kinds[1:] else kinds[0]
    text = f"{facts.help} Repeatable." if isinstance(default, tuple) else facts.help
    shown = ", ".join(map(str, default)) if isinstance(default, tuple) else default
    if kind is bool:
        name, shown = name if default is False else f"{name}/--no-{name[2:]}", None
    if default is True:
        text = f"{flag_of(f'no_{field.name}')} does not {text[0].lower()}{text[1:]}"
    option = typer.Option(
        name,
        *facts.short_flags,
        metavar=facts.metavar or None,
        help=text if shown in (None, "") else f"{text}  [default: {shown}]",
        show_default=False,
        rich_help_panel=facts.heading,
    )
    return parameter(field.name, Annotated[(kind if kind is bool else list[kind]) | None, option])


def with_parameters(function: Callable[..., None], parameters: list[inspect.Parameter]) -> Any:
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


def declared_options(*names: str) -> list[Field[Any]]:
    return [each for each in dataclasses.fields(Options) if each.name in names]


def with_flags(function: Callable[..., None], options: list[Field[Any]]) -> Any:
    """Add these options' flags to a command, which takes them as keywords."""
    *own, _ = inspect.signature(function).parameters.values()
    return with_parameters(function, [*own, *map(flag, options)])


def given_values(fields: Iterable[Field[Any]], parsed: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for field in fields:
        value = parsed.get(field.name)
        if isinstance(value, list) and value and not isinstance(field.default, tuple):
            if len(set(value)) > 1:
                listed = " and ".join(map(str, dict.fromkeys(value)))
                raise InputError(f"{flag_of(field.name)} takes one value, not {listed}; give one")
            value = value[-1]
        if value is not None and value != []:
            values[field.name] = value
    return values
