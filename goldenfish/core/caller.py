"""All that a command knows of the process that called it. Nothing below the doors reads `os.environ` itself."""

import os
from collections.abc import Callable, Mapping

from goldenfish.core.records.time import Clock, system_clock
from goldenfish.core.system import home_of

Progress = Callable[[str], None]
# The `command` of every call that comes through the MCP server.
MCP_TOOL = "MCP tool"


class Caller:
    """Who is calling, from where, on which store, and how long they can wait.

    `directory` is the store that was named, if any. `timeout` is for a hook, which its harness will soon kill: the
    seconds that it can wait for a lock. A caller with no such limit also waits for an index to be built, and for a
    model. `progress` is told how slow work is going. `warnings` collects what the call in hand has to report.
    `command` is the program and the command as they were typed, such as `fish learn fact`. In Python it is None.
    """

    def __init__(
        self,
        directory: str | None = None,
        agent: str | None = None,
        clock: Clock = system_clock,
        *,
        environment: Mapping[str, str] = os.environ,
        folder: str | None = None,
        timeout: float | None = None,
        progress: Progress = lambda _: None,
        command: str | None = None,
    ) -> None:
        self.directory = directory or environment.get("GOLDENFISH_DIR") or None
        self.agent = agent if agent is not None else environment.get("GOLDENFISH_AGENT") or "default"
        self.names_agent = agent is not None or bool(environment.get("GOLDENFISH_AGENT"))
        self.clock = clock
        self.environment = environment
        self._folder = folder
        self.timeout = timeout
        self.progress = progress
        self.command = command
        self.warnings: list[str] = []
        # Whether the store is another than the project's, and so has no part in the project's live store.
        self.is_visiting = False
        # Whether to read a store by the default settings, because its own have a mistake.
        self.ignores_config = False

    def on_store(self, root: str) -> "Caller":
        """The same caller at another store, with the same list of warnings."""
        other = Caller(root)
        vars(other).update(vars(self), directory=root, is_visiting=True)
        return other

    @property
    def folder(self) -> str:
        """Where relative paths start, and the search for a store."""
        return self._folder or os.getcwd()

    @property
    def home(self) -> str:
        return home_of(self.environment)

    @property
    def has_deadline(self) -> bool:
        return self.timeout is not None

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
