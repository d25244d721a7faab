"""What a harness's module needs to find the transcripts of earlier sessions, among those of every other project."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

from goldenfish.core.caller import Caller
from goldenfish.core.text.jsonl import Line, read_lines
from goldenfish.formats.loose import Json, as_object, as_text

# A transcript says where it was written within so many of its first lines.
_OPENING_LINES = 200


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
        self.environment, self.home, self.warn = caller.environment, caller.home, caller.warn

    def worktree_of(self, working_folder: object, commit: str = "", remote: str = "") -> str | None:
        """Find the root of the worktree in which a session ran, or None if the session was not this project's."""
        raise NotImplementedError

    def paths(self, folder: str, pattern: str) -> list[str]:
        return sorted(os.path.join(folder, name) for name in glob.glob(pattern, root_dir=folder))

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self.warn(f"{name} was not read: {getattr(error, 'strerror', None) or error}")

    def opening_entry(self, path: str, is_wanted: Callable[[Json], object]) -> Json:
        """Find an entry near the start of a file. Raises ValueError if damage may be why there is none."""
        problem = None
        for line in islice(_lines_in(path), _OPENING_LINES):
            if is_wanted(entry := as_object(line.value)):
                return entry
            problem = problem or line.problem
        if problem:
            raise ValueError(problem)
        return {}

    def transcript_in(self, path: str, worktree: str, start: object, *, is_subagent: bool) -> Transcript:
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
