"""Writing a file that git, or an editor, may write at the same moment. Neither of them takes our lock."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from goldenfish.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.folder import Signature, signature
from goldenfish.store.git import Worktree

_MOST_TRIES = 10
_SECONDS_BETWEEN_LOOKS = 0.01


class SharedFile:
    """`worktree` is None for a file that git never writes. Both writes can be repeated without harm."""

    def __init__(self, path: str, worktree: Worktree | None) -> None:
        self._path = path
        self._worktree = worktree

    def append(self, lines: bytes | bytearray) -> None:
        """Add lines, and add them again if git has put another file in the place of the one that got them."""
        for _ in range(_MOST_TRIES):
            self._wait_for_git()
            with suppress(FileNotFoundError, disk.ChangedMeanwhileError):
                if not os.path.exists(self._path):
                    disk.replace(self._path, lines, only_if=lambda: not os.path.exists(self._path))
                    return
                written = disk.append(self._path, lines)
                self._wait_for_git()
                found = os.stat(self._path)
                if (found.st_ino, found.st_size) == (written.st_ino, written.st_size):
                    return
        raise self._keeps_changing()

    def rewrite(self, edit: Callable[[bytes], bytes], *, remove_if_empty: bool) -> None:
        """Read, edit and replace the file, and start again if it has changed since it was read."""
        for _ in range(_MOST_TRIES):
            self._wait_for_git()
            with suppress(disk.ChangedMeanwhileError):
                self._rewrite_once(edit, remove_if_empty)
                # A git that has just begun may have found the old file clean, and be about to write over ours.
                if not self._is_git_writing():
                    return
        raise self._keeps_changing()

    def _rewrite_once(self, edit: Callable[[bytes], bytes], remove_if_empty: bool) -> None:
        as_read = self._signature()
        before = disk.read(self._path) or b""
        after = edit(before)
        if after == before:
            return
        if remove_if_empty and not after.strip():
            disk.remove(self._path)
        else:
            disk.replace(self._path, after, only_if=lambda: not self._is_git_writing() and self._signature() == as_read)

    def _signature(self) -> Signature | None:
        try:
            return signature(os.stat(self._path))
        except FileNotFoundError:
            return None

    def _is_git_writing(self) -> bool:
        return self._worktree is not None and self._worktree.is_being_written()

    def _wait_for_git(self) -> None:
        """Git deletes a file and then writes the new one, so what we would read in between is not the file."""
        while self._is_git_writing():
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _keeps_changing(self) -> GoldenfishError:
        return GoldenfishError("busy", f"another program keeps changing {self._path}", "Run the command again.")
