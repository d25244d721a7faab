"""`goldenfish hook HARNESS`.

Whatever it is given, it exits with 0, prints one JSON object or nothing, and changes no tracked file: to a harness,
any other status can mean "block the agent". Most calls have nothing to say, and find that out here, before the rest
of the package is imported.
"""

import json
import os
import sys
from itertools import pairwise

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.text.decoding import to_utf8
from goldenfish.formats.harnesses import harness_named
from goldenfish.formats.harnesses.harness import Event
from goldenfish.formats.harnesses.steps import PlanChange, ToolUse
from goldenfish.store.discovery import find_store, named_store
from goldenfish.store.places import Places
from goldenfish.store.state import WAITING


def main(arguments: list[str]) -> int:
    options = dict(pairwise(arguments))
    directory = options.get("--dir") or os.environ.get("GOLDENFISH_DIR")
    called_as, event = "".join(arguments[:1]), None
    try:
        event = _read_event(called_as)
        if event and event.moment:
            event.is_users_hook = "--user" in arguments
            _handle(event, called_as, directory, options.get("--agent") or os.environ.get("GOLDENFISH_AGENT"))
    except BaseException as fault:
        _log(directory, event, f"{called_as} {event.name if event else 'event'}", fault)
    return 0


def _read_event(called_as: str) -> Event | None:
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(limits.INPUT_BYTES)
    harness = harness_named(called_as)
    if not data.strip():
        return None
    payload = json.loads(to_utf8(data).decode(errors="replace"))
    if not isinstance(payload, dict):
        raise ValueError("the event is not a JSON object")
    if b"\\ud" in data or b"\\uD" in data:  # a harness that cuts text short can leave half of a surrogate pair
        payload = json.loads(json.dumps(payload, ensure_ascii=False).encode(errors="replace"))
    return harness.event(payload)


def _find_store(directory: str | None, event: Event | None) -> str | None:
    named = event.folders if event else []
    for folder in filter(None, [*(named or [os.getcwd()]), os.environ.get("CLAUDE_PROJECT_DIR")]):
        try:
            return named_store(directory) if directory else find_store(folder)
        except GoldenfishError:
            continue
    return None


def _is_answered_elsewhere(root: str, event: Event, called_as: str) -> bool:
    """Whether the event came through another harness's hooks, from a harness whose own are installed too."""
    if event.harness.name == called_as:
        return False
    own_hooks = os.path.join(os.path.dirname(root), event.harness.in_project(mcp=False).hooks_file)
    if not os.path.isfile(own_hooks):
        return False
    with open(own_hooks, "rb") as file:
        return b"goldenfish hook" in to_utf8(file.read())


def _handle(event: Event, called_as: str, directory: str | None, agent: str | None) -> None:
    root = _find_store(directory, event)
    if root and _is_answered_elsewhere(root, event, called_as):
        return
    places = Places(root, os.environ) if root else None
    step = event.harness.tool_use(event) if event.moment in ("command", "tool") else None
    is_call = event.moment == "command" or (step is not None and not isinstance(step, PlanChange))
    if is_call and (not places or (step and _is_quiet(places, event, step, agent))):
        return
    from goldenfish.agents.hooks.homes import home_of_session

    if not directory:
        home = home_of_session(event, places, os.environ)
        event.foreign_bytes = home.foreign_bytes
        event.is_visiting = (is_call or event.moment == "prompt") and home.root != root
        root = root if event.is_visiting else home.root
    if not root:
        return
    from goldenfish.agents.hooks.events import answer

    if context := answer(root, event, step, agent):
        line = json.dumps(event.harness.answer(event, context), ensure_ascii=False)
        sys.stdout.buffer.write(line.encode(errors="replace") + b"\n")


def _is_quiet(places: Places, event: Event, step: ToolUse, agent: str | None) -> bool:
    from goldenfish.agents.hints.quiet import agent_of, has_nothing_to_do
    from goldenfish.live.renewals import RENEWALS, renew_if_due

    if os.path.isdir(os.path.join(places.root, RENEWALS)):
        renew_if_due(places.root, agent or agent_of(places, event), os.environ)
    return has_nothing_to_do(places, event, step) and not os.path.isdir(places.path(WAITING))


def _log(directory: str | None, event: Event | None, doing: str, fault: BaseException) -> None:
    try:
        from goldenfish.agents.hooks.spool import log_fault
        from goldenfish.store.folder import Folder

        if root := _find_store(directory, event):
            log_fault(Folder(root, lambda _: None, Places(root, os.environ).private), doing, fault)
    except BaseException:  # there is nobody left to tell
        return
