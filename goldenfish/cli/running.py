"""Running a command line: its texts in, the result out, and an error as a message and an exit status."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, TextIO

from goldenfish.cli import output
from goldenfish.cli.parsing import Call, declaration, parameters, parse
from goldenfish.cli.table import COMMANDS
from goldenfish.core import limits
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, from_os_error, invalid
from goldenfish.core.records.values import Json
from goldenfish.core.text.decoding import NOT_UTF8, decode_text, to_utf8

# These are not texts: `import -` streams standard input itself, and a path is the system's to spell.
_PATHS = ("paths", "dir", "for_folder", "base", "ours", "theirs")
# The failure in a log can still be found among so many unreadable bytes, or so large a share of them. A log with more
# is in another encoding, and would be garbled.
_STRAY_BYTES = 4
_STRAY_SHARE = 0.01
_FAILURE = 1
# 75 is EX_TEMPFAIL, which tells a script to try again.
_EXIT_STATUS = {"usage": 2, "busy": 75}
_AFTER_LOST_OUTPUT = (
    "The command did run, so whatever it changed is saved. Check where its output goes, and the free space."
)


def main(program: str, arguments: list[str]) -> int:
    output.prepare_streams()
    as_json = "--json" in arguments
    try:
        call: Call | int | None = parse(arguments)
        if call is None:
            from goldenfish.cli import app  # Typer is slow to import

            call = app.parse(program, arguments)
        return run(call) if isinstance(call, Call) else call
    except (GoldenfishError, OSError) as error:  # Typer prints and installs the completion scripts itself
        return _report_error(error, as_json=as_json)
    except output.Unwritable as failure:
        # With --json, standard output already holds its one object, and the warnings are in it.
        if not (as_json and failure.stream is sys.stderr):
            _print_on_other_stream(str(failure), _AFTER_LOST_OUTPUT, failure.stream)
        return _FAILURE


def run(call: Call) -> int:
    """Carry out a call, print what came of it, and give the exit status."""
    as_json = call.values.get("json", False)
    caller = Caller()
    try:
        values = _with_texts_read({name: value for name, value in call.values.items() if name != "json"})
        typed = f"{output.program()} {call.name}"
        caller = Caller(values.pop("dir", None), values.pop("agent", None), progress=_ProgressLine(), command=typed)
        if "dir" in call.values:
            from goldenfish.protocol.approvals import check_named_store  # few calls name a store

            check_named_store(caller)
        result = _carry_out(call.name, values, caller)
    except (GoldenfishError, OSError) as error:
        with suppress(output.Unwritable):  # the error matters more than the warnings
            output.warn(caller.warnings)
        return _report_error(error, as_json=as_json)
    try:
        output.warn(caller.warnings)
    finally:  # the result is wanted even where standard error cannot be written
        if result is not None:
            _print_result(call.name, result, as_json=as_json)
    return 0 if getattr(result, "ok", True) else _FAILURE


def _carry_out(name: str, values: Json, caller: Caller) -> Any:
    owner, method = declaration(name)
    arguments: list[Any] = []
    for each in parameters(name):
        if not each.flags:
            arguments += values.pop(each.name, []) if each.is_many else [values.pop(each.name, each.default)]
    try:
        return method(owner(caller), *arguments, **values)
    finally:
        caller.progress("")


def _print_result(name: str, result: Any, *, as_json: bool) -> None:
    command = COMMANDS[name]
    if as_json:
        output.print_json(result)
    elif name == "export":
        output.print_json_lines(result.records)
    else:
        module, function = command.view.split(".")
        view = getattr(import_module(f"goldenfish.cli.views.{module}"), function)
        lines = view(result, command.verb) if command.verb else view(result)
        # These two end a conversation, and their last lines matter most.
        output.print_lines(lines, may_page=name not in ("init", "uninstall"))


def _report_error(error: GoldenfishError | OSError, *, as_json: bool) -> int:
    """Print an error, and give its exit status."""
    if isinstance(error, OSError):
        error = from_os_error(error)
    hint = output.as_typed(error.hint)
    try:
        if as_json:
            output.print_json({"error": {"code": error.code, "message": error.message, "hint": hint}})
        else:
            output.print_error(error.message, hint, sys.stderr)
    except output.Unwritable as failure:
        _print_on_other_stream(error.message, hint, failure.stream)
    return _EXIT_STATUS.get(error.code, _FAILURE)


def _print_on_other_stream(message: str, hint: str, broken: TextIO) -> None:
    with suppress(output.Unwritable):  # with both streams broken, only the exit status is left
        output.print_error(message, hint, sys.stdout if broken is sys.stderr else sys.stderr)


class _ProgressLine:
    """The `Caller`'s progress function: one line on a terminal's standard error, which empty text takes away."""

    _shown = ""

    def __call__(self, text: str) -> None:
        if text != self._shown and sys.stderr.isatty():
            from goldenfish.cli.screen import redraw  # Rich is slow to import

            redraw(self._shown, text)
            self._shown = text


def _with_texts_read(values: Json) -> Json:
    """Read `-` from standard input, make each argument valid Unicode, and turn `--set FIELD=VALUE` into a dict."""
    piped: list[str] = []

    def read(name: str, value: Any) -> Any:
        if name == "set":
            return dict(map(field_and_text, value))
        if isinstance(value, list):
            return [read(name, item) for item in value]
        return text_of(name, value) if isinstance(value, str) and name not in _PATHS else value

    def field_and_text(setting: str) -> tuple[str, str]:
        field, equals, text = setting.partition("=")
        if not equals:
            raise GoldenfishError("usage", f"--set {setting[:60]!r} has no `=`", "Write it as --set FIELD=VALUE.")
        return _as_unicode("set", field), text_of(field, text)

    def text_of(name: str, text: str) -> str:
        if text != "-":
            return _as_unicode(name, text)
        if piped:
            message = f"both {piped[0]} and {name} are `-`"
            raise GoldenfishError("usage", message, "Only one value can come from standard input.")
        piped.append(name)
        return _standard_input(name).rstrip("\n")

    return {name: read(name, value) for name, value in values.items()}


def _as_unicode(name: str, text: str) -> str:
    """Python keeps the bytes of an argument that the locale cannot read as surrogates. Those must be UTF-8."""
    if text.isascii() or not any("\udc80" <= character <= "\udcff" for character in text):
        return text
    try:
        return os.fsencode(text).decode()
    except UnicodeError:
        raise invalid(f"{name}: is not UTF-8 (it may be Shift_JIS or Windows-1252)", "Pass it as UTF-8.") from None


def _standard_input(name: str) -> str:
    data = sys.stdin.buffer.read(limits.INPUT_BYTES + 1)
    if len(data) > limits.INPUT_BYTES:
        limit = f"{limits.INPUT_BYTES // limits.MEGABYTE} MB"
        raise limits.too_large("standard input", limit, "Pipe it through `tail`.")
    refusal = invalid(f"{name}: standard input is {NOT_UTF8}", "Pipe it through `iconv -f CP932 -t UTF-8`.")
    try:
        return decode_text(data, "standard input")
    except GoldenfishError:
        if name != "error":
            raise refusal from None
    log = to_utf8(data).decode(errors="replace")
    if log.count("\ufffd") > max(_STRAY_BYTES, len(log) * _STRAY_SHARE):
        raise refusal
    return log.replace("\r\n", "\n")
