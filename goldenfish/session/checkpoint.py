"""Doing the jobs in the spool: paging in dialogue, mirroring a plan, recording the handoff and saving a snapshot."""

import os
from contextlib import suppress

import orjson

from goldenfish.bubble.plan import Plan
from goldenfish.capture.bookmarks import note_read_by_hook
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses import harness_named
from goldenfish.harnesses.steps import Compaction, PlanChange, PlanItem, Step
from goldenfish.harnesses.transcripts import Reading, bytes_to_read, read_from
from goldenfish.importers.dialogue import turns_of
from goldenfish.records.kinds import Snapshot, Turn
from goldenfish.records.values import to_json
from goldenfish.session import snapshots
from goldenfish.session.handoff.drafts import handoff_so_far, remove_draft, write_draft
from goldenfish.session.handoff.ended import tasks_in_hand
from goldenfish.session.handoff.recording import Recorder
from goldenfish.session.hook_faults import log_fault
from goldenfish.session.packed_steps import unpack
from goldenfish.session.paging import page_in
from goldenfish.session.roster import Session, changing_roster, read_sessions
from goldenfish.session.spool import Job, read_job, waiting_jobs
from goldenfish.store import disk
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.state import PROPOSALS
from goldenfish.tank import Tank


def finish_jobs(tank: Tank, *, most_bytes: int | None = None) -> None:
    """Do the waiting jobs in order, each in a transaction of its own.

    Raises `busy` if the store is, or at a job with more than `most_bytes` of transcript to read. That job stays, as
    does one that the disk refuses. One that can never be done is logged as a fault, so that it blocks no other.
    """
    for path in waiting_jobs(tank.store):
        agent = tank.agent
        try:
            _finish(tank, path, most_bytes)
        except OSError:
            raise
        except Exception as fault:
            if isinstance(fault, GoldenfishError) and fault.code == "busy":
                raise
            log_fault(tank.store, "a job in the spool", fault)
            disk.remove(tank.store.path(path))
        finally:
            tank.act_as(agent)


def _finish(tank: Tank, path: str, most_bytes: int | None) -> None:
    job = read_job(tank.store, path)
    if not job:
        return
    size = sum(bytes_to_read(transcript, offset) for transcript, offset in _offsets(tank, job).items())
    if most_bytes is not None and size > most_bytes:
        raise GoldenfishError("busy", "there is more to read than a hook has time for")
    if not (size or job.turns or job.steps or job.saves_snapshot or job.plan or job.is_whole_plan):
        disk.remove(tank.store.path(path))
        return
    _ = tank.stored  # any index is built now, and not while others wait for the lock
    with tank.writing():
        if not read_job(tank.store, path):  # the lock's last holder did it
            return
        tank.act_as(job.agent)
        _Checkpoint(tank, job).write()
        disk.remove(tank.store.path(path))


def _offsets(tank: Tank, job: Job) -> dict[str, int]:
    """Say how far each of a job's transcripts has been read."""
    session = read_sessions(tank.store).get(job.session)
    known = session.offsets if session else {}
    return {path: known.get(path, 0) for path in (job.transcript, *job.subagent_transcripts) if path}


class _Checkpoint:
    def __init__(self, tank: Tank, job: Job) -> None:
        self._tank = tank
        self._job = job
        self._harness = harness_named(job.harness)
        self._offsets = _offsets(tank, job)
        self._found_compaction = False
        self._paged: list[Turn] = []
        self._handoff = handoff_so_far(tank, job.session)
        self._handoff.worktree = job.worktree
        # A removed worktree's job is done in another, whose Bubble has no part in it.
        self._has_bubble = job.worktree == tank.store.worktree_key
        self._handoff_before = to_json(self._handoff)
        known = read_sessions(tank.store).get(job.session)
        session = Session(agent=job.agent, harness=job.harness, seen_at=known.seen_at if known else tank.now)
        self._recorder = Recorder(tank, self._handoff, session)

    def write(self) -> None:
        tank, job = self._tank, self._job
        self._paged += page_in(tank, job.turns)
        steps = [unpack(body) for body in job.steps]
        self._take_steps(steps, is_own=not job.is_subagent)
        self._learn_from(steps, len(steps), is_own=not job.is_subagent)
        for path in self._offsets:
            self._take_transcript(path)
        if self._paged:
            note_read_by_hook(tank.store, self._paged)
        if self._has_bubble and (job.plan or job.is_whole_plan):
            from goldenfish.session.mirror import Mirror

            items = [PlanItem(**item) for item in job.plan]
            Mirror(Plan(tank), f"{job.harness}:{job.session}").apply(items, is_whole=job.is_whole_plan)
            # A transcript does not always show the plan: Codex's model may change it from within a script.
            self._recorder.take([PlanChange("", None, items, is_whole=job.is_whole_plan)], is_own=True)
        self._keep_handoff()
        if job.saves_snapshot and os.path.exists(tank.store.path(PROPOSALS)):
            from goldenfish.capture.inbox import tidy_inbox

            tidy_inbox(tank)
        tank.act_as(job.agent)  # this saves the Bubble, which must come before the job counts as done
        self._note_progress()

    def _keep_handoff(self) -> None:
        tank, job, handoff = self._tank, self._job, self._handoff
        # Tasks that have just ended still say what the handoff was about. The end of a harness's own plan does not.
        if self._has_bubble and ((in_hand := tasks_in_hand(Plan(tank).bubble)) or handoff.plan):
            handoff.task_ids = in_hand
        has_changed = to_json(handoff) != self._handoff_before
        handoff.offset = self._offsets.get(job.transcript, handoff.offset)
        if job.saves_snapshot or self._found_compaction:
            self._save_snapshot()
            remove_draft(tank.store, job.session)
        elif has_changed and not handoff.is_empty:
            write_draft(tank.store, handoff)

    def _save_snapshot(self) -> None:
        tank = self._tank
        recorded = {} if self._handoff.is_empty else orjson.loads(to_json(self._handoff))
        # Pruning needs the index brought up to date once more, so it is done only where there can be too many.
        may_overflow = len(tank.stored.live(Snapshot)) >= tank.config.retention_snapshots
        job = self._job
        worktree = job.worktree if tank.keeps_sessions_private and job.worktree != MAIN_WORKTREE else None
        draft = Snapshot(source=f"hook:{job.harness}", recorded=recorded, worktree=worktree)
        if self._has_bubble:
            snapshots.save(Plan(tank), draft)
        else:
            snapshot = tank.new(draft.but(title=f"Session of {job.agent}", agent=job.agent))
            tank.save([snapshot], gathered=[snapshot.id])
        if may_overflow and not tank.config.git_commit_sessions:
            snapshots.prune(tank)

    def _take_transcript(self, path: str) -> None:
        reading, is_own = self._read(path), path == self._job.transcript
        self._offsets[path] = reading.offset
        first_line, redact = reading.first_new_line, self._tank.redactor()
        found = turns_of(reading.steps, self._harness, path, self._job.session, first_line=first_line, redact=redact)
        self._paged += page_in(self._tank, [body for _, body in found])
        self._take_steps(reading.new_steps, is_own=is_own)
        self._learn_from(reading.steps, len(reading.new_steps), is_own=is_own)

    def _learn_from(self, steps: list[Step], new: int, *, is_own: bool) -> None:
        """Propose what the last `new` steps teach. A fault in that must not keep the dialogue from being stored."""
        if not new:
            return
        from goldenfish.capture.lessons import lessons_in

        try:
            if lessons := lessons_in(steps, new, is_users=is_own):
                from goldenfish.capture.proposing import propose

                propose(self._tank, lessons, self._job.session)
        except Exception as fault:
            if isinstance(fault, OSError) or (isinstance(fault, GoldenfishError) and fault.code == "busy"):
                raise
            log_fault(self._tank.store, "learning from a session", fault)

    def _read(self, path: str) -> Reading:
        try:
            return read_from(path, self._offsets[path], self._harness.reader())
        except OSError as fault:  # the harness's file, which no later try would read either
            with suppress(OSError):
                log_fault(self._tank.store, f"{self._job.harness} transcript", fault)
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
        with changing_roster(self._tank) as roster:
            if session := roster.sessions.get(self._job.session):
                session.offsets |= self._offsets
                if self._found_compaction:
                    session.told_to.pop("", None)
