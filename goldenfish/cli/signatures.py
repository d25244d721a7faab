"""Reading a command's parameters off its signature, for the fast route, the Typer app and the reference alike."""

import inspect
from collections.abc import Callable, Sequence
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, Unpack, get_args, get_origin

from goldenfish.cli.table import COMMANDS
from goldenfish.core.records.values import Json, Value

# The options that every command takes.
COMMON = {
    "json": Annotated[bool, "Print one JSON object."],
    "dir": Annotated[str, "The store, if not GOLDENFISH_DIR or the nearest .memory/.", "PATH"],
    "agent": Annotated[str, "Whose Bubble to use, if not GOLDENFISH_AGENT or default.", "NAME"],
}
# These say where a command reads or writes, so a second value is an error. For other options, the last one counts.
_GIVEN_ONCE = ("dir", "store")
_NO_DEFAULT = inspect.Parameter.empty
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

    @property
    def refuses_repeats(self) -> bool:
        return self.name in _GIVEN_ONCE and self.type is not bool and not self.is_many


class Call(Value):
    """A parsed command line: the command's name, and only those values that were given."""

    name: str
    values: Json


def declaration(name: str) -> tuple[Any, Callable[..., Any]]:
    """A command's class and its method."""
    module, group, method = COMMANDS[name].method.rsplit(".", 2)
    owner = getattr(import_module(f"goldenfish.{module}"), group)
    return owner, getattr(owner, method)


def parameters(name: str) -> list[Parameter]:
    """The command's own parameters, and then those that every command takes."""
    found = []
    for each in inspect.signature(declaration(name)[1]).parameters.values():
        origin: object = get_origin(each.annotation)
        if origin is Unpack:  # `**options: Unpack[SomeTypedDict]`
            found += _options(get_args(each.annotation)[0].__annotations__)
        elif origin is Annotated:  # any other parameter is for Python alone
            found.append(_parameter(each.name, each.annotation, each.default, is_option=each.kind is each.KEYWORD_ONLY))
            found[-1].is_many |= each.kind is each.VAR_POSITIONAL
    return found + _options(COMMON)


def _options(annotations: dict[str, Any]) -> list[Parameter]:
    return [_parameter(name, annotation, None, is_option=True) for name, annotation in annotations.items()]


def _parameter(name: str, annotation: Any, default: Any, *, is_option: bool) -> Parameter:
    """Read `Annotated[type, "help", ...]`, whose further strings are flags, or else the name of the value.

    A name in square brackets makes `*arguments` optional.
    """
    declared, help, *words = get_args(annotation)
    value_type, is_many = _type_of_one_value(declared)
    parsed_as = value_type if value_type in (bool, int, float) else str
    choices = get_args(value_type) if get_origin(value_type) is Literal else ()
    flags = [word for word in words if word.startswith("-")] or ["--" + name.replace("_", "-")]
    usual_metavar = _USUAL_METAVARS.get(parsed_as, "TEXT") if is_option and not choices else name.upper()
    metavar = next((word for word in words if not word.startswith("-")), usual_metavar)
    return Parameter(
        name=name,
        help=help,
        flags=flags if is_option else [],
        metavar=metavar[1:-1] if metavar.startswith("[") else metavar,
        type=parsed_as,
        choices=choices,
        is_many=is_many,
        is_required=default is _NO_DEFAULT and not metavar.startswith("["),
        default=None if default in (_NO_DEFAULT, ()) else default,
    )


def _type_of_one_value(declared: Any) -> tuple[Any, bool]:
    """The type of one word on the command line, and whether the parameter takes several."""
    members = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
    for member in members:
        if get_origin(member) is Sequence:
            return get_args(member)[0], True
    return next(member for member in members if member is not NoneType), False
