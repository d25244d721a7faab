"""Following a failure until its command passes: to count whether a hint helped, and to ask the agent for the cure."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from goldenfish.agents.hooks.quiet import EDITS, Call, checksums
from goldenfish.agents.lessons.safety import Portable
from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.failures.reading import without_data
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Fix
from goldenfish.core.records.results import Written
from goldenfish.core.records.values import Value, parse_json
from goldenfish.core.text.fitting import one_line
from goldenfish.formats import as_texts
from goldenfish.formats.harnesses.outcomes import Run
from goldenfish.formats.harnesses.shell import Program
from goldenfish.formats.harnesses.steps import Command
from goldenfish.protocol.castle.anchors import anchor
from goldenfish.protocol.castle.inbox import changing_inbox
from goldenfish.protocol.workspace import Workspace
from goldenfish.store import disk, hint_log
from goldenfish.store.inbox import KeptFailure, keep_failure, read_failure, resolve_failure
from goldenfish.store.state import WATCHLISTS

# A failure is costly once its command has failed this often. A test or a compiler that objects to the code in hand
# is ordinary work, unless it has said the very same thing many more times, or the cure was sought outside the code.
_COSTLY_RUNS, _COSTLY_RED_RUNS = 3, 5
_SETTINGS = (".env", ".toml", ".ini", ".cfg", ".conf", ".yml", ".yaml", ".properties", "Dockerfile", "Makefile")
# A failure whose fix nobody writes is asked about in this many sessions, and then left alone.
_MOST_ASKINGS = 3
_WATCH_SECONDS, _MOST_WATCHES = 2 * 3600, 5
_MOST_DEAD_ENDS, _MOST_FILES, _MOST_SESSIONS = 8, 5, 20
_LONGEST_COMMAND = 200
# What the request has in the places that the agent is to fill in.
TITLE, CURE = "TITLE", "THE CURE"


class Watch(Value):
    """One open failure. `failure` is the id that it is kept under, and `fix` the record that was told for it."""

    command: list[int]
    is_a_cure: bool
    failure: str
    is_red_green: bool
    since: float
    # A hash of the folder that it failed in.
    folder: str = ""
    runs: int = 1
    fix: str | None = None
    was_met_before: bool = False
    went_beyond_code: bool = False
    dead_ends: list[str] = []
    # What has been run since it last failed.
    attempts: list[str] = []
    # How many of the watchlist's edits came before it last failed, and before it first did.
    edits_tried: int = 0
    edits_before: int = 0

    @property
    def is_costly(self) -> bool:
        return self.runs >= (_COSTLY_RED_RUNS if self.is_red_green and not self.went_beyond_code else _COSTLY_RUNS)


class Watcher:
    def __init__(self, workspace: Workspace, call: Call) -> None:
        self._workspace, self._call, self._session = workspace, call, call.event.session
        self._stored = workspace.store.document(call.watchlist, list[Watch]) or []
        self._watches = [watch for watch in self._stored if workspace.now - watch.since < _WATCH_SECONDS]
        self._edits: list[str] = []

    def follow(self, step: Command, fix: str | None) -> str | None:
        """Take note of a command, for which `fix` is known. Gives a request to the agent, if this is the moment."""
        run, requests = Run(step), []
        if run.outcome == "never ran":
            return None
        with suppress(OSError, GoldenfishError):  # a store that cannot be written still gives its hints
            self._edits = as_texts(list(map(parse_json, self._workspace.store.lines(self._call.watchlist + EDITS))))
            here = (watch for watch in self._watches if watch.folder == short_hash(run.folder))
            again = [watch for watch in here if self._call.runs_again(watch.command, watch.is_a_cure)]
            self._note_attempt(run)
            if run.error and run.program:
                self._failed(run, run.program, again[-1] if again else None, fix)
            elif run.outcome == "passed":
                requests = [self._passed(watch, run) for watch in again]
            self._save()
        return next(filter(None, requests), None)

    def _note_attempt(self, run: Run) -> None:
        cures = [program.text for program in run.line.programs if program.may_cure]
        if not cures or not self._watches:
            return
        attempt = self._portable.text(" && ".join(cures))[:_LONGEST_COMMAND]
        for watch in self._watches:
            watch.attempts = [*watch.attempts, attempt][-_MOST_DEAD_ENDS:]
            watch.went_beyond_code |= any(each.sets_up and each.check_kind != "build" for each in run.line.programs)

    def _failed(self, run: Run, program: Program, watch: Watch | None, fix: str | None) -> None:
        is_another_failure = watch and watch.failure != run.failure_key
        if watch and is_another_failure and (watch.is_red_green or watch.fix or fix or run.is_red_green):
            self._watches.remove(watch)  # the first failure is behind it, and was not worth asking about
        elif watch:
            self._failed_again(run, program, watch)
            return
        watch = Watch(
            command=checksums(program),
            is_a_cure=program.sets_up or program.formats,
            failure=run.failure_key,
            is_red_green=run.is_red_green,
            since=self._workspace.now,
            folder=short_hash(run.folder),
            fix=fix,
            edits_tried=len(self._edits),
            edits_before=len(self._edits),
        )
        self._watches = [*self._watches, watch][-_MOST_WATCHES:]
        if not fix and not run.is_red_green and run.says_why:
            watch.was_met_before = self._keep(run, watch)

    def _keep(self, run: Run, watch: Watch) -> bool:
        """Keep the line that names a failure, and say whether another session has met it."""
        store, session = self._workspace.store, self._session
        kept = read_failure(store, watch.failure) or KeptFailure(id=watch.failure, log="")
        others = [each for each in kept.sessions if each != session]
        kept.log, kept.sessions = self._portable.error(run.log), [*others, session][-_MOST_SESSIONS:]
        keep_failure(store, kept)
        return bool(others)

    def _failed_again(self, run: Run, program: Program, watch: Watch) -> None:
        """Whatever was tried since it last failed is now a dead end."""
        edited = self._latest(self._edits[watch.edits_tried :])
        dead_ends = [*watch.attempts, *([f"Editing {', '.join(edited)}"] if edited else [])]
        if checksums(program) != watch.command:
            dead_ends.append(self._portable.text(program.text)[:_LONGEST_COMMAND])
        # A test that is run again just to see more of its output has cost nothing.
        watch.runs += bool(dead_ends or not watch.is_red_green)
        watch.attempts, watch.edits_tried = [], len(self._edits)
        if watch.fix:
            if dead_ends:
                self._note("failed", watch.fix)
            return
        watch.dead_ends = list(dict.fromkeys([*watch.dead_ends, *dead_ends]))[-_MOST_DEAD_ENDS:]
        if watch.is_red_green and watch.runs == _COSTLY_RUNS and run.says_why:
            self._keep(run, watch)

    def _passed(self, watch: Watch, run: Run) -> str | None:
        self._watches.remove(watch)
        if watch.fix:
            self._note("passed", watch.fix)
            return None
        kept = read_failure(self._workspace.store, watch.failure)
        files = self._latest(self._edits[watch.edits_before :])
        watch.went_beyond_code |= any(name.endswith(_SETTINGS) for name in files)
        if not kept or not (watch.is_costly or watch.was_met_before) or not self._workspace.config.capture_ask:
            return None
        if self._session in kept.asked or len(kept.asked) >= _MOST_ASKINGS:
            return None
        kept.asked.append(self._session)
        kept.tried, kept.files = watch.dead_ends, files
        keep_failure(self._workspace.store, kept)
        why = f"after {watch.runs} failed runs" if watch.is_costly else "past an error that an earlier session met too"
        return (
            f"goldenfish: `{self._portable.text(run.name)}` now works, {why}. "
            f"The dead ends, the files and this line of the log are kept: {one_line(kept.log)}\n"
            f'If the cure would help next time, save it: goldenfish learn fix "{TITLE}" --from {watch.failure}'
            f' --solution "{CURE}"'
        )

    def _latest(self, paths: list[str]) -> list[str]:
        """Give the latest few of these edited files that are still there."""
        inside = [path for path in paths if os.path.isfile(os.path.join(self._workspace.store.project, path))]
        return list(dict.fromkeys(reversed(inside)))[:_MOST_FILES][::-1]

    def _note(self, happening: hint_log.Happening, fix: str) -> None:
        hint_log.note(self._workspace.store, self._workspace.now, self._session, happening, fix)

    @cached_property
    def _portable(self) -> Portable:
        return Portable(self._workspace)

    def _save(self) -> None:
        store, now = self._workspace.store, self._workspace.now
        if self._watches and not self._stored:  # other sessions may have ended with a failure still open
            files = store.entries(WATCHLISTS)
            disk.remove_all([file.path for file in files if now - file.stat().st_mtime > _WATCH_SECONDS])
        if self._watches:
            store.put_document(self._call.watchlist, self._watches)
        elif self._stored:
            store.delete(self._call.watchlist, self._call.watchlist + EDITS)


def learn_from_failure(workspace: Workspace, given: Fix, failure_id: str, keep: Callable[[Fix], Written]) -> Written:
    """Have `keep` store the fix. It takes the place of any proposal that the rules have made of the same log."""
    if given.title == TITLE or given.solution == CURE:
        raise invalid(f"{TITLE} and {CURE} stand for your own words", "Name the error, and say what cured it.")
    with changing_inbox(workspace) as inbox:
        failure = resolve_failure(workspace.store, failure_id)
        paths = (os.path.join(workspace.store.project, name) for name in failure.files)
        files, anchors = anchor(workspace.store, filter(os.path.isfile, paths))
        portable = Portable(workspace)
        error = portable.error(failure.log)  # version 0.1 kept whole logs
        dead_ends = [without_data(portable.text(each)) for each in failure.tried]
        if not given.error:
            workspace.warn(f"the fix quotes this line of the log: {error}")
        fix = given.but(
            error=given.error or error,
            tried=list(dict.fromkeys([*dead_ends, *given.tried])),
            files=list(dict.fromkeys([*given.files, *files])),
            anchors=anchors | given.anchors,
        )
        learned = keep(fix)
        if fix.solution:
            inbox.settle_where(lambda proposal: getattr(proposal.record, "error", None) == failure.log)
    return learned
