"""The application: one screen in the terminal's own colours, which finishes its changes before it quits."""

import gc
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from goldenfish.memory import Memory
from goldenfish.ui.mender import Mender


class MemoryApp(App[None]):
    TITLE = "goldenfish"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # noqa: RUF012  # Textual allows a list or None
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, memory: Memory, query: str = "") -> None:
        # Without `ansi_color`, NO_COLOR would turn the terminal's own colours into black on black.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.main = Mender(memory, query)
        # What is still to be said once the screen has gone.
        self.last_words: list[str] = []

    def get_default_screen(self) -> Mender:
        return self.main

    def on_ready(self) -> None:
        """The garbage collector would otherwise go through all of Textual now and then, in the middle of a word."""
        gc.freeze()

    async def action_quit(self) -> None:
        self.last_words = await self.main.finish_changes()
        self.exit()
