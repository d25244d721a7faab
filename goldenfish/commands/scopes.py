"""Scopes, which give memories a place, and their summaries."""

from dataclasses import field
from typing import Annotated, Unpack, get_args

from goldenfish.commands.base import Commands, command
from goldenfish.commands.labels import Labels, labelled
from goldenfish.core.errors import invalid, refused
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Level, Scope, ScopeStatus, ScopeType, Summary, Term, channel_of, scope_name
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.time import Duration, parse_duration, seconds, stamp
from goldenfish.core.records.values import Result, Value
from goldenfish.protocol.gravel import scopes
from goldenfish.protocol.gravel.summaries import current_summaries, slot_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import ERASED, GONE, Selection, key

_Name = Annotated[str, "A scope, such as backend or backend/login-bug."]


class ScopeChange(Written):
    """`moved` has the ids of the records that changed scope."""

    moved: list[str] = field(default_factory=list)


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
        name = scope_name(name)
        expires_at = None if ttl is None else stamp(workspace.time + parse_duration(ttl, "ttl"))
        with workspace.writing():
            old = scopes.registered(workspace, name)
            is_open = old is not None and _status(workspace, old) in ("active", "paused")
            if old and is_open and not expires_at and type in (None, old.type):
                return written(old, scopes.path_of(workspace, old))
            draft = labelled(workspace, Scope(name=name, type=type or "project", expires_at=expires_at), labels)
            if old:
                reopened = old.but(status="active", merged_into=None)
                scope = workspace.revise(reopened, type=type or old.type, expires_at=expires_at)
            else:
                scope = workspace.new(draft)
            paths = scopes.save(workspace, [*scopes.missing_parents(workspace, name), scope])
            return written(scope, paths[scope.id], created=not old)

    @command("fish scope switch backend")
    def switch(self, name: Annotated[str, "A scope, or / for none."]) -> Written:
        """Make a scope the current one, which is then stamped on what this agent writes."""
        with self._workspace_synced().writing() as workspace:
            if name == "/":
                workspace.bubble.scope = None
                return Written(id="", kind="scope", path=workspace.bubble_path, title="the whole workspace")
            scope = scopes.find_scope(workspace, name)
            scopes.require_open(workspace, scope)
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
            scope = scopes.find_scope(workspace, name)
            result = _set_status(workspace, scope, status)
            if scopes.is_within(workspace.bubble.scope, scope.name):
                workspace.bubble.scope = None
            return result

    @command("fish scope link backend billing")
    def link(self, name: _Name, other: _Name) -> Written:
        """Mark two scopes as related."""
        with self._workspace_synced().writing() as workspace:
            one, two = scopes.find_scope(workspace, name), scopes.find_scope(workspace, other)
            if one.name == two.name:
                raise refused("a scope is not linked to itself", "Name two scopes.")
            pairs = [(scope, to.name) for scope, to in ((one, two), (two, one)) if to.name not in scope.related]
            scopes.save(workspace, [workspace.revise(scope, related=[*scope.related, to]) for scope, to in pairs])
            return written(one, scopes.path_of(workspace, one))

    @command("fish scope merge billing backend")
    def merge(
        self, name: Annotated[str, "The scope to empty."], into: Annotated[str, "The scope to fill."]
    ) -> ScopeChange:
        """Move the records and children of one scope into another, and close the first."""
        with self._workspace_synced().writing() as workspace:
            target = scopes.find_scope(workspace, into)
            moved = scopes.merge(workspace, scopes.find_scope(workspace, name), target)
            return ScopeChange(**vars(written(target, scopes.path_of(workspace, target))), moved=moved)

    @command("fish scope split backend backend/export 7c41")
    def split(
        self, name: _Name, new: Annotated[str, "The scope to make."], *ids: Annotated[str, "A record to move."]
    ) -> ScopeChange:
        """Move some of a scope's records into a new one."""
        with self._workspace_synced().writing() as workspace:
            source = scopes.find_scope(workspace, name)
            records = [workspace.own(id).record for id in ids]
            if outside := [record.id for record in records if not scopes.is_within(record.scope, source.name)]:
                hint = f"See `fish list --scope {source.name}`."
                raise refused(f"not in the scope {source.name}: {' '.join(outside)}", hint)
            new = scope_name(new)
            existing = scopes.registered(workspace, new)
            scope = existing or workspace.new(Scope(name=new, type=source.type, related=[source.name]))
            scopes.require_open(workspace, scope)
            opened = [] if existing else [*scopes.missing_parents(workspace, new), scope]
            scopes.save(workspace, opened, moves=[(record, new) for record in records])
            result = written(scope, scopes.path_of(workspace, scope), created=not existing)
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
    return ScopeInfo(
        name=scope.name,
        type=scope.type,
        status=_status(workspace, scope),
        expires_at=scope.expires_at,
        related=scope.related,
        merged_into=scope.merged_into,
        records=workspace.with_shared.count(Selection(having=[[key("scope", scope.name)]], without=[ERASED, GONE])),
    )


def _status(workspace: Workspace, scope: Scope) -> str:
    has_run_out = scope.status != "closed" and scope.expires_at and seconds(scope.expires_at) <= workspace.now
    return "expired" if has_run_out else scope.status


def _set_status(workspace: Workspace, scope: Scope, status: ScopeStatus) -> Written:
    if scope.status == status and scopes.registered(workspace, scope.name):
        return written(scope, scopes.path_of(workspace, scope))
    return written(scope, scopes.save(workspace, [workspace.revise(scope, status=status)])[scope.id])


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
    return channel_of(scope) if level == "channel" else scope
