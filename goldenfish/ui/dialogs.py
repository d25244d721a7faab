"""The small screens that open over the tabs: the form that edits, a question, a choice, and the keys."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.console import RenderableType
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
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import counted, printable
from goldenfish.ui.keys import in_order, key_bar
from goldenfish.ui.pane import Row, RowList
from goldenfish.ui.text import line, message

Edits = list[tuple[Record, Json]]

_LISTS = ("steps", "tried")
_LINE_ACTIONS, _BOX_ACTIONS = (
    {each.key: each.action for each in Binding.make_bindings(kind.BINDINGS)} for kind in (Input, TextArea)
)


class SearchLine(Input):
    async def on_key(self, event: events.Key) -> None:
        await _act_now(self, event, _LINE_ACTIONS)


class Box(TextArea):
    async def on_key(self, event: events.Key) -> None:
        await _act_now(self, event, _BOX_ACTIONS)


async def taken_in(field: Widget) -> None:
    """Wait until a field has dealt with the keys that it was sent."""
    done = asyncio.Event()
    if field.call_later(done.set):
        await done.wait()


async def _act_now(field: Widget, event: events.Key, actions: dict[str, str]) -> None:
    """Textual types a letter at once, but acts on Backspace later. Keys that came together would delete a wrong one."""
    if event.key in actions:
        event.stop()
        event.prevent_default()
        await field.run_action(actions[event.key])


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
        self._boxes = {
            name: Box(printable(text), highlight_cursor_line=False) for name, text in _texts(records).items()
        }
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
            said = (
                "It has changed since you opened it. Save again to write over that."
                if self._overwrites
                else error.message
            )
            self._problem.update(message(said, "bold red"))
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
    return Text("\n").join(
        [Text(f"Erase {counted(len(records), 'record')} for good?", "bold"), Text(said), Text(), *titles]
    )
