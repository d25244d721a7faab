"""How a command is declared.

A command is a method marked `@command`. Its positional parameters are the command line's arguments and its
keyword-only ones the options, each as `Annotated[type, "help", ...]`. Further strings are its flags where they start
with a dash, and else the name of its value. `**options: Unpack[SomeTypedDict]` adds a shared group of options.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from goldenfish.caller import Caller
from goldenfish.errors import from_os_error, invalid
from goldenfish.records.values import Result
from goldenfish.session.spool import waiting_jobs
from goldenfish.tank import Tank

_Group = TypeVar("_Group", bound="Commands")
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

Id = Annotated[str, "An id, or the start of one."]


class Commands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def _tank(self, *, use_index: bool = True) -> Tank:
        """A fresh view for each call, so that a long-lived `Memory` sees every change at once."""
        tank = _CommandTank(self._caller, use_index=use_index)
        if _may_be_in_a_session(self._caller):
            from goldenfish.session.roster import agent_of_shell

            tank.act_as(agent_of_shell(tank.store, self._caller.environment) or tank.agent)
        return tank


def _may_be_in_a_session(caller: Caller) -> bool:
    """Whether no agent was named, and a harness may have put its session's id in the environment."""
    return not caller.names_agent and any(name.endswith("_SESSION_ID") for name in caller.environment)


class _CommandTank(Tank):
    """A tank that, before it writes, does what hooks have had to leave in the spool."""

    @contextmanager
    def writing(self) -> Iterator[None]:
        if not self.store.is_locked and waiting_jobs(self.store):
            from goldenfish.session.checkpoint import finish_jobs

            with suppress(OSError):  # the jobs stay, and the command's own write gives the error
                finish_jobs(Tank(self.caller))
        with super().writing():
            yield


def command(
    method: Callable[Concatenate[_Group, _Parameters], _Result],
) -> Callable[Concatenate[_Group, _Parameters], _Result]:
    @wraps(method)
    def run(self: _Group, /, *arguments: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        self._caller.warnings = []
        try:
            result = method(self, *arguments, **options)
        except OSError as error:
            raise from_os_error(error) from error
        if isinstance(result, Result):
            result.warnings = list(self._caller.warnings)
        return result

    return run


def as_list(values: str | Sequence[str] | None) -> list[str]:
    items = [values] if isinstance(values, str | os.PathLike) else values or ()
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


def require_text(**texts: str | Sequence[str] | None) -> None:
    """Refuse text that was given but is empty, which is what a slip in shell quoting looks like."""
    for name, given in texts.items():
        if any(isinstance(text, str) and not text.strip() for text in as_list(given)):
            raise invalid(f"{name}: is empty", "Give it some text; `-` reads it from standard input.")


def require_range(name: str, value: float | None, lowest: float, highest: float | None = None) -> None:
    if value is not None and not (lowest <= value and (highest is None or value <= highest)):
        bounds = f"at least {lowest}" if highest is None else f"from {lowest} to {highest}"
        raise invalid(f"{name}: must be {bounds}, not {value}")
