"""Ending a record's validity by hand, and undoing that. Either way its history is kept."""

from goldenfish.bubble.plan import Plan
from goldenfish.castle.discarded import DISCARDED
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.validity import lapse, without_supersession
from goldenfish.errors import refused
from goldenfish.records.kinds import Record, Task, is_ended_task
from goldenfish.records.time import seconds
from goldenfish.tank import Tank


def forgotten(tank: Tank, entries: list[Entry], reason: str | None) -> list[Record]:
    """The next revision of each record that is not yet forgotten. A task can go only with its open subtasks."""
    entries = [entry for entry in entries if not entry.record.forgotten_at]
    going = {entry.id for entry in entries}
    if tasks := [entry.record for entry in entries if isinstance(entry.record, Task)]:
        plan = Plan(tank)
        for task in tasks:
            if any(child.id not in going for child in plan.children(task)):
                raise refused(f"task {task.id} has open subtasks", f"`fish task drop {task.id}` ends them all.")
    return [tank.revise(entry.record, forgotten_at=tank.stamp, forgotten_reason=reason) for entry in entries]


def forget(tank: Tank, entry: Entry, reason: str | None) -> tuple[Record, str]:
    """What is forgotten leaves the Bubble, and its history is kept in Gravel."""
    if entry.record.forgotten_at:
        return entry.record, entry.head.path
    (record,) = forgotten(tank, [entry], reason)
    return record, move_out_of_bubble(tank, record)


def move_out_of_bubble(tank: Tank, record: Record) -> str:
    """Store a record for good. If it was a shared note, it stops being one."""
    if tank.is_shared(record.id):
        tank.change_shared_notes(leaving=[record.id])
    path = tank.save([record])[0].path
    if tank.bubble.holds(record.id):
        tank.bubble.remove(record.id)
    return path


def restorable(entries: list[Entry], *, only_forgotten: bool) -> list[Entry]:
    """Of what some filters matched, the records that `restored` should be given."""
    wanted = [
        entry for entry in entries if entry.record.forgotten_at or entry.origin is DISCARDED or not only_forgotten
    ]
    return [entry for entry in wanted if not is_ended_task(entry.record)]


def restored(tank: Tank, entries: list[Entry]) -> list[Record]:
    """The next revision of each record that is not valid."""
    return [tank.revise(record) for entry in entries if (record := _made_valid(tank, entry))]


def _made_valid(tank: Tank, entry: Entry) -> Record | None:
    """Undo a forgetting; or, for a record that was not forgotten, whatever else ended its validity."""
    record = entry.record
    if is_ended_task(record):
        raise refused(f"task {record.id} has ended, which is final", "Add a new task for any further work.")
    if record.forgotten_at or entry.origin is DISCARDED:
        return record.but(forgotten_at=None, forgotten_reason=None)
    if not (record.superseded_by or lapse(record, tank.now)):
        return None
    record = without_supersession(record, entry.revisions)
    return record.but(valid_until=None) if seconds(record.valid_until) <= tank.now else record
