"""The inbox: proposals wait outside git until they are accepted or rejected, or expire unused."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.revisions import content_key
from goldenfish.core.records.time import seconds, stamp
from goldenfish.core.records.values import to_json
from goldenfish.protocol.castle.knowledge import remember
from goldenfish.protocol.flows.forgetting import Forgotten
from goldenfish.protocol.trust import reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import is_valid
from goldenfish.search.keys import key
from goldenfish.store import hint_log
from goldenfish.store.erasures import Erasures
from goldenfish.store.inbox import Proposal, id_starting, read_proposals, read_settled
from goldenfish.store.state import PROPOSALS, SETTLED

_LIFETIME = timedelta(days=30)
# A renewal rewrites the file, so a use soon after the last is not worth one.
_LEAST_RENEWAL = timedelta(days=1)
_MOST_EVIDENCE = 10
# Past this many, the proposals that are nearest to expiring make room.
_MOST_PROPOSALS = 500


class Inbox:
    """The proposals that have not expired. To change them, use `changing_inbox`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        stored, self.unread = read_proposals(workspace.store)
        self._as_read = to_json(stored), self.unread
        self._renew_used(stored)
        self.proposals = [each for each in stored if not each.ends_at or workspace.now < seconds(each.ends_at)]
        # They stay in the file until their room is needed, since the clock may be wrong.
        self._expired = [each for each in stored if each not in self.proposals]
        self._settled = read_settled(workspace.store)
        self._has_settled = False

    def _renew_used(self, proposals: list[Proposal]) -> None:
        """One that a hook has told, or that was reported to work, lives on from then."""
        workspace = self._workspace
        if not proposals:
            return
        histories = hint_log.histories(workspace.store)
        reports = reports_on(workspace.stored, (proposal.id for proposal in proposals))
        for proposal in proposals:
            told_at = histories[proposal.id].last_at if proposal.id in histories else 0
            last_used = max(told_at, reports[proposal.id].confirmed_at if proposal.id in reports else 0)
            end = workspace.time - timedelta(seconds=workspace.now - last_used) + _LIFETIME
            if (end - _LEAST_RENEWAL).timestamp() > seconds(proposal.expires_at):
                proposal.expires_at = stamp(end)

    @property
    def for_review(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if not proposal.waits]

    def of_lesson(self, lesson: str) -> Proposal | None:
        return next((proposal for proposal in self.proposals if proposal.lesson == lesson), None)

    def resolve(self, prefix: str) -> Proposal:
        """Find the one proposal that an id, or the start of one, names."""
        proposals = {proposal.id: proposal for proposal in self.for_review}
        if not (id := id_starting(prefix, proposals, "id", "Give an id, or its first few characters.")):
            raise GoldenfishError("not_found", f"no proposal has the id {prefix[:80]!r}", "`fish review` lists them.")
        return proposals[id]

    def propose(self, draft: Proposal, *, is_sure_if_repeated: bool = False) -> Proposal | None:
        """Add a proposal, or its evidence to an earlier one. Gives it if it has now come up for review.

        The draft's evidence must be redacted already. Its record is checked and redacted here.
        """
        workspace = self._workspace
        if draft.lesson in self._settled or self.repeats_erased(draft) or self._repeats_forgotten(draft):
            return None
        self._expired = [each for each in self._expired if each.lesson != draft.lesson]
        if earlier := self.of_lesson(draft.lesson):
            return self._bear_out(earlier, draft, is_sure=is_sure_if_repeated)
        draft.record = workspace.new(draft.record.but(scope="")).but(scope=None)
        if draft.action != "retire" and workspace.stored.having(key("content", content_key(draft.record))):
            return None
        draft.expires_at = stamp(workspace.time + _LIFETIME)
        self.proposals.append(draft)
        return None if draft.waits else draft

    def repeats_erased(self, proposal: Proposal) -> bool:
        return any(self._erasures.blanked(text) != text for text in proposal.texts())

    def _repeats_forgotten(self, proposal: Proposal) -> bool:
        is_new_fact = proposal.action == "add" and proposal.record.kind == "fact"
        return is_new_fact and self._forgotten.is_quoted_in(proposal.record.body_text())

    @cached_property
    def _erasures(self) -> Erasures:
        return Erasures(self._workspace.store)

    @cached_property
    def _forgotten(self) -> Forgotten:
        return Forgotten(self._workspace)

    def settle_forgotten(self) -> None:
        self.settle_where(self._repeats_forgotten)

    def _bear_out(self, proposal: Proposal, repeat: Proposal, *, is_sure: bool) -> Proposal | None:
        """Only another session counts as evidence, so that reading the same steps twice changes nothing."""
        if not (fresh := proposal.lacks_of(repeat)):
            return None
        first, *later = proposal.evidence + fresh
        proposal.evidence = [first, *later[1 - _MOST_EVIDENCE :]]
        proposal.expires_at = stamp(self._workspace.time + _LIFETIME)
        was_hidden, proposal.waits = proposal.waits, False
        proposal.sure |= is_sure
        return proposal if was_hidden else None

    def accept(self, proposal: Proposal, record: Record | None = None) -> Written:
        """Carry a proposal out, with `record` in place of its own if it was edited. A new record keeps its id."""
        workspace, record = self._workspace, record or proposal.record
        target = self.target_of(proposal)
        if target and proposal.action == "retire":
            why = proposal.evidence[0].quote if proposal.evidence else None
            retired = workspace.revise(target, forgotten_at=workspace.stamp, forgotten_reason=why)
            done = written(retired, workspace.save([retired])[0].path)
        else:
            supersedes, scope = (target.id, record.scope or target.scope) if target else (None, record.scope)
            done = remember(workspace, record.but(supersedes=supersedes, scope=scope or "", updated_at=workspace.stamp))
        self.settle(proposal)
        return done

    def accept_by_setting(self) -> None:
        """A team that reviews lessons in its pull requests has the sure ones accepted unasked."""
        if self._workspace.config.capture_accept == "sure":
            for proposal in [each for each in self.proposals if each.sure]:
                self.accept(proposal)

    def target_of(self, proposal: Proposal) -> Record | None:
        """The record that an `update` or a `retire` acts on. Raises if it can no longer be carried out."""
        if proposal.action == "add":
            return None
        entry = self._workspace.stored.get(proposal.target or "")
        if not entry or entry.is_erased or not is_valid(entry.record, self._workspace.now):
            message = f"proposal {proposal.id} is about {proposal.target}, which is no longer valid here"
            raise refused(message, f"`fish review reject {proposal.id}` clears it.")
        return entry.record

    def settle(self, proposal: Proposal) -> None:
        """Take a proposal out for good."""
        (self._expired if proposal in self._expired else self.proposals).remove(proposal)
        self._settled.add(proposal.lesson)
        self._has_settled = True

    def settle_where(self, is_doomed: Callable[[Proposal], bool]) -> None:
        for proposal in list(filter(is_doomed, (*self._expired, *self.proposals))):
            self.settle(proposal)

    def save(self) -> None:
        """Where the inbox is read-only, it stays as it is. A caller that exists to change it asks `require_private`."""
        store = self._workspace.store
        if not store.can_write_private:
            return
        if self._has_settled:
            store.put_lines(SETTLED, map(str.encode, sorted(self._settled)))
        every = [*self._expired, *self.proposals]
        passing = [each for each in every if each.ends_at]
        surplus = sorted(passing, key=lambda each: (each not in self._expired, not each.waits, each.expires_at))
        dropped = {each.id for each in surplus[:-_MOST_PROPOSALS]}
        kept = [proposal for proposal in every if proposal.id not in dropped]
        if (to_json(kept), self.unread) != self._as_read:
            store.put_lines(PROPOSALS, [*map(to_json, kept), *self.unread])
            self._workspace.look_again()


@contextmanager
def changing_inbox(workspace: Workspace) -> Iterator[Inbox]:
    """Open the inbox in a transaction. It is saved last, so a crash may leave a proposal beside its accepted record."""
    with workspace.writing():
        inbox = Inbox(workspace)
        try:
            yield inbox
        finally:
            inbox.save()


def tidy_inbox(workspace: Workspace) -> None:
    """Write down which proposals have been used, and so are still to be served."""
    with workspace.writing():
        Inbox(workspace).save()


def lesson_of(*identity: object) -> str:
    return short_hash(identity)
