"""Scopes and their summaries."""

from dataclasses import field
from typing import Annotated, Unpack, get_args

from goldenfish.catalog.keys import ERASED, GONE, Selection, key
from goldenfish.commands.base import Commands, command
from goldenfish.commands.labels import Labels, labelled
from goldenfish.errors import invalid, refused
from goldenfish.gravel import scopes
from goldenfish.gravel.summaries import current_summaries, slot_of
from goldenfish.records.decode import choice
from goldenfish.records.kinds import Level, Scope, ScopeStatus, ScopeType, Summary, Term
from goldenfish.records.time import Duration, parse_duration, seconds, stamp
from goldenfish.records.values import Result, Value
from goldenfish.records.written import Written, written
from goldenfish.tank import Tank

_Name = Annotated[str, "A scope, such as backend or backend/login-bug."]


class ScopeChange(Written):
    moved: list[str] = field(default_factory=list)


class ScopeInfo(Value):
    """`records` counts its children's too. `status` may also be `expired`."""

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
    """Give memories a place: the store is the workspace, `a` a channel and `a/b` a thread."""

    @command
    def new(
        self,
        name: _Name,
        *,
        type: Annotated[ScopeType | None, "What sort of scope it is, if not a project."] = None,
        ttl: Annotated[Duration | None, "How long it stays open, if not for good.", "DURATION"] = None,
        **labels: Unpack[Labels],
    ) -> Written:
        """Make a scope, and any parent that it lacks; or open a closed one again."""
        tank = self._tank()
        name = scopes.scope_name(name)
        expires_at = None if ttl is None else stamp(tank.time + parse_duration(ttl, "ttl"))
        with tank.writing():
            old = scopes.registered(tank, name)
            if old and _status(tank, old) in ("active", "paused") and not expires_at and type in (None, old.type):
                return written(old, tank.own(old.id).head.path)
            draft = labelled(tank, Scope(name=name, type=type or "project", expires_at=expires_at), labels)
            scope = (
                tank.revise(old, type=type or old.type, status="active", merged_into=None, expires_at=expires_at)
                if old
                else tank.new(draft)
            )
            return written(scope, tank.save([*scopes.missing_parents(tank, name), scope])[-1].path, created=not old)

    @command
    def switch(self, name: Annotated[str, "A scope, or / for none."]) -> Written:
        """Make a scope the current one, which is then stamped on what this agent writes."""
        tank = self._tank()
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
        tank = self._tank()
        with tank.writing():
            scope = scopes.find_scope(tank, name)
            result = _set_status(tank, scope, status)
            if scopes.is_within(tank.bubble.scope, scope.name):
                tank.bubble.scope = None
            return result

    @command
    def link(self, name: _Name, other: _Name) -> Written:
        """Mark two scopes as related."""
        tank = self._tank()
        with tank.writing():
            one, two = scopes.find_scope(tank, name), scopes.find_scope(tank, other)
            if one.name == two.name:
                raise refused("a scope is not linked to itself", "Name two scopes.")
            pairs = [
                (scope, partner.name)
                for scope, partner in ((one, two), (two, one))
                if partner.name not in scope.related
            ]
            tank.save(tank.revise(scope, related=[*scope.related, partner]) for scope, partner in pairs)
            return written(one, tank.own(one.id).head.path)

    @command
    def merge(
        self, name: Annotated[str, "The scope to empty."], into: Annotated[str, "The scope to fill."]
    ) -> ScopeChange:
        """Move the records and children of one scope into another, and close the first."""
        tank = self._tank()
        with tank.writing():
            target = scopes.find_scope(tank, into)
            moved = scopes.merge(tank, scopes.find_scope(tank, name), target)
            return ScopeChange(**vars(written(target, tank.own(target.id).head.path)), moved=moved)

    @command
    def split(
        self, name: _Name, new: Annotated[str, "The scope to make."], *ids: Annotated[str, "A record to move."]
    ) -> ScopeChange:
        """Move some of a scope's records into a new one."""
        tank = self._tank()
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
            tank.save([] if existing else [*scopes.missing_parents(tank, new), scope])
            scopes.move_records(tank, [(record, new) for record in records])
            result = written(scope, tank.own(scope.id).head.path, created=not existing)
            return ScopeChange(**vars(result), moved=[record.id for record in records])

    @command
    def list(self) -> ScopeList:
        """List the scopes, with how many records each holds."""
        tank = self._tank()
        known = {name: Scope(name=name) for name in tank.catalog.values("scope")}
        known |= {
            scope.name: scope for scope in sorted(tank.stored.live(Scope), key=lambda each: seconds(each.updated_at))
        }
        infos = [
            ScopeInfo(
                **{field: getattr(scope, field) for field in ("name", "type", "expires_at", "related", "merged_into")},
                status=_status(tank, scope),
                records=tank.catalog.count(Selection(having=[[key("scope", name)]], without=[ERASED, GONE])),
            )
            for name, scope in sorted(known.items(), key=lambda item: item[0].split("/"))
        ]
        return ScopeList(current=tank.scope, scopes=infos)


def _status(tank: Tank, scope: Scope) -> str:
    has_run_out = scope.status != "closed" and scope.expires_at and seconds(scope.expires_at) <= tank.now
    return "expired" if has_run_out else scope.status


def _set_status(tank: Tank, scope: Scope, status: ScopeStatus) -> Written:
    stored = tank.stored.get(scope.id)
    if stored and scope.status == status:
        return written(scope, stored.head.path)
    return written(scope, tank.save([tank.revise(scope, status=status)])[0].path)


class Summaries(Commands):
    """Write the summary of the workspace, a channel or a thread."""

    @command
    def set(
        self,
        text: Annotated[str, "The summary."],
        *,
        level: Annotated[Level, "What it is a summary of.", "--for"],
        term: Annotated[Term, "The whole history, or what is recent. A thread has just one summary."] = "long",
        **labels: Unpack[Labels],
    ) -> Written:
        """Write a summary by hand. `consolidate` then leaves it alone."""
        tank = self._tank()
        with tank.writing():
            draft = labelled(tank, Summary(text=text, level=level, term=term), labels)
            scope, of = draft.scope or tank.scope, choice(get_args(Level), "for", level)
            place = {"workspace": None, "channel": scopes.channel_of(scope), "thread": scope}[of]
            if of != "workspace" and not place:
                raise invalid(
                    f"scope: a {of} summary needs one", "Give --scope, or run `fish scope switch NAME` first."
                )
            summary = tank.new(draft.but(scope=place, term="short" if of == "thread" else term))
            if old := current_summaries(tank).get(slot_of(summary)):
                summary = tank.revise(summary, id=old.id, created_at=old.created_at)
            return written(summary, tank.save([summary], joining=True)[0].path, created=not old)
