"""How a command is declared.

A command is a method marked `@command(EXAMPLE, ...)`, whose docstring is its help. Its positional parameters are the
command line's arguments and its keyword-only ones the options, each as `Annotated[type, "help", ...]`. Further strings
are its flags where they start with a dash, and else the name of its value. A parameter with no help is for Python
alone. `**options: Unpack[SomeTypedDict]` adds a shared group of options.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import Annotated, Any, Self, TypeVar, cast

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, OutdatedError, from_os_error, invalid
from goldenfish.core.records.values import Result
from goldenfish.live import open_live_store
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.places import PERSONAL, PROJECT, personal_root
from goldenfish.store.state import SPOOL, WAITING

_Method = TypeVar("_Method", bound=Callable[..., object])
_Answer = TypeVar("_Answer")

# How often a command starts again because another agent has changed the live store under it.
_MOST_TRIES = 200

Id = Annotated[str, "An id, or the start of one."]


class Commands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def _run(self, call: Callable[[], _Answer]) -> _Answer:
        self._caller.warnings = []
        for _ in range(_MOST_TRIES):
            try:
                result = call()
            except OutdatedError:
                continue
            except OSError as error:
                raise from_os_error(error) from error
            if isinstance(result, Result):
                result.warnings = list(self._caller.warnings)
            return result
        raise GoldenfishError("busy", "other agents kept getting there first", "Nothing was changed. Run it again.")

    def _workspace(self, *ids: str, use_index: bool = True) -> Workspace:
        """A fresh view for each call, so that a long-lived `Memory` sees every change at once.

        `ids` are the records that the command names, which may be shared notes.
        """
        workspace = self._workspace_as_it_is(use_index=use_index)
        workspace.live.keep_up(workspace)
        if ids:
            workspace.live.fetch_named(workspace, ids)
        return workspace

    def _workspace_to_watch(self) -> Workspace:
        """For a viewer, which is no sign that its agent is at work."""
        workspace = self._workspace_as_it_is()
        workspace.live.keep_up(workspace, is_at_work=False)
        return workspace

    def _workspace_synced(self, *, needs_server: bool = False) -> Workspace:
        """For a command that must see the live store as it is now, however fresh the cache."""
        workspace = self._workspace_as_it_is()
        workspace.live.refresh(workspace, needs_server=needs_server)
        return workspace

    def _workspace_as_it_is(self, *, use_index: bool = True) -> Workspace:
        """With the live store's cache as it was left."""
        caller = self._caller
        workspace = _CommandWorkspace(caller, use_index=use_index, open_live_store=open_live_store)
        if os.path.isdir(workspace.store.places.path(WAITING)) and workspace.store.can_write_private:
            from goldenfish.protocol.upkeep.erasure import catch_up  # only after a command in a sandbox

            catch_up(Workspace(caller, open_live_store=open_live_store))
        if not caller.names_agent and any(name.endswith("_SESSION_ID") for name in caller.environment):
            from goldenfish.agents.hooks.roster import agent_of_shell  # only in a harness's shell

            workspace.act_as(agent_of_shell(workspace.store, caller.environment) or workspace.agent)
        return workspace

    def _workspace_if_any(self) -> Workspace | None:
        """None outside any project, unless a store was named."""
        try:
            return self._workspace_as_it_is()
        except GoldenfishError as error:
            if error.code != "no_store" or self._caller.directory:
                raise
        return None

    def _workspace_named(self, name: str) -> Workspace:
        """The store that `--store` names, to be written."""
        from goldenfish.commands.stores import workspace_named  # most commands keep to their own store

        return workspace_named(self._caller, self._workspace_if_any(), name)

    def _workspace_to_search(self, stores: str | Sequence[str] | None, *, use_index: bool = True) -> Workspace:
        """The personal store can be read outside any project too."""
        personal = personal_root(self._caller.environment)
        if as_list(stores) == [PERSONAL] and os.path.isdir(personal) and not self._workspace_if_any():
            return Workspace(self._caller.on_store(personal), use_index=use_index)
        return self._workspace(use_index=use_index)

    def _workspace_holding(self, id: str) -> tuple[Workspace, str]:
        """The store in which a record is to be changed, and its id."""
        workspace = self._workspace(id)
        name, id = holder_of(workspace, id)
        return workspace if name == PROJECT else self._workspace_named(name), id


def holder_of(workspace: Workspace, id: str) -> tuple[str, str]:
    """Name the linked store that has a record, with the whole id. Any other id is the project's to find or refuse."""
    if workspace.linked_shards:
        with suppress(GoldenfishError):
            entry = workspace.everywhere.get(id) or workspace.everywhere.resolve(id)
            if entry.is_linked:
                return entry.origin.store_name, entry.id
    return PROJECT, id


class _CommandWorkspace(Workspace):
    """Before it writes, it does what hooks have had to leave in the spool. Afterwards, it tells the live store."""

    @contextmanager
    def writing(self) -> Iterator[Self]:
        if not self.store.is_locked and self.store.can_write_private and self.store.entries(SPOOL):
            from goldenfish.agents.hooks.worker import finish_jobs  # the spool is nearly always empty

            with suppress(OSError):  # the jobs stay, and the command's own write gives the error
                finish_jobs(Workspace(self.caller, open_live_store=open_live_store))
        with super().writing():
            yield self
        if not self.store.is_locked:
            self.live.after_writing(self)


def command(*examples: str) -> Callable[[_Method], _Method]:
    """The help shows the `examples`, and that of a group the first. A test runs them all. Their ids are made up."""

    def declare(method: _Method) -> _Method:
        @wraps(method)
        def run(self: Commands, /, *arguments: Any, **options: Any) -> Any:
            return self._run(partial(method, self, *arguments, **options))

        vars(run)["examples"] = examples
        return cast(_Method, run)

    return declare


def as_list(values: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None) -> list[str]:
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
