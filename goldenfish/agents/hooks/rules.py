"""Rules at the action: finding those that a tool call is about, and holding the call once so that they are read first.

A hold is a reminder, and no guard. It happens only once the rule has been noted as told, so it cannot loop. It goes by
a small cache, or else by the Castle's files, and so never waits for the index or for a lock.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Literal

from goldenfish.agents.hooks.quiet import Call, castle_states, checksum, read_cache
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.text.globs import glob_covers, is_glob
from goldenfish.formats import BRIEF_TAG, Json
from goldenfish.formats.harnesses import triggers
from goldenfish.formats.harnesses.steps import HOLD_OPENING, Command, Edit
from goldenfish.store import disk
from goldenfish.store.places import PERSONAL, PROJECT, Places, personal_root
from goldenfish.store.state import RULE_CACHE

# In bytes. Claude Code and Codex cut a hook's text at about 10,000.
_LONGEST_REASON = 8000
# The marks of the call that was last held, and of what it was to do, until the agent's next shows what came of it.
_HELD, _HELD_ACTION = "held", "held action"


class Rule:
    """A pin with a trigger, or an accepted lesson that its `command` is wrong. `line` is what the agent reads.

    `before` has each trigger with its program.
    """

    def __init__(self, id: str, line: str, before: dict[str, str], files: list[str], command: str | None) -> None:
        self.id = id
        self.line = line
        self.before = before
        self.files = files
        self.command = command
        # Only a lesson's cure is said, so the whole fix is still told if the command fails.
        self.mark = f"warned:{id}" if command else id

    def covers(self, path: str) -> bool:
        """A place is a glob, a file or a folder."""
        return any(
            glob_covers(place, path) if is_glob(place) else place == "." or f"{path}/".startswith(f"{place}/")
            for place in self.files
        )

    def is_triggered_by(self, call: Call) -> bool:
        if self.command:
            return call.runs_as_written(self.command)
        named = (trigger for trigger, name in self.before.items() if name in call.command)
        return any(triggers.runs(program, trigger) for trigger in named for program in call.line.programs)


def hold(call: Call) -> str:
    """Give the reason for refusing a call that is about to run, or nothing if it may."""
    told, step = call.told, call.event.step
    if not isinstance(step, Command | Edit):
        return ""
    action = checksum(step.text if isinstance(step, Command) else " ".join(step.paths))
    held = told.get(_HELD_ACTION)
    if held and not call.was_made_beside(_HELD) and told.add({_HELD_ACTION: ""}) and held != action:
        _log(call, "changed", held)  # the agent's first call after a hold is not the same again
    rules, may_hold = _current_rules(call.places)
    due = _about(call, rules if may_hold else [], call.has_read)
    marks = [rule.mark for rule in due if rule.mark not in told]
    if not due or not told.add(dict.fromkeys([*marks, call.mark, _HELD], call.stamp) | {_HELD_ACTION: action}):
        return ""
    _log(call, "held", action)
    for rule in due:
        _log(call, "file" if rule.files else "command", rule.id)
    return _reason(due)


def rules_to_tell(call: Call) -> list[Rule]:
    """Find the rules that come with a call's result: it read a file of theirs, or no hook held it."""
    rules, _ = _current_rules(call.places)
    return [rule for rule in _about(call, rules, call.told.__contains__) if not rule.command]


def _about(call: Call, rules: list[Rule], is_known: Callable[[str], bool]) -> list[Rule]:
    """A commit is about every changed file, since a script may have edited one unseen by any hook."""
    paths = call.files
    may_commit = call.event.moment == "before_tool" and "commit" in call.command
    if may_commit and any(rule.files and not is_known(rule.mark) for rule in rules):
        paths = paths + call.changed_files()
    applying = (rule for rule in rules if any(map(rule.covers, paths)) or rule.is_triggered_by(call))
    return [rule for rule in applying if not is_known(rule.mark)]


def _reason(rules: list[Rule]) -> str:
    sizes = accumulate(len(rule.line.encode(errors="replace")) for rule in rules)
    lines = [f"- {rule.line}" for rule, size in zip(rules, sizes, strict=True) if size <= _LONGEST_REASON]
    if left_out := len(rules) - len(lines):
        lines.append(f"{left_out} more apply. Read them with `goldenfish rules`.")
    advice = "Nothing ran. Do what they ask, or make the same call again: it will run."
    return "\n".join((f"{HOLD_OPENING} {advice}", f"<{BRIEF_TAG}>", *lines, f"</{BRIEF_TAG}>"))


def _log(call: Call, happening: Literal["held", "changed", "file", "command"], id: str) -> None:
    from goldenfish.store import hint_log  # the quiet hook logs nothing
    from goldenfish.store.folder import Folder

    hint_log.note(Folder.of(call.places), time.time(), call.event.session, happening, id)


def _current_rules(places: Places) -> tuple[list[Rule], bool]:
    """Give the project's rules and then the user's own, and the project's `rules.hold`."""
    project, personal = _cached(places, PROJECT), personal_root(os.environ)
    rules = project["rules"]
    if os.path.isfile(os.path.join(personal, "config.toml")) and os.path.realpath(personal) != places.root:
        rules = rules + _cached(Places(os.path.realpath(personal), os.environ), PERSONAL)["rules"]
    return [Rule(*fields) for fields in rules], project["hold"]


def _cached(places: Places, store: str) -> Json:
    """Each store has a cache of its own, so that no project keeps the user's personal words."""
    if (cache := read_cache(places, RULE_CACHE)) and time.time() < cache["until"]:
        return cache
    from goldenfish.protocol.castle.rules import read_triggered  # the quiet hook loads no records
    from goldenfish.store.folder import Folder

    try:
        cache = {"watched": castle_states(places.root), **read_triggered(Folder.of(places), store)}
    except (OSError, GoldenfishError):  # the hook that opens the store will report it
        return {"rules": [], "hold": False}
    with suppress(OSError):
        disk.replace(places.path(RULE_CACHE), json.dumps(cache).encode(), durable=False)
    return cache
