"""What a harness's module needs to find the transcripts of earlier sessions, among those of every other project."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

from goldenfish.core.text.jsonl import Line, read_lines
from goldenfish.formats.harnesses.steps import Json, as_object, as_text
from goldenfish.store.discovery import STORE_NAME, is_in_project
from goldenfish.store.git import find_worktree
from goldenfish.store.store import Store

# A transcript says where it was written within so many of its first lines.
_OPENING_LINES = 200
# Where harnesses and people put a worktree inside the project, as in `.claude/worktrees/NAME`.
_NESTED_WORKTREE = r".*[/\\]\.?worktrees[/\\][^/\\]+"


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

    def __init__(self, store: Store) -> None:
        self.environment: Mapping[str, str] = store.caller.environment
        self.home = store.caller.home
        self.warn = store.warn
        self._worktree = worktree = store.worktree
        siblings = worktree.siblings() if worktree else []
        self._tops = [store.project, *(each.top for each in siblings if not each.is_replaced)]
        # In a monorepo, the project is the folder that holds its store.
        beside, name = os.path.split(store.place_in_project)
        self._place = beside if name == STORE_NAME else ""
        self.project_folders = [os.path.normpath(os.path.join(top, self._place)) for top in self._tops]
        self._verdicts: dict[str, str | None] = {}

    def worktree_of(self, working_folder: object, commit: str = "", remote: str = "") -> str | None:
        """Find the root of the worktree in which a session ran, or None if the session was not this project's.

        Git forgets a worktree that is removed. The `commit` and `remote` that a session recorded can vouch for one.
        """
        if not isinstance(working_folder, str) or not os.path.isabs(working_folder) or "\0" in working_folder:
            return None
        if working_folder not in self._verdicts:
            self._verdicts[working_folder] = self._top_of(os.path.realpath(working_folder))
        if not self._verdicts[working_folder] and commit and self._was_ours(working_folder, commit, remote):
            return working_folder
        return self._verdicts[working_folder]

    def _top_of(self, folder: str) -> str | None:
        tops = self._tops
        nested = re.match(_NESTED_WORKTREE, folder)
        has_gone = nested and not os.path.exists(nested[0])
        if nested and has_gone and any(is_in_project(nested[0], each) for each in (*tops, *self.project_folders)):
            tops = [nested[0]]
        holding = (top for top in tops if is_in_project(folder, os.path.join(top, self._place)))
        return max(holding, key=len, default=None)

    def _was_ours(self, folder: str, commit: str, remote: str) -> bool:
        worktree = self._worktree
        if not worktree or self._place or os.path.exists(folder) or find_worktree(folder, self.environment):
            return False
        is_known = commit.isalnum() and worktree.ask("cat-file", "-t", commit) == "commit"
        return is_known and remote == (worktree.ask("remote", "get-url", "origin") or "")

    def paths(self, folder: str, pattern: str) -> list[str]:
        return sorted(os.path.join(folder, name) for name in glob.glob(pattern, root_dir=folder))

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self.warn(f"{name} was not read: {getattr(error, 'strerror', None) or error}")


def opening_entry(path: str, is_wanted: Callable[[Json], object]) -> Json:
    """Find an entry near the start of a file. Raises ValueError if damage may be why there is none."""
    problem = None
    for line in islice(_lines_in(path), _OPENING_LINES):
        if is_wanted(entry := as_object(line.value)):
            return entry
        problem = problem or line.problem
    if problem:
        raise ValueError(problem)
    return {}


def transcript_in(path: str, worktree: str, start: object, *, is_subagent: bool) -> Transcript:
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
