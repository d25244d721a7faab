"""Making proposals of what a session teaches: by the rules, and by the notes that its model keeps for itself."""

import os
from contextlib import suppress
from itertools import takewhile

from goldenfish.agents.lessons.recoveries import Lesson, Recovery
from goldenfish.agents.lessons.remembering import Remembered, corrects
from goldenfish.agents.lessons.safety import Portable, picks_a_target
from goldenfish.core.failures.reading import title_for
from goldenfish.core.records.kinds import Fact, Fix, Record
from goldenfish.core.records.time import seconds
from goldenfish.core.secrets import without_private
from goldenfish.core.text.decoding import to_utf8
from goldenfish.core.text.fitting import trimmed
from goldenfish.formats import as_text
from goldenfish.formats.harnesses.steps import Step, parent_session
from goldenfish.protocol.castle.inbox import Inbox, changing_inbox, lesson_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import key
from goldenfish.search.ranking.fixes import known_fixes
from goldenfish.store import disk, hint_log
from goldenfish.store.inbox import ASKED_BY_USER, Evidence, Proposal

# These lessons say that a command is wrong as it stands, so they are worth saying before it runs.
_ABOUT_THE_COMMAND = ("prefix", "arguments")
_FIXES_COMPARED = 3
# In characters.
_LONGEST_QUOTE, _LONGEST_NOTE = 300, 4000
_NOTE_SOURCE = "capture:harness"
_INDEX_OF_NOTES = "MEMORY.md"


def propose(workspace: Workspace, lessons: list[Lesson], session: str) -> None:
    with changing_inbox(workspace) as inbox:
        Proposer(workspace, inbox, session).propose(lessons)
        inbox.accept_by_setting()


def propose_notes(workspace: Workspace, paths: list[str], session: str) -> None:
    """Propose the notes that a harness's model keeps for itself, which no teammate would see.

    A note of the type `feedback` is a rule. One of the type `user` is about the person, and is left alone.
    None is served until it has been accepted. A note that is written again takes the place of its waiting proposal.
    """
    from goldenfish.formats.documents.markups import split_front_matter  # it loads yaml

    portable = Portable(workspace)
    for path in paths:
        name, lines = os.path.basename(path), to_utf8(disk.read(path) or b"").decode(errors="replace").splitlines()
        front, start = split_front_matter(lines or [""])
        type = as_text(front.get("type"))
        text = trimmed(portable.text(without_private("\n".join(lines[start:]))).strip(), _LONGEST_NOTE)
        if not text or type == "user" or name == _INDEX_OF_NOTES or not name.endswith(".md"):
            continue
        lesson = lesson_of(_NOTE_SOURCE, text)
        quote = portable.text(f"The agent wrote this to its own memory, as {name}")
        draft = Proposal(record=Fact(text=text, pinned=type == "feedback", source=_NOTE_SOURCE), lesson=lesson)
        draft.evidence = [Evidence(session=session, at=workspace.stamp, quote=quote)]
        with changing_inbox(workspace) as inbox:
            of_this_note = [each for each in inbox.proposals if any(old.quote == quote for old in each.evidence)]
            inbox.proposals = [each for each in inbox.proposals if each.lesson == lesson or each not in of_this_note]
            inbox.propose(draft)


def tidy_proposals(workspace: Workspace) -> None:
    """Write down which proposals are still in use, and stop serving any risky one that version 0.1 was sure of."""
    with changing_inbox(workspace) as inbox:
        for proposal in inbox.proposals:
            if isinstance(fix := proposal.record, Fix) and picks_a_target(fix.solution or ""):
                proposal.sure = False


class Proposer:
    """Puts one session's lessons in the inbox. `worktree` is the root of the one in which it ran, if that was another.

    With `is_trial`, nothing is noted outside the inbox, which the caller then does not save.
    """

    def __init__(
        self, workspace: Workspace, inbox: Inbox, session: str, worktree: str | None = None, *, is_trial: bool = False
    ) -> None:
        self._workspace = workspace
        self._inbox = inbox
        self._session = session
        self._is_trial = is_trial
        self._portable = Portable(workspace, worktree)

    def propose(self, lessons: list[Lesson]) -> list[Proposal]:
        """Give the proposals that have now come up for review."""
        proposed = (self._fix(each) if isinstance(each, Recovery) else self._fact(each) for each in lessons)
        return [proposal for proposal in proposed if proposal]

    def _fact(self, said: Remembered) -> Proposal | None:
        lesson = lesson_of("fact", said.fact.casefold().rstrip(".。 "))
        evidence = self._evidence(said.request, said.request.text)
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

    def _fix(self, recovery: Recovery) -> Proposal | None:
        lesson, failed = lesson_of(*recovery.identity), recovery.failed
        error = self._portable.error(failed.log)
        quote = f"`{failed.name}` failed: {error}\nThen: {recovery.passed.step.text}"
        evidence = self._evidence(recovery.passed.step, quote)
        earlier = self._inbox.of_lesson(lesson)
        if not earlier and (stored := self._stored_fix(recovery, lesson)):
            self._note_meeting(stored.id, evidence)
            return None
        if not earlier and not failed.says_why:
            return None
        text, command = self._portable.text, " ".join(recovery.command) if recovery.rule in _ABOUT_THE_COMMAND else ""
        record = Fix(
            title=title_for(error, text(failed.name)),
            error=error,
            solution=text(recovery.solution),
            command=text(command) or None,
            source="capture:rules",
            ref=f"lesson:{lesson}",  # by this, a clone knows that a teammate has accepted the same lesson
        )
        if earlier and recovery.is_harmless and all(each.session != evidence.session for each in earlier.evidence):
            earlier.record = self._generalised(earlier, record, recovery)
        # What may be a coincidence stays out of sight until a second session has met it.
        is_sure, waits = recovery.explains and recovery.is_harmless, not recovery.explains
        draft = Proposal(record=record, lesson=lesson, sure=is_sure, waits=waits, evidence=[evidence])
        for_review = self._inbox.propose(draft, is_sure_if_repeated=recovery.is_harmless)
        if proposal := self._inbox.of_lesson(lesson):
            self._note_meeting(proposal.id, evidence)
        return for_review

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
            pairs = zip(command.split(), repeat.command.split(), strict=False)
            command = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return first.but(title=worded.title, error=worded.error, solution=worded.solution, command=command)

    def _stored_fix(self, recovery: Recovery, lesson: str) -> Record | None:
        """Find the record that teaches this already, even if it was since forgotten."""
        workspace = self._workspace
        if same := workspace.stored.having(key("ref", f"lesson:{lesson}")):
            return same[0].record
        log, criteria = recovery.failed.log, workspace.criteria()
        found, _ = known_fixes(workspace.everywhere, log, None, criteria, _FIXES_COMPARED, has_deadline=True)
        exact = (each.entry for each in found if each.match == "exact" and each.entry.origin.type != "inbox")
        return next((entry.record for entry in exact if getattr(entry.record, "solution", None)), None)

    def _evidence(self, step: Step, quote: str) -> Evidence:
        """A fork repeats its parent's steps, and a subagent works for its parent. Neither is a second session."""
        place = step.place
        own_session = parent_session(place.session) if place else ""
        at = self._workspace.stamp
        with suppress(ValueError):
            at = place.time if place and seconds(place.time) else at
        return Evidence(session=own_session or self._session, at=at, quote=self._portable.text(quote)[:_LONGEST_QUOTE])

    def _note_meeting(self, id: str, evidence: Evidence) -> None:
        if not self._is_trial:
            hint_log.note(self._workspace.store, self._workspace.now, evidence.session, "met", id)
