"""Sessions and what is said in them: snapshots, turns of dialogue, and summaries."""

from dataclasses import field
from typing import Annotated, Unpack, get_args

from goldenfish.commands.base import Commands, command, require_text
from goldenfish.commands.options import Labels, criteria_from, labelled
from goldenfish.core.errors import invalid
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Level, Snapshot, Summary, Term, Turn, channel_of
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.values import Json, Result
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.flows.forgetting import add_turn
from goldenfish.protocol.flows.input import taking
from goldenfish.protocol.gravel import snapshots
from goldenfish.protocol.gravel.handoff import newest_first
from goldenfish.protocol.gravel.summaries import current_summaries, slot_of
from goldenfish.protocol.history.log import Event, sessions
from goldenfish.protocol.history.sessions import Dialogue

_MOST_UNSAVED = 10
_Done = Annotated[str | None, "What was done."]
_Next = Annotated[str | None, "What comes next."]
_Unsure = Annotated[str | None, "What is still in doubt."]
_Share = Annotated[bool, "Let the handoff and tasks travel through git."]


class Ended(Written):
    """`paged` has the ids of the pages that took the dialogue, and `deferred` those of the tasks now in the backlog."""

    paged: list[str] = field(default_factory=list)
    deferred: list[str] = field(default_factory=list)


class Resumed(Written):
    """The snapshot's handoff, the tasks that are back in the Bubble, and those that left it to make room.

    `recorded` is the handoff that hooks took from a transcript, as a snapshot holds it.
    """

    restored: list[str] = field(default_factory=list)
    overflowed: list[str] = field(default_factory=list)
    done: str | None = None
    next: str | None = None
    unsure: str | None = None
    recorded: Json = field(default_factory=dict)


class Snapshots(Result):
    """The snapshots, newest first and without the Bubbles that they hold.

    `unsaved` has those of the latest sessions that left dialogue and no snapshot, as `log` gives them.
    """

    sessions: list[Snapshot]
    unsaved: list[Event]


class Sessions(Commands):
    """Leave a handoff, and carry on from it later."""

    @command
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

    @command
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

    @command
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

    @command
    def list(self) -> Snapshots:
        """List the snapshots of every agent, in this worktree, its siblings and the live store."""
        workspace = self._workspace_synced()
        records = [entry.record for entry in newest_first(workspace, with_siblings=True)]
        saved = [record.but(bubble={}) for record in records if isinstance(record, Snapshot)]
        latest = sessions(Dialogue(workspace), criteria_from(workspace, {}), _MOST_UNSAVED)
        known = {snapshot.recorded.get("session") for snapshot in saved}
        return Snapshots(
            sessions=saved, unsaved=[each for each in latest if each.record.ref and each.session not in known]
        )


class TurnAdded(Written):
    """`paged` has the ids of the pages that turns moved to."""

    paged: list[str] = field(default_factory=list)


class Turns(Commands):
    """Record dialogue."""

    @command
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


class Summaries(Commands):
    """Write the summary of the workspace, a channel or a thread."""

    @command
    def set(
        self,
        text: Annotated[str, "The summary."],
        *,
        level: Annotated[Level, "What it is a summary of.", "--for"],
        term: Annotated[Term, "The whole history, or what is recent. A thread has just one summary."] = "long",
        **labels: Unpack[Labels],
    ) -> Written:
        """Write a summary by hand. `consolidate` then leaves it alone."""
        workspace = self._workspace()
        with workspace.writing():
            draft = labelled(workspace, Summary(text=text, level=level, term=term), labels)
            level_name = choice(get_args(Level), "for", level)
            place = _scope_at(level_name, draft.scope or workspace.scope)
            summary = workspace.new(draft.but(scope=place, term="short" if level_name == "thread" else term))
            if old := current_summaries(workspace).get(slot_of(summary)):
                summary = workspace.revise(summary, id=old.id, created_at=old.created_at)
            return written(summary, workspace.save([summary], joining=True)[0].path, created=not old)


def _scope_at(level: str, scope: str | None) -> str | None:
    """The scope that a summary of this level belongs to. The workspace's belongs to none."""
    if level == "workspace":
        return None
    if not scope:
        raise invalid(f"scope: a {level} summary needs one", "Give --scope, or run `fish scope switch NAME` first.")
    return channel_of(scope) if level == "channel" else scope
