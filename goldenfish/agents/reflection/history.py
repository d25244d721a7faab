"""The sessions that `reflect` reads: the harnesses' earlier transcripts of this project, and stored turns."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from goldenfish.agents.hooks.boundaries import Switch
from goldenfish.agents.lessons.proposing import Lesson, lessons_in
from goldenfish.agents.lessons.remembering import Remembered
from goldenfish.agents.reflection.extractor import OPENING
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.records.kinds import Page, Turn
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import LEFT_OUT
from goldenfish.formats.dialogue import ONLY_LOOKS, turns_of
from goldenfish.formats.harnesses import NAMES
from goldenfish.formats.harnesses.history import Search, Transcript
from goldenfish.formats.harnesses.steps import Command, Edit, Outcome, Place, Request, Step, ToolUse, tool_step
from goldenfish.formats.harnesses.transcripts import READERS
from goldenfish.formats.loose import as_object
from goldenfish.protocol.gravel.pages import is_call
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import key
from goldenfish.store.bubbles import all_bubbles
from goldenfish.store.erasures import ERASED_MARK
from goldenfish.store.git import find_worktree
from goldenfish.store.inbox import Bookmarks, ReaderName
from goldenfish.store.places import is_in_project
from goldenfish.store.state import STORE_NAME
from goldenfish.store.store import Store

# Where harnesses and people put a worktree inside the project, as in `.claude/worktrees/NAME`.
_NESTED_WORKTREE = r".*[/\\]\.?worktrees[/\\][^/\\]+"
# The lock is held while a batch is written, and a hook waits for it only a moment.
_TURNS_A_BATCH = 2000
_STORED_CALL = r"(?s)(?P<tool>[\w.-]+)(?:: (?P<detail>.*?))?(?:\n\[(?P<outcome>passed|failed|never ran|unknown)\])?"
_EXIT_STATUS = r"(?i)\s*exit (?:code|status):? (-?\d+)"


class ProjectSearch(Search):
    """Tells this project's transcripts from those of every other, by the folder in which each session ran."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.caller)
        self._worktree = worktree = store.worktree
        siblings = worktree.siblings() if worktree else []
        self._tops = [store.project, *(each.top for each in siblings if not each.is_replaced)]
        # In a monorepo, the project is the folder that holds its store.
        beside, name = os.path.split(store.place_in_project)
        self._place = beside if name == STORE_NAME else ""
        self.project_folders = [os.path.normpath(os.path.join(top, self._place)) for top in self._tops]
        self._verdicts: dict[str, str | None] = {}

    def worktree_of(self, working_folder: object, commit: str = "", remote: str = "") -> str | None:
        """Git forgets a removed worktree. The `commit` and `remote` that a session recorded can vouch for it."""
        if not isinstance(working_folder, str) or not os.path.isabs(working_folder) or "\0" in working_folder:
            return None
        if working_folder not in self._verdicts:
            self._verdicts[working_folder] = self._top_of(os.path.realpath(working_folder))
        if not self._verdicts[working_folder] and commit and self._was_ours(working_folder, commit, remote):
            return working_folder
        return self._verdicts[working_folder]

    def _top_of(self, folder: str) -> str | None:
        tops = self._tops
        nested = re.match(_NESTED_WORKTREE, folder)
        has_gone = nested and not os.path.exists(nested[0])
        if nested and has_gone and any(is_in_project(nested[0], each) for each in (*tops, *self.project_folders)):
            tops = [nested[0]]
        holding = (top for top in tops if is_in_project(folder, os.path.join(top, self._place)))
        return max(holding, key=len, default=None)

    def _was_ours(self, folder: str, commit: str, remote: str) -> bool:
        worktree = self._worktree
        if not worktree or self._place or os.path.exists(folder) or find_worktree(folder, self._caller.environment):
            return False
        is_known = commit.isalnum() and worktree.ask("cat-file", "-t", commit) == "commit"
        return is_known and remote == (worktree.ask("remote", "get-url", "origin") or "")


class EarlierSession:
    """A transcript that has been read. `turns` has the bodies of its turns, by line."""

    def __init__(self, workspace: Workspace, harness: str, transcript: Transcript) -> None:
        self._workspace, self._harness, self.transcript = workspace, harness, transcript
        steps = self._steps()
        if any(isinstance(step, Request) and OPENING in step.text for step in steps[:1]):
            steps = []  # the extractor's own session
        self.turns = list(turns_of(steps, harness, transcript.name, "", redact=workspace.redactor()))
        # A fork starts with its parent's turns, so the last turn names the session.
        self.id = str(self.turns[-1][1]["session"]) if self.turns else ""
        self._lessons = lessons_in(steps, is_users=not transcript.is_subagent)

    def _steps(self) -> list[Step]:
        workspace, name = self._workspace, self.transcript.name
        reader, damaged = READERS[self._harness](), []
        for line in self.transcript.lines():
            if line.problem:
                damaged.append(line)
            else:
                reader.feed(as_object(line.value), line.number)
        if damaged:
            workspace.warn(f"{name}:{damaged[0].number}: {damaged[0].problem}; the sound lines were read")
        return Switch(workspace.store.places, workspace.caller.environment).allowed(reader.steps, "", name)

    def last_turns(self) -> list[Turn]:
        """Find the stored turn with which the transcript ends."""
        return [entry.record for entry in self._stored(self.turns[-1:]) if isinstance(entry.record, Turn)]

    def lessons(self) -> Iterator[Lesson]:
        """The transcript still has what the user has erased or forgotten here, and no proposal may bring that back."""
        for each in self._lessons:
            steps = [each.request] if isinstance(each, Remembered) else [each.failed.step, each.passed.step]
            if not any(map(_is_withdrawn, self._stored(turns_of(steps, self._harness, self.transcript.name, "")))):
                yield each

    def _stored(self, turns: Iterable[tuple[int, Json]]) -> Iterable[Entry]:
        return self._workspace.stored.get_many(id_for_ref(Turn.kind, body["ref"]) for _, body in turns).values()


def _is_withdrawn(entry: Entry) -> bool:
    return bool(entry.is_erased or entry.record.forgotten_at or ERASED_MARK in entry.record.body_text())


def earlier_sessions(workspace: Workspace, bookmarks: Bookmarks) -> Iterator[list[EarlierSession]]:
    """Read each transcript that is new or has changed, oldest first, and give them in batches."""
    workspace.caller.progress("Looking for earlier transcripts")
    search = ProjectSearch(workspace.store)
    found = search.transcripts()
    if not found:
        workspace.warn(f"no harness has an earlier transcript of {workspace.store.project}")
    changed = [(each, harness) for each, harness in found if not bookmarks.has_transcript(each.name, each.signature)]
    changed.sort(key=lambda pair: (pair[0].started_at, pair[0].is_subagent, pair[0].signature))
    batch: list[EarlierSession] = []
    for number, (transcript, harness) in enumerate(changed, 1):
        workspace.caller.progress(f"Reading earlier transcripts: {number:,} of {len(changed):,}")
        with search.reading(transcript.name):
            batch.append(EarlierSession(workspace, harness, transcript))
        if batch and (number == len(changed) or sum(len(each.turns) for each in batch) >= _TURNS_A_BATCH):
            yield batch
            batch = []


class Unread(NamedTuple):
    """A session with turns after the place `read_to`. Of its turns, `held` are still in some agent's Bubble."""

    session: str | None
    read_to: int
    held: list[Turn]

    def turns(self, workspace: Workspace) -> list[Turn]:
        """Load all the session's turns in order, the read ones too."""
        by_id = {turn.id: turn for turn in (*workspace.stored.live(Turn, key("session", self.session)), *self.held)}
        kept = [turn for turn in by_id.values() if not turn.forgotten_at]
        return sorted(kept, key=lambda turn: (turn.seq or 0, turn.created_at or ""))

    def is_new(self, turn: Turn) -> bool:
        return (turn.seq or 0) > self.read_to


def unread_sessions(workspace: Workspace, bookmarks: Bookmarks, reader: ReaderName) -> list[Unread]:
    """List them, oldest first. Only the pages' headings are read for this."""
    held: dict[str | None, list[Turn]] = {}
    for bubble in all_bubbles(workspace.store):
        for turn in bubble.turns:
            held.setdefault(turn.session, []).append(turn)
    ends = [(seconds(page.created_at), page.session, page.last_seq) for page in workspace.stored.live(Page)]
    ends += [(seconds(turn.created_at), turn.session, turn.seq or 0) for turns in held.values() for turn in turns]
    last_seqs: dict[str | None, int] = {}
    for _, session, seq in sorted(ends, key=lambda end: end[0]):
        last_seqs[session] = max(seq, last_seqs.get(session, 0))

    marks = {session: bookmarks.last_read(reader, session) for session in last_seqs}
    # Where a session's pages have been pruned, its later turns are numbered from 1 again.
    still_there = {*workspace.stored.get_many(id for _, id in marks.values() if id)}
    still_there.update(turn.id for turns in held.values() for turn in turns)
    places = {session: seq if id in still_there else -1 for session, (seq, id) in marks.items()}
    return [Unread(each, places[each], held.get(each, [])) for each, last in last_seqs.items() if last > places[each]]


def lessons_in_turns(turns: list[Turn], read_to: int) -> list[Lesson]:
    """Run the rules on one session's stored turns, and give the lessons that end after the place `read_to`."""
    steps = list(_steps_of(turns))
    new = sum(step.last_line > read_to for step in steps)
    return lessons_in(steps, new, is_users=not any("-agent-" in (turn.session or "") for turn in turns[:1]))


def _steps_of(turns: list[Turn]) -> Iterator[Step]:
    """A stored call is like `Bash: make`, and what it printed comes next. A step's `line` is its turn's `seq`."""
    is_waiting = False
    for turn, after in zip(turns, [*turns[1:], None], strict=False):
        step: Step | None = Request(turn.text) if turn.role == "user" else None
        if not step and not _is_result(turn) and (found := re.fullmatch(_STORED_CALL, turn.text)):
            result = after if after and _is_result(after) else None
            step = call = _call(turn, found["tool"], found["detail"] or "")
            if found["outcome"]:
                call.outcome = cast(Outcome, found["outcome"])
            if result and (found["outcome"] or not is_waiting):
                call.output, call.result_place = result.text, _place_of(result)
            if call.outcome or call.output:
                call.passed = _has_passed(call, turn)
            # Where calls that do not say how they ended come together, nobody knows whose a result is.
            is_waiting = not (call.outcome or result or is_call(turn))
        if step:
            step.place = _place_of(turn)
            yield step


def _has_passed(call: ToolUse, turn: Turn) -> bool | None:
    """Claude Code's output starts with the exit status of every failure. Any other's may well have none."""
    if status := re.match(_EXIT_STATUS, call.output):
        return status[1] == "0"
    return call.outcome != "failed" if call.outcome or turn.source == "claude-code" else None


def _is_result(turn: Turn) -> bool:
    return turn.role == "tool" and not is_call(turn)


def _call(turn: Turn, tool: str, detail: str) -> ToolUse:
    """Whatever cannot be told for certain becomes an edit, since the rules propose nothing across one."""
    is_known = turn.source in NAMES
    step = tool_step(str(turn.source) if is_known else "claude-code", tool, detail)
    # A tool of an unknown harness may change files, unless its name says that it only looks.
    may_edit = type(step) is ToolUse and not is_known and not re.search(ONLY_LOOKS, tool)
    return Edit(tool, None, []) if may_edit or (isinstance(step, Command) and LEFT_OUT in detail) else step


def _place_of(turn: Turn) -> Place:
    return Place(turn.session or "", turn.id, "", turn.created_at or "", turn.seq or 0, turn.seq or 0)
