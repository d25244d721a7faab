"""Reading a command's parameters off its signature, for the fast route, the Typer app and the reference alike."""

import inspect
from collections.abc import Callable, Sequence
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from goldenfish.cli.table import COMMANDS
from goldenfish.records.values import Json, Value

# The options that every command takes.
COMMON = {
    "json": Annotated[bool, "Print one JSON object."],
    "dir": Annotated[str, "The store, if not GOLDENFISH_DIR or the nearest .memory/.", "PATH"],
    "agent": Annotated[str, "Whose Bubble to use, if not GOLDENFISH_AGENT or default.", "NAME"],
}
_USUAL_METAVARS = {int: "N", float: "NUMBER"}


class Parameter(Value):
    """An option, or an argument if it has no `flags`.

    `metavar` is what help calls its value. `default` is None, False or empty unless the signature gives another.
    """

    name: str
    help: str
    flags: list[str]
    metavar: str
    type: type
    choices: tuple[str, ...]
    is_many: bool
    is_required: bool
    default: Any


class Call(Value):
    """A parsed command line: the command's name, and only those values that were given."""

    name: str
    values: Json


def declaration(name: str) -> tuple[Any, Callable[..., Any]]:
    """A command's class and its method."""
    module, group, method = COMMANDS[name]
    owner = getattr(import_module(f"goldenfish.{module}"), group)
    return owner, getattr(owner, method)


def parameters(name: str) -> list[Parameter]:
    """The command's own parameters, and then those that every command takes."""
    _, method = declaration(name)
    _self, *declared = inspect.signature(method).parameters.values()
    found = []
    for each in declared:
        if each.kind is each.VAR_KEYWORD:  # `**options: Unpack[SomeTypedDict]`
            (group,) = get_args(each.annotation)
            found += _options(group.__annotations__)
            continue
        parameter = _parameter(each.name, each.annotation, each.default, is_option=each.kind is each.KEYWORD_ONLY)
        if each.kind is each.VAR_POSITIONAL:
            parameter.is_many = True
        found.append(parameter)
    return found + _options(COMMON)


def _options(annotations: dict[str, Any]) -> list[Parameter]:
    return [_parameter(name, annotation, None, is_option=True) for name, annotation in annotations.items()]


def _parameter(name: str, annotation: Any, default: Any, *, is_option: bool) -> Parameter:
    """Read `Annotated[type, "help", ...]`, whose further strings are flags, or else the name of the value."""
    declared, help, *words = get_args(annotation)
    value_type, is_many = _type_of_one_value(declared)
    parsed_as = value_type if value_type in (bool, int, float) else str
    choices = get_args(value_type) if get_origin(value_type) is Literal else ()
    flags = [word for word in words if word.startswith("-")] or ["--" + name.replace("_", "-")]
    usual_metavar = _USUAL_METAVARS.get(parsed_as, "TEXT") if is_option and not choices else name.upper()
    return Parameter(
        name=name,
        help=help,
        flags=flags if is_option else [],
        metavar=next((word for word in words if not word.startswith("-")), usual_metavar),
        type=parsed_as,
        choices=choices,
        is_many=is_many,
        is_required=default is inspect.Parameter.empty,
        default=None if default in (inspect.Parameter.empty, ()) else default,
    )


def _type_of_one_value(declared: Any) -> tuple[Any, bool]:
    """The type of one word on the command line, and whether the parameter takes several."""
    members = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
    for member in members:
        if get_origin(member) is Sequence:
            return get_args(member)[0], True
    return next(member for member in members if member is not NoneType), False
