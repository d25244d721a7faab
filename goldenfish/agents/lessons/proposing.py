"""What a session's steps teach by the rules alone, and making proposals of it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple, cast

from goldenfish.agents.lessons.recoveries import Recovery, recoveries
from goldenfish.agents.lessons.remembering import corrects, fact_to_remember
from goldenfish.agents.lessons.safety import picks_a_target
from goldenfish.core.failures.reading import error_line, title_for
from goldenfish.core.records.kinds import Fact, Fix, Record, Turn
from goldenfish.core.records.time import seconds
from goldenfish.core.secrets import PRIVATE, without_home
from goldenfish.core.text.fitting import LEFT_OUT
from goldenfish.formats.dialogue import ONLY_LOOKS
from goldenfish.formats.harnesses import NAMES
from goldenfish.formats.harnesses.reader import last_line
from goldenfish.formats.harnesses.steps import Command, Edit, Outcome, Place, Request, Rewind, Step, ToolUse, tool_step
from goldenfish.protocol.castle.inbox import Inbox, changing_inbox, lesson_of
from goldenfish.protocol.gravel.pages import is_call
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.keys import key
from goldenfish.search.ranking.fixes import known_fixes
from goldenfish.store import hint_log
from goldenfish.store.proposals import ASKED_BY_USER, Evidence, Proposal

# A recovery that ends in the new steps may have begun so many steps before them.
_LOOK_BACK = 40
_STORED_CALL = r"(?s)(?P<tool>[\w.-]+)(?:: (?P<detail>.*?))?(?:\n\[(?P<outcome>passed|failed|never ran|unknown)\])?"
_EXIT_STATUS = r"(?i)\s*exit (?:code|status):? (-?\d+)"


class Remembered(NamedTuple):
    """A fact that the user asked to have remembered, and the message that asked."""

    request: Request
    fact: str
    is_taken_back: bool


Lesson = Recovery | Remembered


def lessons_in(steps: list[Step], new: int | None = None, *, is_users: bool = True) -> list[Lesson]:
    """Find the lessons that end in the last `new` steps, or in any.

    Without `is_users`, the requests are an agent's words to its subagent, and ask for nothing to be remembered.
    """
    first_new = 0 if new is None else len(steps) - new
    new_steps = set(steps[first_new:])
    found = (each for each in recoveries(steps[max(0, first_new - _LOOK_BACK) :]) if each.passed.step in new_steps)
    return [*found, *_remembered_in(steps[first_new:] if is_users else [], is_taken_back=False)]


def _remembered_in(steps: list[Step], *, is_taken_back: bool) -> Iterator[Remembered]:
    for step in steps:
        if isinstance(step, Rewind):
            yield from _remembered_in(step.steps, is_taken_back=True)
        elif isinstance(step, Request) and (fact := fact_to_remember(step.text)) and PRIVATE not in fact:
            yield Remembered(step, fact, is_taken_back)


def lessons_in_turns(turns: list[Turn], read_to: int) -> list[Lesson]:
    """Run the rules on one session's stored turns, and give the lessons that end after the place `read_to`."""
    steps = list(_steps_of(turns))
    new = sum(last_line(step) > read_to for step in steps)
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


# These lessons say that a command is wrong as it stands, so they are worth saying before it runs.
_ABOUT_THE_COMMAND = ("prefix", "arguments")
_FIXES_COMPARED = 3
_LONGEST_QUOTE = 300


def propose(workspace: Workspace, lessons: list[Lesson], session: str) -> list[Proposal]:
    """Put a session's lessons in the inbox, and give the proposals that have now come up for review."""
    with changing_inbox(workspace) as inbox:
        proposed = Proposer(workspace, inbox).propose(lessons, session)
        inbox.accept_by_setting()
    return proposed


def tidy_proposals(workspace: Workspace) -> None:
    """Write down which proposals are still in use, and stop serving any risky one that version 0.1 was sure of."""
    with changing_inbox(workspace) as inbox:
        for proposal in inbox.proposals:
            if isinstance(fix := proposal.record, Fix) and picks_a_target(fix.solution or ""):
                proposal.sure = False


class Proposer:
    """With `is_trial`, nothing is noted outside the inbox, which the caller then does not save."""

    def __init__(
        self, workspace: Workspace, inbox: Inbox, worktree: str | None = None, *, is_trial: bool = False
    ) -> None:
        self._workspace = workspace
        self._inbox = inbox
        self._is_trial = is_trial
        self._portable = Portable(workspace, worktree)

    def propose(self, lessons: list[Lesson], session: str) -> list[Proposal]:
        proposed = (
            self._fix(each, session) if isinstance(each, Recovery) else self._fact(each, session) for each in lessons
        )
        return [proposal for proposal in proposed if proposal]

    def _fact(self, said: Remembered, session: str) -> Proposal | None:
        lesson = lesson_of("fact", said.fact.casefold().rstrip(".。 "))
        evidence = self._evidence(said.request, said.request.text, session)
        if said.is_taken_back:
            if (own := self._inbox.of_lesson(lesson)) and own.evidence[0].session == evidence.session:
                self._inbox.proposals.remove(own)
            return None
        fact = Fact(text=said.fact, source=ASKED_BY_USER, created_at=evidence.at)
        draft = Proposal(record=fact, lesson=lesson, sure=True, evidence=[evidence])
        proposed = {each.id: each for each in self._inbox.proposals}
        for earlier in (*(each.record for each in proposed.values()), *self._workspace.stored.live(Fact)):
            if earlier.source == ASKED_BY_USER and corrects(said.request.text, said.fact, earlier.body_text()):
                if seconds(evidence.at) < seconds(earlier.created_at) < self._workspace.now:
                    return None  # this is from an old transcript, and has been corrected itself
                if earlier.id in proposed:
                    self._inbox.proposals.remove(proposed[earlier.id])
                else:
                    draft.action, draft.target = "update", earlier.id
                break
        return self._inbox.propose(draft)

    def _fix(self, recovery: Recovery, session: str) -> Proposal | None:
        lesson, failed = lesson_of(*recovery.identity), recovery.failed
        quote = f"`{failed.name}` failed: {self._portable.error(failed.log)}\nThen: {recovery.passed.step.text}"
        evidence = self._evidence(recovery.passed.step, quote, session)
        earlier = self._inbox.of_lesson(lesson)
        if not earlier and (stored := self._stored_fix(recovery, lesson)):
            self._note_meeting(stored.id, evidence)
            return None
        if not earlier and not failed.says_why:
            return None
        record = self._draft(recovery, lesson)
        if earlier and recovery.is_harmless and all(each.session != evidence.session for each in earlier.evidence):
            earlier.record = self._generalised(earlier, record, recovery)
        # What may be a coincidence stays out of sight until a second session has met it.
        is_sure, waits = recovery.explains and recovery.is_harmless, not recovery.explains
        draft = Proposal(record=record, lesson=lesson, sure=is_sure, waits=waits, evidence=[evidence])
        for_review = self._inbox.propose(draft, is_sure_if_repeated=recovery.is_harmless)
        if proposal := self._inbox.of_lesson(lesson):
            self._note_meeting(proposal.id, evidence)
        return for_review

    def _draft(self, recovery: Recovery, lesson: str) -> Fix:
        failed, portable = recovery.failed, self._portable
        command = " ".join(recovery.command) if recovery.rule in _ABOUT_THE_COMMAND else ""
        error = portable.error(failed.log)
        return Fix(
            title=title_for(error, portable.text(failed.name)),
            error=error,
            solution=portable.text(recovery.solution),
            command=portable.text(command) or None,
            source="capture:rules",
            # By this, a clone knows that a teammate has accepted the same lesson.
            ref=f"lesson:{lesson}",
        )

    def _generalised(self, earlier: Proposal, repeat: Fix, recovery: Recovery) -> Record:
        """Of two harmless wordings of a lesson, the shorter has less that is particular to its day."""
        first = earlier.record
        assert isinstance(first, Fix)
        is_better = not earlier.sure or len(repeat.solution or "") < len(first.solution or "")
        worded = repeat if is_better else first
        command = first.command
        if recovery.rule == "formatter":  # its check fails in other words each time, so no stored error would match
            command = self._portable.text(" ".join(recovery.command))
        elif recovery.rule == "prefix" and command and repeat.command:
            command = _shared_start(command, repeat.command)
        return first.but(title=worded.title, error=worded.error, solution=worded.solution, command=command)

    def _stored_fix(self, recovery: Recovery, lesson: str) -> Record | None:
        """Find the record that teaches this already, even if it was since forgotten."""
        workspace = self._workspace
        if same := workspace.stored.having(key("ref", f"lesson:{lesson}")):
            return same[0].record
        criteria = Criteria(now=workspace.now, config=workspace.config)
        found, _ = known_fixes(
            workspace.everywhere, recovery.failed.log, None, criteria, _FIXES_COMPARED, has_deadline=True
        )
        exact = (each.entry for each in found if each.match == "exact" and each.entry.origin.type != "inbox")
        return next((entry.record for entry in exact if getattr(entry.record, "solution", None)), None)

    def _evidence(self, step: Step, quote: str, session: str) -> Evidence:
        """A fork repeats its parent's steps, and a subagent works for its parent. Neither is a second session."""
        place = step.place
        own_session = place.session.partition("-agent-")[0] if place else ""
        at = self._workspace.stamp
        with suppress(ValueError):
            at = place.time if place and seconds(place.time) else at
        return Evidence(session=own_session or session, at=at, quote=self._portable.text(quote)[:_LONGEST_QUOTE])

    def _note_meeting(self, id: str, evidence: Evidence) -> None:
        if not self._is_trial:
            hint_log.note(self._workspace.store, self._workspace.now, evidence.session, "met", id)


def _shared_start(command: str, other: str) -> str:
    pairs = zip(command.split(), other.split(), strict=False)
    return " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


class Portable:
    """Makes a session's text fit to share: no secret, no path of this machine's, and of a log only one line."""

    def __init__(self, workspace: Workspace, worktree: str | None = None) -> None:
        """`worktree` is the root of the one in which the session ran, if that was another."""
        self._redact = workspace.redactor(for_dialogue=True)
        self._project = worktree or workspace.store.project
        self._home = workspace.caller.home

    def text(self, text: str) -> str:
        """A path in the project starts from its root, and one in a home folder from `~`."""
        text = self._redact("text", text)
        if os.path.dirname(self._project) != self._project:
            inside = rf"(?:file://|(?<![\w.~/-])){re.escape(self._project)}(?:([/\\])|(?![\w.-]))"
            text = re.sub(inside, lambda found: "" if found[1] else ".", text)
        return without_home(text, self._home)

    def error(self, log: str) -> str:
        """Give the line that names a log's failure. The rest of a log may hold anything, such as customers' data."""
        return error_line(log, lambda _, text: self.text(text))
