"""What the screens are made of: the list, a tab's pane, the fields, and the dialogs that open over the tabs."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import ClassVar

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.message import Message
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from goldenfish.commands.review import Proposed
from goldenfish.commands.status import Browsed
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import one_line, printable

# How many rows are read at first, and how near the cursor comes to their end before more are.
PAGE, _NEAR_THE_END = 30, 5
_SLOW_SECONDS = 0.3
_LONGEST_LINE = 1000
# The fields that a form shows with one item a line.
_LISTS = ("steps", "tried")
_HELP = {
    "tab, 1 to 7": "The next tab, or one by its number",
    "/, enter": "To the search line, and back to the list",
    "ctrl+k, ctrl+s": "The next kind, and the next store",
    "↑↓, j k, g G": "Move; to the top and the bottom. Page keys work too",
    "J K, z": "Scroll the preview; give it the whole screen",
    "space, A, esc": "Mark one, mark all that match, drop the marks",
    "o, y": "All from this record's source; why its file is as it is",
    "s": "Keep a turn, a section or a commit in the Castle",
    "p": "Pin or unpin. A pinned record is in every agent's brief",
    "e": "Edit. Of several records, the tags and the scope",
    "f, r": "Forget, and restore",
    "m": "Move to another store",
    "c": "Copy the text to the clipboard",
    "a, x": "Accept a proposal, and reject it",
    "[, ]": "Keep the left or the right side of a conflict",
    "w": "Report that it still works, which clears `stale`",
    "u": "Undo, as often as you like",
    "X": "Erase for good. Only this asks first",
    "q, ctrl+c": "Quit",
}


@dataclass
class Row:
    """One line. `key` stays the same when the list is read again, and a row with no `preview` is only a heading.

    An action works on its `record` or its `proposal`. `sides` is set for a conflict.
    """

    key: str
    label: Text
    preview: Callable[[], RenderableType] | None = None
    record: Record | None = None
    proposal: Proposed | None = None
    sides: list[Browsed] = field(default_factory=list)
    store: str = "project"
    # What to say to a key that needs a record, where there is none.
    refusal: str = "There is no record here to change."


@dataclass
class Listing:
    rows: list[Row]
    when_empty: str = ""
    has_more: bool = False
    # Lines that stand above the rows.
    summary: Text | None = None
    warning: str = ""


Reader = Callable[[int], Listing]
# Records, each with the fields that are to change.
Edits = list[tuple[Record, Json]]


def line(text: str, style: str = "") -> Text:
    """Stored text is drawn only as a `Text`, in which nothing is markup, an escape or a link."""
    return Text(one_line(text[:_LONGEST_LINE]), style)


class RowList(Widget, can_focus=True):
    """A list with a cursor and marks. It draws only the rows that are in view."""

    class Moved(Message):
        """The cursor, the marks or the rows have changed."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.marked: dict[str, Row] = {}
        self.cursor = 0
        self._top = 0
        self._when_empty = "Reading…"

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def chosen(self) -> list[Row]:
        """The rows that a key acts on: the marked ones, or else the one at the cursor."""
        return list(self.marked.values()) or self.rows[self.cursor : self.cursor + 1]

    def show(self, rows: list[Row], when_empty: str, *, from_top: bool = False) -> None:
        """The cursor stays on its row, so that what an agent adds meanwhile never changes what a key acts on."""
        held = self.current.key if self.current and not from_top else None
        self.rows, self._when_empty = rows, when_empty
        self.marked |= {row.key: row for row in rows if row.key in self.marked}
        self.cursor = next((at for at, row in enumerate(rows) if row.key == held), 0 if from_top else self.cursor)
        self.move(0)

    def move(self, steps: int) -> None:
        """Move the cursor, which passes over headings."""
        places = [at for at, row in enumerate(self.rows) if row.preview] or [0]
        goal = self.cursor + steps
        if steps < 0:
            self.cursor = max((at for at in places if at <= goal), default=places[0])
        else:
            self.cursor = min((at for at in places if at >= goal), default=places[-1])
        self._changed()

    def toggle_mark(self) -> None:
        row = self.current
        if row and not self.marked.pop(row.key, None) and (row.record or row.proposal):
            self.marked[row.key] = row
        self.move(1)

    def mark(self, rows: list[Row]) -> None:
        """Mark these rows and no others. They need not be among those that are listed."""
        self.marked = {row.key: row for row in rows if row.record or row.proposal}
        self._changed()

    def _changed(self) -> None:
        self.refresh()
        self.post_message(self.Moved())

    def render(self) -> Text:
        if not self.rows:
            return line(self._when_empty, "dim")
        height = max(1, self.size.height)
        # The row above the cursor stays in view, since it may be its heading.
        highest = max(0, min(self._top, self.cursor - 1, len(self.rows) - height))
        self._top = max(highest, self.cursor - height + 1)
        return Text("\n").join(map(self._drawn, range(self._top, min(self._top + height, len(self.rows)))))

    def _drawn(self, place: int) -> Text:
        row = self.rows[place]
        is_current = place == self.cursor and row.preview is not None
        margin = (">" if is_current else " ") + ("*" if row.key in self.marked else " ")
        drawn = Text.assemble((margin, "bold"), row.label)
        drawn.truncate(self.size.width, overflow="ellipsis", pad=True)
        return Text.assemble((drawn.plain, "reverse")) if is_current else drawn

    def on_click(self, event: events.Click) -> None:
        self.move(self._top + event.y - self.cursor)

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)


class Pane(Container):
    """One tab's list and preview, which it reads in the background.

    `read` gives the listing of up to so many rows. `hidden` has the keys of rows whose change is held back.
    """

    def __init__(self, id: str, read: Reader, hidden: set[str], warn: Callable[[str], None]) -> None:
        super().__init__(id=id)
        self.read, self._hidden, self._warn = read, hidden, warn
        self.list = RowList()
        self.preview = VerticalScroll(can_focus=False)
        self.is_reading = False
        # Whether the rows have yet to show a new search, or the person's last change.
        self.is_behind = True
        self._summary, self._details = Static(classes="summary"), Static()
        self.listing, self._limit = Listing([]), PAGE
        self._is_outdated = self._is_new = False
        self._previewed: Row | None = None

    def compose(self) -> ComposeResult:
        yield self._summary
        with Container(classes="split"):
            yield self.list
            with self.preview:
                yield self._details

    def start_anew(self, read: Reader) -> None:
        """List something else, from its top and with nothing marked."""
        self.read, self._limit, self._is_new = read, PAGE, True
        self.list.mark([])
        self.catch_up()

    def reload(self) -> None:
        """Only one reading runs at a time. However many are asked for meanwhile, one more follows it."""
        self._is_outdated = True
        if not self.is_reading:
            self.is_reading = True
            self.run_worker(self._read_until_current())

    def catch_up(self) -> None:
        """Read again after a change that the person has made."""
        self.is_behind = True
        self.reload()

    async def _read_until_current(self) -> None:
        while self._is_outdated:
            self._is_outdated, read = False, self.read
            slow = self.set_timer(_SLOW_SECONDS, self._say_reading)
            try:
                self.listing = await asyncio.to_thread(read, self._limit)
            except GoldenfishError as error:
                self.listing = Listing([], f"{error.message}. {error.hint or ''}")
            slow.stop()
            self.redraw()
            self._is_new &= read is not self.read
            self.is_behind &= self._is_outdated
            if self.listing.warning:
                self._warn(self.listing.warning)
        self.is_reading = False
        self._read_more_if_needed()

    def _say_reading(self) -> None:
        if self.is_behind:
            self.preview.border_title = Text("Reading…")

    def redraw(self) -> None:
        listing = self.listing
        self._summary.display = listing.summary is not None
        if listing.summary:
            self._summary.update(listing.summary)
        rows = [row for row in listing.rows if row.key not in self._hidden]
        if len(rows) < len(listing.rows):  # a heading goes with the last of its rows
            rows = [row for row, below in zip_longest(rows, rows[1:]) if row.preview or (below and below.preview)]
        self.list.show(rows, listing.when_empty, from_top=self._is_new)

    def on_row_list_moved(self) -> None:
        row = self.list.current
        if row is not self._previewed:
            self._details.update(row.preview() if row and row.preview else "")
            if not (row and self._previewed and row.key == self._previewed.key):
                self.preview.scroll_home(animate=False)
            self._previewed = row
        self.preview.border_title = self._caption()
        self._read_more_if_needed()

    def _read_more_if_needed(self) -> None:
        last_wanted = max(self.list.cursor + _NEAR_THE_END, self.list.size.height)
        if self.listing.has_more and not self.is_reading and last_wanted >= len(self.list.rows):
            self._limit += PAGE
            self.reload()

    def _caption(self) -> Text:
        row, rows = self.list.current, [row for row in self.list.rows if row.preview]
        if not row or not row.preview:
            return Text()
        parts = [f"{rows.index(row) + 1} of {len(rows)}{'+' if self.listing.has_more else ''}"]
        if named := row.record or row.proposal:
            parts.append(named.id)
        if self.list.marked:
            parts.append(f"{len(self.list.marked):,} marked")
        return Text.assemble(" ", line(" · ".join(parts)), " ")


def in_order(actions: dict[str, str]) -> list[BindingType]:
    """Bind keys so that each acts before the next is looked at, even if many arrive at once.

    Otherwise the letters after a `/` could still reach the list, as commands. A field in focus keeps its letters.
    """
    return [Binding(key, action, priority=True) for key, action in actions.items()]


def key_bar(*lines: dict[str, str]) -> Text:
    drawn = ([Text.assemble((key, "bold cyan"), f" {does}") for key, does in keys.items()] for keys in lines)
    return Text("\n").join(Text.assemble(" ", Text("  ").join(each)) for each in drawn)


class SearchLine(Input):
    async def on_key(self, event: events.Key) -> None:
        await _act_now(self, event, Input.BINDINGS)


class _Box(TextArea):
    async def on_key(self, event: events.Key) -> None:
        await _act_now(self, event, TextArea.BINDINGS)


async def _act_now(field: Widget, event: events.Key, bindings: Iterable[BindingType]) -> None:
    """Textual types a letter at once, but acts on Backspace later. Keys that came together would delete a wrong one."""
    if action := {each.key: each.action for each in Binding.make_bindings(bindings)}.get(event.key):
        event.stop()
        event.prevent_default()
        await field.run_action(action)


async def taken_in(field: Widget) -> None:
    """Wait until a field has dealt with the keys that it was sent."""
    done = asyncio.Event()
    if field.call_later(done.set):
        await done.wait()


class Notice(ModalScreen[bool]):
    """Something to read. Where it is a question, only `y` says yes."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)"),
        Binding("n,q,escape,enter,question_mark", "dismiss(False)"),
    ]

    def __init__(self, text: RenderableType, keys: dict[str, str]) -> None:
        super().__init__()
        self._text, self._keys = text, keys

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(self._text))
        yield Static(key_bar(self._keys))


class Choice(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = in_order(
        {"down,j": "step(1)", "up,k": "step(-1)", "enter": "choose", "escape,q": "dismiss"}
    )

    def __init__(self, question: str, names: list[str]) -> None:
        super().__init__()
        self._question, self._names = question, names
        self._list = RowList()

    def compose(self) -> ComposeResult:
        yield Static(line(self._question, "bold"))
        yield self._list
        yield Static(key_bar({"↑↓": "choose", "enter": "go on", "esc": "cancel"}))

    def on_mount(self) -> None:
        self._list.show([Row(name, line(name), preview=Text) for name in self._names], "There is no other.")

    def action_step(self, steps: int) -> None:
        self._list.move(steps)

    def action_choose(self) -> None:
        self.dismiss(self._list.current.key if self._list.current else None)


class Form(ModalScreen[None]):
    """One record's prose and labels, or the labels of several. It stays open until `save` has succeeded.

    `save` is given the changes, and whether to make them even though a record has changed since the form opened.
    """

    AUTO_FOCUS = "TextArea"
    BINDINGS: ClassVar[list[BindingType]] = in_order(
        {"ctrl+s": "save", "escape": "dismiss", "tab": "app.focus_next", "shift+tab": "app.focus_previous"}
    )

    def __init__(self, title: str, records: list[Record], save: Callable[[Edits, bool], Awaitable[None]]) -> None:
        super().__init__()
        self._title, self._records, self._save = title, records, save
        texts = _texts(records)
        self._boxes = {name: _Box(printable(texts[name]), highlight_cursor_line=False) for name in texts}
        self._as_opened = {name: box.text for name, box in self._boxes.items()}
        self._problem = Static()
        self._overwrites = False

    def compose(self) -> ComposeResult:
        yield Static(line(self._title, "bold"))
        with VerticalScroll(can_focus=False):
            for name, box in self._boxes.items():
                box.border_title = f"{name}, one a line" if name in (*_LISTS, "tags") else name
                box.cursor_blink = False
                yield box
        yield self._problem
        yield Static(key_bar({"ctrl+s": "save", "tab": "next field", "esc": "cancel"}))

    async def action_save(self) -> None:
        for box in self._boxes.values():
            await taken_in(box)
        typed = {name: box.text for name, box in self._boxes.items() if box.text != self._as_opened[name]}
        edits = [(record, {name: self._value(record, name, typed[name]) for name in typed}) for record in self._records]
        try:
            if typed:
                await self._save(edits, self._overwrites)
        except GoldenfishError as error:
            self._overwrites = error.code == "rev_mismatch"
            changed = "It has changed since you opened it. Save again to write over that."
            self._problem.update(line(changed if self._overwrites else error.message, "bold red"))
        else:
            self.dismiss()

    def _value(self, record: Record, name: str, text: str) -> object:
        """A record keeps those of its tags that the form did not show."""
        items = _items(text)
        if name == "tags":
            removed = set(_items(self._as_opened[name])) - set(items)
            return list(dict.fromkeys(tag for tag in (*record.tags, *items) if printable(tag) not in removed)) or None
        return (items if name in _LISTS else text.strip()) or None


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.splitlines() if item.strip()]


def _texts(records: list[Record]) -> dict[str, str]:
    """Give the text of each field that the form offers. Of several records, it shows what they share."""
    first, texts = records[0], {}
    for name in first.prose if len(records) == 1 else ():
        value = getattr(first, name)
        if name in _LISTS:
            texts[name] = "\n".join(" ".join(item.splitlines()) for item in value)
        elif value is None or isinstance(value, str):
            texts[name] = value or ""
    texts["tags"] = "\n".join(tag for tag in first.tags if all(tag in record.tags for record in records))
    texts["scope"] = first.scope if first.scope and all(record.scope == first.scope for record in records) else ""
    return texts


def help_table() -> Table:
    table = Table.grid(padding=(0, 2))
    table.title = Text("A key acts on the marked rows, or else on the one at the cursor.\n")
    table.title_justify = "left"
    for keys, does in _HELP.items():
        table.add_row(Text(keys, "bold cyan"), Text(does))
    return table
