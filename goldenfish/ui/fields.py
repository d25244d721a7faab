"""Text fields that take their keys strictly in order.

Textual types a letter at once, but acts on Backspace or an arrow later. When keys arrive together, as after a stall on
a slow link, that would delete the wrong letter.
"""

import asyncio

from textual import events
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input, TextArea


class SearchLine(Input):
    async def on_key(self, event: events.Key) -> None:
        if event.key in _LINE_ACTIONS:
            await _act_now(self, event, _LINE_ACTIONS[event.key])


class Box(TextArea):
    async def on_key(self, event: events.Key) -> None:
        if event.key in _BOX_ACTIONS:
            await _act_now(self, event, _BOX_ACTIONS[event.key])


async def taken_in(field: Widget) -> None:
    """Wait until a field has dealt with the keys that it was sent."""
    done = asyncio.Event()
    if field.call_later(done.set):
        await done.wait()


async def _act_now(field: Widget, event: events.Key, action: str) -> None:
    event.stop()
    event.prevent_default()
    await field.run_action(action)


def _actions_of(kind: type[Widget]) -> dict[str, str]:
    return {binding.key: binding.action for binding in Binding.make_bindings(kind.BINDINGS)}


_LINE_ACTIONS, _BOX_ACTIONS = _actions_of(Input), _actions_of(TextArea)
