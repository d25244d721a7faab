"""Scopes, which give memories a place, and their summaries."""

from collections.abc import Sequence
from typing import Annotated, Unpack, get_args

from goldenfish.commands.base import Commands, command
from goldenfish.commands.labels import Labels, labelled
from goldenfish.core.errors import GoldenfishError, invalid, refused
from goldenfish.core.records import kinds
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Level, Record, Scope, ScopeStatus, ScopeType, Summary, Term
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.time import Duration, parse_duration, seconds, stamp
from goldenfish.core.records.values import Result, Value
from goldenfish.protocol.gravel.summaries import current_summaries, slot_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import why_invalid
from goldenfish.search.keys import ERASED, GONE, Selection, key
from goldenfish.store.folder import LIVE_PATH

_Name = Annotated[str, "A scope, such as backend or backend/login-bug."]


class ScopeChange(Written):
    """`moved` has the ids of the records that changed scope."""

    moved: list[str] = []


class ScopeInfo(Value):
    """A scope as it is listed. `records` includes those of its children, and `status` may also be `expired`."""

    name: str
    type: str
    status: str
    expires_at: str | None
    related: list[str]
    merged_into: str | None
    records: int


class ScopeList(Result):
    current: str | None
    scopes: list[ScopeInfo]


class Scopes(Commands):
    """Group memories by area of work.

    The store is the workspace, a scope such as `backend` is a channel, and `backend/login-bug` is a thread in it.
    """

    @command("fish scope new backend/login-bug")
    def new(
        self,
        name: _Name,
        *,
        type: Annotated[ScopeType | None, "What sort of scope it is, if not a project."] = None,
        ttl: Annotated[Duration | None, "How long it stays open, if not for good.", "DURATION"] = None,
        **labels: Unpack[Labels],
    ) -> Written:
        """Make a scope, or open a closed one again. Any parent that it lacks is made too."""
        workspace = self._workspace_synced()
        name = kinds.scope_name(name)
        expires_at = None if ttl is None else stamp(workspace.time + parse_duration(ttl, "ttl"))
        with workspace.writing():
            old = _registered(workspace, name)
            is_open = old is not None and _status(workspace, old) in ("active", "paused")
            draft = labelled(workspace, old or Scope(name=name, type=type or "project", expires_at=expires_at), labels)
            if draft == old and is_open and not expires_at and type in (None, draft.type):
                return _written(workspace, draft)
            if old:
                reopened = draft.but(status="active", merged_into=None, type=type or old.type)
                scope = workspace.revise(reopened, expires_at=expires_at or (old.expires_at if is_open else None))
            else:
                scope = workspace.new(draft)
            _save(workspace, [*_missing_parents(workspace, name), scope])
            return _written(workspace, scope, created=not old)

    @command("fish scope switch backend")
    def switch(self, name: Annotated[str, "A scope, or / for none."]) -> Written:
        """Make a scope the current one, which is then stamped on what this agent writes."""
        with self._workspace_synced().writing() as workspace:
            if name == "/":
                workspace.bubble.scope = None
                return Written(id="", kind="scope", path=workspace.bubble_path, title="the whole workspace")
            scope = _find_scope(workspace, name)
            _require_open(workspace, scope)
            result = _set_status(workspace, scope, "active")
            workspace.bubble.scope = scope.name
            return result

    @command("fish scope pause backend")
    def pause(self, name: _Name) -> Written:
        """Leave a scope for now. Switching to it takes it up again."""
        return self._leave(name, "paused")

    @command("fish scope close backend")
    def close(self, name: _Name) -> Written:
        """Close a scope. Its records stay, and can still be recalled."""
        return self._leave(name, "closed")

    def _leave(self, name: str, status: ScopeStatus) -> Written:
        with self._workspace_synced().writing() as workspace:
            scope = _find_scope(workspace, name)
            result = _set_status(workspace, scope, status)
            if _is_within(workspace.bubble.scope, scope.name):
                workspace.bubble.scope = None
            return result

    @command("fish scope link backend billing")
    def link(self, name: _Name, other: _Name) -> Written:
        """Mark two scopes as related."""
        with self._workspace_synced().writing() as workspace:
            one, two = _find_scope(workspace, name), _find_scope(workspace, other)
            if one.name == two.name:
                raise refused("a scope is not linked to itself", "Name two scopes.")
            pairs = [(scope, to.name) for scope, to in ((one, two), (two, one)) if to.name not in scope.related]
            _save(workspace, [workspace.revise(scope, related=[*scope.related, to]) for scope, to in pairs])
            return _written(workspace, one)

    @command("fish scope merge billing backend")
    def merge(
        self, name: Annotated[str, "The scope to empty."], into: Annotated[str, "The scope to fill."]
    ) -> ScopeChange:
        """Move the records and children of one scope into another, and close the first."""
        with self._workspace_synced().writing() as workspace:
            target = _find_scope(workspace, into)
            moved = _merge(workspace, _find_scope(workspace, name), target)
            return ScopeChange(**vars(_written(workspace, target)), moved=moved)

    @command("fish scope split backend backend/export 7c41")
    def split(
        self, name: _Name, new: Annotated[str, "The scope to make."], *ids: Annotated[str, "A record to move."]
    ) -> ScopeChange:
        """Move some of a scope's records into a new one."""
        with self._workspace_synced().writing() as workspace:
            source = _find_scope(workspace, name)
            records = [workspace.own(id).record for id in ids]
            if outside := [record.id for record in records if not _is_within(record.scope, source.name)]:
                hint = f"See `fish list --scope {source.name}`."
                raise refused(f"not in the scope {source.name}: {' '.join(outside)}", hint)
            new = kinds.scope_name(new)
            existing = _registered(workspace, new)
            scope = existing or workspace.new(Scope(name=new, type=source.type, related=[source.name]))
            _require_open(workspace, scope)
            opened = [] if existing else [*_missing_parents(workspace, new), scope]
            _save(workspace, opened, moves=[(record, new) for record in records])
            result = _written(workspace, scope, created=not existing)
            return ScopeChange(**vars(result), moved=[record.id for record in records])

    @command("fish scope list")
    def list(self) -> ScopeList:
        """List the scopes, with how many records each holds."""
        workspace = self._workspace_synced()
        # A record may have come through git with a scope that was never made here.
        known = {name: Scope(name=name) for name in workspace.with_shared.values("scope")}
        for scope in sorted(workspace.scopes(), key=lambda each: seconds(each.updated_at)):
            known[scope.name] = scope
        parents_first = sorted(known, key=lambda name: name.split("/"))
        return ScopeList(current=workspace.scope, scopes=[_info(workspace, known[name]) for name in parents_first])


def _info(workspace: Workspace, scope: Scope) -> ScopeInfo:
    own = {name: getattr(scope, name) for name in ("name", "type", "expires_at", "related", "merged_into")}
    records = workspace.with_shared.count(Selection(having=[[key("scope", scope.name)]], without=[ERASED, GONE]))
    return ScopeInfo(**own, status=_status(workspace, scope), records=records)


def _status(workspace: Workspace, scope: Scope) -> str:
    has_run_out = scope.status != "closed" and scope.expires_at and seconds(scope.expires_at) <= workspace.now
    return "expired" if has_run_out else scope.status


def _set_status(workspace: Workspace, scope: Scope, status: ScopeStatus) -> Written:
    if scope.status != status or not _registered(workspace, scope.name):
        _save(workspace, [workspace.revise(scope, status=status)])
    return _written(workspace, scope)


def _is_within(name: str | None, scope: str) -> bool:
    return bool(name) and scope in kinds.with_parents(name or "")


def _registered(workspace: Workspace, name: str) -> Scope | None:
    return max(workspace.scopes(name), key=lambda scope: seconds(scope.updated_at), default=None)


def _written(workspace: Workspace, scope: Scope, *, created: bool = False) -> Written:
    stored = workspace.stored.get(scope.id)
    return written(scope, stored.head.path if stored else LIVE_PATH, created=created)


def _find_scope(workspace: Workspace, typed: str) -> Scope:
    """A scope by name. One that only records carry, as in a fresh clone, counts too."""
    name = kinds.scope_name(typed)
    if scope := _registered(workspace, name):
        return scope
    if name in workspace.with_shared.values("scope"):
        return workspace.new(Scope(name=name))
    raise GoldenfishError("not_found", f"there is no scope {name!r}", f"Make it with `fish scope new {name}`.")


def _require_open(workspace: Workspace, scope: Scope) -> None:
    for each in filter(
        None, [scope, *(_registered(workspace, parent) for parent in kinds.with_parents(scope.name)[1:])]
    ):
        if (lapsed := why_invalid(each, workspace.now)) or each.status == "closed":
            state = f"merged into {each.merged_into}" if each.merged_into else lapsed or "closed"
            raise refused(f"the scope {each.name} is {state}", f"`fish scope new {each.name}` opens it again.")


def _missing_parents(workspace: Workspace, name: str) -> list[Scope]:
    parents = reversed(kinds.with_parents(name)[1:])
    return [workspace.new(Scope(name=parent)) for parent in parents if not _registered(workspace, parent)]


def _save(
    workspace: Workspace, scopes: list[Scope], *, moves: Sequence[tuple[Record, str]] = (), closed: Sequence[Scope] = ()
) -> None:
    """Write `scopes`, give records their new scope in whichever layer they are, and last write the `closed` ones.

    The live store gets its part first, as one transaction.
    """
    moved = [workspace.revise(record, scope=name) for record, name in moves]
    shared = {record.id: record for record in moved if workspace.is_shared(record.id)}
    if shared:
        workspace.change_shared_notes([*scopes, *closed, *shared.values()])
    elif scopes or closed:  # unlike shared notes these need no server, since a later sync sends whichever it lacks
        workspace.live.share_scopes([*scopes, *closed], workspace.agent)
    workspace.save(scopes)
    in_bubble = {record.id for record in workspace.bubble.records()}
    workspace.save(record for record in moved if record.id not in in_bubble and record.id not in shared)
    for record in moved:
        if record.id in in_bubble:
            workspace.bubble.put(record)
    workspace.save(closed)


def _merge(workspace: Workspace, source: Scope, target: Scope) -> list[str]:
    """Move all that is in one scope into another, children and all. Gives the ids moved."""
    if _is_within(target.name, source.name):
        raise refused(f"{target.name} is {source.name} itself, or lies inside it", "Merge it into another scope.")
    _require_open(workspace, target)

    def renamed(name: str) -> str:
        return target.name + name.removeprefix(source.name)

    children = [each for each in workspace.scopes() if each.name != source.name and _is_within(each.name, source.name)]
    arrivals = [
        workspace.new(Scope(name=renamed(child.name), type=child.type))
        for child in children
        if not _registered(workspace, renamed(child.name))
    ]
    both = (source.name, target.name)
    related = [each for each in dict.fromkeys(target.related + source.related) if each not in both]
    records = [entry.record for entry in workspace.with_shared.having(key("scope", source.name))]
    # A summary would displace the target's own, and an ended task is final.
    moving = [record for record in records if record.kind != "summary" and not kinds.is_ended_task(record)]
    if _is_within(workspace.bubble.scope, source.name):
        workspace.bubble.scope = renamed(workspace.bubble.scope or "")
    closed = [workspace.revise(each, status="closed", merged_into=renamed(each.name)) for each in (source, *children)]
    moves = [(record, renamed(record.scope or "")) for record in moving]
    _save(workspace, [*arrivals, workspace.revise(target, related=related)], moves=moves, closed=closed)
    return [record.id for record in moving]


class Summaries(Commands):
    """Write the summary of the workspace, a channel or a thread."""

    @command('fish summary set "A billing service in Python" --for workspace')
    def set(
        self,
        text: Annotated[str, "The summary."],
        *,
        level: Annotated[Level, "What it is a summary of.", "--for"],
        term: Annotated[Term, "The whole history, or what is recent. A thread has just one summary."] = "long",
        **labels: Unpack[Labels],
    ) -> Written:
        """Write a summary by hand. `consolidate` then leaves it alone."""
        with self._workspace().writing() as workspace:
            draft = labelled(workspace, Summary(text=text, level=level, term=term), labels)
            level_name = choice(get_args(Level), "for", level)
            place = _scope_at(level_name, draft.scope or workspace.scope)
            summary = workspace.new(draft.but(scope=place, term="short" if level_name == "thread" else term))
            if old := current_summaries(workspace).get(slot_of(summary)):
                summary = workspace.revise(summary, id=old.id, created_at=old.created_at)
            return written(summary, workspace.save([summary], joining=True)[0].path, created=not old)


def _scope_at(level: str, scope: str | None) -> str | None:
    """The scope that a summary of this level belongs to. The workspace's belongs to none."""
    if level == "workspace":
        return None
    if not scope:
        raise invalid(f"scope: a {level} summary needs one", "Give --scope, or run `fish scope switch NAME` first.")
    return kinds.channel_of(scope) if level == "channel" else scope
