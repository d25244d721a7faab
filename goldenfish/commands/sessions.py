"""Saving, ending and resuming a session."""

from dataclasses import field
from typing import Annotated, Unpack

from goldenfish.bubble.plan import Plan
from goldenfish.commands.base import Commands, command, require_text
from goldenfish.commands.labels import Labels, labelled
from goldenfish.gravel.leases import taking
from goldenfish.records.kinds import Snapshot
from goldenfish.records.values import Json, Result
from goldenfish.records.written import Written, written
from goldenfish.session import snapshots

_Done = Annotated[str | None, "What was done."]
_Next = Annotated[str | None, "What comes next."]
_Unsure = Annotated[str | None, "What is still in doubt."]
_Share = Annotated[bool, "Let the handoff and tasks travel through git."]


class Ended(Written):
    """`paged` has the ids of the pages that took the dialogue, and `deferred` those of the tasks now in the backlog."""

    paged: list[str] = field(default_factory=list)
    deferred: list[str] = field(default_factory=list)


class Resumed(Written):
    """The snapshot's handoff, the tasks that are back in the Bubble, and those that left it to make room.

    `recorded` is the handoff that hooks took from a transcript, as a snapshot holds it.
    """

    restored: list[str] = field(default_factory=list)
    overflowed: list[str] = field(default_factory=list)
    done: str | None = None
    next: str | None = None
    unsure: str | None = None
    recorded: Json = field(default_factory=dict)


class Snapshots(Result):
    """The snapshots, newest first and without the Bubbles that they hold."""

    sessions: list[Snapshot]


class Sessions(Commands):
    """Leave a handoff, and carry on from it later."""

    @command
    def save(
        self,
        *,
        done: _Done = None,
        next: _Next = None,
        unsure: _Unsure = None,
        share: _Share = False,
        **labels: Unpack[Labels],
    ) -> Written:
        """Take a snapshot of the Bubble, with a handoff and the git position."""
        require_text(done=done, next=next, unsure=unsure)
        tank = self._tank()
        draft = labelled(tank, Snapshot(done=done, next=next, unsure=unsure, shared=share), labels)
        with tank.writing():
            snapshot, path = snapshots.save(Plan(tank), draft)
            snapshots.prune(tank)
        return written(snapshot, path, created=True)

    @command
    def end(
        self,
        *,
        done: _Done = None,
        next: _Next = None,
        unsure: _Unsure = None,
        share: _Share = False,
        **labels: Unpack[Labels],
    ) -> Ended:
        """Take a snapshot, and then empty the Bubble. Dialogue moves to pages, and unfinished tasks to the backlog."""
        require_text(done=done, next=next, unsure=unsure)
        tank = self._tank()
        draft = labelled(tank, Snapshot(done=done, next=next, unsure=unsure, shared=share), labels)
        snapshot, path, paged, deferred = snapshots.end(tank, draft)
        return Ended(**vars(written(snapshot, path, created=True)), paged=paged, deferred=deferred)

    @command
    def resume(
        self,
        id: Annotated[str | None, "The snapshot, if not the latest."] = None,
        *,
        from_agent: Annotated[
            str | None, "Take another agent's latest; AGENT@BRANCH for one elsewhere.", "--from", "AGENT"
        ] = None,
        offline: Annotated[bool, "Take its tasks without the live store's word."] = False,
    ) -> Resumed:
        """Bring a snapshot back, adding to whatever the Bubble holds."""
        tank = self._tank_as_it_is() if offline else self._tank_synced(needs_server=True)
        with taking(tank, offline=offline):
            entry = snapshots.choose(tank, id, from_agent)
            restored, overflowed = snapshots.resume(Plan(tank), entry)
        return Resumed(
            **vars(written(entry.record, entry.head.path)),
            **{name: getattr(entry.record, name) for name in ("done", "next", "unsure")},
            recorded=getattr(entry.record, "recorded", {}) or ({} if id else snapshots.last_recorded(tank, entry)),
            restored=[task.id for task in restored],
            overflowed=[task.id for task in overflowed],
        )

    @command
    def list(self) -> Snapshots:
        """List the snapshots of every agent, in this worktree, its siblings and the live store."""
        records = [entry.record for entry in snapshots.newest_first(self._tank_synced(), with_siblings=True)]
        return Snapshots(sessions=[record.but(bubble={}) for record in records if isinstance(record, Snapshot)])
