"""Changing a record that exists: editing it, joining rival revisions, forgetting it and restoring it."""

from typing import Any

import orjson

from goldenfish import limits
from goldenfish.castle.anchors import anchor, confirmed
from goldenfish.catalog.entry import Entry
from goldenfish.errors import invalid, refused
from goldenfish.flows.input import linked
from goldenfish.gravel.plan import Plan
from goldenfish.gravel.scopes import scope_name
from goldenfish.records.decode import decode
from goldenfish.records.kinds import Decision, Record, Task
from goldenfish.records.time import parse_when, stamp
from goldenfish.records.values import Json
from goldenfish.tank import Tank

FIXED_FIELDS = ("id", "kind", "rev", "updated_at", "anchors", "extra", "page", "seq", "prev", "sum")


def joined(entry: Entry) -> Json:
    """The record's fields. With rivals, each field that only a rival changed takes the rival's value."""
    first, *rivals = entry.heads
    body = first.record.as_json()
    for rival in rivals:
        common = [each for each in entry.revisions if each.sum in first.prev and each.sum in rival.prev]
        base = max(common, key=lambda each: each.record.rev).record.as_json() if common else {}
        theirs = rival.record.as_json()
        body |= {name: theirs.get(name) for name in {*theirs, *base} if body.get(name) == base.get(name)}
    return {name: value for name, value in body.items() if value is not None}


def edit(tank: Tank, entry: Entry, changes: Json) -> tuple[Record, str]:
    """Set fields, or unset those whose value is None. Gives the record and its path."""
    before = entry.record
    body = joined(entry)
    for name, value in changes.items():
        if name in FIXED_FIELDS or (name not in before.field_names and name not in body):
            settable = ", ".join(each for each in before.field_names if each not in FIXED_FIELDS)
            raise invalid(
                f"{name}: is not a field of a {before.kind} that can be edited", f"The fields are {settable}."
            )
        body[name] = None if value is None else _typed(tank, before, name, value)
    record = decode({name: value for name, value in body.items() if value is not None})
    if "files" in changes:
        record.files, record.anchors = anchor(tank.store.project, record.files)
    elif record.anchors and record.parts() != before.parts():
        record = record.but(**confirmed(tank.store.project, record))
    if isinstance(before, Task) and isinstance(record, Task):
        record = _checked_task(tank, before, record)
    if record == before and len(entry.heads) == 1:
        return before, entry.head.path
    record = tank.revise(record)
    return record, tank.update(record)


def _typed(tank: Tank, record: Record, name: str, value: Any) -> Any:
    """A value from the command line, which is all text, as its field wants it."""
    spec = record.__dataclass_fields__.get(name)
    if spec and "time" in spec.metadata:
        return stamp(parse_when(value, name, tank.time))
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise invalid(f"{name}: is empty", f"To remove it, use --unset {name}.")
    if spec and spec.default_factory in (list, dict) and value.lstrip()[0] in "[{":
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError as error:
            raise invalid(f"{name}: not valid JSON: {error.msg}", f"""Write it as {name}='["a", "b"]'.""") from None
    return scope_name(value) if name == "scope" else note_content(value) if name == "content" else value


def note_content(text: str) -> Any:
    """A JSON object or array as itself, and anything else as text."""
    try:
        return orjson.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise limits.too_large("content: the nesting", f"{limits.JSON_DEPTH} levels") from None
    return text


def _checked_task(tank: Tank, before: Task, task: Task) -> Task:
    if task.status != before.status or not before.is_open:
        raise refused(
            "a task's status is not edited, and an ended task is final", "Use `fish task start|done|drop ID`."
        )
    return linked(Plan(tank), task) if (task.parent, task.after) != (before.parent, before.after) else task


def forget(tank: Tank, entry: Entry, reason: str | None) -> tuple[Record, str]:
    """What is forgotten leaves the Bubble, and its history is kept in Gravel."""
    if entry.record.forgotten_at:
        return entry.record, entry.head.path
    if isinstance(entry.record, Task):
        plan = Plan(tank)
        if plan.children(plan.resolve(entry.id)):
            raise refused(f"task {entry.id} has open subtasks", f"`fish task drop {entry.id}` ends them all.")
    record = tank.revise(decode(joined(entry)), forgotten_at=tank.stamp, forgotten_reason=reason)
    return record, move_out_of_bubble(tank, record)


def move_out_of_bubble(tank: Tank, record: Record) -> str:
    path = tank.save([record])[0].path
    if any(held.id == record.id for held in tank.bubble.records()):
        tank.bubble.remove(record.id)
        tank.save_bubble()
    return path


def restore(tank: Tank, entry: Entry) -> tuple[Record, str]:
    """Undo a forgetting; or, for a record that was not forgotten, whatever else ended its validity."""
    record = entry.record
    if isinstance(record, Task) and not record.is_open:
        raise refused(f"task {record.id} has ended, which is final", "Add a new task for any further work.")
    names = ("forgotten_at", "forgotten_reason") if record.forgotten_at else ("superseded_by", "valid_until")
    changes: Json = {name: None for name in names if getattr(record, name)}
    if isinstance(record, Decision) and record.status == "superseded" and not record.forgotten_at:
        changes["status"] = "accepted"
    if not changes:
        return record, entry.head.path
    record = tank.revise(record, **changes)
    return record, tank.update(record)
