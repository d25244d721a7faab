"""The fast route: accept a well-formed call, or decline and leave help and every error to Typer.

Loading Typer costs more than most commands do. A property test holds the two parsers together.
"""

import os

from goldenfish.cli.signatures import Call, Parameter, parameters
from goldenfish.cli.table import COMMANDS
from goldenfish.records.values import Json


def with_default_subcommand(arguments: list[str]) -> list[str]:
    """`fish backlog` means `fish backlog list`."""
    is_bare = arguments[:1] == ["backlog"] and all(word.startswith("-") for word in arguments[1:2])
    return ["backlog", "list", *arguments[1:]] if is_bare else arguments


def parse(arguments: list[str]) -> Call | None:
    arguments = with_default_subcommand(arguments)
    length = next((size for size in (1, 2) if " ".join(arguments[:size]) in COMMANDS), 0)
    if not length or " " in arguments[0] or "_GOLDENFISH_COMPLETE" in os.environ or "_FISH_COMPLETE" in os.environ:
        return None
    name = " ".join(arguments[:length])
    try:
        return Call(name=name, values=_values(parameters(name), arguments[length:]))
    except (LookupError, ValueError, StopIteration):
        return None


def _values(declared: list[Parameter], words: list[str]) -> Json:
    options = {flag: parameter for parameter in declared for flag in parameter.flags}
    positionals = [parameter for parameter in declared if not parameter.flags]
    values: Json = {}
    remaining = iter(words)
    for word in remaining:
        if word == "-" or not word.startswith("-"):
            parameter = positionals[0] if positionals[0].is_many else positionals.pop(0)
            _put(values, parameter, word)
            continue
        flag, equals, attached = word.partition("=") if word.startswith("--") else (word, "", "")
        parameter = options[flag]
        if parameter.type is not bool:
            _put(values, parameter, attached if equals else next(remaining))
        elif equals:
            raise ValueError(word)
        else:
            values[parameter.name] = True
    if any(parameter.is_required and parameter.name not in values for parameter in declared):
        raise LookupError
    return values


def _put(values: Json, parameter: Parameter, word: str) -> None:
    is_plain_number = word.isascii() and word.replace(".", "", 1).isdigit()
    if (parameter.choices and word not in parameter.choices) or (parameter.type is not str and not is_plain_number):
        raise ValueError(word)
    value = parameter.type(word)
    values[parameter.name] = [*values.get(parameter.name, []), value] if parameter.is_many else value
