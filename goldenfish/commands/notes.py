"""Working notes."""

from dataclasses import field
from datetime import timedelta
from typing import Annotated, Any, Literal, Unpack

from goldenfish.bubble.notes import note_content, sweep_notes
from goldenfish.commands.base import Commands, Id, command
from goldenfish.commands.labels import Labels, labelled
from goldenfish.commands.records import unexpired
from goldenfish.errors import refused
from goldenfish.records.decode import choice
from goldenfish.records.kinds import Fact, Note, NoteType, Record
from goldenfish.records.time import Duration, parse_duration, seconds, stamp
from goldenfish.records.values import NOT_IN_JSON
from goldenfish.records.written import Written, written
from goldenfish.store.folder import LIVE_PATH
from goldenfish.tank import Tank
from goldenfish.upkeep.forget_and_restore import forget, move_out_of_bubble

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
        tank = self._tank()
        content = note_content(content) if isinstance(content, str) else content
        expires_at = None if ttl is None else stamp(tank.time + parse_duration(ttl, "ttl"))
        draft = labelled(tank, Note(content=content, type=type, priority=priority, expires_at=expires_at), labels)
        if shared:
            return _add_shared(tank, draft)
        with tank.writing():
            note = tank.new(draft)
            tank.bubble.put(note)
            _, promoted = sweep_notes(tank)
            moved = [each.id for each in promoted]
            path = tank.own(note.id).head.path if note.id in moved else tank.bubble_path
        return NoteAdded(**vars(written(note, path, created=True)), overflowed=moved)

    @command
    def extend(self, id: Id, *, ttl: Annotated[Duration, "How much longer it lives.", "DURATION"]) -> Written:
        """Give a note more time, counted from when it would have expired."""
        tank = self._tank_for(id)
        with tank.writing():
            note = _note(tank, id)
            if not note.expires_at:
                tank.warn(f"note {note.id} had no expiry, and now has one")
            seconds_left = min(max(0.0, seconds(note.expires_at) - tank.now), _LONGEST_LEFT)
            expiry = tank.time + timedelta(seconds=seconds_left) + parse_duration(ttl, "ttl")
            note = tank.revise(note, expires_at=stamp(expiry))
            return written(note, tank.update(note))

    @command
    def promote(self, id: Id, *, to: Annotated[Literal["gravel", "castle"], "Where it goes."] = "gravel") -> Written:
        """Keep a note for good: in Gravel as it is, or in the Castle as a fact with the same id."""
        tank = self._tank_for(id)
        with tank.writing():
            note = _note(tank, id)
            record: Record = note.but(expires_at=None)
            if choice(("gravel", "castle"), "to", to) == "castle":
                envelope = {name: getattr(note, name) for name in Record.field_names}
                record = tank.new(Fact(text=note.body_text()).but(**envelope))
            record = tank.revise(record, scope=note.scope)
            return written(record, move_out_of_bubble(tank, record))

    @command
    def drop(self, id: Id) -> Written:
        """Forget a note."""
        tank = self._tank_for(id)
        with tank.writing():
            return written(*forget(tank, tank.own(id, "note"), None))


def _add_shared(tank: Tank, draft: Note) -> NoteAdded:
    with tank.writing():
        note = tank.new(draft)
        moved = tank.change_shared_notes([note])
        path = tank.stored.resolve(note.id).head.path if note.id in moved else LIVE_PATH
    return NoteAdded(**vars(written(note, path, created=True)), overflowed=moved, is_shared=True)


def _note(tank: Tank, id: str) -> Note:
    """Find a note that has neither expired nor been dropped."""
    note = unexpired(tank, tank.own(id, "note")).record
    assert isinstance(note, Note)
    if note.forgotten_at:
        raise refused(f"note {note.id} was dropped", f"`fish restore {note.id}` brings it back.")
    return note
