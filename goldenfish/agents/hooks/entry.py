"""`goldenfish hook HARNESS`.

Whatever it is given, it exits with 0, prints one JSON object or nothing, and changes no tracked file: to a harness,
any other status can mean "block the agent". `_answer` is the whole way from an event to its answer. Most tool calls
have nothing to say, and find that out before the store is opened. Every other event has a row in `events.HANDLERS`.
Each step on that way loads only what it needs, so some imports stand inside it.
"""

import json
import os
import sys
from contextlib import suppress
from itertools import pairwise

from goldenfish.agents.hooks.quiet import Call, has_nothing_to_do, read_json
from goldenfish.agents.hooks.rules import hold, rules_to_tell
from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.text.decoding import to_utf8, without_half_characters
from goldenfish.formats import Json, as_object
from goldenfish.formats.harnesses import NAMES, OWN_HOOKS_BESIDE_CLAUDES, mentions
from goldenfish.formats.harnesses.payloads import Event, event_of
from goldenfish.store.places import Places, find_store, named_store
from goldenfish.store.renewals import RENEWALS, renew_if_due
from goldenfish.store.state import ROSTER, WAITING


def main(arguments: list[str]) -> int:
    options = dict(pairwise(arguments))
    directory = options.get("--dir") or os.environ.get("GOLDENFISH_DIR")
    called_as, event = "".join(arguments[:1]), None
    try:
        event = _read_event(called_as)
        if event and event.moment:
            event.route = " ".join(word for word in arguments if word in (called_as, "--user", "--plugin"))
            agent = options.get("--agent") or os.environ.get("GOLDENFISH_AGENT")
            if answer := event.approval() | _answer(event, called_as, directory, agent):
                sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode(errors="replace") + b"\n")
    except BaseException as fault:
        _log(directory, event, f"{called_as} {event.name if event else 'event'}", fault)
    return 0


def _answer(event: Event, called_as: str, directory: str | None, agent: str | None) -> Json:
    if os.environ.get("GOLDENFISH_OFF", "").lower() not in ("", "0", "false", "no"):
        from goldenfish.agents.hooks.boundaries import note_session

        note_session(event, is_off=True)
        return {}
    here = _find_store(directory, event)
    if here and event.harness != called_as and _has_own_hooks(here, event.harness):
        return {}
    if event.is_of_a_tool and not (here and here.hooks_are_off):
        call = Call(here, event) if here else None
        if call and event.moment == "before_tool" and (reason := hold(call)):
            return event.refusal(reason)
        if not call or _is_quiet(call, agent):
            return {}

    from goldenfish.agents.hooks.boundaries import store_for

    if not (root := store_for(event, here, is_named=bool(directory))):
        return {}

    from goldenfish.agents.hooks.events import handle

    context = handle(root, event, agent)
    return event.answer(context) if context else {}


def _read_event(called_as: str) -> Event | None:
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(limits.INPUT_BYTES)
    if called_as not in NAMES:
        raise ValueError(f"the harness is one of {', '.join(NAMES)}")
    if not data.strip():
        return None
    payload = json.loads(without_half_characters(to_utf8(data)).decode(errors="replace"))
    if not isinstance(payload, dict):
        raise ValueError("the event is not a JSON object")
    return event_of(called_as, payload)


def _find_store(directory: str | None, event: Event | None) -> Places | None:
    named = event.folders if event else []
    for folder in filter(None, [*(named or [os.getcwd()]), os.environ.get("CLAUDE_PROJECT_DIR")]):
        with suppress(GoldenfishError):
            return Places(named_store(directory) if directory else find_store(folder), os.environ)
    return None


def _has_own_hooks(here: Places, harness: str) -> bool:
    """A harness that also runs Claude Code's hooks is answered through its own, where those are installed."""
    return mentions(os.path.join(os.path.dirname(here.root), OWN_HOOKS_BESIDE_CLAUDES[harness]), "goldenfish hook")


def _is_quiet(call: Call, agent: str | None) -> bool:
    """Whether a tool call's hook can end here. Its leases in a live store are kept alive on the way."""
    places, event = call.places, call.event
    if os.path.isdir(os.path.join(places.root, RENEWALS)):
        agent = agent or as_object(as_object(read_json(places.path(ROSTER))).get(event.session)).get("agent")
        renew_if_due(places.root, str(agent or "default"), os.environ)
    if not has_nothing_to_do(call) or os.path.isdir(places.path(WAITING)):
        return False
    return event.moment == "before_tool" or not rules_to_tell(call)


def _log(directory: str | None, event: Event | None, doing: str, fault: BaseException) -> None:
    with suppress(BaseException):  # there is nobody left to tell
        from goldenfish.agents.hooks.spool import log_fault
        from goldenfish.store.folder import Folder

        if here := _find_store(directory, event):
            log_fault(Folder.of(here), doing, fault)
