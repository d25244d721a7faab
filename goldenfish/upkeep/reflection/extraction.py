"""Showing the extractor the dialogue that it has not read, a stretch at a time, and never under the lock."""

from goldenfish.capture.extractor.asking import Ask
from goldenfish.capture.extractor.prompt import OPENING, Said, prompt_for, stretches
from goldenfish.capture.extractor.vetting import Vetter, proposals_in
from goldenfish.capture.unread import Unread, unread_sessions
from goldenfish.store.piping import CommandFailed
from goldenfish.store.proposals import Proposal
from goldenfish.tank import Tank
from goldenfish.text.printable import one_line
from goldenfish.text.secrets.redaction import Redactor
from goldenfish.upkeep.reflection.findings import Findings

# Each call costs the user money, and a long history would take thousands.
_MOST_CALLS = 50
# After so many in a row, it is the extractor that is broken, and not one session that upsets it.
_MOST_FAILURES = 3
_LONGEST_COMPLAINT = 200


class Extraction:
    def __init__(self, tank: Tank, findings: Findings, ask: Ask) -> None:
        self._tank = tank
        self._findings = findings
        self._ask = ask
        self._calls = 0
        self._failures = 0

    def run(self) -> None:
        """The oldest session goes first, but one that has failed before goes last, so that it holds up no other."""
        tank, bookmarks = self._tank, self._findings.bookmarks
        sessions = unread_sessions(tank, bookmarks, "extractor")
        sessions.sort(key=lambda unread: bookmarks.failures(unread.session))
        for done, unread in enumerate(sessions):
            tank.caller.progress(f"Asking the extractor: session {done + 1:,} of {len(sessions):,}")
            if not self._read(unread):
                left = f"{len(sessions) - done:,} of {len(sessions):,} sessions"
                tank.warn(f"one run asks the extractor {_MOST_CALLS} times, so {left} wait for the next `fish reflect`")
                return
            if self._failures >= _MOST_FAILURES:
                return

    def _read(self, unread: Unread) -> bool:
        """Read a session to its end, or to a failure. Gives False if the calls ran out first."""
        findings, turns = self._findings, unread.turns(self._tank)
        is_own_session = any(turn.role == "user" and OPENING in turn.text for turn in turns[:1])
        for stretch in stretches(self._tank, list(filter(unread.is_new, turns))):
            if self._calls >= _MOST_CALLS:
                return False
            proposals = [] if is_own_session else self._proposals_from(stretch)
            with findings.writing():
                if proposals is None:
                    findings.bookmarks.note_failure(unread.session)
                    break
                findings.propose(proposals)
                findings.bookmarks.note_read("extractor", [stretch[-1].turn])
                findings.count_session(unread.session)
        return True

    def _proposals_from(self, stretch: list[Said]) -> list[Proposal] | None:
        """Gives None, with a warning, if the extractor failed."""
        tank = self._tank
        waiting = [proposal.record for proposal in self._findings.inbox.for_review if proposal.action != "retire"]
        prompt = prompt_for(tank, stretch, waiting)
        self._calls += 1
        try:
            listed = proposals_in(self._ask(prompt.text))
        except (OSError, ValueError) as error:
            self._failures += 1
            tank.warn(f"GOLDENFISH_EXTRACTOR failed ({self._cause(error)}), so that dialogue will be tried again")
            return None
        self._failures = 0
        return Vetter(tank, prompt).kept(listed)

    def _cause(self, error: Exception) -> str:
        if not isinstance(error, CommandFailed) or not error.complaint:
            return str(error)
        complaint = one_line(Redactor(self._tank.config.redact_patterns)("text", error.complaint))
        return f"{error}: {complaint[-_LONGEST_COMPLAINT:]}"
