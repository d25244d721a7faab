"""Deciding whether a tool call can be worth a word, from the call and one small cache file.

Hooks run on ordinary tool calls, and nearly always have nothing to say. So this module imports nothing heavy, and
errs towards "perhaps": `telling` then looks in the store itself.
"""

import json
import os

from goldenfish.agents.hints.told import Told
from goldenfish.agents.lessons.watchlist import Watchlist
from goldenfish.core.failures.trouble import sounds_like_trouble
from goldenfish.core.text.globs import glob_covers
from goldenfish.formats.harnesses.harness import Event
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import Command, FileUse, Json, as_object
from goldenfish.store.places import Places
from goldenfish.store.state import HINT_CACHE

# A line can name thousands of files, of which no model reads more than the first few.
_MOST_FILES = 20
# The mark of a fix that waits for an event which can carry it.
PENDING = "pending"


def has_nothing_to_do(places: Places, event: Event) -> bool:
    """Whether a hook can end here. An edit is noted on the way, if the session has a failure that is still open."""
    step, told = event.step, Told(places, event.session, event.subagent)
    assert step
    if event.moment == "before_tool":
        if not isinstance(step, Command) or not event.can_answer:
            return True
        cache = read_cache(places)
        return cache is not None and all(f"command:{command}" in told for command in cache.commands_in(step.text))
    call, watchlist = Call(event), Watchlist(places, event)
    watchlist.note_edit(step, event)
    if watchlist.bears_on(step) or told.get(PENDING):
        return False
    if call.is_plain:
        return True
    cache = read_cache(places)
    if not cache or cache.suggests_failure(call):
        return False
    unheard = [path for path in call.files_in(cache.project) if f"file:{path}" not in told]
    return all(f"file:{place}" in told for path in unheard for place in cache.covering(path))


class Call:
    """A tool call as hints see it: the files that it touched, and its output if that may hold a failure."""

    def __init__(self, event: Event) -> None:
        step = event.step
        assert step
        self.log = ""
        self.has_failed = step.passed is False
        paths = step.paths if isinstance(step, FileUse) and not self.has_failed else []
        if isinstance(step, Command) and not event.payload.get("is_interrupt"):
            line = CommandLine(step.text)
            self.log = step.output if _may_have_failed(step, line) else ""
            paths = line.printed_files()
        folder = event.folders[0] if event.folders else ""
        self._paths = [os.path.join(folder, path) for path in paths[:_MOST_FILES]]

    @property
    def is_plain(self) -> bool:
        """Whether no store could have anything to say of it."""
        return not self.log and not self._paths

    def files_in(self, project: str) -> list[str]:
        """Name the project's files that it touched, as a record's anchors do."""
        prefix = os.path.join(project, "")
        paths = [os.path.realpath(path) for path in self._paths if os.path.isfile(path)]
        return [path.removeprefix(prefix).replace(os.sep, "/") for path in paths if path.startswith(prefix)]


def _may_have_failed(command: Command, line: CommandLine) -> bool:
    if line.is_ours:
        return False
    if command.passed is None:
        return line.does_work or not command.text
    return not command.passed or line.may_hide_failure(command.output)


class HintCache:
    """What memory might speak up about: the paths that records name, their globs, errors' words, and commands."""

    def __init__(self, project: str) -> None:
        self.project = project
        self.files: list[str] = []
        self.globs: list[str] = []
        self.words: list[str] = []
        self.commands: list[str] = []
        # The state of each file that all this was gathered from.
        self.watched: dict[str, str] = {}
        # The path of a file with the other stores' own words and commands, which must not be kept in a project.
        self.linked: str | None = None

    def suggests_failure(self, call: Call) -> bool:
        if not call.log:
            return False
        lowered = call.log.lower()
        return call.has_failed or sounds_like_trouble(lowered) or any(word in lowered for word in self.words)

    def commands_in(self, text: str) -> list[str]:
        """List the commands that have a lesson, of those that a line is about to run."""
        named = [command for command in self.commands if command.partition(" ")[0] in text]
        programs = CommandLine(text).programs if named else []
        return [command for command in named if any(_runs(program, command.split()) for program in programs)]

    def covering(self, path: str) -> list[str]:
        """List the path, if anything is anchored to it, and the globs that cover it."""
        covering = [glob for glob in self.globs if glob_covers(glob, path)]
        return [path, *covering] if path in self.files else covering


def _runs(program: Program, command: list[str]) -> bool:
    """Whether a program starts with a command's words. A flag that ends the command may stand anywhere."""
    if len(command) > 1 and command[-1].startswith("-"):
        return _runs(program, command[:-1]) and command[-1] in (word.partition("=")[0] for word in program.words)
    return program.words[: len(command)] == command


def castle_states(root: str) -> dict[str, str]:
    """Give the state of the files that hold a Castle. A journal file is never changed, so its folder will do."""
    castle = os.path.join(root, "castle")
    files = [os.path.join(castle, name) for name in os.listdir(castle)] if os.path.isdir(castle) else []
    paths = (os.path.join(root, "config.toml"), os.path.join(root, "journal"), castle, *files)
    return {path: state_of(path) for path in paths}


def state_of(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_ctime_ns} {status.st_mtime_ns} {status.st_ino}"


def read_cache(places: Places) -> HintCache | None:
    """None where the cache is missing, damaged or older than the Castle, a followed document or another store."""
    cache, body = HintCache(""), read_object(places.path(HINT_CACHE))
    if body.keys() != vars(cache).keys() or not is_current(body["watched"], places.root):
        return None
    vars(cache).update(body)
    if cache.linked:
        linked = read_object(cache.linked)
        if not linked:
            return None
        cache.words += linked["words"]
        cache.commands += linked["commands"]
    return cache


def is_current(watched: object, root: str) -> bool:
    """Whether a cache was made from this store, and none of its files has changed since."""
    states = as_object(watched)
    return os.path.join(root, "castle") in states and all(state_of(path) == state for path, state in states.items())


def read_object(path: str) -> Json:
    if os.path.islink(path):
        return {}
    try:
        with open(path, "rb") as file:
            return as_object(json.loads(file.read()))
    except (OSError, ValueError, RecursionError):
        return {}
