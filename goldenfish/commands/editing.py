"""Changing one record: setting its fields, which also settles a conflict, and reporting whether it helped."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Unpack, get_origin

import orjson

from goldenfish.commands.base import Commands, Id, as_list, command, holder_of, require_text
from goldenfish.commands.labels import Labels, labelled
from goldenfish.commands.records import unexpired
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, invalid, refused
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Feedback, Outcome, Record, Task, scope_name
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.revisions import check_storable
from goldenfish.core.records.time import parse_when, stamp
from goldenfish.core.records.values import Json, to_json
from goldenfish.core.text.decoding import decode_text
from goldenfish.protocol.bubble import Plan, note_content
from goldenfish.protocol.castle.anchors import anchor, confirmed
from goldenfish.protocol.castle.inbox import tidy_inbox
from goldenfish.protocol.castle.knowledge import forerunners_closed
from goldenfish.protocol.flows.input import linked
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import ON_LINKED_RECORD, Entry
from goldenfish.store import disk
from goldenfish.store.places import PERSONAL

# Only goldenfish sets these: what a record is, where it stands in its history or on its page, and what it is tied to.
_FIXED_FIELDS = (
    *("id", "kind", "extra"),
    *("rev", "updated_at", "prev", "sum", "page", "seq"),
    *("anchors", "imported", "relearned"),
)


class EditCommands(Commands):
    @command('fish edit 7c41 --set solution="uv add pyyaml"')
    def edit(
        self,
        id: Id,
        set: Annotated[Mapping[str, Any] | None, "Set a field. Write a list as JSON.", "--set", "FIELD=VALUE"] = None,
        *,
        unset: Annotated[Sequence[str], "Remove a field.", "FIELD"] = (),
        if_rev: Annotated[int | None, "Only if the record is still at this revision."] = None,
    ) -> Written:
        """Change a record's fields.

        With no option, the record opens in $EDITOR. If it has conflicting revisions, any edit joins them.
        """
        workspace, id = self._workspace_holding(id)
        if self._caller.command and set is None and not unset:  # a Python program gets no editor
            held = workspace.own(id)
            with edited_fields(_joined(held), self._caller) as changes:
                return self.edit(held.id, changes, if_rev=held.record.rev if if_rev is None else if_rev)
        with workspace.writing():
            entry = unexpired(workspace, workspace.own(id))
            if if_rev is not None and if_rev != entry.record.rev:
                message = f"{entry.id} is at revision {entry.record.rev}, not {if_rev}"
                hint = f"See what changed with `fish show {entry.id}`, then edit again."
                raise GoldenfishError("rev_mismatch", message, hint)
            changes = {**(set or {}), **dict.fromkeys(as_list(unset))}
            return _edit(workspace, entry, changes).in_store(workspace.name)

    @command("fish feedback 7c41 worked", 'fish feedback 7c41 failed --note "Not on macOS"')
    def feedback(
        self,
        id: Id,
        outcome: Annotated[Outcome, "Whether the memory helped."],
        *,
        note: Annotated[str | None, "What happened."] = None,
        **labels: Unpack[Labels],
    ) -> Written:
        """Report that a memory worked or failed. `worked` also confirms it, which clears `stale`."""
        require_text(note=note)
        workspace = self._workspace(id)
        holder, id = holder_of(workspace, id)
        if holder == PERSONAL:  # feedback on a team's record is this project's news, and stays here
            workspace = self._workspace_named(PERSONAL)
        with workspace.writing():
            entry = workspace.everywhere.resolve(id)
            report = workspace.new(labelled(workspace, Feedback(target=entry.id, outcome=outcome, note=note), labels))
            if entry.is_linked:
                report = report.but(tags=[*report.tags, ON_LINKED_RECORD])
            if entry.origin.is_writable:
                workspace.name_hand_written([entry])
                anchors = confirmed(workspace.store.project, entry.record) if entry.record.anchors else {}
                if report.outcome == "worked" and entry.record.but(**anchors) != entry.record:
                    workspace.update(workspace.revise(entry.record, **anchors))
            path = workspace.save([report])[0].path
            if entry.origin.type == "inbox":
                tidy_inbox(workspace)
            return written(report, path, created=True).in_store(workspace.name)


def _edit(workspace: Workspace, entry: Entry, changes: Json) -> Written:
    if entry.in_bubble and (stored := workspace.stored.get(entry.id)) and len(stored.heads) > 1:
        entry = stored  # so that the edit settles its conflict
    before, body = entry.record, _joined(entry)
    if lost := [name for name in _disputed(entry, body) if name not in changes]:
        history = f"`fish show {entry.id} --history` has the other"
        workspace.warn(f"both sides changed {', '.join(lost)}, and the newer won; {history}")
    record = with_changes(workspace, before, body, changes)
    if isinstance(before, Task) and isinstance(record, Task):
        record = _checked_task(workspace, before, record)
    if record == before and len(entry.heads) == 1:
        return written(before, entry.head.path)
    if isinstance(before, Task):  # the backlog keeps no history, from which a later import could tell this edit
        was = {name: short_hash(getattr(before, name)) for name in changes if name in before.field_names}
        record.imported = was | before.imported
    forerunner = record.supersedes if record.supersedes != before.supersedes else None
    if forerunner:
        record.supersedes = workspace.own(forerunner).id
    record = workspace.revise(record)
    path = workspace.update(record, joining=True)
    if forerunner:
        workspace.save(forerunners_closed(workspace, [record.but(created_at=workspace.stamp)]))
    return written(record, path)


def _joined(entry: Entry) -> Json:
    """The record's fields. In a conflict, each field that only the other side changed takes that value."""
    body = entry.record.as_json()
    for base, theirs in _sides(entry):
        body |= {name: theirs.get(name) for name in {*theirs, *base} if body.get(name) == base.get(name)}
    return {name: value for name, value in body.items() if value is not None}


def _disputed(entry: Entry, body: Json) -> list[str]:
    """The fields in which another side's change did not survive the joining."""
    changed = {
        (name, to_json(value))
        for base, theirs in _sides(entry)
        for name, value in theirs.items()
        if value != base.get(name)
    }
    return sorted({name for name, value in changed if name not in _FIXED_FIELDS and value != to_json(body.get(name))})


def _sides(entry: Entry) -> Iterator[tuple[Json, Json]]:
    """For each head after the first: the state at which they parted, if that is still stored, and its own."""
    for side in entry.heads[1:]:
        common = [each for each in entry.revisions if each.sum in entry.head.prev and each.sum in side.prev]
        base = max(common, key=lambda each: each.record.rev).record.as_json() if common else {}
        yield base, side.record.as_json()


def with_changes(workspace: Workspace, before: Record, body: Json, changes: Json) -> Record:
    """The record that `body` becomes with some fields set, and those whose value is None unset."""
    for name, value in changes.items():
        if name in _FIXED_FIELDS or (name not in before.field_names and name not in body):
            settable = ", ".join(each for each in before.field_names if each not in _FIXED_FIELDS)
            message = f"{name}: is not a field of a {before.kind} that can be edited"
            raise invalid(message, f"The fields are {settable}.")
        body[name] = None if value is None else _typed(workspace, before, name, value)
    record = decode({name: value for name, value in body.items() if value is not None})
    if any(value is not None for value in changes.values()):
        check_storable(record.kind, vars(record))
    if "files" in changes:
        files, anchors = anchor(workspace.store, record.files)
        return record.but(files=files, anchors=anchors)
    if record.anchors and record.parts() != before.parts():  # new words confirm it for its code as that now is
        return record.but(**confirmed(workspace.store.project, record))
    return record


def _typed(workspace: Workspace, record: Record, name: str, value: Any) -> Any:
    """A value from the command line, which is all text, as its field wants it."""
    spec = record.field_specs.get(name)
    if spec and "time" in spec.metadata:
        return stamp(parse_when(value, name, workspace.time))
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise invalid(f"{name}: is empty", f"To remove it, use --unset {name}.")
    if spec and get_origin(spec.type) in (list, dict) and value.lstrip()[0] in "[{":
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError as error:
            raise invalid(f"{name}: not valid JSON: {error.msg}", f"""Write it as {name}='["a", "b"]'.""") from None
    if name in ("tags", "entities", "files", "after") and "," in value:
        raise invalid(f"{name}: a list is written as JSON", f"""Write it as {name}='["a", "b"]'.""")
    if name == "scope":
        return scope_name(value)
    return note_content(value) if name == "content" else value


def _checked_task(workspace: Workspace, before: Task, task: Task) -> Task:
    if task.status != before.status or not before.is_open:
        hint = "Use `fish task start|done|drop ID`."
        raise refused("a task's status is not edited, and an ended task is final", hint)
    return linked(Plan(workspace), task) if (task.parent, task.after) != (before.parent, before.after) else task


@contextmanager
def edited_fields(body: Json, caller: Caller) -> Iterator[Json]:
    """Let the user edit fields as JSON, and give those that changed, with None for one that was removed.

    If they cannot be read, or the block refuses them, the edited file is kept and the error says where it is.
    """
    before = {name: value for name, value in body.items() if name not in _FIXED_FIELDS}
    draft = _open_in_editor(before, caller)
    try:
        after = _read_draft(draft)
        yield {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}
    except GoldenfishError as error:
        error.hint = f"Nothing was changed. Your text is kept in {draft}."
        raise
    os.unlink(draft)


def _open_in_editor(fields: Json, caller: Caller) -> str:
    """Let the user edit the fields in a temporary file, and give its path."""
    editor = caller.environment.get("VISUAL") or caller.environment.get("EDITOR")
    if not editor:
        raise refused("nothing to change was given, and $EDITOR is not set", "Use --set FIELD=VALUE, or set EDITOR.")
    descriptor, draft = tempfile.mkstemp(prefix="goldenfish-", suffix=".json")
    with open(descriptor, "wb") as file:
        file.write(orjson.dumps(fields, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    caller.progress("")  # the editor is about to take the terminal
    if subprocess.call(f'{editor} "{draft}"', shell=True):
        os.unlink(draft)
        hint = "Check $EDITOR, or use --set FIELD=VALUE."
        raise refused(f"the editor ({editor}) failed, so nothing was changed", hint)
    return draft


def _read_draft(draft: str) -> Json:
    try:
        return {**orjson.loads(decode_text(disk.read(draft) or b"", draft))}
    except (ValueError, TypeError) as error:
        raise invalid(f"the edited text is not a JSON object: {error}") from None
