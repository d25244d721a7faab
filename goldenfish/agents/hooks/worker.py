"""Doing what hooks leave: paging in dialogue, syncing a plan, recording the handoff and syncing the live store.

A hook does what it has time for. Otherwise this module runs as a one-off process, which exits when all is done.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from goldenfish.agents.handoffs.recording import Recorder
from goldenfish.agents.hooks.plans import PlanSync
from goldenfish.agents.hooks.quiet import Told
from goldenfish.agents.hooks.roster import Session, changing_roster, read_sessions
from goldenfish.agents.hooks.spool import Job, log_fault, read_job, waiting_jobs
from goldenfish.agents.lessons.recoveries import lessons_in
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, unless_busy
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.records.kinds import Page, Record, Snapshot, Turn
from goldenfish.core.records.values import Json, to_json, to_plain
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.formats.dialogue import turns_of, unpack
from goldenfish.formats.harnesses.reader import bytes_to_read
from goldenfish.formats.harnesses.steps import Compaction, PlanChange, PlanItem, Rewind, Step
from goldenfish.live import open_live_store
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.flows.forgetting import REWOUND
from goldenfish.protocol.gravel import snapshots
from goldenfish.protocol.gravel.handoff import handoff_so_far, remove_draft, tasks_in_hand, write_draft
from goldenfish.protocol.gravel.pages import SUMMARY_TOKENS, into_pages
from goldenfish.protocol.gravel.summaries import extract, speech_in, statements_in
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import key
from goldenfish.store import disk
from goldenfish.store.inbox import Bookmarks
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.state import PRIVATE, PROPOSALS, SPOOL

# A worker that is about to exit may have missed the newest job, so the next gives it a moment to go.
_HANDOVER_SECONDS = 1.0
# After this long behind someone's lock, the jobs are left to the next hook or command.
_MOST_SECONDS = 600
# A plan that so many later sessions have left alone has been given up.
_SESSIONS_TO_GIVE_UP = 3
# A page is a file, and every command looks at every file. So new turns join the last page until it has this many.
_FULL_PAGE = 200


def main(root: str, agent: str) -> None:
    """`agent` is the one of whose leases and handoff any live store should hear."""
    from goldenfish.live.client import Live  # heavy, and a hook that does its own jobs needs none of it

    store = Workspace(Caller(root)).store
    if store.can_write_private and waiting_jobs(store):  # the lock keeps a second worker out
        with suppress(GoldenfishError), disk.locked(store.path(SPOOL), folder=True, timeout=_HANDOVER_SECONDS):
            deadline = time.monotonic() + _MOST_SECONDS
            while waiting_jobs(store) and time.monotonic() < deadline:
                with unless_busy():
                    finish_jobs(Workspace(Caller(store.root), open_live_store=open_live_store))
    workspace = Workspace(Caller(root, agent), open_live_store=open_live_store)
    if isinstance(workspace.live, Live):
        workspace.live.try_to_sync(workspace, None, "everyone")
        _ = workspace.live_shards  # this indexes what has arrived, for which a hook may have no time


def finish_jobs(workspace: Workspace, *, most_bytes: int | None = None) -> None:
    """Do the waiting jobs in order, each in a transaction of its own.

    Raises `busy` if the store is, or at a job with more than `most_bytes` of transcript to read. That job stays, as
    does one that the disk refuses. One that can never be done is logged as a fault, so that it blocks no other.
    """
    agent = workspace.agent
    for path in waiting_jobs(workspace.store):
        try:
            with _logging_faults(workspace, "a job in the spool"):
                _finish(workspace, path, most_bytes)
            workspace.store.delete(path)
        finally:
            workspace.act_as(agent)


@contextmanager
def _logging_faults(workspace: Workspace, doing: str) -> Iterator[None]:
    """Only a fault that may pass is raised."""
    try:
        yield
    except Exception as fault:
        if isinstance(fault, OSError) or (isinstance(fault, GoldenfishError) and fault.code == "busy"):
            raise
        log_fault(workspace.store, doing, fault)


def _finish(workspace: Workspace, path: str, most_bytes: int | None) -> None:
    job = read_job(workspace.store, path)
    if not job:
        return
    size = sum(bytes_to_read(transcript, offset) for transcript, offset in _offsets(workspace, job).items())
    if most_bytes is not None and size > most_bytes:
        raise GoldenfishError("busy", "there is more to read than a hook has time for")
    if not (size or job.turns or job.steps or job.saves_snapshot or job.plan or job.is_whole_plan):
        return
    _ = workspace.stored  # any index is built now, and not while others wait for the lock
    with workspace.writing():
        if read_job(workspace.store, path):  # unless the lock's last holder did it
            workspace.act_as(job.agent)
            _Checkpoint(workspace, job).write()
            workspace.store.delete(path)  # before the lock's next holder looks


def _offsets(workspace: Workspace, job: Job) -> dict[str, int]:
    """Say how far each of a job's transcripts has been read."""
    session = read_sessions(workspace.store).get(job.session)
    known = session.offsets if session else {}
    return {path: known.get(path, 0) for path in (job.transcript, *job.subagent_transcripts) if path}


class _Checkpoint:
    """One job's transaction."""

    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace = workspace
        self._job = job
        self._offsets = _offsets(workspace, job)
        self._found_compaction = False
        self._paged: list[Turn] = []
        self._handoff = handoff_so_far(workspace, job.session)
        self._handoff.worktree = job.worktree
        # A removed worktree's job is done in another, whose Bubble has no part in it.
        self._has_bubble = job.worktree == workspace.store.worktree_key
        self._handoff_before = to_json(self._handoff)
        self._sessions = read_sessions(workspace.store)
        known = self._sessions.get(job.session) or Session(agent=job.agent, seen_at=workspace.now)
        session = Session(agent=job.agent, harness=job.harness, seen_at=known.seen_at, branch=known.branch)
        self._recorder = Recorder(workspace, self._handoff, session)

    def write(self) -> None:
        workspace, job = self._workspace, self._job
        self._paged += _page_in(workspace, job.turns)
        steps = [unpack(body) for body in job.steps]
        self._take_steps(steps, steps, is_own=not job.is_subagent)
        for path in self._offsets:
            self._take_transcript(path)
        if self._paged:  # the rules have run on these turns' real steps, so `reflect` need not
            bookmarks = Bookmarks(workspace.store)
            bookmarks.note_read("rules", self._paged)
            bookmarks.save()
        if self._has_bubble and (job.plan or job.is_whole_plan):
            items = [PlanItem(**item) for item in job.plan]
            PlanSync(Plan(workspace), f"{job.harness}:{job.session}").apply(items, is_whole=job.is_whole_plan)
            # A transcript does not always show the plan: Codex's model may change it from within a script.
            self._recorder.take([PlanChange("", None, items, is_whole=job.is_whole_plan)], is_own=True)
        if self._has_bubble and (job.saves_snapshot or self._recorder.has_dropped_plan):
            self._drop_old_plans()
        self._keep_handoff()
        if job.saves_snapshot and os.path.exists(workspace.store.path(PROPOSALS)):
            from goldenfish.agents.lessons.proposing import tidy_proposals  # the end of a turn is spared it

            tidy_proposals(workspace)
        workspace.act_as(job.agent)  # this saves the Bubble, which must come before the job counts as done
        if self._offsets:
            self._note_progress()

    def _drop_old_plans(self) -> None:
        """The roster is in the order last seen, so this needs no clock."""
        job = self._job
        here = {id: each for id, each in self._sessions.items() if each.worktree == job.worktree}
        ended = [id for id, each in here.items() if each.has_ended]
        recent = {job.session, *here} - set(ended[:-_SESSIONS_TO_GIVE_UP])
        titles = [item.title for item in self._handoff.plan] if self._recorder.has_dropped_plan else None
        PlanSync(Plan(self._workspace), f"{job.harness}:{job.session}").drop_all_but(recent, titles)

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
        workspace, job = self._workspace, self._job
        recorded = {} if self._handoff.is_empty else to_plain(self._handoff)
        # Pruning needs the index brought up to date once more, so it is done only where there can be too many.
        may_overflow = len(workspace.stored.live(Snapshot)) >= workspace.config.retention_snapshots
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
        workspace, job = self._workspace, self._job
        try:
            reading = self._recorder.read(path, self._offsets[path])
        except OSError as fault:  # the harness's file, which no later try would read either
            with suppress(OSError):
                log_fault(workspace.store, f"{job.harness} transcript", fault)
            return
        self._offsets[path] = reading.offset
        if rewound := [step for each in reading.new_steps if isinstance(each, Rewind) for step in each.steps]:
            _take_back(workspace, [body for _, body in turns_of(rewound, job.harness, path, job.session)])
        first_line, redact = reading.first_new_line, workspace.redactor()
        found = turns_of(reading.steps, job.harness, path, job.session, first_line=first_line, redact=redact)
        self._paged += _page_in(workspace, [body for _, body in found])
        self._take_steps(reading.steps, reading.new_steps, is_own=path == job.transcript)

    def _take_steps(self, steps: list[Step], new: list[Step], *, is_own: bool) -> None:
        """Record the `new` steps, and propose what they teach. Unless `is_own`, they are a subagent's.

        Those from a file are not yet redacted. A call whose result came late is given again, with that result.
        """
        self._recorder.take(new, is_own=is_own)
        if is_own and self._job.harness == "gemini":  # it has no event for each compaction
            self._found_compaction |= any(isinstance(step, Compaction) for step in new)
        with _logging_faults(self._workspace, "learning from a session"):  # the dialogue is stored all the same
            if new and (lessons := lessons_in(steps, len(new), is_users=is_own)):
                from goldenfish.agents.lessons.proposing import propose  # much to load, and few turns teach anything

                propose(self._workspace, lessons, self._job.session)

    def _note_progress(self) -> None:
        with changing_roster(self._workspace) as roster:
            if session := roster.sessions.get(self._job.session):
                session.offsets |= self._offsets
                if self._found_compaction:
                    Told(self._workspace.store.places, self._job.session).forget()


def _page_in(workspace: Workspace, bodies: list[Json]) -> list[Turn]:
    """Store and give the turns that the store lacks. The ids are those that `import` gives the same turns."""
    if not bodies:
        return []
    by_id = {id_for_ref(Turn.kind, body["ref"]): body for body in bodies}
    known, redactor = workspace.stored.get_many(by_id), workspace.redactor(for_dialogue=True)
    new = (_decoded(workspace, body | {"id": id}) for id, body in by_id.items() if id not in known)
    turns = [with_texts_changed(turn, redactor) for turn in new]
    sessions = dict.fromkeys(turn.session for turn in turns)
    pages = [page for each in sessions for page in _pages(workspace, [turn for turn in turns if turn.session == each])]
    if records := [record for page, paged in pages for record in (page, *paged)]:
        workspace.save(records, gathered={record.id for record in records})
    return [turn for _, paged in pages for turn in paged]


def _decoded(workspace: Workspace, body: Json) -> Turn:
    try:
        turn = decode(body | {"scope": workspace.scope})
    except GoldenfishError:  # a time that cannot be read is no reason to lose the words
        turn = decode(body | {"scope": workspace.scope, "created_at": None})
    turn.created_at = turn.updated_at = turn.created_at or workspace.stamp
    return cast(Turn, turn)


def _pages(workspace: Workspace, turns: list[Turn]) -> list[tuple[Page, list[Turn]]]:
    """Page one session's turns. Only a private page is added to, since any other may be a tracked file."""
    earlier = workspace.stored.live(Page, key("session", turns[0].session))
    last = max(earlier, key=lambda page: page.last_seq, default=None)
    for seq, turn in enumerate(turns, last.last_seq + 1 if last else 1):
        turn.seq = seq
    is_private = last and os.path.exists(workspace.store.path(PRIVATE + last.home()))
    has_room = last and last.scope == workspace.scope and last.turn_count + len(turns) <= _FULL_PAGE
    if not (last and has_room and is_private and workspace.keeps_sessions_private):
        return into_pages(turns, extract)
    longer = last.but(
        summary=extract([*statements_in(last.summary or ""), *speech_in(turns)], SUMMARY_TOKENS),
        turn_count=last.turn_count + len(turns),
        last_seq=turns[-1].seq,
        created_at=turns[-1].created_at,
        updated_at=workspace.stamp,
    )
    return [(longer, [turn.but(page=last.id) for turn in turns])]


def _take_back(workspace: Workspace, bodies: list[Json]) -> None:
    """Forget those of these turns that are stored, and sum up their pages without them."""
    stored = workspace.stored.get_many(id_for_ref(Turn.kind, body["ref"]) for body in bodies)
    turns = [each.record for each in stored.values() if isinstance(each.record, Turn) and not each.record.forgotten_at]
    changed: list[Record] = [
        workspace.revise(each, forgotten_at=workspace.stamp, forgotten_reason=REWOUND) for each in turns
    ]
    for page in workspace.stored.get_many({turn.page for turn in turns if turn.page}).values():
        rest = [turn for turn in workspace.stored.live(Turn, key("page", page.id)) if turn.id not in stored]
        rest.sort(key=lambda turn: turn.seq or 0)
        changed.append(workspace.revise(page.record, summary=extract(speech_in(rest), SUMMARY_TOKENS)))
    if changed:
        workspace.save(changed)


if __name__ == "__main__":
    main(*sys.argv[1:])
