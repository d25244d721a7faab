"""Where a store stands in git. The common questions are answered from git's files, without starting git."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from goldenfish.store import disk

_BRANCHES = "refs/heads/"
# What HEAD says in a repository whose refs are in a reftable, which only git can read.
_REFTABLE_HEAD = ".invalid"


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
        return _first_line(self.git_dir, "HEAD")

    @cached_property
    def branch(self) -> str | None:
        """None on a detached HEAD."""
        name = self._head.partition(_BRANCHES)[2]
        return (self.ask("symbolic-ref", "--short", "-q", "HEAD") if name == _REFTABLE_HEAD else name) or None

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

    def siblings(self) -> list["Worktree"]:
        linked = os.path.join(self.common_dir, "worktrees")
        found = []
        if os.path.basename(self.common_dir) == ".git":
            found.append(Worktree(os.path.dirname(self.common_dir), self.common_dir, self._environment))
        with suppress(OSError):
            for name in sorted(os.listdir(linked)):
                git_dir = os.path.join(linked, name)
                if pointer := _first_line(git_dir, "gitdir"):
                    found.append(
                        Worktree(
                            os.path.realpath(os.path.join(git_dir, os.path.dirname(pointer))),
                            git_dir,
                            self._environment,
                        )
                    )
        return [worktree for worktree in found if worktree.top != self.top]

    def run(self, *arguments: str, feed: bytes = b"") -> bytes | None:
        """Git's output, or None if it fails or is not installed."""
        import subprocess

        # Without optional locks, `git status` does not rewrite git's index, so a read stays a read.
        command = ["git", "--no-optional-locks", "-c", "core.quotepath=off", *arguments]
        try:
            done = subprocess.run(
                command, cwd=self.top, env=self._environment, input=feed, capture_output=True, check=False
            )
        except (OSError, ValueError):
            return None
        return done.stdout if done.returncode == 0 else None

    def ask(self, *arguments: str) -> str | None:
        return (self.run(*arguments) or b"").decode(errors="replace").strip() or None

    def changed_files(self, *under: str) -> list[str]:
        """What is modified, staged or untracked, relative to the top."""
        output = self.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *under)
        return [item[3:] for item in (output or b"").decode(errors="replace").split("\0") if item]


def find_worktree(folder: str, environment: Mapping[str, str]) -> Worktree | None:
    while True:
        marker = os.path.join(folder, ".git")
        if os.path.isfile(os.path.join(marker, "HEAD")):
            return Worktree(folder, marker, environment)
        if os.path.isfile(marker) and (pointer := _first_line(folder, ".git")).startswith("gitdir: "):
            return Worktree(
                folder, os.path.normpath(os.path.join(folder, pointer.removeprefix("gitdir: "))), environment
            )
        folder, name = os.path.split(folder)
        if not name:
            return None


def _first_line(folder: str, name: str) -> str:
    try:
        data = disk.read(os.path.join(folder, name)) or b""
    except OSError:
        return ""
    return data.decode(errors="replace").partition("\n")[0].strip()
