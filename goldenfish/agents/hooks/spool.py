"""The spool: work that a hook has promised, one file a job, written with no lock.

A hook may be killed at any moment, or find the store locked. Whoever next holds the lock does what is left here.
"""

import os
import time

import orjson

from goldenfish.core.records.time import stamp, system_clock
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.fitting import one_line
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.state import HOOK_FAULTS, SPOOL
from goldenfish.store.store import Store

_MOST_FAULTS, _LONGEST_FAULT = 50, 500


class Job(Value):
    """What one event leaves to be written. Every text in it has been redacted."""

    harness: str
    session: str
    agent: str
    # The key of the worktree whose Bubble and files it is about.
    worktree: str = MAIN_WORKTREE
    # The transcripts whose new part is to be paged in: the session's own, and its subagents'.
    transcript: str = ""
    subagent_transcripts: list[str] = []
    # The bodies of turns, where the harness keeps no transcript and the event brought them.
    turns: list[Json] = []
    # The steps that those turns were made from, packed, and whether they are a subagent's.
    steps: list[Json] = []
    is_subagent: bool = False
    saves_snapshot: bool = False
    # A change to the harness's own plan: its items, and whether they are the whole plan.
    plan: list[Json] = []
    is_whole_plan: bool = False


def add_job(folder: Folder, job: Job) -> None:
    # The name orders the jobs. A transcript outlasts a power cut, so its job need not.
    folder.put_document(f"{SPOOL}/{time.time_ns():020}-{os.urandom(3).hex()}.json", job)


def waiting_jobs(store: Store) -> dict[str, Job | None]:
    """Those that are this worktree's to do, oldest first. A damaged one is None, and anyone's to report."""
    jobs: dict[str, Job | None] = {}
    for path in store.documents_in(SPOOL):
        try:
            if (job := read_job(store, path)) and store.answers_for(job.worktree):
                jobs[path] = job
        except (ValueError, TypeError):
            jobs[path] = None
    return jobs


def read_job(folder: Folder, path: str) -> Job | None:
    """None where someone else has just finished it. Raises ValueError or TypeError for a damaged one."""
    data = folder.read(path)
    return None if data is None else Job(**orjson.loads(data))


def log_fault(folder: Folder, doing: str, fault: BaseException) -> None:
    """A hook must never fail aloud, so it notes its faults in a short log, which `fish doctor` shows."""
    from goldenfish.core.secrets.redaction import Redactor  # much to load, and few hooks have a fault

    message = Redactor((), for_dialogue=True)("", f"{doing}: {type(fault).__name__}: {fault}")[:_LONGEST_FAULT]
    lines = [*logged_faults(folder)[-_MOST_FAULTS:], f"{stamp(system_clock())} {one_line(message)}", ""]
    disk.replace(folder.path(HOOK_FAULTS), "\n".join(lines).encode(errors="replace"), durable=False)


def logged_faults(folder: Folder) -> list[str]:
    """A link in the log's place is not followed."""
    return [line.decode(errors="replace") for name in folder.files_of(HOOK_FAULTS) for line in folder.lines(name)]
