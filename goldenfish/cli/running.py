"""Running a parsed call: standard input in, the result out, and an error as a message and an exit status."""

import os
import sys
from collections.abc import Callable
from typing import Any

from goldenfish import limits
from goldenfish.caller import Caller
from goldenfish.cli import output
from goldenfish.cli.signatures import Call, declaration, parameters
from goldenfish.errors import GoldenfishError, from_os_error, invalid
from goldenfish.records.values import Json
from goldenfish.text.decoding import NOT_UTF8, to_utf8

_EXIT_STATUS = {"usage": 2, "busy": 75}
# Not texts: `import -` streams standard input itself, and a path is the system's to spell.
_PATHS = ("paths", "dir", "base", "ours", "theirs")


def run(call: Call) -> int:
    values = dict(call.values)
    as_json = values.pop("json", False)
    caller = None
    try:
        values = _with_texts_read(values)
        caller = Caller(values.pop("dir", None), values.pop("agent", None))
        owner, method = declaration(call.name)
        result = method(owner(caller), *_take_arguments(call.name, values), **values)
    except (GoldenfishError, OSError) as error:
        output.warn(caller.warnings if caller else [])
        return report_error(from_os_error(error) if isinstance(error, OSError) else error, as_json=as_json)
    output.warn(caller.warnings)
    if result is not None:
        if as_json:
            output.print_json(result)
        else:
            from goldenfish.cli.render import render

            render(call.name, result)
    return 0 if getattr(result, "ok", True) else 1


def report_error(error: GoldenfishError, *, as_json: bool) -> int:
    if as_json:
        output.print_json({"error": {"code": error.code, "message": error.message, "hint": error.hint}})
    else:
        output.print_error(error.message, error.hint)
    return _EXIT_STATUS.get(error.code, 1)


def _take_arguments(name: str, values: Json) -> list[Any]:
    """Where a command takes any number of arguments, they must all be passed by position."""
    if not any(isinstance(value, list) for value in values.values()):
        return []
    positionals = [parameter for parameter in parameters(name) if not parameter.flags]
    if not any(parameter.is_many for parameter in positionals):
        return []
    return [
        item for each in positionals for item in (values.pop(each.name) if each.is_many else [values.pop(each.name)])
    ]


def _with_texts_read(values: Json) -> Json:
    readers: list[str] = []

    def read(name: str, text: str) -> str:
        if text != "-":
            return _as_unicode(name, text)
        readers.append(name)
        if len(readers) > 1:
            raise GoldenfishError(
                "usage", f"both {readers[0]} and {name} are `-`", "Only one value can come from standard input."
            )
        return _standard_input(name)

    def read_setting(name: str, text: str) -> str:
        field, equals, value = text.partition("=")
        return _as_unicode(name, field) + equals + read(field, value)

    def each(name: str, value: Any, reader: Callable[[str, str], str]) -> Any:
        if isinstance(value, list):
            return [each(name, item, reader) for item in value]
        return reader(name, value) if isinstance(value, str) and name not in _PATHS else value

    return {name: each(name, value, read_setting if name == "set" else read) for name, value in values.items()}


def _as_unicode(name: str, text: str) -> str:
    """An argument whose bytes the locale could not read is tried as UTF-8."""
    if text.isascii() or not any("\udc80" <= character <= "\udcff" for character in text):
        return text
    try:
        return os.fsencode(text).decode()
    except UnicodeError:
        raise invalid(f"{name}: is not UTF-8 (it may be Shift_JIS or Windows-1252)", "Pass it as UTF-8.") from None


def _standard_input(name: str) -> str:
    data = sys.stdin.buffer.read(limits.INPUT_BYTES + 1) if sys.stdin else b""
    if len(data) > limits.INPUT_BYTES:
        raise limits.too_large(
            "standard input", f"{limits.INPUT_BYTES // limits.MEGABYTE} MB", "Pipe it through `tail`."
        )
    data = to_utf8(data)
    try:
        text = data.decode()
    except UnicodeDecodeError:
        # A log may hold a few stray bytes, and the failure in it can still be found. Anything else would be garbled.
        text = data.decode(errors="replace")
        if name != "error" or text.count("\ufffd") > max(4, len(text) // 100):
            raise invalid(
                f"{name}: standard input is {NOT_UTF8}", "Pipe it through `iconv -f CP932 -t UTF-8`."
            ) from None
    return text.replace("\r\n", "\n").rstrip("\n")
