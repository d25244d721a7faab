"""Finding the transcripts of a project's earlier sessions, among those of every other, in each harness's own folder.

Cursor's do not record their working folder, so they are not looked for.
"""

import glob
import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from hashlib import sha256
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from goldenfish.core.caller import Caller
from goldenfish.core.text.jsonl import Line, read_lines
from goldenfish.formats.harnesses import subagent_transcripts, user_folder
from goldenfish.formats.harnesses.steps import unpacked
from goldenfish.formats.loose import Json, as_object, as_text

# A transcript says where it was written within so many of its first lines.
_OPENING_LINES = 200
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
    """A search for one project's transcripts. A file that cannot be read gets a warning, and spoils no other."""

    # The project's folder in each worktree.
    project_folders: list[str]

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def worktree_of(self, working_folder: object, commit: str = "", remote: str = "") -> str | None:
        """Find the root of the worktree in which a session ran, or None if the session was not this project's."""
        raise NotImplementedError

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

    def _of_claude_code(self, folder: str) -> Iterator[Transcript]:
        """A project's folder is named for its path, but `/a/b-c` and `/a/b/c` get one name. So each file is asked."""
        for path in _paths(folder, "projects/*/*.jsonl"):
            with self.reading(path):
                opening = _opening_entry(path, lambda entry: entry.get("cwd"))
                if worktree := self.worktree_of(opening.get("cwd")):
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
                git = as_object(header.get("git"))
                commit, remote = as_text(git.get("commit_hash")), as_text(git.get("repository_url"))
                if worktree := self.worktree_of(header.get("cwd"), commit, remote):
                    is_subagent = bool(header.get("parent_thread_id")) or "subagent" in as_object(header.get("source"))
                    yield _transcript_in(path, worktree, opening.get("timestamp"), is_subagent=is_subagent)

    def _of_gemini(self, folder: str) -> Iterator[Transcript]:
        owners = self._gemini_owners(folder)
        for chats in _paths(folder, "tmp/*/chats"):
            if worktree := self.worktree_of(owners.get(Path(chats).parent.name)):
                for path in _paths(chats, "session-*.json", "session-*.jsonl", "*/*.jsonl"):
                    with self.reading(path):
                        header = _opening_entry(path, lambda entry: entry.get("sessionId"))
                        is_subagent = os.path.dirname(path) != chats or header.get("kind") == "subagent"
                        yield _transcript_in(path, worktree, header.get("startTime"), is_subagent=is_subagent)

    def _gemini_owners(self, folder: str) -> dict[str, str]:
        """Give the project of each folder of chats. One says whose it is, or is in an index, or is named by a hash."""
        owners = {sha256(os.fsencode(project)).hexdigest(): project for project in self.project_folders}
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
                    if worktree := self.worktree_of(folder):
                        (signature,) = _rows(database, _SIGNATURE, id)
                        lines = partial(_messages, database, id)
                        yield Transcript(f"{database}:{id}", worktree, started_at or 0, signature, bool(parent), lines)

    def _of_copilot(self, folder: str) -> Iterator[Transcript]:
        for path in _paths(folder, "session-state/*/events.jsonl"):
            with self.reading(path):
                opening = _opening_entry(path, lambda entry: entry.get("type") == "session.start")
                if worktree := self.worktree_of(as_object(as_object(opening.get("data")).get("context")).get("cwd")):
                    yield _transcript_in(path, worktree, opening.get("timestamp"), is_subagent=False)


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
