"""Where a record is from, for a line that an agent is given unasked."""

from functools import lru_cache

from goldenfish.protocol.castle.flags import flags_of
from goldenfish.protocol.describing import with_store
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.store.store import USUAL_TRUNKS, Store


def notes_on(workspace: Workspace, entry: Entry) -> list[str]:
    """Give its flags, and its store or its document. What came with this branch is not yet the project's word."""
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
