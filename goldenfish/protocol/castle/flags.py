"""What a reader should know of a record before trusting it: its flags, and where it is from."""

import os
from collections.abc import Iterable
from functools import lru_cache

from goldenfish.core.records.kinds import OUTDATED
from goldenfish.core.records.time import seconds
from goldenfish.protocol.priors import Reports, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, why_invalid
from goldenfish.search.origin import with_store
from goldenfish.store.store import USUAL_TRUNKS, Store

# The key in a record's `imported` which says that its file no longer has it.
VANISHED = "vanished"


def flags_of(workspace: Workspace, entry: Entry) -> list[str]:
    """List the reasons for caution: the record has lapsed, is out of date, is from elsewhere, or is disputed."""
    flags = []
    if lapsed := why_invalid(entry.record, workspace.now):
        flags.append(lapsed)
    if has_vanished(workspace, entry) or _has_changed_code(workspace, entry):
        flags.append("stale")
    if OUTDATED in entry.record.tags:
        flags.append("outdated")
    if entry.source == "commit" and workspace.everywhere.reverted([entry]):
        flags.append("reverted")
    if entry.origin.flag:
        flags.append(entry.origin.flag)
    if len(entry.heads) > 1 or any(conflicts_of(workspace, entry)):
        flags.append("conflict")
    return flags


def has_vanished(workspace: Workspace, entry: Entry) -> bool:
    """Tell whether an import has found a record gone from its file, and nobody has reported since that it worked."""
    if VANISHED not in entry.record.imported:
        return False
    reports = reports_on(workspace.catalog, [entry.id]).get(entry.id, Reports())
    history = [revision.record for revision in entry.revisions]
    last_seen = max((each.rev for each in history if VANISHED not in each.imported), default=0)
    since = min((seconds(each.updated_at) for each in history if each.rev > last_seen), default=0.0)
    return not reports.worked or reports.confirmed_at < since


def _has_changed_code(workspace: Workspace, entry: Entry) -> bool:
    if not entry.record.anchors or entry.origin.anchor_root is None:
        return False
    from goldenfish.protocol.castle.anchors import is_stale  # few records are tied to code

    return is_stale(os.path.normpath(os.path.join(workspace.store.project, entry.origin.anchor_root)), entry.record)


def conflicts_of(workspace: Workspace, entry: Entry) -> Iterable[Entry]:
    """Return the facts that contradict this one."""
    if entry.record.kind != "fact":
        return []
    from goldenfish.protocol.castle.contradictions import contradicting  # a recall of other kinds is spared it

    return contradicting(workspace, entry)


def notes_on(workspace: Workspace, entry: Entry) -> list[str]:
    """Flags for a line that an agent gets unasked. What came with this branch is not yet the project's word."""
    store, notes = workspace.store, with_store(flags_of(workspace, entry), entry.origin.store_name)
    if entry.origin.type == "document":
        is_unmerged = entry.head.path in _added_by_branch(store, "--name-only", "-z").split("\0")
        return [*notes, *["unmerged"] * is_unmerged, f"from {entry.head.path}"]
    is_tracked = entry.origin.type == "store" and store.is_tracked(entry.head.path)
    is_unmerged = is_tracked and entry.id in _added_by_branch(store, "--unified=0", "--", store.root)
    return [*notes, "unmerged"] if is_unmerged else notes


@lru_cache(maxsize=2)
def _added_by_branch(store: Store, *options: str) -> str:
    """Give git's difference between the trunk and the commit that is checked out."""
    if store.is_on_trunk or not store.worktree:
        return ""
    trunks = [store.config.git_trunk] if store.config.git_trunk else USUAL_TRUNKS
    for ref in (f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in trunks):
        found = store.worktree.run("diff", "--no-ext-diff", "--no-textconv", f"{ref}...HEAD", *options)
        if found is not None:
            return found.decode(errors="replace")
    return ""
