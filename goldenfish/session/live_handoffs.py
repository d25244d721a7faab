"""The handoffs of agents on other machines. They change too often to be indexed, so they are read from the mirror."""

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.origin import Origin
from goldenfish.live.items import AGENT
from goldenfish.live.link import Live
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import Snapshot
from goldenfish.records.revisions import name_of
from goldenfish.tank import Tank


class _Agents(Origin):
    type = "live"
    is_writable = False


def snapshots_elsewhere(live: Live) -> list[Entry]:
    """Give one for each agent in another checkout that has something to hand over."""
    items = [item for item in live.mirror.items(AGENT, live.now()) if item.mark != live.mark_of(item.post.sender[0])]
    entries = [Entry([item.post.revision], _Agents()) for item in items]
    return [entry for entry in entries if _has_something(entry.record)]


def _has_something(snapshot: object) -> bool:
    return isinstance(snapshot, Snapshot) and bool(snapshot.has_handoff or snapshot.recorded or snapshot.task_ids)


def kept_here(tank: Tank, entry: Entry) -> Snapshot:
    """Store a copy of one that is resumed, so that the brief has it when the server no longer does."""
    assert isinstance(entry.record, Snapshot) and entry.head.sender
    copy = tank.new(entry.record.but(id=new_id(), agent=name_of(entry.head.sender), branch=None, shared=False))
    tank.save([copy])
    return copy
