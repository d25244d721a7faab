"""The main screen as far as looking goes: the tabs, the search line, the cursor, and following what agents change."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Input, Static

from goldenfish.commands.memory import Memory
from goldenfish.commands.stores import StoreState
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.text.fitting import one_line
from goldenfish.ui import tabs
from goldenfish.ui.tabs import KINDS, Search, finished, read_search
from goldenfish.ui.widgets import Listing, Notice, Pane, SearchLine, help_table, in_order, key_bar, line, taken_in

POLL_SECONDS = 1.0
_TABS: dict[str, Callable[[Memory, int], Listing]] = {
    "search": partial(tabs.search, wanted=Search()),
    "layers": tabs.layers,
    "inbox": tabs.inbox,
    "attention": tabs.attention,
    "hints": tabs.hints,
    "log": tabs.log,
    "rules": tabs.rules,
}

# The two lines of keys at the bottom.
_WHILE_TYPING = (
    {"↑↓": "choose", "enter": "go to the list", "ctrl+k": "kind", "ctrl+s": "store", "tab": "next tab"},
    {"filters": "source:NAME tag:NAME since:2d flag:stale is:pinned is:all why:PATH"},
)
_EVERYWHERE = {"space": "mark", "A": "all", "u": "undo", "/": "search", "tab": "next tab", "?": "help", "q": "quit"}
_CORRECTIONS = {"p": "pin", "e": "edit", "f": "forget", "r": "restore", "m": "move"}
_ON_A_RECORD = (_CORRECTIONS | {"s": "keep", "y": "why", "o": "source", "X": "erase"}, _EVERYWHERE)
_ON_A_PROPOSAL = ({"a": "accept", "e": "edit and accept", "x": "reject", "c": "copy"}, _EVERYWHERE)
_ON_A_CONFLICT = ({"[": "keep the left", "]": "keep the right", "e": "edit the left", "c": "copy"}, _EVERYWHERE)
_ON_A_DOUBT = ({"w": "it still works", "e": "edit", "f": "forget", "c": "copy", "X": "erase"}, _EVERYWHERE)


class Browser(Screen[None]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        *in_order(
            {
                "tab": "next_tab(1)",
                "shift+tab": "next_tab(-1)",
                **{str(number + 1): f"tab({number})" for number in range(len(_TABS))},
                "slash": "search",
                "enter": "leave_search",
                "escape": "escape",
                "ctrl+k": "cycle_kind",
                "ctrl+s": "cycle_store",
                "o": "same_source",
                "y": "why",
                "down,j": "step(1)",
                "up,k": "step(-1)",
                "pagedown": "page(1)",
                "pageup": "page(-1)",
                "G": "end(1)",
                "g": "end(-1)",
                "J,shift+down": "scroll_preview(3)",
                "K,shift+up": "scroll_preview(-3)",
                "z": "zoom",
                "question_mark": "help",
                "q": "app.quit",
            }
        ),
        # The search line has a use of its own for these.
        Binding("end", "end(1)"),
        Binding("home", "end(-1)"),
    ]

    def __init__(self, memory: Memory, query: str) -> None:
        super().__init__()
        self.memory = memory
        # The keys of the rows whose change is held back.
        self.hidden: set[str] = set()
        self.stores: list[StoreState] = []
        self.line = SearchLine(placeholder="Search", select_on_focus=False)
        self.line.cursor_blink = False
        self._kind: str | None = None
        self._store: str | None = None
        self._first_query = finished(one_line(query))
        self.wanted = Search()
        self.panes = [Pane(name, partial(read, memory), self.hidden, self._warn_once) for name, read in _TABS.items()]
        self.pane = self.panes[0]
        self._waiting = 0
        self._said = ""
        # Held here and never looked up, since a worker may finish while the screen is being taken down.
        self._bars = {name: Static(id=name) for name in ("tabs", "cycles", "said", "keys")}
        self._warned: set[str] = set()

    def compose(self) -> ComposeResult:
        yield self._bars["tabs"]
        yield Horizontal(Static("/", id="prompt"), self.line, self._bars["cycles"], id="search-bar")
        yield ContentSwitcher(*self.panes, initial=self.pane.id)
        yield self._bars["said"]
        yield self._bars["keys"]

    def on_mount(self) -> None:
        self._search_for(self._first_query)
        self._draw_bars()
        self.pane.reload()
        self.run_worker(self._follow_changes())

    async def _follow_changes(self) -> None:
        seen = None
        while True:
            try:
                if (token := await asyncio.to_thread(self.memory.change_token)) != seen:
                    seen = token
                    self.pane.reload()
                    await asyncio.to_thread(self._read_for_bars)
                    self._draw_bars()
            except GoldenfishError as error:
                self._warn_once(error.message)
            await asyncio.sleep(POLL_SECONDS)

    def _read_for_bars(self) -> None:
        self._waiting = len(self.memory.review.list().proposals)
        self.stores = [store for store in self.memory.stores.list().stores if store.searched]

    def say(self, text: str, style: str = "") -> None:
        if text or self._said:  # an update lays the whole screen out again
            self._bars["said"].update(line(text, style))
        self._said = text

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self.say(warning, "yellow")

    @on(events.DescendantFocus)
    def _draw_bars(self) -> None:
        names = Text()
        for number, pane in enumerate(self.panes, 1):
            count = f" ({self._waiting})" if pane.id == "inbox" and self._waiting else ""
            names.append(f" {number} {str(pane.id).capitalize()}{count} ", "bold reverse" if pane is self.pane else "")
            names.append(" ")
        self._bars["tabs"].update(names, layout=False)
        self._bars["cycles"].update(line(f"kind: {self._kind or 'any'} · store: {self._store or 'any'}"))
        self._bars["keys"].update(key_bar(*self._keys_on_offer()), layout=False)

    def _keys_on_offer(self) -> tuple[dict[str, str], ...]:
        row = self.pane.list.current
        if self.focused is self.line:
            return _WHILE_TYPING
        if self.pane.id == "inbox":
            return _ON_A_PROPOSAL
        if self.pane.id == "attention":
            return _ON_A_CONFLICT if row and row.sides else _ON_A_DOUBT
        return _ON_A_RECORD

    def on_row_list_moved(self) -> None:
        if self.pane.id == "attention":
            self._draw_bars()

    def action_tab(self, number: int) -> None:
        self.pane = self.panes[number]
        self.query_one(ContentSwitcher).current = self.pane.id
        self.query_one("#search-bar").display = self.pane.id == "search"
        self.set_focus(self.pane.list)
        self.pane.catch_up()
        self._draw_bars()

    def action_next_tab(self, step: int) -> None:
        self.action_tab((self.panes.index(self.pane) + step) % len(self.panes))

    def action_help(self) -> None:
        self.app.push_screen(Notice(help_table(), {"esc": "close"}))

    def action_search(self) -> None:
        self.action_tab(0)
        self.set_focus(self.line)

    async def action_leave_search(self) -> None:
        if self.focused is self.line:
            await taken_in(self.line)
            self.set_focus(self.pane.list)
            self._search_for(finished(self.line.value))

    async def action_escape(self) -> None:
        if self.focused is self.line:
            await self.action_leave_search()
        else:
            self.pane.list.mark([])
            self.remove_class("zoomed")

    def action_cycle_kind(self) -> None:
        self._kind = KINDS[(KINDS.index(self._kind) + 1) % len(KINDS)]
        self._show_cycled()

    def action_cycle_store(self) -> None:
        names = [None, *(store.name for store in self.stores)]
        self._store = names[(names.index(self._store) + 1) % len(names)] if self._store in names else None
        self._show_cycled()

    def _show_cycled(self) -> None:
        self._search()
        if self.pane.id != "search":
            self.action_tab(0)
        self._draw_bars()

    def action_same_source(self) -> None:
        row = self.pane.list.current
        if row and row.record and row.record.source:
            self._kind = None
            self._filter_by("source", row.record.source)
        else:
            self.say("This names no source. Try a filter such as since:1h or tag:NAME.")

    def action_why(self) -> None:
        row = self.pane.list.current
        if row and row.record and row.record.files:
            self._filter_by("why", row.record.files[0])
        else:
            self.say("This names no file. Search for why:PATH or why:PATH:LINE.")

    def _filter_by(self, name: str, value: str) -> None:
        value = one_line(value)
        self._search_for(f'{name}:"{value}" ' if " " in value else f"{name}:{value} ")
        self.action_tab(0)

    def _search_for(self, text: str) -> None:
        self.line.value, self.line.cursor_position = text, len(text)
        self._search()

    @on(Input.Changed)
    def _search(self) -> None:
        if (wanted := read_search(self.line.value, self._kind, self._store)) != self.wanted:
            self.wanted = wanted
            self.panes[0].start_anew(partial(tabs.search, self.memory, wanted=wanted))
            self.say("")

    def action_step(self, steps: int) -> None:
        self.pane.list.move(steps)

    def action_page(self, direction: int) -> None:
        self.pane.list.move(direction * self.pane.list.size.height)

    def action_end(self, direction: int) -> None:
        self.pane.list.move(direction * len(self.pane.list.rows))

    def action_scroll_preview(self, lines: int) -> None:
        self.pane.preview.scroll_relative(y=lines, animate=False)

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
