"""Choosing what goes into the Castle, of all that was proposed or found."""

from collections.abc import Mapping
from typing import Annotated, Any, Unpack

from goldenfish.commands.base import Commands, Id, command, require_text
from goldenfish.commands.editing import with_changes
from goldenfish.commands.labels import KnowledgeLabels, labelled
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import KNOWLEDGE, OWN_FIELDS, Fact, Record, Turn
from goldenfish.core.records.results import WithRecord, Written
from goldenfish.core.records.values import PythonOnly, Result
from goldenfish.core.secrets import without_home
from goldenfish.protocol.castle.inbox import Inbox, changing_inbox
from goldenfish.protocol.castle.knowledge import remember
from goldenfish.protocol.history.log import commit_entries, git_log
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.store.inbox import Action, Evidence, Proposal

_SHORTEST_HASH = 7


class Proposed(WithRecord):
    action: Action
    target: str | None
    sure: bool
    evidence: list[Evidence]
    expires_at: str | None
    # The record that an `update` or a `retire` acts on, as it stands.
    target_record: PythonOnly[Record | None]


class Proposals(Result):
    proposals: list[Proposed]


class Reviewed(Result):
    """The ids of the proposals that were settled. `records` says what each accepted one wrote."""

    accepted: list[str] = []
    rejected: list[str] = []
    records: list[Written] = []


class Review(Commands):
    """Accept, edit or reject what was learned from sessions.

    With no command, it shows one proposal at a time on a terminal, and lists them in a pipe.
    """

    @command("fish review", "fish review list --json")
    def list(self) -> Proposals:
        """List the proposals that wait for review, each with its evidence."""
        workspace = self._workspace()
        return Proposals(proposals=[_proposed(workspace, proposal) for proposal in Inbox(workspace).for_review])

    @command("fish review accept b81d", 'fish review accept b81d --set solution="make db"')
    def accept(
        self, *ids: Id, set: Annotated[Mapping[str, Any] | None, "Change a field first.", "FIELD=VALUE"] = None
    ) -> Reviewed:
        """Write proposals to the Castle, where git tracks them."""
        if set and len(ids) > 1:
            raise GoldenfishError("usage", "--set changes one proposal at a time", "Give one id.")
        workspace = self._workspace()
        workspace.store.require_private()
        with changing_inbox(workspace) as inbox:
            proposals = _named(inbox, ids)
            for proposal in proposals:  # all or none
                inbox.target_of(proposal)
            records = []
            for proposal in proposals:
                edited = with_changes(workspace, proposal.record, proposal.record.as_json(), dict(set)) if set else None
                records.append(inbox.accept(proposal, edited))
        return Reviewed(accepted=[proposal.id for proposal in proposals], records=records)

    @command("fish review reject b81d")
    def reject(self, *ids: Id) -> Reviewed:
        """Drop proposals. The same lesson is never proposed again."""
        workspace = self._workspace()
        workspace.store.require_private()
        with changing_inbox(workspace) as inbox:
            proposals = _named(inbox, ids)
            for proposal in proposals:
                inbox.settle(proposal)
        return Reviewed(rejected=[proposal.id for proposal in proposals])


class KeepCommands(Commands):
    @command('fish keep 3f2a --text "Staging resets at noon"')
    def keep(
        self,
        id: Annotated[str, "The id of a hit, or a commit's hash."],
        *,
        text: Annotated[str | None, "What to keep, if not all of its own words."] = None,
        **labels: Unpack[KnowledgeLabels],
    ) -> Written:
        """Copy a turn, a section or a commit into the Castle, with its source.

        Git tracks the Castle, so a session's words are no longer private once they are kept.
        """
        require_text(text=text)
        workspace = self._workspace(id)
        draft = labelled(workspace, _copy_to_keep(workspace, id, text), labels)
        with workspace.writing():
            return remember(workspace, draft)


def _named(inbox: Inbox, ids: tuple[str, ...]) -> list[Proposal]:
    return list({proposal.id: proposal for proposal in map(inbox.resolve, ids)}.values())


def _proposed(workspace: Workspace, proposal: Proposal) -> Proposed:
    target = workspace.stored.get(proposal.target) if proposal.target else None
    shown = {name: getattr(proposal, name) for name in Proposed.field_names if name in Proposal.field_names}
    shown["expires_at"] = proposal.ends_at
    return Proposed(**shown, target_record=target.record if target and not target.is_erased else None)


def _copy_to_keep(workspace: Workspace, id: str, text: str | None) -> Record:
    """A fix, a decision or a recipe stays one. All else becomes a fact, and so does whatever is given a new `text`."""
    entry = _found(workspace, id)
    record = entry.record
    if entry.origin.type == "inbox":
        raise refused(f"{entry.id} is a proposal", f"`fish review accept {entry.id}` keeps it.")
    if entry.origin.is_writable and entry.layer == "castle":
        raise refused(f"{entry.id} is in the Castle already", f"`fish edit {entry.id}` changes it.")
    copy: Record
    if text is None and record.kind in KNOWLEDGE:
        copy = type(record)(**{name: getattr(record, name) for name in OWN_FIELDS[record.kind]})
    else:
        copy = Fact(text=text or without_home("\n".join(part for _, part in record.parts()), workspace.caller.home))
    files = [] if entry.is_linked else record.files
    return copy.but(source=_source(entry), tags=record.tags, files=files)


def _found(workspace: Workspace, id: str) -> Entry:
    """A commit may be named by its hash."""
    try:
        return workspace.with_every_bubble().beside(workspace.linked_shards).resolve(id)
    except GoldenfishError as error:
        may_be_a_hash = error.code == "not_found" and len(id) >= _SHORTEST_HASH and not id.strip("0123456789abcdef")
        named = git_log(workspace, "--no-walk", f"{id}^{{commit}}") if may_be_a_hash else None
        for entry in commit_entries(workspace, [commit.hash for commit in named or ()]).values():
            return entry
        raise


def _source(entry: Entry) -> str:
    record = entry.record
    if isinstance(record, Turn):
        return f"session:{record.session}#{entry.id}"
    if entry.source == "commit":
        return f"commit:{record.commit}"
    if entry.origin.is_followed:
        return f"document:{(record.ref or '').partition(':')[2] or record.source}"
    return f"{record.kind}:{entry.id}"
