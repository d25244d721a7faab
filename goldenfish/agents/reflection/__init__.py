"""`reflect`: proposals from dialogue that nothing has read yet.

It has three passes, and each works in short transactions: `history`, then `rules`, then `extraction`.
"""

from goldenfish.agents.lessons.bookmarks import Unread, unread_sessions
from goldenfish.agents.lessons.proposing import lessons_in_turns
from goldenfish.agents.reflection.extractor import (
    OPENING,
    Ask,
    Said,
    Vetter,
    extractor_of,
    prompt_for,
    proposals_in,
    stretches,
)
from goldenfish.agents.reflection.findings import Findings, Reflected
from goldenfish.agents.reflection.history import read_history
from goldenfish.core.processes import CommandFailed
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.fitting import one_line
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.proposals import Proposal

_SESSIONS_A_TRANSACTION = 50
# Each call costs the user money, and a long history would take thousands.
_MOST_CALLS = 50
# After so many in a row, it is the extractor that is broken, and not one session that upsets it.
_MOST_FAILURES = 3
_LONGEST_COMPLAINT = 200


def reflect(workspace: Workspace, *, history: bool, dry_run: bool) -> Reflected:
    if not dry_run:
        workspace.store.require_private()
    findings = Findings(workspace, dry_run=dry_run)
    with extractor_of(workspace.caller) as ask:
        if history:
            read_history(workspace, findings)
        _read_by_rules(workspace, findings)
        if ask:
            Extraction(workspace, findings, ask).run()
    return findings.result()


def _read_by_rules(workspace: Workspace, findings: Findings) -> None:
    """Look for lessons in stored turns that no hook has read as steps."""
    sessions = unread_sessions(workspace, findings.bookmarks, "rules")
    for start in range(0, len(sessions), _SESSIONS_A_TRANSACTION):
        found = []
        for number, unread in enumerate(sessions[start : start + _SESSIONS_A_TRANSACTION], start + 1):
            workspace.caller.progress(f"Reading stored sessions: {number:,} of {len(sessions):,}")
            turns = unread.turns(workspace)
            if turns and unread.is_new(turns[-1]):
                found.append((turns[-1], lessons_in_turns(turns, unread.read_to)))
        if not found:
            continue
        with findings.writing():
            for last, lessons in found:
                findings.learn(lessons, last.session)
                findings.bookmarks.note_read("rules", [last])
                findings.count_session(last.session)


class Extraction:
    """Shows the extractor the dialogue that it has not read, a stretch at a time, and never under the lock."""

    def __init__(self, workspace: Workspace, findings: Findings, ask: Ask) -> None:
        self._workspace = workspace
        self._findings = findings
        self._ask = ask
        self._calls = 0
        self._failures = 0
        self._withdrawn: set[str] = set()

    def run(self) -> None:
        """The oldest session goes first, but one that has failed before goes last, so that it holds up no other."""
        workspace, bookmarks = self._workspace, self._findings.bookmarks
        sessions = unread_sessions(workspace, bookmarks, "extractor")
        sessions.sort(key=lambda unread: bookmarks.failures(unread.session))
        for done, unread in enumerate(sessions):
            workspace.caller.progress(f"Asking the extractor: session {done + 1:,} of {len(sessions):,}")
            if not self._read(unread):
                left = f"{len(sessions) - done:,} of {len(sessions):,} sessions"
                workspace.warn(
                    f"one run asks the extractor {_MOST_CALLS} times, so {left} wait for the next `fish reflect`"
                )
                return
            if self._failures >= _MOST_FAILURES:
                return

    def _read(self, unread: Unread) -> bool:
        """Read a session to its end, or to a failure. Gives False if the calls ran out first."""
        findings, turns = self._findings, unread.turns(self._workspace)
        is_own_session = any(turn.role == "user" and OPENING in turn.text for turn in turns[:1])
        for stretch in stretches(self._workspace, list(filter(unread.is_new, turns))):
            if self._calls >= _MOST_CALLS:
                return False
            proposals = (
                [] if is_own_session or not any(said.text for said in stretch) else self._proposals_from(stretch)
            )
            with findings.writing():
                if proposals is None:
                    findings.bookmarks.note_failure(unread.session)
                    break
                findings.withdraw(self._withdrawn)
                findings.propose(proposals)
                findings.bookmarks.note_read("extractor", [stretch[-1].turn])
                findings.count_session(unread.session)
        return True

    def _proposals_from(self, stretch: list[Said]) -> list[Proposal] | None:
        """Gives None, with a warning, if the extractor failed."""
        workspace = self._workspace
        waiting = [proposal.record for proposal in self._findings.inbox.for_review if proposal.action != "retire"]
        prompt = prompt_for(workspace, stretch, waiting)
        self._calls += 1
        try:
            listed = proposals_in(self._ask(prompt.text))
        except (OSError, ValueError) as error:
            self._failures += 1
            workspace.warn(f"GOLDENFISH_EXTRACTOR failed ({self._cause(error)}), so that dialogue will be tried again")
            return None
        self._failures = 0
        vetter = Vetter(workspace, prompt)
        self._withdrawn = vetter.withdrawn
        return vetter.kept(listed)

    def _cause(self, error: Exception) -> str:
        if not isinstance(error, CommandFailed) or not error.complaint:
            return str(error)
        complaint = one_line(Redactor(self._workspace.config.redact_patterns)("text", error.complaint))
        return f"{error}: {complaint[-_LONGEST_COMPLAINT:]}"
