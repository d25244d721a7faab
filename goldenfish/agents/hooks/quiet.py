"""Deciding whether a tool call can be worth a word, from the call and a few small files.

Hooks run on ordinary tool calls, and nearly always have nothing to say. So this module imports nothing heavy, and
errs towards "perhaps": `hints` then looks in the store itself.
"""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from zlib import crc32

from goldenfish.core.failures import sounds_like_trouble
from goldenfish.core.text.globs import glob_covers
from goldenfish.formats import Json, as_list, as_object, as_objects
from goldenfish.formats.harnesses.payloads import Event
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import Command, Edit, FileUse
from goldenfish.store import disk
from goldenfish.store.places import Places
from goldenfish.store.state import HINT_CACHE, STORE_NAME, TOLD, WATCHLISTS
from goldenfish.store.worktree import Worktree, find_worktree

# A line can name thousands of files, of which no model reads more than the first few.
_MOST_FILES = 20
# The mark of a fix that waits for an event which can carry it.
PENDING = "pending"
# Beside a watchlist, the file with this ending lists the paths that were edited since it began.
EDITS = ".edits"
# Whatever a transcript says, a call that comes this long after another is not taken to be of the same reply.
_LONGEST_REPLY_SECONDS = 120
# What a session that reported no end was told is dropped after so long.
_KEPT_SECONDS = 30 * 24 * 3600


class Call:
    """A tool call as hints and rules see it."""

    def __init__(self, places: Places, event: Event) -> None:
        assert event.step
        self.places, self.event, self.step = places, event, event.step
        self.told = Told(places, event.session, event.subagent)
        self.has_failed = self.step.passed is False
        self.command = self.step.text if isinstance(self.step, Command) else ""
        named = self.step.paths if isinstance(self.step, FileUse) and not self.has_failed else []
        self._paths = [os.path.join(event.folder, path) for path in named]
        # The file of the failures that the session has not yet got past. The user's hooks and the project's may both
        # report each call, and must not count it twice.
        self.watchlist = f"{WATCHLISTS}/{checksum(f'{event.session} {event.subagent} {event.route}')}"
        self._has_result = event.moment == "after_tool" and not event.payload.get("is_interrupt")

    @property
    def line(self) -> CommandLine:
        return self.step.line if isinstance(self.step, Command) else CommandLine("")

    @cached_property
    def log(self) -> str:
        """Give a command's output, if that may hold a failure."""
        step = self.step
        if not isinstance(step, Command) or not self._has_result or step.line.is_ours:
            return ""
        if step.passed is None:
            return step.output if step.line.does_work or not step.text else ""
        return step.output if self.has_failed or step.line.may_hide_failure(step.output) else ""

    def runs_as_written(self, command: str) -> bool:
        """Whether it starts with a lesson's words, so that `uv run pytest` is not the `pytest` that it corrects."""
        *words, last = command.split() or [""]
        if (words or [last])[0] not in self.command:
            return False
        typed = [program.words for program in self.line.programs if program.words[: len(words)] == words]
        if words and last.startswith("-"):  # a flag may stand anywhere
            return any(word.partition("=")[0] == last for each in typed for word in each)
        return any(each[len(words) : len(words) + 1] == [last] for each in typed)

    def runs_again(self, watched: list[int], is_a_cure: bool) -> bool:
        """Whether it runs a watched command. A set-up command or a formatter is taken only for another such."""
        programs = (each for each in self.line.main_programs if is_a_cure or not (each.sets_up or each.formats))
        return any(_is_same_command(watched, checksums(program)) for program in programs)

    @cached_property
    def files(self) -> list[str]:
        """Name the project's files that it edits, or has read, as a record does. They may be in any worktree."""
        printed = self.line.printed_files() if self.command and self._has_result and not self.has_failed else []
        paths = [os.path.join(self.event.folder, path) for path in printed[:_MOST_FILES]]
        paths = [*self._paths, *filter(os.path.isfile, paths)]
        return [name for path in map(os.path.realpath, paths) if (name := self._in_project(path))]

    def _in_project(self, path: str) -> str | None:
        worktree = self._worktree_at(os.path.dirname(path)) or self.places.worktree
        prefix = os.path.join(worktree.top if worktree else os.path.dirname(self.places.root), "")
        return path.removeprefix(prefix).replace(os.sep, "/") if path.startswith(prefix) else None

    def _worktree_at(self, folder: str) -> Worktree | None:
        """None where the folder is in no worktree of this project's clone."""
        found, ours = find_worktree(os.path.realpath(folder), os.environ), self.places.worktree
        return found if found and ours and found.common_dir == ours.common_dir else None

    def changed_files(self) -> list[str]:
        """List what has changed in the worktrees in which it commits, apart from the store."""
        folders = [program.folder for program in self.line.programs if program.git_command == "commit"]
        worktrees = [self._worktree_at(os.path.join(self.event.folder, os.path.expanduser(each))) for each in folders]
        changed = [path for worktree in worktrees if worktree for path in worktree.changed_files()]
        return [path for path in changed if STORE_NAME not in path.split("/")]

    @cached_property
    def memory_notes(self) -> list[str]:
        """List the files that it wrote in the harness's own memory of this project."""
        if not isinstance(self.step, Edit) or not any("memory" in path for path in self._paths):
            return []
        worktree, projects = self.places.worktree, [os.path.dirname(self.places.root), self.event.folder]
        projects += [worktree.top, os.path.dirname(worktree.common_dir)] if worktree else []
        folders = set(map(os.path.realpath, self.event.memory_folders(projects)))
        return [path for path in map(os.path.realpath, self._paths) if os.path.dirname(path) in folders]

    @cached_property
    def mark(self) -> str:
        """The mark of this very call. One that has been held is never held again for the same rule."""
        return f"call:{self.command or json.dumps(self.step.arguments)}"

    @cached_property
    def stamp(self) -> str:
        """What a rule's mark holds: which of the model's replies made this call, which call it is, and when."""
        reply, call = self.event.reply(), self.event.text("tool_use_id") or self.mark
        return f"{checksum(reply)} {checksum(call)} {int(time.time())}" if reply else ""

    def was_made_beside(self, mark: str) -> bool:
        """Whether a mark was left for another call of the same reply. The model wrote both before it read a word."""
        theirs = self.told.get(mark).split()
        if len(theirs) < 3 or not theirs[2].isdecimal() or abs(time.time() - int(theirs[2])) > _LONGEST_REPLY_SECONDS:
            return False
        ours = self.stamp.split()
        return ours[:1] == theirs[:1] and ours[1] != theirs[1] and self.mark not in self.told

    def has_read(self, mark: str) -> bool:
        return mark in self.told and not self.was_made_beside(mark)


def has_nothing_to_do(call: Call) -> bool:
    """Whether a hook can end here. An edit is noted on the way, if the session has a failure that is still open."""
    places, event, told = call.places, call.event, call.told
    if event.moment == "before_tool":
        if not call.command or not event.can_answer:
            return True
        # The Castle's own lessons are the hold's to find, so a pull does not make this hook open the store.
        cache = read_hints(places, ignoring=(places.path("castle"), places.path("journal")))
        return bool(cache and all(f"command:{each}" in told for each in filter(call.runs_as_written, cache.commands)))
    if watches := as_objects(read_json(places.path(call.watchlist))):
        if isinstance(call.step, Edit):
            lines = "".join(f"{json.dumps(path)}\n" for path in call.files)
            with suppress(OSError):
                disk.append_unsynced(places.path(call.watchlist + EDITS), lines.encode())
        is_rerun = any(call.runs_again(as_list(each.get("command")), bool(each.get("is_a_cure"))) for each in watches)
        if is_rerun or any(program.may_cure for program in call.line.programs):
            return False
    if told.get(PENDING) or call.memory_notes:
        return False
    if not call.log and not call.files:
        return True
    cache = read_hints(places)
    if not cache or cache.suggests_failure(call):
        return False
    unheard = [path for path in call.files if f"file:{path}" not in told]
    return all(f"file:{place}" in told for path in unheard for place in cache.covering(path))


class Told:
    """What one agent or subagent has been told since its context was last emptied.

    It maps marks, such as a record's id or `file:PATH`, to a word or two. Only a mark's checksum is stored. Each agent
    has a file of its own. Lines are only ever added to it, so hooks that run side by side need no lock.
    """

    def __init__(self, places: Places, session: str, subagent: str = "") -> None:
        self._folder = places.path(TOLD)
        self._session = checksum(session)
        self._path = os.path.join(self._folder, f"{self._session}-{checksum(subagent)}")
        self._values = dict(self._lines())

    def _lines(self) -> list[tuple[str, str]]:
        with suppress(OSError):
            text = (disk.read(self._path) or b"").decode(errors="replace")
            return [line.partition(" ")[::2] for line in text.splitlines()]
        return []

    def __contains__(self, mark: str) -> bool:
        return checksum(mark) in self._values

    def get(self, mark: str) -> str:
        return self._values.get(checksum(mark), "")

    def add(self, marks: Mapping[str, str]) -> bool:
        """Gives whether the next hook will see them."""
        values = {checksum(mark): value for mark, value in marks.items()}
        self._values |= values
        # The first line break closes whatever a crash has left open.
        data = "".join(f"\n{mark} {value}" for mark, value in values.items()).encode()
        with suppress(OSError):
            return not data or disk.append_unsynced(self._path, data) > 0
        return False

    def claim(self, mark: str, value: str = "") -> bool:
        """Add a mark. Of the hooks that run side by side and are about to say one thing, only the first gets True."""
        ours = f"{value} {os.urandom(4).hex()}"
        self.add({mark: ours})
        return dict(reversed(self._lines())).get(checksum(mark), ours) == ours

    def forget(self) -> None:
        """It has all left the model's context."""
        with suppress(OSError):
            os.unlink(self._path)

    def forget_session(self) -> None:
        """Drop what the session and all its subagents were told."""
        with suppress(OSError), os.scandir(self._folder) as files:
            for file in files:
                if file.name.startswith(self._session) or time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(file.path)


def checksum(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"


def checksums(program: Program) -> list[int]:
    """A watched command is known by these, so that it can be matched without redacting anything."""
    return [crc32(word.encode(errors="replace")) for word in program.bare_gist]


def _is_same_command(ours: list[int], theirs: list[int]) -> bool:
    """One may have a wrapper before it, or another tool in its place: `npm test` is also `pnpm test`."""
    shorter, longer = sorted((ours, theirs), key=len)
    has_other_tool = len(ours) > 1 and ours[1:] == theirs[1:]
    return bool(shorter) and (longer[-len(shorter) :] == shorter or has_other_tool)


class HintCache:
    """What memory might speak up about: the paths that records name, their globs, errors' words, and commands."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self.globs: list[str] = []
        self.words: list[str] = []
        self.commands: list[str] = []
        # The state of each file that all this was gathered from.
        self.watched: dict[str, str] = {}
        # The path of a file with the other stores' own words and commands, which must not be kept in a project.
        self.linked: str | None = None

    def suggests_failure(self, call: Call) -> bool:
        log = call.log.lower()
        return bool(log) and (call.has_failed or sounds_like_trouble(log) or any(word in log for word in self.words))

    def covering(self, path: str) -> list[str]:
        """List the path, if anything is anchored to it, and the globs that cover it."""
        covering = [glob for glob in self.globs if glob_covers(glob, path)]
        return [path, *covering] if path in self.files else covering


def castle_states(root: str) -> dict[str, str]:
    """Give the state of the files that hold a Castle. A journal file is never changed, so its folder will do."""
    castle = os.path.join(root, "castle")
    files = (os.path.join(castle, name) for name in disk.names_in(castle))
    paths = (os.path.join(root, "config.toml"), os.path.join(root, "journal"), castle, *files)
    return {path: state_of(path) for path in paths}


def state_of(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_ctime_ns} {status.st_mtime_ns} {status.st_ino}"


def read_hints(places: Places, ignoring: tuple[str, ...] = ()) -> HintCache | None:
    """None where the cache is missing, damaged or older than the Castle, a followed document or another store."""
    cache, body = HintCache(), read_cache(places, HINT_CACHE, ignoring)
    if body.keys() != vars(cache).keys():
        return None
    vars(cache).update(body)
    if cache.linked:
        if not (linked := as_object(read_json(cache.linked))):
            return None
        cache.words += linked["words"]
        cache.commands += linked["commands"]
    return cache


def read_cache(places: Places, name: str, ignoring: tuple[str, ...] = ()) -> Json:
    """Empty unless it was made from this store, and none of its files has changed since, outside those folders."""
    cache = as_object(read_json(places.path(name)))
    states = as_object(cache.get("watched"))
    has_changed = any(state_of(path) != state for path, state in states.items() if not path.startswith(ignoring))
    return {} if has_changed or places.path("castle") not in states else cache


def read_json(path: str) -> Any:
    with suppress(OSError, ValueError, RecursionError):
        return None if os.path.islink(path) else json.loads(disk.read(path) or b"")
    return None
