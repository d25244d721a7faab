"""Choosing what a hook does about an event. A look for hints that finds none needs no place on the roster."""

from typing import TYPE_CHECKING

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.events import Event
from goldenfish.harnesses.steps import PlanChange, ToolUse
from goldenfish.tank import Tank

if TYPE_CHECKING:
    from goldenfish.session.hints import Hints

# How long a hook waits for a lock. A harness gives the end of a session as little as a second, and any other event ten.
_LOCK_SECONDS, _LOCK_SECONDS_AT_END = 2.0, 0.3


def answer(root: str, event: Event, step: ToolUse | None, agent: str | None, *, is_users_hook: bool) -> str:
    """Give the text for the model, if there is any. `step` is the call that a `tool` event reports."""
    patience = _LOCK_SECONDS_AT_END if event.moment == "end" else _LOCK_SECONDS
    tank = Tank(Caller(root, agent or "default", patience=patience))
    wants_hints = event.moment == "prompt" or (step is not None and not isinstance(step, PlanChange))
    hints = _hints(tank, event, step) if wants_hints else None
    if wants_hints and not hints:
        return ""
    from goldenfish.serve.responder import Responder

    responder = Responder(tank, event, agent, is_users_hook=is_users_hook)
    return responder.tell(hints) if hints else responder.respond(step)


def _hints(tank: Tank, event: Event, step: ToolUse | None) -> "Hints | None":
    from goldenfish.session.cues import Call
    from goldenfish.session.hints import Hints

    hints = Hints(tank, event)
    try:
        if step:
            hints.consider_call(Call(event, step))
        elif tank.config.hooks_every_prompt:
            hints.consider_prompt(event.text("prompt"))
    except GoldenfishError as error:
        if error.code != "busy":
            raise
        return None  # the index is being built, and a hint that came later would come too late
    return None if hints.are_empty else hints
