"""Finding a brief's handoffs: one written by hand, and those that `recording` made of earlier sessions."""

from contextlib import suppress

from goldenfish.agents.hooks.roster import Roster
from goldenfish.agents.hooks.spool import waiting_jobs
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Snapshot
from goldenfish.core.records.time import seconds
from goldenfish.formats.harnesses import NAMES, size_of
from goldenfish.protocol.brief.work import Handoffs, Recorded
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.gravel.handoff import Handoff, read_drafts, saved_here, tasks_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.bubbles import is_hook_agent
from goldenfish.store.places import MAIN_WORKTREE


def find_handoffs(workspace: Workspace) -> Handoffs:
    search, plan = _Search(workspace), Plan(workspace)
    written = search.written(plan)
    return Handoffs(written, search.recorded(plan), search.parallel(), next(iter(search.snapshots), written))


class _Search:
    """The handoffs of an agent's line of work.

    Another process may be saving one meanwhile. It writes the snapshot, removes the draft, notes its progress on the
    roster and removes the job, so they are read here in the opposite order.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs = [job for job in waiting_jobs(workspace.store).values() if job]
        self._roster = Roster(workspace)
        drafts = [Recorded(draft) for draft in read_drafts(workspace.store) if self._is_ours(draft.agent)]
        self.snapshots = [each for each in saved_here(workspace) if each.shared or self._is_ours(each.agent)]
        in_clone = sorted(workspace.stored.live(Snapshot), key=lambda each: seconds(each.created_at))
        saved = [_recorded_in(each) for each in in_clone if each.recorded and self._is_local(each)]
        by_age = sorted([*saved, *drafts], key=lambda each: each.handoff.recency)
        self._by_session = {each.handoff.session: each for each in by_age}
        self._live = {id: each for id, each in self._roster.here.items() if not each.has_ended}
        if self._live:
            busy, gone = self._roster.busy_agents(""), self._roster.killed("")
            self._live = {id: each for id, each in self._live.items() if each.agent in busy and id not in gone}
        # The roster is in the order last seen, so of two sessions that were given one name, the caller is the later.
        self._own = next((id for id, each in reversed(self._live.items()) if each.agent == workspace.agent), None)

    def _is_ours(self, agent: str) -> bool:
        return agent == self._workspace.agent or (is_hook_agent(agent) and is_hook_agent(self._workspace.agent))

    def _is_local(self, snapshot: Snapshot) -> bool:
        """Where snapshots are committed, a teammate's session is not this user's last one."""
        worktree = self._workspace.store.worktree
        is_a_teammates = self._workspace.config.git_commit_sessions and worktree and snapshot.author != worktree.author
        return self._is_ours(snapshot.agent) and not is_a_teammates

    def _held_by_bubble(self) -> Snapshot | None:
        """Give the snapshot that this Bubble last saved by hand or resumed."""
        workspace, id = self._workspace, self._workspace.bubble.snapshot
        entry = (workspace.stored.get(id) or workspace.everywhere.get(id)) if id else None
        return entry.record if entry and isinstance(entry.record, Snapshot) and not entry.record.has_ended() else None

    def written(self, plan: Plan) -> Snapshot | None:
        """Give the handoff written by hand. Where its task has ended, only one whose task is open takes its place."""
        candidates = [snapshot for snapshot in self.snapshots if snapshot.has_handoff]
        candidates.sort(key=lambda snapshot: snapshot.branch != self._workspace.store.branch)
        held = self._held_by_bubble()
        # A live Bubble keeps to its own handoff, as does one resumed from elsewhere. An empty one takes the newest.
        if held and held.has_handoff and (plan.bubble.tasks or held not in self.snapshots):
            candidates.insert(0, held)
        for place, snapshot in enumerate(candidates):
            tasks = tasks_of(snapshot)
            if (tasks or place == 0) and not plan.have_ended(tasks):
                return snapshot
        return None

    def recorded(self, plan: Plan) -> list[Recorded]:
        """Give the latest recorded handoff, and after it an earlier one if the latest does not stand alone."""
        own = self._up_to_date(self._own)._replace(is_own=True) if self._own else None
        if own and self._own not in self._by_session and not own.handoff.has_work:
            own = None  # Copilot CLI reports a session's start only once its first request is in the transcript
        held = self._held_by_bubble()
        resumed = _recorded_in(held) if held and held.recorded else None
        if resumed and resumed.handoff.session == self._own:
            resumed = None
        candidates = [each for each in (own, resumed, *self._earlier()) if each and not each.handoff.is_empty]
        if not candidates:
            return []
        latest = next((each for each in candidates if not each.handoff.is_trivial), candidates[0])
        chosen = [latest]
        if resumed and latest is own:
            chosen.append(resumed)
        elif not latest.handoff.stands_alone and latest is not resumed:
            chosen += _fuller_than(latest, candidates[candidates.index(latest) + 1 :])[:1]
        return [each for each in chosen if not plan.have_ended(each.handoff.task_ids)]

    def _earlier(self) -> list[Recorded]:
        """List the handoffs of this branch's sessions that are over, the latest first, or else this worktree's."""
        store, sessions = self._workspace.store, self._roster.sessions
        behind = [id for id, each in self._roster.here.items() if self._is_ours(each.agent) and self._is_behind(id)]
        running = [id for id, each in sessions.items() if not each.has_ended and not store.answers_for(each.worktree)]
        ids = [id for id in dict.fromkeys([*self._by_session, *behind]) if id not in (*self._live, *running)]
        found = sorted(map(self._up_to_date, ids), key=lambda each: -each.handoff.recency)
        if self._own:  # a session that ran beside this one is not the one before it
            began = self._live[self._own].started_at
            since = {id for id, each in sessions.items() if each.seen_at > began}
            found = [each for each in found if each.handoff.session not in since or each.handoff.active_at <= began]
        on_branch = [each for each in found if store.branch and each.handoff.branch == store.branch]
        if any(not each.handoff.is_trivial for each in on_branch):
            return on_branch
        return [each for each in found if (each.handoff.worktree or MAIN_WORKTREE) == store.worktree_key]

    def parallel(self) -> list[Handoff]:
        """List what the other sessions that are running in this folder had done by the end of their last turn."""
        found = (self._by_session.get(id) for id in self._live if id != self._own)
        return [each.handoff for each in found if each and not each.handoff.is_trivial]

    def _up_to_date(self, id: str) -> Recorded:
        """Add what no checkpoint has taken in yet, as after a kill. It is only read here, and stored by a job."""
        known = self._by_session.get(id) or Recorded(Handoff(session=id, worktree=self._workspace.store.worktree_key))
        if self._is_behind(id) and (session := self._roster.sessions[id]).harness in NAMES:
            # Few briefs get here, and recording loads the redactor and the readers of logs and transcripts.
            from goldenfish.agents.handoffs.recording import Recorder

            # A job that is damaged or cannot be redacted is reported when it is done, and must not cost the brief.
            with suppress(GoldenfishError, LookupError, TypeError, ValueError):
                Recorder(self._workspace, known.handoff, session).catch_up(self._jobs)
        return known

    def _is_behind(self, id: str) -> bool:
        session = self._roster.here.get(id)
        if not session:
            return False
        has_grown = size_of(session.transcript) not in (0, session.offsets.get(session.transcript, 0))
        return any(job.session == id for job in self._jobs) or (has_grown and not session.has_ended)


def _recorded_in(snapshot: Snapshot) -> Recorded:
    """A handoff from version 0.1 does not itself say where it was made."""
    place = {"branch": snapshot.branch, "worktree": snapshot.worktree}
    return Recorded(Handoff.from_json(place | snapshot.recorded), snapshot.id)


def _fuller_than(latest: Recorded, earlier: list[Recorded]) -> list[Recorded]:
    """Find the sessions that a "go on" may carry on, or the work that a mere question would otherwise bury."""
    if latest.handoff.request:
        return [each for each in earlier if each.handoff.has_work]
    return [each for each in earlier if each.handoff.request]
