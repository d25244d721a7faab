"""Scopes, which give memories a place."""

from dataclasses import field
from typing import Annotated, Unpack

from goldenfish.catalog.keys import ERASED, GONE, Selection, key
from goldenfish.commands.base import Commands, command
from goldenfish.commands.labels import Labels, labelled
from goldenfish.errors import refused
from goldenfish.gravel import scopes
from goldenfish.records.kinds import Scope, ScopeStatus, ScopeType
from goldenfish.records.time import Duration, parse_duration, seconds, stamp
from goldenfish.records.values import Result, Value
from goldenfish.records.written import Written, written
from goldenfish.tank import Tank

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

    @command
    def new(
        self,
        name: _Name,
        *,
        type: Annotated[ScopeType | None, "What sort of scope it is, if not a project."] = None,
        ttl: Annotated[Duration | None, "How long it stays open, if not for good.", "DURATION"] = None,
        **labels: Unpack[Labels],
    ) -> Written:
        """Make a scope, or open a closed one again. Any parent that it lacks is made too."""
        tank = self._tank_synced()
        name = scopes.scope_name(name)
        expires_at = None if ttl is None else stamp(tank.time + parse_duration(ttl, "ttl"))
        with tank.writing():
            old = scopes.registered(tank, name)
            is_open = old is not None and _status(tank, old) in ("active", "paused")
            if old and is_open and not expires_at and type in (None, old.type):
                return written(old, scopes.path_of(tank, old))
            draft = labelled(tank, Scope(name=name, type=type or "project", expires_at=expires_at), labels)
            if old:
                scope = tank.revise(
                    old, type=type or old.type, status="active", merged_into=None, expires_at=expires_at
                )
            else:
                scope = tank.new(draft)
            paths = scopes.save(tank, [*scopes.missing_parents(tank, name), scope])
            return written(scope, paths[scope.id], created=not old)

    @command
    def switch(self, name: Annotated[str, "A scope, or / for none."]) -> Written:
        """Make a scope the current one, which is then stamped on what this agent writes."""
        tank = self._tank_synced()
        with tank.writing():
            if name == "/":
                tank.bubble.scope = None
                return Written(id="", kind="scope", path=tank.bubble_path, title="the whole workspace")
            scope = scopes.find_scope(tank, name)
            scopes.require_open(tank, scope)
            result = _set_status(tank, scope, "active")
            tank.bubble.scope = scope.name
            return result

    @command
    def pause(self, name: _Name) -> Written:
        """Leave a scope for now. Switching to it takes it up again."""
        return self._leave(name, "paused")

    @command
    def close(self, name: _Name) -> Written:
        """Close a scope. Its records stay, and can still be recalled."""
        return self._leave(name, "closed")

    def _leave(self, name: str, status: ScopeStatus) -> Written:
        tank = self._tank_synced()
        with tank.writing():
            scope = scopes.find_scope(tank, name)
            result = _set_status(tank, scope, status)
            if scopes.is_within(tank.bubble.scope, scope.name):
                tank.bubble.scope = None
            return result

    @command
    def link(self, name: _Name, other: _Name) -> Written:
        """Mark two scopes as related."""
        tank = self._tank_synced()
        with tank.writing():
            one, two = scopes.find_scope(tank, name), scopes.find_scope(tank, other)
            if one.name == two.name:
                raise refused("a scope is not linked to itself", "Name two scopes.")
            unlinked = [
                (scope, partner) for scope, partner in ((one, two), (two, one)) if partner.name not in scope.related
            ]
            scopes.save(
                tank, [tank.revise(scope, related=[*scope.related, partner.name]) for scope, partner in unlinked]
            )
            return written(one, scopes.path_of(tank, one))

    @command
    def merge(
        self, name: Annotated[str, "The scope to empty."], into: Annotated[str, "The scope to fill."]
    ) -> ScopeChange:
        """Move the records and children of one scope into another, and close the first."""
        tank = self._tank_synced()
        with tank.writing():
            target = scopes.find_scope(tank, into)
            moved = scopes.merge(tank, scopes.find_scope(tank, name), target)
            return ScopeChange(**vars(written(target, scopes.path_of(tank, target))), moved=moved)

    @command
    def split(
        self, name: _Name, new: Annotated[str, "The scope to make."], *ids: Annotated[str, "A record to move."]
    ) -> ScopeChange:
        """Move some of a scope's records into a new one."""
        tank = self._tank_synced()
        with tank.writing():
            source = scopes.find_scope(tank, name)
            records = [tank.own(id).record for id in ids]
            if outside := [record.id for record in records if not scopes.is_within(record.scope, source.name)]:
                raise refused(
                    f"not in the scope {source.name}: {' '.join(outside)}", f"See `fish list --scope {source.name}`."
                )
            new = scopes.scope_name(new)
            existing = scopes.registered(tank, new)
            scope = existing or tank.new(Scope(name=new, type=source.type, related=[source.name]))
            scopes.require_open(tank, scope)
            opened = [] if existing else [*scopes.missing_parents(tank, new), scope]
            scopes.save(tank, opened, moves=[(record, new) for record in records])
            result = written(scope, scopes.path_of(tank, scope), created=not existing)
            return ScopeChange(**vars(result), moved=[record.id for record in records])

    @command
    def list(self) -> ScopeList:
        """List the scopes, with how many records each holds."""
        tank = self._tank_synced()
        # A record may have come through git with a scope that was never made here.
        known = {name: Scope(name=name) for name in tank.with_shared.values("scope")}
        for scope in sorted(tank.scopes(), key=lambda each: seconds(each.updated_at)):
            known[scope.name] = scope
        parents_first = sorted(known, key=lambda name: name.split("/"))
        return ScopeList(current=tank.scope, scopes=[_info(tank, known[name]) for name in parents_first])


def _info(tank: Tank, scope: Scope) -> ScopeInfo:
    return ScopeInfo(
        name=scope.name,
        type=scope.type,
        status=_status(tank, scope),
        expires_at=scope.expires_at,
        related=scope.related,
        merged_into=scope.merged_into,
        records=tank.with_shared.count(Selection(having=[[key("scope", scope.name)]], without=[ERASED, GONE])),
    )


def _status(tank: Tank, scope: Scope) -> str:
    has_run_out = scope.status != "closed" and scope.expires_at and seconds(scope.expires_at) <= tank.now
    return "expired" if has_run_out else scope.status


def _set_status(tank: Tank, scope: Scope, status: ScopeStatus) -> Written:
    if scope.status == status and scopes.registered(tank, scope.name):
        return written(scope, scopes.path_of(tank, scope))
    return written(scope, scopes.save(tank, [tank.revise(scope, status=status)])[scope.id])
