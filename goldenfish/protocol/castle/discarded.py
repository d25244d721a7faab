"""Records that were acknowledged, and then left the files before any commit had them.

An agent that throws away its code with `git checkout .` also throws away the lesson that it has just written. The
safety copy still has it, and it is named until `restore` or `forget` settles it. One that went with a stash or a branch
has not been discarded.

A discarded change to a record that is still there, such as an edit or a pin, is shown as a fact that describes it. That
has the id of the change, so that forgetting it leaves the record alone.
"""

import re
from contextlib import suppress

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import KNOWLEDGE, Fact, Record
from goldenfish.core.records.revisions import Revision, by_id, distinct
from goldenfish.core.records.values import Json
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, Origin
from goldenfish.store.safety_copy import Uncommitted, change_uncommitted, read_uncommitted
from goldenfish.store.worktree import Worktree

# How far back HEAD's own log is searched for a commit that no branch has any more.
_MOST_MOVES = 200
# These change by themselves.
_NO_CHANGE = ("rev", "updated_at", "anchors", "imported", "relearned")


class _Discarded(Origin):
    is_writable = False
    flag = "discarded"

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        return refused(f"{id} left the files before it was committed", f"`fish restore {id}` brings it back.")


DISCARDED = _Discarded()


class _Change(Entry):
    def __init__(self, target: Record, lost: list[Revision], fields: Json) -> None:
        self.target, self.lost, self.fields = target, lost, fields
        last = lost[-1]
        text = f"A change to {target.id} ({', '.join(fields)}): {last.record.headline()}"
        shown = Revision.of(Fact(id=last.sum, text=text, created_at=last.record.updated_at))
        shown.path = last.path
        super().__init__([shown], DISCARDED)


def discarded(workspace: Workspace) -> list[Entry]:
    """List them, oldest first, and the forgotten ones too. Git is asked only once one is missing, or HEAD has moved."""
    store, worktree = workspace.store, workspace.store.worktree
    if not worktree or workspace.reads_essentials:
        return []
    notes = [each for each in read_uncommitted(store) if store.answers_for(each.worktree)]
    # Nearly all are still in the files, and those are never decoded.
    doubtful = _with_unfiled_revisions(workspace, notes)
    notes = [*filter(None, (each.checked() if each.id in doubtful else each for each in notes))]
    # Settling a change leaves a note with the change's id.
    done = {each.id for each in notes} & {each.sum for each in notes}
    entries = _missing(workspace, [each for each in notes if each.id in doubtful and done.isdisjoint(each.key)])
    has_moved = any(each.head != worktree.commit for each in notes)
    safe = _committed(worktree, store.place_in_project, notes[0].head) if entries or has_moved else set()
    if safe is None:
        return []
    if done or safe or has_moved:
        _drop_from_log(workspace, notes, safe, done)
    if entries := [entry for entry in entries if entry.id not in safe]:
        stashes = worktree.ask("log", "-g", "--format=%H", "refs/stash", "--") or ""
        stashed = _ids_written_in(worktree, store.place_in_project, [*stashes.split(), "^HEAD"]) or set()
        entries = [entry for entry in entries if entry.id not in stashed]
    served = workspace.stored.reconciler.reconciled(entries, workspace.stored.own)
    return [entry for entry in served if entry.record.parts()]


def _with_unfiled_revisions(workspace: Workspace, notes: list[Uncommitted]) -> set[str]:
    ids = {each.id for each in notes}
    entries = workspace.stored.own.get_many(ids) if ids else []
    filed = {(entry.id, sum) for entry in entries for each in entry.revisions for sum in (each.sum, *each.prev)}
    return {each.id for each in notes if each.key not in filed}


def _missing(workspace: Workspace, notes: list[Uncommitted]) -> list[Entry]:
    groups = by_id(distinct(each.fresh() for each in notes))
    present = workspace.catalog.get_many(groups) | workspace.stored.get_many(groups)
    entries: list[Entry] = []
    for id, revisions in groups.items():
        for revision in revisions:
            revision.path = revision.record.home()
        if id not in present:
            entries += [] if revisions[0].prev else [Entry(revisions, DISCARDED)]
        elif present[id].record.kind in KNOWLEDGE:
            known = {sum for each in present[id].revisions for sum in (each.sum, *each.prev)}
            lost = [each for each in revisions if each.sum not in known]
            if lost and (fields := _changed_fields(present[id], lost[-1])):
                entries.append(_Change(present[id].record, lost, fields))
    return entries


def _changed_fields(present: Entry, lost: Revision) -> Json:
    """Those that `lost` changed, and that the record lacks. Restoring a successor supersedes a record again."""
    common = [each.record for each in present.revisions if each.sum in lost.prev]
    before, after = max(common, key=lambda record: record.rev, default=present.record), lost.record
    if after.superseded_by != before.superseded_by:
        return {}
    values = {name: getattr(after, name) for name in after.field_names if name not in _NO_CHANGE}
    changed = {name: value for name, value in values.items() if value != getattr(before, name)}
    return {name: value for name, value in changed.items() if value != getattr(present.record, name)}


def unsettled(workspace: Workspace) -> list[Entry]:
    return [entry for entry in discarded(workspace) if not entry.record.has_ended()]


def resolve_even_discarded(workspace: Workspace, catalog: Catalog, id: str) -> Entry:
    try:
        return catalog.resolve(id)
    except GoldenfishError as error:
        if error.code != "not_found":
            raise
    return catalog.under(discarded(workspace)).resolve(id)


def settle(workspace: Workspace, changed: list[tuple[Entry, Record]]) -> None:
    """Each has been restored or forgotten. What is forgotten is not written to the files that it was taken out of."""
    from goldenfish.protocol.castle.knowledge import forerunners_closed  # a brief only lists, and is spared it

    for change, shown in changed:
        if isinstance(change, _Change):
            if not shown.forgotten_at:
                workspace.save([workspace.revise(change.target, **change.fields)])
            marks = [Fact(id=each.sum, text="A change", forgotten_at=workspace.stamp) for each in change.lost]
            workspace.store.note_uncommitted([*map(Revision.of, marks)])
    changed = [(entry, record) for entry, record in changed if not isinstance(entry, _Change)]
    let_go = [Revision.of(record, entry.revisions) for entry, record in changed if record.forgotten_at]
    workspace.store.note_uncommitted(let_go)
    back = [(entry, record) for entry, record in changed if not record.forgotten_at]
    if back:
        workspace.store.write(revision.fresh() for entry, _ in back for revision in entry.revisions)
        workspace.save([record for _, record in back])
        workspace.save(forerunners_closed(workspace, [record for _, record in back]))


def _committed(worktree: Worktree, place: str, since: str | None) -> set[str] | None:
    if not worktree.commit:
        return set()
    moves = worktree.ask("log", "-g", f"-{_MOST_MOVES}", "--format=%H", "HEAD", "--") or ""
    commits = ["HEAD", *moves.split(), *([f"^{since}"] if since else [])]
    return _ids_written_in(worktree, place, commits, "--branches")


def _ids_written_in(worktree: Worktree, place: str, commits: list[str], *options: str) -> set[str] | None:
    """The ids of records, and the sums of revisions. None where git cannot say."""
    plain = ("-m", "-p", "-U0", "--root", "--full-history", "--format=", "--no-ext-diff", "--no-textconv", "--no-color")
    command = ("log", "--ignore-missing", *plain, *options, "--stdin", "--", place)
    changes = worktree.run(*command, feed="\n".join([*commits, ""]).encode())
    added = b"".join(re.findall(rb"(?m)^\+.*", changes or b""))
    return None if changes is None else {id.decode() for id in re.findall(rb'"(?:id|sum)": ?"([\w.-]+)"', added)}


def _drop_from_log(workspace: Workspace, notes: list[Uncommitted], committed: set[str], settled: set[str]) -> None:
    """The rest are marked with today's HEAD, so that git is not asked about them again until that moves."""
    store = workspace.store
    head = store.worktree.commit if store.worktree else None
    asked = {(each.worktree, each.sum) for each in notes}
    new = {each.id for each in notes if not each.prev} - committed
    # The backlog keeps no history, so the changes to a task count only until git has the task.
    changes = {each.sum for each in notes if each.prev and each.body.get("kind") in KNOWLEDGE} - committed

    def change(noted: Uncommitted) -> Uncommitted | None:
        if (noted.worktree, noted.sum) not in asked:
            return noted
        is_kept = (noted.id in new or noted.sum in changes) and settled.isdisjoint(noted.key)
        return Uncommitted(noted.body, noted.worktree, head) if is_kept else None

    if store.can_write_private:
        with suppress(OSError, GoldenfishError), store.locked(timeout=0):  # a later call will do it
            change_uncommitted(store, change)
