"""Deciding whether a tool call can be worth a word, from the call and one small cache file.

Hooks run on ordinary tool calls, and nearly always have nothing to say. So this module imports nothing heavy, and
errs towards "perhaps": `session.hints` then looks in the store itself.
"""

import json
import os

from goldenfish.agents.lessons.watchlist import Watchlist
from goldenfish.core.failures.trouble import sounds_like_trouble
from goldenfish.core.text.globs import glob_covers
from goldenfish.formats.harnesses.harness import Event
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import Command, FileUse, Json, ToolUse, as_list, as_object
from goldenfish.store.places import Places
from goldenfish.store.state import CUES, PROPOSALS, ROSTER

# A line can name thousands of files, of which no model reads more than the first few.
_MOST_FILES = 20


class Call:
    """A tool call as hints see it: the files that it touched, and its output if that may hold a failure."""

    def __init__(self, event: Event, step: ToolUse) -> None:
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


class Cues:
    """What memory might speak up about: the paths that records name, their globs, errors' words, and commands.

    `watched` has the state of the followed files and the other stores, on which they depend too. `linked` is the path
    of a file with the other stores' own words and commands, which must not be kept in a project.
    """

    def __init__(
        self,
        project: str,
        files: list[str],
        globs: list[str],
        words: list[str],
        commands: list[str],
        watched: dict[str, str],
        linked: str | None,
    ) -> None:
        self.linked = linked
        self.watched = watched
        self.project = project
        self.files = files
        self.globs = globs
        self.words = words
        self.commands = commands

    def suggest_failure(self, call: Call) -> bool:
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

    def as_bytes(self, signature: list[str]) -> bytes:
        return json.dumps({"signature": signature, "cues": vars(self)}).encode()


def _runs(program: Program, command: list[str]) -> bool:
    """Whether a program starts with a command's words. A flag that ends the command may stand anywhere."""
    if len(command) > 1 and command[-1].startswith("-"):
        return _runs(program, command[:-1]) and command[-1] in (word.partition("=")[0] for word in program.words)
    return program.words[: len(command)] == command


def castle_signature(places: Places) -> list[str]:
    """Sum up the state of the files that hold the Castle. A journal file is never changed, so its folder will do."""
    castle = places.path("castle")
    names = sorted(os.listdir(castle)) if os.path.isdir(castle) else []
    paths = ("config.toml", "journal", PROPOSALS, *(os.path.join("castle", name) for name in names))
    return [places.root, *(state_of(places.path(path)) for path in paths)]


def state_of(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_ctime_ns} {status.st_mtime_ns} {status.st_ino}"


def cached_cues(places: Places) -> Cues | None:
    """None where the cache is missing, damaged or older than the Castle, a followed document or another store."""
    body = _read_object(places.path(CUES))
    try:
        if body["signature"] != castle_signature(places):
            return None
        cues = Cues(**body["cues"])
        if any(state_of(path) != state for path, state in cues.watched.items()):
            return None
        if cues.linked:
            linked = _read_object(cues.linked)
            cues.words, cues.commands = cues.words + linked["words"], cues.commands + linked["commands"]
        return cues
    except (KeyError, TypeError, AttributeError):
        return None


def told_of(cue: str) -> str:
    """Make the mark by which a session remembers that it has heard all about a path or a glob."""
    return f"file:{cue}"


def warned_of(command: str) -> str:
    """Make the mark by which a session remembers that it has heard the lesson about a command."""
    return f"command:{command}"


def has_nothing_to_do(places: Places, event: Event, step: ToolUse) -> bool:
    """Whether a hook can end here. An edit is noted on the way, if the session has a failure that is still open."""
    if event.moment == "command":
        return not isinstance(step, Command) or _has_no_warning(places, event, step)
    call, watchlist = Call(event, step), Watchlist(places, event)
    watchlist.note_edit(step, event)
    return not watchlist.bears_on(step) and _has_nothing_to_say(places, event, call)


def _has_no_warning(places: Places, event: Event, command: Command) -> bool:
    cues = cached_cues(places)
    if not cues:
        return False
    commands = cues.commands_in(command.text)
    return not commands or set(map(warned_of, commands)) <= set(_told(places, event))


def _has_nothing_to_say(places: Places, event: Event, call: Call) -> bool:
    if event.harness.answers_late and _session(places, event).get("pending"):
        return False
    if call.is_plain:
        return True
    cues = cached_cues(places)
    if not cues or cues.suggest_failure(call):
        return False
    covered = {path: covering for path in call.files_in(cues.project) if (covering := cues.covering(path))}
    if not covered:
        return True
    told = _told(places, event)
    return all(told_of(path) in told or all(told_of(cue) in told for cue in each) for path, each in covered.items())


def _told(places: Places, event: Event) -> list[str]:
    return [str(mark) for mark in as_list(as_object(_session(places, event).get("told_to")).get(event.subagent))]


def agent_of(places: Places, event: Event) -> str:
    return str(_session(places, event).get("agent") or "default")


def _session(places: Places, event: Event) -> Json:
    return as_object(_read_object(places.path(ROSTER)).get(event.session))


def _read_object(path: str) -> Json:
    if os.path.islink(path):
        return {}
    try:
        with open(path, "rb") as file:
            return as_object(json.loads(file.read()))
    except (OSError, ValueError, RecursionError):
        return {}
