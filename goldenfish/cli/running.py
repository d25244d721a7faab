"""Running a parsed call: its texts in, the result out, and an error as a message and an exit status."""

import os
import sys
from contextlib import suppress
from typing import Any, TextIO

from goldenfish.caller import Caller
from goldenfish.cli import output
from goldenfish.cli.signatures import Call, declaration, parameters
from goldenfish.cli.texts import with_texts_read
from goldenfish.errors import GoldenfishError, from_os_error
from goldenfish.records.values import Json

_FAILURE = 1
# 75 is EX_TEMPFAIL, which tells a script to try again.
_EXIT_STATUS = {"usage": 2, "busy": 75}


class _ProgressLine:
    """The `Caller`'s progress function: one line on a terminal's standard error, which empty text takes away."""

    def __init__(self) -> None:
        self._shown = ""

    def __call__(self, text: str) -> None:
        if text != self._shown and sys.stderr.isatty():
            from goldenfish.cli.progress import redraw

            redraw(self._shown, text)
            self._shown = text


def run(call: Call) -> int:
    """Carry out a call, print what came of it, and give the exit status."""
    values = dict(call.values)
    as_json = values.pop("json", False)
    caller = None
    try:
        values = with_texts_read(values)
        typed = f"{os.path.splitext(os.path.basename(sys.argv[0]))[0]} {call.name}"
        caller = Caller(values.pop("dir", None), values.pop("agent", None), progress=_ProgressLine(), command=typed)
        if "dir" in call.values:
            from goldenfish.harnesses.approvals import check_named_store

            check_named_store(caller)
        result = _carry_out(call.name, values, caller)
    except (GoldenfishError, OSError) as error:
        with suppress(output.Unwritable):  # the error matters more than the warnings
            output.warn(caller.warnings if caller else [])
        return report_error(error, as_json=as_json)
    try:
        output.warn(caller.warnings)
    finally:  # the result is wanted even where standard error cannot be written
        _print_result(call.name, result, as_json=as_json)
    return 0 if getattr(result, "ok", True) else _FAILURE


def _carry_out(name: str, values: Json, caller: Caller) -> Any:
    owner, method = declaration(name)
    arguments = _take_arguments(name, values)
    try:
        return method(owner(caller), *arguments, **values)
    finally:
        caller.progress("")


def _take_arguments(name: str, values: Json) -> list[Any]:
    """Take out of `values` what Python needs by position: every argument of a command that has `*arguments`."""
    if not any(isinstance(value, list) for value in values.values()):
        return []
    positionals = [parameter for parameter in parameters(name) if not parameter.flags]
    if not any(parameter.is_many for parameter in positionals):
        return []
    arguments = []
    for parameter in positionals:
        if parameter.is_many:
            arguments.extend(values.pop(parameter.name, ()))
        else:
            arguments.append(values.pop(parameter.name))
    return arguments


def _print_result(name: str, result: Any, *, as_json: bool) -> None:
    if result is None:
        return
    if as_json:
        output.print_json(result)
    else:
        from goldenfish.cli.render import render

        render(name, result)


def report_error(error: GoldenfishError | OSError, *, as_json: bool) -> int:
    """Print an error, and give its exit status."""
    if isinstance(error, OSError):
        error = from_os_error(error)
    try:
        if as_json:
            output.print_json({"error": {"code": error.code, "message": error.message, "hint": error.hint}})
        else:
            output.print_error(error.message, error.hint, sys.stderr)
    except output.Unwritable as failure:
        _print_elsewhere(error.message, error.hint, failure.stream)
    return _EXIT_STATUS.get(error.code, _FAILURE)


def report_lost_output(failure: output.Unwritable, *, as_json: bool) -> int:
    """Say that a command ran but could not be heard, and give the exit status."""
    # With --json, standard output already holds its one object, and the warnings are in it.
    if not (as_json and failure.stream is sys.stderr):
        hint = "The command did run, so whatever it changed is saved. Check where its output goes, and the free space."
        _print_elsewhere(str(failure), hint, failure.stream)
    return _FAILURE


def _print_elsewhere(message: str, hint: str, broken: TextIO) -> None:
    with suppress(output.Unwritable):  # with both streams broken, only the exit status is left
        output.print_error(message, hint, sys.stdout if broken is sys.stderr else sys.stderr)
