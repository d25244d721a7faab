"""Choosing what a hook does about an event. A look for hints that finds none needs no place on the roster."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.events import Event
from goldenfish.harnesses.steps import Command, PlanChange, ToolUse
from goldenfish.live.opening import open_live_store
from goldenfish.store.state import WAITING
from goldenfish.tank import Tank

if TYPE_CHECKING:
    from goldenfish.serve.responder import Responder
    from goldenfish.session.hints import Hints

# How long a hook waits for a lock. A harness gives the end of a session as little as a second, and any other event ten.
_LOCK_SECONDS, _LOCK_SECONDS_AT_END = 2.0, 0.3


def answer(root: str, event: Event, step: ToolUse | None, agent: str | None) -> str:
    """Give the text for the model, if there is any. `step` is the call that a `tool` event reports."""
    patience = _LOCK_SECONDS_AT_END if event.moment == "end" else _LOCK_SECONDS
    caller = Caller(root, agent or "default", patience=patience)
    try:
        tank = Tank(caller, open_live_store=open_live_store)
    except GoldenfishError as error:
        from goldenfish.serve.unusable_store import report_unusable

        return report_unusable(root, caller, event, error)
    if os.path.isdir(tank.store.places.path(WAITING)):
        from goldenfish.upkeep.spreading import catch_up

        with suppress(GoldenfishError):  # the store is busy, and the next hook will do it
            catch_up(tank)
    wants_hints = event.moment == "prompt" or (step is not None and not isinstance(step, PlanChange))
    if wants_hints or event.moment == "start":
        tank.live.keep_up(tank, is_at_work=False)  # which agent this session is has yet to be found out
    if not wants_hints:
        said = _responder(tank, event, agent).respond(step)
        tank.live.sync_in_background(tank.agent)
        return said
    hints = _hints(tank, event, step)
    told = _responder(tank, event, agent).tell(hints) if hints and not hints.are_empty else ""
    if event.moment != "tool" or not isinstance(step, Command) or not step.text:
        return told
    from goldenfish.capture.watching import Watcher

    request = Watcher(tank, event).follow(step, hints.known_fix if hints else None)
    return "\n".join(filter(None, (told, request if event.can_answer else None)))


def _responder(tank: Tank, event: Event, agent: str | None) -> "Responder":
    from goldenfish.serve.responder import Responder

    return Responder(tank, event, agent)


def _hints(tank: Tank, event: Event, step: ToolUse | None) -> "Hints | None":
    from goldenfish.session.cues import Call
    from goldenfish.session.hints import Hints

    hints = Hints(tank, event)
    try:
        if isinstance(step, Command) and event.moment == "command":
            hints.consider_command(step.text)
        elif step:
            hints.consider_call(Call(event, step))
        elif tank.config.hooks_every_prompt:
            hints.consider_prompt(event.text("prompt"))
    except GoldenfishError as error:
        if error.code != "busy":
            raise
        return None  # the index is being built, and a hint that came later would come too late
    return hints
