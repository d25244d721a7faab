"""`reflect`: proposals from dialogue that nothing has read yet.

It has three passes, and each works in short transactions: earlier transcripts, then the rules, then the extractor.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple, cast

from goldenfish.agents.lessons.proposing import Proposer
from goldenfish.agents.lessons.recoveries import Lesson, lessons_in
from goldenfish.agents.reflection.extractor import OPENING, Ask, Question, extractor_of, stretches
from goldenfish.agents.reflection.history import earlier_sessions
from goldenfish.core.records.kinds import Page, Turn
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import PythonOnly, Result
from goldenfish.core.text.fitting import LEFT_OUT
from goldenfish.formats.dialogue import ONLY_LOOKS
from goldenfish.formats.harnesses import NAMES
from goldenfish.formats.harnesses.steps import (
    Command,
    Edit,
    Outcome,
    Place,
    Request,
    Step,
    ToolUse,
    parent_session,
    tool_step,
)
from goldenfish.formats.source import Spoken
from goldenfish.protocol.castle.inbox import Inbox, changing_inbox
from goldenfish.protocol.gravel.pages import is_call
from goldenfish.protocol.upkeep.intake import Intake
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import key
from goldenfish.store.bubbles import all_bubbles
from goldenfish.store.inbox import Bookmarks, Proposal, ReaderName

_SESSIONS_A_TRANSACTION = 50
# Each call costs the user money, and a long history would take thousands.
_MOST_CALLS = 50
# After so many in a row, it is the extractor that is broken, and not one session that upsets it.
_MOST_FAILURES = 3
_STORED_CALL = r"(?s)(?P<tool>[\w.-]+)(?:: (?P<detail>.*?))?(?:\n\[(?P<outcome>passed|failed|never ran|unknown)\])?"
_EXIT_STATUS = r"(?i)\s*exit (?:code|status):? (-?\d+)"


class Reflected(Result):
    """`sessions` counts those that were read, and `proposed` has the ids of the new proposals.

    `accepted` has those of them that `capture.accept` wrote to the Castle, and `paged` counts the turns that were
    stored from earlier transcripts. A dry run's ids name nothing.
    """

    sessions: int
    proposed: list[str]
    accepted: list[str]
    paged: int
    dry_run: bool
    proposals: PythonOnly[list[Proposal]]


class _Unread(NamedTuple):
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


def reflect(workspace: Workspace, *, history: bool, dry_run: bool) -> Reflected:
    if not dry_run:
        workspace.store.require_private()
    reflection = _Reflection(workspace, dry_run=dry_run)
    with extractor_of(workspace.caller) as ask:
        if history:
            reflection.read_history()
        reflection.read_by_rules()
        if ask:
            reflection.read_by_extractor(ask)
    return reflection.result()


class _Reflection:
    """The inbox and the bookmarks are as they were last read. In a dry run they are changed in memory alone."""

    def __init__(self, workspace: Workspace, *, dry_run: bool) -> None:
        self._workspace = workspace
        self._dry_run = dry_run
        self._inbox, self._bookmarks = Inbox(workspace), Bookmarks(workspace.store)
        self._sessions: set[str | None] = set()
        self._proposals: list[Proposal] = []
        self._paged = self._calls = self._failures = 0

    def read_history(self) -> None:
        """Store the turns that the store lacks, as `import` would, and learn from the steps. No Bubble is touched."""
        for batch in earlier_sessions(self._workspace, self._bookmarks):
            intake = Intake(self._workspace)
            for session in batch:
                intake.accept(Spoken(body=body, path=session.transcript.name, line=at) for at, body in session.turns)
            with self._transaction():
                self._paged += intake.write(dry_run=self._dry_run, only_new=True).added
            with self._noting():
                for session in batch:
                    transcript = session.transcript
                    self._learn(list(session.lessons()), session.id, transcript.worktree)
                    self._bookmarks.note_read("rules", session.last_turns())
                    self._bookmarks.note_transcript(transcript.name, transcript.signature)
                    if session.turns and not transcript.is_subagent:
                        self._sessions.add(session.id)

    def read_by_rules(self) -> None:
        """Look for lessons in stored turns that no hook has read as steps."""
        sessions = _unread_sessions(self._workspace, self._bookmarks, "rules")
        for start in range(0, len(sessions), _SESSIONS_A_TRANSACTION):
            found = []
            for number, unread in enumerate(sessions[start : start + _SESSIONS_A_TRANSACTION], start + 1):
                self._workspace.caller.progress(f"Reading stored sessions: {number:,} of {len(sessions):,}")
                turns = unread.turns(self._workspace)
                if turns and unread.is_new(turns[-1]):
                    found.append((turns[-1], _lessons_in_turns(turns, unread.read_to)))
            if not found:
                continue
            with self._noting():
                for last, lessons in found:
                    self._learn(lessons, last.session or "")
                    self._bookmarks.note_read("rules", [last])
                    self._sessions.add(last.session)

    def _learn(self, lessons: list[Lesson], session: str, worktree: str | None = None) -> None:
        if lessons:
            proposer = Proposer(self._workspace, self._inbox, session, worktree, is_trial=self._dry_run)
            self._proposals += proposer.propose(lessons)

    def read_by_extractor(self, ask: Ask) -> None:
        """The oldest session goes first, but one that has failed before goes last, so that it holds up no other."""
        workspace = self._workspace
        sessions = _unread_sessions(workspace, self._bookmarks, "extractor")
        sessions.sort(key=lambda unread: self._bookmarks.failures(unread.session))
        for done, unread in enumerate(sessions):
            workspace.caller.progress(f"Asking the extractor: session {done + 1:,} of {len(sessions):,}")
            if not self._show(unread, ask):
                left = f"{len(sessions) - done:,} of {len(sessions):,} sessions wait for the next `fish reflect`"
                workspace.warn(f"one run asks the extractor {_MOST_CALLS} times, so {left}")
                return
            if self._failures >= _MOST_FAILURES:
                return

    def _show(self, unread: _Unread, ask: Ask) -> bool:
        """Ask about a session to its end or to a failure, never under the lock. Gives False if the calls ran out."""
        turns = unread.turns(self._workspace)
        is_own_session = any(turn.role == "user" and OPENING in turn.text for turn in turns[:1])
        for stretch in stretches(self._workspace, list(filter(unread.is_new, turns))):
            if self._calls >= _MOST_CALLS:
                return False
            question = None
            if not is_own_session and any(said.text for said in stretch):
                waiting = [each.record for each in self._inbox.for_review if each.action != "retire"]
                question = Question(self._workspace, stretch, waiting)
                self._calls += 1
                self._failures = 0 if question.put_to(ask) else self._failures + 1
            with self._noting():
                if question and self._failures:
                    self._bookmarks.note_failure(unread.session)
                    break
                if question:  # what is withdrawn is not rejected, so it can come again
                    for proposals in (self._inbox.proposals, self._proposals):
                        proposals[:] = [each for each in proposals if each.id not in question.withdrawn]
                    self._proposals += filter(None, map(self._inbox.propose, question.proposals))
                self._bookmarks.note_read("extractor", [stretch[-1].turn])
                self._sessions.add(unread.session)
        return True

    def _transaction(self) -> AbstractContextManager[object]:
        if self._dry_run:
            return nullcontext()
        _ = self._workspace.stored  # any index is built now, and not while others wait for the lock
        return self._workspace.writing()

    @contextmanager
    def _noting(self) -> Iterator[None]:
        """The bookmarks are saved last, so after a crash something may be read twice, but nothing is skipped."""
        if self._dry_run:
            yield
            return
        with self._transaction():
            self._bookmarks = Bookmarks(self._workspace.store)
            with changing_inbox(self._workspace) as self._inbox:
                yield
                self._inbox.accept_by_setting()
            self._bookmarks.save()

    def result(self) -> Reflected:
        """A subagent's session counts with its parent's."""
        accepts_sure = self._workspace.config.capture_accept == "sure"
        return Reflected(
            sessions=len(set(map(parent_session, self._sessions))),
            proposed=[proposal.id for proposal in self._proposals],
            accepted=[proposal.id for proposal in self._proposals if proposal.sure and accepts_sure],
            paged=self._paged,
            dry_run=self._dry_run,
            proposals=self._proposals,
        )


def _unread_sessions(workspace: Workspace, bookmarks: Bookmarks, reader: ReaderName) -> list[_Unread]:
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
    return [_Unread(each, places[each], held.get(each, [])) for each, last in last_seqs.items() if last > places[each]]


def _lessons_in_turns(turns: list[Turn], read_to: int) -> list[Lesson]:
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
            call.outcome = cast(Outcome | None, found["outcome"])
            if result and (call.outcome or not is_waiting):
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
