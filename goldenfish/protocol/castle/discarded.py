"""Records that were acknowledged, and then left the files before any commit had them.

An agent that throws away its code with `git checkout .` also throws away the lesson that it has just written. The
safety copy still has it, and it is named until `restore` or `forget` settles it. One that went with a stash or a branch
has not been discarded.
"""

import re
from contextlib import suppress

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.revisions import Revision, distinct
from goldenfish.protocol.castle.knowledge import forerunners_closed
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry
from goldenfish.search.origin import Origin
from goldenfish.store.git import Worktree
from goldenfish.store.safety_copy import Uncommitted, change_uncommitted, note_uncommitted, read_uncommitted

# How far back HEAD's own log is searched for a commit that no branch has any more.
_MOST_MOVES = 200


class _Discarded(Origin):
    is_writable = False
    flag = "discarded"

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        return refused(f"{id} left the files before it was committed", f"`fish restore {id}` brings it back.")


DISCARDED = _Discarded()


def discarded(workspace: Workspace) -> list[Entry]:
    """List them, oldest first, and the forgotten ones too. Git is asked only once one is missing, or HEAD has moved."""
    store, worktree = workspace.store, workspace.store.worktree
    if not worktree or workspace.is_skimming:
        return []
    noted: dict[str, list[Uncommitted]] = {}
    for each in read_uncommitted(store):
        if store.answers_for(each.worktree):
            noted.setdefault(each.body["id"], []).append(each)
    # A later revision with no first one before it is a change to a record that git has already.
    new = {id: notes for id, notes in noted.items() if not notes[0].body.get("prev")}
    missing = new.keys() - workspace.catalog.get_many(new).keys()
    has_moved = any(notes[0].head != worktree.commit for notes in new.values())
    safe: set[str] | None = set()
    if missing or has_moved:
        safe = _committed(worktree, store.place_in_project, next(iter(new.values()))[0].head)
    if safe is None:
        return []
    done = {id for id in noted if id in safe or id not in new}
    if done or has_moved:
        _drop_from_log(workspace, done, new.keys() - done)
    missing -= safe
    if missing:
        stashes = worktree.ask("log", "-g", "--format=%H", "refs/stash", "--") or ""
        missing -= _ids_written_in(worktree, store.place_in_project, [*stashes.split(), "^HEAD"]) or set()
    entries = [_entry_of(notes) for id, notes in new.items() if id in missing]
    return [
        entry for entry in workspace.stored.reconciler.reconciled(entries, workspace.stored.own) if entry.record.parts()
    ]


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
    note_uncommitted(
        workspace.store, [Revision.of(record, entry.revisions) for entry, record in changed if record.forgotten_at]
    )
    back = [(entry, record) for entry, record in changed if not record.forgotten_at]
    if back:
        workspace.store.write(revision.fresh() for entry, _ in back for revision in entry.revisions)
        workspace.save([record for _, record in back])
        workspace.save(forerunners_closed(workspace, [record for _, record in back]))


def _entry_of(notes: list[Uncommitted]) -> Entry:
    revisions = distinct(Revision(each.body) for each in notes)
    for revision in revisions:
        revision.path = revision.record.home()
    return Entry(revisions, DISCARDED)


def _committed(worktree: Worktree, place: str, since: str | None) -> set[str] | None:
    if not worktree.commit:
        return set()
    moves = worktree.ask("log", "-g", f"-{_MOST_MOVES}", "--format=%H", "HEAD", "--") or ""
    commits = ["HEAD", *moves.split(), *([f"^{since}"] if since else [])]
    return _ids_written_in(worktree, place, commits, "--branches")


def _ids_written_in(worktree: Worktree, place: str, commits: list[str], *options: str) -> set[str] | None:
    """None where git cannot say. A partial clone is not let fetch what it lacks."""
    plain = ("-m", "-p", "-U0", "--root", "--full-history", "--format=", "--no-ext-diff", "--no-textconv", "--no-color")
    command = ("-c", "protocol.allow=never", "log", "--ignore-missing", *plain, *options, "--stdin", "--", place)
    changes = worktree.run(*command, feed="\n".join([*commits, ""]).encode())
    return None if changes is None else {id.decode() for id in re.findall(rb'(?m)^\+.*?"id": ?"([\w.-]+)"', changes)}


def _drop_from_log(workspace: Workspace, done: set[str], unchanged: set[str]) -> None:
    """The rest are marked with today's HEAD, so that git is not asked about them again until that moves."""
    store = workspace.store
    head = store.worktree.commit if store.worktree else None

    def change(noted: Uncommitted) -> Uncommitted | None:
        if not store.answers_for(noted.worktree) or noted.body["id"] not in done | unchanged:
            return noted
        return None if noted.body["id"] in done else Uncommitted(worktree=noted.worktree, head=head, body=noted.body)

    if store.can_write_private:
        with suppress(OSError, GoldenfishError), store.locked(timeout=0):  # a later call will do it
            change_uncommitted(store, change)
