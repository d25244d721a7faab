"""The fast route: a command's parameters are read off its signature, and a well-formed call is parsed by them.

Loading Typer costs more than most commands do, so it gets only what is declined here: help, and every error. A property
test holds the two parsers together.
"""

import inspect
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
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
# One word in Latin letters, perhaps with a stop after it. Japanese has no spaces, so a word of it may be a sentence.
_LONE_WORD = r"[0-9A-Za-zÀ-ɏ_][0-9A-Za-zÀ-ɏ_-]*[.,:;!?]*"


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


def parse(arguments: list[str]) -> Call | None:
    """Give None unless the words are plainly a well-formed call."""
    if "_GOLDENFISH_COMPLETE" in os.environ or "_FISH_COMPLETE" in os.environ:
        return None
    arguments = spelled_out(arguments)
    for length in (1, 2):
        name = " ".join(arguments[:length])
        if name in COMMANDS and name.split() == arguments[:length]:
            declared = parameters(name)
            with suppress(ValueError):
                return Call(name=name, values=_values(declared, arguments[length:]))
    return None


def _values(declared: list[Parameter], words: list[str]) -> Json:
    values: Json = {}
    for parameter, word in _paired(declared, iter(words)):
        if parameter.refuses_repeats and parameter.name in values:
            raise ValueError("a second value")
        value = True if parameter.type is bool else _converted(parameter, word)
        values[parameter.name] = [*values.get(parameter.name, ()), value] if parameter.is_many else value
    if any(parameter.is_required and parameter.name not in values for parameter in declared):
        raise ValueError("a missing value")
    return values


def _paired(declared: list[Parameter], words: Iterator[str]) -> Iterator[tuple[Parameter, str]]:
    """Give each word's parameter. An option is `--switch`, `--flag=VALUE`, or `--flag` and the word after it."""
    options = {flag: parameter for parameter in declared for flag in parameter.flags}
    unfilled = [parameter for parameter in declared if not parameter.flags]
    for word in words:
        flag, equals, attached = word.partition("=")
        if word in options and options[word].type is bool:
            yield options[word], word
        elif word in options and (following := next(words, None)) is not None:
            yield options[word], following
        elif equals and flag.startswith("--") and flag in options and options[flag].type is not bool:
            yield options[flag], attached
        elif unfilled and _is_argument(word):
            yield unfilled[0] if unfilled[0].is_many else unfilled.pop(0), word
        else:
            raise ValueError("a word that fits no parameter")


def _is_argument(word: str) -> bool:
    return word == "-" or not word.startswith("-")


def _converted(parameter: Parameter, word: str) -> Any:
    if parameter.choices and word not in parameter.choices:
        raise ValueError("not one of the choices")
    if parameter.type is not str and not (word.isascii() and word.replace(".", "", 1).isdigit()):
        raise ValueError("not a plain number")
    return parameter.type(word)


def spelled_out(arguments: list[str]) -> list[str]:
    """Put in a subcommand that may be left out: `list` after `backlog` or `review`, and `fact` after `learn`."""
    if not arguments or " ".join(arguments[:2]) in COMMANDS:
        return arguments
    group, *rest = arguments
    if group == "backlog" and (not rest or rest[0].startswith("-")):
        return ["backlog", "list", *rest]
    if group == "review" and (not rest or rest[0].startswith("-")) and not {"-h", "--help"} & set(rest):
        can_ask = sys.stdin.isatty() and sys.stdout.isatty() and "--json" not in rest
        return ["review", "each" if can_ask else "list", *rest]
    if group == "learn" and _states_a_fact(rest):
        return ["learn", "fact", *rest]
    return arguments


def _states_a_fact(words: list[str]) -> bool:
    """Tell `fish learn "use uv"`, which states a fact, from `fish learn fcat`, which is a slip."""
    text = _first_argument(iter(words))
    if text is None:
        return any(word.partition("=")[0] == "--subject" for word in words)
    # Full-width letters count as their plain twins, since an input method is easily left on.
    return not re.fullmatch(_LONE_WORD, unicodedata.normalize("NFKC", text).strip())


def _first_argument(words: Iterator[str]) -> str | None:
    """The first word that is neither an option nor an option's value."""
    taking_a_value = {flag for each in parameters("learn fact") if each.type is not bool for flag in each.flags}
    for word in words:
        if word == "--":
            return next(words, None)
        if _is_argument(word):
            return word
        if word in taking_a_value:
            next(words, None)
    return None


def declaration(name: str) -> tuple[Any, Callable[..., Any]]:
    """A command's class and its method."""
    module, group, method = COMMANDS[name].method.rsplit(".", 2)
    owner = getattr(import_module(f"goldenfish.{module}"), group)
    return owner, getattr(owner, method)


@cache
def parameters(name: str) -> list[Parameter]:
    """The command's own parameters, and then those that every command takes."""
    found, shared = [], {}
    for each in inspect.signature(declaration(name)[1]).parameters.values():
        origin: object = get_origin(each.annotation)
        if origin is Unpack:  # `**options: Unpack[SomeTypedDict]`
            shared = get_args(each.annotation)[0].__annotations__
        elif origin is Annotated:  # any other parameter is for Python alone
            found.append(_parameter(each.name, each.annotation, each.default, is_option=each.kind is each.KEYWORD_ONLY))
            found[-1].is_many |= each.kind is each.VAR_POSITIONAL
    return found + [_parameter(*each, None, is_option=True) for each in (shared | COMMON).items()]


def _parameter(name: str, annotation: Any, default: Any, *, is_option: bool) -> Parameter:
    """Read `Annotated[type, "help", ...]`, whose further strings are flags, or else the name of the value.

    A name in square brackets makes `*arguments` optional.
    """
    declared, help, *words = get_args(annotation)
    value_type, is_many = _type_of_one_value(declared)
    parsed_as = value_type if value_type in (bool, int, float) else str
    choices = get_args(value_type) if get_origin(value_type) is Literal else ()
    flags = [word for word in words if word.startswith("-")] or (["--" + name.replace("_", "-")] if is_option else [])
    usual_metavar = _USUAL_METAVARS.get(parsed_as, "TEXT") if flags and not choices else name.upper()
    metavar = next((word for word in words if not word.startswith("-")), usual_metavar)
    return Parameter(
        name=name,
        help=help,
        flags=flags,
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
        if get_origin(member) in (Sequence, Mapping):
            return get_args(member)[0], True
    return next(member for member in members if member is not NoneType), False
