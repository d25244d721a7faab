"""Sessions: the turns and notes that one keeps in the Bubble, and the snapshots that it leaves."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Unpack

from goldenfish.commands.base import Commands, Id, command, require_text
from goldenfish.commands.filters import criteria_from
from goldenfish.commands.labels import Labels, labelled
from goldenfish.commands.records import unexpired
from goldenfish.core.errors import refused
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Fact, Note, NoteType, Record, Snapshot, Turn
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.time import Duration, parse_duration, seconds, stamp
from goldenfish.core.records.values import Json, PythonOnly, Result
from goldenfish.protocol.bubble import Plan, note_content
from goldenfish.protocol.flows.forgetting import add_turn
from goldenfish.protocol.flows.input import taking
from goldenfish.protocol.flows.overflow import sweep_notes
from goldenfish.protocol.gravel import snapshots
from goldenfish.protocol.history.dialogue import Dialogue
from goldenfish.protocol.history.log import Event, sessions
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.folder import LIVE_PATH

_MOST_UNSAVED = 10
# A hand-written expiry in the year 9999 would overflow the calendar when it is extended.
_LONGEST_LEFT = timedelta(days=365 * 100).total_seconds()
_Done = Annotated[str | None, "What was done."]
_Next = Annotated[str | None, "What comes next."]
_Unsure = Annotated[str | None, "What is still in doubt."]
_Share = Annotated[bool, "Let the handoff and tasks travel through git."]


class Ended(Written):
    """`paged` has the ids of the pages that took the dialogue, and `deferred` those of the tasks now in the backlog."""

    paged: list[str] = []
    deferred: list[str] = []


class Resumed(Written):
    """The snapshot's handoff, the tasks that are back in the Bubble, and those that left it to make room.

    `recorded` is the handoff that hooks took from a transcript, as a snapshot holds it.
    """

    restored: list[str] = []
    overflowed: list[str] = []
    done: str | None = None
    next: str | None = None
    unsure: str | None = None
    recorded: Json = {}


class Snapshots(Result):
    """The snapshots, newest first and without the Bubbles that they hold.

    `unsaved` has those of the latest sessions that left dialogue and no snapshot, as `log` gives them.
    """

    sessions: list[Snapshot]
    unsaved: list[Event]


class Sessions(Commands):
    """Leave a handoff, and carry on from it later."""

    @command('fish session save --next "Write the tests" --share')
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
        workspace = self._workspace()
        draft = labelled(workspace, Snapshot(done=done, next=next, unsure=unsure, shared=share), labels)
        with workspace.writing():
            snapshot, path = snapshots.save(Plan(workspace), draft)
            snapshots.prune(workspace)
        return written(snapshot, path, created=True)

    @command('fish session end --done "The exporter works" --next "Document it"')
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
        workspace = self._workspace()
        draft = labelled(workspace, Snapshot(done=done, next=next, unsure=unsure, shared=share), labels)
        snapshot, path, paged, deferred = snapshots.end(workspace, draft)
        return Ended(**vars(written(snapshot, path, created=True)), paged=paged, deferred=deferred)

    @command("fish session resume", "fish session resume --from reviewer")
    def resume(
        self,
        id: Annotated[str | None, "The snapshot, if not the latest."] = None,
        *,
        from_agent: Annotated[
            str | None, "Take another agent's latest; AGENT@BRANCH off this branch.", "--from", "AGENT"
        ] = None,
        offline: Annotated[bool, "Take its tasks without the live store's word."] = False,
    ) -> Resumed:
        """Bring a snapshot back, adding to whatever the Bubble holds."""
        workspace = self._workspace_as_it_is() if offline else self._workspace_synced(needs_server=True)
        with taking(workspace, offline=offline):
            entry = snapshots.choose(workspace, id, from_agent)
            restored, overflowed = snapshots.resume(Plan(workspace), entry)
        return Resumed(
            **vars(written(entry.record, entry.head.path)),
            **{name: getattr(entry.record, name) for name in ("done", "next", "unsure")},
            recorded=getattr(entry.record, "recorded", {}) or ({} if id else snapshots.last_recorded(workspace, entry)),
            restored=[task.id for task in restored],
            overflowed=[task.id for task in overflowed],
        )

    @command("fish session list")
    def list(self) -> Snapshots:
        """List the snapshots of every agent, in this worktree, its siblings and the live store."""
        workspace = self._workspace_synced()
        records = [entry.record for entry in snapshots.every_snapshot(workspace)]
        saved = [record.but(bubble={}) for record in records if isinstance(record, Snapshot)]
        latest = sessions(Dialogue(workspace), criteria_from(workspace, {}), _MOST_UNSAVED)
        known = {snapshot.recorded.get("session") for snapshot in saved}
        unsaved = [each for each in latest if each.record.ref and each.session not in known]
        return Snapshots(sessions=saved, unsaved=unsaved)


class TurnAdded(Written):
    """`paged` has the ids of the pages that turns moved to."""

    paged: list[str] = []


class Turns(Commands):
    """Record dialogue."""

    @command('fish turn add "I will start with the tests." --role assistant')
    def add(
        self,
        text: Annotated[str, "What was said."],
        *,
        role: Annotated[str, "Such as user, assistant or tool."] = "user",
        name: Annotated[str | None, "Who said it."] = None,
        session: Annotated[str | None, "The conversation, if not the Bubble's own."] = None,
        **labels: Unpack[Labels],
    ) -> TurnAdded:
        """Record a turn of dialogue. Past bubble.dialogue_tokens, the oldest turns move to a context page."""
        require_text(role=role, name=name, session=session)
        workspace = self._workspace()
        draft = labelled(workspace, Turn(text=text, role=role, name=name, session=session), labels)
        turn, pages = add_turn(workspace, draft)
        # A turn that is too long for the Bubble goes straight to a page.
        is_in_bubble = any(held.id == turn.id for held in workspace.bubble.turns)
        path = workspace.bubble_path if is_in_bubble else pages[-1].home()
        return TurnAdded(**vars(written(turn, path, created=True)), paged=[page.id for page in pages])


class NoteAdded(Written):
    """`overflowed` has the ids of the notes that moved to Gravel, perhaps this one among them."""

    overflowed: list[str] = []
    is_shared: PythonOnly[bool] = False


class Notes(Commands):
    """Keep working notes in the Bubble, or share them through the live store."""

    @command('fish note add "Staging is down until noon" --ttl 2h')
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
        with workspace.writing():
            note = workspace.new(draft)
            if shared:
                path, moved = LIVE_PATH, workspace.change_shared_notes([note])
            else:
                workspace.bubble.put(note)
                path, moved = workspace.bubble_path, [each.id for each in sweep_notes(workspace)[1]]
            if note.id in moved:
                path = workspace.stored.resolve(note.id).head.path
        return NoteAdded(**vars(written(note, path, created=True)), overflowed=moved, is_shared=shared)

    @command("fish note extend 3f2a --ttl 1h")
    def extend(self, id: Id, *, ttl: Annotated[Duration, "How much longer it lives.", "DURATION"]) -> Written:
        """Give a note more time, counted from when it would have expired."""
        with self._workspace(id).writing() as workspace:
            note = _note(workspace, id)
            if not note.expires_at:
                workspace.warn(f"note {note.id} had no expiry, and now has one")
            seconds_left = min(max(0.0, seconds(note.expires_at) - workspace.now), _LONGEST_LEFT)
            expiry = workspace.time + timedelta(seconds=seconds_left) + parse_duration(ttl, "ttl")
            note = workspace.revise(note, expires_at=stamp(expiry))
            return written(note, workspace.update(note))

    @command("fish note promote 3f2a --to castle")
    def promote(self, id: Id, *, to: Annotated[Literal["gravel", "castle"], "Where it goes."] = "gravel") -> Written:
        """Keep a note for good: in Gravel as it is, or in the Castle as a fact with the same id."""
        with self._workspace(id).writing() as workspace:
            note = _note(workspace, id)
            record: Record = note.but(expires_at=None)
            if choice(("gravel", "castle"), "to", to) == "castle":
                envelope = {name: getattr(note, name) for name in Record.field_names}
                record = workspace.new(Fact(text=note.body_text()).but(**envelope))
            record = workspace.revise(record, scope=note.scope)
            if workspace.is_shared(note.id):
                workspace.change_shared_notes(leaving=[note.id])
            path = workspace.save([record])[0].path
            if workspace.bubble.holds(note.id):
                workspace.bubble.remove(note.id)
            return written(record, path)

    @command("fish note drop 3f2a")
    def drop(self, id: Id) -> Written:
        """Forget a note."""
        with self._workspace(id).writing() as workspace:
            entry = workspace.own(id, "note")
            if entry.record.forgotten_at:
                return written(entry.record, entry.head.path)
            note = workspace.revise(entry.record, forgotten_at=workspace.stamp, forgotten_reason=None)
            return written(note, workspace.update(note))


def _note(workspace: Workspace, id: str) -> Note:
    """Find a note that has neither expired nor been dropped."""
    note = unexpired(workspace, workspace.own(id, "note")).record
    assert isinstance(note, Note)
    if note.forgotten_at:
        raise refused(f"note {note.id} was dropped", f"`fish restore {note.id}` brings it back.")
    return note
