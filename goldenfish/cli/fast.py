"""The fast route: accept a well-formed call, or decline and leave help and every error to Typer.

Loading Typer costs more than most commands do. A property test holds the two parsers together.
"""

import os
import re
import sys
import unicodedata
from collections.abc import Iterator

from goldenfish.cli.signatures import Call, Parameter, parameters
from goldenfish.cli.table import COMMANDS
from goldenfish.core.records.values import Json

# One word in Latin letters, perhaps with a stop after it. Japanese has no spaces, so a word of it may be a sentence.
_LONE_WORD = r"[0-9A-Za-zÀ-ɏ_][0-9A-Za-zÀ-ɏ_-]*[.,:;!?]*"


class _Declined(Exception):
    """The words are not plainly a well-formed call."""


def parse(arguments: list[str]) -> Call | None:
    if "_GOLDENFISH_COMPLETE" in os.environ or "_FISH_COMPLETE" in os.environ:
        return None
    arguments = spelled_out(arguments)
    for length in (1, 2):
        name = " ".join(arguments[:length])
        if name in COMMANDS and name.split() == arguments[:length]:
            try:
                return Call(name=name, values=_values(parameters(name), arguments[length:]))
            except _Declined:
                return None
    return None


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
    if group == "learn" and states_a_fact(rest):
        return ["learn", "fact", *rest]
    return arguments


def _values(declared: list[Parameter], words: list[str]) -> Json:
    options = {flag: parameter for parameter in declared for flag in parameter.flags}
    unfilled = [parameter for parameter in declared if not parameter.flags]
    values: Json = {}
    remaining = iter(words)
    for word in remaining:
        if word.startswith("-") and word != "-":
            _put_option(values, options, word, remaining)
        elif not unfilled:
            raise _Declined
        elif unfilled[0].is_many:
            _put(values, unfilled[0], word)
        else:
            _put(values, unfilled.pop(0), word)
    if any(parameter.is_required and parameter.name not in values for parameter in declared):
        raise _Declined
    return values


def _put_option(values: Json, options: dict[str, Parameter], word: str, remaining: Iterator[str]) -> None:
    """Read `--flag`, `--flag=VALUE`, or `--flag` and the word after it."""
    flag, equals, attached = word.partition("=") if word.startswith("--") else (word, "", "")
    parameter = options.get(flag)
    if parameter is None:
        raise _Declined
    if parameter.type is bool:
        if equals:
            raise _Declined
        values[parameter.name] = True
        return
    value = attached if equals else next(remaining, None)
    if value is None:
        raise _Declined
    _put(values, parameter, value)


def _put(values: Json, parameter: Parameter, word: str) -> None:
    if parameter.refuses_repeats and parameter.name in values:
        raise _Declined
    if parameter.choices and word not in parameter.choices:
        raise _Declined
    is_plain_number = word.isascii() and word.replace(".", "", 1).isdigit()
    if parameter.type is not str and not is_plain_number:
        raise _Declined
    try:
        value = parameter.type(word)
    except ValueError:
        raise _Declined from None
    if parameter.is_many:
        values.setdefault(parameter.name, []).append(value)
    else:
        values[parameter.name] = value


def states_a_fact(words: list[str]) -> bool:
    """Tell `fish learn "use uv"`, which states a fact, from `fish learn fcat`, which is a slip."""
    text = _first_argument(words)
    if text is None:
        return any(word.partition("=")[0] == "--subject" for word in words)
    # Full-width letters count as their plain twins, since an input method is easily left on.
    return not re.fullmatch(_LONE_WORD, unicodedata.normalize("NFKC", text).strip())


def _first_argument(words: list[str]) -> str | None:
    """The first word that is neither an option nor an option's value."""
    taking_a_value = {flag for each in parameters("learn fact") if each.type is not bool for flag in each.flags}
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            return next(remaining, None)
        if word == "-" or not word.startswith("-"):
            return word
        if word in taking_a_value:
            next(remaining, None)
    return None
