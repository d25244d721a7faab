"""The `fish ui` command, which starts the screen."""

import sys
from typing import Annotated

from goldenfish.commands.base import Commands, command
from goldenfish.commands.memory import Memory
from goldenfish.core.errors import refused


class UiCommand(Commands):
    @command("fish ui", 'fish ui "source:notes.md"')
    def ui(self, query: Annotated[str | None, "Words or filters to start the search with."] = None) -> None:
        """Look through the memory and correct it, on the whole screen."""
        if not (sys.stdin.isatty() and sys.stdout.isatty()) or self._caller.environment.get("TERM") == "dumb":
            raise refused("`fish ui` needs a terminal", "In a pipe or a script, use `fish recall` or `fish list`.")
        from goldenfish.ui.app import MemoryApp  # Textual is slow to import

        agent = self._caller.agent if self._caller.names_agent else None
        app = MemoryApp(Memory.open(self._workspace().store.root, agent=agent), query or "")
        app.run()
        for message in app.last_words:
            self._caller.warn(message)
        if app.return_code:
            raise refused("the UI has stopped on a fault of its own", "Please report the lines above.")
