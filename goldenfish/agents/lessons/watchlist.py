"""The failures that a session has not yet got past. A quiet hook reads this, so it imports nothing heavy.

A watched command is known by checksums of its words, so that it can be matched without redacting anything.
"""

import json
import os
from contextlib import suppress
from zlib import crc32

from goldenfish.formats import Json, as_list, as_object
from goldenfish.formats.harnesses.payloads import Event
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import Command, Edit, ToolUse
from goldenfish.store.places import Places
from goldenfish.store.state import WATCHLISTS


class Watchlist:
    """`watches` has an object for each open failure. A file beside it lists the paths that were edited since."""

    def __init__(self, places: Places, event: Event) -> None:
        # The user's hooks and the project's may both report each call, and must not count it twice.
        owner = f"{event.session} {event.subagent} {event.route}"
        self.name = f"{WATCHLISTS}/{crc32(owner.encode(errors='replace')):08x}"
        self._path = places.path(self.name)
        self.watches: list[Json] = []
        with suppress(OSError, ValueError, RecursionError), open(self._path, "rb") as file:
            self.watches = [as_object(watch) for watch in as_list(json.loads(file.read()))]

    def bears_on(self, step: ToolUse) -> bool:
        """Whether a call runs a watched command again, or may be an attempt to cure one."""
        if not self.watches or not isinstance(step, Command):
            return False
        line = step.line
        return any(each.may_cure for each in line.programs) or bool(self.run_again_by(line))

    def run_again_by(self, line: CommandLine) -> list[Json]:
        found = []
        for program in line.main_programs:
            is_a_cure = program.sets_up or program.formats
            words = checksums(program)
            alike = [watch for watch in self.watches if _is_same_command(as_list(watch.get("command")), words)]
            found += [watch for watch in alike if watch not in found and (watch.get("is_a_cure") or not is_a_cure)]
        return found

    def note_edit(self, step: ToolUse, event: Event) -> None:
        if self.watches and isinstance(step, Edit) and step.passed is not False:
            folder = event.folders[0] if event.folders else ""
            lines = "".join(json.dumps(os.path.join(folder, path)) + "\n" for path in step.paths)
            path = f"{self._path}.edits"
            if not os.path.islink(path):
                with suppress(OSError), open(path, "a", encoding="utf-8") as file:
                    file.write(lines)

    def edited(self) -> list[str]:
        """List the paths that have been edited while anything was watched, in order."""
        with suppress(OSError, ValueError), open(f"{self._path}.edits", encoding="utf-8") as file:
            return [str(json.loads(line)) for line in file]
        return []


def checksums(program: Program) -> list[int]:
    return [crc32(word.encode(errors="replace")) for word in program.bare_gist]


def _is_same_command(ours: list[int], theirs: list[int]) -> bool:
    """One may have a wrapper before it, or another tool in its place: `npm test` is also `pnpm test`."""
    shorter, longer = sorted((ours, theirs), key=len)
    has_other_tool = len(ours) > 1 and ours[1:] == theirs[1:]
    return bool(shorter) and (longer[-len(shorter) :] == shorter or has_other_tool)
