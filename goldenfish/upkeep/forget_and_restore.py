"""Ending a record's validity by hand, and undoing that. Either way its history is kept."""

from goldenfish.bubble.plan import Plan
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.validity import lapse
from goldenfish.errors import refused
from goldenfish.records.kinds import Decision, Record, Task, is_ended_task
from goldenfish.records.time import seconds
from goldenfish.records.values import Json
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
    if any(held.id == record.id for held in tank.bubble.records()):
        tank.bubble.remove(record.id)
    return path


def restore(tank: Tank, entry: Entry) -> tuple[Record, str]:
    """Undo a forgetting; or, for a record that was not forgotten, whatever else ended its validity."""
    record = entry.record
    if is_ended_task(record):
        raise refused(f"task {record.id} has ended, which is final", "Add a new task for any further work.")
    changes: Json = {"forgotten_at": None, "forgotten_reason": None} if record.forgotten_at else {}
    if not changes and (record.superseded_by or lapse(record, tank.now)):
        earlier = [each.record for each in entry.revisions if not each.record.superseded_by]
        before = max(earlier, key=lambda each: each.rev, default=record)
        changes = {
            "superseded_by": None,
            "valid_until": before.valid_until
            if before is not record and tank.now < seconds(before.valid_until)
            else None,
        }
        if isinstance(record, Decision):
            changes["status"] = (
                before.status if isinstance(before, Decision) and before.status != "superseded" else "accepted"
            )
    if not changes:
        return record, entry.head.path
    record = tank.revise(record, **changes)
    return record, tank.update(record)
