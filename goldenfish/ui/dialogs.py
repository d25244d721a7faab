"""The small screens that open over the tabs: the form that edits, a question, a choice, and the keys."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import ClassVar

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.core.text.fitting import counted, printable
from goldenfish.ui.changes import Edits
from goldenfish.ui.drawing import line, message
from goldenfish.ui.pane import Row, RowList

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
        yield Static(message(self._question, "bold"))
        yield self._list
        yield Static(key_bar({"↑↓": "choose", "enter": "go on", "esc": "cancel"}))

    def on_mount(self) -> None:
        self._list.show([Row(name, line(name), preview=Text) for name in self._names], Text("There is no other."))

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
        yield Static(message(self._title, "bold"))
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
            self._problem.update(message(changed if self._overwrites else error.message, "bold red"))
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


def erasure_question(records: list[Record]) -> Text:
    titles = [line(f"{record.id}  {record.headline()}") for record in records]
    said = "This removes the text from every file and from the index, and cannot be undone. Git history keeps it."
    question = Text(f"Erase {counted(len(records), 'record')} for good?", "bold")
    return Text("\n").join([question, Text(said), Text(), *titles])


def help_table() -> Table:
    table = Table.grid(padding=(0, 2))
    table.title = Text("A key acts on the marked rows, or else on the one at the cursor.\n")
    table.title_justify = "left"
    for keys, does in _HELP.items():
        table.add_row(Text(keys, "bold cyan"), Text(does))
    return table
