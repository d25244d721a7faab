"""Changing a record that exists: setting its fields, and joining its rival revisions."""

from collections.abc import Iterator
from typing import Any

import orjson

from goldenfish.bubble.notes import note_content
from goldenfish.bubble.plan import Plan
from goldenfish.castle.anchors import anchor, confirmed
from goldenfish.castle.knowledge import forerunners_closed
from goldenfish.catalog.entry import Entry
from goldenfish.errors import invalid, refused
from goldenfish.flows.input import linked
from goldenfish.gravel.scopes import scope_name
from goldenfish.records.decode import decode
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Record, Task
from goldenfish.records.revisions import check_storable
from goldenfish.records.time import parse_when, stamp
from goldenfish.records.values import Json, to_json
from goldenfish.tank import Tank

FIXED_FIELDS = (
    "id",
    "kind",
    "rev",
    "updated_at",
    "anchors",
    "extra",
    "page",
    "seq",
    "prev",
    "sum",
    "imported",
    "relearned",
)


def joined(entry: Entry) -> Json:
    """The record's fields. With rivals, each field that only a rival changed takes the rival's value."""
    body = entry.record.as_json()
    for base, theirs in _rivals(entry):
        body |= {name: theirs.get(name) for name in {*theirs, *base} if body.get(name) == base.get(name)}
    return {name: value for name, value in body.items() if value is not None}


def _disputed(entry: Entry, body: Json) -> list[str]:
    """The fields in which a rival's change did not survive the joining."""
    changed = {
        (name, to_json(value))
        for base, theirs in _rivals(entry)
        for name, value in theirs.items()
        if value != base.get(name)
    }
    return sorted({name for name, value in changed if name not in FIXED_FIELDS and value != to_json(body.get(name))})


def _rivals(entry: Entry) -> Iterator[tuple[Json, Json]]:
    """For each rival of the first head: the state at which they parted, if that is still stored, and its own."""
    for rival in entry.heads[1:]:
        common = [each for each in entry.revisions if each.sum in entry.head.prev and each.sum in rival.prev]
        base = max(common, key=lambda each: each.record.rev).record.as_json() if common else {}
        yield base, rival.record.as_json()


def edit(tank: Tank, entry: Entry, changes: Json) -> tuple[Record, str]:
    """Set fields, or unset those whose value is None. Gives the record and its path."""
    if entry.in_bubble and (stored := tank.stored.get(entry.id)) and len(stored.heads) > 1:
        entry = stored  # so that the edit joins its rivals
    before, body = entry.record, joined(entry)
    if lost := [name for name in _disputed(entry, body) if name not in changes]:
        history = f"`fish show {entry.id} --history` has the other"
        tank.warn(f"both sides changed {', '.join(lost)}, and the newer won; {history}")
    record = _with_anchors(tank, before, _with_changes(tank, before, body, changes), changes)
    if isinstance(before, Task) and isinstance(record, Task):
        record = _checked_task(tank, before, record)
    if record == before and len(entry.heads) == 1:
        return before, entry.head.path
    if isinstance(before, Task):  # the backlog keeps no history, from which a later import could tell this edit
        was = {name: short_hash(getattr(before, name)) for name in changes if name in before.field_names}
        record.imported = was | before.imported
    return _saved(tank, before, record)


def changed(tank: Tank, record: Record, changes: Json) -> Record:
    """Give a record that is not stored yet, with some fields set or unset."""
    return _with_anchors(tank, record, _with_changes(tank, record, record.as_json(), changes), changes)


def _with_changes(tank: Tank, before: Record, body: Json, changes: Json) -> Record:
    for name, value in changes.items():
        if name in FIXED_FIELDS or (name not in before.field_names and name not in body):
            settable = ", ".join(each for each in before.field_names if each not in FIXED_FIELDS)
            message = f"{name}: is not a field of a {before.kind} that can be edited"
            raise invalid(message, f"The fields are {settable}.")
        body[name] = None if value is None else _typed(tank, before, name, value)
    record = decode({name: value for name, value in body.items() if value is not None})
    if any(value is not None for value in changes.values()):
        check_storable(record.kind, vars(record))
    return record


def _with_anchors(tank: Tank, before: Record, record: Record, changes: Json) -> Record:
    """New files are anchored. Rewording a record confirms that it holds for its code as that now is."""
    if "files" in changes:
        files, anchors = anchor(tank.store, record.files)
        return record.but(files=files, anchors=anchors)
    if record.anchors and record.parts() != before.parts():
        return record.but(**confirmed(tank.store.project, record))
    return record


def _saved(tank: Tank, before: Record, record: Record) -> tuple[Record, str]:
    forerunner = record.supersedes if record.supersedes != before.supersedes else None
    if forerunner:
        record.supersedes = tank.own(forerunner).id
    record = tank.revise(record)
    path = tank.update(record, joining=True)
    if forerunner:
        tank.save(forerunners_closed(tank, [record.but(created_at=tank.stamp)]))
    return record, path


def _typed(tank: Tank, record: Record, name: str, value: Any) -> Any:
    """A value from the command line, which is all text, as its field wants it."""
    spec = record.field_specs.get(name)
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
    if name in ("tags", "entities", "files", "after") and "," in value:
        raise invalid(f"{name}: a list is written as JSON", f"""Write it as {name}='["a", "b"]'.""")
    if name == "scope":
        return scope_name(value)
    return note_content(value) if name == "content" else value


def _checked_task(tank: Tank, before: Task, task: Task) -> Task:
    if task.status != before.status or not before.is_open:
        raise refused(
            "a task's status is not edited, and an ended task is final", "Use `fish task start|done|drop ID`."
        )
    return linked(Plan(tank), task) if (task.parent, task.after) != (before.parent, before.after) else task
