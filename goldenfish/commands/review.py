"""Going through the inbox."""

from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any

from goldenfish.commands.base import Commands, Id, command
from goldenfish.errors import GoldenfishError
from goldenfish.records.kinds import Record
from goldenfish.records.values import NOT_IN_JSON, Json, Result, Value
from goldenfish.records.written import Written
from goldenfish.store.proposals import Action, Evidence, Proposal
from goldenfish.tank import Tank

if TYPE_CHECKING:
    from goldenfish.capture.inbox import Inbox


class Proposed(Value):
    """A proposal. Its record's own fields are attributes of this too."""

    record: Record = field(metadata=NOT_IN_JSON)
    action: Action
    target: str | None
    sure: bool
    evidence: list[Evidence]
    expires_at: str | None
    # The record that an `update` or a `retire` acts on, as it stands.
    target_record: Record | None = field(metadata=NOT_IN_JSON)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "record":
            raise AttributeError(name)
        return getattr(self.record, name)

    def as_json(self) -> Json:
        return self.record.as_json() | super().as_json()


class Proposals(Result):
    proposals: list[Proposed]


class Reviewed(Result):
    """The ids of the proposals that were settled. `records` says what each accepted one wrote."""

    accepted: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    records: list[Written] = field(default_factory=list)


class Review(Commands):
    """Accept, edit or reject what was learned from sessions.

    With no command, it shows one proposal at a time on a terminal, and lists them in a pipe.
    """

    @command
    def list(self) -> Proposals:
        """List the proposals that wait for review, each with its evidence."""
        from goldenfish.capture.inbox import Inbox

        tank = self._tank()
        return Proposals(proposals=[_proposed(tank, proposal) for proposal in Inbox(tank).for_review])

    @command
    def accept(self, *ids: str, set: Mapping[str, Any] | None = None) -> Reviewed:
        """Write proposals to the Castle, where git tracks them. `set` changes fields first, and None removes one."""
        from goldenfish.capture.inbox import changing_inbox
        from goldenfish.upkeep.editing import changed

        if set and len(ids) > 1:
            raise GoldenfishError("usage", "--set changes one proposal at a time", "Give one id.")
        tank = self._tank()
        tank.store.require_private()
        with changing_inbox(tank) as inbox:
            proposals = _named(inbox, ids)
            for proposal in proposals:
                inbox.check(proposal)
            edited = changed(tank, proposals[0].record, dict(set)) if set else None
            records = [inbox.accept(proposal, edited) for proposal in proposals]
        return Reviewed(accepted=[proposal.id for proposal in proposals], records=records)

    @command
    def reject(self, *ids: Id) -> Reviewed:
        """Drop proposals. The same lesson is never proposed again."""
        from goldenfish.capture.inbox import changing_inbox

        tank = self._tank()
        tank.store.require_private()
        with changing_inbox(tank) as inbox:
            proposals = _named(inbox, ids)
            for proposal in proposals:
                inbox.settle(proposal)
        return Reviewed(rejected=[proposal.id for proposal in proposals])


def _named(inbox: "Inbox", ids: tuple[str, ...]) -> list[Proposal]:
    return list({proposal.id: proposal for proposal in map(inbox.resolve, ids)}.values())


def _proposed(tank: Tank, proposal: Proposal) -> Proposed:
    target = tank.stored.get(proposal.target) if proposal.target else None
    shown = {name: getattr(proposal, name) for name in Proposed.field_names if name in Proposal.field_names}
    shown["expires_at"] = proposal.ends_at
    return Proposed(**shown, target_record=target.record if target and not target.is_erased else None)
