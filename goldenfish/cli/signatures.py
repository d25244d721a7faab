"""Reading a command's parameters off its signature, for the fast route, the Typer app and the reference alike."""

import inspect
from collections.abc import Callable, Sequence
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from goldenfish.cli.table import COMMANDS
from goldenfish.records.values import Json, Value


class Parameter(Value):
    """An argument if it has no `flags`. `default` is None, False or empty unless the signature gives another."""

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
    """A parsed command line: only the values that were given."""

    name: str
    values: Json


def declaration(name: str) -> tuple[Any, Callable[..., Any]]:
    """A command's class and its method."""
    module, group, method = COMMANDS[name]
    owner = getattr(import_module(f"goldenfish.{module}"), group)
    return owner, getattr(owner, method)


def parameters(name: str) -> list[Parameter]:
    """The command's own, and then those that every command takes."""
    found = []
    for each in list(inspect.signature(declaration(name)[1]).parameters.values())[1:]:
        if each.kind is each.VAR_KEYWORD:
            group = get_args(each.annotation)[0].__annotations__
            found += [_parameter(key, annotation, None, is_option=True) for key, annotation in group.items()]
        else:
            found.append(_parameter(each.name, each.annotation, each.default, is_option=each.kind is each.KEYWORD_ONLY))
            found[-1].is_many |= each.kind is each.VAR_POSITIONAL
    return found + [_parameter(key, annotation, None, is_option=True) for key, annotation in COMMON.items()]


COMMON = {
    "json": Annotated[bool, "Print one JSON object."],
    "dir": Annotated[str, "The store, if not GOLDENFISH_DIR or the nearest .memory/.", "PATH"],
    "agent": Annotated[str, "Whose Bubble to use, if not GOLDENFISH_AGENT or default.", "NAME"],
}


def _parameter(name: str, annotation: Any, default: Any, *, is_option: bool) -> Parameter:
    declared, help, *words = get_args(annotation)
    members = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
    items = [get_args(member)[0] for member in members if get_origin(member) is Sequence]
    first = next(member for member in (*items, *members) if member is not NoneType)
    kind = first if first in (bool, int, float) else str
    flags = [word for word in words if word[0] == "-"] or ["--" + name.replace("_", "-")]
    usual = {int: "N", float: "NUMBER"}.get(kind, "TEXT") if is_option else name.upper()
    return Parameter(
        name=name,
        help=help,
        flags=flags if is_option else [],
        metavar=next((word for word in words if word[0] != "-"), usual),
        type=kind,
        choices=get_args(first) if get_origin(first) is Literal else (),
        is_many=bool(items),
        is_required=default is inspect.Parameter.empty,
        default=None if default in (inspect.Parameter.empty, ()) else default,
    )
