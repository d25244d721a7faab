"""This project's earlier sessions: finding their transcripts among all in each harness's own folder, and reading them.

Cursor's do not record their working folder, so they are not looked for.
"""

import glob
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cache, partial
from hashlib import sha256
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from goldenfish.agents.hooks.boundaries import Switch
from goldenfish.agents.lessons.recoveries import Lesson, lessons_in
from goldenfish.agents.lessons.remembering import Remembered
from goldenfish.agents.reflection.extractor import OPENING
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.records.kinds import Turn
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line, read_lines
from goldenfish.formats import as_object, as_text
from goldenfish.formats.dialogue import turns_of
from goldenfish.formats.harnesses import subagent_transcripts, user_folder
from goldenfish.formats.harnesses.steps import Request, Step, unpacked
from goldenfish.formats.harnesses.transcripts import READERS
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.store.erasures import ERASED_MARK
from goldenfish.store.inbox import Bookmarks
from goldenfish.store.places import is_in_project
from goldenfish.store.state import STORE_NAME
from goldenfish.store.store import Store
from goldenfish.store.worktree import find_worktree

# A transcript says where it was written within so many of its first lines.
_OPENING_LINES = 200
# Where harnesses and people put a worktree inside the project, as in `.claude/worktrees/NAME`.
_NESTED_WORKTREE = r".*[/\\]\.?worktrees[/\\][^/\\]+"
# The lock is held while a batch is written, and a hook waits for it only a moment.
_TURNS_A_BATCH = 2000
_CODEX_ROLLOUTS = ("sessions/*/*/*/rollout-*", "sessions/rollout-*", "archived_sessions/rollout-*")
# Queries of OpenCode's database.
_SESSIONS = "SELECT id, directory, parent_id, CAST(time_created AS INTEGER) / 1000.0 FROM session"
_SIGNATURE = "SELECT coalesce(max(time_updated), 0), count(*) FROM part WHERE session_id = ?"
_PARTS = """
    SELECT message.id, message.data, part.id, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


class Transcript(NamedTuple):
    """One earlier session. `name` is its file, or its place in a database. `signature` changes whenever it does."""

    name: str
    worktree: str
    started_at: float
    signature: tuple[int, int]
    is_subagent: bool
    lines: Callable[[], Iterator[Line]]


class Search:
    """Tells this project's transcripts by the folder in which each session ran. A bad file gets only a warning."""

    def __init__(self, store: Store) -> None:
        self._caller = store.caller
        self._worktree = worktree = store.worktree
        siblings = worktree.siblings() if worktree else []
        self._tops = [store.project, *(each.top for each in siblings if not each.is_replaced)]
        # In a monorepo, the project is the folder that holds its store.
        beside, name = os.path.split(store.place_in_project)
        self._place = beside if name == STORE_NAME else ""
        self._project_folders = [os.path.normpath(os.path.join(top, self._place)) for top in self._tops]
        # Many transcripts name one folder, and each look walks up from it once for each worktree.
        self._top_of = cache(self._find_top)

    def transcripts(self) -> list[tuple[Transcript, str]]:
        """List each with its harness."""
        home, environment = self._caller.home, self._caller.environment
        found = {
            "claude-code": self._of_claude_code(user_folder("claude-code", home, environment)),
            "codex": self._of_codex(user_folder("codex", home, environment)),
            "gemini": self._of_gemini(user_folder("gemini", home, environment)),
            "opencode": self._of_opencode(environment.get("XDG_DATA_HOME") or os.path.join(home, ".local", "share")),
            "copilot": self._of_copilot(user_folder("copilot", home, environment)),
        }
        return [(each, harness) for harness, transcripts in found.items() for each in transcripts]

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self._caller.warn(f"{name} was not read: {getattr(error, 'strerror', None) or error}")

    def _worktree_of(self, working_folder: object) -> str | None:
        """Find the root of the worktree in which a session ran, or None if the session was not this project's."""
        if not _is_full_path(working_folder):
            return None
        return self._top_of(working_folder)

    def _find_top(self, working_folder: str) -> str | None:
        folder, tops = os.path.realpath(working_folder), self._tops
        nested = re.match(_NESTED_WORKTREE, folder)
        has_gone = nested and not os.path.exists(nested[0])
        if nested and has_gone and any(is_in_project(nested[0], each) for each in (*tops, *self._project_folders)):
            tops = [nested[0]]
        holding = (top for top in tops if is_in_project(folder, os.path.join(top, self._place)))
        return max(holding, key=len, default=None)

    def _removed_worktree(self, folder: object, git: Json) -> str | None:
        """Git forgets a removed worktree. The commit and the remote that a session recorded can vouch for it."""
        worktree, commit = self._worktree, as_text(git.get("commit_hash"))
        if not worktree or self._place or not commit.isalnum() or not _is_full_path(folder) or os.path.exists(folder):
            return None
        if find_worktree(folder, self._caller.environment) or worktree.ask("cat-file", "-t", commit) != "commit":
            return None
        remote = worktree.ask("remote", "get-url", "origin") or ""
        return folder if as_text(git.get("repository_url")) == remote else None

    def _of_claude_code(self, folder: str) -> Iterator[Transcript]:
        """A project's folder is named for its path, but `/a/b-c` and `/a/b/c` get one name. So each file is asked."""
        for path in _paths(folder, "projects/*/*.jsonl"):
            with self.reading(path):
                opening = _opening_entry(path, lambda entry: entry.get("cwd"))
                if worktree := self._worktree_of(opening.get("cwd")):
                    start = opening.get("timestamp")
                    yield _transcript_in(path, worktree, start, is_subagent=bool(opening.get("isSidechain")))
                    for each in subagent_transcripts("claude-code", path, ""):
                        with self.reading(each):
                            yield _transcript_in(each, worktree, start, is_subagent=True)

    def _of_codex(self, folder: str) -> Iterator[Transcript]:
        paths = _paths(folder, *_CODEX_ROLLOUTS)
        if compressed := sum(path.endswith(".zst") for path in paths):
            self._caller.warn(f"{compressed} compressed rollouts in {folder} were not read; `unzstd` unpacks them")
        for path in (path for path in paths if path.endswith(".jsonl")):
            with self.reading(path):
                opening = _opening_entry(path, lambda entry: entry.get("type") == "session_meta")
                header = as_object(opening.get("payload"))
                cwd, git = header.get("cwd"), as_object(header.get("git"))
                if worktree := self._worktree_of(cwd) or self._removed_worktree(cwd, git):
                    is_subagent = bool(header.get("parent_thread_id")) or "subagent" in as_object(header.get("source"))
                    yield _transcript_in(path, worktree, opening.get("timestamp"), is_subagent=is_subagent)

    def _of_gemini(self, folder: str) -> Iterator[Transcript]:
        owners = self._gemini_owners(folder)
        for chats in _paths(folder, "tmp/*/chats"):
            if worktree := self._worktree_of(owners.get(Path(chats).parent.name)):
                for path in _paths(chats, "session-*.json", "session-*.jsonl", "*/*.jsonl"):
                    with self.reading(path):
                        header = _opening_entry(path, lambda entry: entry.get("sessionId"))
                        is_subagent = os.path.dirname(path) != chats or header.get("kind") == "subagent"
                        yield _transcript_in(path, worktree, header.get("startTime"), is_subagent=is_subagent)

    def _gemini_owners(self, folder: str) -> dict[str, str]:
        """Give the project of each folder of chats. One says whose it is, or is in an index, or is named by a hash."""
        owners = {sha256(os.fsencode(project)).hexdigest(): project for project in self._project_folders}
        for path in _paths(folder, "projects.json"):
            with self.reading(path):
                projects = as_object(as_object(json.loads(Path(path).read_bytes())).get("projects"))
                owners |= {as_text(name): owner for owner, name in projects.items()}
        for path in _paths(folder, "tmp/*/.project_root"):
            with self.reading(path):
                owners[Path(path).parent.name] = Path(path).read_text(encoding="utf-8").strip()
        return owners

    def _of_opencode(self, data_folder: str) -> Iterator[Transcript]:
        for database in _paths(data_folder, "opencode/opencode*.db"):
            with self.reading(database):
                for id, folder, parent, started_at in _rows(database, _SESSIONS):
                    if worktree := self._worktree_of(folder):
                        (signature,) = _rows(database, _SIGNATURE, id)
                        lines = partial(_messages, database, id)
                        yield Transcript(f"{database}:{id}", worktree, started_at or 0, signature, bool(parent), lines)

    def _of_copilot(self, folder: str) -> Iterator[Transcript]:
        for path in _paths(folder, "session-state/*/events.jsonl"):
            with self.reading(path):
                opening = _opening_entry(path, lambda entry: entry.get("type") == "session.start")
                if worktree := self._worktree_of(as_object(as_object(opening.get("data")).get("context")).get("cwd")):
                    yield _transcript_in(path, worktree, opening.get("timestamp"), is_subagent=False)


def _is_full_path(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and os.path.isabs(value) and "\0" not in value


def _paths(folder: str, *patterns: str) -> list[str]:
    return [os.path.join(folder, name) for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=folder))]


def _opening_entry(path: str, is_wanted: Callable[[Json], object]) -> Json:
    """Find an entry near the start of a file. Raises ValueError if damage may be why there is none."""
    problem = None
    for line in islice(_lines_in(path), _OPENING_LINES):
        if is_wanted(entry := as_object(line.value)):
            return entry
        problem = problem or line.problem
    if problem:
        raise ValueError(problem)
    return {}


def _transcript_in(path: str, worktree: str, start: object, *, is_subagent: bool) -> Transcript:
    """`start` is the time that the file records. Its own time serves in place of that, though a copy resets it."""
    status = os.stat(path)
    try:
        started_at = datetime.fromisoformat(as_text(start)).timestamp()
    except (ValueError, OverflowError):
        started_at = status.st_mtime
    signature = status.st_mtime_ns, status.st_size
    return Transcript(path, worktree, started_at, signature, is_subagent, partial(_lines_in, path))


def _lines_in(path: str) -> Iterator[Line]:
    if os.path.exists(path) and not os.path.isfile(path):  # a named pipe would never open
        raise ValueError("not a regular file")
    with open(path, "rb") as stream:
        yield from read_lines(stream)


def _messages(database: str, session: str) -> Iterator[Line]:
    """Give each message as OpenCode's plugin would send it. The database keeps the ids apart from the rest."""
    by_message = groupby(_rows(database, _PARTS, session), key=lambda row: row[:2])
    for number, ((id, data), rows) in enumerate(by_message, 1):
        info = as_object(unpacked(data)) | {"id": id, "sessionID": session}
        parts = [as_object(unpacked(part)) | {"id": part_id} for _, _, part_id, part in rows]
        yield Line(number, b"", {"info": info, "parts": parts})


def _rows(database: str, query: str, *values: str) -> list[Any]:
    """It only reads. Raises ValueError for a database that is damaged, or laid out in another way."""
    import sqlite3  # heavy

    address = f"{Path(os.path.abspath(database)).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise ValueError(str(error)) from None


class EarlierSession:
    """A transcript that has been read. `turns` has the bodies of its turns, by line."""

    def __init__(self, workspace: Workspace, harness: str, transcript: Transcript) -> None:
        self._workspace, self._harness, self.transcript = workspace, harness, transcript
        steps = self._steps()
        if any(isinstance(step, Request) and OPENING in step.text for step in steps[:1]):
            steps = []  # the extractor's own session
        self.turns = list(turns_of(steps, harness, transcript.name, "", redact=workspace.redactor()))
        # A fork starts with its parent's turns, so the last turn names the session.
        self.id = str(self.turns[-1][1]["session"]) if self.turns else ""
        self._lessons = lessons_in(steps, is_users=not transcript.is_subagent)

    def _steps(self) -> list[Step]:
        workspace, name = self._workspace, self.transcript.name
        reader, damaged = READERS[self._harness](), []
        for line in self.transcript.lines():
            if line.problem:
                damaged.append(line)
            else:
                reader.feed(as_object(line.value), line.number)
        if damaged:
            workspace.warn(f"{name}:{damaged[0].number}: {damaged[0].problem}; the sound lines were read")
        return Switch(workspace.store.places, workspace.caller.environment).allowed(reader.steps, "", name)

    def last_turns(self) -> list[Turn]:
        """Find the stored turn with which the transcript ends."""
        return [entry.record for entry in self._stored(self.turns[-1:]) if isinstance(entry.record, Turn)]

    def lessons(self) -> Iterator[Lesson]:
        """The transcript still has what the user has erased or forgotten here, and no proposal may bring that back."""
        for each in self._lessons:
            steps = [each.request] if isinstance(each, Remembered) else [each.failed.step, each.passed.step]
            if not any(map(_is_withdrawn, self._stored(turns_of(steps, self._harness, self.transcript.name, "")))):
                yield each

    def _stored(self, turns: Iterable[tuple[int, Json]]) -> Iterable[Entry]:
        return self._workspace.stored.get_many(id_for_ref(Turn.kind, body["ref"]) for _, body in turns).values()


def _is_withdrawn(entry: Entry) -> bool:
    return bool(entry.is_erased or entry.record.forgotten_at or ERASED_MARK in entry.record.body_text())


def earlier_sessions(workspace: Workspace, bookmarks: Bookmarks) -> Iterator[list[EarlierSession]]:
    """Read each transcript that is new or has changed, oldest first, and give them in batches."""
    workspace.caller.progress("Looking for earlier transcripts")
    search = Search(workspace.store)
    found = search.transcripts()
    if not found:
        workspace.warn(f"no harness has an earlier transcript of {workspace.store.project}")
    changed = [(each, harness) for each, harness in found if not bookmarks.has_transcript(each.name, each.signature)]
    changed.sort(key=lambda pair: (pair[0].started_at, pair[0].is_subagent, pair[0].signature))
    batch: list[EarlierSession] = []
    for number, (transcript, harness) in enumerate(changed, 1):
        workspace.caller.progress(f"Reading earlier transcripts: {number:,} of {len(changed):,}")
        with search.reading(transcript.name):
            batch.append(EarlierSession(workspace, harness, transcript))
        if batch and (number == len(changed) or sum(len(each.turns) for each in batch) >= _TURNS_A_BATCH):
            yield batch
            batch = []
