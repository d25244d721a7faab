"""Paging in the project's earlier transcripts from the harnesses' own folders, and learning from their steps."""

from typing import NamedTuple

from goldenfish.agents.hooks.boundaries import Switch
from goldenfish.agents.lessons.proposing import Lesson, Remembered, lessons_in
from goldenfish.agents.reflection.extractor import OPENING
from goldenfish.agents.reflection.findings import Findings
from goldenfish.agents.reflection.search import ProjectSearch
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.records.kinds import Turn
from goldenfish.core.records.values import Json
from goldenfish.formats.dialogue import turns_of
from goldenfish.formats.harnesses.history import Transcript
from goldenfish.formats.harnesses.steps import Request, Step
from goldenfish.formats.harnesses.transcripts import READERS
from goldenfish.formats.loose import as_object
from goldenfish.formats.source import Spoken
from goldenfish.protocol.upkeep.intake import Intake
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.erasures import ERASED_MARK

# The lock is held while a batch is written, and a hook waits for it only a moment.
_TURNS_A_BATCH = 2000


class _Session(NamedTuple):
    """A transcript that has been read: the bodies of its turns, by line, and what its steps teach."""

    harness: str
    transcript: Transcript
    turns: list[tuple[int, Json]]
    lessons: list[Lesson]

    @property
    def id(self) -> str:
        """A fork starts with its parent's turns, so the last turn names the session."""
        return str(self.turns[-1][1]["session"]) if self.turns else ""


def read_history(workspace: Workspace, findings: Findings) -> None:
    """Take in each transcript that is new or has changed, oldest first. No Bubble is touched."""
    workspace.caller.progress("Looking for earlier transcripts")
    search = ProjectSearch(workspace.store)
    found = search.transcripts()
    if not found:
        workspace.warn(f"no harness has an earlier transcript of {workspace.store.project}")
    changed = [pair for pair in found if not findings.bookmarks.has_transcript(pair[0].name, pair[0].signature)]
    changed.sort(key=lambda pair: (pair[0].started_at, pair[0].is_subagent, pair[0].signature))
    batch: list[_Session] = []
    for number, (transcript, harness) in enumerate(changed, 1):
        workspace.caller.progress(f"Reading earlier transcripts: {number:,} of {len(changed):,}")
        with search.reading(transcript.name):
            batch.append(_read(workspace, harness, transcript))
        if batch and (number == len(changed) or sum(len(each.turns) for each in batch) >= _TURNS_A_BATCH):
            _take_in(workspace, findings, batch)
            batch = []


def _read(workspace: Workspace, harness: str, transcript: Transcript) -> _Session:
    steps = _steps_in(workspace, harness, transcript)
    if any(isinstance(step, Request) and OPENING in step.text for step in steps[:1]):
        steps = []  # the extractor's own session
    turns = list(turns_of(steps, harness, transcript.name, "", redact=workspace.redactor()))
    return _Session(harness, transcript, turns, lessons_in(steps, is_users=not transcript.is_subagent))


def _steps_in(workspace: Workspace, harness: str, transcript: Transcript) -> list[Step]:
    reader, damaged = READERS[harness](), []
    for line in transcript.lines():
        if line.problem:
            damaged.append(line)
        else:
            reader.feed(as_object(line.value), line.number)
    if damaged:
        workspace.warn(f"{transcript.name}:{damaged[0].number}: {damaged[0].problem}; the sound lines were read")
    return Switch(workspace.store.places, workspace.caller.environment).allowed(reader.steps, "", transcript.name)


def _take_in(workspace: Workspace, findings: Findings, batch: list[_Session]) -> None:
    findings.paged += _page_in(workspace, batch, dry_run=findings.dry_run)
    with findings.writing():
        for session in batch:
            lessons = [each for each in session.lessons if not _is_withdrawn(workspace, session, each)]
            findings.learn(lessons, session.id, session.transcript.worktree)
            findings.bookmarks.note_read("rules", _last_turns(workspace, session))
            findings.bookmarks.note_transcript(session.transcript.name, session.transcript.signature)
            if session.turns and not session.transcript.is_subagent:
                findings.count_session(session.id)


def _page_in(workspace: Workspace, batch: list[_Session], *, dry_run: bool) -> int:
    """Store the turns that the store lacks, as `import` would, and count them."""
    intake = Intake(workspace)
    for session in batch:
        intake.accept(Spoken(body=body, path=session.transcript.name, line=line) for line, body in session.turns)
    if dry_run:
        return intake.write(dry_run=True, only_new=True).added
    _ = workspace.stored  # any index is built now, and not while others wait for the lock
    with workspace.writing():
        return intake.write(only_new=True).added


def _last_turns(workspace: Workspace, session: _Session) -> list[Turn]:
    """Find the stored turn with which a transcript ends."""
    entries = workspace.stored.get_many(_id_of(body) for _, body in session.turns[-1:]).values()
    return [entry.record for entry in entries if isinstance(entry.record, Turn)]


def _is_withdrawn(workspace: Workspace, session: _Session, lesson: Lesson) -> bool:
    """The transcript still has what the user has erased or forgotten here, and no proposal may bring that back."""
    steps: list[Step] = [lesson.request] if isinstance(lesson, Remembered) else [lesson.failed.step, lesson.passed.step]
    ids = [_id_of(body) for _, body in turns_of(steps, session.harness, session.transcript.name, "")]
    entries = workspace.stored.get_many(ids).values()
    return any(each.is_erased or each.record.forgotten_at or ERASED_MARK in each.record.body_text() for each in entries)


def _id_of(turn: Json) -> str:
    return id_for_ref(Turn.kind, turn["ref"])
