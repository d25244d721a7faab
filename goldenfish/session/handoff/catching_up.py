"""Reading the rest of a transcript for its handoff alone, which is far quicker than storing it."""

import os

from goldenfish.harnesses import NAMES, harness_named
from goldenfish.harnesses.harness import Harness
from goldenfish.harnesses.steps import Step
from goldenfish.harnesses.transcripts import read_from
from goldenfish.limits import MEGABYTE
from goldenfish.session.handoff.recording import Recorder
from goldenfish.session.handoff.state import Handoff
from goldenfish.session.packed_steps import unpack
from goldenfish.session.roster import Session
from goldenfish.session.spool import Job
from goldenfish.tank import Tank

# Of more than this only the end is read, so that a start stays well within the time that a harness gives it.
_MOST_BYTES = 64 * MEGABYTE


def catch_up(tank: Tank, handoff: Handoff, session: Session, jobs: list[Job]) -> None:
    """Add a session's steps to its handoff from the waiting jobs and its transcripts, and write nothing."""
    if session.harness not in NAMES:
        return
    harness, recorder = harness_named(session.harness), Recorder(tank, handoff, session)
    for job in jobs:
        if job.session == handoff.session:
            recorder.take([unpack(body) for body in job.steps], is_own=not job.is_subagent)
    start = max(handoff.offset, session.offsets.get(session.transcript, 0))
    recorder.take(_steps_from(session.transcript, start, harness), is_own=True)
    for path in harness.subagent_transcripts(session.transcript, handoff.session):
        recorder.take(_steps_from(path, session.offsets.get(path, 0), harness), is_own=False)


def _steps_from(path: str, offset: int, harness: Harness) -> list[Step]:
    try:
        return read_from(path, max(offset, os.path.getsize(path) - _MOST_BYTES), harness.reader()).new_steps
    except OSError:
        return []
