"""Ending a record's validity by hand, and undoing that. Either way its history is kept."""

from goldenfish.bubble.plan import Plan
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.validity import lapse, without_supersession
from goldenfish.errors import refused
from goldenfish.records.kinds import Record, Task, is_ended_task
from goldenfish.records.time import seconds
from goldenfish.tank import Tank


def forget(tank: Tank, entry: Entry, reason: str | None) -> tuple[Record, str]:
    """What is forgotten leaves the Bubble, and its history is kept in Gravel."""
    if entry.record.forgotten_at:
        return entry.record, entry.head.path
    if isinstance(entry.record, Task):
        plan = Plan(tank)
        if plan.children(plan.resolve(entry.id)):
            raise refused(f"task {entry.id} has open subtasks", f"`fish task drop {entry.id}` ends them all.")
    record = tank.revise(entry.record, forgotten_at=tank.stamp, forgotten_reason=reason)
    return record, move_out_of_bubble(tank, record)


def move_out_of_bubble(tank: Tank, record: Record) -> str:
    path = tank.save([record])[0].path
    if tank.bubble.holds(record.id):
        tank.bubble.remove(record.id)
    return path


def restore(tank: Tank, entry: Entry) -> tuple[Record, str]:
    """Undo a forgetting; or, for a record that was not forgotten, whatever else ended its validity."""
    record = entry.record
    if is_ended_task(record):
        raise refused(f"task {record.id} has ended, which is final", "Add a new task for any further work.")
    if record.forgotten_at:
        restored = record.but(forgotten_at=None, forgotten_reason=None)
    elif record.superseded_by or lapse(record, tank.now) or entry.cycle:
        restored = without_supersession(record, entry.revisions)
        if seconds(restored.valid_until) <= tank.now:
            restored = restored.but(valid_until=None)
    else:
        return record, entry.head.path
    restored = tank.revise(restored)
    return restored, tank.update(restored)
