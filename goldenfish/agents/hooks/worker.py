"""Doing the jobs in the spool: paging in dialogue, mirroring a plan, recording the handoff and saving a snapshot."""

import os
import sys
import time
from contextlib import suppress

import orjson

from goldenfish.agents.handoffs.recording import Recorder
from goldenfish.agents.hints.told import Told
from goldenfish.agents.hooks.off import Switch
from goldenfish.agents.hooks.roster import Session, changing_roster, read_sessions
from goldenfish.agents.hooks.spool import Job, log_fault, read_job, unpack, waiting_jobs
from goldenfish.agents.reflection.bookmarks import note_read_by_hook
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.records.kinds import Page, Record, Snapshot, Turn
from goldenfish.core.records.values import Json, to_json
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.formats.dialogue import turns_of
from goldenfish.formats.harnesses import harness_named
from goldenfish.formats.harnesses.reader import Reading, bytes_to_read
from goldenfish.formats.harnesses.steps import Compaction, PlanChange, PlanItem, Step
from goldenfish.live.opening import open_live_store
from goldenfish.protocol.bubble.plan import Plan
from goldenfish.protocol.gravel import snapshots
from goldenfish.protocol.gravel.drafts import handoff_so_far, remove_draft, tasks_in_hand, write_draft
from goldenfish.protocol.gravel.pages import SUMMARY_TOKENS, into_pages, last_seq, speech_in
from goldenfish.protocol.gravel.summarizer import extract, statements_in
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import key
from goldenfish.store import disk
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.state import PRIVATE, PROPOSALS, SPOOL

# Storing a harness's dialogue as pages. It comes a turn at a time, and storing a turn twice changes nothing.


# A page is a file, and every command looks at every file. So new turns join the last page until it has this many.
_FULL_PAGE = 200


def page_in(workspace: Workspace, bodies: list[Json]) -> list[Turn]:
    """Store and give the turns that the store lacks."""
    sessions: dict[str | None, list[Turn]] = {}
    for turn in _new_turns(workspace, bodies):
        sessions.setdefault(turn.session, []).append(turn)
    records: list[Record] = []
    for session, turns in sessions.items():
        for page, paged in _pages(workspace, session, turns):
            records += [page, *paged]
    if records:
        workspace.save(records, gathered={record.id for record in records})
    return [record for record in records if isinstance(record, Turn)]


def _new_turns(workspace: Workspace, bodies: list[Json]) -> list[Turn]:
    """The ids are those that `import` gives the same turns."""
    by_id = {id_for_ref(Turn.kind, body["ref"]): body for body in bodies}
    known = workspace.stored.get_many(by_id) if by_id else {}
    redactor = workspace.redactor(for_dialogue=True)
    turns = []
    for id, body in by_id.items():
        if id not in known:
            turn = with_texts_changed(_decoded({**body, "id": id, "scope": workspace.scope}), redactor)
            turn.created_at = turn.updated_at = turn.created_at or workspace.stamp
            turns.append(turn)
    return turns


def _decoded(body: Json) -> Turn:
    try:
        turn = decode(body)
    except GoldenfishError:  # a time that cannot be read is no reason to lose the words
        turn = decode({**body, "created_at": None})
    assert isinstance(turn, Turn)
    return turn


def _pages(workspace: Workspace, session: str | None, turns: list[Turn]) -> list[tuple[Page, list[Turn]]]:
    for seq, turn in enumerate(turns, last_seq(workspace.stored, session) + 1):
        turn.seq = seq
    last = max(workspace.stored.live(Page, key("session", session)), key=lambda page: page.last_seq, default=None)
    # Only a private page is added to. Where pages are committed, that would change a tracked file.
    is_private = (
        last and workspace.keeps_sessions_private and os.path.exists(workspace.store.path(PRIVATE + last.home()))
    )
    if not last or not is_private or last.scope != workspace.scope:
        return into_pages(turns, extract)
    if last.turn_count + len(turns) > _FULL_PAGE:
        return into_pages(turns, extract)
    longer = last.but(
        summary=extract([*statements_in(last.summary or ""), *speech_in(turns)], SUMMARY_TOKENS),
        turn_count=last.turn_count + len(turns),
        last_seq=turns[-1].seq,
        created_at=turns[-1].created_at,
        updated_at=workspace.stamp,
    )
    return [(longer, [turn.but(page=last.id) for turn in turns])]


# Doing the jobs in the spool: paging in dialogue, mirroring a plan, recording the handoff and saving a snapshot.


def finish_jobs(workspace: Workspace, *, most_bytes: int | None = None) -> None:
    """Do the waiting jobs in order, each in a transaction of its own.

    Raises `busy` if the store is, or at a job with more than `most_bytes` of transcript to read. That job stays, as
    does one that the disk refuses. One that can never be done is logged as a fault, so that it blocks no other.
    """
    for path in waiting_jobs(workspace.store):
        agent = workspace.agent
        try:
            _finish(workspace, path, most_bytes)
        except OSError:
            raise
        except Exception as fault:
            if isinstance(fault, GoldenfishError) and fault.code == "busy":
                raise
            log_fault(workspace.store, "a job in the spool", fault)
            disk.remove(workspace.store.path(path))
        finally:
            workspace.act_as(agent)


def _finish(workspace: Workspace, path: str, most_bytes: int | None) -> None:
    job = read_job(workspace.store, path)
    if not job:
        return
    size = sum(bytes_to_read(transcript, offset) for transcript, offset in _offsets(workspace, job).items())
    if most_bytes is not None and size > most_bytes:
        raise GoldenfishError("busy", "there is more to read than a hook has time for")
    if not (size or job.turns or job.steps or job.saves_snapshot or job.plan or job.is_whole_plan):
        disk.remove(workspace.store.path(path))
        return
    _ = workspace.stored  # any index is built now, and not while others wait for the lock
    with workspace.writing():
        if not read_job(workspace.store, path):  # the lock's last holder did it
            return
        workspace.act_as(job.agent)
        _Checkpoint(workspace, job).write()
        disk.remove(workspace.store.path(path))


def _offsets(workspace: Workspace, job: Job) -> dict[str, int]:
    """Say how far each of a job's transcripts has been read."""
    session = read_sessions(workspace.store).get(job.session)
    known = session.offsets if session else {}
    return {path: known.get(path, 0) for path in (job.transcript, *job.subagent_transcripts) if path}


class _Checkpoint:
    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace = workspace
        self._job = job
        self._harness = harness_named(job.harness)
        self._offsets = _offsets(workspace, job)
        self._found_compaction = False
        self._paged: list[Turn] = []
        self._handoff = handoff_so_far(workspace, job.session)
        self._handoff.worktree = job.worktree
        # A removed worktree's job is done in another, whose Bubble has no part in it.
        self._has_bubble = job.worktree == workspace.store.worktree_key
        self._handoff_before = to_json(self._handoff)
        known = read_sessions(workspace.store).get(job.session)
        session = Session(agent=job.agent, harness=job.harness, seen_at=known.seen_at if known else workspace.now)
        self._recorder = Recorder(workspace, self._handoff, session)

    def write(self) -> None:
        workspace, job = self._workspace, self._job
        self._paged += page_in(workspace, job.turns)
        steps = [unpack(body) for body in job.steps]
        self._take_steps(steps, is_own=not job.is_subagent)
        self._learn_from(steps, len(steps), is_own=not job.is_subagent)
        for path in self._offsets:
            self._take_transcript(path)
        if self._paged:
            note_read_by_hook(workspace.store, self._paged)
        if self._has_bubble and (job.plan or job.is_whole_plan):
            from goldenfish.agents.hooks.plans import Mirror

            items = [PlanItem(**item) for item in job.plan]
            Mirror(Plan(workspace), f"{job.harness}:{job.session}").apply(items, is_whole=job.is_whole_plan)
            # A transcript does not always show the plan: Codex's model may change it from within a script.
            self._recorder.take([PlanChange("", None, items, is_whole=job.is_whole_plan)], is_own=True)
        self._keep_handoff()
        if job.saves_snapshot and os.path.exists(workspace.store.path(PROPOSALS)):
            from goldenfish.protocol.castle.inbox import tidy_inbox

            tidy_inbox(workspace)
        workspace.act_as(job.agent)  # this saves the Bubble, which must come before the job counts as done
        self._note_progress()

    def _keep_handoff(self) -> None:
        workspace, job, handoff = self._workspace, self._job, self._handoff
        # Tasks that have just ended still say what the handoff was about. The end of a harness's own plan does not.
        if self._has_bubble and ((in_hand := tasks_in_hand(Plan(workspace).bubble)) or handoff.plan):
            handoff.task_ids = in_hand
        has_changed = to_json(handoff) != self._handoff_before
        handoff.offset = self._offsets.get(job.transcript, handoff.offset)
        if job.saves_snapshot or self._found_compaction:
            self._save_snapshot()
            remove_draft(workspace.store, job.session)
        elif has_changed and not handoff.is_empty:
            write_draft(workspace.store, handoff)

    def _save_snapshot(self) -> None:
        workspace = self._workspace
        recorded = {} if self._handoff.is_empty else orjson.loads(to_json(self._handoff))
        # Pruning needs the index brought up to date once more, so it is done only where there can be too many.
        may_overflow = len(workspace.stored.live(Snapshot)) >= workspace.config.retention_snapshots
        job = self._job
        worktree = job.worktree if workspace.keeps_sessions_private and job.worktree != MAIN_WORKTREE else None
        draft = Snapshot(source=f"hook:{job.harness}", recorded=recorded, worktree=worktree)
        if self._has_bubble:
            snapshots.save(Plan(workspace), draft)
        else:
            snapshot = workspace.new(draft.but(title=f"Session of {job.agent}", agent=job.agent))
            workspace.save([snapshot], gathered=[snapshot.id])
        if may_overflow and not workspace.config.git_commit_sessions:
            snapshots.prune(workspace)

    def _take_transcript(self, path: str) -> None:
        reading, is_own = self._read(path), path == self._job.transcript
        self._offsets[path] = reading.offset
        first_line, redact = reading.first_new_line, self._workspace.redactor()
        found = turns_of(reading.steps, self._harness, path, self._job.session, first_line=first_line, redact=redact)
        self._paged += page_in(self._workspace, [body for _, body in found])
        self._take_steps(reading.new_steps, is_own=is_own)
        self._learn_from(reading.steps, len(reading.new_steps), is_own=is_own)

    def _learn_from(self, steps: list[Step], new: int, *, is_own: bool) -> None:
        """Propose what the last `new` steps teach. A fault in that must not keep the dialogue from being stored."""
        if not new:
            return
        from goldenfish.agents.lessons.finding import lessons_in

        try:
            if lessons := lessons_in(steps, new, is_users=is_own):
                from goldenfish.agents.lessons.proposing import propose

                propose(self._workspace, lessons, self._job.session)
        except Exception as fault:
            if isinstance(fault, OSError) or (isinstance(fault, GoldenfishError) and fault.code == "busy"):
                raise
            log_fault(self._workspace.store, "learning from a session", fault)

    def _read(self, path: str) -> Reading:
        try:
            store = self._workspace.store
            switch = Switch(store.places, store.caller.environment)
            return switch.read_from(path, self._offsets[path], self._harness, self._job.session)
        except OSError as fault:  # the harness's file, which no later try would read either
            with suppress(OSError):
                log_fault(self._workspace.store, f"{self._job.harness} transcript", fault)
            return Reading([], 0, self._offsets[path])

    def _take_steps(self, steps: list[Step], *, is_own: bool) -> None:
        """All the new steps of a job pass through here, a transcript at a time. Unless `is_own`, they are a subagent's.

        Those from a file are not yet redacted. A call whose result came late is given again, with that result.
        """
        self._recorder.take(steps, is_own=is_own)
        if is_own and not self._harness.reports_compaction:
            self._found_compaction |= any(isinstance(step, Compaction) for step in steps)

    def _note_progress(self) -> None:
        if not self._offsets:
            return
        with changing_roster(self._workspace) as roster:
            if session := roster.sessions.get(self._job.session):
                session.offsets |= self._offsets
                if self._found_compaction:
                    Told(self._workspace.store.places, self._job.session).forget()


# The one-off process that a hook leaves behind to empty the spool. Only one runs, and it exits when that is done.


# A finisher that is about to exit may have missed the newest job, so the next gives it a moment to go.
_HANDOVER_SECONDS = 1.0
# After this long behind someone's lock, the jobs are left to the next hook or command.
_MOST_SECONDS = 600


def main(root: str, agent: str) -> None:
    """`agent` is the hook's, of whose handoff any live store should then hear."""
    store = Workspace(Caller(root)).store
    deadline = time.monotonic() + _MOST_SECONDS
    with disk.locked(store.path(SPOOL), folder=True, timeout=_HANDOVER_SECONDS):
        while waiting_jobs(store) and time.monotonic() < deadline:
            try:
                finish_jobs(Workspace(Caller(root), open_live_store=open_live_store))
            except GoldenfishError as error:
                if error.code != "busy":
                    raise
    open_live_store(store).sync_in_background(agent)


if __name__ == "__main__":
    main(*sys.argv[1:])
