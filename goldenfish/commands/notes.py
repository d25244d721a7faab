"""Working notes."""

from dataclasses import field
from datetime import timedelta
from typing import Annotated, Any, Literal, Unpack

from goldenfish.commands.base import Commands, Id, command
from goldenfish.commands.options import Labels, labelled
from goldenfish.commands.records import unexpired
from goldenfish.core.errors import refused
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Fact, Note, NoteType, Record
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.time import Duration, parse_duration, seconds, stamp
from goldenfish.core.records.values import NOT_IN_JSON
from goldenfish.protocol.bubble import note_content
from goldenfish.protocol.flows.overflow import sweep_notes
from goldenfish.protocol.upkeep.editing import forget, move_out_of_bubble
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.folder import LIVE_PATH

# A hand-written expiry in the year 9999 would overflow the calendar when it is extended.
_LONGEST_LEFT = timedelta(days=365 * 100).total_seconds()


class NoteAdded(Written):
    """`overflowed` has the ids of the notes that moved to Gravel, perhaps this one among them."""

    overflowed: list[str] = field(default_factory=list)
    is_shared: bool = field(default=False, metadata=NOT_IN_JSON)


class Notes(Commands):
    """Keep working notes in the Bubble, or share them through the live store."""

    @command
    def add(
        self,
        content: Annotated[Any, "Text, or a JSON object or array."],
        *,
        type: Annotated[NoteType, "What sort of note it is."] = "temporary_data",
        ttl: Annotated[Duration | None, "How long it lives, if not for good.", "DURATION"] = None,
        priority: Annotated[int, "From 1 to 10. The lowest leaves a full Bubble first."] = 5,
        shared: Annotated[bool, "Keep it in the live store, for every agent."] = False,
        **labels: Unpack[Labels],
    ) -> NoteAdded:
        """Add a note, which may be given a lifetime."""
        workspace = self._workspace()
        content = note_content(content) if isinstance(content, str) else content
        expires_at = None if ttl is None else stamp(workspace.time + parse_duration(ttl, "ttl"))
        draft = labelled(workspace, Note(content=content, type=type, priority=priority, expires_at=expires_at), labels)
        if shared:
            return _add_shared(workspace, draft)
        with workspace.writing():
            note = workspace.new(draft)
            workspace.bubble.put(note)
            _, promoted = sweep_notes(workspace)
            moved = [each.id for each in promoted]
            path = workspace.own(note.id).head.path if note.id in moved else workspace.bubble_path
        return NoteAdded(**vars(written(note, path, created=True)), overflowed=moved)

    @command
    def extend(self, id: Id, *, ttl: Annotated[Duration, "How much longer it lives.", "DURATION"]) -> Written:
        """Give a note more time, counted from when it would have expired."""
        workspace = self._workspace_for(id)
        with workspace.writing():
            note = _note(workspace, id)
            if not note.expires_at:
                workspace.warn(f"note {note.id} had no expiry, and now has one")
            seconds_left = min(max(0.0, seconds(note.expires_at) - workspace.now), _LONGEST_LEFT)
            expiry = workspace.time + timedelta(seconds=seconds_left) + parse_duration(ttl, "ttl")
            note = workspace.revise(note, expires_at=stamp(expiry))
            return written(note, workspace.update(note))

    @command
    def promote(self, id: Id, *, to: Annotated[Literal["gravel", "castle"], "Where it goes."] = "gravel") -> Written:
        """Keep a note for good: in Gravel as it is, or in the Castle as a fact with the same id."""
        workspace = self._workspace_for(id)
        with workspace.writing():
            note = _note(workspace, id)
            record: Record = note.but(expires_at=None)
            if choice(("gravel", "castle"), "to", to) == "castle":
                envelope = {name: getattr(note, name) for name in Record.field_names}
                record = workspace.new(Fact(text=note.body_text()).but(**envelope))
            record = workspace.revise(record, scope=note.scope)
            return written(record, move_out_of_bubble(workspace, record))

    @command
    def drop(self, id: Id) -> Written:
        """Forget a note."""
        workspace = self._workspace_for(id)
        with workspace.writing():
            return written(*forget(workspace, workspace.own(id, "note"), None))


def _add_shared(workspace: Workspace, draft: Note) -> NoteAdded:
    with workspace.writing():
        note = workspace.new(draft)
        moved = workspace.change_shared_notes([note])
        path = workspace.stored.resolve(note.id).head.path if note.id in moved else LIVE_PATH
    return NoteAdded(**vars(written(note, path, created=True)), overflowed=moved, is_shared=True)


def _note(workspace: Workspace, id: str) -> Note:
    """Find a note that has neither expired nor been dropped."""
    note = unexpired(workspace, workspace.own(id, "note")).record
    assert isinstance(note, Note)
    if note.forgotten_at:
        raise refused(f"note {note.id} was dropped", f"`fish restore {note.id}` brings it back.")
    return note
