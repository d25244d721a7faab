"""Scopes: named, nesting places for memories. The store is the workspace, `a` a channel, and `a/b` a thread."""

from collections.abc import Sequence

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import Record, Scope, is_ended_task, scope_name, with_parents
from goldenfish.core.records.time import seconds
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import why_invalid
from goldenfish.search.keys import key
from goldenfish.store.folder import LIVE_PATH


def is_within(name: str | None, scope: str) -> bool:
    return bool(name) and scope in with_parents(name or "")


def registered(workspace: Workspace, name: str) -> Scope | None:
    return max(workspace.scopes(name), key=lambda scope: seconds(scope.updated_at), default=None)


def path_of(workspace: Workspace, scope: Scope) -> str:
    stored = workspace.stored.get(scope.id)
    return stored.head.path if stored else LIVE_PATH


def find_scope(workspace: Workspace, typed: str) -> Scope:
    """A scope by name. One that only records carry, as in a fresh clone, counts too."""
    name = scope_name(typed)
    if scope := registered(workspace, name):
        return scope
    if name in workspace.with_shared.values("scope"):
        return workspace.new(Scope(name=name))
    raise GoldenfishError("not_found", f"there is no scope {name!r}", f"Make it with `fish scope new {name}`.")


def require_open(workspace: Workspace, scope: Scope) -> None:
    for each in filter(None, [scope, *(registered(workspace, parent) for parent in with_parents(scope.name)[1:])]):
        if (lapsed := why_invalid(each, workspace.now)) or each.status == "closed":
            state = f"merged into {each.merged_into}" if each.merged_into else lapsed or "closed"
            raise refused(f"the scope {each.name} is {state}", f"`fish scope new {each.name}` opens it again.")


def missing_parents(workspace: Workspace, name: str) -> list[Scope]:
    parents = reversed(with_parents(name)[1:])
    return [workspace.new(Scope(name=parent)) for parent in parents if not registered(workspace, parent)]


def save(
    workspace: Workspace, scopes: list[Scope], *, moves: Sequence[tuple[Record, str]] = (), closed: Sequence[Scope] = ()
) -> dict[str, str]:
    """Write `scopes`, give records their new scope in whichever layer they are, and last write the `closed` ones.

    The live store gets its part first, as one transaction. Gives the path of each of `scopes`, by its id.
    """
    moved = [workspace.revise(record, scope=name) for record, name in moves]
    shared = {record.id: record for record in moved if workspace.is_shared(record.id)}
    if shared:
        workspace.change_shared_notes([*scopes, *closed, *shared.values()])
    elif scopes or closed:  # unlike shared notes these need no server, since a later sync sends whichever it lacks
        workspace.live.share_scopes([*scopes, *closed], workspace.agent)
    paths = {revision.id: revision.path for revision in workspace.save(scopes)}
    in_bubble = {record.id for record in workspace.bubble.records()}
    workspace.save(record for record in moved if record.id not in in_bubble and record.id not in shared)
    for record in moved:
        if record.id in in_bubble:
            workspace.bubble.put(record)
    workspace.save(closed)
    return paths


def merge(workspace: Workspace, source: Scope, target: Scope) -> list[str]:
    """Move all that is in one scope into another, children and all. Gives the ids moved."""
    if is_within(target.name, source.name):
        raise refused(f"{target.name} is {source.name} itself, or lies inside it", "Merge it into another scope.")
    require_open(workspace, target)

    def renamed(name: str) -> str:
        return target.name + name.removeprefix(source.name)

    children = [each for each in workspace.scopes() if each.name != source.name and is_within(each.name, source.name)]
    arrivals = [
        workspace.new(Scope(name=renamed(child.name), type=child.type))
        for child in children
        if not registered(workspace, renamed(child.name))
    ]
    related = [
        each for each in dict.fromkeys(target.related + source.related) if each not in (source.name, target.name)
    ]
    records = [entry.record for entry in workspace.with_shared.having(key("scope", source.name))]
    # A summary would displace the target's own, and an ended task is final.
    moving = [record for record in records if record.kind != "summary" and not is_ended_task(record)]
    if is_within(workspace.bubble.scope, source.name):
        workspace.bubble.scope = renamed(workspace.bubble.scope or "")
    closed = [workspace.revise(each, status="closed", merged_into=renamed(each.name)) for each in (source, *children)]
    moves = [(record, renamed(record.scope or "")) for record in moving]
    save(workspace, [*arrivals, workspace.revise(target, related=related)], moves=moves, closed=closed)
    return [record.id for record in moving]
