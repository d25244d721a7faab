"""Where a store stands in git. The common questions are answered from git's files, without starting git."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from goldenfish.core.errors import GoldenfishError
from goldenfish.store import disk

_BRANCHES = "refs/heads/"
# What HEAD says in a repository whose refs are in a reftable, which only git can read.
_REFTABLE_HEAD = "refs/heads/.invalid"
_MAIN_WORKTREE_NOTE = "goldenfish-main-worktree"
# A lock that is older was left by a crash, or is held by a commit that waits for its editor or its hooks.
_LONGEST_CHECKOUT_SECONDS = 3.0


class Worktree:
    """One checkout: `top` holds its files, `git_dir` its HEAD, and `common_dir` what all worktrees share."""

    def __init__(self, top: str, git_dir: str, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self.top = top
        self.git_dir = git_dir

    @cached_property
    def common_dir(self) -> str:
        return os.path.realpath(os.path.join(self.git_dir, _first_line(self.git_dir, "commondir")))

    @cached_property
    def _head(self) -> str:
        """A commit's hash, or `ref: ` and the name of a branch's file."""
        return _first_line(self.git_dir, "HEAD")

    @cached_property
    def branch(self) -> str | None:
        """None on a detached HEAD."""
        head = self.ask("symbolic-ref", "-q", "HEAD") if self._head.endswith(_REFTABLE_HEAD) else self._head
        return (head or "").partition(_BRANCHES)[2] or None

    @cached_property
    def commit(self) -> str | None:
        """None before the first commit."""
        found = _first_line(self.common_dir, self._head[5:]) if self._head.startswith("ref: ") else self._head
        return found if found.isalnum() else self.ask("rev-parse", "-q", "--verify", "HEAD")

    @cached_property
    def author(self) -> str | None:
        return self._environment.get("GIT_AUTHOR_NAME") or self.ask("config", "user.name")

    @property
    def is_merging(self) -> bool:
        return os.path.exists(os.path.join(self.git_dir, "MERGE_HEAD"))

    @property
    def is_replaced(self) -> bool:
        """Whether its folder was deleted without git being told, and now holds something else."""
        there = _worktree_at(self.top, self._environment)
        return os.path.exists(self.top) and not (there and there.common_dir == self.common_dir)

    def is_being_written(self) -> bool:
        """Whether git has lately locked its index, as it does for as long as it changes the files."""
        try:
            age = time.time() - os.stat(os.path.join(self.git_dir, "index.lock")).st_mtime
        except OSError:
            return False
        return abs(age) < _LONGEST_CHECKOUT_SECONDS

    def siblings(self) -> list["Worktree"]:
        """The repository's other worktrees, the main one first."""
        linked = os.path.join(self.common_dir, "worktrees")
        try:
            git_dirs = [os.path.join(linked, name) for name in sorted(os.listdir(linked))]
        except OSError:
            return []
        self.introduce_itself()
        found = [main] if (main := self._main()) else []
        for git_dir in git_dirs:
            if pointer := _first_line(git_dir, "gitdir"):
                top = os.path.realpath(os.path.join(git_dir, os.path.dirname(pointer)))
                found.append(Worktree(top, git_dir, self._environment))
        return [worktree for worktree in found if worktree.top != self.top]

    def _main(self) -> "Worktree | None":
        """None for a bare repository. A place counts only if its `.git` leads back here."""
        for place in self._places_of_main():
            worktree = _worktree_at(os.path.realpath(os.path.join(self.common_dir, place)), self._environment)
            if worktree and os.path.realpath(worktree.git_dir) == self.common_dir:
                return worktree
        return None

    def _places_of_main(self) -> Iterator[str]:
        """The place that it has noted; the usual one; and `core.worktree`, which a submodule has."""
        if noted := _first_line(self.common_dir, _MAIN_WORKTREE_NOTE):
            yield noted
        yield os.pardir
        for name in ("config", "config.worktree"):
            yield from re.findall(r'(?m)^\s*worktree\s*=\s*"?(.+?)"?\s*$', _text(self.common_dir, name))

    def introduce_itself(self) -> None:
        """Git keeps no record of where a main worktree with a separate git directory is, so that one leaves a note."""
        if self.git_dir == os.path.join(self.top, ".git") or os.path.realpath(self.git_dir) != self.common_dir:
            return
        if _first_line(self.common_dir, _MAIN_WORKTREE_NOTE) != self.top:
            with suppress(OSError):
                disk.replace(os.path.join(self.common_dir, _MAIN_WORKTREE_NOTE), os.fsencode(self.top), durable=False)

    def run(self, *arguments: str, feed: bytes = b"") -> bytes | None:
        """Git's output, or None if it fails or is not installed."""
        with suppress(GoldenfishError, ValueError):
            return self._run(arguments, feed)
        return None

    def _run(self, arguments: Sequence[str], feed: bytes = b"") -> bytes:
        from goldenfish.core.git import run_git  # a recall and a quiet hook do without it

        return run_git(self.top, arguments, self._environment, feed=feed)

    def ask(self, *arguments: str) -> str | None:
        return (self.run(*arguments) or b"").decode(errors="replace").strip() or None

    def complaint(self) -> str | None:
        """Why git will not work here at all, as when another user owns the repository. It is in git's own words."""
        try:
            self._run(["rev-parse"])
        except GoldenfishError as error:
            return error.message
        return None

    def hides(self, *folders: str) -> str | None:
        """Find which of these folders has tracked files that a sparse checkout leaves out."""
        if not os.path.exists(os.path.join(self.git_dir, "info", "sparse-checkout")):
            return None
        rows = os.fsdecode(self.run("--literal-pathspecs", "ls-files", "-tz", "--", *folders) or b"").split("\0")
        hidden = [os.path.normpath(os.path.join(self.top, row[2:])) for row in rows if row.startswith("S ")]
        return next((folder for folder in folders if any(path.startswith(folder + os.sep) for path in hidden)), None)

    def ignore_rules(self, paths: list[str]) -> dict[str, str]:
        """For each of these paths from the top that git ignores, the rule that does it, as `FILE:LINE:PATTERN`."""
        output = self.run("check-ignore", "-vz", "--stdin", feed=b"\0".join(map(os.fsencode, paths)))
        fields = (output or b"").decode(errors="replace").split("\0")
        rows = (fields[start : start + 4] for start in range(0, len(fields) - 1, 4))
        return {path: f"{file}:{line}:{pattern}" for file, line, pattern, path in rows if not pattern.startswith("!")}

    def changed_files(self, *under: str) -> list[str]:
        """What is modified, staged or untracked, relative to the top."""
        listing = self.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *under)
        return [item[3:] for item in (listing or b"").decode(errors="replace").split("\0") if item]


def find_worktree(folder: str, environment: Mapping[str, str]) -> Worktree | None:
    """The worktree that a folder lies in."""
    while not (worktree := _worktree_at(folder, environment)):
        folder, name = os.path.split(folder)
        if not name:
            return None
    return worktree


def _worktree_at(top: str, environment: Mapping[str, str]) -> Worktree | None:
    marker = os.path.join(top, ".git")
    if os.path.isfile(os.path.join(marker, "HEAD")):
        return Worktree(top, marker, environment)
    if os.path.isfile(marker) and (pointer := _first_line(top, ".git")).startswith("gitdir: "):
        return Worktree(top, os.path.normpath(os.path.join(top, pointer.removeprefix("gitdir: "))), environment)
    return None


def _first_line(folder: str, name: str) -> str:
    return _text(folder, name).partition("\n")[0].strip()


def _text(folder: str, name: str) -> str:
    try:
        return (disk.read(os.path.join(folder, name)) or b"").decode(errors="replace")
    except OSError:
        return ""
