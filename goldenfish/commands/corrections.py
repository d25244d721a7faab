"""Forgetting, restoring and pinning records, by their ids or by filters, and erasing one."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Self, Unpack

from goldenfish.commands.base import Commands, Id, as_list, command, holder_of, require_text
from goldenfish.commands.filters import Filters, criteria_from
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import KNOWLEDGE, Fix, Record, Task, is_ended_task
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import PythonOnly
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.castle.discarded import DISCARDED, discarded, resolve_even_discarded, settle
from goldenfish.protocol.castle.inbox import Inbox, changing_inbox
from goldenfish.protocol.upkeep.erasure import erase, scrub_erased
from goldenfish.protocol.workspace import Workspace, writing_all
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import INVALID_FLAGS, Entry, why_invalid, without_supersession
from goldenfish.store.inbox import read_failure
from goldenfish.store.places import PROJECT
from goldenfish.store.state import PROPOSALS

_Ids = Annotated[str | Sequence[str], "An id, or the start of one.", "ID"]
_Yes = Annotated[bool, "Confirm a change to all that the filters match."]
_DryRun = Annotated[bool, "List the records, and change nothing."]

# Gives the next revision of each record that needs one, and writes nothing.
_Plan = Callable[[Workspace, list[Entry]], list[Record]]


class Changed(Written):
    """`ids` has the records that changed, or that a dry run would change.

    `id`, `kind` and `path` are those of the first record chosen, and are empty if the filters matched none.
    """

    ids: list[str] = []
    dry_run: bool = False
    # The changed records, and how many were already as they were asked to be.
    records: PythonOnly[list[Record]] = []
    unchanged: PythonOnly[int] = 0

    @classmethod
    def of(cls, first: Entry | None, records: list[Record], *, unchanged: int) -> Self:
        named = written(first.record, first.head.path) if first else Written(id="", kind="", path="")
        return cls(**vars(named), ids=[record.id for record in records], records=records, unchanged=unchanged)


class Erased(Written):
    erased: list[str] = []


class CorrectionCommands(Commands):
    @command(
        'fish forget 7c41 --reason "We no longer use YAML"',
        "fish forget --source notes/ --dry-run",
        "fish forget --source notes/ --yes",
    )
    def forget(
        self,
        id: _Ids = (),
        *more: str,
        reason: Annotated[str | None, "Why it no longer holds."] = None,
        yes: _Yes = False,
        dry_run: _DryRun = False,
        **filters: Unpack[Filters],
    ) -> Changed:
        """Mark records as no longer valid, by their ids or by filters. Their history is kept."""
        require_text(reason=reason)
        plan = partial(_forgotten, reason=reason)
        if ids := _ids_unless_filters([*as_list(id), *more], filters):
            return self._change_named(ids, plan, dry_run=dry_run, unmerged_too=True)
        return self._change_matching(filters, plan, yes=yes, dry_run=dry_run)

    @command("fish restore e308", "fish restore --source notes/ --yes")
    def restore(
        self, id: _Ids = (), *more: str, yes: _Yes = False, dry_run: _DryRun = False, **filters: Unpack[Filters]
    ) -> Changed:
        """Make forgotten, superseded, expired or discarded records valid again.

        Filters bring back only what was forgotten, unless --flag names superseded, expired or discarded.
        """
        if ids := _ids_unless_filters([*as_list(id), *more], filters):
            return self._change_named(ids, _restored, dry_run=dry_run)
        names_a_flag = any(flag in INVALID_FLAGS for flag in as_list(filters.get("flag")))

        def plan(workspace: Workspace, entries: list[Entry]) -> list[Record]:
            wanted = [each for each in entries if names_a_flag or each.record.forgotten_at or each.origin is DISCARDED]
            return _restored(workspace, [each for each in wanted if not is_ended_task(each.record)])

        return self._change_matching({**filters, "all": True}, plan, yes=yes, dry_run=dry_run)

    @command("fish pin 7c41")
    def pin(self, *ids: Id) -> Changed:
        """Put records in every brief."""
        return self._change_named(required_ids(ids), _pinned)

    @command("fish unpin 7c41")
    def unpin(self, *ids: Id) -> Changed:
        """Take records out of every brief. They can still be recalled."""
        return self._change_named(required_ids(ids), _unpinned)

    @command("fish erase 7c41 --yes")
    def erase(self, id: Id, *, yes: Annotated[bool, "Confirm it: there is no way back."] = False) -> Erased:
        """Remove a record's text from every file and the index, for good."""
        if self._caller.command and not yes:  # a Python program need not confirm it
            hint = f"Run `fish erase {id} --yes`, or `fish forget {id}` to keep its history."
            raise GoldenfishError("usage", "erasing cannot be undone, so it needs --yes", hint)
        workspace, id = self._workspace_holding(id)
        with workspace.writing():
            known = workspace.stored.get(id)
            if known and known.is_erased:  # perhaps cut short by a crash, or undone by a merge
                scrub_erased(workspace)
                workspace.discard_cache()
                return Erased(id=id, kind="tombstone", path=known.head.path, erased=[id], store=workspace.name)
            entry = _in_inbox(workspace, id) or resolve_even_discarded(workspace, workspace.with_every_bubble(), id)
            ids, path = erase(workspace, workspace.own(entry.id) if entry.origin.is_followed else entry)
        workspace.warn(
            "git history, other branches and other clones keep whatever was committed; change any secret that leaked"
        )
        return Erased(id=entry.id, kind=entry.record.kind, path=path, erased=ids, store=workspace.name)

    def _change_named(
        self, ids: list[str], plan: _Plan, *, dry_run: bool = False, unmerged_too: bool = False
    ) -> Changed:
        """Each record is changed in the store that has it, and none is unless all can be.

        With `unmerged_too`, a lesson that only the live store has is changed as well, by a revision in this store.
        """
        here = self._workspace(*ids)
        by_store: dict[str, list[str]] = {}
        for name, id in (holder_of(here, id) for id in ids):
            by_store.setdefault(name, []).append(id)
        named = {here if name == PROJECT else self._workspace_named(name): each for name, each in by_store.items()}
        with writing_all(named):
            chosen = {workspace: _entries(workspace, each, unmerged_too) for workspace, each in named.items()}
            planned = {workspace: plan(workspace, entries) for workspace, entries in chosen.items()}
            result, *others = [
                _carry_out(workspace, chosen[workspace], planned[workspace], dry_run=dry_run) for workspace in named
            ]
        for other in others:
            result.ids += other.ids
            result.records += other.records
            result.unchanged += other.unchanged
        return result

    def _change_matching(self, filters: Filters, plan: _Plan, *, yes: bool, dry_run: bool) -> Changed:
        """Filters reach another store only where one of them names it."""
        names = list(dict.fromkeys(as_list(filters.get("store"))))
        if len(names) > 1:
            raise GoldenfishError("usage", "a change by filters is made in one store at a time", "Give one --store.")
        workspace = self._workspace_named(names[0]) if names else self._workspace()
        with workspace.writing():
            criteria = criteria_from(workspace, {**filters, "store": [PROJECT] if names else []})
            records = plan(workspace, entries := _matching(workspace, criteria))
            if records and not (yes or dry_run):
                message = f"this would change {len(records):,} of the records, so it needs --yes"
                raise GoldenfishError("usage", message, "Add --dry-run to list them, or --yes to go ahead.")
            changing = {record.id for record in records}
            return _carry_out(workspace, [entry for entry in entries if entry.id in changing], records, dry_run=dry_run)


def _entries(workspace: Workspace, ids: list[str], unmerged_too: bool) -> list[Entry]:
    found = {}
    for id in ids:
        entry = resolve_even_discarded(workspace, workspace.everywhere, id)
        is_changed_as_found = entry.origin is DISCARDED or (unmerged_too and entry.origin.type == "live")
        found[entry.id] = entry if is_changed_as_found else workspace.own(id)
    return [*found.values()]


def required_ids(ids: Sequence[str | Sequence[str]]) -> list[str]:
    if named := [id for each in ids for id in as_list(each)]:
        return named
    raise GoldenfishError("usage", "no id was given", "`fish list` shows the ids.")


def _ids_unless_filters(ids: list[str], filters: Filters) -> list[str]:
    if ids and any(filters.values()):
        raise GoldenfishError("usage", "both ids and filters were given", "Give one or the other.")
    return ids


def _matching(workspace: Workspace, criteria: Criteria) -> list[Entry]:
    """The records that pass and can be changed, oldest first and as they are now."""
    if not criteria.narrows:
        hint = "Give ids, or a filter such as --source, --tag or --since."
        raise GoldenfishError("usage", "neither an id nor a filter was given", hint)
    lost = discarded(workspace) if "discarded" in criteria.flag else []
    ids = [entry.id for entry in criteria.stream(workspace.with_shared.under(lost))]
    if not ids and (foreign := next(criteria.stream(workspace.with_followed), None)):
        raise foreign.origin.refusal(foreign.id, foreign.origin_name)
    if criteria.known_at is not None:  # the workspace has been turned back, and a change must build on the present
        workspace.look_again()
    entries = workspace.with_shared.under(lost).get_many(ids)
    return [entries[id] for id in ids]


def _carry_out(workspace: Workspace, entries: list[Entry], records: list[Record], *, dry_run: bool) -> Changed:
    result = Changed.of(next(iter(entries), None), records, unchanged=len(entries) - len(records))
    if not dry_run:
        lost = {entry.id: entry for entry in entries if entry.origin is DISCARDED}
        paths = workspace.update_all([record for record in records if record.id not in lost])
        result.path = paths.get(result.id, result.path)
        settle(workspace, [(lost[record.id], record) for record in records if record.id in lost])
        if any(record.forgotten_at for record in records) and os.path.exists(workspace.store.path(PROPOSALS)):
            with changing_inbox(workspace) as inbox:
                inbox.settle_forgotten()
    result.path, result.dry_run = workspace.store.path_from_root(result.path), dry_run
    return result.in_store(workspace.name)


def _forgotten(workspace: Workspace, entries: list[Entry], reason: str | None) -> list[Record]:
    """The next revision of each record that is not yet forgotten. A task can go only with its open subtasks."""
    entries = [entry for entry in entries if not entry.record.forgotten_at]
    going = {entry.id for entry in entries}
    if tasks := [entry.record for entry in entries if isinstance(entry.record, Task)]:
        plan = Plan(workspace)
        for task in tasks:
            if any(child.id not in going for child in plan.children(task)):
                raise refused(f"task {task.id} has open subtasks", f"`fish task drop {task.id}` ends them all.")
    return [workspace.revise(entry.record, forgotten_at=workspace.stamp, forgotten_reason=reason) for entry in entries]


def _restored(workspace: Workspace, entries: list[Entry]) -> list[Record]:
    """The next revision of each record that is not valid."""
    return [workspace.revise(record) for entry in entries if (record := _made_valid(workspace, entry))]


def _made_valid(workspace: Workspace, entry: Entry) -> Record | None:
    """Undo a forgetting; or, for a record that was not forgotten, whatever else ended its validity."""
    record = entry.record
    if is_ended_task(record):
        raise refused(f"task {record.id} has ended, which is final", "Add a new task for any further work.")
    if record.forgotten_at or entry.origin is DISCARDED:
        return record.but(forgotten_at=None, forgotten_reason=None)
    if not (record.superseded_by or why_invalid(record, workspace.now)):
        return None
    record = without_supersession(record, entry.revisions)
    return record.but(valid_until=None) if seconds(record.valid_until) <= workspace.now else record


def _pinned(workspace: Workspace, entries: list[Entry]) -> list[Record]:
    for entry in entries:
        if entry.record.kind not in KNOWLEDGE:
            hint = "Only a fact, a fix, a decision or a recipe can be pinned. Learn it as one of those."
            raise refused(f"{entry.id} is a {entry.record.kind}", hint)
        if lapsed := why_invalid(entry.record, workspace.now):
            workspace.warn(f"{entry.id} is {lapsed}, so no brief will have it until `fish restore {entry.id}`")
    return [workspace.revise(entry.record, pinned=True) for entry in entries if not entry.record.pinned]


def _unpinned(workspace: Workspace, entries: list[Entry]) -> list[Record]:
    return [workspace.revise(entry.record, pinned=False) for entry in entries if entry.record.pinned]


def _in_inbox(workspace: Workspace, id: str) -> Entry | None:
    """Find a proposal or a kept failure by its whole id, since the catalog has only the sure proposals."""
    records = [proposal.record for proposal in Inbox(workspace).proposals if proposal.id == id]
    if failure := read_failure(workspace.store, id):
        records.append(Fix(id=id, title=failure.log, error=failure.log, tried=failure.tried))
    return Entry([Revision.of(records[0])]) if records and not workspace.stored.get(id) else None
